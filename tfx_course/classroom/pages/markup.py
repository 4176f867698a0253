"""Filling in this folder's templates, with text that stays text and markdown as HTML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from tfx_course.classroom import quick_questions
from tfx_course.classroom.gradebook.spreadsheets import number
from tfx_course.classroom.pages import answers, asked
from tfx_lib.editions.phrasebook import LANGUAGES, Phrasebook


def _formula(tex: str, options: dict[str, Any]) -> str:
    """In the brackets that MathJax looks for, as it does in Moodle and Canvas."""
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(escape(tex))


_MARKDOWN = MarkdownIt(options_update={"html": False}).enable("table")
_MARKDOWN.use(dollarmath_plugin, double_inline=True, allow_labels=False, renderer=_formula)


def templates(words: Phrasebook, **common: object) -> Callable[..., bytes]:
    """A function that takes a template's name and its values, and gives the file's content."""
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    found.globals.update(common, shared=words.shared, tag=LANGUAGES[words.language], number=number)
    found.globals.update(
        is_quick=lambda task: task.name == quick_questions.VARIABLE, asked=asked.question
    )
    found.filters["inert"] = lambda text: answers.rendered(text, words)
    found.filters["inert_line"] = lambda text: answers.rendered(text, words, is_line=True)
    found.filters["markdown"] = lambda text: Markup(_MARKDOWN.render(text))
    return lambda name, **values: found.get_template(name).render(values).encode(errors="replace")
