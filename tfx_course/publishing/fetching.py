"""Fetching the files of others with a package manager, and checking what arrives."""

import hashlib
import subprocess
import sys
from pathlib import Path


def run(folder: Path, command: str) -> None:
    """Run a Python module in `folder`. An OSError has the last line of its complaint."""
    words = [sys.executable, "-m", *command.split()]
    try:
        subprocess.run(
            words,
            cwd=folder,
            capture_output=True,
            check=True,
            timeout=300,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.SubprocessError as error:
        cause = str(getattr(error, "stderr", None) or error).strip().splitlines()[-1]
        raise OSError(f"`{command}` failed: {cause}") from error


def is_sound(path: Path, digest: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest
