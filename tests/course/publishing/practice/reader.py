"""What a reader does with an exercise in the page: every answer arrives by key presses."""

import ast
import re

from tfx_course import lessons
from tfx_course.chapters import notebooks
from tfx_course.classroom.code import literal
from tfx_lib.exercises import catalogue
from tfx_lib.exercises.exercise import draw

CHAPTER, BY_HAND, FUNCTION = "01-query-key-value", "match_scores", "attention"
BOOK = {p.stem: notebooks.exercises_in(notebooks.blank(p.stem)) for p in lessons.blank_paths()}
CELLS = {cells.name: cells for page in BOOK.values() for cells in page}
UNSCALED = """def my_attention(q, k, v):
    weights = ops.softmax(q @ k.swapaxes(-1, -2)).numpy()
    return weights @ v, weights"""
PRINTABLE = "".join(map(chr, range(33, 127))) + " a / b // c"
VERDICT = ".tfx-verdict:not([data-status=busy], [data-status=outdated], :empty)"


def variable(name):
    return re.search(r", (\w+)\)", CELLS[name].check.source)[1]


def right(name):
    """A right answer as a reader would write it: a value, or a function of the name asked for."""
    exercise = catalogue.find(name)
    if exercise.by_hand:
        return literal(exercise.expected(**draw(exercise, 0, 1)[0]))
    function = ast.parse(CELLS[name].solution.source).body[0]
    return re.sub(r"\bsolution\b", variable(name), ast.unparse(function))


def box(page, name):
    return page.locator(f'.tfx-exercise[data-name="{name}"]')


def field(page, name):
    return box(page, name).locator(":scope > input, :scope > textarea")


def enter(page, name):
    """Click into a box, and select what it holds."""
    box(page, name).locator(":scope > input, :scope > textarea:visible, .cm-content").click()
    if not catalogue.find(name).by_hand:
        box(page, name).locator(".cm-content:focus").wait_for()
    page.keyboard.press("ControlOrMeta+a")


def write(page, name, text):
    enter(page, name)
    first, *lines = text.split("\n")
    page.keyboard.type(first)
    for line in lines:
        page.keyboard.press("Enter")
        page.keyboard.press(
            "Shift+Home"
        )  # so that the line's own indentation replaces the editor's
        page.keyboard.type(line)


def paste(page, name, text):
    enter(page, name)
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+v")


def verdict(page, name):
    return box(page, name).locator(VERDICT).text_content()


def press(page, name, button):
    box(page, name).get_by_role("button", name=button, exact=True).click()


def check(page, name, text=None):
    if text is not None:
        write(page, name, text)
    box(page, name).locator("button").first.click()
    return verdict(page, name)


def n_passed(page):
    return page.locator(".tfx-progress progress").first.evaluate("bar => bar.value")
