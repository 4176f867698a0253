// A Stop button, which shows while its owner's request is under way.

import { button, document } from "./page.js";

/** `run(work)` stops the request before it, and calls `work` with the signal of the new one. */
export function stopper(starter) {
  let current;
  const element = button("stop", () => current.abort());
  element.hidden = true;
  async function run(work) {
    current?.abort();
    const mine = current = new AbortController();
    element.hidden = false;
    const result = await work(mine.signal);
    if (mine !== current) return undefined; // a later request speaks for both
    if (document.activeElement === element) starter.focus();
    element.hidden = true;
    current = undefined;
    return result;
  }
  return { element, run };
}
