"""Assignments written by earlier releases must grade as they did. Never renew these files."""

import json
import shutil

import pytest

from tests.conftest import ROOT
from tests.course.classroom.making import edit, execute, grade, rows, totals
from tests.course.classroom.pretending import set_points
from tfx_course.classroom.code import literal
from tfx_lib.classroom.hidden import hidden_test
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.exercises import catalogue
from tfx_lib.exercises.exercise import draw

STORED = ROOT / "tests/stored"


def copied(name, tmp_path, *files):
    for file in ("assignment.json", *files):
        shutil.copy(STORED / name / file, tmp_path)
    # The notebooks end in .json, as some browsers save them, so that no formatter touches them.
    return STORED / name / "submissions"


@pytest.mark.slow
def test_an_assignment_of_format_1_gets_the_same_grades(tmp_path):
    grade(tmp_path, copied("assignment-1", tmp_path))
    now, then = rows(tmp_path)["Ann"], rows(STORED / "assignment-1")["Ann"]
    assert list(now)[: len(then)] == list(then)
    same = then.keys() - {"notes", "format"}  # a diagnosis may be reworded
    assert {column: now[column] for column in same} == {column: then[column] for column in same}


@pytest.mark.slow
def test_a_table_of_format_1_keeps_its_rows_and_its_edits(tmp_path):
    submissions = copied("assignment-1", tmp_path, "grades.csv")
    grade(tmp_path)
    assert rows(tmp_path)["Ann"]["notes"] == rows(STORED / "assignment-1")["Ann"]["notes"]
    for path in tmp_path.glob("gradebook*.json"):
        path.unlink()
    copied("assignment-1", tmp_path, "grades.csv")
    edit(tmp_path, {"Ann": {"exercise 3.6": "0.5"}})
    late = shutil.copy(submissions / "Ann/extra.ipynb.json", tmp_path / "late.ipynb")
    grade(tmp_path, late)
    assert totals(tmp_path) == {"Ann": "4.5", "late": "1"}
    grade(tmp_path, submissions)
    assert totals(tmp_path) == {"Ann": "4.5", "late": "1"}


def test_a_key_of_format_1_still_runs_its_hidden_test():
    hidden_test("outputs_that_move", [2, 3, 4, 5, 6], seed=41)
    with pytest.raises(AssertionError, match="Not yet"):
        hidden_test("outputs_that_move", [2], seed=41)


def test_a_gradebook_of_format_1_gives_the_same_table(tmp_path):
    copied("assignment-2", tmp_path, "gradebook.json", "grades.csv")
    grade(tmp_path)
    assert totals(tmp_path) == {"Student A": "4.5", "Student B": "1", "Student C": "0"}
    then = rows(STORED / "assignment-2")
    for name, row in rows(tmp_path).items():
        assert then[name].items() - row.items() <= {(c, then[name][c]) for c in ("notes", "row")}


@pytest.mark.slow
def test_an_assignment_of_format_2_still_runs_and_gets_the_same_grades(tmp_path, capsys):
    submissions = copied("assignment-2", tmp_path)
    execute(json.loads(min(submissions.iterdir()).read_bytes()))
    assert "Ready: 2 of 2." in capsys.readouterr().out
    grade(tmp_path, submissions)
    now, then = rows(tmp_path), rows(STORED / "assignment-2")
    for column in ("exercise 3.1", "exercise 3.4", "exercise X.1", "late"):
        assert [row[column] for row in now.values()] == [then[name][column] for name in now]


def test_a_gradebook_of_format_2_knows_whose_variant_is_whose(tmp_path):
    copied("assignment-3", tmp_path, "gradebook.json", "grades.csv")
    grade(tmp_path)
    assert totals(tmp_path) == {"Student A": "2", "Student B": "1", "Student C": ""}


@pytest.mark.slow
def test_an_exam_of_format_3_gets_the_same_grades(tmp_path):
    grade(tmp_path, copied("assignment-3", tmp_path))
    assert totals(tmp_path) == totals(STORED / "assignment-3")


@pytest.mark.slow
def test_homework_of_format_4_counts_the_last_answer_by_hand(tmp_path):
    grade(tmp_path, copied("assignment-5", tmp_path))
    assert totals(tmp_path) == {"Student A": "3", "Student B": "2"}


def canvas(folder):
    return (folder / "upload/canvas.csv").read_text(encoding="utf-8").splitlines()[2:]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_zero_that_a_saved_chapter_caused_is_held_back(tmp_path, language):
    """A's answer to 1.5 was also saved in the chapter, and a scratch cell stopped C's checks."""
    copied("assignment-4", tmp_path, "gradebook.json", "grades.csv")
    words = Phrasebook(language)
    for path in tmp_path.iterdir():
        text = path.read_text(encoding="utf-8").replace(
            '"language": "en"', f'"language": "{language}"'
        )
        for english in ("Not attempted yet.", "The test stopped with {1}"):
            text = text.replace(english.removesuffix("{1}"), words.say("check", english, ""))
        path.write_text(text, encoding="utf-8")
    for _ in range(2):
        grade(tmp_path, "--out-of", 3)
        assert totals(tmp_path) == {"Student A": "", "Student B": "0", "Student C": ""}
        assert canvas(tmp_path) == ["Student B,502,,,,0"]
        assert {"en": "submissions", "zh": "提交"}[language] in rows(tmp_path)["Student A"]["notes"]


def test_a_gradebook_of_format_3_still_holds_those_zeros_back(tmp_path):
    copied("assignment-4", tmp_path)
    shutil.copy(STORED / "assignment-4/gradebook-3.json", tmp_path / "gradebook.json")
    grade(tmp_path)
    assert totals(tmp_path) == {"Student A": "", "Student B": "0", "Student C": ""}


def test_a_gradebook_of_format_3_keeps_the_scale_the_choices_and_what_was_marked(tmp_path):
    """A's late essay was accepted, after the first had been marked out of other points."""
    copied("assignment-2", tmp_path)
    shutil.copy(STORED / "assignment-2/gradebook-3.json", tmp_path / "gradebook.json")
    set_points(tmp_path, "X.2", 2)
    grade(tmp_path)
    assert totals(tmp_path) == {"Student A": "5", "Student B": "1", "Student C": "EX"}
    assert [line.rpartition(",")[2] for line in canvas(tmp_path)] == ["83.33", "16.67", "EX"]
    row = rows(tmp_path)["Student A"]
    assert row["late"] == "yes" and "Mark exercise X.2 again" in row["notes"]


@pytest.mark.slow
def test_the_next_grade_puts_those_zeros_right_and_keeps_a_mark_by_hand(tmp_path):
    submissions = copied("assignment-4", tmp_path, "gradebook.json", "grades.csv")
    edit(tmp_path, {"Student C": {"exercise 1.3": "0.5"}})
    grade(tmp_path, submissions, "--out-of", 3)
    assert [line.rpartition(",")[2] for line in canvas(tmp_path)] == ["3", "0", "2.5"]
    assert "grading" not in grade(tmp_path, submissions).stderr


def asked(exercise):
    """What a student is given: the numbers to work by hand, or a function's arguments."""
    inputs = draw(exercise, 7, 1)[0]
    return literal(inputs) if exercise.by_hand else ", ".join(inputs)


def test_released_exercises_ask_what_they_did():
    """An assignment holds only names and a seed, and students may have another release."""
    then = json.loads((STORED / "exercises.json").read_bytes())
    assert {name: asked(catalogue.find(name)) for name in then} == then
