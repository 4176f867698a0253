"""Without Python for the page the book still builds, but is not published."""

import os
import shutil
import subprocess
import threading

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell

from scripts.read import server
from tests.conftest import ROOT, run
from tests.course.publishing.practice import reader
from tfx_course.chapters import notebooks
from tfx_course.publishing.practice import runtime


def is_published(book):
    """Whether the Pages workflow goes on after it has built this book."""
    workflow = yaml.safe_load((ROOT / ".github/workflows/pages.yml").read_text())
    (step,) = [s for s in workflow["jobs"]["build"]["steps"] if "exercises" in s.get("name", "")]
    return subprocess.run(["bash", "-e", "-c", step["run"]], cwd=book).returncode == 0


def small_book(folder):
    shutil.copytree(ROOT / "chapters/_static", folder / "chapters/_static")
    shutil.copy(ROOT / "_config.yml", folder)
    (folder / "_toc.yml").write_text("format: jb-book\nroot: chapters/03-masking\n")
    return shutil.copy(ROOT / "chapters/03-masking.ipynb", folder / "chapters")


def test_a_fetched_file_with_another_hash_is_refused_and_not_kept(tmp_path, monkeypatch):
    def deliver(folder, command):
        (folder / "node_modules/pyodide").mkdir(parents=True, exist_ok=True)
        (folder / "node_modules/pyodide/pyodide.mjs").write_text("something else")
        (folder / "numpy-2.whl").touch()

    monkeypatch.setattr(runtime.platformdirs, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(runtime, "run", deliver)
    with pytest.raises(OSError, match=r"pyodide\.mjs does not have the expected SHA-256"):
        runtime.fetch()
    assert not list(tmp_path.iterdir())


@pytest.mark.browser
def test_a_book_that_is_built_from_a_learners_mess_has_blank_boxes_that_work(chromium, tmp_path):
    notebook = notebooks.read(path := small_book(tmp_path))
    *_, copied, answered, _, deleted = notebooks.exercises_in(notebook)
    answered.exercise.source = reader.right(answered.name)
    notebook.cells.insert(notebook.cells.index(answered.check), new_code_cell("print(1)"))
    notebook.cells.insert(3, new_code_cell(copied.exercise.source, metadata={"tags": ["exercise"]}))
    notebook.cells.remove(deleted.exercise)
    nbformat.write(notebook, path)
    assert run("jupyter-book", "build", tmp_path, "--quiet").returncode == 0
    assert is_published(tmp_path)
    with server(tmp_path / "_build/html", 0) as serving, chromium.new_page() as page:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{serving.server_port}/chapters/03-masking.html")
        assert "NotImplementedError" in reader.field(page, answered.name).input_value()
        assert (
            "3.5" in page.locator("section", has=reader.box(page, answered.name)).last.inner_text()
        )
        page.set_default_timeout(90_000)
        assert reader.check(page, answered.name, reader.right(answered.name)) == "✓ Passed."
        serving.shutdown()


@pytest.mark.slow
def test_a_failed_fetch_is_reported_and_leaves_the_static_exercises(tmp_path):
    book, cache = tmp_path / "book", tmp_path / "cache"
    small_book(book)
    (tmp_path / "deno.py").write_text("raise SystemExit('error: no connection')")
    stand_in = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(cache), "HOME": str(cache)}
    result = run("jupyter-book", "build", book, "--quiet", env=os.environ | stand_in)
    assert result.returncode == 0
    assert "will not run in the page" in result.stderr and "no connection" in result.stderr
    page = (book / "_build/html/chapters/03-masking.html").read_text(encoding="utf-8")
    assert "tag_exercise" in page and "tfx-practice" not in page
    assert not list(cache.glob("tfx-lib/*")) and not is_published(book)
