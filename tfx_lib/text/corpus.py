"""One long text for a language model: a file of one's own, or Tiny Shakespeare."""

import hashlib
import os
from pathlib import Path

from tfx_lib.text.downloads import find_or_download, save
from tfx_lib.text.tables import read_utf8

URL = "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
_SECOND_URL = "https://storage.googleapis.com/download.tensorflow.org/data/shakespeare.txt"
SHA256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"
FILE_NAME = "shakespeare.txt"
MIN_CHARACTERS, MAX_CHARACTERS = 10_000, 10_000_000
MAX_VOCABULARY = 8_000  # a table of bigram counts then takes half a gigabyte


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8 file, with no byte order mark and with plain line feeds.

    It must hold 10,000 to 10 million characters, of 2 to 8,000 kinds. If not, a ValueError says so.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path.absolute()}")
    text = read_utf8(path)
    if len(text) < MIN_CHARACTERS:
        raise ValueError(
            f"{path} is too short to learn from: it needs {MIN_CHARACTERS:,} characters, and has "
            f"{len(text):,}"
        )
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            f"{path} has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; "
            "use a part of it"
        )
    if not 2 <= (n_vocab := len(set(text))) <= MAX_VOCABULARY:
        raise ValueError(
            f"{path} must have 2 to {MAX_VOCABULARY:,} different characters, and has {n_vocab:,}"
        )
    return text


def fetch_shakespeare(folder: str | os.PathLike[str] | None = None, *, url: str = URL) -> Path:
    """The path of shakespeare.txt: in `folder`, or the one that TFX_LIB_DATA names, or a cache.

    With no folder named, a copy in the current folder comes first. Otherwise it is downloaded from
    `url` the first time, or from TensorFlow's copy if `url` is the default and fails. Its hash is
    checked every time. If it cannot be had, a FileNotFoundError says why and what to do.
    """
    advice = f"save {url} as {FILE_NAME}"
    urls = [url, _SECOND_URL] if url == URL else [url]
    return find_or_download(
        FILE_NAME, folder, urls, save, "Tiny Shakespeare", advice, _is_shakespeare
    )


def _is_shakespeare(path: Path) -> bool:
    """The hash is of the text, since saving a copy on Windows may change its line ends."""
    try:
        return path.is_file() and hashlib.sha256(read_utf8(path).encode()).hexdigest() == SHA256
    except ValueError:
        return False
