"""Readers' files, and the download, against a server on this machine and a text of our own."""

import hashlib
from pathlib import Path

import pytest

from tfx_lib.text import corpus
from tfx_lib.text.downloads import FOLDER_VARIABLE

TEXT = "The soup is cold.\n汤凉了。🍲\n" * 500


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_mark_or_other_line_ends_give_the_same_text(encoding, newline, tmp_path):
    (tmp_path / "我的 book.txt").write_text(TEXT, encoding=encoding, newline=newline)
    assert corpus.read_text(str(tmp_path / "我的 book.txt")) == TEXT


def test_a_text_may_be_one_long_line(tmp_path):
    (tmp_path / "book.txt").write_bytes(b"ab" * 10_000)
    assert corpus.read_text(tmp_path / "book.txt") == "ab" * 10_000


UNFIT = {
    "too short.* has 0": lambda: b"",
    "too short.* has 9,999": lambda: ("汤\r\n" * 4999 + "汤").encode(),
    "10,000,002 characters.*use a part": lambda: b"ab" * 5_000_001,
    "line 2: this is not UTF-8": lambda: TEXT.encode("gb18030"),
    "line 1: this is not UTF-8": lambda: TEXT.encode("utf-16"),
    "zero byte": lambda: ("soup " * 5000).encode("utf-16-le"),
    "different characters, and has 1$": lambda: b"a" * 20_000,
    "different characters, and has 12,000": lambda: "".join(map(chr, range(20000, 32000))).encode(),
}


@pytest.mark.parametrize("words", UNFIT)
def test_an_unfit_file_is_named_with_the_reason(words, tmp_path):
    (tmp_path / "book.txt").write_bytes(UNFIT[words]())
    with pytest.raises(ValueError, match=rf"book\.txt.*{words}"):
        corpus.read_text(tmp_path / "book.txt")


@pytest.mark.parametrize("name", ["missing.txt", "."])
def test_what_is_not_a_file_is_named(name, tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no file"):
        corpus.read_text(tmp_path / name)


@pytest.fixture
def server(host, monkeypatch):
    """The address of tmp_path's input.txt. TEXT stands in for the plays."""
    monkeypatch.setattr(corpus, "SHA256", hashlib.sha256(TEXT.encode()).hexdigest())
    return f"{host}/input.txt"


@pytest.fixture
def refusing(host, server, monkeypatch):
    """The first source, which answers 406. The second is `server`."""
    monkeypatch.setattr(corpus, "URL", f"{host}/refusing")
    monkeypatch.setattr(corpus, "_SECOND_URL", server)
    return corpus.URL


def test_only_the_default_address_has_a_second_source(refusing, host, tmp_path):
    (tmp_path / "input.txt").write_bytes(TEXT.encode())
    with pytest.raises(FileNotFoundError, match="404"):
        corpus.fetch_shakespeare(url=f"{host}/mine.txt")
    assert corpus.read_text(corpus.fetch_shakespeare(url=refusing)) == TEXT


def test_when_both_fail_the_advice_works(refusing):
    Path("shakespeare.txt").write_bytes(b"Another play")
    with pytest.raises(FileNotFoundError, match=r"differs.*406.*404.*beside the notebook.*Colab"):
        corpus.fetch_shakespeare(url=refusing)
    Path("shakespeare.txt").write_bytes(TEXT.encode())
    assert corpus.fetch_shakespeare(url=refusing) == Path.cwd() / "shakespeare.txt"


def test_it_downloads_once_and_again_only_if_the_copy_is_damaged(server, tmp_path):
    (tmp_path / "input.txt").write_bytes(TEXT.encode())
    corpus.fetch_shakespeare(url=server).write_bytes(b"\xff")
    assert corpus.read_text(corpus.fetch_shakespeare(url=server)) == TEXT
    (tmp_path / "input.txt").unlink()
    assert corpus.read_text(corpus.fetch_shakespeare(url=server)) == TEXT
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["shakespeare.txt"]


@pytest.mark.parametrize("fault", ["404", "another hash"])
def test_a_failed_download_says_why_and_leaves_nothing(fault, server, tmp_path):
    if fault != "404":
        (tmp_path / "input.txt").write_bytes(TEXT[:-1].encode())
    with pytest.raises(FileNotFoundError, match=f"{fault}.*TFX_LIB_DATA"):
        corpus.fetch_shakespeare(url=server)
    assert not list((tmp_path / "cache").iterdir())


def test_a_named_folder_is_the_only_place_it_looks(server, tmp_path, monkeypatch):
    path = tmp_path / "shakespeare.txt"
    with pytest.raises(FileNotFoundError, match=r"there is no shakespeare\.txt in"):
        corpus.fetch_shakespeare(tmp_path, url=server)
    path.write_bytes(b"Another play")
    with pytest.raises(FileNotFoundError, match="its hash differs"):
        corpus.fetch_shakespeare(tmp_path, url=server)
    path.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    assert corpus.fetch_shakespeare(url=server) == path
    assert not (tmp_path / "cache").exists()
