// Fetches what the worker needs. The page keeps it, so Python starts again with no network, and
// gives each file its type, so it does not matter which one the server names.

import { chapter, say } from "./page.js";

const PATIENCE = 30; // seconds without a byte, after which a download has failed
const TYPES = { js: "text/javascript", mjs: "text/javascript", wasm: "application/wasm" };
const kept = new Map();
let cache = "no-cache"; // a copy in the browser's cache serves only if it is this release's

/** One file as a Blob. `count` is given the size of each piece that arrives. */
export async function file(name, signal, count = () => {}) {
  if (kept.has(name)) return count(kept.get(name).size), kept.get(name);
  const request = new AbortController(), pieces = [];
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => request.abort(new Error(say("stalled", PATIENCE))), 1000 * PATIENCE);
  };
  signal.addEventListener("abort", () => request.abort());
  try {
    wait();
    const response = await fetch(new URL(name, import.meta.url), { cache, signal: request.signal });
    if (!response.ok) throw new Error(response.status);
    const reader = response.body.getReader();
    for (let piece; !(piece = await reader.read()).done; wait()) {
      pieces.push(piece.value);
      count(piece.value.length);
    }
  } catch (error) {
    throw new Error(`${name}: ${(request.signal.reason ?? error).message}`);
  } finally {
    clearTimeout(timer);
  }
  kept.set(name, new Blob(pieces, { type: TYPES[name.split(".").at(-1)] }));
  return kept.get(name);
}

/** Python's files by their names. `report` is given the share that has arrived. */
export async function runtime(signal, report) {
  const total = Object.values(chapter.sizes).reduce((a, b) => a + b);
  const files = {};
  let done = 0;
  // One at a time: on a slow line, files that shared it could each seem to have stalled.
  for (const name of ["worker.js", ...Object.keys(chapter.sizes), "checks.zip"]) {
    files[name] = await file(name, signal, (size) => report(Math.min((done += size) / total, 1)));
  }
  return files;
}

/** After Python failed to start from them, the files may be damaged. */
export function distrust() {
  kept.clear();
  cache = "reload";
}
