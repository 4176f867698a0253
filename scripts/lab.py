"""Open your own copy of the course, my-course/, in JupyterLab. OPTIONS go to JupyterLab.

What you have saved in chapters/ comes along. No file is ever replaced or removed.
"""

import click

from tfx_course.chapters import own_copy
from tfx_lib._support.files import BOOK

FOLDER = BOOK / "my-course"


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def main(options: tuple[str, ...]) -> None:
    try:
        work = own_copy.make(FOLDER)
    except OSError as error:
        raise click.ClickException(f"cannot make {FOLDER}: {error}") from None
    for name, place in work.brought.items():
        beside = "" if place.name == name.name else ", beside a different one that was there"
        click.echo(f"Copied {name} to {place.relative_to(BOOK)}{beside}.", err=True)
    if work.chapters:
        names = " ".join(name.as_posix() for name in work.chapters)
        click.echo(
            f"Work that is saved in chapters/ has been copied to {FOLDER.name}/. "
            f"For a clean `git pull`, run: git checkout HEAD -- {names}",
            err=True,
        )
    click.echo(f"Your notebooks are in {FOLDER / 'chapters'}", err=True)
    from jupyterlab.labapp import main as jupyter_lab

    jupyter_lab([str(FOLDER / "chapters"), *options])


if __name__ == "__main__":
    main()
