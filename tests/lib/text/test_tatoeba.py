"""The loader, against a server on this machine and sentences of our own."""

import os
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT, run
from tests.lib.text.test_pairs import PAIRS
from tfx_lib.text import tatoeba
from tfx_lib.text.downloads import FOLDER_VARIABLE

TEXT = "".join(f"{english}\t{chinese}\tattribution\n" for chinese, english in PAIRS)


@pytest.fixture
def server(host):
    """The address of a zip, which the test writes to tmp_path."""
    return f"{host}/pairs.zip"


@pytest.fixture
def refusing(host, monkeypatch):
    """The first source, which answers 406. The second is tmp_path's opus.zip."""
    monkeypatch.setattr(tatoeba, "URL", f"{host}/refusing")
    monkeypatch.setattr(tatoeba, "_OPUS_URL", f"{host}/opus.zip")
    return tatoeba.URL


def write_opus(folder, chinese, english):
    with zipfile.ZipFile(folder / "opus.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "About")
        archive.writestr("Tatoeba.cmn-en.cmn", "\n".join(chinese) + "\n")
        archive.writestr("Tatoeba.cmn-en.en", "\n".join(english) + "\n")


def test_when_the_first_source_refuses_it_takes_the_second_and_says_so(refusing, tmp_path, capsys):
    pairs = [*PAIRS, ("“汤凉了。”", '"The soup, it is cold."')]
    write_opus(tmp_path, *zip(*pairs, strict=True))
    assert tatoeba.load(url=refusing) == pairs
    assert "selection of OPUS" in "".join(capsys.readouterr())
    (tmp_path / "opus.zip").unlink()
    assert tatoeba.load(url=refusing) == pairs
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["cmn.txt"]


def test_an_address_of_ones_own_has_no_second_source(refusing, server, tmp_path):
    write_opus(tmp_path, *zip(*PAIRS, strict=True))
    with pytest.raises(FileNotFoundError, match="404"):
        tatoeba.load(url=server)


@pytest.mark.parametrize("fault", ["404", "each line of one must translate"])
def test_when_both_fail_the_advice_works(fault, refusing, tmp_path):
    if fault != "404":
        write_opus(tmp_path, ["汤", "狗"], ["Soup"])
    with pytest.raises(FileNotFoundError, match=f"406.*{fault}.*beside the notebook.*Colab"):
        tatoeba.load(url=refusing)
    assert not list((tmp_path / "cache").iterdir())
    Path("cmn.txt").write_text(TEXT, encoding="utf-8")
    assert tatoeba.load(url=refusing) == PAIRS


def test_a_file_beside_the_notebook_comes_before_the_cache(refusing, tmp_path):
    write_opus(tmp_path, ["汤"], ["Soup"])
    assert tatoeba.fetch(url=refusing).parent == tmp_path / "cache"
    Path("cmn.txt").write_text(TEXT, encoding="utf-8")
    assert tatoeba.load(url=refusing) == PAIRS


def test_it_downloads_once(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "pairs.zip", "w") as archive:
        archive.writestr("cmn.txt", TEXT)
        archive.writestr("_about.txt", "About")
    assert tatoeba.load(url=server) == PAIRS
    (tmp_path / "pairs.zip").unlink()
    assert tatoeba.load(url=server) == PAIRS
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["cmn.txt"]


@pytest.mark.parametrize("fault", ["404", "not a zip", "no item named", "CRC"])
def test_a_failed_download_says_why_and_leaves_nothing(fault, server, tmp_path):
    path = tmp_path / "pairs.zip"
    if fault != "404":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("other.txt" if fault == "no item named" else "cmn.txt", TEXT)
        data = path.read_bytes()
        path.write_bytes(data[:99] if fault == "not a zip" else data.replace(b"soup", b"soap"))
    with pytest.raises(FileNotFoundError, match=f"{fault}.*TFX_LIB_DATA"):
        tatoeba.load(url=server)
    assert not list((tmp_path / "cache").iterdir())


def test_a_named_folder_is_the_only_place_it_looks(server, tmp_path, monkeypatch):
    Path("cmn.txt").write_text("Soup\t汤\n", encoding="utf-8")
    with pytest.raises(FileNotFoundError, match=r"there is no cmn\.txt in"):
        tatoeba.load(tmp_path, url=server)
    (tmp_path / "cmn.txt").write_text(TEXT, encoding="utf-8")
    assert tatoeba.load(tmp_path, url=server) == PAIRS
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    assert tatoeba.load(url=server) == PAIRS
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("ci", "status", "word"), [("", 0, "SKIPPED"), ("true", 1, "no skip")])
def test_without_the_data_nbval_skips_the_chapter_except_in_ci(ci, status, word, tmp_path):
    environment = os.environ | {"CI": ci, FOLDER_VARIABLE: str(tmp_path)}
    arguments = ["--nbval", "--nbval-current-env", "chapters/12-real-sentences.ipynb"]
    result = run("pytest", *arguments, cwd=ROOT, env=environment)
    assert result.returncode == status and " passed" not in result.stdout
    assert word in result.stdout and "there is no cmn.txt" in result.stdout
