"""The library's wheel, which the site offers and an assignment carries where there is no address.

It is packed from the installed package, because a course that `tfx-lib course` wrote out has no
pyproject.toml to build from, and packing it must not need the network.
"""

import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from tfx_course.chapters.saved_work import is_changed
from tfx_course.chapters.writing import book_files, files_under
from tfx_course.lessons import blank_path
from tfx_lib._support.files import BOOK, COURSE, PACKAGE, replacing

_STEM = f"tfx_lib-{metadata.version('tfx-lib')}"
NAME = f"{_STEM}-py3-none-any.whl"


def pack(folder: Path) -> None:
    """Write the wheel into `folder`. It holds nothing that was typed into the chapters."""
    installed = metadata.distribution("tfx-lib")
    library = [name for name in files_under(PACKAGE) if name.parts[0] != "book"]
    sources = {Path("tfx_lib", name): PACKAGE / name for name in library}
    sources |= {Path("tfx_course", name): COURSE / name for name in files_under(COURSE)}
    for name in book_files():
        path = BOOK / name
        sources[Path("tfx_lib/book", name)] = blank_path(path.stem) if is_changed(path) else path
    for part in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        path = Path(f"{_STEM}.dist-info", part)
        sources[path] = Path(str(installed.locate_file(path)))
    with tempfile.TemporaryDirectory() as tree, replacing(folder / NAME) as draft:
        for path, source in sources.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, tree / path)
        command = [sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", str(draft.parent)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
