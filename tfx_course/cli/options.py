"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tfx_lib.editions.phrasebook import LANGUAGES

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
LANGUAGE = click.option(
    "--language",
    default="en",
    show_default=True,
    type=click.Choice(list(LANGUAGES)),
    help="English, or model-translated Chinese.",
)
SEED = click.IntRange(0, 2**32 - 1)

beam = click.option(
    "--beam",
    type=click.IntRange(1, 100),
    metavar="N",
    help="The beam size; 1 is greedy. Default: 1 for dates, 8 for a model trained on PAIRS.",
)


def file_layout(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to read PAIRS, named as the arguments of `read_pairs`."""
    columns = click.option(
        "--columns",
        metavar="SOURCE,TARGET",
        callback=lambda _, __, text: text and _columns(text),
        help="Two columns of PAIRS, by name or counted from 1. Default: 1,2.",
    )
    header = click.option(
        "--header/--no-header",
        default=None,
        help="Whether PAIRS starts with column names. Default: if they look like names.",
    )
    delimiter = click.option(
        "--delimiter",
        metavar="CHARACTER",
        callback=lambda _, __, text: "\t" if text in ("tab", r"\t") else text,
        help="What separates the columns, such as ';' or tab. Default: worked out.",
    )
    return columns(header(delimiter(command)))


def _columns(text: str) -> list[int | str]:
    return [int(part) if part.strip().isdecimal() else part.strip() for part in text.split(",")]
