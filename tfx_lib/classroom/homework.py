"""What an assignment's notebook calls, on the student's machine. Released notebooks rely on it."""

import copy
import os
import sys
from dataclasses import dataclass, field, replace
from typing import Any

from tfx_lib.classroom import forms
from tfx_lib.editions import _
from tfx_lib.exercises import Exercise, catalogue
from tfx_lib.exercises.exercise import Inputs, draw
from tfx_lib.exercises.judging import MARKS, Verdict, judge
from tfx_lib.exercises.problems import briefly, describe


@dataclass
class _Item:
    points: float
    variable: str
    exercise: Exercise | None  # None: it is marked after it is handed in
    written: bool
    numbers: str
    form: str
    practice: str
    verdicts: dict[tuple[str, int], Verdict] = field(default_factory=dict)  # by cell and line


class Homework:
    """The exercises of one notebook, and how their checks went. It holds no seed."""

    def __init__(self) -> None:
        self._items: dict[str, _Item] = {}

    def add(
        self,
        number: str,
        points: float,
        variable: str = "",
        *,
        book: str = "",
        inputs: Inputs | None = None,
        example: dict[str, Any] | None = None,
        written: bool = False,
        numbers: str = "",
        form: str = forms.ANY,
        practice: str = "",
    ) -> None:
        """Add an exercise of the `book`, or one that knows the result of a single `example`.

        One that is worked by hand has only its `numbers`, the `form` of its answer, and the number
        of the book's exercise on which to `practice`.
        """
        exercise = catalogue.find(book) if book else None
        if example:
            options = dict(example)
            result = options.pop("result")
            exercise = Exercise(name="example", expected=lambda **inputs: result, **options)
        if exercise and inputs is not None:
            exercise = replace(
                exercise,
                inputs=lambda rng: copy.deepcopy(inputs),
                mistakes={},
                later_mistakes={**exercise.mistakes, **exercise.later_mistakes},
            )
        self._items[number] = _Item(points, variable, exercise, written, numbers, form, practice)

    def given(self, number: str) -> None:
        """Print the numbers for an exercise that is worked by hand."""
        item = self._item(number)
        print(describe(draw(item.exercise, 0, 1)[0]) if item.exercise else item.numbers)

    def check(self, number: str, answer: Any) -> None:
        """Say whether `answer` passes, is not attempted yet, or what is wrong with it."""
        item = self._item(number)
        verdict = _judge(item, answer)
        caller = sys._getframe(1)
        place = (caller.f_globals.get("In") or [""])[-1], caller.f_lineno
        item.verdicts.pop(place, None)  # running a cell again replaces its verdict
        item.verdicts[place] = verdict
        print(MARKS[verdict.status], verdict.message)

    def review(self) -> None:
        """Show what the grader will see. Under nbgrader's Validate, raise unless all is done."""
        variables = sys._getframe(1).f_globals
        done = []
        for number, item in self._items.items():
            heading = _("Exercise {1} (points: {2}):", number, format(item.points, "g"))
            if item.written:
                print("?", heading, _("Marked by hand. This cell cannot see your written answer."))
                continue
            verdict = _best(item, variables)
            done.append(verdict.status == "passed")
            print(MARKS[verdict.status], heading, verdict.message.partition("\n")[0])
        summary = _("Ready: {1} of {2}.", sum(done), len(done))
        print(f"\n{summary}")
        print(_("This is what the grader sees only if you restarted the kernel and ran all cells."))
        print(_("Put your name and student ID at the top, save, and hand in this .ipynb file."))
        if os.environ.get("NBGRADER_VALIDATING") and not (done and all(done)):
            raise AssertionError(summary)

    def _item(self, number: str) -> _Item:
        if number not in self._items:
            raise ValueError(f"this notebook's exercises are {', '.join(self._items)}: {number!r}")
        return self._items[number]


def _judge(item: _Item, answer: Any) -> Verdict:
    if item.exercise:
        return judge(item.exercise, answer)
    # Only whether there is an answer can be told here.
    if judge(Exercise(name="blank", by_hand=not callable(answer)), answer)[0] == "not attempted":
        return Verdict("not attempted", _("Not attempted yet."))
    if fault := forms.fault(item.form, answer):
        return Verdict("wrong", _("Not yet: {1}", fault))
    read = forms.letter(answer) if item.form.isupper() else answer
    later = _("Recorded, not checked: it is marked after you hand it in.")
    lines = [f"{later} {briefly({'answer': read})}".strip()]
    if item.practice:
        lines.append(
            _(
                "To practise, do the book's own exercise {1}, whose check names your mistake.",
                item.practice,
            )
        )
    return Verdict("passed", "\n".join(lines))


def _best(item: _Item, variables: dict[str, Any]) -> Verdict:
    """The verdict that counts. An exercise that has not passed is tried once more, as it stands."""
    verdicts = list(item.verdicts.values())
    if not item.exercise and (given := [v for v in verdicts if v.status != "not attempted"]):
        return given[-1]
    if item.variable in variables and all(v.status != "passed" for v in verdicts):
        verdicts.insert(0, _judge(item, variables[item.variable]))
    verdicts.insert(0, Verdict("not attempted", _("Not attempted yet.")))
    return max(reversed(verdicts), key=lambda v: (v.status == "passed", v.status == "wrong"))
