"""Grading adds to the gradebook, and no mark is lost."""

import json
import re
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.course.classroom.making import edit, grade, rows, run, totals, write_folder
from tfx_course.classroom.marking import grading

pytestmark = pytest.mark.slow

A, B, C = "Student A", "Student B", "Student C"


@pytest.fixture
def hand_in(tmp_path):
    return lambda folder, **files: write_folder(
        tmp_path / folder, {f"{name}.ipynb": notebook for name, notebook in files.items()}
    )


@pytest.fixture
def graded(homework, made_once, tmp_path):
    """A has 2 points and B has 1. C is on the roster and has handed in nothing."""

    def make(folder):
        files = {"in/a.ipynb": homework.answered(A), "in/b.ipynb": homework.half(B)}
        write_folder(folder, files | {"roster.csv": f"Name,ID\n{A},1\n{B},2\n{C},3"})
        shutil.copytree(homework.folder, folder / "hw")
        grade(folder / "hw", folder / "in", "--roster", folder / "roster.csv")

    return shutil.copytree(made_once("gradebook", make) / "hw", tmp_path / "graded")


def test_a_late_student_changes_one_row_and_edits_last(homework, graded, hand_in):
    assert totals(graded) == {A: "2", B: "1", C: "0"}
    edit(graded, {B: {"exercise 3.4": "0,5", "comment": "Close.", "group": "x"}}, delimiter=";")
    grade(graded)
    before = rows(graded)
    grade(graded, hand_in("late", c=homework.answered(C)) / "c.ipynb", "--late")
    after = rows(graded)
    assert [name for name in after if after[name] != before[name]] == [C]
    assert (after[C]["total"], after[C]["late"]) == ("2", "yes")
    assert (after[B]["total"], after[B]["comment"], after[B]["group"]) == ("1.5", "Close.", "x")
    assert "Close." in (graded / after[B]["feedback"]).read_text("utf-8")


def test_a_regrade_runs_one_notebook_and_a_mark_by_hand_stands(homework, graded, hand_in):
    edit(graded, {B: {"exercise 3.4": "0.5"}})
    result = grade(graded, hand_in("again", a=homework.answered(A), b=homework.answered(B)))
    assert "1/1" in result.stderr and "Mark exercise 3.4 again" in result.stderr
    assert totals(graded) == {A: "2", B: "1.5", C: "0"}
    edit(graded, {B: {"exercise 3.4": ""}})
    grade(graded)
    assert totals(graded)[B] == "2"


def test_a_corrected_file_replaces_the_old_one_even_if_it_is_worse(homework, hw, hand_in):
    grade(hw, hand_in("in", a=homework.answered(A)))
    grade(hw, hand_in("in", a=homework.half(A)))
    assert totals(hw) == {A: "1"}
    grade(hw, hand_in("in", a=homework.answered(B)))
    assert totals(hw) == {A: "1", B: "2"}


def test_an_owner_is_remembered(homework, graded, hand_in):
    folder = hand_in("more", x=homework.answered("Nickname"), y=homework.half())
    assert grade(graded, folder).stderr.count("In doubt") == 2
    assert totals(graded)[C] == ""
    grade(graded, "--owner", "x.ipynb", "3", "--owner", "y.ipynb", "nobody")
    assert "In doubt" not in grade(graded, folder).stderr
    assert totals(graded) == {A: "2", B: "1", C: "2"}


def test_namesakes_are_told_apart_by_the_instructor(homework, hw, hand_in):
    grade(hw, hand_in("in", x=homework.answered(A), y=homework.half(A)))
    grade(hw, "--owner", "x.ipynb", f"{A} senior", "--owner", "y.ipynb", f"{A} junior")
    assert totals(hw) == {f"{A} senior": "2", f"{A} junior": "1"}


def test_a_roster_that_comes_later_keeps_marks_by_hand(homework, hw, hand_in, tmp_path):
    grade(hw, hand_in("in", x=homework.half("a, student")))
    edit(hw, {"a, student": {"exercise 3.4": "1"}})
    write_folder(tmp_path, {"roster.csv": f"Name\n{A}\n{B}"})
    grade(hw, "--roster", tmp_path / "roster.csv")
    assert totals(hw) == {A: "2", B: "0"}


def test_points_may_change_afterwards_and_be_0(graded):
    stored = json.loads((graded / "assignment.json").read_bytes())
    for task, points in zip(stored["sheets"][0]["tasks"], (0, 2.5), strict=True):
        task["points"] = points
    (graded / "assignment.json").write_text(json.dumps(stored))
    grade(graded)
    assert totals(graded) == {A: "2.5", B: "0", C: "0"}


def test_an_interrupted_run_loses_no_mark(homework, graded, hand_in, monkeypatch):
    def interrupted(*arguments, real=grading.grade):
        outcomes = real(*arguments)
        yield next(outcomes)
        outcomes.close()
        raise KeyboardInterrupt

    edit(graded, {A: {"exercise 3.1": "0.5"}})
    folder = hand_in("more", b=homework.answered(B), c=homework.half(C))
    with monkeypatch.context() as patch:
        patch.setattr(grading, "grade", interrupted)
        assert run("grade", graded, folder, "--jobs", 1).exit_code == 1
    assert "1/1" in grade(graded, folder).stderr
    assert totals(graded) == {A: "1.5", B: "2", C: "1"}


def test_a_table_that_cannot_be_replaced_loses_no_mark(homework, graded, hand_in, monkeypatch):
    def as_on_windows(draft, target, real=Path.replace):
        if target.name == "grades.csv":
            raise PermissionError(13, "Access is denied")
        return real(draft, target)

    edit(graded, {A: {"exercise 3.1": "0.5"}})
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        result = run("grade", graded, hand_in("late", c=homework.answered(C)))
    assert result.exit_code == 1 and "Every mark is safe" in result.stderr
    edit(graded, {B: {"exercise 3.4": "1"}})  # in the copy that was open, where C still has 0
    grade(graded)
    assert totals(graded) == {A: "1.5", B: "2", C: "2"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({A: {"exercise 3.1": "half"}}, "line 2: exercise 3.1 is 'half'"),
        ({A: {"student": B}, B: {"student": A}}, "sort whole rows only"),
    ],
)
def test_an_unclear_edit_stops_the_run_and_stays(graded, change, words):
    edit(graded, change)
    before = (graded / "grades.csv").read_bytes()
    assert words in run("grade", graded).stderr
    assert (graded / "grades.csv").read_bytes() == before


@pytest.mark.parametrize("lost", ["grades.csv", "gradebook*.json"])
def test_either_file_restores_the_marks(graded, lost):
    edit(graded, {B: {"exercise 3.4": "0.5"}})
    grade(graded)
    for path in graded.glob(lost):
        path.unlink()
    grade(graded)
    assert totals(graded) == {A: "2", B: "1.5", C: "0"}


def test_an_edited_feedback_page_is_kept(graded):
    (graded / f"feedback/{A}.html").write_text("edited")
    assert "what you had changed is kept" in grade(graded).stderr
    assert (graded / f"earlier/1/feedback/{A}.html").read_text() == "edited"


def test_a_damaged_newer_or_busy_gradebook_is_named(graded):
    with FileLock(graded / ".grading.lock"):
        assert "another run" in run("grade", graded).stderr
    for text, words in (("{", "is damaged"), ('{"format": 4}', "needs a newer tfx_lib")):
        (graded / "gradebook.json").write_text(text)
        assert words in run("grade", graded).stderr


def test_written_answers_are_gathered_and_their_marks_join_the_total(two_notebooks, hw2, tmp_path):
    h = two_notebooks
    astray = h.second(C)
    astray["cells"].insert(2, {"cell_type": "markdown", "source": "I answered up here."})
    files = {
        "a/1.ipynb": h.answered(A),
        "a/2.ipynb": h.second(A, words="When <b>all</b> are equal.\n\nSo."),
        "b/1.ipynb": h.answered(B),
        "b/report.pdf": b"%PDF",
        "c/2.ipynb": astray,
    }
    result = grade(hw2, write_folder(tmp_path / "in", files))
    assert totals(hw2) == {A: "", B: "2", C: "1"}  # a missing notebook scores 0
    assert re.search(f"{C}: .* may be out of place", result.stderr)
    page = (hw2 / "written.html").read_text("utf-8")
    assert "are equal." in page and "So." in page and "I answered up here." in page
    edit(hw2, {A: {"exercise X.2": "0.5"}})
    grade(hw2)
    assert totals(hw2)[A] == "3.5"
