// Python runs in a worker, which starts at the first request and is replaced if one is cut short.

import { distrust, runtime } from "./files.js";
import { description, say } from "./page.js";

const STARTING = 120; // seconds, for a slow phone
let worker, queue = Promise.resolve();

/**
 * The reply to `request`, or {error} if there is none. `report` is given a line of progress now
 * and then, `print` what the code prints, and `signal` stops it.
 */
export function ask(request, { report, print = () => {}, signal, seconds }) {
  report(say("waiting"));
  const stopped = new Promise((resolve) =>
    signal.addEventListener("abort", () => resolve({ error: say("stopped") }))
  );
  queue = queue.then(async () => {
    if (signal.aborted) return stopped;
    try {
      if (!worker) await start(report, signal);
      report(say("checking"));
      const overrun = { seconds, why: say("overran", seconds) };
      return JSON.parse(await exchange({ request: JSON.stringify(request) }, overrun, signal, print));
    } catch (error) {
      worker?.terminate();
      worker = undefined;
      return { error: error instanceof Overrun ? error.message : say("failed", error.message) };
    }
  });
  return Promise.race([stopped, queue]);
}

class Overrun extends Error {}

async function start(report, signal) {
  report(say("loading", 0));
  const files = await runtime(signal, (share) => report(say("loading", Math.floor(100 * share))));
  report(say("starting"));
  worker = new Worker(URL.createObjectURL(files["worker.js"]), { type: "module" });
  try {
    await exchange({ files, description }, { seconds: STARTING, why: say("noStart") }, signal);
  } catch (error) {
    if (!signal.aborted) distrust();
    throw error;
  }
}

/** Send the worker a message, and wait for its reply. */
function exchange(message, { seconds, why }, signal, print) {
  let timer;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    timer = setTimeout(() => reject(new Overrun(why)), 1000 * seconds);
    worker.onerror = (event) => reject(new Error(event.message ?? event.type));
    worker.onmessage = ({ data }) => {
      if ("printed" in data) print?.(data.printed);
      else if ("failure" in data) reject(new Error(data.failure));
      else resolve(data.reply);
    };
    worker.postMessage(message);
  }).finally(() => clearTimeout(timer));
}
