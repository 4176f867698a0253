"""The class list, as Canvas, Moodle or a spreadsheet exports it."""

import re
from collections import defaultdict
from pathlib import Path

from tfx_course.classroom.gradebook import spreadsheets
from tfx_course.classroom.gradebook.by_hand import EXCUSED
from tfx_course.classroom.gradebook.record import Gradebook, Student
from tfx_course.classroom.identity.lookup import ByName
from tfx_course.classroom.identity.names import plain_id, same, words
from tfx_lib._support.progress import Report

# Column names, without case, accents or spaces. Of several that a table has, the first is taken.
_COLUMNS = {
    "name": "fullname studentname name student 姓名 全名 学生姓名 学生 nom nombre nome naam 氏名",
    "first": "firstname givenname first forename 名 vorname prenom voornaam",
    "last": "lastname surname familyname last 姓 nachname apellidos apellido cognome achternaam",
    "id": "sisuserid studentid studentnumber studentno idnumber sid matriculationnumber 学号 "
    "matrikelnummer matricule matricula matricola studentnummer 学籍番号 id",
    "logins": "sisloginid username login netid emailaddress email 邮箱 电子邮件",
}
_WORKSHEET = ("Identifier", "Status", "Maximum grade", "Group")
# Two rows of Canvas's export, and those that people put under a list.
_NOT_STUDENTS = ("Points Possible", "Student, Test", "Total", "Average", "合计", "总计")


def read(path: Path, report: Report = lambda message: None) -> list[Student]:
    table = _table(path)
    header = list(map(_key, table.header))
    from_canvas = "id" in header and (
        bool({"sisuserid", "sisloginid"} & set(header))
        or any(same(row.cells[0], _NOT_STUDENTS[0]) for row in table.rows)
    )
    students: list[Student] = []
    by_id: dict[tuple[str, str], Student] = {}
    by_name, listing = ByName[Student](), []
    for line, cells in table.rows:
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: more cells than column names; put a name that has a comma "
                "in quotation marks"
            )
        row = dict(reversed(list(zip(header, map(spreadsheets.as_typed, cells), strict=False))))
        student = _student(row, from_canvas)
        if any(same(student.name, other) for other in _NOT_STUDENTS):
            continue
        numbers = [student.id, *student.accounts.values()]
        if spoilt := [n for n in numbers if re.fullmatch(r"\d[.,]?\d*E\+\d+", n, re.IGNORECASE)]:
            raise ValueError(
                f"{path}, line {line}: a spreadsheet has rounded the id to {spoilt[0]}; export the "
                "list again, or format the column as text"
            )
        if not words(student.name) and any(map(plain_id, numbers)):
            raise ValueError(f"{path}, line {line}: there is an id but no name")
        twin = next((by_id[key] for key in _ids(student) if key in by_id), None)
        if twin and not same(twin.name, student.name):
            raise ValueError(f"{path}, line {line}: {student.name} has the id of {twin.name}")
        unnumbered = not any(numbers) and not student.logins
        if unnumbered and by_name.same(student.name):
            raise ValueError(
                f"{path}, line {line}: {student.name} is listed twice; give each a 'Student ID'"
            )
        if words(student.name) and not twin:  # a student in two sections is listed in each
            students.append(student)
            listing.append(cells)
            by_id |= dict.fromkeys(_ids(student), student)
            by_name.add(student.name, student)
            if from_canvas:
                named = zip(table.header, cells, strict=False)
                student.excused = [name for name, cell in named if cell.upper() == EXCUSED]
    if not students:
        raise ValueError(f"{path} lists no students")
    if not any(student.id or student.accounts for student in students):
        for name, *column in zip(table.header, *listing, strict=False):
            if _may_be_ids(name, column):
                report(
                    f"{path}: the column {name!r} is not used. If it holds the students' ids, "
                    "call it 'Student ID'."
                )
    return students


def assignments(path: Path) -> dict[str, float]:
    """The assignments in an export of Canvas's gradebook, with their points."""
    table, found = _table(path), {}
    points = next((r.cells for r in table.rows if same(r.cells[0], _NOT_STUDENTS[0])), [])
    for name, cell in zip(table.header, points or [""] * len(table.header), strict=False):
        if re.search(r" \(\d+\)$", name) and "read only" not in cell:
            # Canvas takes the last point or comma for the decimal one.
            found[name] = spreadsheets.as_number(re.sub(r"[., ](?=.*[.,])", "", cell)) or 0
    return found


def enrol(book: Gradebook, roster: list[Student]) -> None:
    """Add the roster's students. One who already has a row keeps it."""
    known = book.present
    by_id: dict[tuple[str, str], list[Student]] = defaultdict(list)
    for student in known:
        for key in _ids(student):
            by_id[key].append(student)
    by_name, listed = ByName((s.name, s) for s in known), ByName((s.name, s) for s in roster)
    for entry in roster:
        found = list(dict.fromkeys(student for key in _ids(entry) for student in by_id[key]))
        if not found:  # a row that was read back from the table may have an account for a login
            found = [s for a in entry.accounts.values() for s in by_id["login", a] if s.carried]
        if not found and len(listed.same(entry.name)) == 1:
            found = [s for s in by_name.same(entry.name) if not _other_ids(s, entry)]
        if len(found) > 1:
            found = [student for student in found if same(student.name, entry.name)]
        if len(found) != 1:
            book.add(entry)
            continue
        (student,) = found
        student.name, student.listed, student.id = entry.name, True, entry.id or student.id
        student.logins = sorted({*student.logins, *entry.logins})
        student.accounts |= entry.accounts
        student.worksheet = entry.worksheet or student.worksheet
        student.excused = student.excused if entry.excused is None else entry.excused
    if worksheet := next((entry.worksheet for entry in roster if entry.worksheet), None):
        for student in known:  # also those whom the newest worksheet lacks
            if student.worksheet:
                student.worksheet["Maximum grade"] = worksheet["Maximum grade"]
    # Work that was given a row of its own for want of a roster is matched anew.
    strays = {student.key for student in known if not student.listed and not student.by_hand}
    for file in book.files:
        if file.owner in strays:
            file.owner, file.chosen = None, False


def _table(path: Path) -> spreadsheets.Table:
    wanted = "it needs 'Name', or 'First name' and 'Last name', and may have 'Student ID'"
    return spreadsheets.read(path, _count_known, wanted)


def _may_be_ids(name: str, column: list[str]) -> bool:
    filled = [cell for cell in column if cell]
    if not filled or any(_key(name) in names.split() for names in _COLUMNS.values()):
        return False
    numbered = sum(bool(re.fullmatch(r"\S*\d\S*", cell)) for cell in filled)
    return 2 * min(numbered, len(set(filled))) > len(column)


def _key(column: str) -> str:
    return "".join(words(column))


def _count_known(cells: list[str]) -> int:
    keys = set(map(_key, cells))
    found = {kind for kind, names in _COLUMNS.items() if keys.intersection(names.split())}
    return len(found) if "name" in found or {"first", "last"} <= found else 0


def _student(row: dict[str, str], from_canvas: bool) -> Student:
    account = re.sub(r"[.,]0+$", "", row.pop("id")) if from_canvas else ""
    cells = {
        kind: [row[n] for n in names.split() if row.get(n)] for kind, names in _COLUMNS.items()
    }
    parts = cells["first"][:1] + cells["last"][:1]
    if len(parts) < 2 and cells["name"]:  # beside 'Surname', 'Name' is the given name
        (name,) = cells["name"][:1]
        parts = [name, *(part for part in parts if not set(words(part)) <= set(words(name)))]
        parts = parts[::-1] if cells["first"] else parts  # and beside 'Vorname', the surname
    ids = [re.sub(r"[.,]0+$", "", text) for text in cells["id"]]
    student = Student(" ".join(parts), "".join(ids[:1]), cells["logins"], listed=True)
    if account:
        student.accounts["canvas"] = account
    if found := re.fullmatch(r"participant\W*(\d+)", row.get("identifier", ""), re.IGNORECASE):
        student.accounts["moodle"] = found[1]
        student.worksheet = {column: row.get(_key(column), "") for column in _WORKSHEET}
    return student


def _ids(student: Student) -> list[tuple[str, str]]:
    """Two entries that share any of these are one student's."""
    ids = [("id", plain_id(student.id)), *(("login", login) for login in student.logins)]
    return [key for key in (*student.accounts.items(), *ids) if key[1]]


def _other_ids(a: Student, b: Student) -> bool:
    if a.id and b.id and not b.answers_to(a.id):
        return True
    return any(b.accounts.get(platform, own) != own for platform, own in a.accounts.items())
