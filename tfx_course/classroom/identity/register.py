"""A gradebook's students and files, found by what is known of them and not by a search."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import PurePath

from tfx_course.classroom.gradebook.record import Gradebook, Student
from tfx_course.classroom.identity.names import plain_id, same, spellings, words
from tfx_course.classroom.identity.submissions import File


class Register:
    """It stays true as long as students are added, renamed and given files through it."""

    def __init__(self, book: Gradebook) -> None:
        self.has_roster = book.has_roster
        self._book = book
        self._by_key = {student.key: student for student in book.students}
        self._students: dict[Hashable, set[int]] = defaultdict(set)
        self._files: dict[Hashable, list[File]] = defaultdict(list)
        self._beginnings: set[tuple[str, ...]] = set()  # of the roster's names, as sorted words
        for student in book.students:
            self._enter(student)
        for file in book.files:
            for spelling in spellings(file.signature.name):
                self._files["signature", spelling].append(file)
            for spelling in spellings(file.label):
                self._files["label", spelling].append(file)
            if file.owner is not None:
                self._own(file, file.owner)

    def add(self, name: str) -> Student:
        student = self._book.add(Student(name))
        self._by_key[student.key] = student
        self._enter(student)
        return student

    def rename(self, student: Student, name: str) -> None:
        student.name = name
        self._enter(student)

    def give(self, file: File, student: Student) -> None:
        file.owner, file.doubt = student.key, ""
        if file.stamp:
            student.accounts.setdefault(file.stamp.platform, file.stamp.account)
        if not student.listed:
            student.id = student.id or file.signature.id
        self._enter(student)
        self._own(file, student.key)

    def called(self, name: str) -> list[Student]:
        found = self._present(("name", spelling) for spelling in spellings(name))
        return [student for student in found if same(student.name, name)]  # as they are now

    def answering_to(self, *ids: str) -> list[Student]:
        return self._present(("id", plain_id(id)) for id in ids if plain_id(id))

    def with_account(self, platform: str, account: str) -> list[Student]:
        return self._present([("account", platform, account)])

    def listed_in(self, text: str) -> list[Student]:
        """The roster's students of whose name every word stands in `text`."""
        begun: list[tuple[str, ...]] = [()]
        for word in sorted(set(words(text))):
            begun += [(*start, word) for start in begun if (*start, word) in self._beginnings]
        return self._present(("words", whole) for whole in begun[1:])

    def housemates(self, file: File) -> list[Student]:
        return self._present([("home", home_of(file))])

    def at_home_in(self, label: str, signed: bool) -> list[Student]:
        """Those who own a signed file, or else an unsigned one, in a folder with this label."""
        return self._present(("folder", spelling, signed) for spelling in spellings(label))

    def files_of(self, student: Student) -> list[File]:
        return self._files["owner", student.key]

    def signed(self, name: str) -> Iterator[File]:
        """A file may come more than once, here and from `labelled`."""
        return (file for s in spellings(name) for file in self._files["signature", s])

    def labelled(self, label: str) -> Iterator[File]:
        return (file for s in spellings(label) for file in self._files["label", s])

    def _enter(self, student: Student) -> None:
        ids = [student.id, *student.logins, *(x.partition("@")[0] for x in student.logins)]
        keys: list[Hashable] = [
            *(("name", spelling) for spelling in spellings(student.name)),
            *(("id", plain_id(id)) for id in ids),
            *(("account", *pair) for pair in student.accounts.items()),
        ]
        if student.listed:
            whole = tuple(sorted(set(words(student.name))))
            self._beginnings.update(whole[: n + 1] for n in range(len(whole)))
            keys.append(("words", whole))
        for key in keys:
            self._students[key].add(student.key)

    def _own(self, file: File, owner: int) -> None:
        self._files["owner", owner].append(file)
        if file.home:
            self._students["home", home_of(file)].add(owner)
            for spelling in spellings(file.label):
                self._students["folder", spelling, bool(file.signature or file.stamp)].add(owner)

    def _present(self, keys: Iterable[Hashable]) -> list[Student]:
        """Those under any of the keys who have a row, as `Gradebook.present` has it."""
        owners = sorted({owner for key in keys for owner in self._students.get(key, ())})
        found = (self._by_key[owner] for owner in owners)
        return [s for s in found if s.listed or s.by_hand or s.carried or self.files_of(s)]


def home_of(file: File) -> tuple[str, ...]:
    """The batch of submissions that a file came in, and its home there."""
    return (*PurePath(file.path).parts[: -len(PurePath(file.name).parts)], file.home)
