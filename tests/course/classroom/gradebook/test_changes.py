"""What becomes of a mark when the work, the points or the gradebook change."""

import itertools
import random
import re
import shutil
import sys

import pytest

from tests.course.classroom.making import contents, edit, grade, rows, run, totals, write_folder
from tests.course.classroom.pretending import no_notebook_runs, set_points  # noqa: F401
from tfx_course.classroom.gradebook import reports
from tfx_course.classroom.marking import grading
from tfx_course.classroom.pages import markup

A, B = "Student A", "Student B"
ESSAY, FUNCTION = "exercise X.2", "exercise 3.4"


@pytest.fixture
def hand_in(two_notebooks, hw2, tmp_path):
    """Grade a student's two notebooks. They are saved over any that the folder holds."""

    def hand_in(*options, name=A, essay="Essay one.", right=True, folder="in"):
        h = two_notebooks
        first = (h.answered if right else h.half)(name)
        files = {f"{name}/1.ipynb": first, f"{name}/2.ipynb": h.second(name, words=essay)}
        return grade(hw2, write_folder(tmp_path / folder, files), *options)

    return hand_in


def test_a_mark_by_hand_follows_the_points(hw2, hand_in):
    set_points(hw2, "X.2", 3)
    assert f"{A}: 3 of 6 so far; awaits your mark for X.2" in hand_in().stdout
    edit(hw2, {A: {ESSAY: "2"}})
    for points, mark in ((6, "4"), (6, "4"), (0, "0"), (3, "2")):
        set_points(hw2, "X.2", points)
        grade(hw2)
        row = rows(hw2)[A]
        assert (row[ESSAY], float(row["total"])) == (mark, 3 + float(mark))
        assert (f"from 2 of 3 to {mark} of {points}" in row["notes"]) == (points != 3)
    set_points(hw2, "X.2", 6)
    edit(hw2, {A: {ESSAY: "5"}})  # which can only be out of the new points
    grade(hw2)
    assert totals(hw2)[A] == "8"


@pytest.mark.parametrize("answer", ["0.5!", "1"])
def test_a_changed_essay_is_flagged_until_it_is_marked_again(hw2, hand_in, answer):
    hand_in(right=False)
    edit(hw2, {A: {ESSAY: "0.5"}})
    assert "again" not in hand_in().stderr + rows(hw2)[A]["notes"]
    hand_in(essay="Essay two.")
    assert f"Mark {ESSAY} again" in grade(hw2).stderr
    assert f"Mark {ESSAY} again" in rows(hw2)[A]["notes"] and totals(hw2)[A] == "3.5"
    edit(hw2, {A: {ESSAY: answer}})
    for _ in range(2):
        assert "again" not in grade(hw2).stderr + rows(hw2)[A]["notes"]
        assert rows(hw2)[A][ESSAY] == answer.strip("!")


@pytest.mark.parametrize("folder", ["in", "elsewhere"])
def test_the_instructor_chooses_between_a_copy_on_time_and_a_late_one(hw2, hand_in, folder):
    hand_in("--roster", write_folder(hw2, {"r.csv": f"Name\n{A}"}) / "r.csv", right=False)
    edit(hw2, {A: {ESSAY: "1"}})
    hand_in("--late", folder=folder)
    assert "awaits your choice" in hand_in(folder=folder).stdout
    row = rows(hw2)[A]
    assert (row[FUNCTION], row["total"], row["late"]) == ("", "", "choose")
    assert re.search(r"On time: .*\(1\)\. Late: .*\(2\)\.", row["notes"])
    for word, total, late in (("refuse", "3", ""), ("Accept", "4", "yes"), ("refuse", "3", "")):
        edit(hw2, {A: {"late": word}})
        grade(hw2)
        assert (totals(hw2)[A], rows(hw2)[A]["late"]) == (total, late)
    hand_in("--late", essay="Essay two.", folder=folder)
    assert (totals(hw2)[A], rows(hw2)[A]["late"]) == ("", "choose")
    assert all(f"Essay {n}." in (hw2 / "written.html").read_text("utf-8") for n in ("one", "two"))


def test_a_late_copy_that_is_no_better_needs_no_choice(hw2, hand_in):
    hand_in(essay="")
    hand_in("--late", essay="", right=False)
    assert (totals(hw2)[A], rows(hw2)[A]["late"]) == ("3", "")


@pytest.mark.parametrize("worksheet_first", [True, False])
def test_moodles_worksheet_says_which_copy_is_late(homework, hw, tmp_path, worksheet_first):
    name = f"{A}_31_assignsubmission_file/hw.ipynb"
    sheet = f"Identifier,Full name,Status\nParticipant 31,{A},Submitted - 1 day late"
    files = {f"1/{name}": homework.half(), f"2/{name}": homework.answered(), "w.csv": sheet}
    write_folder(tmp_path, files)
    grade(hw, tmp_path / "1")
    steps = [[tmp_path / "2"], ["--roster", tmp_path / "w.csv"]]
    for step in steps[:: -1 if worksheet_first else 1]:
        grade(hw, *step)
    assert (totals(hw)[A], rows(hw)[A]["late"]) == ("", "choose")


@pytest.fixture
def namesakes(homework, hw, tmp_path):
    files = {"in/x.ipynb": homework.answered(A, "1"), "in/y.ipynb": homework.half(A, "2")}
    write_folder(tmp_path, files | {"roster.csv": f"Name,ID\n{A},1\n{A},2"})
    words = tmp_path / "in", "--roster", tmp_path / "roster.csv"
    grade(hw, *words)
    edit(hw, {f"{A} (2)": {FUNCTION: "0.5", "comment": "Close."}})
    grade(hw)
    return words


@pytest.mark.parametrize("left", [300, 0, None], ids=["truncated", "emptied", "deleted"])
def test_a_damaged_gradebook_comes_back_whole(hw, namesakes, left):
    path, before = hw / "gradebook.json", contents(hw)
    path.unlink()
    if left is not None:
        path.write_bytes(before[path][:left])
    damaged = contents(hw)
    assert "last good copy" in grade(hw, "--dry-run").stderr and contents(hw) == damaged
    assert "last good copy" in grade(hw).stderr
    assert {name: contents(hw)[name] for name in before} == before
    assert (damaged.get(path) in [file.read_bytes() for file in hw.glob("earlier/*/*.json")]) == (
        left is not None
    )


def test_with_no_good_copy_the_table_brings_namesakes_back(hw, namesakes):
    for path in hw.glob("gradebook*.json"):
        path.write_text("{")
    assert "move them away" in run("grade", hw).stderr
    for path in hw.glob("gradebook*.json"):
        path.unlink()
    grade(hw, *namesakes)
    assert totals(hw) == {f"{A} (1)": "2", f"{A} (2)": "1.5"}
    assert rows(hw)[f"{A} (2)"]["comment"] == "Close."


def test_edits_during_a_run_are_kept(hw2, hand_in, monkeypatch):
    def meanwhile(module, name, changes):
        real = getattr(module, name)

        def edited(*arguments):
            edit(hw2, {A: changes})
            monkeypatch.setattr(module, name, real)
            return real(*arguments)

        monkeypatch.setattr(module, name, edited)

    hand_in()
    edit(hw2, {A: {FUNCTION: "0"}})
    meanwhile(grading, "grade", {FUNCTION: "1", ESSAY: "0.5"})  # one is taken back, one is new
    hand_in(name=B)
    assert totals(hw2)[A] == "3.5"
    meanwhile(reports, "_contents", {ESSAY: "1"})
    assert "was saved just now" in run("grade", hw2).stderr
    grade(hw2)
    assert totals(hw2)[A] == "4"


@pytest.mark.parametrize("seed", range(3))
def test_no_mark_changes_without_a_word_in_the_table(hw2, hand_in, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(markup, "templates", lambda *_, **__: lambda *_, **__: b"page")
    rng = random.Random(seed)
    points = {FUNCTION: 1, ESSAY: 1}
    shares = {}  # of the marks by hand
    essays, marked = {A: "Essay 0.", B: "Essay 0."}, {}
    for name in essays:
        hand_in(name=name, essay=essays[name])
    for _ in range(25):
        before, typed = rows(hw2), None
        name, column = rng.choice([A, B]), rng.choice([FUNCTION, ESSAY])
        match rng.choice(["hand in", "hand in", "mark", "mark", "unmark", "points", "regrade"]):
            case "hand in":
                essays[name] = f"Essay {rng.randrange(3)}."
                hand_in(name=name, essay=essays[name], right=rng.random() < 0.5)
            case "mark":
                typed = name, column
                shares[typed] = rng.choice([0, 0.25, 0.5, 1])
                marked |= {name: essays[name]} if column == ESSAY else {}
                edit(hw2, {name: {column: f"{shares[typed] * points[column]}!"}})
                grade(hw2)
            case "unmark" if shares.pop((name, column), None) is not None:
                typed = name, column
                edit(hw2, {name: {column: ""}})
                grade(hw2)
            case "points":
                points[column] = rng.choice([1, 2, 6])
                set_points(hw2, column.split()[1], points[column])
                grade(hw2)
            case _:
                grade(hw2, tmp_path / "in", "--again")
                assert rows(hw2) == before
        for name, row in rows(hw2).items():
            for column in points:
                was, by_hand = before[name][column], (name, column) in shares
                if by_hand:
                    assert float(row[column]) == shares[name, column] * points[column]
                if was and row[column] != was and (name, column) != typed:
                    assert re.search(rf"Changed: [^|]*{column} was {was}[,.]", row["notes"])
            stale = (name, ESSAY) in shares and marked[name] != essays[name]
            assert (f"Mark {ESSAY} again" in row["notes"]) == stale


def test_the_work_of_a_dry_run_grows_with_the_class_and_no_faster(hw, tmp_path):
    def calls_made(count):
        folder = shutil.copytree(hw, tmp_path / str(count))
        lines = ["Name,ID", *(f"Student N{n},{1000 + n}" for n in range(count))]
        roster = write_folder(folder, {"r.csv": "\n".join(lines)}) / "r.csv"
        grade(folder, "--roster", roster)
        calls = itertools.count()
        sys.setprofile(lambda frame, *_: "classroom" in frame.f_code.co_filename and next(calls))
        try:
            grade(folder, "--roster", roster, "--dry-run")
        finally:
            sys.setprofile(None)
        return next(calls)

    assert calls_made(100) < 5.5 * calls_made(20)
