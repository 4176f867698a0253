"""The instructors' pages agree with the chapters and with the commands."""

import csv
import os
import re
import subprocess

import pytest

from tests.conftest import BIN
from tests.course.classroom.making import CHAPTERS, LEEWAY, PAGE, blocks, edit, rows, table
from tfx_course.chapters import notebooks
from tfx_course.classroom.assigning.picking import pick


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_timings_are_near_those_of_the_chapter(path):
    notebook = notebooks.read(path)
    reading = re.search(r"(\d+) minutes to read", notebook.cells[0].source)
    statements = [exercise.statement.source for exercise in notebooks.exercises_in(notebook)]
    minutes = sum(int(re.search(r"· (\d+) min", statement)[1]) for statement in statements)
    (row,) = (row for row in table("Goals and timings") if path.name in row[0])
    assert row[2] == reading[1]
    assert abs(int(row[3]) - minutes) <= LEEWAY


def test_every_assignment_on_the_page_can_be_set():
    commands = re.findall(r"tfx-lib assign (.+?) --", PAGE)
    assert commands
    for command in commands:
        assert pick([word for word in command.split() if word != "extra.ipynb"])


@pytest.mark.slow
def test_the_page_leads_from_roster_to_import_file(tmp_path, no_address):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    hw, said = tmp_path / "hw", []
    install, *steps = blocks("From roster to import file")
    assert install == ("console", 'pip install ".[classroom]"')
    for kind, text in steps:
        if kind == "text":
            (tmp_path / "roster.csv").write_text(text)
            continue
        if text == "tfx-lib grade hw":
            assert "Student A" in (hw / "written.html").read_text("utf-8")
            unmarked = [name for name, row in rows(hw).items() if not row["exercise 3.Q"]]
            edit(hw, {name: {"exercise 3.Q": "1"} for name in unmarked})
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-ec", text], check=False, **options)
        assert done.returncode == 0, done.stderr
        said.append(done.stderr)
    assert ["In doubt: Untitled.ipynb" in words for words in said] == [0, 1, 0, 0, 0]
    lines = list(csv.reader((hw / "upload/canvas.csv").read_text("utf-8").splitlines()))
    assert {line[1]: line[-1] for line in lines[2:]} == {
        "501": "100",
        "502": "0",
        "503": "0",
        "504": "100",
    }
    assert [row["late"] for row in rows(hw).values()] == ["", "", "", "yes"]
