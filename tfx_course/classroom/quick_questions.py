"""A chapter's quick questions: their choices, and the exercise that marks one."""

import re
from typing import NamedTuple

from tfx_course.chapters import folds, prose
from tfx_lib.editions.phrasebook import Phrasebook

LETTERS = "ABCDEFGH"
VARIABLE = "QUESTION"
_VERDICT = re.compile(r"\s*\*\*(.+?)\*\*。?(.*)", re.DOTALL)  # and then the reason
# It is stored with the assignment, so a question that is later reworded is marked as it was set.
_DEFINITION = """\
from tfx_lib.exercises import Exercise

def letter(choice):
    return lambda order: {letters!r}[order.index(choice)]

{variable} = Exercise(
    name={number!r},
    by_hand=True,
    inputs=lambda rng: {{"order": rng.permutation({count}).tolist()}},
    expected=letter({right}),
    mistakes={{reason: letter(choice) for choice, reason in {wrong!r}.items()}},
)"""


class Quick(NamedTuple):
    """A question with one right choice, and a reason for or against each."""

    number: str
    text: str
    choices: list[str]
    reasons: list[str]
    right: int
    source: str  # the cell, in English


def read(number: str, source: str) -> Quick:
    right = [i for i, choice in enumerate(_choices(source)) if choice[1] == "Right."]
    if len(right) != 1:
        raise ValueError(f"quick question {number} needs just one choice marked **Right.**")
    return Quick(number, *_parts(source), right[0], source)


def translated(question: Quick, words: Phrasebook) -> Quick:
    if words.language == "en":
        return question
    text, choices, reasons = _parts(prose.translate(question.source, words))
    return question._replace(text=text, choices=choices, reasons=reasons)


def _choices(source: str) -> list[tuple[str, str, str]]:
    """Each choice, its verdict and the reason for that."""
    return [
        (fold.summary, found[1], " ".join(found[2].split()))
        for fold in folds.read(source)
        if (found := _VERDICT.match(fold.body))
    ]


def _parts(source: str) -> tuple[str, list[str], list[str]]:
    choices, _, reasons = zip(*_choices(source), strict=True)
    return source[: folds.read(source)[0].start].strip(), list(choices), list(reasons)


def definition(question: Quick) -> str:
    """Source that puts an `Exercise` in `VARIABLE`. A seed draws the order of the choices."""
    wrong = {i: reason for i, reason in enumerate(question.reasons) if i != question.right}
    return _DEFINITION.format(
        letters=LETTERS,
        variable=VARIABLE,
        number=question.number,
        count=len(question.choices),
        right=question.right,
        wrong=wrong,
    )
