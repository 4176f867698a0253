"""One run of `tfx-lib grade`: what it adds to the gradebook, and in which order."""

import copy
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from tfx_lib._support.progress import Report
from tfx_lib.classroom import doubting, gradebook, identity, reports, roster, table
from tfx_lib.classroom.assignment import Sheet, tasks_of
from tfx_lib.classroom.gradebook import Gradebook, Student, outcome_key
from tfx_lib.classroom.rows import Row, rows
from tfx_lib.classroom.submissions import File, collect


@dataclass
class Round:
    """The gradebook with this run's files and owners in it. Only `grade` and `write` save."""

    folder: Path
    sheets: list[Sheet]

    def __post_init__(self) -> None:
        self.saved = gradebook.load(self.folder)
        doubting.doubt(self.saved, self.sheets)
        self.book: Gradebook = copy.deepcopy(self.saved)
        variants = [variant for sheet in self.sheets for variant in sheet.variants if variant.code]
        if not self.book.students:  # the class for which an exam was set
            for v in copy.deepcopy(variants):
                self.book.add(
                    Student(v.name, v.id, v.logins, v.accounts, True, v.worksheet, variant=v.code)
                )
        self.new: list[File] = []
        self.table_read = self._table()
        table.take_edits(self.folder, self.book, tasks_of(self.sheets))

    def receive(
        self,
        submissions: Path | None,
        class_list: Path | None = None,
        owners: tuple[tuple[str, str], ...] = (),
        late: bool = False,
    ) -> None:
        if class_list:
            roster.enrol(self.book, roster.read(class_list))
        if submissions:
            accounts = {s.accounts["canvas"] for s in self.book.students if "canvas" in s.accounts}
            self.new = identity.receive(self.book, collect(submissions, self.sheets, accounts))
        for file in self.new:
            file.late = file.late or late
        identity.identify(self.book)
        for name, owner in owners:
            identity.choose(self.book, name, owner)
        identity.identify(self.book)  # one answer can settle other doubts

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
        from tfx_lib.classroom import grading  # only a run that grades needs the checks

        with closing(grading.grade(work, jobs, seconds, confined)) as outcomes:
            for key, outcome in tqdm(outcomes, "grading", len(work), unit="notebook"):
                self.book.outcomes[key] = self.saved.outcomes[key] = outcome
                gradebook.save(self.folder, self.saved)

    def rows(self) -> list[Row]:
        """The rows, with any edit that was made to the table during this run."""
        if self._table() != self.table_read:
            self.table_read = self._table()
            table.take_edits(self.folder, self.book, tasks_of(self.sheets))
        found = rows(self.book, self.sheets)
        for row in found:
            by_hand = [name for name in row.student.by_hand if name.startswith("exercise ")]
            if by_hand and any(file.sheets and file in self.new for file in row.files):
                row.warnings.append(f"New work, but your marks stand for {', '.join(by_hand)}.")
        return found

    def write(self, found: list[Row], report: Report) -> None:
        reports.write(self.folder, self.sheets, self.book, found, report)

    def _table(self) -> bytes:
        path = self.folder / table.FILE
        return path.read_bytes() if path.is_file() else b""
