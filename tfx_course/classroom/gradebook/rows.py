"""A student's standing: the marks of the files that count, under those that were set by hand."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tfx_course.classroom.assignment import Sheet, Task, tasks_of
from tfx_course.classroom.gradebook import by_hand, lateness
from tfx_course.classroom.gradebook.by_hand import EXCUSED
from tfx_course.classroom.gradebook.record import (
    Basis,
    Gradebook,
    Mark,
    Outcome,
    Student,
    outcome_key,
)
from tfx_course.classroom.gradebook.spreadsheets import number
from tfx_course.classroom.identity import groups
from tfx_course.classroom.identity.lookup import ByName
from tfx_course.classroom.identity.names import alike, distinct, for_a_file
from tfx_course.classroom.identity.submissions import File
from tfx_lib.editions import _

Graded = tuple[File, Outcome]


def column(task: Task) -> str:
    return f"exercise {task.number}"


@dataclass(eq=False)
class Row:
    student: Student
    name: str  # distinct within the class
    page: str  # the name of the feedback page
    files: list[File]
    marks: dict[str, Mark] = field(default_factory=dict)  # by exercise number
    points: dict[str, float | None] = field(default_factory=dict)  # None: not known yet
    total: float | None = None
    late: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # for the terminal
    remarks: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # for the table and the terminal, not feedback
    bases: dict[str, Basis] = field(default_factory=dict)  # what a mark typed now would be for
    unread: set[str] = field(default_factory=set)  # exercises whose answers are not at hand
    late_copies: list[str] = field(default_factory=list)  # digests of those to accept or refuse
    undecided: bool = False  # about one of them
    excused: bool = False  # then there is no total

    @property
    def comment(self) -> str:
        return self.student.by_hand.get("comment", "")

    def warn(self, note: str) -> None:
        self.notes.append(note)
        self.warnings.append(note)


class _Unplaced:
    """The work that may be anyone's."""

    def __init__(self, book: Gradebook) -> None:
        files = book.in_doubt
        self.signed = ByName((file.signature.name, file) for file in files)
        self.stems = {stem for file in files for stem in file.sheets}
        self.damaged = any(file.damaged for file in files)
        self.of_groups = {stem for file in groups.files(book) for stem in file.sheets}


def rows(book: Gradebook, sheets: list[Sheet]) -> list[Row]:
    """Every student's row, in the order of their names."""
    found, present, unplaced, has_roster = [], book.present, _Unplaced(book), book.has_roster
    count = Counter(student.name.casefold() for student in present)
    by_name = ByName((student.name, student) for student in present)
    files: dict[int | None, list[File]] = defaultdict(list)
    for file in book.files:
        files[file.owner].append(file)
    names: set[str] = set()
    pages: set[str] = set()
    for student in present:
        name = student.title if count[student.name.casefold()] > 1 else student.name
        name = distinct(student.by_hand.get("student", name), names)
        page = for_a_file(name, pages)
        row = Row(student, name, f"{page}.html", files[student.key])
        _note_files(row)
        for sheet in sheets:
            _take_marks(row, sheet, book, unplaced)
        _add_up(row, tasks_of(sheets), book.canvas_column in (student.excused or []))
        similar = [] if student.listed or student.accounts else by_name.alike(student.name)
        if twins := [s.title for s in similar if s is not student]:
            row.warnings.append(f"If this is also {' or '.join(twins)}, join them with --owner.")
        if has_roster and not student.listed:
            row.warnings.append("Not on the roster.")
        found.append(row)
    return sorted(found, key=lambda row: row.name.casefold())


def _note_files(row: Row) -> None:
    for file in row.files:
        if file.problem:
            row.warn(_("{1} was not graded: {2}.", file.name, file.problem))
        if file.signature.name and not alike(file.signature.name, row.student.name):
            row.warn(_("{1} is signed {2}.", file.name, file.signature))


def _take_marks(row: Row, sheet: Sheet, book: Gradebook, unplaced: _Unplaced) -> None:
    """Take the marks of the student's best answer to `sheet`. Of equals, the newest counts."""
    files = [file for file in reversed(row.files) if sheet.stem in file.sheets]
    files.sort(key=lambda file: file.late)
    graded: dict[str, Graded] = {}
    for file in files:
        waiting = Outcome({task.number: Mark(None, "") for task in sheet.tasks}, [], [])
        outcome = book.outcomes.get(outcome_key(file, sheet.stem), waiting)
        if sheet.variants and file.variants != [row.student.variant]:
            outcome = _held_back(row, file, outcome, sheet)
        first, _outcome = graded.setdefault(file.digest, (file, outcome))
        if first is not file:
            row.warn(_("{1} is a copy of {2}.", file.name, first.name))
    for file in unplaced.signed.same(row.student.name):
        if sheet.stem in file.sheets:
            row.warn(_("{1} may be this student's, and has not been counted.", file.name))
    all_run = all(outcome_key(file, sheet.stem) in book.outcomes for file in files)
    if not all_run or (not files and row.student.carried):
        row.unread |= {task.number for task in sheet.tasks}
    if not graded:
        row.marks |= {t.number: _without_a_file(row, sheet, t, unplaced) for t in sheet.tasks}
        if any(file.sheets for file in row.files):
            row.warnings.append(f"{sheet.stem}.ipynb is missing.")
        row.late = row.late or lateness.on_moodle(row.student)
        return
    copies = list(graded.values())
    late = [pair for pair in copies if pair[0].late]
    if not late and lateness.on_moodle(row.student):  # the worksheet came after the files
        late = copies[:1]
    on_time = [pair for pair in copies if pair not in late]
    accepted = [pair for pair in late if row.student.accepted.get(pair[0].digest)]
    counting = accepted or on_time or late
    file, outcome = best = _best(counting, sheet)
    row.marks |= outcome.marks
    for other, also in counting:  # one notebook may have been cut into several files
        for exercise, mark in also.marks.items():
            if mark.source and not row.marks[exercise].source:
                row.marks[exercise] = mark
                row.notes.append(_("Exercise {1} was taken from {2}.", exercise, other.name))
    row.notes += [f"{file.name}: {note}" for note in outcome.notes]
    row.warnings += [f"{file.name}: {warning}" for warning in outcome.warnings]
    row.remarks += [outcome.remarks] if outcome.remarks else []
    if best in late:
        row.late = lateness.on_moodle(row.student) or "yes"
    if len(counting) > 1 and all_run:
        totals = _totals(counting, sheet)
        row.warn(_("{1} files: {2}. The best counts: {3}.", len(counting), totals, file.name))
    if late and on_time and all_run:
        _weigh_late(row, sheet, best, on_time, late)


def _earned(outcome: Outcome, sheet: Sheet) -> float:
    return sum(task.points for task in sheet.tasks if outcome.marks[task.number].passed)


def _best(copies: list[Graded], sheet: Sheet) -> Graded:
    def merit(pair: Graded) -> tuple[float, int]:
        return _earned(pair[1], sheet), sum(m.passed is None for m in pair[1].marks.values())

    return max(copies, key=merit)


def _totals(copies: list[Graded], sheet: Sheet) -> str:
    return ", ".join(f"{f.name} ({number(_earned(outcome, sheet))})" for f, outcome in copies)


def _weigh_late(
    row: Row, sheet: Sheet, best: Graded, on_time: list[Graded], late: list[Graded]
) -> None:
    """While a late copy may be better and awaits a decision, the marks at stake are empty."""
    counted = best[1]._replace(marks=dict(row.marks))
    waiting = [
        (file, outcome)
        for file, outcome in late
        if file.digest not in row.student.accepted
        and lateness.may_be_better(outcome, counted, sheet.tasks)
    ]
    row.late_copies += [file.digest for file, _outcome in waiting or late]
    both = f"On time: {_totals(on_time, sheet)}. Late: {_totals(late, sheet)}."
    if not waiting:
        row.flags.append(f"{both} {best[0].name} counts.")
        return
    row.undecided = True
    row.flags.append(f"{both} Type {lateness.ACCEPT} or {lateness.REFUSE} in the column 'late'.")
    for file, outcome in waiting:
        for task in sheet.tasks:
            old, new = counted.marks[task.number], outcome.marks[task.number]
            if task.written and new.source.split() not in ([], old.source.split()):
                row.remarks.append(f"{file.name}, {task.number}:\n\n{new.source}")
            if new.passed != old.passed:
                reason = _("Waiting for a decision on the late copy.")
                row.marks[task.number] = Mark(None, reason, old.source)


def _held_back(row: Row, file: File, outcome: Outcome, sheet: Sheet) -> Outcome:
    """An exam that is not the student's own variant earns nothing until the instructor says so."""
    owners = [f"{v.name} ({v.code})" for v in sheet.variants if v.code in file.variants]
    if owners:
        row.warn(
            _("{1} holds the variant of {2}, so it has no marks.", file.name, ", ".join(owners))
        )
    else:
        row.warn(_("{1} has lost the code of its variant, so it has no marks.", file.name))
    marks = {
        number: Mark(None, _("Held back. For the file's own numbers: {1}", m.reason), m.source)
        if m.reason
        else Mark(None, _("Held back."))
        for number, m in outcome.marks.items()
    }
    return outcome._replace(marks=marks)


def _without_a_file(row: Row, sheet: Sheet, task: Task, unplaced: _Unplaced) -> Mark:
    """0, unless the notebook may be among the files that are unread or have no owner."""
    if task.number in row.student.carried:
        return row.student.carried[task.number]
    if sheet.on_paper:
        return Mark(None, _("The answer is on paper."))
    if sheet.stem in unplaced.stems or unplaced.damaged:
        return Mark(None, _("Waiting for the files whose owner is in doubt."))
    if sheet.stem in unplaced.of_groups:
        return Mark(None, _("This may have been handed in by a group."))
    if not row.files:
        return Mark(False, _("Nothing was handed in."))
    unread = any(file.damaged for file in row.files) or not any(f.sheets for f in row.files)
    reason = _("No readable copy of {1}.ipynb was handed in.", sheet.stem)
    return Mark(None if unread else False, reason)


def _add_up(row: Row, tasks: list[Task], excused_on_canvas: bool) -> None:
    typed, shown = row.student.by_hand, row.student.shown
    out_of = sum(task.points for task in tasks)
    points_changed = bool(shown) and shown[-1]["out of"] != number(out_of)

    def worth(name: str) -> float:
        points, flags = by_hand.worth(row.student, name, row.bases[name], points_changed)
        row.flags += flags
        return points

    for task in tasks:
        mark, name = row.marks[task.number], column(task)
        row.bases[name] = by_hand.basis(task.points, [mark], task.number not in row.unread)
        points = None if mark.passed is None and task.points else task.points * bool(mark.passed)
        if name in typed:
            points = None if typed[name] == EXCUSED else worth(name)
            if points and points > task.points:
                row.warnings.append(
                    f"{points:g} for {task.number}, which is out of {task.points:g}."
                )
        row.points[task.number] = points
    marks = [row.marks[task.number] for task in tasks]
    row.bases["total"] = by_hand.basis(out_of, marks, not row.unread)
    due = [task for task in tasks if typed.get(column(task)) != EXCUSED]
    known = [points for points in row.points.values() if points is not None]
    row.total = round(sum(known), 6) if len(known) == len(due) and not row.undecided else None
    due_out_of = sum(task.points for task in due)
    if typed.get("total", EXCUSED) != EXCUSED:
        row.warn(_("The total was set by hand; the marks add up to {1}.", number(sum(known))))
        row.total = worth("total")
    elif "total" in typed or excused_on_canvas or (len(due) < len(tasks) and not due_out_of):
        row.total, row.excused = None, True
        row.notes.append(_("Excused from this assignment."))
    elif len(due) < len(tasks):
        spared = ", ".join(task.number for task in tasks if task not in due)
        row.notes.append(_("Excused from {1}. The total is scaled up from the rest.", spared))
        row.total = row.total and round(row.total * out_of / due_out_of, 4)
    row.late = lateness.CHOOSE if row.undecided else typed.get("late", row.late)
