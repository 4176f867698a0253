"""What the assignment is worth on a platform, and which column of Canvas's gradebook is its own."""

import re

from tfx_course.classroom.gradebook.record import Gradebook
from tfx_course.classroom.gradebook.spreadsheets import as_number
from tfx_course.classroom.identity.names import words


def choose(book: Gradebook, title: str, column: str | None, out_of: float | None) -> None:
    """Remember the instructor's word, and find the column that is named after the folder."""
    if column is not None:
        found = _columns_called(book, column)
        if len(found) > 1:
            raise ValueError(f"--canvas-column: say which of {listed(found)}")
        if not words(column) or not (found or out_of or book.out_of):
            raise ValueError(
                f"--canvas-column: the roster has no assignment called {column!r}; it has "
                f"{listed(list(book.canvas_columns)) or 'none'}. For a new one, add --out-of POINTS"
            )
        book.canvas_column = found[0] if found else column
    elif book.canvas_column not in book.canvas_columns:
        number = re.search(r"\(\d+\)$", book.canvas_column)  # which outlasts a change of title
        found = [name for name in book.canvas_columns if number and name.endswith(number[0])]
        found = found or _columns_called(book, book.canvas_column or title)
        book.canvas_column = found[0] if len(found) == 1 else book.canvas_column
    if out_of:
        for platform, own in (("Canvas", _in_export(book)), ("Moodle", _in_worksheet(book))):
            if own and own != out_of:
                raise ValueError(
                    f"--out-of: the roster says that the assignment is worth {own:g} in {platform}."
                    " If that has changed, export it again and give it with --roster"
                )
        book.out_of = out_of


def on_canvas(book: Gradebook) -> float | None:
    """None also while the export has assignments and any of them may be this one."""
    if book.canvas_columns and not book.canvas_column:
        return None
    return _in_export(book) or book.out_of


def on_moodle(book: Gradebook) -> float | None:
    return _in_worksheet(book) or book.out_of


def listed(columns: list[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _in_export(book: Gradebook) -> float | None:
    return book.canvas_columns.get(book.canvas_column)


def _in_worksheet(book: Gradebook) -> float | None:
    found = {as_number(s.worksheet.get("Maximum grade", "")) for s in book.students} - {None}
    return found.pop() if len(found) == 1 else None


def _columns_called(book: Gradebook, name: str) -> list[str]:
    """Canvas ends the title of a column with the assignment's number in brackets."""
    if name in book.canvas_columns:
        return [name]
    wanted = "".join(words(name))
    return [c for c in book.canvas_columns if "".join(words(c)[:-1]) == wanted]
