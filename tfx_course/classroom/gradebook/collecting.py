"""One run of `tfx-lib grade`: what it adds to the gradebook, and in which order."""

import copy
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from tfx_course.classroom.assignment import Sheet, tasks_of
from tfx_course.classroom.gradebook import doubting, lateness, record, reports, table
from tfx_course.classroom.gradebook.record import Gradebook, Student, outcome_key
from tfx_course.classroom.gradebook.rows import Row, rows
from tfx_course.classroom.identity import groups, owners, roster
from tfx_course.classroom.identity.submissions import collect
from tfx_course.classroom.platforms import scales
from tfx_lib._support.progress import Report


@dataclass
class Round:
    """The gradebook with this run's files and owners in it. `receive` saves nothing."""

    folder: Path
    sheets: list[Sheet]

    def __post_init__(self) -> None:
        self.saved = record.load(self.folder)
        doubting.doubt(self.saved, self.sheets)
        self.book: Gradebook = copy.deepcopy(self.saved)
        variants = [variant for sheet in self.sheets for variant in sheet.variants if variant.code]
        if not self.book.students:  # the class for which an exam was set
            for v in copy.deepcopy(variants):
                self.book.add(
                    Student(v.name, v.id, v.logins, v.accounts, True, v.worksheet, variant=v.code)
                )
        self.private = [self.folder.resolve()]  # what no notebook may read
        self.unedited = {s: (s.by_hand, s.marked, s.accepted) for s in self.book.students}
        self._take_edits()
        if any(student.by_hand for student in self.book.students):
            rows(self.book, self.sheets)  # gives a basis to marks that have none, before new work

    def receive(
        self,
        submissions: Path | None,
        class_list: Path | None = None,
        chosen: tuple[tuple[str, str], ...] = (),
        late: bool = False,
        report: Report = lambda message: None,
    ) -> None:
        before, new = list(self.book.files), []
        if class_list:
            roster.enrol(self.book, roster.read(class_list, report))
            self.book.canvas_columns = roster.assignments(class_list) or self.book.canvas_columns
        if submissions:
            self.private.append(submissions.resolve())
            accounts = {s.accounts["canvas"] for s in self.book.students if "canvas" in s.accounts}
            new = owners.receive(self.book, collect(submissions, self.sheets, accounts))
        owners.identify(self.book)
        groups.doubt(self.book)
        for name, owner in chosen:
            owners.choose(self.book, name, owner)
        owners.identify(self.book)  # one answer can settle other doubts
        groups.doubt(self.book)
        lateness.record(self.book, before, new, late)

    def scale(self, canvas_column: str | None, out_of: float | None) -> None:
        scales.choose(self.book, self.folder.resolve().name, canvas_column, out_of)

    def mend(self) -> None:
        """Put the copy in the place of a damaged gradebook, which is kept."""
        if (self.folder / record.FILE).exists():
            reports.keep(self.folder, [record.FILE])
        record.save(self.folder, self.saved)

    def grade(self, jobs: int, seconds: float, again: bool = False, confined: bool = True) -> None:
        """Grade what has changed. Each outcome is saved at once, so no later run redoes it."""
        work = {}
        for file in self.book.files:
            for sheet in self.sheets:
                known = self.book.outcomes.get(key := outcome_key(file, sheet.stem))
                cut_short = known and known.stopped_at is not None and known.stopped_at < seconds
                if file.cells and sheet.stem in file.sheets and (again or cut_short or not known):
                    if not sheet.variants:
                        work[key] = sheet, file.cells
                    elif len(file.variants) == 1:  # `rows` asks whether it is its owner's
                        work[key] = sheet.as_variant(*file.variants), file.cells
        if not work:
            return
        from tfx_course.classroom.marking import grading  # only a run that grades needs the checks

        with closing(grading.grade(work, jobs, seconds, confined, self.private)) as outcomes:
            for key, outcome in tqdm(outcomes, "grading", len(work), unit="notebook"):
                self.book.outcomes[key] = self.saved.outcomes[key] = outcome
                record.save(self.folder, self.saved)

    def rows(self) -> list[Row]:
        """The rows, with any edit that was made to the table during this run."""
        if self._table() != self.table_read:
            self._take_edits()
        return rows(self.book, self.sheets)

    def write(self, found: list[Row], report: Report) -> None:
        reports.write(self.folder, self.sheets, self.book, found, self.table_read, report)

    def _take_edits(self) -> None:
        """Start from what was saved, so that an edit which is taken back during a run is gone."""
        for s, (by_hand, marked, accepted) in self.unedited.items():
            settled = {
                name: s.marked[name] for name in s.marked if s.by_hand[name] == by_hand.get(name)
            }
            s.by_hand, s.marked, s.accepted = dict(by_hand), settled | marked, dict(accepted)
            s.just_typed = {}
        self.table_read = self._table()
        table.take_edits(self.folder, self.book, tasks_of(self.sheets))

    def _table(self) -> bytes:
        path = self.folder / table.FILE
        return path.read_bytes() if path.is_file() else b""
