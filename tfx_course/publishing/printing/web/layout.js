// What the bound book's layout needs beyond CSS. press.py calls these.
{
  const { document } = globalThis;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const LONGEST_UNBROKEN = 12; // lines of code that stay on one page
  const LONGEST_LEAD_IN = 100; // characters of a paragraph that stays with what it introduces
  const STUB = ".tag_exercise";

  globalThis.layOut = async () => {
    for (const pre of all("pre")) {
      const lines = pre.textContent.trimEnd().split("\n");
      pre.classList.toggle("long", lines.length > LONGEST_UNBROKEN && !pre.closest(STUB));
      pre.style.setProperty("--columns", Math.max(...lines.map(({ length }) => length)));
    }
    const longest = LONGEST_LEAD_IN / (document.documentElement.lang === "en" ? 1 : 2);
    for (const p of all("section > p:not([class])")) {
      const introduces = p.nextElementSibling?.matches("div, table, ol, ul, dl");
      const leads = p.textContent.length <= longest || /[:：]$/.test(p.textContent);
      p.classList.toggle("lead-in", Boolean(introduces) && leads);
    }
    // Each layout of the whole book takes seconds, so it stays hidden until it is ready for one.
    await globalThis.MathJax.startup.promise;
    await Promise.allSettled([...document.fonts].map((font) => font.load()));
    document.body.hidden = false;
    await globalThis.MathJax.typesetPromise([".math"]);
    document.body.getBoundingClientRect(); // a font is only fetched once a layout needs it
    await document.fonts.ready;
  };

  /** Writes each anchor's page where the book refers to it, and says whether any has changed. */
  globalThis.fillInPages = (pages) => {
    const page = (number) => String(pages[number.dataset.of]);
    const stale = all("[data-of]").filter((number) => number.textContent !== page(number));
    for (const number of stale) number.textContent = page(number);
    // Chromium would reuse the last layout, in which what began a page has lost its top margin.
    document.body.hidden = true;
    document.body.getBoundingClientRect();
    document.body.hidden = false;
    return stale.length > 0;
  };

  /** The level, title and anchor of each line of the contents. */
  globalThis.listContents = () =>
    all("nav [data-level]").map((line) => [
      Number(line.dataset.level),
      line.firstChild.textContent,
      line.getAttribute("href").slice(1),
    ]);
}
