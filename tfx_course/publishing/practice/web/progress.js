// How far the reader has come, and the ways to take their answers elsewhere.

import * as answers from "./answers.js";
import { saveNotebook } from "./notebook.js";
import { button, download, html, say, setText } from "./page.js";

function bar(names) {
  const meter = html("progress", { value: 0, max: names.length, "aria-hidden": "true" });
  const text = html("span");
  const update = () => {
    const passed = names.filter((name) => answers.get(name)?.passed).length;
    if (meter.value !== passed) meter.value = passed;
    setText(text, say("progress", passed, names.length));
  };
  answers.onChange(update);
  update();
  return html("span", { class: "tfx-bar" }, meter, text);
}

async function load(file) {
  let pairs = await answers.read(file);
  const differs = ([name, { source }]) => (answers.get(name)?.source ?? source) !== source;
  const conflicts = pairs.filter(differs).length;
  if (conflicts && !confirm(say("conflict", conflicts))) pairs = pairs.filter((p) => !differs(p));
  for (const [name, answer] of pairs) answers.set(name, answer);
  return say("imported", pairs.length);
}

function tools(names, ...more) {
  const status = html("p", { class: "tfx-note", role: "status" });
  const picker = html("input", {
    type: "file",
    hidden: "",
    change: async () => {
      status.textContent = await load(picker.files[0]).catch((error) => say(error.message));
      picker.value = "";
    },
  });
  const reset = () => {
    const begun = names.filter(answers.get);
    if (begun.length && confirm(say("resetMany", begun.length))) {
      names.forEach((name) => answers.remove(name));
    }
  };
  const save = () => download("transformer-answers.json", answers.exported());
  const buttons = [
    button("export", save),
    button("load", () => picker.click()),
    button("resetAll", reset),
  ];
  return [html("div", { class: "tfx-row" }, more, buttons, picker), status];
}

/** The folded panel, and under it a line on how safe the answers are. */
function panel(summary, ...children) {
  const note = html("p", { class: "tfx-note tfx-keeping tfx-screen" });
  const update = () => setText(note, say(answers.isProtected() ? "kept" : "mayBeLost"));
  answers.onChange(update);
  update();
  const fold = { class: "tfx-progress tfx-screen" };
  return [html("details", fold, html("summary", {}, summary), ...children), note];
}

export function ofChapter(names) {
  const save = button("notebook", () => saveNotebook(save.parentElement));
  return panel(bar(names), tools(names, save));
}

export function ofBook(contents) {
  const names = contents.flatMap((page) => page.names);
  const rows = contents.map(({ title, link, names }) =>
    html("li", {}, html("a", { href: link }, title), bar(names))
  );
  return panel(
    [html("strong", {}, say("yourProgress")), " ", bar(names)],
    html("ul", {}, rows),
    tools(names),
  );
}
