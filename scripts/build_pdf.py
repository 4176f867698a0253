"""Print each edition of the book in FOLDER/_build/html as one PDF, and link it from the pages."""

import os
import shutil
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from tfx_course.publishing import EDITIONS, printing
from tfx_lib._support.files import BOOK


@click.command(help=__doc__)
@click.argument("folder", default=BOOK, type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    site = folder / "_build" / "html"
    editions = {language: site / edition for language, edition in EDITIONS.items()}
    if not all((edition / "chapters/welcome.html").is_file() for edition in editions.values()):
        raise click.ClickException(f"{site} does not hold both editions: run make book first")
    if not (program := shutil.which(os.environ.get("CHROMIUM") or "chromium")):
        raise click.ClickException("install Chromium, or set CHROMIUM to the path of it or Chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        for language, edition in editions.items():
            try:
                pdf = printing.write(browser, edition, language)
            except ValueError as error:
                raise click.ClickException(str(error)) from None
            printing.offer(pdf, language)
            click.echo(pdf)


if __name__ == "__main__":
    main()
