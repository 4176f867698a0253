"""The command that writes an assignment."""

import math
from pathlib import Path

import click

from tfx_course.cli.options import FILE, LANGUAGE, SEED
from tfx_course.cli.teaching import require_extra, tell


def _points(texts: tuple[str, ...]) -> dict[str, float]:
    points = {}
    for text in texts:
        number, _, value = text.partition("=")
        try:
            points[number.strip()] = float(value)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not of the form 3.1=2") from None
        if not 0 <= float(value) < math.inf:
            raise click.BadParameter(f"points must be 0 or more, not {value}")
    return points


@click.command()
@click.argument("what", nargs=-1, required=True, metavar="CHAPTER...")
@click.option("--out", required=True, type=Path, metavar="DIR", help="A new folder to write.")
@click.option("--seed", type=SEED, help="Draws the same numbers again.  [default: a new one]")
@click.option(
    "--points",
    multiple=True,
    metavar="EXERCISE=N",
    callback=lambda _, __, texts: _points(texts),
    help="What an exercise is worth, if not 1, as in 3.5=2. May be repeated.",
)
@LANGUAGE
@click.option("--exam", is_flag=True, help="One notebook, with no hints and no checks.")
@click.option("--paper", is_flag=True, help="An exam to print, with a marking scheme.")
@click.option("--roster", type=FILE, help="The class list, as CSV: an exam for each student.")
def assign(
    what: tuple[str, ...],
    out: Path,
    seed: int | None,
    points: dict[str, float],
    language: str,
    exam: bool,
    paper: bool,
    roster: Path | None,
) -> None:
    """Write an assignment and its answer key.

    Each CHAPTER is a chapter (2, capstone), one exercise (2.3, C.1), a chapter's open question
    (2.Q), its quick questions (2.quiz, or 2.Q1 for one) or your own notebook (extra.ipynb). Hand
    out DIR/release and nothing else: the rest of DIR holds the answers.
    """
    if roster and not (exam or paper):
        raise click.UsageError("--roster needs --exam or --paper; for homework, give it to grade")
    require_extra(*["sphinx-mathjax-offline"] * paper)
    from tfx_course.classroom.assigning import writing
    from tfx_course.classroom.identity.roster import read

    form = "paper" if paper else "exam" if exam else "homework"
    students = read(roster, tell) if roster else []
    for sheet in writing.assign(
        list(what), out, seed, language, points, tell, form=form, students=students
    ):
        numbers = " ".join(task.number + " (written)" * task.written for task in sheet.tasks)
        name = "papers.html" if paper else "" if roster else f"{sheet.stem}.ipynb"
        each = f" (a variant for each student, {len(students)} in all)" * bool(roster)
        click.echo(f"{out / 'release' / name}{each}: {numbers}")
    click.echo(f"answer key: {out / 'key'}")
    if (out / "quiz").is_dir():
        click.echo(f"quick questions for Moodle and Canvas: {out / 'quiz'}")
