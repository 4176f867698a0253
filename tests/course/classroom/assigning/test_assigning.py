"""What tfx-lib assign writes, and what its notebooks do on a student's machine."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests import conftest
from tests.course.classroom.making import (
    ADDRESS,
    CHAPTERS,
    Homework,
    cell,
    code,
    execute,
    grade,
    insert,
    light_chapter,
    own_notebook,
    rows,
    run,
    signed,
    totals,
    write_folder,
)
from tfx_course.chapters import notebooks
from tfx_course.classroom import assignment
from tfx_lib.exercises import catalogue
from tfx_lib.exercises.exercise import draw
from tfx_lib.exercises.judging import judge


def assigned(tmp_path, *words):
    result = run("assign", *words, "--out", tmp_path / "hw")
    assert result.exit_code == 0, result.output
    (sheet,) = assignment.load(tmp_path / "hw")
    paths = [tmp_path / "hw" / part / f"{sheet.stem}.ipynb" for part in ("release", "key")]
    return sheet, *map(notebooks.read, paths)


@pytest.mark.slow
@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_release_holds_no_answers_and_no_seed(path, tmp_path, capsys):
    sheet, release, key = assigned(tmp_path, path.stem.partition("-")[0], "--seed", 987654)
    exercises = notebooks.exercises_in(notebooks.read(path))
    assert [task.number for task in sheet.tasks] == [e.number for e in exercises]
    assert [p.name for p in (tmp_path / "hw/release").iterdir()] == [path.name]
    nbformat.validate(release)
    text, hidden = json.dumps(release), str(sheet.tasks[0].hidden_seed)
    for secret in ("987654", hidden, "SOLUTION", "# Solution", "Why the solution works"):
        assert secret not in text
    assert not any(each.get("outputs") for each in release.cells)
    by_hand = [task for task in sheet.tasks if catalogue.find(task.name).by_hand]
    for task, exercise in zip(sheet.tasks, exercises, strict=True):
        answer = cell(release, "answer", task)
        assert answer.source.partition("\n")[2] == exercise.exercise.source
        if task in by_hand:  # the other answers are the book's solutions, which have their tests
            answer.source = cell(key, "answer", task).source
    execute(release)
    assert f"Ready: {len(by_hand)} of {len(exercises)}." in capsys.readouterr().out


@pytest.mark.slow
def test_layers_and_a_training_step_are_graded_by_their_behaviour(tmp_path):
    """Confined, as always. The check of 6.7 trains a Keras model."""
    assert run("assign", "2.6", "5.6", "6.7", "C.3", "--out", tmp_path / "hw").exit_code == 0
    sheets = assignment.load(tmp_path / "hw")
    assert sum(bool(catalogue.find(sheet.tasks[0].name).behaviour) for sheet in sheets) == 3
    shutil.copytree(tmp_path / "hw/key", tmp_path / "in/key")
    in_numpy = "lambda x: np.swapaxes(np.asarray(x), 1, 2).reshape(x.shape[0], x.shape[2], -1)"
    wrong = {
        0: "class {}(keras.layers.Layer):\n    def call(self, x): return x",
        3: "{} = " + in_numpy,
    }
    for n, source in wrong.items():
        notebook = notebooks.read(tmp_path / f"hw/release/{sheets[n].stem}.ipynb")
        (task,) = sheets[n].tasks
        cell(notebook, "answer", task).source = source.format(task.answer)
        write_folder(tmp_path / "in/wrong", {f"{n}.ipynb": notebook})
    # In a process of its own, so that Keras is imported once for all these notebooks.
    done = conftest.run("tfx-lib", "grade", tmp_path / "hw", tmp_path / "in", "--jobs", 1)
    assert totals(tmp_path / "hw") == {"key": "4", "wrong": "0"}, done.stderr
    notes = rows(tmp_path / "hw")["wrong"]["notes"]
    assert "Exercise 2.6: Not yet" in notes and "the numbers are right, but" in notes


def test_each_assignment_draws_its_own_numbers_and_never_the_books_answer(tmp_path):
    seeds = []
    for n in range(12):  # these two have few answers, so many seeds draw the book's
        assert run("assign", "2.5", "7.1", "--out", tmp_path / str(n)).exit_code == 0
        for task in assignment.tasks_of(assignment.load(tmp_path / str(n))):
            exercise = catalogue.find(task.name)
            public = exercise.expected(**draw(exercise, 0, 1)[0])
            assert judge(exercise, public, task.seed).status == "wrong"
        seeds.append(task.seed)
    assert len(set(seeds)) == len(seeds)


def test_the_release_checks_only_the_form_of_an_answer_by_hand(homework, capsys):
    def said(answer):
        execute(homework.answered(hand=answer))
        return re.sub(r"answer = .*", "", capsys.readouterr().out)

    right, wrong = said(homework.right(homework.hand)), said("answer_3_1 = [1, 0, 0, 0]")
    assert right == wrong and "Recorded" in right and "book's own exercise 3.1" in right
    assert "a list of numbers is wanted" in said("answer_3_1 = '0.1, 0.9'")
    assert "masked_row" not in json.dumps(homework.blank())


@pytest.mark.slow
def test_a_notebook_of_another_seed_is_held_back(homework, hw, tmp_path):
    for seed in (7, 8):
        words = light_chapter(tmp_path), "--seed", seed, "--out", tmp_path / str(seed)
        assert run("assign", *words).exit_code == 0
    files = {f"seed {n}.ipynb": Homework(tmp_path / str(n)).answered() for n in (7, 8)}
    said = grade(hw, write_folder(tmp_path / "in", files)).stderr
    assert totals(hw) == {"seed 7": "2", "seed 8": ""} and "exercise 3.1 has other numbers" in said
    assert rows(hw)["seed 8"]["exercise 3.4"] == ""


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "access", lambda path, mode: path != tmp_path
    )  # root may write anywhere
    result = run("assign", "1.1", "--out", tmp_path / "new" / "hw")
    assert result.exit_code == 1 and f"{tmp_path} is read-only" in result.stderr


def test_the_last_cell_shows_points_and_verdicts(tmp_path, capsys):
    words = [light_chapter(tmp_path), "--points", "3.1=0", "--points", "3.4=2.5"]
    sheet, release, key = assigned(tmp_path, *words)
    hand, function = sheet.tasks
    assert "**Points: 2.5**" in cell(release, "statement", function).source
    assert "from top to bottom" in release.cells[0].source
    cell(release, "answer", hand).source = cell(key, "answer", hand).source
    execute(release)
    said = capsys.readouterr().out
    assert "✓ Exercise 3.1 (points: 0): Recorded" in said
    assert "○ Exercise 3.4 (points: 2.5): Not attempted" in said


@pytest.mark.slow
def test_own_exercise_keeps_its_reference_to_itself(two_notebooks, hw2, tmp_path, capsys):
    h = two_notebooks
    assert "np.log" in json.dumps(h.blank(1, "key"))
    assert "np.log" not in json.dumps(h.blank(1))
    copier = h.second("copier")
    answer = cell(copier, "answer", h.sheets[1].tasks[0])
    answer["source"] = "def entropy(w): return homework._items['X.1'].exercise.expected()"
    for notebook in (h.second(), copier):
        execute(notebook)
        assert "Ready: 1 of 1." in capsys.readouterr().out
    grade(hw2, write_folder(tmp_path / "in", {"a.ipynb": copier, "b.ipynb": h.second("honest")}))
    assert totals(hw2) == {"copier": "0", "honest": "1"}
    assert "np.log" not in (hw2 / "feedback/copier.html").read_text("utf-8")


@pytest.mark.slow
def test_own_exercise_by_hand_shows_its_numbers_and_takes_the_last_answer(tmp_path, capsys):
    def by_hand(source):
        if source.startswith("def entropy"):
            return "entropy = ..."
        return source.replace('name="entropy",', 'name="entropy", by_hand=True,')

    path = own_notebook(tmp_path, by_hand)
    notebook = notebooks.read(path)
    notebook.cells.insert(3, new_code_cell("given(ENTROPY)", metadata={"tags": ["given"]}))
    nbformat.write(notebook, path)
    sheet, release, key = assigned(tmp_path, path)
    task = sheet.tasks[0]
    execute(release)
    said = capsys.readouterr().out
    assert "weights =" in said and "Ready: 0 of 1." in said
    digits = cell(key, "answer", task).source.partition("[")[2][:5]
    assert float(digits) > 0 and digits not in json.dumps(release)
    execute(key)
    assert "Recorded, not checked" in capsys.readouterr().out
    write_folder(tmp_path / "in", {"once.ipynb": key})
    insert(key, cell(key, "check", task), code(f"entropy = [1, 1, 1]\n{task.check}"))
    grade(tmp_path / "hw", write_folder(tmp_path / "in", {"twice.ipynb": key}))
    assert [row["exercise X.1"] for row in rows(tmp_path / "hw").values()] == ["1", "0"]


def test_an_instructors_text_goes_into_the_release(tmp_path):
    path = own_notebook(tmp_path)
    notebook = notebooks.read(path)
    notebook.cells.insert(3, new_markdown_cell("The task goes on."))
    notebook.cells.insert(0, new_markdown_cell("# Week 1\n\nWork alone."))
    notebook.cells += [
        new_markdown_cell("Equal weights.", metadata={"tags": ["explanation"]}),
        new_code_cell("scratch = 1"),
        new_markdown_cell("Hand in by noon."),
    ]
    nbformat.write(notebook, path)
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Due Friday")]), tmp_path / "due.ipynb")
    result = run("assign", tmp_path / "due.ipynb", path, "--out", tmp_path / "hw")
    assert "left out the code that has no tag, in cell 11" in result.stderr
    release, key = (
        (tmp_path / f"hw/{part}/extra.ipynb").read_text("utf-8") for part in ("release", "key")
    )
    words = ["Week 1", "Due Friday", "Work alone.", "goes on.", "greatest entropy", "by noon."]
    assert sorted(words, key=release.index) == words
    assert "Equal weights." in key and "Equal weights." not in release


@pytest.mark.slow
def test_a_chinese_assignment_is_signed_and_answered_in_chinese(tmp_path):
    assigned(tmp_path, light_chapter(tmp_path), "--language", "zh")
    h = Homework(tmp_path / "hw")
    assert "从上到下" in "".join(h.blank()["cells"][0]["source"])
    notebook = signed(h.half(), "学生甲", "7", "**你的姓名**：{}\n\n**你的学号**：{}")
    grade(h.folder, write_folder(tmp_path / "in", {"a.ipynb": notebook}))
    row = rows(h.folder)["学生甲"]
    assert (row["total"], row["id"]) == ("1", "7")
    assert "还不对" in (h.folder / row["feedback"]).read_text("utf-8")


@pytest.mark.slow
def test_nbgrader_validates_only_finished_work_and_refuses_the_key(homework, tmp_path):
    from nbgrader.validator import Validator

    files = {"blank.ipynb": homework.blank(), "source/hw/key.ipynb": homework.blank(part="key")}
    write_folder(tmp_path, files)
    blank, key = (Validator().validate(str(tmp_path / name)) for name in files)
    assert "Ready: 0 of 2." in blank["failed"][0]["raw_error"]
    assert not key
    path = {"PATH": f"{conftest.BIN}{os.pathsep}{os.environ['PATH']}"}  # nbgrader calls alembic
    done = conftest.run(
        "nbgrader", "generate_assignment", "hw", cwd=tmp_path, env=os.environ | path
    )
    assert done.returncode and "solution region" in done.stderr
    assert not list(tmp_path.glob("release/hw/*"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("return -np.sum", "return np.sum", "the solution does not pass"),
        ("ENTROPY = ", "OTHER = ", "makes an Exercise called ENTROPY"),
        ("### Exercise X.1:", "###", "needs a heading"),
        ("rng.dirichlet", "rng.dirichle", "AttributeError"),
    ],
)
def test_faulty_own_exercise_is_named(tmp_path, old, new, words):
    path = own_notebook(tmp_path, lambda source: source.replace(old, new))
    result = run("assign", path, "--out", tmp_path / "hw")
    assert result.exit_code == 1
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("word", "words"),
    [
        ("99", "no chapter 99"),
        ("3.99", "no exercise 3.99"),
        ("gone.ipynb", "no notebook"),
        ("3.1 --points 3.2=1", "--points names 3.2"),
    ],
)
def test_unknown_choice_is_named(tmp_path, word, words):
    result = run("assign", *word.split(), "--out", tmp_path / "hw")
    assert result.exit_code == 1
    assert words in result.stderr
    assert not any(tmp_path.iterdir())


def test_assign_never_overwrites(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "already exists" in run("assign", 1, "--out", tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 4', '"format": 5', "needs a newer tfx_lib"),
        ('"points": 1', '"points": "two"', "points must be a number"),
        ('"tasks"', "tasks", "is damaged"),
    ],
)
def test_unusable_assignment_file_is_named(homework, tmp_path, old, new, words):
    text = (homework.folder / "assignment.json").read_text("utf-8")
    (tmp_path / "assignment.json").write_text(text.replace(old, new), "utf-8")
    assert words in run("grade", tmp_path, homework.folder / "release").stderr


def test_every_assigned_notebook_installs_from_the_address(two_notebooks):
    for n in range(2):
        first = next(c for c in two_notebooks.blank(n)["cells"] if c["cell_type"] == "code")
        assert f'address = "{ADDRESS}"' in "".join(first["source"])


@pytest.mark.slow
def test_with_no_address_the_release_runs_from_its_own_wheel(tmp_path, no_address):
    result = run("assign", light_chapter(tmp_path), "--out", tmp_path / "hw")
    (wheel,) = (tmp_path / "hw/release").glob("tfx_lib-*-any.whl")  # as the setup cell looks for it
    release = notebooks.read(wheel.with_name("03-masking.ipynb"))
    assert wheel.name in result.stderr and wheel.name in release.cells[0].source
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    lacking = "import sys; sys.modules |= dict.fromkeys(['nbformat', 'psutil', 'yaml', 'jinja2'])"
    cells = [each.source for each in release.cells if each.cell_type == "code"]
    script = "\n".join([lacking, *cells, "print(tfx_lib.__file__)"])
    done = conftest.run("python", "-c", script, cwd=tmp_path / "site")
    assert "Ready: 0 of 2." in done.stdout and str(tmp_path) in done.stdout, done.stderr


def test_missing_extra_gets_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("tfx_course.cli.teaching.find_spec", lambda name: None)
    result = run("assign", 1, "--out", tmp_path / "hw")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert ".[classroom]" in result.stderr


def test_help_imports_nothing_heavy():
    command = shutil.which("tfx-lib", path=Path(sys.executable).parent)
    words = [sys.executable, "-X", "importtime", command, "grade", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--time-limit" in done.stdout
    assert not any(name in done.stderr for name in ("tensorflow", "nbgrader", "nbformat"))
