"""Recognising work that a group handed in. Who its members are, the download does not say.

Canvas names it after the group, with the account of one member. Moodle names it after the group
too, with the group's number where a participant's would stand.
"""

import re

from tfx_course.classroom.gradebook.record import Gradebook, Student
from tfx_course.classroom.identity.names import same, words
from tfx_course.classroom.identity.submissions import File

_GROUP = re.compile(r"\b(?:group|team)\b|(?:group|team) ?\d+$|^(?:project)?group|小组|第.+组")


def files(book: Gradebook) -> list[File]:
    """The files that seem to be a group's."""
    students = {student.key: student for student in book.students}
    named = {tuple(words(student.worksheet.get("Group", ""))) for student in book.students}
    return [
        file
        for file in book.files
        if file.stamp
        and (name := words(file.stamp.name))
        and (file.owner is not None or not file.chosen)
        and (tuple(name) in named or _is_no_person(file, students.get(file.owner or 0)))
    ]


def doubt(book: Gradebook) -> None:
    """Take Moodle's group files from whoever has the group's number for an account."""
    students = {student.key: student for student in book.students}
    for file in files(book):
        if file.stamp and file.stamp.platform == "moodle" and not file.chosen:
            owner = students.get(file.owner or 0)
            if owner and not owner.worksheet and owner.accounts.get("moodle") == file.stamp.account:
                del owner.accounts["moodle"]
            file.owner, file.doubt = None, f"it seems to be the work of a group, {file.stamp.name}"


def _is_no_person(file: File, owner: Student | None) -> bool:
    assert file.stamp
    name, listed = " ".join(words(file.stamp.name)), owner if owner and owner.listed else None
    if listed and _fits(listed.name, name):
        return False
    if _GROUP.search(name):
        return True
    if not listed or name == "participant":  # as everyone is called when marking is anonymous
        return False
    # A platform calls a student the same in its list and in its download.
    if file.stamp.platform == "moodle":
        return bool(listed.worksheet)
    return listed.excused is not None


def _fits(own: str, name: str) -> bool:
    run_together = name.replace(" ", "")
    return same(own, name) or any(len(word) > 1 and word in run_together for word in words(own))
