import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT, run
from tfx_course.chapters.setup_cell import ADDRESS_VARIABLE


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, encoding="utf-8")


@pytest.fixture(autouse=True)
def no_address_from_outside(monkeypatch):
    monkeypatch.delenv(ADDRESS_VARIABLE, raising=False)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree, committed to a new repository: pip installs commits, not edits."""
    folder = tmp_path_factory.mktemp("repository")
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "The working tree")
    return folder


class Clone:
    """A fresh clone, whose library hides the checkout's from the programs that run in it."""

    def __init__(self, repository, folder):
        git(repository, "clone", "--quiet", ".", folder)
        self.folder, self.chapters = folder, folder / "chapters"
        self.options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder)}}
        if sys.dont_write_bytecode:  # or else every restart would compile TensorFlow again
            cache = str(repository.parent / "bytecode")
            self.options["env"] |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}

    def run(self, *command):
        result = run(*command, **self.options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def tfx_lib(self, *commands):
        """Run several commands in one process, which saves starting it."""
        listed = [[str(word) for word in command] for command in commands]
        script = (
            f"from tfx_course.cli import main\nfor c in {listed}: main(c, standalone_mode=False)"
        )
        self.run("python", "-c", script)


@pytest.fixture
def clone(repository, tmp_path, no_address_from_outside):
    return Clone(repository, tmp_path / "clone")
