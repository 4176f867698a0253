"""The book's exercises. Each chapter has a folder, whose modules list theirs in EXERCISES.

The folder also holds the chapter's blank copy, which `make refresh` writes: its cells as the author
left them. Checks and assignments read that, since a learner may have typed into chapters/.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from tfx_lib.exercises.exercise import Exercise

FOLDER = Path(__file__).parent


def folder_of(chapter: str) -> Path:
    """The chapter 03-masking has the folder ch03_masking, since no module starts with a digit."""
    return FOLDER / ("ch" * chapter[:1].isdigit() + chapter.replace("-", "_"))


def blank_path(chapter: str) -> Path:
    return folder_of(chapter) / f"{chapter}.json"


def blank_paths() -> list[Path]:
    return sorted(FOLDER.glob("*/[!.]*.json"), key=lambda path: path.name)


def exercises() -> Iterator[Exercise]:
    for folder in sorted(path for path in FOLDER.iterdir() if path.name.isidentifier()):
        for module in pkgutil.iter_modules([str(folder)], f"{__name__}.{folder.name}."):
            if not module.ispkg:  # a package may need Keras, and is imported by its exercise
                yield from getattr(importlib.import_module(module.name), "EXERCISES", [])
