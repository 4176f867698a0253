"""Laying the bound book out in Chromium, checking it, and printing it."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page
from pypdf import PdfReader, PdfWriter
from pypdf.generic import Fit

_MOST_PRINTINGS = 4


@contextmanager
def opened(browser: Browser, book: str) -> Iterator[Page]:
    """The book in a tab, with its formulas typeset and its fonts loaded."""
    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
        path = Path(folder, "book.html")
        path.write_text(book, encoding="utf-8")
        page.emulate_media(media="print")
        page.goto(path.as_uri(), timeout=0)
        page.evaluate("layOut()")
        yield page


def faults(page: Page) -> list[str]:
    """A line for each thing that is cut off, glyph that no font has, and link to nowhere."""
    return page.evaluate("findFaults()")


def numbered(page: Page) -> PdfWriter:
    """The PDF, printed until the page numbers in its text are right.

    Chromium's CSS cannot ask which page an anchor is on, but its PDF says so for a link's target.
    """
    for _ in range(_MOST_PRINTINGS):
        pdf = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True, print_background=True)))
        places = {
            anchor.removeprefix("/"): (pdf.get_destination_page_number(place) or 0, place.top)
            for anchor, place in pdf.named_destinations.items()
        }
        numbers = {anchor: index + 1 for anchor, (index, _) in places.items()}
        if not page.evaluate("fillInPages", numbers):
            return _with_bookmarks(pdf, page.evaluate("listContents()"), places)
    raise ValueError(f"the page numbers still change after {_MOST_PRINTINGS} printings")


def _with_bookmarks(pdf: PdfReader, contents: list[Any], places: dict[str, Any]) -> PdfWriter:
    """Chromium makes bookmarks only for a tagged PDF, which is over three times as large."""
    book = PdfWriter(pdf, incremental=True)
    book.page_mode = "/UseOutlines"
    latest: dict[int, Any] = {}
    for level, title, anchor in contents:
        index, top = places[anchor]
        latest[level] = book.add_outline_item(
            title=title,
            page_number=index,
            parent=latest.get(level - 1),
            fit=Fit.xyz(top=top),
            is_open=level == 0,
        )
    return book
