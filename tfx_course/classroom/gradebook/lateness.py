"""Copies that came after the deadline. One counts over an earlier copy only if it is accepted."""

import re

from tfx_course.classroom.assignment import Task
from tfx_course.classroom.gradebook.record import Gradebook, Outcome, Student
from tfx_course.classroom.identity.submissions import File

CHOOSE, ACCEPT, REFUSE = "choose", "accept", "refuse"  # in the table's column `late`


def on_moodle(student: Student) -> str:
    """What the worksheet says of a late submission, such as "2 hours late"."""
    parts = student.worksheet.get("Status", "").split(" - ")
    return next((part for part in parts if re.search(r"\blate\b", part)), "")


def record(book: Gradebook, before: list[File], new: list[File], late: bool) -> None:
    """Mark the new files that are late, and keep each copy that counted until one replaced it."""
    students = {student.key: student for student in book.students}
    by_path, still = {file.path: file for file in new}, set(book.files)
    for file in new:
        owner = students.get(file.owner or 0)
        file.late = file.late or late or bool(owner and on_moodle(owner))
    kept = []
    for old in before:
        if old in still or not (later := by_path.get(old.path)):
            continue
        later.late = later.late or old.late
        owner = students.get(old.owner or 0)
        if owner and old.sheets and later.late and (not old.late or owner.accepted.get(old.digest)):
            old.name, old.path = f"{old.name} (earlier)", f"{old.path} (earlier {old.digest[:6]})"
            kept.append(old)
    book.files = kept + book.files


def may_be_better(late: Outcome, counted: Outcome, tasks: list[Task]) -> bool:
    """Whether it earns more, or holds an answer that the other lacks or that must be read."""
    gain = 0.0
    for task in tasks:
        new, old = late.marks[task.number], counted.marks[task.number]
        if new.passed is None and new.source.split() not in ([], old.source.split()):
            return True
        if new.passed and not old.passed and not old.source:
            return True
        gain += task.points * (bool(new.passed) - bool(old.passed))
    return gain > 1e-9
