"""The command that grades what a class handed in."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tfx_course.cli.locking import alone_with
from tfx_course.cli.options import FILE
from tfx_course.cli.teaching import printable, require_extra, tell
from tfx_lib._support.files import check_writable

if TYPE_CHECKING:
    from tfx_course.classroom.assignment import Task
    from tfx_course.classroom.gradebook.rows import Row
    from tfx_course.classroom.identity.submissions import File


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@click.argument("submissions", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--roster", type=FILE, help="The class list, as CSV. It is remembered.")
@click.option("--dry-run", is_flag=True, help="Show who handed in what. Run and write nothing.")
@click.option(
    "--owner",
    "owners",
    nargs=2,
    multiple=True,
    metavar="FILE STUDENT",
    help="Say whose a file is: a name, an id or 'nobody'. It is remembered. May be repeated.",
)
@click.option("--late", is_flag=True, help="Record the files that are new in this run as late.")
@click.option(
    "--out-of",
    type=click.FloatRange(0.01, 1_000_000),
    metavar="POINTS",
    help="What the assignment is worth in Canvas or Moodle, if the roster does not say. "
    "It is remembered.",
)
@click.option(
    "--canvas-column",
    metavar="NAME",
    help="Which assignment of Canvas's gradebook this is. It is remembered.  [default: DIR's name]",
)
@click.option("--again", is_flag=True, help="Also grade the files that have not changed.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Notebooks graded at once.  [default: one a core, as memory allows]",
)
@click.option(
    "--time-limit",
    default=30,
    show_default=True,
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    help="Processor time for each cell and each test.",
)
@click.option(
    "--unconfined",
    is_flag=True,
    help="Run the students' code with your own rights, where this system cannot confine it.",
)
def grade(
    folder: Path,
    submissions: Path | None,
    roster: Path | None,
    dry_run: bool,
    owners: tuple[tuple[str, str], ...],
    late: bool,
    out_of: float | None,
    canvas_column: str | None,
    again: bool,
    jobs: int | None,
    time_limit: int,
    unconfined: bool,
) -> None:
    """Add a folder, a zip or one notebook to the gradebook.

    DIR is the folder that assign wrote. It gets grades.csv, feedback, and files to upload. With no
    SUBMISSIONS, these are brought up to date with your edits of grades.csv. Each notebook runs
    confined to an empty folder, with no network.
    """
    require_extra()
    from tfx_course.classroom import assignment
    from tfx_course.classroom.gradebook import record
    from tfx_course.classroom.gradebook.collecting import Round
    from tfx_course.classroom.identity import groups
    from tfx_course.classroom.marking.verdicts import speaking

    sheets = assignment.load(folder)
    if submissions and folder.resolve().is_relative_to(submissions.resolve()):
        raise ValueError(
            f"{submissions} holds the assignment itself; give the students' own folder"
        )
    on_paper = sheets[0].on_paper
    if submissions and on_paper:
        raise ValueError(f"{folder} is an exam on paper; give no SUBMISSIONS, and type the marks")
    if not submissions and (again or late):
        raise click.UsageError("--again and --late need SUBMISSIONS")
    if out_of and math.isnan(out_of):
        raise click.UsageError("--out-of needs a number")
    context = click.get_current_context()
    context.with_resource(speaking(sheets[0].language))
    if not dry_run:
        check_writable(folder / "grades.csv")
        refusal = f"another run is grading into {folder}; wait for it to end"
        context.with_resource(alone_with(folder / ".grading.lock", refusal))
    this = Round(folder, sheets)
    if this.book.recovered:
        tell(f"{this.book.recovered}, so its last good copy, {record.COPY}, is used.")
        if not dry_run:
            this.mend()
    this.receive(submissions, roster, owners, late, tell)
    this.scale(canvas_column, out_of)
    if not this.book.students and not this.book.files:
        wanted = "--roster" if on_paper else "SUBMISSIONS"
        raise click.UsageError(f"nothing has been graded in {folder} yet; give {wanted}")
    if not dry_run:
        this.grade(jobs or _default_jobs(), time_limit, again, not unconfined)
    rows = this.rows()
    tasks = assignment.tasks_of(sheets)
    for row in rows:
        score = _score(row, tasks, on_paper)
        summary = "; ".join(map(_described, row.files)) or "nothing handed in"
        summary = "on paper" if on_paper else summary
        score += f" ({summary})" * (not row.files and not row.student.carried)
        score += " (late)" * (row.late not in ("", "no") and not row.undecided)
        click.echo(printable(f"{row.name}: {summary if dry_run else score}"))
    try:
        if not dry_run:
            this.write(rows, tell)
            click.echo(f"wrote {folder / 'grades.csv'} and {folder / 'feedback'}")
    finally:
        if of_groups := groups.files(this.book):
            tell(
                f"These seem to be the work of groups: {'; '.join(f.name for f in of_groups)}. "
                "A file counts for one student. Type the other members' marks in grades.csv."
            )
        _warn(rows, this.book.in_doubt, dry_run)


def _score(row: "Row", tasks: list["Task"], on_paper: bool) -> str:
    from tfx_course.classroom.gradebook.rows import column

    out_of = sum(task.points for task in tasks)
    if row.excused:
        return "excused"
    if row.total is not None:
        return f"{row.total:g} of {out_of:g}"
    if row.undecided:
        return "awaits your choice between two copies"
    empty = [
        t for t in tasks if row.points[t.number] is None and column(t) not in row.student.by_hand
    ]
    if on_paper or all(task.written and row.marks[task.number].source for task in empty):
        so_far = sum(points or 0 for points in row.points.values())
        numbers = ", ".join(task.number for task in empty)
        return f"{so_far:g} of {out_of:g} so far; awaits your mark for {numbers}"
    return "not graded"


def _described(file: "File") -> str:
    evidence = [f"{file.stamp.platform} {file.stamp.account}"] if file.stamp else []
    evidence += [f"signed {file.signature}" if file.signature else "unsigned"] * bool(file.digest)
    evidence += ["late"] * file.late + [file.problem] * bool(file.problem)
    return f"{file.name} ({', '.join(evidence)})"


def _warn(rows: list["Row"], in_doubt: list["File"], dry_run: bool) -> None:
    for row in rows:
        for warning in row.warnings + row.flags:
            tell(f"{row.name}: {warning}")
    guessed = [
        row.name
        for row in rows
        if any(f.sheets and not (f.signature or f.stamp or f.chosen) for f in row.files)
    ]
    if guessed:
        tell(f"Have unsigned work, placed by its path alone: {'; '.join(guessed)}")
    if carried := [row.name for row in rows if row.student.carried and not row.files]:
        tell(f"Kept from the earlier grades.csv, with no files: {'; '.join(carried)}")
    if waiting := sum(row.total is None and not row.excused for row in rows) * (not dry_run):
        tell(f"Rows with no total yet: {waiting}. Their notes in grades.csv say why.")
    for file in in_doubt:
        tell(f"In doubt: {_described(file)}: {file.doubt}")
    if in_doubt:
        tell(f'Those count for nobody until you add --owner "{in_doubt[0].name}" STUDENT.')


def _default_jobs() -> int:
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, psutil.virtual_memory().available // 10**9))  # 1 GB a notebook
