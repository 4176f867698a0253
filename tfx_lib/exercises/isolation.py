"""In a notebook, keeping an answer's names and the chapter's from disturbing each other.

A notebook has one namespace. So when an answer is checked, the chapter gets back each variable
that the answer's cell replaced, and the functions of that cell go on seeing the cell's own names.
The chapter's other answers are set apart at the same time, since their cells may have been run
again, or copied, with no check after them.
"""

import functools
import inspect
import re
import sys
from collections import defaultdict
from types import FunctionType
from typing import Any, NamedTuple

from tfx_lib.exercises import stubs

Names = dict[str, Any]
_UNSET = object()
_CHECKED = re.compile(r"""^check\(\s*["'][^"']+["'],\s*(\w+)\s*[,)]""", re.MULTILINE)
_DEFINED = re.compile(r"^(?:(?:def|class) +(\w+)|(\w+) *(?::[^=\n]+)?=(?!=))", re.MULTILINE)
_KEPT = 10  # of each variable's writes, which keep its old values alive


class _Cell(NamedTuple):
    id: str
    source: str
    defines: frozenset[str] = frozenset()
    is_lesson: bool = False


class _Write(NamedTuple):
    """A cell gave a variable a value."""

    cell: _Cell
    was: Any
    value: Any


class _Book(NamedTuple):
    answers: dict[str, set[str]]  # by exercise, the variables that its chapter's checks are given
    lessons: set[str]  # the cells that are neither answers nor solutions


class _Scope(Names):
    """An answer cell's own names, in front of the notebook's."""

    def __init__(self, notebook: Names) -> None:
        super().__init__({name: notebook[name] for name in ("__builtins__", "__name__")})
        self.notebook = notebook

    def __missing__(self, name: str) -> Any:
        return self.notebook[name]


class Isolation:
    """Follows which of the cells that an IPython `shell` runs have set each variable."""

    def __init__(self, shell: Any) -> None:
        self.notebook: Names = shell.user_ns
        self.cell = _Cell("", "")
        self.before: Names | None = None  # the variables when the running cell started
        self.writes: dict[str, list[_Write]] = defaultdict(list)
        self.left_by_answers: Names = {}
        self.restored: dict[str, set[str]] = defaultdict(set)  # by answer, until its next check
        shell.events.register("pre_run_cell", self._start)
        shell.events.register("post_run_cell", self._record)

    def _start(self, info: Any) -> None:
        source = info.raw_cell
        is_lesson = source in _book().lessons
        defines = frozenset(() if is_lesson else map("".join, _DEFINED.findall(source)))
        self.cell = _Cell(getattr(info, "cell_id", None) or source, source, defines, is_lesson)
        self.before = dict(self.notebook)

    def _record(self, result: Any = None) -> None:
        before, self.before = self.before, None
        if before is None:
            return
        for key in self.writes.keys() - self.notebook.keys():
            del self.writes[key]
        ran = getattr(result, "success", True)
        for key, value in self.notebook.items():
            was = before.get(key, _UNSET)
            # A small number that is set again is the same object, and still the cell's own.
            again = ran and key in self.cell.defines and isinstance(value, int | str)
            if key.startswith("_") or (value is was and not again):
                continue
            writes = self.writes[key]
            if writes and writes[-1].cell.id == self.cell.id:
                was = writes.pop().was
            values = (None, None) if self.cell.is_lesson else (was, value)  # it may load a model
            writes[:] = [*writes, _Write(self.cell, *values)][-_KEPT:]

    def is_left_over(self) -> bool:
        """Whether the running cell checks a `solution` that is some other cell's.

        That line stays behind when a solution is pasted into an answer cell and renamed.
        """
        return "solution" in set(_CHECKED.findall(self.cell.source)) - self.cell.defines

    def separate(self, exercise: str, answer: Any) -> tuple[Any, list[str]]:
        """The answer with a scope of its own, and the names that went back to the chapter."""
        self._record()
        checked = _CHECKED.findall(self.cell.source)
        name = next((name for name in checked if self.notebook.get(name) is answer), None)
        answers = _book().answers.get(exercise, set()) | {"solution", *filter(None, [name])}
        for each in sorted(answers):
            self._set_apart(each, answers)
        if name is None:
            return answer, []
        return self.notebook[name], sorted(self.restored.pop(name, ()))

    def _set_apart(self, name: str, answers: set[str]) -> None:
        """Give the cells that define `name` their own scope, and forget what they wrote."""

        def is_own(write: _Write) -> bool:
            return name in write.cell.defines

        def is_scratch(write: _Write) -> bool:
            return not write.cell.is_lesson and not write.cell.defines & answers

        scope = _Scope(self.notebook)
        for key, writes in self.writes.items():
            places = [i for i, write in enumerate(writes) if is_own(write)]
            if not places:
                continue
            last, since = writes[places[-1]], writes[places[-1] + 1 :]
            first = places[-1]
            while first - 1 in places:
                first -= 1
            was = writes[first].was
            was_an_answers = first > 0 and bool(writes[first - 1].cell.defines & answers)
            writes[:] = [write for write in writes[:first] if not is_own(write)]
            if any(map(is_scratch, since)):  # set since, on purpose
                writes += since
                continue
            scope[key] = _within(scope, last.value)
            left = self.left_by_answers.get(key, _UNSET)
            if key in answers or was is _UNSET or was is left:
                was = self.left_by_answers[key] = scope[key]
            elif was is not last.value and not was_an_answers:
                self.restored[name].add(key)
            if since:
                writes += [since[0]._replace(was=was), *since[1:]]
            elif self.notebook.get(key, _UNSET) is last.value:
                self.notebook[key] = was


@functools.cache
def _book() -> _Book:
    book = _Book({}, set())
    for cells in stubs.chapters():
        checks = [cell.source for cell in cells if "check" in cell.tags]
        answers = {name for source in checks for name in _CHECKED.findall(source)}
        book.answers.update(dict.fromkeys(map(stubs.exercise_checked, checks), answers))
        book.lessons.update(c.source for c in cells if not {"exercise", "solution"} & {*c.tags})
    return book


def _within(scope: _Scope, value: Any) -> Any:
    """A function or class of the notebook, made to look up its global names in `scope`."""
    if inspect.isclass(value) and value.__module__ == scope["__name__"]:
        for name, member in list(vars(value).items()):
            if inspect.isfunction(member):
                setattr(value, name, _within(scope, member))
    if not inspect.isfunction(value) or value.__globals__ is not scope.notebook:
        return value
    moved = FunctionType(
        value.__code__, scope, value.__name__, value.__defaults__, value.__closure__
    )
    moved.__kwdefaults__, moved.__dict__ = value.__kwdefaults__, value.__dict__
    return moved


def in_this_notebook() -> Isolation | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return Isolation(shell) if shell else None
