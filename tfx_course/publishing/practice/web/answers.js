// The reader's answers, in localStorage. Each has a key of its own, so two tabs never overwrite
// each other's exercises. The key holds the exercise's name, which no release or language changes.

const FORMAT = "tfx-answers", VERSION = 1;
const PREFIX = `${FORMAT}:${VERSION}:`;
const PASS = "tfx-pass:1:"; // the text that passed, while the answer is another
const MAX_BYTES = 2e6;
const unsaved = new Map(); // what the browser refused to store, by key
const listeners = [];
let protection = false;

const isAnswer = (answer) => typeof answer?.source === "string";
const notify = () => listeners.forEach((listener) => listener());
export const onChange = (listener) => listeners.push(listener);
export const allSaved = () => unsaved.size === 0;
/** Whether the browser has promised not to delete the answers of its own accord. */
export const isProtected = () => protection;

const noteProtection = (promise) => promise?.then((kept) => (protection = kept, notify()), () => {});
/** Some browsers put this to the reader, so it is asked at a check and not while they type. */
export const askForProtection = () => protection || noteProtection(navigator.storage?.persist?.());

noteProtection(navigator.storage?.persisted?.());
addEventListener("storage", notify);
addEventListener("pageshow", notify);

function load(key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return undefined;
  }
}

function store(key, value) {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

/** {source, passed}, or undefined if the exercise has not been begun. */
export function get(name) {
  const answer = load(PREFIX + name);
  return isAnswer(answer) ? answer : undefined;
}

/** Replace an answer, or with none leave the box blank. A text that has passed keeps its pass. */
export function set(name, answer) {
  const earned = get(name)?.passed ? get(name).source : load(PASS + name) ?? undefined;
  const isBack = answer && answer.source === earned;
  store(PASS + name, isBack || answer?.passed ? undefined : earned);
  store(PREFIX + name, isBack ? { source: earned, passed: true } : answer);
  notify();
}

/** Record the verdict on a text, which the reader may have changed since they asked. */
export function judged(name, source, passed) {
  if (get(name)?.source === source) store(PREFIX + name, { source, passed });
  else if (passed) store(PASS + name, source);
  else if (load(PASS + name) === source) store(PASS + name, undefined);
  notify();
}

export function remove(name) {
  for (const prefix of [PREFIX, PASS]) store(prefix + name, undefined);
  notify();
}

export function exported() {
  let keys = [];
  try {
    keys = Object.keys(localStorage);
  } catch { /* storage is switched off, and every answer is in `unsaved` */ }
  const names = [...keys, ...unsaved.keys()].filter((key) => key.startsWith(PREFIX))
    .map((key) => key.slice(PREFIX.length)).sort();
  return {
    format: FORMAT,
    version: VERSION,
    answers: Object.fromEntries(names.map((n) => [n, get(n)])),
  };
}

/** The [name, answer] pairs of an exported file. An error's message is the name of a phrase. */
export async function read(file) {
  if (file.size > MAX_BYTES) throw new Error("tooLarge");
  const content = await file.text().then(JSON.parse).catch(() => null);
  if (content?.format === FORMAT && content.version > VERSION) throw new Error("newer");
  const pairs = Object.entries(content?.answers ?? {});
  if (content?.format !== FORMAT || !pairs.every(([, answer]) => isAnswer(answer))) {
    throw new Error("notAnswers");
  }
  return pairs.map(([name, { source, passed }]) => [name, { source, passed: passed === true }]);
}
