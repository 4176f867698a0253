// What the page says of itself, and a way to make elements. Text enters only as text nodes.

export const { document } = globalThis;
export const description = document.getElementById("tfx-practice").textContent;
export const chapter = JSON.parse(description);

export const say = (name, ...values) =>
  chapter.words[name].replace(/\{(\d)\}/g, (_, i) => values[i - 1]);

/** An attribute whose value is a function becomes an event listener. */
export function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

export const button = (name, click) => html("button", { type: "button", click }, say(name));

/** Every key press updates every box. Text that is set again is laid out, and read out, again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** For a box's keydown. The theme's shortcuts, such as "/" for search, would take keys from it. */
export const keepKeys = (event) => event.stopPropagation();

export function download(name, content) {
  const file = new Blob([JSON.stringify(content, null, 1)], { type: "application/octet-stream" });
  html("a", { download: name, href: URL.createObjectURL(file) }).click();
}
