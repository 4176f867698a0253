"""Generating a translated page from the English one. No code runs, and only the setup changes."""

import json
import re
from pathlib import Path
from typing import Any

from tfx_course.chapters import prose
from tfx_lib._support.files import BOOK
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import LANGUAGES, Phrasebook

NOTICE = (
    "This edition was translated from the English by a language model. The code, its comments "
    "and what it prints are those of the English edition. The [glossary](notation.md) gives each "
    "term in both languages."
)
# What is looked up in printed text: a verdict, after its mark and any column of names, and the
# capstone's credit. That has its numbers filled in, so it is a message of its page.
_VERDICT = re.compile(r"^([✓○✗] (?:\w+  +)?|(?=Parts that are yours))(.*)", re.MULTILINE)
_LISTED = re.compile(r"^[ -]*(?:root|file): *(chapters/\S+?)(?:\.ipynb|\.md)?\s*$", re.MULTILINE)
_TITLE = re.compile(r"(?:(?<=^title: )|(?<=^author: )|(?<=caption: )).+", re.MULTILINE)


def paths() -> list[Path]:
    """The English pages that _toc.yml lists. Each has the phrasebook named after its stem."""
    listed = _LISTED.findall((BOOK / "_toc.yml").read_text(encoding="utf-8"))
    named = (BOOK / f"{page}{suffix}" for page in listed for suffix in (".ipynb", ".md"))
    return sorted(path for path in named if path.is_file())


def content(name: Path, language: str, text: str = "") -> bytes:
    """One of the book's files, named relative to `BOOK`, in `language`. `text` stands for it."""
    path = BOOK / name
    if language == "en" or not (path.suffix in (".ipynb", ".yml") or path in paths()):
        return text.encode() or path.read_bytes()
    return translate(path, Phrasebook(language, path.stem), text).encode()


def translate(path: Path, words: Phrasebook, text: str = "") -> str:
    """The text of a page, of _config.yml or of _toc.yml. `text` stands for what the file holds."""
    text = text or path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return prose.translate(text, words)
    if path.suffix == ".yml":
        text = _TITLE.sub(lambda found: words.say("site", found[0]), text)
        locale = LANGUAGES[words.language].replace("-", "_")
        return text.replace("\n  config:\n", f"\n  config:\n    language: {locale}\n")
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        _cell(cell, path.stem, words)
    if path.stem == "welcome":
        notebook["cells"][0]["source"].insert(1, f"\n> {words.say('text', NOTICE)}\n")
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def with_language(setup: str, page: str, language: str) -> str:
    """A setup cell that also chooses the language of what the notebook shows when it runs."""
    if language == "en":
        return setup
    arguments = f'"{language}", {json.dumps(page, ensure_ascii=False)}'
    return f"{setup}\nimport tfx_lib.editions\n\ntfx_lib.editions.use({arguments})"


def viewer_in(output: dict[str, Any]) -> dict[str, Any] | None:
    """The viewer that a cell's output shows: its name, data, alt text and still picture."""
    stored = output.get("metadata", {}).get(pictures.VIEWER)
    return stored and json.loads(stored)


def _cell(cell: dict[str, Any], page: str, words: Phrasebook) -> None:
    source, metadata = "".join(cell["source"]), cell["metadata"]
    if cell["cell_type"] == "markdown":
        source = prose.translate(source, words)
    elif "setup" in metadata.get("tags", []):
        source = with_language(source, page, words.language)
    cell["source"] = source.splitlines(keepends=True)
    for name, prompt in metadata.get("mystnb", {}).items():
        if name.startswith("code_prompt"):
            metadata["mystnb"][name] = words.say("site", prompt)
    for output in cell.get("outputs", []):
        if "text" in output:
            text = _VERDICT.sub(lambda m: m[1] + words.say("check", m[2]), "".join(output["text"]))
            output["text"] = text.splitlines(keepends=True)
        elif viewer := viewer_in(output):
            output["data"] = pictures.still(viewer, words)
        elif "text/html" in output.get("data", {}):
            shown = {kind: "".join(output["data"][kind]) for kind in ("text/html", "text/plain")}
            output["data"] |= pictures.translate(shown, words)
