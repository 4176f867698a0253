"""Calling a learner's code, whichever array library it is written in, and reading its errors."""

import copy
import inspect
import io
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from tfx_lib._support.files import COURSE, PACKAGE
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs

LIBRARY = str(PACKAGE), str(COURSE)
CHECKS = str(Path(__file__).parent), str(COURSE / "lessons")
STAND_INS = str(COURSE / "publishing" / "browser")  # the page's keras.ops, and its `print`
NOT_THE_LEARNERS = (*LIBRARY, "<frozen", *map(sysconfig.get_path, ("stdlib", "purelib")))

SOLUTIONS: dict[str, list[CodeType]] = {}  # the book's own, by exercise, once their cells have run


class BorrowedError(Exception):
    """The answer called the very thing that the exercise asks for."""


class Explained(Exception):
    """An error in another process. Its text is what `explain` made of it there."""


def call(exercise: Exercise, function: Callable[..., Any], inputs: Inputs) -> Any:
    """Call `function` on NumPy arrays or, if it cannot take those, on tensors."""
    try:
        return attempt(exercise, function, *copy.deepcopy(list(inputs.values())))
    except (NotImplementedError, BorrowedError):
        raise
    except Exception as first:
        if "keras" not in sys.modules:  # then the answer cannot have been written for tensors
            raise
        convert = sys.modules["keras"].ops.convert_to_tensor
        tensors = [convert(x) if isinstance(x, np.ndarray) else x for x in inputs.values()]
        try:
            with redirect_stdout(io.StringIO()) as printed:
                result = attempt(exercise, function, *tensors)
        except BorrowedError:
            raise
        except Exception as second:  # the call that got further met the real fault
            raise max(first, second, key=_lines_reached) from None
        print(printed.getvalue(), end="")
        return result


def attempt(exercise: Exercise, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call `function` under a profiler, which sees a forbidden call under any alias."""
    borrowed: list[str] = []
    solutions = SOLUTIONS.get(exercise.name, [])
    own = code_of(function)

    def watch(frame: FrameType, event: str, _argument: Any) -> None:
        code = frame.f_code
        if event != "call":
            return
        if any(code is theirs for theirs in solutions) and not any(code is mine for mine in own):
            borrowed.append(_("the book's solution"))
        elif not code.co_filename.startswith(LIBRARY) or code.co_filename.startswith(STAND_INS):
            return
        elif names := [name for name in code.co_qualname.split(".") if name in exercise.forbidden]:
            borrowed.append(_("tfx_lib's {1}", names[0]))
        elif code.co_flags & inspect.CO_GENERATOR:
            return  # the garbage collector may close one that an earlier check left unfinished
        elif code.co_filename.startswith(CHECKS) and code.co_name not in ("_lent", "__missing__"):
            borrowed.extend([] if exercise.behaviour else [_("the check's own answer")])

    def lend(argument: Callable[..., Any]) -> Callable[..., Any]:
        """A function that the exercise hands over may be called freely."""

        def _lent(*args: Any, **kwargs: Any) -> Any:
            sys.setprofile(None)
            try:
                return argument(*args, **kwargs)
            finally:
                sys.setprofile(watch)

        return _lent

    arguments = [lend(x) if callable(x) and not hasattr(x, "weights") else x for x in args]
    previous = sys.getprofile()
    with warnings.catch_warnings(action="ignore"):
        sys.setprofile(watch)
        try:
            result = function(*arguments, **kwargs)
        finally:
            sys.setprofile(previous)
    if borrowed:
        raise BorrowedError(borrowed[0])
    return result


def code_of(answer: Any) -> list[CodeType]:
    """The code of a function, or of the methods of a class or of an object's class."""
    if inspect.isfunction(answer):
        return [answer.__code__]
    members = vars(answer if inspect.isclass(answer) else type(answer)).values()
    return [member.__code__ for member in members if inspect.isfunction(member)]


def explain(error: BaseException) -> str:
    """What was raised, in a line, and under it the learner's line that raised it."""
    if isinstance(error, Explained):
        return str(error)
    text = str(error).strip()
    if wrapped := re.findall(r"\x1b\[1m([^\x1b]+)", text):  # Keras sets the cause in bold
        text = wrapped[-1]
    cause = re.sub(r"\{\{.*?\}\} ?", "", text).strip().partition("\n")[0]
    lines = [f"{type(error).__name__}: {cause[:200]}".removesuffix(": ")]
    if isinstance(error, SyntaxError) and error.text:
        lines.append(error.text.strip()[:200])
    elif frames := _learners_frames(error):
        where = _("In {1}, line {2}:", frames[-1].name, frames[-1].lineno)
        lines.append(f"{where} {frames[-1].line or ''}".rstrip(":： "))
    lines += [advice for words, advice in _advice().items() if words in cause]
    return "\n".join(lines)


def _advice() -> dict[str, str]:
    """What beginners' commonest errors mean, by words from their messages."""
    whole_sizes = _("Sizes are whole numbers. Divide them with //, and not with /.")
    return {
        "truth value of an array": _(
            "and, or, not and if take a single True or False. For arrays use &, | and ~, or where."
        ),
        "invalid character": _(
            "Code takes only plain commas, colons, brackets and quotation marks. Switch your "
            "keyboard to English, and type that character again."
        ),
        "bitwise_xor": _("A power is written **, and not ^."),
        "'Tshape' of float": whole_sizes,
        "'float' object cannot be interpreted as an integer": whole_sizes,
        "cannot reshape": _(
            "A reshape keeps the number of entries. Check each size that you give."
        ),
        "mismatch in its core dimension": _(
            "In a @ b, the last size of a must equal b's number of rows. Print both shapes."
        ),
        "broadcast together": _("Shapes line up from the right. Is an axis of size 1 missing?"),
    }


def _learners_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(NOT_THE_LEARNERS)]


def _lines_reached(error: BaseException) -> list[int]:
    return [frame.lineno or 0 for frame in _learners_frames(error)]
