// Reads a number or a list as people type it, and gives it as Python.
// `form` says what is wanted: its `shape`, whether its numbers are `whole`, and whether they are
// `shares` of 1, which may be given in per cent.

/** Its message is the name of a phrase, and `values` go into that. */
export class Unclear extends Error {
  constructor(phrase, ...values) {
    super(phrase);
    this.values = values;
  }
}

const PLAIN = [
  [/[⁻⁰¹²³⁴-⁹]+/g, (power) => `**${power}`], // before NFKC, which would make 10² into 102
  [/(\d*)([¼-¾⅐-⅞])/g, (_, whole, part) => `(${whole && whole + "+"}${part})`],
  [/.+/s, (text) => text.normalize("NFKC")],
  [/#.*|[\p{Cf}`$]/gu, ""],
  [/[−‐-―]+/g, "-"],
  [/[【〔〖「『{]/g, "["],
  [/[】〕〗」』}]/g, "]"],
  [/,? and |、|和/g, ", "],
  [/。/g, "."],
  [/[×·⋅]|(?<=[\d)] ?)x(?= ?[\d(])/g, "*"],
  [/[÷⁄]/g, "/"],
  [/\^/g, "**"],
  [/√ ?([\d.]+)/g, "√($1)"],
  [/√/g, "sqrt"],
  [/(?<![\w.])(ln|log|exp|sqrt)\(/g, (_, name) => `np.${name === "ln" ? "log" : name}(`],
  [/ +%/g, "%"],
  [/(?<=[\d\])%])[.,;]\s*$/, ""],
];
const GROUPED = /(?<![\d.])[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*(?!\d)/g;
const ITEM = /^[-+]?(?:[\d.(\[]|np\.).*(?<![-+*/])$/;

/** The text cut at each `separator` that stands outside all brackets. */
function cut(text, separator) {
  const parts = [""];
  let depth = 0;
  for (const character of text) {
    depth += "([".includes(character) - ")]".includes(character);
    if (depth === 0 && separator.test(character)) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** Without the brackets that enclose all of it. */
function unwrapped(text) {
  let depth = 0;
  const closed = text.split("").findIndex((c) => !(depth += "([".includes(c) - ")]".includes(c)));
  return closed === text.length - 1 && /^[([].*[)\]]$/.test(text) ? text.slice(1, -1).trim() : text;
}

function number(typed, form) {
  const last = cut(typed, /[=≈]/).at(-1) ?? ""; // of "2 * 3 = 6"
  let text = cut(unwrapped(last), /[-+*/]/).length === 1 ? unwrapped(last) : last;
  if (!form.whole && /^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Unclear("comma", text, text.replace(",", ""), text.replace(",", "."));
  }
  if (!/[a-z_][([]|\[/i.test(text)) { // in a call or a list, a comma is Python's
    text = text.replace(GROUPED, (digits) => digits.replace(/\D/g, ""));
    text = text.replace(/(?<![\d,])(\d+),(\d+)(?![\d,.])/g, "$1.$2");
    if (text.includes(",") || /[\d.] +[\d.]/.test(text)) throw new Unclear("oneNumber", typed);
  }
  text = text.replace(/(?<![\w.])0+(?=\d)/g, "");
  return text.replace(/([\d.]+)%(?! ?[\d(])/g, (percent, digits) => {
    const share = String(Number(`${digits}e-2`));
    if (!form.shares) throw new Unclear("percent", percent, digits, share);
    return share;
  });
}

/** The ways to cut a list into entries, the likeliest first. */
function readings(text) {
  const spaced = (part) => {
    const items = cut(part.replace(/([)\]])(?=[([])/g, "$1 "), /\s/);
    return items.every((item) => ITEM.test(item)) ? items : [part];
  };
  if (cut(text, /;/).length > 1) return [cut(text, /;/)];
  const found = [cut(text, /,/), cut(text, /,/).flatMap(spaced), spaced(text.replaceAll(", ", " "))];
  return found.filter((items) => items.every((item) => spaced(item).length === 1)).concat(found);
}

function list(typed, [length, ...inner], form) {
  const whole = typed.replace(/^[\w ]*[=≈]/, "").trim(), text = unwrapped(whole);
  if (/\bfor\b|^\*/.test(text)) return whole;
  if (/^\d+(-| - | ?(~|\.{2,}|to|到|至) ?)\d+$|\.{3}/.test(text)) throw new Unclear("range");
  const ways = readings(text);
  const fits = (items) => items.length === length;
  const items = (inner.length ? [[...cut(text, /;/)], ...ways] : ways).find(fits) ?? ways[0];
  if (items.length === 1 && /[a-z_]\(|\]/i.test(items[0])) return items[0]; // it makes the list
  // Where the reader nests lists, they stay nested, and the check says if they should not be.
  const isRow = (item) =>
    (inner.length || unwrapped(item) !== item) && readings(unwrapped(item))[0].length > 1;
  const read = (item) => isRow(item) ? list(item, inner, form) : number(item, form);
  return `[${items.map(read).join(", ")}]`;
}

export function asPython(typed, form) {
  const text = PLAIN.reduce((text, change) => text.replace(...change), typed).trim();
  if (!text || text === "...") return "...";
  const unmatched = cut(`${text}\n.`, /\n/).length !== 2;
  if (unmatched) throw new Unclear("brackets");
  return form.shape.length ? list(text, form.shape, form) : number(text, form);
}
