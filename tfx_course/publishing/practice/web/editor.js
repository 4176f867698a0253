// CodeMirror, set up for Python. runtime.py bundles this file with what it imports.
// deno-lint-ignore-file no-import-prefix

import { EditorView, keymap, lineNumbers } from "npm:@codemirror/view@6.44.3";
import {
  defaultKeymap,
  history,
  historyKeymap,
  indentWithTab,
} from "npm:@codemirror/commands@6.11.2";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "npm:@codemirror/language@6.13.1";
import { pythonLanguage } from "npm:@codemirror/lang-python@6.2.1";
import { classHighlighter } from "npm:@lezer/highlight@1.2.5";

/** Put an editor in the place of a textarea, which it keeps up to date. Returns its setter. */
export function replace(textarea, check) {
  const view = new EditorView({
    doc: textarea.value,
    selection: { anchor: textarea.selectionStart, head: textarea.selectionEnd },
    extensions: [
      keymap.of([{ key: "Shift-Enter", run: () => (check(), true) }, indentWithTab]),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      [history(), lineNumbers(), bracketMatching(), indentOnInput(), indentUnit.of("    ")],
      [pythonLanguage, syntaxHighlighting(classHighlighter), EditorView.lineWrapping],
      EditorView.contentAttributes.of({ "aria-label": textarea.getAttribute("aria-label") }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged || textarea.value === state.doc.toString()) return;
        textarea.value = state.doc.toString();
        textarea.dispatchEvent(new Event("input"));
      }),
    ],
  });
  const focused = textarea.matches(":focus");
  textarea.after(view.dom);
  if (focused) view.focus();
  textarea.hidden = true;
  return (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
}
