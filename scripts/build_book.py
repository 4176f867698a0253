"""Build the book into FOLDER/_build/html, with the Chinese edition under zh/."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from tfx_course.chapters import writing
from tfx_course.publishing import slides
from tfx_course.publishing.languages import BOTH_VARIABLE
from tfx_lib._support.files import BOOK


def start(source: Path, out: Path) -> subprocess.Popen[bytes]:
    command = [Path(sys.executable).with_name("jupyter-book"), "build", source, "--all"]
    command += ["--warningiserror", "--keep-going", "--quiet", "--path-output", out]
    return subprocess.Popen(command, env=os.environ | {BOTH_VARIABLE: "1"})  # type: ignore[arg-type]


@click.command(help=__doc__)
@click.argument("folder", default=BOOK, type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name, start(BOOK, folder) as english:
        source = Path(name)
        writing.write(source, "zh")
        with start(source, source) as chinese:
            if any([chinese.wait(), english.wait()]):
                raise click.ClickException("the build failed")
        site = folder / "_build" / "html"
        if (decks := site / "zh" / slides.FOLDER).is_dir():  # from an earlier `make slides`
            shutil.move(decks, source / "_build" / "html")
        shutil.rmtree(site / "zh", ignore_errors=True)
        shutil.move(source / "_build" / "html", site / "zh")
    slides.link(site)
    click.echo(f"English: {site / 'index.html'}\nChinese: {site / 'zh' / 'index.html'}")


if __name__ == "__main__":
    main()
