"""Reading what a class handed in, and gathering the evidence of whose each file is."""

import hashlib
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tfx_course.classroom import labels
from tfx_course.classroom.assignment import Sheet
from tfx_course.classroom.identity import pictures
from tfx_course.classroom.identity.archives import Entry, entries
from tfx_course.classroom.identity.names import Signature, same, words
from tfx_course.classroom.marking import matching
from tfx_course.classroom.marking.matching import Cell
from tfx_course.classroom.platforms import stamps
from tfx_course.classroom.platforms.stamps import Stamp
from tfx_lib.editions import _

_NAME = re.compile(r"(?:your name|你的姓名|^[\W_]*(?:name|姓名)(?=[*_ ]*[:：]))", re.IGNORECASE)
_ID = re.compile(r"student id(?![a-z])|(?:你的)?学号", re.IGNORECASE)
_VARIANT = re.compile(r"V-[0-9A-F]{6}")
_NO_SIGNATURE = {"answerkey", "参考答案", "na", "none", "unknown"}
_COPY = re.compile(r"^copy[ _]of[ _]|\s*\(\d+\)|[-_ ]+(copy ?\d*|v\d+|的?副本)$", re.IGNORECASE)


@dataclass(eq=False)
class File:
    """One file that was handed in. The gradebook keeps all of this but the cells."""

    name: str  # within the submissions
    path: str
    digest: str = ""  # of its cells' sources and attachments
    sheets: list[str] = field(default_factory=list)  # the assigned notebooks that it answers
    variants: list[str] = field(default_factory=list)  # the codes of an exam that stand in it
    problem: str = ""  # why it answers none
    damaged: bool = False  # it may be an answer, but cannot be read
    signature: Signature = field(default_factory=Signature)
    stamp: Stamp | None = None
    home: str = ""  # the folder around it that can be one student's
    label: str = ""  # what the home's name, or else its own, says besides the assignment's
    places: list[str] = field(default_factory=list)  # the same, for each part of its path
    late: bool = False
    owner: int | None = None  # a student's key
    chosen: bool = False  # the instructor named its owner, or said that it has none
    doubt: str = ""  # why it has no owner
    digest_of_text: str = ""  # if it has attachments: the digest that earlier releases gave it
    cells: list[Cell] = field(default_factory=list, repr=False)

    def rivals(self, other: "File") -> bool:
        """Whether the two are separate answers to one notebook."""
        return self is not other and bool(set(self.sheets) & set(other.sheets))


def collect(path: Path, sheets: list[Sheet], canvas_accounts: Container[str] = ()) -> list[File]:
    """The files in a folder or a zip, or one notebook."""
    found = entries(path)
    if not any(entry.read for entry in found):
        raise ValueError(_("there are no files in {1}", path))
    path = path.resolve()
    alone = path.is_file() and ".ipynb" in path.name.lower()
    root = path.parent if alone else path
    filled = {entry.parts[:n] for entry in found for n in range(len(entry.parts))}
    codes = {variant.code for sheet in sheets for variant in sheet.variants}
    files = [
        _file(entry, root, sheets, codes)
        for entry in found
        if (entry.read or entry.parts not in filled) and not stamps.is_receipt(entry.parts[-1])
    ]
    paths, senders = Counter[str](), defaultdict(set)
    for file in files:
        paths[file.path] += 1
        if paths[file.path] > 1:  # a zip can hold a name twice, or stand beside its own folder
            file.name, file.path = (f"{x} ({paths[file.path]})" for x in (file.name, file.path))
        file.stamp = stamps.stamp_in(file.name.split("/"), canvas_accounts)
        if file.stamp and file.stamp.platform == "canvas":
            senders[file.stamp.account].add(file.stamp.name)
    for file in files:  # a number that follows several names is a date or a course, not an account
        if file.stamp and len(senders[file.stamp.account]) > 1:
            file.stamp = None
    _find_homes(files, [sheet.stem for sheet in sheets])
    if _could_be_one_students(files):  # then the folder that was named may say whose
        for file in files:
            file.stamp = stamps.stamp_in([root.name], canvas_accounts) or file.stamp
            file.places.append(root.name.removesuffix(".zip"))
    for file in files:
        file.late = bool(file.stamp and file.stamp.late)
    return files


def _find_homes(files: list[File], stems: list[str]) -> None:
    """Give each file the outermost folder that can be one student's, and its label."""
    inside: dict[tuple[str, ...], list[File]] = {}
    for file in files:
        parts = tuple(file.name.split("/"))
        for n in range(1, len(parts)):
            inside.setdefault(parts[:n], []).append(file)
    personal = {folder for folder, held in inside.items() if _could_be_one_students(held)}
    for folder, held in inside.items():
        if len(held) == len(files):  # a folder around everything may be the class's
            flat = any(file.name.count("/") == len(folder) for file in files)
            twice = any(a.rivals(b) for a, b in _pairs(files))
            signed = any(same(file.signature.name, folder[-1]) for file in files)
            if not signed and (twice or not flat):
                personal.discard(folder)
    for file in files:
        *folders, name = parts = tuple(file.name.split("/"))
        name = re.sub(r"(?i)\.ipynb.*|\.\w+$", "", name)
        file.places = [_label(part, stems) for part in (*folders, name)]
        around = [parts[:n] for n in range(1, len(parts))]
        if home := next((f for f in around if f in personal and _label(f[-1], stems)), None):
            file.home, file.label = "/".join(home), _label(home[-1], stems)
        elif all(len(inside[f]) == len(files) or not _label(f[-1], stems) for f in around):
            file.label = file.places[-1]
        # Otherwise it shares a folder with others, which may be a student's or a section's.


def _could_be_one_students(files: list[File]) -> bool:
    return len({file.stamp[:2] for file in files if file.stamp}) < 2 and not any(
        a.signature.differs(b.signature) or (a.rivals(b) and not (a.signature and b.signature))
        for a, b in _pairs([file for file in files if file.cells])
    )


def _pairs(files: list[File]) -> Iterator[tuple[File, File]]:
    """Every pair, of at most two files with the same signature and sheets."""
    kinds = defaultdict(list)
    for file in files:
        kinds[file.signature, tuple(file.sheets)].append(file)
    return itertools.combinations([file for kind in kinds.values() for file in kind[:2]], 2)


def _label(name: str, stems: list[str]) -> str:
    """A file's or folder's name, less the marks of a copy and the names that were handed out."""
    name = _COPY.sub("", name)
    for stem in sorted(stems, key=len, reverse=True):
        spelt = r"[\W_]*".join(map(re.escape, words(stem)))
        name = re.sub(rf"(?<![a-z]){spelt}(?![a-z])", "", name, flags=re.IGNORECASE)
    return name.strip(" -_.") if words(name) else ""


def _file(entry: Entry, root: Path, sheets: list[Sheet], codes: set[str]) -> File:
    """Only sources and labels are read, so a notebook need not be valid in any other way."""
    file = File("/".join(entry.parts), str(root.joinpath(*entry.parts)))
    if entry.read is None:
        file.name, file.problem = f"{file.name}/", _("it is empty")
        return file
    try:
        file.cells, attached = _cells(entry.read())
    except ValueError as error:
        file.damaged = bool(re.search(r"(?i)\.ipynb|\.(zip|rar|7z|gz)$", entry.parts[-1]))
        file.problem = str(error) if file.damaged else _("it is not a notebook")
        return file
    sources = json.dumps([(cell.source, cell.is_code) for cell in file.cells])
    file.digest = _digest(sources)
    if any(attached):  # every pasted picture is called image.png, so the text does not tell
        file.digest_of_text, file.digest = file.digest, _digest(sources + json.dumps(attached))
    typed = [c for c in file.cells if not any(c.source in sheet.text for sheet in sheets)]
    file.signature = _signature(typed)
    file.sheets = [sheet.stem for sheet in sheets if matching.holds(sheet, file.cells)]
    file.variants = sorted(codes & {"", *_VARIANT.findall(sources)})
    file.problem = "" if file.sheets else _("it holds none of these exercises")
    album = pictures.Album()
    file.cells = [
        _illustrated(cell, own, album, sheets)
        for cell, own in zip(file.cells, attached, strict=True)
    ]
    return file


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _illustrated(
    cell: Cell, attached: dict[str, str], album: pictures.Album, sheets: list[Sheet]
) -> Cell:
    """A text cell with the student's pictures in its source, which is what the gradebook keeps."""
    if cell.is_code or not (attached or "data:image/" in cell.source):
        return cell
    lines = (
        line if any(line in sheet.text for sheet in sheets) else album.inlined(line, attached)
        for line in cell.source.split("\n")
    )
    return cell._replace(source="\n".join(lines))


def _cells(data: bytes) -> tuple[list[Cell], list[dict[str, str]]]:
    """A notebook's cells, and the attachments of each."""
    try:
        cells = json.loads(data)["cells"]
        return list(map(_cell, cells)), list(map(pictures.attached, cells))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        why = _("it is not a notebook, or is damaged") if data else _("it is empty")
        raise ValueError(why) from None


def _cell(cell: dict) -> Cell:
    source = "".join(cell.get("source") or "").encode(errors="replace").decode()
    source = source.replace("\r\n", "\n")
    metadata = cell.get("metadata") or {}
    ids = ((metadata.get("nbgrader") or {}).get("grade_id"), cell.get("id"), metadata.get("id"))
    is_code = cell.get("cell_type") == "code"
    return Cell(source, is_code, labels.find(source, is_code, *map(str, ids)), "name" in ids)


def _signature(cells: list[Cell]) -> Signature:
    """What stands after the two prompts, on their lines or below, however it is formatted."""
    name = number = ""
    for cell in cells:
        text = re.sub(r"<br\s*/?>", "\n", cell.source)
        text = re.sub(r"</?(?:b|i|u|em|strong|font|span)\b[^>]*>", "", text).lstrip("*_#> \n")
        if cell.is_signature or _NAME.match(text) or _ID.match(text):
            parts = re.split(f"({_NAME.pattern}|{_ID.pattern})", text, flags=re.IGNORECASE)
            # What comes before any prompt is a name that was typed over its prompt.
            for prompt, after in zip(["", *parts[1::2]], parts[::2], strict=True):
                lines = (line.strip("*_#:：,;[]\\ \t")[:100] for line in after.split("\n"))
                value = next(filter(words, lines), "").replace("*", "")
                if "".join(words(value)) not in _NO_SIGNATURE:
                    is_id = _ID.match(prompt)
                    name, number = (name, number or value) if is_id else (name or value, number)
    if found := re.fullmatch(r"(.*?)[\s,(（]*([A-Za-z]?\d{5,})[)）]?", name):  # both on one line
        name, number = found[1], number or found[2]
    return Signature(name, number)
