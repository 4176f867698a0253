"""The test that earns an exercise's points."""

from typing import Any

from tfx_lib.editions import _
from tfx_lib.exercises import Exercise, catalogue
from tfx_lib.exercises.judging import Verdict, judge

UNSEEN = 2**32  # format 1 added this to the class's seed to draw the hidden inputs


def examine(exercise: Exercise, answer: Any, seed: int, hidden_seed: int) -> Verdict:
    """The verdict of the student's own check and then, on a function, of unseen problems."""
    verdict = judge(exercise, answer, seed)
    if verdict.status != "passed" or exercise.by_hand or exercise.trains:
        return verdict
    verdict = judge(exercise, answer, hidden_seed)
    if verdict.status == "passed":
        return verdict
    why = _("It passed its check, but not on the hidden inputs.")
    return Verdict("wrong", f"{verdict.message}\n{why}")


def exercise_of(name: str, definition: str | None) -> Exercise:
    """An exercise of the book, or the one that `definition` puts in the variable `name`."""
    if definition is None:
        return catalogue.find(name)
    namespace: dict[str, Any] = {"__name__": "definition"}
    exec(definition, namespace)
    if not isinstance(namespace.get(name), Exercise):
        raise ValueError(f"no cell tagged 'definition' makes an Exercise called {name}")
    return namespace[name]


def hidden_test(name: str, answer: Any, *, seed: int, definition: str | None = None) -> None:
    """Raise AssertionError unless `answer` passes. The answer keys of format 1 call this."""
    verdict = examine(exercise_of(name, definition), answer, seed, seed + UNSEEN)
    if verdict.status != "passed":
        raise AssertionError(verdict.message)
