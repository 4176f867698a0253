"""Finding a data file on this machine, or else downloading it."""

import os
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from tfx_lib._support.files import replacing

FOLDER_VARIABLE = "TFX_LIB_DATA"
_FAILURES = OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error


def find_or_download(
    name: str,
    folder: str | os.PathLike[str] | None,
    urls: Sequence[str],
    download: Callable[[str, Path], None],
    title: str,
    advice: str,
    is_right: Callable[[Path], bool] = Path.is_file,
) -> Path:
    """The file `name` in the folder named, or else here, in the cache, or from one of `urls`."""
    if folder := folder or os.environ.get(FOLDER_VARIABLE):
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise FileNotFoundError(f"there is no {name} in {folder}; {advice} there")
        if not is_right(path):
            raise FileNotFoundError(f"{path} is not {title}: its hash differs; {advice}")
        return path
    if is_right(beside := Path(name).absolute()):
        return beside
    import pooch

    if is_right(path := Path(pooch.os_cache("tfx-lib")) / name):
        return path
    failures = [f"{beside}: its hash differs"] if beside.is_file() else []
    for url in urls:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                download(url, draft)
                if not is_right(draft):
                    raise ValueError("what arrived has another hash")
            return path
        except _FAILURES as error:
            failures.append(f"{url}: {error}")
    raise FileNotFoundError(
        f"{title} could not be downloaded ({'; '.join(failures)}); {advice} beside the "
        f"notebook (in Colab, upload it in the Files panel), or name its "
        f"folder in {FOLDER_VARIABLE}"
    )


def save(url: str, path: Path) -> None:
    import pooch

    pooch.HTTPDownloader(timeout=30, headers={"User-Agent": "tfx-lib"})(url, str(path), None)
