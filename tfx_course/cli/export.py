"""The command that turns a translator into a web page."""

from pathlib import Path

import click

from tfx_course.cli.options import FILE
from tfx_lib._support.files import replacing
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import Phrasebook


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
        from tfx_lib.viz.live import viewer_of
        from tfx_lib.viz.pages import page

        viewer, words = viewer_of(Translator.load(model), text), Phrasebook()
        fallback = pictures.still(viewer, words)["text/html"]
        draft.write_text(page(viewer, words, fallback), encoding="utf-8")
    click.echo(f"saved {out}")
