"""Reading folders and zips."""

import zipfile

import pytest

from tests.course.classroom.making import as_bytes, code, run, write_folder, write_zip, zipped
from tfx_course.classroom.identity import archives
from tfx_course.classroom.identity.submissions import collect

NOTEBOOK = {"cells": [code("x = 1")]}


def test_byte_order_mark_and_a_students_own_zip(tmp_path):
    inner = zipped({"hw/a.ipynb": b"\xef\xbb\xbf" + as_bytes(NOTEBOOK)})
    good, broken = collect(write_zip(tmp_path / "in.zip", {"a.zip": inner, "b.zip": b"PK"}), [])
    assert good.cells[0].source == "x = 1"
    assert "not a zip" in broken.problem


@pytest.mark.parametrize(
    "data", [b"", b"%PDF\xff", b"[]", b'{"cells": [3]}', b"[" * 10**5], ids=len
)
def test_unreadable_file_has_a_reason(tmp_path, data):
    (file,) = collect(write_folder(tmp_path, {"a.ipynb": data}), [])
    assert file.damaged and file.problem.startswith("it is ")


def test_zip_writes_nothing_anywhere(tmp_path):
    (tmp_path / "deep").mkdir()
    names = ["../a.ipynb", f"{tmp_path}/b.ipynb", "..\\c.ipynb"]
    path = write_zip(tmp_path / "deep" / "in.zip", dict.fromkeys(names, NOTEBOOK))
    assert len(collect(path, [])) == 3
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_large_zip_is_refused_from_its_index(hw, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("a.ipynb", b"{}")
        archive.infolist()[0].file_size = archives.MAX_ZIP_MB * 10**6 + 1
    result = run("grade", hw, tmp_path / "in.zip")
    assert result.exit_code == 1
    assert "more than 500 MB" in result.stderr


def test_crowded_zip_and_large_notebook(tmp_path):
    crowd = {f"{n}.ipynb": b"" for n in range(archives.MAX_ZIP_FILES + 1)}
    with pytest.raises(ValueError, match="more than 10,000 files"):
        collect(write_zip(tmp_path / "crowd.zip", crowd), [])
    large = write_zip(tmp_path / "in.zip", {"a.ipynb": b" " * (archives.MAX_FILE_MB * 10**6 + 1)})
    assert collect(large, [])[0].problem == "it is larger than 20 MB"


def test_wrong_folder_is_named(hw, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert "no files" in run("grade", hw, empty).stderr
    assert "assignment itself" in run("grade", hw, hw.parent).stderr
    assert "no assignment.json" in run("grade", empty, hw).stderr
    assert "give SUBMISSIONS" in run("grade", hw).stderr
