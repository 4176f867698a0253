"""Making a chapter's code, output, formulas and paragraphs readable from the back of a room."""

import ast
import re
import textwrap

_WIDE = 72  # columns; the widest line decides how large a block can be set
_WRAPPED = 56


def code(source: str, name: str) -> str:
    """A cell, or its function or class `name`. The comment of a lone wide line goes above it."""
    lines = source.split("\n")
    if name:
        defined = {node.name: node for node in ast.parse(source).body if hasattr(node, "name")}
        if name not in defined:
            raise ValueError(f"the cell does not define {name}")
        lines = lines[defined[name].lineno - 1 : defined[name].end_lineno]
    wide = [i for i, line in enumerate(lines) if len(line) > _WIDE]
    if len(wide) == 1:
        lines[wide[0]] = re.sub(r"^( *)(\S.*?)  (# [^\"']*)$", r"\n\1\3\n\1\2", lines[wide[0]])
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def output(text: str, which: str) -> str:
    """All of it, or lines such as "2-5", or with "wrap" its long lines broken at spaces."""
    lines = text.split("\n")
    if which == "wrap":
        lines = [re.sub(r"(?<=[\[ ]') ", "\xa0", line) for line in lines]  # ' help' is one token
        return "\n".join(textwrap.fill(line, _WRAPPED, subsequent_indent=" " * 6) for line in lines)
    found = re.fullmatch(r"(\d+)-(\d+)", which or f"1-{len(lines)}")
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= len(lines):
        raise ValueError(f"the cell prints lines 1-{len(lines)}, and has no lines {which}")
    return "\n".join(lines[int(found[1]) - 1 : int(found[2])])


def formula(markdown: str) -> str:
    """Without the punctuation of the sentence that it stood in."""
    return re.sub(r"(?<!\\)[.,](?=\s*(\\\\|\\end\{|\$\$))", "", markdown)


def halves(paragraphs: list[str]) -> list[list[str]]:
    """Two runs of paragraphs, as even in length as they can be, or the one paragraph."""
    cuts = [[paragraphs[:i], paragraphs[i:]] for i in range(1, len(paragraphs))]
    return min(cuts, key=lambda cut: max(len("".join(half)) for half in cut), default=[paragraphs])


def sentences(paragraphs: list[str]) -> list[str]:
    return re.split(r"(?<=[.?])\s+(?=[A-Z`])|(?<=[。？])\s*(?=[^\s”）*])", " ".join(paragraphs))
