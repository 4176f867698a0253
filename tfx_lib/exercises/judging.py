"""Deciding whether an answer is right and, if it is not, what is wrong with it."""

import copy
import inspect
import io
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from tfx_lib.editions import _
from tfx_lib.exercises.calling import BorrowedError, attempt, call, explain
from tfx_lib.exercises.diagnosis import diagnose
from tfx_lib.exercises.exercise import Exercise, Inputs, draw, generator, numbers, same
from tfx_lib.exercises.problems import briefly, dividing_line
from tfx_lib.exercises.stubs import untouched

MARKS = {"passed": "✓", "not attempted": "○", "wrong": "✗"}


class Verdict(NamedTuple):
    status: Literal["passed", "not attempted", "wrong"]
    message: str


class Answer:
    """All that the judge does with an answer. Grading has one that is in another process."""

    def __init__(self, exercise: Exercise, code: Any) -> None:
        self.exercise, self.code = exercise, code

    def untouched(self) -> bool | None:
        return untouched(self.exercise.name, self.code)

    def misfit(self, names: list[str]) -> bool:
        """Whether it cannot take that many arguments."""
        try:
            inspect.signature(self.code).bind(*names)
        except TypeError:
            return True
        except ValueError:  # a built-in function may not say what it takes
            pass
        return False

    def call(self, inputs: Inputs) -> Any:
        return call(self.exercise, self.code, inputs)

    def obstacle(self, inputs: Inputs) -> str | None:
        return self.exercise.obstacle(self.code, inputs) if self.exercise.obstacle else None


def judge(exercise: Exercise, answer: Any, seed: int = 0, trials: int = 12) -> Verdict:
    """Try `answer` on problems drawn from `seed`, and name its mistake."""
    not_attempted = Verdict("not attempted", _("Not attempted yet."))
    if _blank(answer):
        return not_attempted
    if exercise.by_hand and callable(answer):
        return _wrong(_("this check takes a value, not a function."))
    if not exercise.by_hand and not callable(answer):
        return _wrong(_("this check takes the function itself, uncalled."))
    if not isinstance(answer, Answer):
        answer = Answer(exercise, answer)
    if not exercise.by_hand and answer.untouched():
        return _still_faulty() if exercise.unrepaired else not_attempted
    try:
        if exercise.behaviour:
            reason = _examine(exercise, answer.code, seed)
        else:
            reason = _compare(exercise, answer, draw(exercise, seed, trials))
    except BorrowedError as error:
        reason = _("your function calls {1}. The exercise is to write it yourself.", error)
    except NotImplementedError as error:
        if answer.untouched() is None:
            return not_attempted
        reason = _("you have begun, but the code still reaches a {1}", explain(error))
    if isinstance(reason, Verdict):
        return reason
    return _wrong(reason) if reason else Verdict("passed", _("Passed."))


def _examine(exercise: Any, answer: Any, seed: int) -> Verdict | str | None:
    try:
        return exercise.behaviour(answer, generator(exercise, seed), partial(attempt, exercise))
    except (BorrowedError, NotImplementedError):
        raise
    except Exception as error:
        return _("your code raised {1}", explain(error))


def _compare(exercise: Exercise, answer: Answer, problems: list[Inputs]) -> Verdict | str | None:
    """Why the answer's results are not the expected ones, or None if they are."""
    if not exercise.by_hand and answer.misfit(names := list(problems[0])):
        return _("your function must take these arguments, in this order: {1}.", ", ".join(names))
    results = [_result(exercise, answer, problems[0])]
    with redirect_stdout(io.StringIO()):  # what the answer prints is shown once
        results += [_result(exercise, answer, inputs) for inputs in problems[1:]]

    def agreement(reference: Callable[..., Any]) -> list[bool]:
        return [_agrees(exercise, *case, reference) for case in zip(results, problems, strict=True)]

    def explains(mistake: Callable[..., Any]) -> bool:
        cases = zip(results, problems, strict=True)
        return all(_agrees(exercise, *case, mistake) for case in cases)

    right = agreement(exercise.expected)
    if all(right):
        reason = answer.obstacle(problems[0])
        return _("the numbers are right, but {1}", reason) if reason else None
    if not all(isinstance(result, Exception) or result is None for result in results):
        known = {**exercise.mistakes, **exercise.later_mistakes}
        fitting = ("\n".join(map(_, d.split("\n"))) for d in known if explains(known[d]))
        if diagnosis := next(fitting, None):
            if exercise.by_hand and (other := next(fitting, None)):  # two slips, one number
                return diagnosis + "\n" + _("Or else: {1}", other)
            return diagnosis
    if exercise.unrepaired and explains(exercise.unrepaired):
        if answer.untouched() is None:
            return _still_faulty()
        start = _("your change makes no difference: the results are those of the faulty code.")
        return f"{start}\n{_unlisted(exercise, problems, results, right)}"
    return _unlisted(exercise, problems, results, right)


def _unlisted(
    exercise: Exercise, problems: list[Inputs], results: list[Any], right: list[bool]
) -> str:
    """A general diagnosis, then the input that shows it and the inputs that do not."""
    failures = [i for i, agrees in enumerate(right) if not agrees]
    failures.sort(key=lambda i: sum(getattr(numbers(x), "size", 1) for x in problems[i].values()))
    if isinstance(result := results[failures[0]], Exception):
        lines = [_("your function raised {1}", explain(result))]
    else:
        pairs = [(results[i], exercise.expected(**copy.deepcopy(problems[i]))) for i in failures]
        with np.errstate(all="ignore"):
            lines = [diagnose(exercise, pairs)]
    if not exercise.by_hand and result is not None and (shown := briefly(problems[failures[0]])):
        lines.append(_("It was given {1}.", shown))
    if any(right):
        if condition := dividing_line(problems, right):
            lines.append(_("Of the inputs tried, it is right on just those with {1}.", condition))
        else:
            lines.append(_("It is right on {1} of the {2} inputs tried.", sum(right), len(right)))
    return "\n".join(lines)


def _result(exercise: Exercise, answer: Answer, inputs: Inputs) -> Any:
    if exercise.by_hand:
        return answer.code
    try:
        return answer.call(inputs)
    except (NotImplementedError, BorrowedError):
        raise
    except Exception as error:
        return error


def _wrong(reason: str) -> Verdict:
    return Verdict("wrong", _("Not yet: {1}", reason))


def _still_faulty() -> Verdict:
    return Verdict("not attempted", _("Not attempted yet: the fault is still there."))


def _blank(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return bool(value) and all(map(_blank, value))
    return value is None or value is Ellipsis


def _agrees(exercise: Exercise, result: Any, inputs: Inputs, reference: Callable[..., Any]) -> bool:
    """Whether `reference` does what the answer did. Many mistakes fail on some shapes only."""
    try:
        with np.errstate(all="ignore"):
            wanted = reference(**copy.deepcopy(inputs))
    except Exception:
        if reference is exercise.expected:
            raise
        return isinstance(result, Exception)
    if exercise.canonical:
        with suppress(TypeError, ValueError, IndexError):  # a result too odd to convert is wrong
            result, wanted = (exercise.canonical(x, **inputs) for x in (result, wanted))
    if exercise.by_hand:
        yours, ours = numbers(result), numbers(wanted)
        if yours is not None and ours is not None:
            result, wanted = yours.squeeze(), ours.squeeze()  # spare brackets
    return same(result, wanted, exercise.tolerance)
