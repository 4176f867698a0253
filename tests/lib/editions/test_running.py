"""A Chinese notebook runs, and a Chinese assignment is graded like the English one."""

import csv
import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.course.chapters.test_translated_pages import labels_of
from tests.course.cli.test_models import invoke
from tfx_course.chapters import notebooks, pages
from tfx_lib import editions
from tfx_lib.editions.phrasebook import Phrasebook

pytestmark = pytest.mark.slow

NAME = "01-query-key-value.ipynb"


def shown(notebook):
    """What each output says, and the labels of each picture."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    markups = [output.get("data", {}).get("text/html") for output in outputs]
    texts = [output.get("text") or output.data["text/plain"] for output in outputs]
    return texts + [label for markup in markups if markup for label in labels_of(markup)]


def test_a_notebook_shows_when_it_runs_what_its_page_shows(tmp_path):
    (path,) = [path for path in pages.paths() if path.name == NAME]
    text = pages.translate(path, Phrasebook("zh", path.stem))
    options = {"coalesce_streams": True, "resources": {"metadata": {"path": tmp_path}}}
    fresh = shown(NotebookClient(nbformat.reads(text, 4), **options).execute())
    assert fresh == shown(nbformat.reads(text, 4))
    assert {"○ 尚未作答。\n", "查询"} <= set(fresh)


def graded(folder, language):
    """The scores of a student with a right, a wrong and a missing answer, and their feedback."""
    out, handed_in = folder / language, folder / f"{language}-class"
    arguments = ["1.1", "1.3", "1.4", "1.6", "--out", out, "--seed", 5, "--language", language]
    assert invoke("assign", *arguments).exit_code == 0
    notebook, key = (notebooks.read(out / part / NAME) for part in ("release", "key"))
    answers = {cell.id: cell.source for cell in key.cells if cell.id.endswith(("r-1-1", "r-1-6"))}
    answers["answer-1-4"] = "answer_1_4 = 1"
    for cell in notebook.cells:
        cell.source = answers.get(cell.id, cell.source)
    notebook.cells[1].source += " 李华"
    notebook.cells[3].source += '\nimport tfx_lib.editions\ntfx_lib.editions.use("en", "welcome")'
    for i, cell in enumerate(notebook.cells):  # leaves only the headings to tell exercises apart
        cell.id, cell.metadata = f"cell-{i}", {}
    handed_in.mkdir()
    nbformat.write(notebook, handed_in / NAME)
    assert invoke("grade", out, handed_in).exit_code == 0
    assert editions.current.language == "en"
    _, row = csv.reader((out / "grades.csv").read_text("utf-8-sig").splitlines())
    return row[:7], (out / "feedback/李华.html").read_text("utf-8"), notebook


def test_an_assignment_gets_the_same_scores_and_chinese_feedback(tmp_path):
    scores, feedback, notebook = graded(tmp_path, "zh")
    assert scores == graded(tmp_path, "en")[0] == ["李华", "1", "0", "0", "1", "2", "4"]
    assert "还不对：那是单个乘积" in feedback and "练习 1.4：分数有多大" in feedback
    assert not re.search(
        "[A-Za-z]+ [a-z]+", re.sub(r"(?s)<(style|pre)\b.*?</\1>|<.*?>", "", feedback)
    )
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert all(re.search("[一-鿿]", source.partition("\n")[0]) for source in prose)
