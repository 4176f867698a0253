"""What grading keeps from run to run: gradebook.json. The other files are made from it."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from tfx_lib._support.files import replacing
from tfx_lib.classroom.names import Signature, plain_id
from tfx_lib.classroom.platforms import Stamp
from tfx_lib.classroom.submissions import File

FILE = "gradebook.json"
FORMAT = 3  # format 1 had no variants, and the marks of 1 and 2 are not all sound: see `doubting`


class Mark(NamedTuple):
    passed: bool | None  # None: nobody knows yet
    reason: str
    source: str = ""  # the cell that was graded, or a written answer


class Outcome(NamedTuple):
    """What a notebook earned. It holds no points, so exercises can be weighted afterwards."""

    marks: dict[str, Mark]  # by exercise number
    notes: list[str]
    warnings: list[str]  # what the instructor should see
    remarks: str = ""  # what the student wrote in words, outside any question
    stopped_at: float | None = None  # a run with a longer time limit than this may do better


@dataclass(eq=False)
class Student:
    name: str
    id: str = ""
    logins: list[str] = field(default_factory=list)  # user names and e-mail addresses
    accounts: dict[str, str] = field(default_factory=dict)  # by platform
    listed: bool = False  # on a roster
    worksheet: dict[str, str] = field(default_factory=dict)  # their row of Moodle's
    key: int = 0
    by_hand: dict[str, str] = field(default_factory=dict)  # by column of the table
    carried: dict[str, Mark] = field(default_factory=dict)  # from a table that had no gradebook
    shown: list[dict[str, str]] = field(default_factory=list)  # each version of their row
    variant: str = ""  # the code of the exam that was made for them

    @property
    def title(self) -> str:
        """The name, with what tells it from a namesake's."""
        known = [self.id, *self.logins, *self.accounts.values()]
        return next((f"{self.name} ({text})" for text in known if text), self.name)

    def answers_to(self, text: str) -> bool:
        """Whether `text` is this student's id, user name or address."""
        known = [self.id, *self.logins, *(login.partition("@")[0] for login in self.logins)]
        return bool(plain_id(text)) and plain_id(text) in map(plain_id, known)


@dataclass
class Gradebook:
    students: list[Student] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by `outcome_key`
    written: dict[str, list[str]] = field(default_factory=dict)  # digests of each report's versions
    read_as: int = FORMAT

    @property
    def has_roster(self) -> bool:
        return any(student.listed for student in self.students)

    @property
    def in_doubt(self) -> list[File]:
        return [file for file in self.files if file.owner is None and not file.chosen]

    @property
    def present(self) -> list[Student]:
        """The students who have a row. One whose files went to another has none."""
        owners = {file.owner for file in self.files}
        return [s for s in self.students if s.listed or s.by_hand or s.carried or s.key in owners]

    def add(self, student: Student) -> Student:
        student.key = len(self.students) + 1
        self.students.append(student)
        return student

    def files_of(self, student: Student) -> list[File]:
        return [file for file in self.files if file.owner == student.key]


def outcome_key(file: File, stem: str) -> str:
    return f"{file.digest} {stem}"


def save(folder: Path, book: Gradebook) -> None:
    stored = {
        "format": FORMAT,
        "students": [vars(student) for student in book.students],
        "files": [asdict(replace(file, cells=[])) for file in book.files],
        "outcomes": {key: outcome._asdict() for key, outcome in book.outcomes.items()},
        "written": book.written,
    }
    with replacing(folder / FILE) as draft:
        draft.write_text(json.dumps(stored), "ascii")


def load(folder: Path) -> Gradebook:
    path = folder / FILE
    if not path.exists():
        return Gradebook()
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] in (1, 2, FORMAT):
            return Gradebook(
                [_student(**student) for student in stored["students"]],
                [_file(**file) for file in stored["files"]],
                {key: _outcome(**outcome) for key, outcome in stored["outcomes"].items()},
                stored["written"],
                stored["format"],
            )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged ({error}); restore it, or delete it and grade the submissions again"
        ) from None
    raise ValueError(f"{path} has format {stored['format']}, which needs a newer tfx_lib")


def _file(signature: list[str], stamp: list[Any] | None, **rest: Any) -> File:
    return File(signature=Signature(*signature), stamp=Stamp(*stamp) if stamp else None, **rest)


def _student(carried: dict[str, list[Any]], **rest: Any) -> Student:
    return Student(carried={number: Mark(*mark) for number, mark in carried.items()}, **rest)


def _outcome(marks: dict[str, list[Any]], **rest: Any) -> Outcome:
    return Outcome({number: Mark(*mark) for number, mark in marks.items()}, **rest)
