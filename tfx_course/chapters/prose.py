"""Translating markdown: a paragraph, heading, list item, table cell or summary at a time."""

import re
import unicodedata
from collections.abc import Iterator

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from tfx_course.chapters import folds
from tfx_lib.editions.phrasebook import WORD, Phrasebook

# Code spans, with the MyST role before one, and formulas.
VERBATIM = re.compile(r"(?:\{[\w-]+\})?(`+).+?\1|(?<!\\)(\$\$?).+?(?<!\\)\2")
LINK_TARGET = re.compile(r"(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)")
_BLOCKS = MarkdownIt().enable("table").disable(["code", "inline"]).use(dollarmath_plugin)
_EMPHASIS = re.compile(r"(\*{1,2})(?=[^\s*])(.*?[^\s*])\1(?!\*)")

# What every chapter says in the same words. In a frame, the last placeholder is the page's own.
FRAMES = {
    "Exercise {1}: {2}": r"Exercise (\w+\.\d+): (.+)",
    "Open question: {1}": r"Open question: (.+)",
    "Hint: {1}": r"Hint: (.+)",
    "**Right.** {1}": r"\*\*Right\.\*\* (.+)",
    "**No.** {1}": r"\*\*No\.\*\* (.+)",
}
EFFORT = "*{1} · {2} · {3} min*"


def translate(markdown: str, words: Phrasebook) -> str:
    """The same markdown with its text translated. Code blocks and displayed formulas stay."""
    pieces, done = [], 0
    for row, lines in _units(markdown):
        above = sum(len(line) + 1 for line in markdown.split("\n")[:row])
        start = end = markdown.index(lines[0], max(done, above))
        for line in lines:
            end = markdown.index(line, end) + len(line)
        pieces += [markdown[done:start], _text(" ".join(lines), words)]
        done = end
    return "".join(pieces) + markdown[done:]


def _units(markdown: str) -> Iterator[tuple[int, list[str]]]:
    """Each unit's row, and its lines as they are written, without a list's or a quote's marks."""
    tokens = _BLOCKS.parse(markdown)
    for i, token in enumerate(tokens):
        if token.map and token.type == "html_block":
            for summary in folds.summaries(token.content):
                yield token.map[0], summary.split("\n")
        elif token.map and token.type == "inline":
            in_table = tokens[i - 1].tag in ("th", "td")
            text = token.content.replace("|", r"\|") if in_table else token.content
            yield token.map[0], [line.strip() for line in text.split("\n")]


def plain(text: str) -> str:
    """Text with a mark in place of each code span, formula and link target."""
    return LINK_TARGET.sub("()", VERBATIM.sub("``", text))


def _text(text: str, words: Phrasebook) -> str:
    if not WORD.search(plain(text)):
        return text
    if effort := re.fullmatch(r"\*([\w ]+) · (\w+) · (\d+) min\*", text):
        return words.say("text", EFFORT, *(_text(part, words) for part in effort.groups()))
    for frame, pattern in FRAMES.items():
        if found := re.fullmatch(pattern, text):
            *numbers, rest = found.groups()
            return words.say("text", frame, *numbers, _text(rest, words))
    translation = words.say("text", text)
    return text if translation == text else spaced(translation)


def spaced(text: str) -> str:
    """Add the spaces without which markdown shows the asterisks of `**注意。**引用`."""
    hidden = VERBATIM.sub(lambda found: "`" * len(found[0]), text)
    for found in reversed(list(_EMPHASIS.finditer(hidden))):
        start, end = found.span()
        if _is_mark(found[2][-1]) and hidden[end : end + 1].isalnum():
            text = f"{text[:end]} {text[end:]}"
        if _is_mark(found[2][0]) and hidden[start - 1 : start].isalnum():
            text = f"{text[:start]} {text[start:]}"
    return text


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS"
