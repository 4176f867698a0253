"""What the feedback and written.html show of an answer, and of a quick question."""

import base64
import hashlib
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from tests.course.classroom.making import cell, grade, run, write_folder
from tfx_course.classroom import assignment
from tfx_course.classroom.assigning.picking import pick
from tfx_course.classroom.gradebook.collecting import Round
from tfx_course.classroom.gradebook.record import Gradebook, Mark
from tfx_course.classroom.gradebook.rows import column
from tfx_course.classroom.identity import owners, pictures
from tfx_course.classroom.identity.submissions import collect
from tfx_course.classroom.marking import matching
from tfx_course.classroom.pages import answers, markup
from tfx_course.classroom.quick_questions import translated
from tfx_lib.editions.phrasebook import Phrasebook

PASTED = "![image.png](attachment:image.png)"


def shown(text):
    return str(answers.rendered(text, Phrasebook("en")))


def png(seed, side=8):
    noise = np.random.default_rng(seed).integers(0, 256, (side, side, 3), dtype=np.uint8)
    Image.fromarray(noise).save(data := io.BytesIO(), "PNG", compress_level=1)
    return base64.b64encode(data.getvalue()).decode()


def with_picture(h, encoded, words=PASTED, name="image.png"):
    notebook = h.second(words=words)
    cell(notebook, "answer", h.sheets[1].tasks[1])["attachments"] = {name: {"image/png": encoded}}
    return notebook


def test_markdown_formulas_and_each_students_own_picture(two_notebooks, hw2, tmp_path):
    words = f"It is **even**: $\\frac{{1}}{{n}} < 1$. {PASTED}"
    files = {f"{n}/a.ipynb": with_picture(two_notebooks, png(n), words) for n in (1, 2)}
    grade(hw2, write_folder(tmp_path / "in", files))
    grade(hw2)  # from the gradebook alone
    for name, seeds in {"feedback/1": [1], "feedback/2": [2], "written": [1, 2]}.items():
        page = (hw2 / f"{name}.html").read_text("utf-8")
        assert "<strong>even</strong>" in page and "<mfrac>" in page and "<mo>&lt;</mo>" in page
        assert re.findall(r'<img src="data:image/png;base64,(.*?)"', page) == [*map(png, seeds)]
        assert "img-src data:" in page and len(page) < 10_000


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("![](attachment:my%20plot%20(1).png)", "my plot (1).png"),
        ('![](attachment:my plot.png "Title")', "my plot.png"),
        ('<img src="attachment:a.png" width=300>', "a.png"),
        ("![image.png](data:image/png;base64,{})", "unused.png"),
    ],
)
def test_a_large_picture_is_shrunk_however_it_was_pasted(two_notebooks, tmp_path, words, name):
    large = png(0, 300)
    notebook = with_picture(two_notebooks, large, words.format(large), name)
    (file,) = collect(write_folder(tmp_path, {"a.ipynb": notebook}), two_notebooks.sheets)
    kept = matching.writing(two_notebooks.sheets[1], file.cells)["X.2"]
    assert len(kept) < 110_000 < len(large) / 3
    (address,) = re.findall(r'<img src="data:image/webp;base64,(.*?)"', shown(kept))
    assert Image.open(io.BytesIO(base64.b64decode(address))).width > 200


def test_pictures_past_the_limit_or_damaged_are_said_to_be_missing():
    page = shown(f"![](data:image/png;base64,{png(0, 150)})\n" * 12)
    assert len(page) < pictures.NOTEBOOK_BYTES + 2000
    assert page.count("<img") + page.count("not shown") == 12 > page.count("<img") > 5
    assert "not shown" in shown("![](data:image/png;base64,AAAA)")


def test_a_notebook_that_an_earlier_release_took_in_is_not_new(two_notebooks, tmp_path):
    def read(notebook):
        return collect(write_folder(tmp_path, {"a.ipynb": notebook}), two_notebooks.sheets)

    words = f"{PASTED} ![](data:image/png;base64,{png(0, 200)})"
    notebook = with_picture(two_notebooks, png(1), words)
    sources = [("".join(c["source"]), c["cell_type"] == "code") for c in notebook["cells"]]
    stored = Gradebook(files=read(notebook))
    stored.files[0].digest = hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:20]
    assert owners.receive(stored, read(notebook)) == []
    fresh = Gradebook(files=read(notebook))
    assert owners.receive(fresh, read(notebook)) == []
    assert owners.receive(fresh, read(with_picture(two_notebooks, png(2), words)))


@pytest.mark.parametrize(
    "text",
    [
        "<script>word()</script> <img src=x onerror=word()>",
        "[word](javascript:f()) [a](https://example.org) <https://example.org>",
        "![word](https://example.org/a.png) ![](//example.org/a.png) ![](a.png)",
        '![word" onload="f()](data:image/svg+xml;base64,AAAA)',
        r"$\text{</math><script>word()</script>}$",
        r"$\text{&lt;script&gt;word}$",
        r"$$\href{javascript:f()}{\text{word}} \style{position:fixed}{x} \class{passed}{x}$$",
        r"$\newcommand{\a}{\a\a}\a word$",
        "$" + "{" * 2000 + "word$",
        "# word",
        "[word]: https://example.org",
    ],
    ids=lambda text: text[:20],
)
def test_a_students_text_is_inert_and_is_not_lost(text):
    tags, attributes, parser = set(), set(), HTMLParser()
    parser.handle_starttag = lambda tag, pairs: (tags.add(tag), attributes.update(dict(pairs)))
    parser.feed(page := shown(text))
    assert "word" in page
    assert {tag for tag in tags if tag[0] != "m"} <= {"p", "em", "strong", "code", "div", "span"}
    assert attributes <= {"display", "class"} and "passed" not in page


@pytest.mark.parametrize(
    ("kind", "language"), [("", "en"), ("", "zh"), ("--exam", "en"), ("--paper", "zh")]
)
def test_a_quick_questions_feedback_shows_it_as_it_was_asked(tmp_path, kind, language):
    roster = write_folder(tmp_path, {"roster.csv": "Name\nA\nB\nC"}) / "roster.csv"
    options = [kind, "--roster", roster] if kind else []
    result = run("assign", "3.quiz", *options, "--language", language, "--out", tmp_path / "hw")
    assert result.exit_code == 0, result.output
    (sheet,) = sheets = assignment.load(tmp_path / "hw")
    words = Phrasebook(language, "03-masking")
    questions = [translated(part, words) for part in pick(["3.quiz"])[0].parts]
    this = Round(tmp_path / "hw", sheets)
    this.receive(None, roster)
    fill = markup.templates(words, column=column, sheets=sheets, tasks=sheet.tasks, out_of=3)
    for row in this.rows():
        row.marks = {task.number: Mark(False, "No: `x`.") for task in sheet.tasks}
        sections = fill("feedback.html", row=row).decode().split("<section")[1:]
        variant = next((v for v in sheet.variants if v.name == row.name), None)
        for question, section in zip(questions, sections, strict=True):
            assert shown(question.text) in section and "No: <code>x</code>." in section
            given = variant.numbers[question.number] if variant else sheet.text
            for choice in question.choices:
                (line,) = re.findall(rf"(?m)^\*\*[A-H]\.\*\* {re.escape(choice)}$", given)
                assert shown(line) in section
