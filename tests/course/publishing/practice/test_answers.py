"""Answers stay in the browser, can be taken elsewhere, and can be given by anyone."""

import json

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.conftest import ROOT
from tests.course.publishing.practice import reader
from tests.course.publishing.practice.reader import BY_HAND, CELLS, CHAPTER, FUNCTION
from tfx_course.chapters import notebooks

pytestmark = pytest.mark.browser

STORED = ROOT / "tests/stored/answers-1.json"
ANSWERS = json.loads(STORED.read_bytes())["answers"]
PASSES = json.loads((ROOT / "tests/stored/passes-1.json").read_bytes())


def tools(page):
    if not page.locator(".tfx-progress[open]").count():
        page.locator(".tfx-progress summary").click()
    return page.locator(".tfx-progress")


def load(page, path):
    status = tools(page).locator("[role=status]")
    status.evaluate("line => line.textContent = ''")
    tools(page).locator("input[type=file]").set_input_files(path)
    return tools(page).locator("[role=status]:not(:empty)").text_content()


def saved(page, button):
    with page.expect_download() as download:
        tools(page).get_by_text(button).click()
    return download.value.path().read_text(encoding="utf-8")


def test_answers_survive_a_reload_a_second_tab_and_the_other_language(visit):
    first, second = visit(CHAPTER), visit(CHAPTER, "zh/")
    first.bring_to_front()
    reader.write(first, BY_HAND, "[1, 2]")
    second.bring_to_front()
    reader.write(second, FUNCTION, "# 我的")
    expect(reader.field(first, FUNCTION)).to_have_value("# 我的")
    second.reload()
    assert reader.field(second, BY_HAND).input_value() == "[1, 2]"
    assert reader.field(second, FUNCTION).input_value() == "# 我的"


def test_a_file_of_format_1_is_imported_exported_and_put_into_the_notebook(visit):
    page = visit(CHAPTER)
    assert load(page, STORED) == f"Answers imported: {len(ANSWERS)}."
    assert json.loads(saved(page, "Export answers")) == json.loads(STORED.read_bytes())
    assert tools(visit("welcome")).locator("li", has_text="Query").inner_text().count("1 of ") == 1
    notebook = nbformat.reads(saved(page, "Notebook with my answers"), 4)
    nbformat.validate(notebook)
    written = {cells.name: cells.exercise.source for cells in notebooks.exercises_in(notebook)}
    assert written[BY_HAND] == f"answer_1_1 = {ANSWERS[BY_HAND]['source']}"
    assert written[FUNCTION] == ANSWERS[FUNCTION]["source"]


def test_a_pass_belongs_to_the_text_that_earned_it(visit):
    page = visit(CHAPTER)
    verdict = reader.box(page, BY_HAND).locator(".tfx-verdict")
    assert reader.check(page, BY_HAND, "[2, -2, 0]") == "✓ Passed."
    reader.field(page, BY_HAND).press("End")
    page.keyboard.type(" ")
    assert "Passed" not in verdict.inner_text() and reader.n_passed(page) == 0
    assert page.evaluate("({...localStorage})").items() >= PASSES.items()
    page.keyboard.press("Backspace")
    assert verdict.inner_text() == "✓ Passed." and reader.n_passed(page) == 1
    assert reader.check(page, BY_HAND, "[2, -2, 1]").startswith("✗")
    reader.write(page, BY_HAND, "[2, -2, 0]")
    assert verdict.inner_text() == "✓ Passed." and reader.n_passed(page) == 1

    page.on("dialog", lambda dialog: dialog.accept())
    assert reader.check(page, BY_HAND) == "✓ Passed."
    tools(page).get_by_text("Delete answers").click()
    assert verdict.inner_text() == "" and reader.field(page, BY_HAND).input_value() == ""
    reader.write(page, BY_HAND, "[2, -2, 0]")
    assert reader.n_passed(page) == 0


def test_a_stored_pass_of_format_1_comes_back_with_its_text(visit):
    page = visit(CHAPTER)
    page.evaluate("stored => Object.assign(localStorage, stored) && 0", PASSES)
    page.reload()
    reader.field(page, BY_HAND).press("End")
    page.keyboard.press("Backspace")
    assert reader.n_passed(page) == 1


def test_every_download_holds_the_answers_even_with_no_network(visit):
    page = visit("02-multi-head-attention")
    first = page.get_by_role("link", name="Download notebook")
    page.context.set_offline(True)
    first.click()
    assert "could not be fetched" in page.locator(".tfx-failure").inner_text()
    page.context.set_offline(False)
    with page.expect_request_finished(lambda request: request.url.endswith(".ipynb")):
        reader.write(page, "count_head_parameters", "6,560")
    reader.write(page, "two_heads_by_hand", "[35, 15")
    reader.paste(page, "join_heads", CELLS["join_heads"].solution.source)
    page.context.set_offline(True)
    for link in (first, page.get_by_role("link", name="Do it in the notebook.")):
        with page.expect_download() as download:
            link.click()
        names = {}
        for cells in notebooks.exercises_in(notebooks.read(download.value.path()))[:5]:
            exec(cells.exercise.source, names)
        assert (names["answer_2_1"], names["answer_2_5"]) == (..., 6560)
        assert names["join_heads"] is names["solution"]
    assert page.locator(".tfx-failure").count() == 0


@pytest.mark.parametrize(("granted", "words"), [(True, "until you clear"), (False, "may delete")])
def test_the_browser_is_asked_to_keep_the_answers_and_its_reply_is_told(visit, granted, words):
    page = visit(CHAPTER)
    note = page.locator(".tfx-keeping")
    assert note.is_visible() and "may delete" in note.inner_text()
    page.evaluate(
        "reply => { navigator.storage.persist = async () => globalThis.said = reply }", granted
    )
    assert "bracket" in reader.check(page, BY_HAND, "[1")
    assert page.evaluate("globalThis.said") is granted and words in note.inner_text()


def test_nothing_is_replaced_or_deleted_unasked(visit, tmp_path):
    page, asked = visit(CHAPTER), []
    reader.write(page, BY_HAND, "mine")
    refuse = lambda dialog: asked.append(dialog.message) or dialog.dismiss()  # noqa: E731
    page.on("dialog", refuse)
    load(page, STORED)
    reader.box(page, BY_HAND).get_by_text("Start again").click()
    tools(page).get_by_text("Delete answers").click()
    assert len(asked) == 3
    for text, words in [
        ("[1", "not a file of answers"),
        ('{"format": "tfx-answers", "version": 1, "answers": {"attention": 3}}', "not a file"),
        ('{"format": "tfx-answers", "version": 2}', "newer release"),
        (" " * 2_000_001, "over the limit"),
    ]:
        (tmp_path / "bad.json").write_text(text)
        assert words in load(page, tmp_path / "bad.json")
    assert reader.field(page, BY_HAND).input_value() == "mine"
    page.remove_listener("dialog", refuse)
    page.on("dialog", lambda dialog: dialog.accept())
    tools(page).get_by_text("Delete answers").click()
    assert reader.field(page, BY_HAND).input_value() == ""


def test_a_browser_that_stores_nothing_says_so_and_still_exports(visit):
    page = visit(CHAPTER)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    reader.write(page, BY_HAND, "[1]")
    assert "not saving" in page.locator(".tfx-warning").inner_text()
    assert json.loads(saved(page, "Export answers"))["answers"] == {BY_HAND: {"source": "[1]"}}


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_the_keyboard_is_enough_and_axe_finds_nothing_serious(visit, width, scheme):
    page = visit(CHAPTER, width=width, scheme=scheme)
    reader.field(page, FUNCTION).focus()
    reader.box(page, FUNCTION).locator(".cm-focused").wait_for()
    page.keyboard.press("Control+End")
    page.keyboard.press("Shift+Home")
    page.keyboard.type("return 2 * q  # 'a guess'")
    page.keyboard.press("Shift+Enter")
    assert "2 values are wanted" in reader.verdict(page, FUNCTION)
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "Check"
    reader.field(page, BY_HAND).press_sequentially("[0]\n")
    assert reader.verdict(page, BY_HAND).startswith("✗")
    tools(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    found = Axe().run(page, ".tfx-screen").response["violations"]
    assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == []


def test_a_reader_who_checks_nothing_downloads_little(visit):
    sizes = """performance.getEntriesByType("resource").filter(r => r.name.includes("/practice/"))
        .map(r => r.decodedBodySize).concat(document.getElementById("tfx-practice").text.length)"""
    assert 10_000 < sum(visit("capstone").evaluate(sizes)) < 100_000


def test_from_a_file_one_line_says_how_to_serve_the_book(chromium, site):
    page = chromium.new_page()
    page.goto((site / "chapters" / f"{CHAPTER}.html").as_uri())
    assert "make read" in page.locator(".tfx-note").first.inner_text()
    assert page.locator(".tag_exercise").first.is_visible()
