"""Listing what a class handed in. A zip is read in memory and never unpacked."""

import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tfx_lib.editions import _

MAX_ZIP_MB = 500
MAX_ZIP_FILES = 10_000
MAX_FILE_MB = 20
NESTED_ZIPS = 2  # a student's zip, in a platform's, in a folder
_LITTER = re.compile(  # hidden files, unless they are notebooks, and what comes with every folder
    r"\._.*|\..*(?<!\.ipynb)|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|tfx_lib-.*\.whl"
)


class Entry(NamedTuple):
    """A file, or with no `read` a folder. `read` raises ValueError with the cause."""

    parts: tuple[str, ...]
    read: Callable[[], bytes] | None


def entries(path: Path) -> list[Entry]:
    """Everything in a folder or a zip. A student's own zip counts as a folder."""
    if path.is_dir():
        found = list(_in_folder(path))
    elif ".ipynb" in path.name.lower():
        found = [Entry((path.name,), partial(_read, path.stat().st_size, path.read_bytes))]
    else:
        try:
            _refuse_large(path.stat().st_size)
            found = _in_zip(path.read_bytes())
        except ValueError as error:
            raise ValueError(_("cannot grade {1}: {2}", path, error)) from None
    for _level in range(NESTED_ZIPS):
        found = [inner for entry in found if not _litter(entry) for inner in _opened(entry)]
    tidy = [Entry(tuple(map(_clean, e.parts)), e.read) for e in found if not _litter(e)]
    return sorted(tidy, key=lambda entry: entry.parts)


def _in_folder(folder: Path, parts: tuple[str, ...] = ()) -> Iterator[Entry]:
    for path in folder.iterdir():
        inner = (*parts, path.name)
        if path.is_file():
            yield Entry(inner, partial(_read, path.stat().st_size, path.read_bytes))
        elif not _litter(Entry(inner, None)):
            yield Entry(inner, None)
            if path.is_dir() and not path.is_symlink():
                yield from _in_folder(path, inner)


def _in_zip(data: bytes) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise ValueError(_("the names in the zip are not UTF-8; unpack it into a folder")) from None
    except (zipfile.BadZipFile, NotImplementedError):
        raise ValueError(_("it is not a zip file, or is damaged")) from None
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES:
        raise ValueError(_("the zip holds more than {1} files", format(MAX_ZIP_FILES, ",")))
    _refuse_large(sum(member.file_size for member in members))

    def extract(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as file:
            return file.read(member.file_size)  # no more than the zip declared

    return [
        Entry(
            tuple(part for part in re.split(r"[/\\]", m.filename) if part not in ("", ".", "..")),
            None if m.filename.endswith("/") else partial(_read, m.file_size, partial(extract, m)),
        )
        for m in members
    ]


def _opened(entry: Entry) -> list[Entry]:
    if entry.read is None or not entry.parts[-1].lower().endswith(".zip"):
        return [entry]
    try:
        inside = _in_zip(entry.read())
    except ValueError as error:
        return [Entry(entry.parts, partial(_fail, str(error)))]
    folder = (*entry.parts[:-1], entry.parts[-1][: -len(".zip")])
    return [Entry(folder, None), *(Entry(folder + parts, read) for parts, read in inside)]


def _read(size: int, read: Callable[[], bytes]) -> bytes:
    if size > MAX_FILE_MB * 10**6:
        raise ValueError(_("it is larger than {1} MB", MAX_FILE_MB))
    try:
        return read()
    except Exception as error:  # each compression method, and encryption, has its own
        raise ValueError(_("it cannot be read ({1}: {2})", type(error).__name__, error)) from None


def _fail(cause: str) -> bytes:
    raise ValueError(cause)


def _refuse_large(size: int) -> None:
    if size > MAX_ZIP_MB * 10**6:
        raise ValueError(_("the zip holds more than {1} MB", MAX_ZIP_MB))


def _litter(entry: Entry) -> bool:
    return not entry.parts or any(map(_LITTER.fullmatch, entry.parts))


def _clean(name: str) -> str:
    """One spelling of an accented name, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())
