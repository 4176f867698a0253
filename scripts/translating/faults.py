"""What can be wrong with a translation, short of its meaning."""

import re
import unicodedata
from collections import Counter

import polib
from markdown_it import MarkdownIt

from scripts.translating import messages
from tfx_course.chapters import prose
from tfx_lib.editions.phrasebook import PLACEHOLDER, path_of

# A label may be this much wider than the English: a share of it, and a margin in ems.
SLACK, MARGIN = 1.1, 1.6


def in_phrasebook(language: str, name: str) -> list[str]:
    """Each message that is missing, outdated, no longer in the English, or has a fault."""
    path = path_of(language, name)
    entries = {(e.msgctxt, e.msgid): e for e in (polib.pofile(str(path)) if path.is_file() else [])}
    found = []
    for kind, english in messages.english(name):
        entry = entries.pop((kind, english), None)
        if entry is None or not entry.msgstr:
            found.append(f"missing: {english}")
        elif entry.fuzzy:
            found.append(f"outdated: {english}")
        else:
            found += [f"{fault}: {english}" for fault in in_message(kind, english, entry.msgstr)]
    return found + [f"no longer in the English: {english}" for _, english in entries]


def in_message(kind: str, english: str, translation: str) -> list[str]:
    found = []
    wanted, given = (_fixed_parts(kind, text) for text in (english, translation))
    if lacking := wanted - given:
        found.append(f"lacks {' '.join(lacking.elements())}")
    if extra := given - wanted:
        found.append(f"adds {' '.join(extra.elements())}")
    if translation.count("\n") > english.count("\n"):
        found.append("has more lines than the English")
    if kind == "label" and _width(translation) > SLACK * _width(english) + MARGIN:
        found.append("is too wide for its place in the figure")
    if kind == "text" and _stray_marks(prose.spaced(translation)) > _stray_marks(english):
        found.append("shows a stray *, $, ` or |, or starts like a list")
    return found


def _fixed_parts(kind: str, text: str) -> Counter[str]:
    """Formulas, code spans, link targets, tags and placeholders. A role's text may change."""
    parts = []
    if kind == "text":
        for found in prose.VERBATIM.finditer(text):
            parts.append(found[0].partition("`")[0] if found[0][0] == "{" else found[0])
        text = prose.VERBATIM.sub(" ", text)
        parts += prose.LINK_TARGET.findall(text)
    parts += re.findall(r"</?\w+>", text)
    return Counter(parts + [found[0] for found in PLACEHOLDER.finditer(text)])


def _width(label: str) -> float:
    """Of the widest line, roughly, in ems."""
    return max(
        sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.55 for c in line)
        for line in re.sub(r"</?\d+>", "", label).split("\n")
    )


def _stray_marks(text: str) -> int:
    rendered = MarkdownIt().render(prose.VERBATIM.sub("(x)", text))
    return len(re.findall(r"[*$`|]|<li>", rendered))
