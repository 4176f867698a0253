"""Reading the <details> folds of markdown. A tag in a code span, fence or comment is only text."""

import re
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt().disable("code")  # authors indent what a fold holds, as in HTML
_TAG = re.compile(r"<(?P<name>/?(?:details|summary))(?:\s[^<>]*)?>", re.IGNORECASE)
_MARKED_TAG = re.compile(rf"{_TAG.pattern}<at-(?P<offset>\d+)>", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


class Fold(NamedTuple):
    """A fold that is `markdown[start:end]`. Its body is what follows its summary."""

    start: int
    end: int
    summary: str
    body: str


class _Tag(NamedTuple):
    name: str  # "details", "/details", "summary" or "/summary"
    start: int
    end: int


def read(markdown: str) -> list[Fold]:
    """The outermost folds. One that is never closed runs to the end, as in a browser."""
    found, depth = [], 0
    own: list[_Tag] = []  # the open fold's tags, without those of the folds within it
    for tag in _tags(markdown):
        depth += tag.name == "details"
        if depth == 1:
            own.append(tag)
        if depth and tag.name == "/details":
            depth -= 1
            if not depth:
                found.append(_fold(markdown, own))
                own = []
    if own:
        found.append(_fold(markdown, [*own, _Tag("/details", len(markdown), len(markdown))]))
    return found


def removed(markdown: str) -> str:
    """The markdown without its folds, or the line breaks before them."""
    for fold in reversed(read(markdown)):
        markdown = markdown[: fold.start].rstrip("\n") + markdown[fold.end :]
    return markdown


def unfolded(markdown: str) -> str:
    """The markdown with each fold's body in its place."""
    for fold in reversed(read(markdown)):
        markdown = markdown[: fold.start] + unfolded(fold.body) + markdown[fold.end :]
    return markdown


def summaries(markdown: str) -> list[str]:
    """Every summary, however deep."""
    return [
        markdown[opening.end : closing.start]
        for opening, closing in pairwise(_tags(markdown))
        if (opening.name, closing.name) == ("summary", "/summary")
    ]


def _fold(markdown: str, tags: list[_Tag]) -> Fold:
    first, *inner, last = tags
    summary, body_start = "", first.end
    if [tag.name for tag in inner[:2]] == ["summary", "/summary"]:
        summary, body_start = markdown[inner[0].end : inner[1].start], inner[1].end
    return Fold(first.start, last.end, summary, markdown[body_start : last.start])


def _tags(markdown: str) -> list[_Tag]:
    """The tags that markdown takes for HTML. Tokens have no offsets, so each tag brings its own."""
    marked = _TAG.sub(lambda tag: f"{tag[0]}<at-{tag.start()}>", markdown)
    tokens = [token for block in _MARKDOWN.parse(marked) for token in block.children or [block]]
    html = "".join(token.content for token in tokens if token.type in ("html_block", "html_inline"))
    offsets = {int(tag["offset"]) for tag in _MARKED_TAG.finditer(_COMMENT.sub("", html))}
    tags = (tag for tag in _TAG.finditer(markdown) if tag.start() in offsets)
    return [_Tag(tag["name"].lower(), *tag.span()) for tag in tags]
