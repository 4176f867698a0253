"""The code of stored assignments, which may name modules that have moved."""

import shutil

import pytest

from tests.conftest import ROOT
from tests.course.classroom.making import grade, rows
from tfx_course.classroom.migration import _MOVED, migrated


def test_every_earlier_path_gives_todays_module():
    for old, new in _MOVED.items():
        names = {}
        exec(migrated(f"from tfx_lib import {old}\nimport tfx_lib.{old} as again"), names)
        assert names[old] is names["again"] and names[old].__name__ == f"tfx_lib.{new}"


def test_each_line_keeps_its_number_and_todays_code_is_left_alone():
    cell = "from tfx_lib import (\n    dates as d,  # mine\n    padding_mask,\n)\nx = d.MONTHS[0]"
    names = {}
    exec(migrated(cell), names)
    assert names["x"] == "Jan" and "padding_mask" in names
    assert migrated(cell).split("\n")[4] == "x = d.MONTHS[0]"
    today = "from tfx_lib import viz\nfrom tfx_lib.text.tokens import GO_ID"
    assert migrated(today) == today


@pytest.mark.slow
def test_an_assignment_and_an_answer_with_earlier_paths_get_their_marks(tmp_path):
    earlier = "from tfx_lib.tokens import GO_ID; from tfx_lib import dates; "
    stored = shutil.copytree(ROOT / "tests/stored/assignment-1", tmp_path / "hw")
    submissions = shutil.move(stored / "submissions", tmp_path)
    then = rows(stored)["Ann"]["total"]
    (stored / "grades.csv").unlink()
    for path in (stored / "assignment.json", *tmp_path.glob("submissions/Ann/*")):
        text = path.read_text("utf-8")
        assert "import numpy as np" in text
        path.write_text(text.replace("import numpy as np", f"{earlier}import numpy as np"), "utf-8")
    grade(stored, submissions)
    assert rows(stored)["Ann"]["total"] == then and "imports" not in rows(stored)["Ann"]["notes"]
