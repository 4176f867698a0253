"""Editing a notebook as text, refreshing it, and starting a chapter."""

import os
import shutil

import click
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from scripts import edit, refresh
from tests.conftest import ROOT, run
from tfx_course.chapters import notebooks


def replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def sources(path):
    return [cell.source for cell in notebooks.read(path).cells]


@pytest.fixture
def path(tmp_path):
    """A notebook as if it had been run, with a copy."""
    outputs = [new_output("stream", text="2\n")]
    code = new_code_cell("print(1 + 1)", id="sum", execution_count=1, outputs=outputs)
    notebook = new_notebook(cells=[new_markdown_cell("First."), code, new_markdown_cell("Last.")])
    notebook.metadata[refresh.DIGEST] = refresh.digest(notebook)
    nbformat.write(notebook, path := tmp_path / "a.ipynb")
    edit.update_copy(path, notebook)
    return path


@pytest.mark.parametrize("stored", notebooks.chapter_paths(), ids=lambda path: path.stem)
def test_a_chapter_comes_back_from_its_copy_unchanged(stored):
    notebook = notebooks.read(stored)
    refresh.take_back(notebook, edit.to_text(notebook))
    refresh.tidy(notebook)
    assert notebook.cells == notebooks.read(stored).cells


def test_prose_needs_no_run_and_a_new_cell_gets_an_id_for_good(path):
    replace(edit.copy_of(path), "```python", "New.\n\n```python")
    assert not refresh.refresh(path)
    assert sources(path) == ["First.", "New.", "print(1 + 1)", "Last."]
    assert notebooks.read(path).cells[2].outputs[0].text == "2\n"
    stored = path.read_bytes()
    assert not refresh.refresh(path) and path.read_bytes() == stored


def test_changed_code_is_known_until_it_is_run(path):
    replace(path, "1 + 1", "1 + 2")
    refresh.refresh(path, run=False)
    assert refresh.needs_run(notebooks.read(path))


def test_edits_on_both_sides_are_kept(path):
    replace(edit.copy_of(path), "First.", "From the copy.")
    replace(path, "Last.", "From the notebook.")
    edit.update_copy(path, notebooks.read(path))  # a second `make edit`
    refresh.refresh(path)
    assert sources(path) == ["From the copy.", "print(1 + 1)", "From the notebook."]


def test_edits_to_one_line_wait_for_the_author(path):
    copy = edit.copy_of(path)
    replace(copy, "First.", "Mine.")
    replace(path, "First.", "Theirs.")
    for _ in range(2):
        with pytest.raises(click.ClickException, match="same place"):
            refresh.refresh(path)
    assert sources(path)[0] == "Theirs."
    replace(copy, "<<<<<<< copy\nMine.\n=======\nTheirs.\n>>>>>>> notebook", "Both.")
    refresh.refresh(path)
    assert sources(path)[0] == "Both."


def test_edits_made_during_a_run_are_kept(path, monkeypatch):
    monkeypatch.setattr(refresh, "execute", lambda *_: replace(edit.copy_of(path), "First", "A"))
    refresh.refresh(path, run=True)
    monkeypatch.setattr(refresh, "execute", lambda *_: replace(path, "Last", "B"))
    with pytest.raises(click.ClickException, match="saved during the run"):
        refresh.refresh(path, run=True)
    refresh.refresh(path)
    assert sources(path) == ["A.", "print(1 + 1)", "B."]


def test_a_chapters_blank_copy_is_stored_before_the_run_and_only_if_it_ends(path, monkeypatch):
    monkeypatch.setattr(refresh, "blank_path", lambda stem: path.with_suffix(".json"))
    blank = path.with_suffix(".json")
    refresh.refresh(path)
    assert not blank.exists()  # it is not a chapter
    monkeypatch.setattr(notebooks, "chapter_paths", lambda: [path])
    refresh.refresh(path)
    before = path.read_bytes(), blank.read_bytes()

    def fail(*arguments):
        raise click.ClickException(sources(blank)[1])

    monkeypatch.setattr(refresh, "execute", fail)
    replace(edit.copy_of(path), "1 + 1", "1 / 0")
    with pytest.raises(click.ClickException, match="1 / 0"):
        refresh.refresh(path)
    assert (path.read_bytes(), blank.read_bytes()) == before


@pytest.mark.parametrize(
    "slip",
    [
        ("First.\n<!-- #endregion -->", "First."),
        ("1)\n```", "1)"),
        ('id="sum"', 'id="sum" tags=[check]'),
        ('id="sum"', 'id="sum" tags="check"'),
    ],
)
def test_a_broken_copy_changes_nothing(path, slip):
    stored = path.read_bytes()
    replace(edit.copy_of(path), *slip)
    with pytest.raises(click.ClickException):
        refresh.refresh(path, run=False)
    assert path.read_bytes() == stored


@pytest.mark.slow
def test_changed_code_is_run_and_a_failure_is_told_briefly(path):
    replace(edit.copy_of(path), "1 + 1", "1 / 0")
    with pytest.raises(click.ClickException, match=r"(?s)cell sum failed.*ZeroDivision") as error:
        refresh.refresh(path)
    assert len(error.value.message.splitlines()) == 4 and sources(path)[1] == "print(1 + 1)"
    replace(edit.copy_of(path), "1 / 0", "1 + 2")
    assert refresh.refresh(path) and not refresh.refresh(path)
    assert notebooks.read(path).cells[1].outputs[0].text == "3\n"


@pytest.mark.slow
def test_a_new_chapter_has_all_that_it_needs(tmp_path):
    for folder in ("chapters", "scripts", "tests", "tfx_lib", "tfx_course"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("_config.yml", "_toc.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    title = 'A "new" one\'s $x$'
    result = run("python", "scripts/new_chapter.py", "99-a-new-one", title, **there)
    assert result.returncode == 0, result.stderr
    made = [tmp_path / name for name in result.stdout.splitlines()]
    notebook = notebooks.read(made[0])
    assert notebook.cells[0].source.startswith(f"# 99. {title}\n")
    assert not refresh.needs_run(notebook)
    (exercise,) = notebooks.exercises_in(notebook)
    assert exercise.check.outputs[0].text.startswith("○")
    assert exercise.solution.execution_count and exercise.solution.outputs == []  # it passed
    assert "you centred the columns" in made[2].read_text(encoding="utf-8")
    assert "chapters/99-a-new-one\n  - caption: Appendix" in made[3].read_text(encoding="utf-8")
    for command in (
        ("ruff", "check", *made[:2]),
        ("ruff", "format", "--check", *made[:2]),
        ("pytest", "tests/course/lessons/test_exercises.py", "-k", "a_new_one or list_the_same"),
    ):
        result = run(*command, **there)
        assert result.returncode == 0, result.stdout

    before = [path.read_bytes() for path in made]
    for name in ("99-a-new-one", "98-a-new-one", "99-another", "../up"):
        result = run("python", "scripts/new_chapter.py", name, "Again", **there)
        assert result.returncode and "Error: " in result.stderr and "Traceback" not in result.stderr
    assert [path.read_bytes() for path in made] == before
