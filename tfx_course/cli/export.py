"""The command that turns a translator into a web page."""

from pathlib import Path

import click

from tfx_course.cli.options import FILE
from tfx_lib._support.files import replacing


@click.command()
@click.argument("model", type=FILE)
@click.option("--out", required=True, type=Path, metavar="PAGE.html", help="The file to write.")
@click.option("--text", help="The text that the page starts with.")
def export(model: Path, out: Path, text: str | None) -> None:
    """Write MODEL as one web page that runs it, with no server."""
    if out.suffix != ".html":
        raise ValueError(f"the page's file name must end in .html, and {out} does not")
    with replacing(out) as draft:
        from tfx_lib.translation.translator import Translator
        from tfx_lib.viz.live import translator_page

        draft.write_text(translator_page(Translator.load(model), text), encoding="utf-8")
    click.echo(f"saved {out}")
