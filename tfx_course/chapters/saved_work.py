"""Telling a chapter that was typed into from its blank copy, and undoing the typing.

It reads plain JSON, since `tfx-lib course` runs where nbformat is not installed.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfx_course.lessons import blank_path

_UNREADABLE = (OSError, ValueError, KeyError, TypeError)  # missing, or cut short


def is_changed(chapter: Path) -> bool:
    """Whether one of the book's files is a chapter whose cells are no longer its blank copy's."""
    if chapter.suffix != ".ipynb" or not blank_path(chapter.stem).is_file():
        return False
    with suppress(*_UNREADABLE):
        return [*map(_typed, _cells(chapter))] != [*map(_typed, _cells(blank_path(chapter.stem)))]
    return True


def undone(chapter: Path) -> str:
    """The blank chapter, with the saved outputs of the cells that are unchanged and not checks."""
    notebook = json.loads(blank_path(chapter.stem).read_bytes())
    with suppress(*_UNREADABLE):
        saved = {(cell.get("id"), _typed(cell)): cell for cell in _cells(chapter)}
        for cell in notebook["cells"]:
            twin = saved.get((cell["id"], _typed(cell)), {})
            if twin.get("outputs") and "check" not in cell["metadata"].get("tags", []):
                cell["outputs"] = [o for o in twin["outputs"] if o["output_type"] != "error"]
                cell["execution_count"] = twin["execution_count"]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _cells(path: Path) -> list[dict[str, Any]]:
    return json.loads(path.read_bytes())["cells"]


def _typed(cell: dict[str, Any]) -> tuple[str, str]:
    return cell["cell_type"], "".join(cell["source"])
