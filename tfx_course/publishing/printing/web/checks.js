// Finds the faults of the bound book, once it is laid out.
{
  const { document, DOMParser, OffscreenCanvas } = globalThis;
  const all = (selector) => [...document.querySelectorAll(selector)];

  const name = (node) => {
    const formula = node.matches(".math") &&
      globalThis.MathJax.startup.document.getMathItemsWithin(node)[0]?.math;
    const text = (formula || node.alt || node.textContent).trim().replace(/\s+/g, " ");
    return `${node.closest("article")?.id ?? "the front"}: ${text.slice(0, 60)}`;
  };

  /** What runs out of its own box or of the column. */
  const cut = () => {
    const column = document.body.getBoundingClientRect();
    return all("pre, table, img, p, li, dt, h1, h2, h3, .math").filter((node) => {
      const { left, right, width } = (node.querySelector(":scope > * > mjx-math") ?? node)
        .getBoundingClientRect();
      const scrolls = node.clientWidth && node.scrollWidth > node.clientWidth + 2;
      return width && (scrolls || left < column.left - 1 || right > column.right + 1);
    });
  };

  /** The text of a figure, which is an SVG file in a data URL. */
  const labels = async ({ src }) => {
    if (!src.startsWith("data:image/svg")) return "";
    const svg = await (await fetch(src)).text();
    return new DOMParser().parseFromString(svg, "image/svg+xml").documentElement.textContent;
  };

  /** The characters that are drawn as one is that no font can have. */
  const boxes = async () => {
    const text = [document.body.textContent, ...await Promise.all(all("img").map(labels))].join("");
    const pen = new OffscreenCanvas(48, 48).getContext("2d", { willReadFrequently: true });
    pen.font = '32px "Book Label"';
    const drawn = (character) => {
      pen.clearRect(0, 0, 48, 48);
      pen.fillText(character, 4, 36);
      return new Uint32Array(pen.getImageData(0, 0, 48, 48).data.buffer);
    };
    const box = drawn("\u{10fffd}");
    return [...new Set(text.match(/[^\s!-~]/gu))].filter((character) =>
      drawn(character).every((pixel, i) => pixel === box[i])
    );
  };

  /** A link stays in the book or goes to the web, and never to the machine that printed it. */
  const leadsSomewhere = (link) =>
    link.getAttribute("href").startsWith("#")
      ? document.getElementById(link.getAttribute("href").slice(1))
      : link.protocol !== "file:" && !["localhost", "127.0.0.1"].includes(link.hostname);

  const code = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");

  globalThis.findFaults = async () => {
    const missing = await boxes();
    const glyphs = missing.slice(0, 10).map((character) => `${character} (U+${code(character)})`);
    return [
      ...cut().map((node) => `cut off in ${name(node)}`),
      ...all(".math:not(:has(mjx-math)), .math:has(mjx-merror)")
        .map((node) => `a formula is not typeset in ${name(node)}`),
      ...all("img").filter((image) => !image.naturalWidth)
        .map((node) => `a figure is missing in ${name(node)}`),
      ...all("details").map((node) => `still folded in ${name(node)}`),
      ...all("a[href]").filter((link) => !leadsSomewhere(link))
        .map((node) => `a link leads nowhere in ${name(node)}`),
      ...[...document.fonts].filter(({ status }) => status === "error")
        .map(({ family }) => `the font ${family} did not load`),
      ...missing.length ? [`no installed font has ${glyphs.join(", ")}`] : [],
    ];
  };
}
