"""A lecture's outline: which parts of its chapter it shows, in what order, under what headline."""

import re
from pathlib import Path
from typing import NamedTuple

from tfx_lib._support.files import BOOK

FOLDER = BOOK / "chapters" / "lectures"
PHRASEBOOK = "slides"
TITLED = ("figure", "viewer", "formula", "table", "code", "output")
_LINE = re.compile(r"(\S+) +([a-z]+)(?::([\w-]+))?(?: +(.+?)(?: \| (.+))?)?")


class Entry(NamedTuple):
    """A line `KEY KIND[:WHICH] HEADLINE [| CAPTION]`, or `1.2 exercise`, or `Q2 poll`."""

    place: str  # its file and line, for messages
    key: str
    kind: str
    which: str
    headline: str
    caption: str


def paths() -> list[Path]:
    """The outlines. Each is named as its chapter."""
    return sorted(FOLDER.glob("[!.]*.txt"))


def read(path: Path) -> list[Entry]:
    entries = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        place, found = f"{path}:{number}", _LINE.fullmatch(line.strip())
        if not found or found[2] not in (TITLED if found[4] else ("exercise", "poll")):
            raise ValueError(
                f"{place}: write a cell's id, one of {', '.join(TITLED)}, and a headline; "
                "or a line such as '1.2 exercise' or 'Q2 poll'"
            )
        entries.append(Entry(place, *found.groups("")))
    return entries
