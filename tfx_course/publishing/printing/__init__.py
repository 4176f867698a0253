"""One edition of the built site as one PDF. It needs Playwright and pypdf; the site does not."""

from collections.abc import Collection
from pathlib import Path

from playwright.sync_api import Browser

from tfx_course.publishing.printing import binding, press
from tfx_lib._support.files import replacing
from tfx_lib.editions.phrasebook import Phrasebook

_NAVIGATION = '<nav class="bd-links'


def write(browser: Browser, site: Path, language: str, only: Collection[str] = ()) -> Path:
    """Print the edition in the folder `site`, or `only` some of its pages, into that folder."""
    path = site / f"transformer-step-by-step-{language}.pdf"
    with press.opened(browser, binding.bind(site, Phrasebook(language), only)) as page:
        if faults := press.faults(page):
            raise ValueError("\n  ".join([f"{path.name} was not written:", *faults]))
        book = press.numbered(page)
    with replacing(path) as draft:
        book.write(draft)
    return path


def offer(pdf: Path, language: str) -> None:
    """Link the PDF from each page's sidebar. Building the site again takes the links away."""
    words = Phrasebook(language)
    text = words.shared("site", "The whole book (PDF)")
    link = f'<a class="tfx-pdf" href="../{pdf.name}">{text}</a>'
    for path in pdf.parent.glob("chapters/*.html"):
        page = path.read_text(encoding="utf-8").replace(link, "")
        with replacing(path) as draft:
            draft.write_text(page.replace(_NAVIGATION, link + _NAVIGATION, 1), encoding="utf-8")
