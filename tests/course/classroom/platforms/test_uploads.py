"""What Canvas and Moodle hold once they have taken the files that were written for them."""

import io
import itertools
import zipfile

import nbformat
import pytest

from tests.course.classroom.making import (
    edit,
    grade,
    rows,
    run,
    totals,
    write_folder,
    write_zip,
    zipped,
)
from tests.course.classroom.platforms.importers import Canvas, Moodle
from tests.course.classroom.pretending import no_notebook_runs  # noqa: F401

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Week 3 (71),Quiz (72),Current Score
    Points Possible,,,,,100.00,10.00,(read only)
"Aa, Student",501,1001,sa,One,,EX,0
"Bb, Student 2",502,1002,sb,One,,7,70
"Cc, Student",503,1003,sc,One,EX,,0
"Dd, Student",504,1004,sd,One,55,,55
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum grade,Last modified (grade)
Participant 31,Student_A,sa@example.org,Submitted for grading - 2 hours late,,100.00,-
Participant 32,Student B,sb@example.org,No submission,,100.00,"Monday, 5 October 2026, 9:30 AM"
"""


@pytest.fixture
def upload(hw, tmp_path):
    def upload(files, roster=None, *options):
        if roster:
            write_folder(tmp_path, {"roster.csv": roster})
            options = (*options, "--roster", tmp_path / "roster.csv")
        return grade(hw, write_zip(tmp_path / "in.zip", files), *options).stderr

    return upload


@pytest.fixture
def from_canvas(homework):
    return {
        "aastudent_501_9001_hw.ipynb": homework.answered(),
        "bbstudent2_LATE_502_9002_hw.zip": zipped({"hw.ipynb": homework.half()}),
        "ddstudent_504_9003_hw.ipynb": b"damaged",
    }


def test_canvas_gets_marks_on_its_own_scale_and_keeps_the_rest(hw, upload, from_canvas):
    said = upload(from_canvas, CANVAS, "--canvas-column", "week 3")
    before = {("501", 72): "EX", ("502", 72): "7", ("503", 71): "EX", ("504", 71): "55"}
    canvas = Canvas({71: ("Week 3", 100), 72: ("Quiz", 10)}, dict(before))
    canvas.take_grades(hw / "upload/canvas.csv")
    assert canvas.grades == before | {("501", 71): "100", ("502", 71): "50"}
    assert "for want of a total or an account: Dd, Student" in said
    assert list(totals(hw).values()) == ["2", "1", "EX", ""]
    assert [row["late"] for row in rows(hw).values()] == ["", "yes", "", ""]
    edit(hw, {"Dd, Student": {"total": "ex"}, "Bb, Student 2": {"exercise 3.4": "EX"}})
    assert "Dd, Student: excused" in grade(hw).stdout
    canvas.take_grades(hw / "upload/canvas.csv")
    assert [canvas.grades[str(n), 71] for n in range(501, 505)] == ["100", "100", "EX", "EX"]


def test_no_column_of_canvas_is_guessed(hw, upload, from_canvas, tmp_path):
    said = upload(from_canvas, CANVAS, "--out-of", 10)
    assert '--canvas-column NAME. The export has "Week 3 (71)", "Quiz (72)".' in said
    assert not (hw / "upload/canvas.csv").exists()
    wrong = run("grade", hw, "--canvas-column", "Week 3", "--out-of", 10).stderr
    assert "worth 100 in Canvas" in wrong
    upload(from_canvas, CANVAS.replace("Week 3", "HW").replace("100.00", '"1.000,50"'))
    assert '"Aa, Student",501,,,,1000.5' in (hw / "upload/canvas.csv").read_text()
    upload(from_canvas, CANVAS.replace("Week 3", "Renamed"))
    assert "Renamed (71)" in (hw / "upload/canvas.csv").read_text()


@pytest.mark.parametrize(
    ("platform", "name"),
    [("canvas", "a_501_9001_hw.ipynb"), ("moodle", "A_31_assignsubmission_file/hw.ipynb")],
)
def test_an_unknown_scale_is_asked_for_and_remembered(homework, hw, upload, platform, name):
    path = write_folder(hw, {f"upload/{platform}.csv": "stale"}) / f"upload/{platform}.csv"
    assert "--out-of POINTS" in upload({name: homework.half()})
    assert not path.exists()
    grade(hw, "--out-of", 15)
    grade(hw)
    assert ",7.5" in path.read_text()


def test_feedback_from_canvas_opens_as_what_it_is_called(hw, upload, from_canvas):
    upload(from_canvas, CANVAS)
    canvas = Canvas({}, attachments={9001: ("501", "hw.ipynb"), 9002: ("502", "hw.zip")})
    sent = canvas.take_feedback(hw / "upload/canvas-feedback.zip")
    notebook = nbformat.reads(sent["501"][1].decode(), 4)
    nbformat.validate(notebook)
    assert "Total: 2 of 2" in notebook.cells[0].outputs[0].data["text/html"]
    assert b"Total: 1 of 2" in zipfile.ZipFile(io.BytesIO(sent["502"][1])).read("feedback.html")


def test_moodle_takes_its_files_in_any_order_and_keeps_other_comments(homework, hw, upload):
    upload({"Student A_31_assignsubmission_file/hw.ipynb": homework.half()}, MOODLE)
    assert rows(hw)["Student_A"]["late"] == "2 hours late"
    comment = "-1: use a <b> >= 0 & see;=x"
    edit(hw, {"Student_A": {"comment": comment}})
    grade(hw)
    for order in itertools.permutations(hw.glob("upload/moodle*")):
        moodle = Moodle(100, comments={"32": "See me."})
        for path in order:
            (moodle.take_grades if path.suffix == ".csv" else moodle.take_feedback)(path)
        assert moodle.grades == {"31": 50, "32": 0}
        assert moodle.comments == {"31": comment, "32": "See me."}
        assert "Total: 1 of 2" in moodle.files["31"]
    edit(hw, {"Student_A": {"comment": "", "total": "3"}, "Student B": {"total": "EX"}})
    assert "excuse them in Moodle: Student B" in grade(hw).stderr
    moodle = Moodle(100)
    moodle.take_grades(hw / "upload/moodle.csv")
    assert moodle.grades == {"31": 100} and not (hw / "upload/moodle-comments.csv").exists()


def test_the_other_members_of_a_group_on_canvas_get_no_0(homework, hw, upload):
    said = upload({"owls_501_9001_hw.ipynb": homework.answered()}, CANVAS)
    assert "work of groups: owls_501_9001_hw.ipynb" in said
    assert list(totals(hw).values()) == ["2", "", "", ""]


@pytest.mark.parametrize("roster", [MOODLE, None])
def test_the_number_of_a_group_on_moodle_is_no_participant(homework, hw, upload, roster):
    said = upload({"Group 1_32_assignsubmission_file/hw.ipynb": homework.answered()}, roster)
    assert "it seems to be the work of a group" in said and "2" not in totals(hw).values()
    grade(hw, "--owner", "hw.ipynb", "Student_A", "--out-of", 100)
    assert totals(hw) == {"Student_A": "2"} | ({"Student B": ""} if roster else {})
    assert all("Participant 32" not in path.read_text() for path in hw.glob("upload/*.csv"))
