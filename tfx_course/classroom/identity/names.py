"""Comparing names and ids as people type them."""

import functools
import itertools
import re
import unicodedata
from typing import NamedTuple

_SYLLABLES = "\u3400-\u9fff\uac00-\ud7af"  # Chinese and Korean stand beside Latin with no space


class Signature(NamedTuple):
    """What a student typed at the top of a notebook."""

    name: str = ""
    id: str = ""

    def __bool__(self) -> bool:
        return bool(self.name or self.id)

    def __str__(self) -> str:
        return ", ".join(filter(None, self))

    def differs(self, other: "Signature") -> bool:
        """Whether the two cannot be taken for one person's."""
        if self.id and other.id and plain_id(self.id) != plain_id(other.id):
            return True
        return bool(self.name and other.name) and not alike(self.name, other.name)


@functools.cache
def words(name: str) -> list[str]:
    """A name without its case, accents and punctuation."""
    bare = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name.casefold()))
    word = rf"[{_SYLLABLES}]+|(?:[^\W_{_SYLLABLES}]|[\u0900-\u0e7f])+"  # with Indic vowel signs
    return re.findall(word, unicodedata.normalize("NFC", bare))


def same(a: str, b: str) -> bool:
    """Whether two names are one, as "A, Student", "student a" and "astudent" are."""
    return not set(spellings(a)).isdisjoint(spellings(b))


@functools.cache
def spellings(name: str) -> tuple[str, ...]:
    """The keys under which to file a name: two are the `same` if they share one."""
    parts = words(name)
    return tuple(sorted({" ".join(sorted(parts)), *_joined(parts)})) if parts else ()


def _joined(parts: list[str]) -> set[str]:
    """A name without spaces, starting from each of its parts."""
    return {"".join(parts[i:] + parts[:i]) for i in range(len(parts))}


def alike(a: str, b: str) -> bool:
    """Whether one name could be the other with a part left out. Alone, that proves nothing."""
    first, second = set(words(a)), set(words(b))
    return same(a, b) or (bool(first and second) and (first <= second or second <= first))


def distinct(name: str, taken: set[str]) -> str:
    """The name, with a number if `taken` has it in any letter case. It is added to `taken`."""
    candidates = itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2)))
    name = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(name.casefold())
    return name


def for_a_file(name: str, taken: set[str]) -> str:
    """A distinct name that any system takes for a file."""
    taken |= {"con", "prn", "aux", "nul"}  # which Windows keeps for itself
    return distinct(re.sub(r"[^\w -]+", "_", name)[:60].strip(" -") or "_", taken)


def plain_id(text: str) -> str:
    """An id without its case and punctuation, or the leading zeros that a spreadsheet drops."""
    return "".join(words(text)).lstrip("0")
