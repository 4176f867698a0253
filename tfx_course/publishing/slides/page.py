"""A lecture's slides as one HTML page."""

from pathlib import Path
from typing import Any

import jinja2
import pygments
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tfx_course.chapters import prose
from tfx_course.publishing.slides.lecture import Slide
from tfx_lib.editions.phrasebook import LANGUAGES, Phrasebook

WEB = Path(__file__).parent / "web"


def _formula(tex: str, options: dict[str, Any]) -> str:
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(escape(tex))


def _code(source: str) -> Markup:
    colours = HtmlFormatter(nowrap=True, noclasses=True, style="a11y-high-contrast-light")
    return Markup(pygments.highlight(source, PythonLexer(), colours).rstrip())


def _viewer(viewer: dict[str, Any], words: Phrasebook) -> str:
    """The viewer's own page, laid out for a wide screen."""
    from tfx_lib.viz import pages  # here, because it loads Keras

    style, script = ((WEB / f"framed.{kind}").read_text("utf-8") for kind in ("css", "js"))
    added = f'<style>{style}</style><script type="module">{script}</script></html>'
    page = pages.page(viewer, words).replace("<main ", f'<main class="is-{viewer["name"]}" ', 1)
    return page.removesuffix("</html>") + added


_MARKDOWN = MarkdownIt().enable("table")
_MARKDOWN.use(dollarmath_plugin, double_inline=True, allow_labels=False, renderer=_formula)
for _rule in ("link_open", "link_close"):  # a link is written for the chapter's folder
    _MARKDOWN.add_render_rule(_rule, lambda *_: "")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(
    markdown=lambda text: Markup(_MARKDOWN.render(text)),
    inline=lambda text: Markup(_MARKDOWN.renderInline(text)),
    spaced=prose.spaced,
    code=_code,
    viewer=_viewer,
)


def render(name: str, slides: list[Slide], words: Phrasebook) -> str:
    return _TEMPLATES.get_template("deck.html").render(
        name=name, slides=slides, words=words, shared=words.shared, tag=LANGUAGES[words.language]
    )
