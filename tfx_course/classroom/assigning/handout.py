"""Laying out an assigned notebook, for the students and as the answer key."""

import re
from dataclasses import replace

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tfx_course.chapters import pages, prose, setup_cell, wheel
from tfx_course.classroom import code
from tfx_course.classroom.assigning.items import Item
from tfx_course.classroom.assigning.picking import Picked
from tfx_course.classroom.assignment import Sheet
from tfx_course.classroom.labels import ID_LINES, NAME_LINES, Label
from tfx_course.classroom.quick_questions import Quick
from tfx_lib.editions.phrasebook import Phrasebook

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_CHAPTER_LINK = re.compile(r"\[([^\]]+)\]\([\w-]+\.(?:ipynb|md)(?:#[^)]*)?\)")
_HOMEWORK = """\
# This assignment's exercises and numbers. Run this cell, and leave it as it is.
import numpy as np

from tfx_lib.classroom.homework import Homework

homework = Homework()"""
# nbgrader's Validate reports success unless a cell with this metadata fails.
_VALIDATED = {
    "schema_version": 3,
    "grade_id": "review",
    "grade": True,
    "points": 1,
    "solution": False,
    "locked": False,
    "task": False,
}


def write(
    picked: Picked, parts: list[Item | str], words: Phrasebook
) -> tuple[Sheet, dict[str, bytes]]:
    """Homework's record for grading, and its release and its key. A string is a cell of text."""
    stem, language = picked.path.stem, words.language
    parts = [part if isinstance(part, str) else translated(part, words) for part in parts]
    items = [part for part in parts if isinstance(part, Item)]
    sources, imports = picked.tagged("setup"), picked.tagged("imports")
    if all(isinstance(part, Quick) for part in picked.parts):  # a letter needs no Keras
        sources, imports = [], []
    opening = [*setup(sources, stem, language), *imports, _homework(items)]
    title = "\n\n".join([_text(picked.title, words), *_advice(words), *colab_advice(words)])
    ending = [
        new_markdown_cell("## " + words.shared("site", "Check my submission"), id="ending"),
        new_code_cell("homework.review()", id="review", metadata={"nbgrader": _VALIDATED}),
    ]
    release, key = (
        cells(title, opening, parts, words, is_key) + ending for is_key in (False, True)
    )
    sheet = Sheet(stem, opening, [item.task for item in items], language, text_of(release))
    return sheet, files(stem, release, key)


def files(name: str, release: list[NotebookNode], key: list[NotebookNode]) -> dict[str, bytes]:
    return {
        f"{folder}/{name}.ipynb": (
            nbformat.writes(new_notebook(cells=held, metadata={"kernelspec": KERNEL})) + "\n"
        ).encode()
        for folder, held in (("release", release), ("key", key))
    }


def text_of(release: list[NotebookNode]) -> str:
    return "\n".join(cell.source for cell in release if cell.cell_type == "markdown")


def translated(item: Item, words: Phrasebook) -> Item:
    return item._replace(
        task=replace(item.task, title=words.say("text", item.task.title)),
        text=_text(item.text, words),
        explanation=_text(item.explanation, words),
    )


def _text(markdown: str, words: Phrasebook) -> str:
    markdown = markdown if words.language == "en" else prose.translate(markdown, words)
    return _CHAPTER_LINK.sub(r"\1", markdown)


def setup(sources: list[str], stem: str, language: str) -> list[str]:
    sources = sources or [setup_cell.source()]  # an instructor's notebook needs none
    opening = [setup_cell.with_address(source, setup_cell.address()) for source in sources]
    opening[-1] = pages.with_language(opening[-1], stem, language)
    return opening


def _homework(items: list[Item]) -> str:
    variables = [item.task.answer for item in items]
    lines = [_HOMEWORK]
    for item in items:
        task = item.task
        arguments = [f'"{task.number}"', f"points={task.points:g}"]
        if task.answer and variables.count(task.answer) == 1:
            arguments.append(f"variable={task.answer!r}")
        arguments += [f"{k}={code.literal(v, typed=True)}" for k, v in item.shown.items()]
        lines.append(f"homework.add({', '.join(arguments)})")
    return "\n".join(lines)


def cells(
    title: str, sources: list[str], parts: list[Item | str], words: Phrasebook, is_key: bool
) -> list[NotebookNode]:
    """The title, the lines to sign, the opening code cells with these `sources`, and the parts."""
    signature = f"{NAME_LINES[words.language]} \n\n{ID_LINES[words.language]} "
    opening = [new_code_cell(source, id=f"opening-{i}") for i, source in enumerate(sources)]
    for cell in opening:
        if cell is opening[0] or cell.source.startswith(_HOMEWORK):
            cell.metadata["jupyter"] = {"source_hidden": True}  # folds it
    found = [new_markdown_cell(title, id="title"), new_markdown_cell(signature, id="name")]
    for i, part in enumerate(parts):
        if isinstance(part, str):
            found.append(new_markdown_cell(part, id=f"text-{i}"))
            continue
        found, opening = found + opening, []  # the text before the first exercise comes first
        task, number = part.task, part.task.number
        heading = words.say("text", "Exercise {1}: {2}", number, task.title)
        points = words.shared("site", "Points: {1}", format(task.points, "g"))
        statement = f"### {heading}\n\n**{points}**\n\n{part.text}"
        if part.numbers and not part.given:
            statement += f"\n\n{part.numbers}"
        found.append(new_markdown_cell(statement, id=Label("statement", number).id))
        given, answer, check = (Label(role, number) for role in ("given", "answer", "check"))
        if part.given:
            found.append(new_code_cell(given.on(part.given), id=given.id))
        if task.written:
            found.append(new_markdown_cell(task.stub, id=answer.id))
        else:
            # These two lines make nbgrader refuse the key, where it would hand out the answers.
            right = answer.on(f"### BEGIN SOLUTION\n{part.right}\n### END SOLUTION")
            found.append(new_code_cell(right if is_key else task.stub, id=answer.id))
        if task.check:
            found.append(new_code_cell(task.check, id=check.id))
        if is_key and part.explanation:
            found.append(new_markdown_cell(part.explanation, id=f"explanation-{i}"))
    return found


def _advice(words: Phrasebook) -> list[str]:
    return [
        words.shared(
            "text",
            "Type your name and student ID below, and run the cells above the first exercise. Then "
            "write each answer in its cell and run its check. You may add cells.",
        ),
        words.shared(
            "text",
            "For an exercise by hand or a quick question, the check only records your answer and "
            "looks at its form. The last answer that you check is the one that is marked.",
        ),
        words.shared(
            "text",
            "**What is graded is what passes its check when this notebook runs from top to "
            "bottom.** A function is then also tried on hidden inputs. Before you hand this file "
            "in, restart the kernel and run all cells: the last one shows what the grader sees.",
        ),
    ]


def colab_advice(words: Phrasebook) -> list[str]:
    colab = words.shared(
        "text", "In Colab, first upload `{1}`, which came with this notebook, in the Files panel."
    )
    return [] if setup_cell.address() else [colab.replace("{1}", wheel.NAME)]
