"""The form of an answer by hand. A release checks no more, so that guessing earns nothing."""

import re
import unicodedata
from typing import Any

from tfx_lib.editions import _
from tfx_lib.exercises.exercise import numbers

NUMBER, LIST, LISTS, ANY = "number", "list", "lists", ""  # a quick question's is its letters
_LETTER = re.compile(
    r"[\W_]*(?:answer|option|choice|答案|选项|选择?)?[\W_]*([a-z])(?:[\W_]*|[.):、][\W_]*\w\w.*)",
    re.IGNORECASE | re.DOTALL,
)


def of(value: Any) -> str:
    """The form of a right answer. It says nothing of lengths, which may be a part of the answer."""
    array = None if isinstance(value, str) else numbers(value)
    return ANY if array is None else (NUMBER, LIST, LISTS)[min(array.squeeze().ndim, 2)]


def letter(answer: Any) -> str | None:
    """The one choice that an answer names, as "C.", "(c)", "Ｃ" and "C. The keys" do."""
    if isinstance(answer, list | tuple | set) and len(answer) == 1:
        (answer,) = answer
    found = isinstance(answer, str) and _LETTER.fullmatch(unicodedata.normalize("NFKC", answer))
    return found[1].upper() if found else None


def fault(form: str, answer: Any) -> str | None:
    """Why `answer` cannot be right, whatever its numbers."""
    if form.isupper():
        if letter(answer) in set(form):
            return None
        return _('give one of the letters {1}, in quotation marks, as in "A".', ", ".join(form))
    array = numbers(answer)
    is_short_list = form == LIST and array is not None and array.shape == (1,)
    if form == ANY or is_short_list or (array is not None and of(array) == form):
        return None
    if form == NUMBER:
        return _("one number is wanted, with a point for decimals and no commas or % sign.")
    if form == LIST:
        return _("a list of numbers is wanted, such as [1, 0.5].")
    return _("lists of numbers are wanted, equally long, such as [[1, 2], [3, 4]].")
