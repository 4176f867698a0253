"""Both editions are bound and checked whole. Printing takes longer, so one chapter is printed."""

import functools
import json
import re
import shutil

import pytest
import yaml
from bs4 import BeautifulSoup
from click.testing import CliRunner
from pypdf import PdfReader

from scripts import build_pdf
from tests.conftest import ROOT
from tfx_course.chapters import notebooks
from tfx_course.publishing import printing
from tfx_course.publishing.printing import binding, press
from tfx_lib.editions.phrasebook import Phrasebook

pytestmark = pytest.mark.browser

both_languages = pytest.mark.parametrize("language", ["en", "zh"])


def edition(site, language):
    return site / "zh" if language == "zh" else site


@functools.cache
def bound(site, language):
    return binding.bind(edition(site, language), Phrasebook(language))


@functools.cache
def parsed(site, language):
    return BeautifulSoup(bound(site, language), "html.parser")


def copy_of(folder, copy):
    """As much of an edition as printing reads, since other tests share the built one."""
    for name in ("chapters", "_static/mathjax"):
        shutil.copytree(folder / name, copy / name, ignore=shutil.ignore_patterns("*.ipynb*"))
    shutil.copy(folder / "_static/pygments.css", copy / "_static")
    return copy


def squeezed(text):
    return "".join(text.split())


@both_languages
def test_the_whole_book_has_no_cut_code_or_formula_and_no_missing_glyph(chromium, site, language):
    with press.opened(chromium, bound(site, language)) as page:
        assert page.locator("mjx-math").count() > 500 and page.locator("pre").count() > 500
        assert press.faults(page) == []


def test_the_pages_and_parts_are_in_the_order_of_the_toc(site):
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    files = [toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])]
    articles = parsed(site, "en").body.find_all("article", recursive=False)
    assert [f"chapters/{article['id']}" for article in articles[:-3]] == files
    captions = [part.text for article in articles for part in article("p", "part", False)]
    assert captions == [part["caption"] for part in toc["parts"]]


@both_languages
def test_every_fold_is_at_the_back_and_linked_both_ways(site, language):
    articles = {a["id"]: a for a in parsed(site, language).body("article", recursive=False)}
    back = {kind: articles[kind]("section", "entry") for kind in ("hints", "solutions", "code")}
    hint = Phrasebook(language).say("text", "Hint: {1}", "")
    for path in edition(site, language).glob("chapters/*.ipynb"):
        notebook, front = notebooks.read(path), articles[path.stem]
        own = {k: [e for e in back[k] if e["id"].startswith(f"{path.stem}--")] for k in back}
        hints, solutions = ("".join(e.text for e in own[k]) for k in ("hints", "solutions"))
        shown, solutions = squeezed(front.text), squeezed(solutions)
        for cells in notebooks.exercises_in(notebook):
            solution = squeezed(cells.solution.source.partition("\n")[2])
            assert squeezed(cells.exercise.source) in shown
            assert solution in solutions and solution not in shown

        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert hints.count(hint) == prose.count(f"<summary>{hint}")
        entries = [entry for kind in own.values() for entry in kind]
        folds = sum(len(entry.select(".fold, .choices > li")) for entry in entries)
        assert folds == prose.count("<details>"), path.stem

        pointers = [(p.a["id"], p.a["href"][1:]) for p in front("p", "pointer")]
        for kind, found in own.items():
            wanted = [pointer for pointer in pointers if f"--{kind}-" in pointer[1]]
            assert [(entry.a["href"][1:], entry["id"]) for entry in found] == wanted
        figures = sum("<img" in json.dumps(cell.get("outputs", [])) for cell in notebook.cells)
        assert sum(len(node("img")) for node in [front, *entries]) == figures, path.stem


def test_folded_code_is_kept_unless_it_only_draws_or_sets_up(site):
    code = parsed(site, "en").find("article", id="code").text
    assert "def attention(" in code and "class GuidedTransformer(" in code
    assert "def label_axes(" not in code and "def install_missing(" not in bound(site, "en")


def test_a_printed_chapter_has_right_page_numbers_links_and_bookmarks(chromium, site, tmp_path):
    name, title = "03-masking", "3. Masking"
    reader = PdfReader(printing.write(chromium, copy_of(site, tmp_path), "en", [name]))
    places = {
        anchor[1:]: reader.get_destination_page_number(place)
        for anchor, place in reader.named_destinations.items()
    }
    links = [[link.get_object() for link in page.get("/Annots", [])] for page in reader.pages]

    def text_on(number):
        return squeezed(reader.pages[number].extract_text())

    assert f"{squeezed(title)}{places[name] + 1}" in text_on(1)
    assert squeezed(title) in text_on(places[name] + 1)  # the running head
    entry = next(anchor for anchor in places if re.search(r"--hints-\d+$", anchor))
    for here, there in [(entry, f"{entry}-from"), (f"{entry}-from", entry)]:
        assert f"page{places[there] + 1}" in text_on(places[here])
        assert f"/{there}" in [link.get("/Dest") for link in links[places[here]]]
    addresses = [link["/A"]["/URI"] for page in links for link in page if "/A" in link]
    assert [address for address in addresses if not address.startswith("https://")] == []
    bookmark = reader.outline[1][0]  # under its part
    assert (bookmark.title, reader.get_destination_page_number(bookmark)) == (title, places[name])


PLANTED = {
    "cut off in own-data: xxx": f'<pre style="white-space: pre">{"x" * 200}</pre>',
    "cut off in own-data: y +": rf'<div class="math">\[{"y + " * 60}y\]</div>',
    "cut off in own-data: zzz": f"<table><tr><td>{'z' * 200}</table>",
    "not typeset in own-data: x^": r'<span class="math">\(x^\)</span>',
    "missing in own-data: gone": '<img src="gone.png" alt="gone">',
    "nowhere in own-data: anchor": '<a href="#gone">anchor</a>',
    "nowhere in own-data: file": '<a href="file:///book.html">file</a>',
    "nowhere in own-data: local": '<a href="http://localhost:8000">local</a>',
    "U+0378": "<p>\u0378</p>",  # Unicode has no such character
    "U+0379": """<img src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='9'
        height='9'><text>%CD%B9</text></svg>">""",
}


def test_each_kind_of_fault_is_found_and_stops_the_printing(chromium, site, tmp_path):
    folder = copy_of(site, tmp_path)
    path = folder / "chapters/own-data.html"
    planted = f"{''.join(PLANTED.values())}</article>"
    path.write_text(path.read_text("utf-8").replace("</article>", planted), "utf-8")
    with pytest.raises(ValueError, match="was not written") as raised:
        printing.write(chromium, folder, "en", ["own-data"])
    assert [fault for fault in PLANTED if fault not in str(raised.value)] == []
    assert list(folder.glob("*.pdf")) == []


def test_only_a_pdf_that_was_printed_is_offered(site, tmp_path):
    folder = copy_of(site / "zh", tmp_path)
    pages = list(folder.glob("chapters/*.html"))
    assert pages and not any("tfx-pdf" in page.read_text("utf-8") for page in pages)
    for _ in range(2):
        printing.offer(folder / "book.pdf", "zh")
    for page in pages:
        assert page.read_text("utf-8").count('href="../book.pdf">全书（PDF）</a>') == 1


def test_the_script_says_what_it_lacks(site, tmp_path, monkeypatch):
    monkeypatch.setenv("CHROMIUM", str(tmp_path / "none"))
    for folder, advice in [(tmp_path, "make book"), (site.parent.parent, "install Chromium")]:
        result = CliRunner().invoke(build_pdf.main, [str(folder)])
        assert result.exit_code == 1 and advice in result.output
