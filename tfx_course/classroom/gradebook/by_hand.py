"""Marks that the instructor typed. Each is kept with the points and the answer that it was for."""

import hashlib
from collections.abc import Iterable

from tfx_course.classroom.gradebook.record import Basis, Mark, Student
from tfx_course.classroom.gradebook.spreadsheets import number

EXCUSED, CONFIRMED = "EX", "!"


def basis(out_of: float, marks: Iterable[Mark], known: bool) -> Basis:
    """`known` is false where the answers have not been read."""
    text = "\n".join(" ".join(mark.source.split()) for mark in marks)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return Basis(out_of, digest if known else None)


def give(student: Student, name: str, cell: str, then: Basis | None, out_of: float) -> None:
    """Record a mark that was typed into a row, which was written on the basis `then`."""
    student.by_hand[name] = cell
    student.marked.pop(name, None)
    if then:
        fits_only_now = cell != EXCUSED and (then.out_of or 0) < float(cell) <= out_of
        student.marked[name] = then._replace(out_of=out_of) if fits_only_now else then


def worth(student: Student, name: str, now: Basis, points_changed: bool) -> tuple[float, list[str]]:
    """What a mark is worth now, and what the instructor must know of it.

    A mark that has no basis gets the present one, unless `points_changed` since it was shown.
    """
    points, flags = float(student.by_hand[name]), []
    then = student.marked.get(name) or Basis(None if points_changed else now.out_of, None)
    then = student.marked[name] = then._replace(answer=then.answer or now.answer)
    changed = ""
    if then.out_of != now.out_of and then.out_of:
        given, points = points, round(points * (now.out_of or 0) / then.out_of, 4)
        flags.append(
            f"Your mark for {name} was rescaled from {given:g} of {then.out_of:g} "
            f"to {points:g} of {number(now.out_of)}."
        )
    elif then.out_of != now.out_of:
        changed = "points have"
    if now.answer and then.answer != now.answer:
        changed = "answer has"
    if changed:
        flags.append(
            f"Mark {name} again: the {changed} changed since you marked it. "
            f"To keep the mark, type {points:g}{CONFIRMED}"
        )
    return points, flags
