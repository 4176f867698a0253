"""Answers such as learners give. Each module holds one chapter's, in ANSWERS, by exercise name.

For an exercise worked by hand, an answer is a function of the given numbers.
"""

import importlib
import pkgutil
from typing import NamedTuple


class Answers(NamedTuple):
    right: list  # written differently from the book's solution
    wrong: list  # (answer, words that its diagnosis must contain)
    borrowed: tuple = ()  # answers that call the tfx_lib code being asked for


def everything():
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    return {k: v for m in modules for k, v in importlib.import_module(m.name).ANSWERS.items()}
