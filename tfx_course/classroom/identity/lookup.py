"""Finding the names that fit one, without comparing it with each name of the class."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from tfx_course.classroom.identity.names import spellings, words

T = TypeVar("T")
_MAX_WORDS = 8  # of a name whose parts are looked up


class ByName(Generic[T]):
    """Things under their names. It finds what `names.same` and `names.alike` would."""

    def __init__(self, named: Iterable[tuple[str, T]] = ()) -> None:
        self._things: list[T] = []
        self._places: dict[object, list[int]] = defaultdict(list)
        for name, thing in named:
            self.add(name, thing)

    def add(self, name: str, thing: T) -> None:
        keys = [*spellings(name), ("is", frozenset(words(name)))]
        for key in keys + [("has", part) for part in _parts(name)]:
            self._places[key].append(len(self._things))
        self._things.append(thing)

    def same(self, name: str) -> list[T]:
        return self._under(spellings(name))

    def alike(self, name: str) -> list[T]:
        shorter = [("is", part) for part in _parts(name)]
        return self._under([*spellings(name), ("has", frozenset(words(name))), *shorter])

    def _under(self, keys: Iterable[object]) -> list[T]:
        places = {place for key in keys for place in self._places.get(key, [])}
        return [self._things[place] for place in sorted(places)]


def _parts(name: str) -> list[frozenset[str]]:
    own = sorted(set(words(name)))[:_MAX_WORDS]
    return [frozenset(c) for n in range(len(own)) for c in itertools.combinations(own, n + 1)]
