"""Where the book's files are, and how to write a file whole or not at all."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
COURSE = PACKAGE.with_name("tfx_course")
# The folder with _config.yml and chapters/: inside the package in a wheel, beside it in a clone.
BOOK = PACKAGE / "book" if (PACKAGE / "book").is_dir() else PACKAGE.parent
_STARTED = time.time()


def check_writable(path: Path) -> None:
    """Say why the file `path` could not be written, before the work that it is to hold."""
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path to write to. It becomes `path` only if the block ends without error."""
    check_writable(path)
    prefix = f".draft-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]}-"
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=prefix) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
    # A killed process leaves its draft. One that is still being written to is somebody's work.
    for left in path.parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if all(file.stat().st_mtime < _STARTED for file in [left, *left.iterdir()]):
                shutil.rmtree(left)
