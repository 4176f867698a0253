"""Marks without running a notebook, for the tests of what becomes of them."""

import json
import re

import pytest

from tfx_course.classroom.gradebook.record import Mark, Outcome
from tfx_course.classroom.marking import grading


def _marks(work, jobs, seconds, confined, private):
    """`Homework.half` loses its function, and a written answer starts with "Essay"."""
    for key, (sheet, cells) in work.items():
        text, marks = "\n".join(cell.source for cell in cells), {}
        for task in sheet.tasks:
            if task.written:
                essay = "".join(re.findall(r"Essay.*", text))
                marks[task.number] = Mark(None if essay else False, "To be read.", essay)
            elif task.name == "window_mask" and "    return 0" in text:
                marks[task.number] = Mark(False, "Not yet.", "wrong")
            else:
                marks[task.number] = Mark(True, "Passed.", "right")
        yield key, Outcome(marks, [], [])


@pytest.fixture(autouse=True)
def no_notebook_runs(monkeypatch):
    monkeypatch.setattr(grading, "grade", _marks)


def set_points(folder, number, points):
    stored = json.loads((folder / "assignment.json").read_bytes())
    for task in (task for sheet in stored["sheets"] for task in sheet["tasks"]):
        task["points"] = points if task["number"] == number else task["points"]
    (folder / "assignment.json").write_text(json.dumps(stored))
