"""The viewers that the chapters store."""

import html
import json
import shutil

import nbformat
import pytest
from sphinx.application import Sphinx

from tests.conftest import ROOT
from tests.course.publishing.test_pages import open_page
from tfx_course.chapters import notebooks
from tfx_course.chapters.pages import viewer_in
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.viz import pages

SAMPLE = json.loads((ROOT / "tests/stored/viewer-1.json").read_bytes())  # an output of chapter 1


def stored_viewers(path):
    outputs = [output for cell in notebooks.read(path).cells for output in cell.get("outputs", [])]
    return [output for output in outputs if "tfx-viewer" in str(output) or viewer_in(output)]


each_notebook = pytest.mark.parametrize(
    "path", [*filter(stored_viewers, notebooks.chapter_paths())], ids=lambda path: path.stem
)


@each_notebook
def test_a_stored_viewer_is_a_still_picture_in_todays_words(path):
    """nbval compares no HTML, so it would not notice."""
    for output in stored_viewers(path):
        viewer = viewer_in(output)
        assert viewer and output.data == pictures.still(viewer, Phrasebook())
        marked = {english for kind, english, _ in viewer["texts"] if kind == "viewer"}
        assert marked <= set(pages.strings(viewer["name"]).values()), "refresh it with RUN=1"


def test_a_stored_viewer_takes_the_pages_language():
    viewer, words = viewer_in(SAMPLE), Phrasebook("zh", "01-query-key-value")
    page = pages.page(viewer, words)
    assert 'lang="zh-CN"' in page and json.dumps("诗人") in page
    assert not pictures.still(viewer, words)["text/plain"].isascii()


@pytest.mark.slow
def test_a_changed_script_reaches_the_site_with_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "WEB", shutil.copytree(pages.WEB, tmp_path / "web"))
    whole = {"text/html": '<div class="tfx-viewer">as released</div>', "text/plain": "alt"}
    outputs = [nbformat.from_dict(SAMPLE), nbformat.v4.new_output("display_data", whole)]
    cells = [nbformat.v4.new_markdown_cell("# A"), nbformat.v4.new_code_cell("1", outputs=outputs)]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(notebook, tmp_path / "index.ipynb")
    shutil.copy(ROOT / "_config.yml", tmp_path)
    site = tmp_path / "_build"
    settings = {
        "extensions": ["myst_nb", "sphinx.ext.autodoc", "tfx_course.publishing"],
        "nb_execution_mode": "off",
        "exclude_patterns": ["_build"],
    }

    def built():
        Sphinx(tmp_path, None, site / "html", site / "trees", "html", settings, None).build()
        return html.unescape((site / "html/index.html").read_text(encoding="utf-8"))

    line = 'console.log("a new line");\n'
    assert "<iframe" in (page := built()) and "as released" in page and line not in page
    with (pages.WEB / "query.js").open("a") as script:
        script.write(line)
    assert line in built()
    assert "tfx-still" in (site / "html/index.ipynb").read_text(encoding="utf-8")


@pytest.mark.browser
@each_notebook
def test_viewers_start_in_the_built_book(chromium, site, path):
    page, bad = open_page(chromium, site, path.stem, 390, "dark")
    viewers = page.locator(".tfx-viewer").all()
    assert len(viewers) == len(stored_viewers(path))
    for viewer in viewers:
        viewer.locator("img").wait_for(state="hidden")
        viewer.scroll_into_view_if_needed()
        frame = viewer.locator("iframe").element_handle()
        page.wait_for_function("frame => frame.clientHeight > 200", arg=frame)
    assert bad == []
    page.close()


@pytest.mark.browser
def test_after_the_back_button_the_controls_agree_with_the_figure(chromium, site):
    page, _ = open_page(chromium, site, "03-masking")
    frame = page.frame_locator(".tfx-viewer iframe").first
    frame.get_by_label("padding mask").check()
    page.goto((site / "chapters/running.html").as_uri())
    page.go_back()
    page.wait_for_selector("html[data-fitted]")
    masked = frame.locator("#onPadding .bar").text_content() == "0%"
    assert frame.get_by_label("padding mask").is_checked() == masked
    page.close()
