// From what stands in an answer box to the notebook's cell. The check and the download both use it.

import { asPython, Unclear } from "./typed.js";

// The last lines of the book's solution, which serve the book and not the answer.
const BOOKS_OWN = /^(?:spare_\w+ = solution|check\(.*ours=True\))[ \t]*$/gm;

/** {source}, and for an answer by hand its `value`, or why it is `unclear`. */
export function asCell({ variable, stub, form }, text) {
  if (form) {
    try {
      const value = asPython(text, form);
      return { source: `${variable} = ${value}`, value };
    } catch (unclear) {
      if (!(unclear instanceof Unclear)) throw unclear;
      return { source: `${variable} = ...  # ${text.replace(/\s/g, " ")}`, unclear };
    }
  }
  const source = text.replace(BOOKS_OWN, "");
  const defines = (name) => new RegExp(`^(def ${name}\\b|${name} *=)`, "m").test(source);
  const isPasted = defines("solution") && !defines(variable);
  return {
    source: isPasted || (defines("solution") && source.includes(stub))
      ? `${source.trimEnd()}\n\n\n${variable} = solution`
      : source,
  };
}
