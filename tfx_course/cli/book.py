"""The command that writes out the course."""

from pathlib import Path

import click

from tfx_course.chapters.writing import write
from tfx_course.cli.options import LANGUAGE


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@LANGUAGE
def course(folder: Path, language: str) -> None:
    """Write the chapters and the book's config into DIR.

    A file that is already there is never replaced. For a fresh copy of one, move it away and
    run this again.
    """
    written, kept = write(folder, language)
    for path in kept:
        click.echo(f"kept {path}: it differs from the course's copy")
    click.echo(f"wrote {len(written)} file{'' if len(written) == 1 else 's'} into {folder}")
    click.echo(f"Start with {folder / 'chapters' / 'welcome.ipynb'}")
