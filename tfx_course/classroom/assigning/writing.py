"""Writing an assignment: what the students get, the answer key, and what `grade` needs."""

import os
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfx_course.chapters import setup_cell, wheel
from tfx_course.chapters.notebooks import ExerciseCells
from tfx_course.classroom import assignment
from tfx_course.classroom.assigning import exam, handout, items, variants
from tfx_course.classroom.assigning.picking import Picked, pick
from tfx_course.classroom.assignment import Sheet
from tfx_course.classroom.gradebook.record import Student
from tfx_course.classroom.platforms import quiz
from tfx_lib._support.progress import Report, note
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.exercises import catalogue


def assign(
    words: list[str],
    out: Path,
    seed: int | None = None,
    language: str = "en",
    points: Mapping[str, float] | None = None,
    report: Report = note,
    *,
    form: str = "homework",
    students: Sequence[Student] = (),
) -> list[Sheet]:
    """Write the exercises that `words` name into `out`, which must be new or empty.

    `form` is "homework", "exam" or "paper". The last two have a variant for each of `students`.
    With no `seed`, one is drawn.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileExistsError(f"{out} already exists and is not an empty folder; name a new one")
    nearest = next(folder for folder in (out, *out.resolve().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "read-only" if nearest.is_dir() else "a file"
        raise PermissionError(f"cannot write {out}: {nearest} is {cause}; name another folder")
    picks = pick(words)
    seed = _fresh_seed(picks) if seed is None else seed
    worth = _points([number for picked in picks for number in picked.numbers], points or {})
    for picked in picks:
        if picked.left_out:
            cells = ", ".join(map(str, picked.left_out))
            report(f"{picked.path.name}: left out the code that has no tag, in cell {cells}")
    if form == "homework":
        sheets, files = _homework(picks, seed, language, worth)
    else:
        sheet, files = exam.write(picks, seed, language, worth, students, form == "paper", report)
        sheets = [sheet]
    out = out.resolve()
    files |= quiz.files(out.name, picks, language, worth)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=out if out.exists() else out.parent, prefix=".draft-"
    ) as folder:
        draft = Path(folder) / "assignment"
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        if not setup_cell.address() and form != "paper":
            wheel.pack(draft / "release")
            report(f"Hand out {wheel.NAME} with the notebooks: Colab installs the library from it.")
        assignment.save(draft, sheets, seed)
        if out.exists():  # it may be the working directory, so fill it and do not replace it
            for part in list(draft.iterdir()):
                part.rename(out / part.name)
        else:
            draft.rename(out)
    return sheets


def _fresh_seed(picks: list[Picked]) -> int:
    """A secret seed, under which no exercise by hand has the answer that the book gives away."""
    names = [p.name for picked in picks for p in picked.parts if isinstance(p, ExerciseCells)]
    by_hand = [e for e in map(catalogue.everything().get, names) if e and e.by_hand]
    while True:
        seed = 1 + secrets.randbelow(2**32 - 1)
        if not any(variants.share_an_answer(exercise, seed, 0) for exercise in by_hand):
            return seed


def _homework(
    picks: list[Picked], seed: int, language: str, worth: dict[str, float]
) -> tuple[list[Sheet], dict[str, bytes]]:
    # A notebook of text alone, such as a due date, opens each of the others.
    notices = [part for picked in picks if not picked.numbers for part in picked.parts]
    sheets, files = [], dict[str, bytes]()
    for picked in picks:
        if picked.numbers:
            words = Phrasebook(language, picked.path.stem)
            parts = [items.make(picked, p, seed, words, worth) for p in notices + picked.parts]
            sheet, written = handout.write(picked, parts, words)
            sheets.append(sheet)
            files |= written
    return sheets, files


def _points(numbers: list[str], chosen: Mapping[str, float]) -> dict[str, float]:
    worth: dict[str, float] = dict.fromkeys(numbers, 1)
    known = {number.upper(): number for number in numbers}
    for number, points in chosen.items():
        if number.upper() not in known:
            raise ValueError(f"--points names {number}, but the exercises are {' '.join(numbers)}")
        worth[known[number.upper()]] = points
    return worth
