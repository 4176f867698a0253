import shutil

import pytest

from tests.course.classroom import making
from tests.course.classroom.making import Homework, light_chapter, run
from tfx_course.chapters import setup_cell


@pytest.fixture(autouse=True)
def steady(monkeypatch):
    making.steady(monkeypatch)


def assigned(made_once, name, *makers):
    def assign(folder):
        notebooks = [make(folder) for make in makers]
        with pytest.MonkeyPatch.context() as monkeypatch:
            making.steady(monkeypatch)
            result = run("assign", *notebooks, "--out", folder / "hw", "--seed", 7)
        assert result.exit_code == 0, result.output

    return made_once(name, assign) / "hw"


@pytest.fixture(scope="session")
def homework(made_once):
    """One notebook with seed 7: an exercise by hand, then a function to write."""
    return Homework(assigned(made_once, "one-notebook", light_chapter))


@pytest.fixture(scope="session")
def two_notebooks(made_once):
    """That notebook, and an instructor's own with an exercise and a written question."""
    return Homework(assigned(made_once, "two-notebooks", light_chapter, making.own_notebook))


@pytest.fixture
def hw(homework, tmp_path):
    """A copy of the one notebook's assignment, to grade into."""
    return shutil.copytree(homework.folder, tmp_path / "hw")


@pytest.fixture
def hw2(two_notebooks, tmp_path):
    return shutil.copytree(two_notebooks.folder, tmp_path / "hw2")


@pytest.fixture
def no_address(steady, monkeypatch):
    monkeypatch.setenv(setup_cell.ADDRESS_VARIABLE, "")
