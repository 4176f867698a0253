"""What Sphinx's search is given to index. web/finding.js shows its results."""

import re
from collections.abc import Iterator
from pathlib import Path

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.config import Config
from sphinx.search.zh import SearchChinese

from tfx_course.publishing import languages
from tfx_lib._support.files import BOOK

_HAN = "[一-鿿]"


def _glossary() -> list[tuple[str, str, str]]:
    """Each term in English and in Chinese, and the number of the chapter that teaches it."""
    text = (BOOK / "chapters" / "notation.md").read_text(encoding="utf-8")
    return re.findall(r"(?m)^\| (.+?) \| (.+?) \| .+ \| (\d+) \|$", text.split("## Glossary")[1])


def _unsearchable(parent: nodes.Element) -> Iterator[nodes.Node]:
    """Formulas, pictures, imports and all that is folded."""
    depth = 0  # in markdown, what a <details> holds are the siblings of its two tags
    for node in parent.children:
        if isinstance(node, nodes.raw):
            depth += node.astext().count("<details") - node.astext().count("</details")
        if depth > 0 or isinstance(
            node, nodes.raw | nodes.math | nodes.math_block | HideCodeCellNode
        ):
            yield node
        elif isinstance(node, nodes.Element):
            yield from [node] if "tag_imports" in node["classes"] else _unsearchable(node)


def _section_on(term: str, doctree: nodes.document) -> str:
    """The anchor of the section whose title or bold words are nearest to being `term`."""
    named = [
        (len(text), node)
        for node in [*doctree.findall(nodes.title), *doctree.findall(nodes.strong)]
        if term in (text := node.astext().lower().removeprefix("the "))
    ]
    node: nodes.Element = min(named, key=lambda pair: pair[0])[1] if named else doctree
    while node.parent and not isinstance(node, nodes.section):
        node = node.parent
    return node["ids"][0] if node["ids"] else ""


class _Builder(StandaloneHTMLBuilder):
    def index_page(self, pagename: str, doctree: nodes.document, title: str) -> None:
        """Index what is in the open, and lead each term of the glossary to its section."""
        doctree, entries = doctree.deepcopy(), []
        for node in [*_unsearchable(doctree)]:
            node.parent.remove(node)
        for english, chinese, chapter in _glossary():
            if Path(pagename).name.startswith(f"{int(chapter):02}-"):
                term = chinese if languages.language(self.config) == "zh" else english
                anchor = _section_on(term.lower(), doctree)
                spellings = {term, *(english.replace("-", joint) for joint in ("-", " ", ""))}
                entries += [("single", spelling, anchor, "main", None) for spelling in spellings]
        doctree += addnodes.index(entries=entries)
        super().index_page(pagename, doctree, title)


class _Chinese(SearchChinese):
    def word_filter(self, stemmed_word: str) -> bool:
        """One character, such as 键, can be a word."""
        return super().word_filter(stemmed_word) or bool(re.match(_HAN, stemmed_word))


def _teach_terms(app: Sphinx, config: Config) -> None:
    """Have jieba keep each term of the glossary whole."""
    if languages.language(config) == "zh":
        terms = re.findall(f"{_HAN}{{2,}}", " ".join(chinese for _, chinese, _ in _glossary()))
        path = Path(app.doctreedir) / "terms.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(["掩码", *terms]), encoding="utf-8")
        config.html_search_options = {"dict": str(path)}


def setup(app: Sphinx) -> None:
    app.add_builder(_Builder, override=True)
    app.add_search_language(_Chinese)
    app.connect("config-inited", _teach_terms)
