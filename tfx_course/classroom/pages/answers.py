"""Markdown that a student wrote, as HTML that runs nothing, links nowhere and fetches nothing."""

import html
import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from tfx_course.classroom.identity.pictures import Album
from tfx_lib.editions.phrasebook import Phrasebook

MAX_FORMULA = 5000  # characters
_MACRO = re.compile(r"\\(?:[gex]?def|let|(?:re)?new(?:command|environment)|DeclareMath)")
_LAYOUT = re.compile(  # the attributes that are kept: no address, style or colour
    "accent(under)?|column(align|lines|spacing)|display(style)?|fence|form|largeop|linebreak|"
    "linethickness|[lr]space|mathvariant|m(ax|in)size|movablelimits|notation|row(lines|spacing)|"
    "scriptlevel|separator|stretchy|width"
)
_CHAPTER = re.compile(r"[\w-]+\.(?:ipynb|md)(?:#.*)?")


def rendered(text: str, words: Phrasebook, is_line: bool = False) -> Markup:
    unshown = words.shared("site", "This picture is not shown here. See the notebook.")
    render = _MARKDOWN.renderInline if is_line else _MARKDOWN.render
    return Markup(render(Album().inlined(text, {}), {"unshown": unshown}))


def _formula(tex: str, is_block: bool) -> str:
    """MathML, which needs no script. What cannot be converted is shown as it was typed."""
    typed = f"<code>{escape(tex)}</code>"
    if len(tex) > MAX_FORMULA or _MACRO.search(tex):  # a macro can grow without end
        return typed
    source = re.sub(r"(\\(?:begin|end))\{aligned\}", r"\1{split}", tex)
    try:
        math = convert_to_element(source, display="block" if is_block else "inline")
        for part in math.iter():  # its own `convert` would let a tag in \text{} through
            part.attrib = {k: v for k, v in part.attrib.items() if _LAYOUT.fullmatch(k)}
            part.text = html.unescape(part.text or "")
        return ElementTree.tostring(math, "unicode", short_empty_elements=False)
    except Exception:  # its errors have no common class
        return typed


def _image(_self: Any, tokens: Sequence[Token], i: int, _options: Any, env: dict[str, str]) -> str:
    address, alt = str(tokens[i].attrs["src"]), escape(tokens[i].content)
    if re.match(r"data:image/(?:png|jpeg|gif|webp);base64,", address):
        return f'<img src="{escape(address)}" alt="{alt}">'
    where = "" if address.startswith(("attachment:", "data:")) else escape(address)
    return f"<em>[{' '.join(filter(None, [escape(env['unshown']), alt, where]))}]</em>"


def _link_open(_self: Any, tokens: Sequence[Token], i: int, _: Any, env: dict[str, str]) -> str:
    address = str(tokens[i].attrs["href"])
    is_idle = tokens[i].markup == "autolink" or _CHAPTER.fullmatch(address)
    env["after_link"] = "" if is_idle else f" ({escape(address[:300])})"
    return ""


# With no references, a line such as "[1]: a source" is shown and not swallowed.
_MARKDOWN = MarkdownIt(options_update={"html": False, "breaks": True}).disable("reference")
_MARKDOWN.enable(["table", "strikethrough"])
_MARKDOWN.use(amsmath_plugin, renderer=lambda tex: _formula(tex, True))
_MARKDOWN.use(
    dollarmath_plugin,
    double_inline=True,
    allow_labels=False,
    allow_digits=False,  # "$5 or $10" is no formula
    renderer=lambda tex, options: _formula(tex, options["display_mode"]),
)
_MARKDOWN.add_render_rule("image", _image)
_MARKDOWN.add_render_rule("link_open", _link_open)
_MARKDOWN.add_render_rule("link_close", lambda *args: args[-1].pop("after_link", ""))
# A heading would pass for the next student's name.
_MARKDOWN.add_render_rule("heading_open", lambda *args: "<p><strong>")
_MARKDOWN.add_render_rule("heading_close", lambda *args: "</strong></p>\n")
