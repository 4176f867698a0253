"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from tfx_lib.text.tables import DELIMITERS, Row, read_table, read_utf8


class Table(NamedTuple):
    header: list[str]
    rows: list[Row]  # each as long as the header


def read(path: Path, known: Callable[[list[str]], int], wanted: str) -> Table:
    """The table under the row in which `known` counts the most column names."""
    with path.open("rb") as file:
        if file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(f"{path} is a workbook; save it as CSV UTF-8")
    readings = []
    for delimiter in reversed(DELIMITERS):
        try:
            rows = read_table(path, delimiter, report=lambda message: None)[0]
        except ValueError:
            continue
        for i, row in enumerate(rows[:20]):
            ragged = sum(any(below.cells[len(row.cells) :]) for below in rows[i:])
            readings.append(((known(row.cells), len(row.cells), -ragged, -i), rows[i:]))
    score, rows = max(readings, key=lambda reading: reading[0], default=((0,), []))
    if not score[0]:
        # Cut at the wrong separator, a sound file seems to have faults of quoting.
        outside_quotes = re.sub(r'"[^"\n]*"', "", read_utf8(path))
        separator = max(reversed(DELIMITERS), key=outside_quotes.count)
        rows = read_table(path, separator, report=lambda message: None)[0]
        first = ", ".join(map(repr, rows[0].cells[:12])) if rows else "nothing"
        raise ValueError(
            f"{path} has no row of column names that are known: {wanted}. It has {first}"
        )
    header, width = rows[0].cells, len(rows[0].cells)
    rows = [row for row in rows[1:] if row.cells != header]
    return Table(header, [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows])


def write(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(str(cell)) for cell in row] for row in rows)
    return text.getvalue()


def _as_text(value: str) -> str:
    """A spreadsheet runs a field that starts like a formula, unless an apostrophe comes first."""
    if re.fullmatch(r"-[\d.]*", value):
        return value
    # Where Excel splits on semicolons, each starts a field.
    return re.sub(r"(^|;)(?=\s*[-=+@])", r"\1'", re.sub(r"[\x00-\x1f]", " ", value))


def as_typed(cell: str) -> str:
    """A cell's text without those apostrophes, and with its spaces evened."""
    return " ".join(
        re.sub(r"(^|;)'(?=\s*[-=+@])", r"\1", re.sub(r"[\x00-\x1f]", " ", cell)).split()
    )


def number(points: float | None) -> str:
    return "" if points is None else f"{points:g}"


def as_number(cell: str) -> float | None:
    """A number that has a decimal point or comma, or else None."""
    found = re.fullmatch(r"\+?(?:\d+[.,]?\d*|[.,]\d+)", cell.lstrip("'"))
    return float(found[0].replace(",", ".")) if found else None
