"""tfx-lib course DIR."""

from tests.conftest import ROOT
from tests.course.cli.test_models import invoke


def test_it_writes_the_book_and_then_only_what_is_missing(tmp_path):
    folder = tmp_path / "new" / "my course 课程"
    assert invoke("course", folder).exit_code == 0
    for name in ("_config.yml", "_toc.yml", "chapters/figures/architecture.svg"):
        assert (folder / name).read_bytes() == (ROOT / name).read_bytes()
    assert "wrote 0 files" in invoke("course", folder).stdout

    changed, removed = folder / "chapters/03-masking.ipynb", folder / "chapters/welcome.ipynb"
    changed.write_text("my answers")
    removed.unlink()
    result = invoke("course", folder)
    assert result.exit_code == 0 and result.stdout.count("kept") == 1
    assert f"kept {changed}" in result.stdout and "wrote 1 file " in result.stdout
    assert changed.read_text() == "my answers"
    assert removed.read_bytes() == (ROOT / "chapters/welcome.ipynb").read_bytes()


def test_a_link_is_kept_even_when_its_target_is_away(tmp_path, symlinks):
    (tmp_path / "_toc.yml").symlink_to(tmp_path / "away.yml")
    assert "kept" in invoke("course", tmp_path).stdout
    assert (tmp_path / "_toc.yml").is_symlink() and not (tmp_path / "away.yml").exists()


def test_a_file_in_a_folders_place_stops_it_before_it_writes(tmp_path):
    (tmp_path / "data").write_text("mine")
    for folder in (tmp_path, tmp_path / "data"):
        result = invoke("course", folder)
        assert result.exit_code == 1 and "data is a file" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
