"""Write the lecture decks into FOLDER/_build/html, and link each from its chapter."""

from pathlib import Path

import click

from tfx_course.publishing import slides
from tfx_lib._support.files import BOOK


@click.command(help=__doc__)
@click.argument("folder", default=BOOK, type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    try:
        decks = slides.build(folder / "_build" / "html")
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    for parent in sorted({deck.parent for deck in decks}):
        click.echo(f"{sum(deck.parent == parent for deck in decks)} decks: {parent}")


if __name__ == "__main__":
    main()
