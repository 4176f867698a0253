"""Translating a plot, diagram or viewer, from the HTML that is a cell's output."""

import base64
import html
import re
from collections.abc import Callable
from typing import Any

from tfx_lib.editions.phrasebook import LANGUAGES, WORD, Phrasebook

_IMAGE = re.compile(r'(?<=src="data:image/svg\+xml;base64,)[^"]*')
_TEXT = re.compile(r"<text\b(?P<attributes>[^>]*)>(?P<content>.*?)</text>", re.DOTALL)
_SPAN = re.compile(r"(<tspan\b[^>]*>)(.*?)</tspan>")
_NUMBER = re.compile(r"(?<![\w.])[-−+]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?")
VIEWER = "tfx_viewer_1"  # its key in an output's metadata, with the version of the format
_LINE_SPACING = 23  # in a diagram, texts of one style at most this far apart are one label


def translate(output: dict[str, str], words: Phrasebook) -> dict[str, str]:
    """An output's text/html and text/plain, which is its alt text. Other outputs stay."""
    markup, alt = output.get("text/html", ""), output.get("text/plain", "")
    kind = re.match(r'<\w+ class="tfx-(plot|diagram)"', markup)
    if not kind:
        return output
    new_alt = _alt(alt, words)
    markup = _image(markup, words, lambda svg: drawing(svg, words, kind[1] == "plot"))
    markup = markup.replace(f' alt="{html.escape(alt)}"', f' alt="{html.escape(new_alt)}"', 1)
    return {"text/html": markup, "text/plain": new_alt}


def drawing(svg: str, words: Phrasebook, computed: bool = False) -> str:
    """An SVG with its labels translated. A `computed` label's numbers are placeholders."""
    pieces, done = [], 0
    for lines in _labels(svg, computed):
        contents = _label([line["content"] for line in lines], words, computed)
        for line, content in zip(lines, contents, strict=True):
            pieces += [svg[done : line.start("content")], content]
            done = line.end("content")
    return "".join(pieces) + svg[done:]


def _labels(svg: str, computed: bool) -> list[list[re.Match[str]]]:
    """The <text> elements, with those that are the lines of one label together."""
    labels: list[list[re.Match[str]]] = []
    in_group = False
    for line in _TEXT.finditer(svg):
        above = labels[-1][-1] if labels else None
        between = svg[above.end() if above else 0 : line.start()].strip()
        if between:
            in_group = between.endswith('<g class="lines">')
        if above and not between and (in_group if computed else _is_under(line, above)):
            labels[-1].append(line)
        else:
            labels.append([line])
    return labels


def _is_under(line: re.Match[str], above: re.Match[str]) -> bool:
    low, high = (dict(re.findall(r'([\w-]+)="([^"]*)"', x["attributes"])) for x in (line, above))
    gap = float(low.pop("y", 0)) - float(high.pop("y", 0))
    return low == high and 0 < gap <= _LINE_SPACING


def _label(lines: list[str], words: Phrasebook, computed: bool) -> list[str]:
    """Translate a label's lines. In its message, a <tspan> is <1>…</1> and a number is {1}."""
    spans: list[str] = []
    numbers: list[str] = []

    def span(found: re.Match[str]) -> str:
        spans.append(found[1])
        return f"<{len(spans)}>{found[2]}</{len(spans)}>"

    def number(found: re.Match[str]) -> str:
        numbers.append(found[0])
        return f"{{{len(numbers)}}}"

    message = "\n".join(lines)
    message = html.unescape(_SPAN.sub(span, message))
    if not WORD.search(message) or (computed and spans):  # matplotlib's formulas are spans
        return lines
    translation = words.say(
        "label", _NUMBER.sub(number, message) if computed else message, *numbers
    )
    if translation == message:
        return lines
    markup = html.escape(translation, quote=False)
    for i, tag in enumerate(spans, 1):
        markup = markup.replace(f"&lt;{i}&gt;", tag).replace(f"&lt;/{i}&gt;", "</tspan>")
    return (markup.split("\n") + [""] * len(lines))[: len(lines)]


def _alt(alt: str, words: Phrasebook) -> str:
    text, highlighted, part = alt.partition(" Highlighted: ")
    text = words.say("alt", text) if text else ""
    return f"{text} {words.say('alt', highlighted.lstrip() + part)}" if highlighted else text


def _image(markup: str, words: Phrasebook, change: Callable[[str], str]) -> str:
    def replaced(found: re.Match[str]) -> str:
        svg = change(base64.b64decode(found[0]).decode())
        # The tag makes a browser choose the Chinese form of a character, and not the Japanese.
        svg = svg.replace("<svg ", f'<svg xml:lang="{LANGUAGES[words.language]}" ', 1)
        return base64.b64encode(svg.encode()).decode()

    return _IMAGE.sub(replaced, markup, count=1)


def still(viewer: dict[str, Any], words: Phrasebook) -> dict[str, str]:
    """A viewer as a stored notebook shows it: the still picture, and its alt text."""

    def said(kind: str, english: str, values: dict[str, Any]) -> str:
        text = words.say(kind, english) if kind else english
        text = text.format(**values) if values else text
        return "".join(c if c.isprintable() else " " for c in text)  # XML has no control codes

    texts, alt = (html.escape(said(*text)) for text in viewer["texts"]), said(*viewer["alt"])
    svg = viewer["svg"].format(*texts, language=LANGUAGES[words.language])
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    image = (
        f'<img class="tfx-still" src="{source}" alt="{html.escape(alt)}" style="max-width:100%">'
    )
    return {"text/html": image, "text/plain": alt}
