// The place to write: a line for an answer by hand, and for code a textarea that becomes an editor.

import { html, say } from "./page.js";

let failures = 0; // a browser remembers a failed import, so each new try has another address

/** Its `element`, whose `value` is always the text, and `show`, which replaces that. */
export function answerField({ number, form }, { input, check }) {
  const element = html(form ? "input" : "textarea", {
    "aria-label": say("answer", number),
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
    input,
    keydown: (event) => {
      // Safari ends a composition before the Enter that confirms it, and marks that key 229.
      const isComposing = event.isComposing || event.keyCode === 229;
      if (event.key !== "Enter" || isComposing || !(form || event.shiftKey)) return;
      event.preventDefault();
      check();
    },
  });
  let setEditor, composed;

  // The editor is large, so it is fetched for those who start to write. Without it they write on.
  async function loadEditor() {
    try {
      const editor = await import(`./editor.js${failures ? `?${failures}` : ""}`);
      await composed; // taking the field away would drop what an input method holds
      setEditor = editor.replace(element, check);
    } catch {
      failures++;
      element.addEventListener("focus", loadEditor, { once: true });
    }
  }

  if (!form) {
    element.addEventListener("focus", loadEditor, { once: true });
    element.addEventListener("compositionstart", () => {
      composed = new Promise((resolve) =>
        element.addEventListener("compositionend", () => setTimeout(resolve), { once: true })
      );
    });
  }

  function show(text) {
    if (element.value !== text) {
      element.value = text;
      setEditor?.(element.value);
    }
    const rows = text.split("\n").length + 1;
    if (!form && element.rows !== rows) element.rows = rows;
  }
  return { element, show };
}
