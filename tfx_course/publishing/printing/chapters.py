"""Reading the built pages, with their anchors and links made to work in one document."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag

# What only works on a screen. A check's stored output says that its exercise was not attempted.
_SCREEN_ONLY = {"headerlink", "toctree-wrapper", "tfx-buttons", "tfx-translated"}
_SCREEN_ONLY |= {"tag_setup", "tag_check"}
# These go before parsing, for speed: most of a page is scripts, and spans of uncoloured code.
_SCRIPTS = re.compile(r"(?s)<(script|iframe)\b.*?</\1>|<link [^>]*>")
_PLAIN_CODE = re.compile(r'<span(?: class="(?:n|o|p|w|pre)")?>([^<-]*)</span>')


class Chapter(NamedTuple):
    name: str  # its file's stem, and its anchor
    part: str  # its part's caption; the welcome page has none
    article: Tag

    @property
    def title(self) -> str:
        return self.article.find_all("h1", limit=1)[0].get_text()


def read(site: Path, only: Collection[str] = ()) -> list[Chapter]:
    """The pages in the order of the sidebar. A link to a page that is left out becomes text."""
    parts = {}
    for link in _parse(site, "welcome", 'nav class="bd-links').select("a.reference"):
        name = PurePosixPath(urlsplit(str(link["href"])).path).stem or "welcome"
        caption = link.find_parents("ul")[0].find_previous_sibling("p")
        parts[name] = caption.get_text() if caption else ""
    if unknown := sorted({*only} - {*parts}):
        raise ValueError(f"there is no page {unknown[0]!r}; the pages are {', '.join(parts)}")
    names = [name for name in parts if name in only or not only]
    return [Chapter(name, parts[name], _article(site, name, names)) for name in names]


def _parse(site: Path, name: str, tag: str) -> Tag:
    """The first element of a page whose opening starts with `tag`."""
    page = (site / "chapters" / f"{name}.html").read_text(encoding="utf-8")
    start = page.index(f"<{tag}")
    markup = page[start : page.index(f"</{tag.split()[0]}>", start)]
    markup = _PLAIN_CODE.sub(r"\1", _SCRIPTS.sub("", markup))
    return BeautifulSoup(markup, "html.parser").find_all(limit=1)[0]


def _article(site: Path, name: str, names: list[str]) -> Tag:
    article = _parse(site, name, 'article class="bd-article"')
    for node in article.find_all():
        if _SCREEN_ONLY.intersection(node.get_attribute_list("class")):
            node.extract()
        elif node.has_attr("id"):
            node["id"] = f"{name}--{node['id']}"
    for link in article.find_all("a", href=True):
        url = urlsplit(str(link["href"]))
        page = url.path.removesuffix(".html") or name
        if url.scheme:
            continue
        if page in names:
            link["href"] = f"#{page}--{unquote(url.fragment)}" if url.fragment else f"#{page}"
        else:  # such as the wheel, which is a file on the machine that prints
            link.unwrap()
    return article
