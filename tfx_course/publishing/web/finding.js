// How Sphinx's search splits a query and shows a result. search.py decides what is indexed.
// deno-lint-ignore-file no-undef -- Sphinx declares Search, Scorer and DOCUMENTATION_OPTIONS
{
  const { DOMParser, location, splitQuery } = globalThis;

  // Chinese has no spaces: take the longest words that the index has.
  const wordsOf = (run) => {
    const { terms, titleterms } = Search._index, words = [];
    const known = (word) => Object.hasOwn(terms, word) || Object.hasOwn(titleterms, word);
    for (let start = 0, end; start < run.length; start = end) {
      end = run.length;
      while (end > start + 1 && !known(run.slice(start, end))) end--;
      if (end > start + 1) words.push(run.slice(start, end));
    }
    return words.length ? words : [...run].filter(known);
  };
  globalThis.splitQuery = (query) =>
    query.split(/(\p{sc=Han}+)/u).flatMap((run, i) => (i % 2 ? wordsOf(run) : splitQuery(run)));

  // A term of the glossary leads to a section, so name that beside its page.
  Scorer.score = (result) => {
    const [page, title, anchor, description, score] = result;
    const { alltitles, docnames } = Search._index;
    const isIt = ([file, id]) => docnames[file] === page && `#${id}` === anchor;
    const section = Object.keys(alltitles).find((name) => alltitles[name].some(isIt));
    if (section && !description && !title.endsWith(section)) result[1] = `${title} > ${section}`;
    return score;
  };

  // A snippet is cut from the page itself, which a page under file:// may not read.
  DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
  Search.htmlToText = (markup, anchor) => {
    const page = new DOMParser().parseFromString(markup, "text/html");
    const unsaid = "details, script, style, .headerlink, .tag_imports, .tfx-buttons";
    for (const node of page.querySelectorAll(unsaid)) node.remove();
    for (const node of page.querySelectorAll(".math")) {
      node.textContent = node.textContent.match(/^\\\(([^\\_^{]*)\\\)$/)?.[1] ?? "…";
    }
    return (page.getElementById(anchor.slice(1)) ?? page.querySelector("article")).textContent;
  };
}
