"""A quick question and its choices, as one student was given them."""

import functools
import re

from tfx_course.classroom import quick_questions
from tfx_course.classroom.assignment import Sheet, Task
from tfx_lib.editions.phrasebook import Phrasebook

_LETTER = r"\*\*[A-H]\.\*\* "


def question(sheets: list[Sheet], task: Task, own: str, held: list[str]) -> tuple[str, str]:
    """Both as markdown. `own` is the code of the student's variant, and `held` are their files'."""
    sheet = next(sheet for sheet in sheets if task in sheet.tasks)
    found = re.search(
        rf"^### (?:Exercise|练习) {re.escape(task.number)}[:：].*\n\n.*\n\n((?s:.*?))\n\n"
        rf"({_LETTER}.*(?:\n\n{_LETTER}.*)*)",
        sheet.text,
        re.MULTILINE,
    )
    text, choices = (found[1], found[2]) if found else ("", "")
    if sheet.variants:
        code = held[0] if len(set(held)) == 1 else own
        choices = next(
            (v.numbers.get(task.number, "") for v in sheet.variants if v.code == code), ""
        )
    if sheet.on_paper and not text:  # the record of a paper holds the choices alone
        book = _in_the_book(task.number, task.page, sheet.language)
        given = sheet.variants[0].numbers.get(task.number, "")
        text = book.text if book and all(choice in given for choice in book.choices) else ""
    return text, choices


@functools.cache
def _in_the_book(number: str, page: str, language: str) -> quick_questions.Quick | None:
    from tfx_course.classroom.assigning.picking import pick  # it reads the chapters

    try:
        parts = [part for picked in pick([number]) for part in picked.parts]
    except ValueError:
        return None
    found = (part for part in parts if isinstance(part, quick_questions.Quick))
    return next(
        (quick_questions.translated(part, Phrasebook(language, page)) for part in found), None
    )
