"""Keeping two runs of a command from writing the same files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def alone_with(lock_file: Path, refusal: str) -> Iterator[None]:
    """Refuse to start while another process is in this block for the same `lock_file`."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise FileExistsError(refusal) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):  # on Windows, the next run may already have it open
            lock_file.unlink()
