"""What is typed into chapters/ decides nothing, and is not lost."""

import zipfile

import nbformat
import pytest

from tests.course.chapters.conftest import git
from tfx_course import lessons
from tfx_course.chapters import notebooks

pytestmark = pytest.mark.slow

ONE, TWO, THREE = "01-query-key-value", "02-multi-head-attention", "03-masking"
LAB = """
import sys, types
sys.modules["jupyterlab.labapp"] = types.SimpleNamespace(main=print)
from scripts import lab
lab.main()
"""


def save_answer(path, answer):
    notebook = notebooks.read(path)
    notebooks.exercises_in(notebook)[-1].exercise.source = answer
    nbformat.write(notebook, path)


def test_random_edits_change_no_verdict_on_another_exercise(clone):
    assert clone.run("python", "tests/course/chapters/editing.py", 20).stdout == "20 chapters\n"


def test_a_mess_in_chapters_reaches_no_assignment_wheel_or_written_course(clone, tmp_path):
    first = clone.chapters / f"{ONE}.ipynb"
    save_answer(first, "secret = 'sesame'")
    for name in ("Untitled.ipynb", f"{ONE}-Copy1.ipynb", "notes.md"):
        (clone.chapters / name).write_bytes(first.read_bytes())
    (clone.chapters / f"{TWO}.ipynb").write_text('{"cells": [')
    (clone.chapters / f"{THREE}.ipynb").unlink()

    clone.tfx_lib(
        ["assign", "1", "2", "3", "--out", tmp_path / "out/hw"],
        ["assign", first, "--paper", "--out", tmp_path / "out/by-path"],
        ["course", tmp_path / "out/zh", "--language", "zh"],
    )
    (wheel,) = tmp_path.glob("out/hw/release/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "out/wheel")
    files = [path for path in tmp_path.glob("out/**/*") if path.is_file()]
    assert [path for path in files if b"'sesame'" in path.read_bytes()] == []
    stems = [path.stem for path in lessons.blank_paths()]
    for book in ("zh", "wheel/tfx_lib/book"):
        written = sorted(tmp_path.glob(f"out/{book}/chapters/*.ipynb"))
        assert [path.stem for path in written] == stems
        assert all(notebooks.exercises_in(notebooks.read(path)) for path in written[:4])
    assert "tfx-plot" in (tmp_path / f"out/zh/chapters/{ONE}.ipynb").read_text(encoding="utf-8")


def test_make_lab_brings_saved_work_along_once_and_loses_none(clone):
    saved, mine = clone.chapters / f"{ONE}.ipynb", clone.folder / "my-course/chapters"
    save_answer(saved, "first")
    (clone.chapters / "notes.txt").write_text("mine")
    first, status = saved.read_bytes(), git(clone.folder, "status", "--short")
    said = clone.run("python", "-c", LAB).stderr
    assert (mine / saved.name).read_bytes() == saved.read_bytes() == first
    assert (mine / "notes.txt").read_text() == "mine"
    assert git(clone.folder, "status", "--short") == status

    save_answer(mine / saved.name, "second")
    second = (mine / saved.name).read_bytes()
    assert "Copied" not in clone.run("python", "-c", LAB).stderr
    save_answer(saved, "third")
    assert f"{ONE}-saved-1.ipynb" in clone.run("python", "-c", LAB).stderr
    kept = [path.read_bytes() for path in sorted(mine.glob("01-*"))]
    assert kept == [saved.read_bytes(), second]

    git(clone.folder, *said.partition("run: git ")[2].splitlines()[0].split())
    assert git(clone.folder, "status", "--short") == "?? chapters/notes.txt\n"
