"""The whole book as one HTML document: title page, contents, chapters, and the back."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import jinja2
import matplotlib
import yaml

from tfx_course.chapters import pages, setup_cell
from tfx_course.publishing.printing import chapters, folds
from tfx_lib import __version__
from tfx_lib._support.files import BOOK
from tfx_lib.editions.phrasebook import LANGUAGES, Phrasebook

WEB = Path(__file__).parent / "web"


def bind(site: Path, words: Phrasebook, only: Collection[str] = ()) -> str:
    read = chapters.read(site, only)
    entries = {chapter.name: folds.take(chapter, words) for chapter in read}
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(WEB), autoescape=True)
    return templates.get_template("book.html").render(
        config=yaml.safe_load(pages.translate(BOOK / "_config.yml", words)),
        version=__version__,
        address=setup_cell.address(),
        tag=LANGUAGES[words.language],
        said=_phrases(words),
        chapters=read,
        entries=entries,
        page_of=partial(folds.page_of, words=words),
        web=WEB.as_uri(),
        static=(site / "_static").resolve().as_uri(),
        # matplotlib's fonts are on every machine that builds the book, so lines break alike.
        fonts=Path(matplotlib.get_data_path(), "fonts", "ttf").as_uri(),
    )


def _phrases(words: Phrasebook) -> dict[str, str]:
    return {
        "contents": words.shared("site", "Contents"),
        "back": words.shared("site", "At the back"),
        "hints": words.shared("site", "Hints"),
        "solutions": words.shared("site", "Solutions and answers"),
        "code": words.shared("site", "Folded code"),
        "still": words.shared("site", "A still picture. On the site, this viewer is interactive."),
        "translated": words.shared("site", "This edition is model-translated."),
        "about": words.shared(
            "site",
            "This book is printed from a website whose chapters are notebooks. What the site folds "
            "is at the back: hints, solutions, answers, and the code that the text relies on. "
            "To check your answers, use the viewers, or read the code that draws the figures, "
            "open the site or the notebooks.",
        ),
    }
