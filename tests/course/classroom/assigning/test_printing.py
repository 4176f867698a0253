"""An exam on paper, as Chromium breaks it into pages."""

import io
import re

import pytest
from pypdf import PdfReader

from tests.course.classroom.making import run, write_folder


@pytest.mark.browser
def test_each_paper_counts_its_own_pages_and_each_box_starts_under_its_question(tmp_path, chromium):
    roster = write_folder(tmp_path, {"roster.csv": "Name\nStudent A\nStudent B"}) / "roster.csv"
    result = run("assign", "2.6", "5.6", "--paper", "--roster", roster, "--out", tmp_path / "exam")
    assert result.exit_code == 0, result.output
    with chromium.new_page() as page:
        page.goto((tmp_path / "exam/release/papers.html").as_uri())
        page.evaluate("window.MathJax?.startup.promise")
        printed = [page.pdf(format=size) for size in ("A4", "Letter")]
    for data in printed:
        pages = [
            " ".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(data)).pages
        ]
        feet = [re.findall(r"(\d+) ?(V-[0-9A-F]{6})", text)[0] for text in pages]
        half = len(pages) // 2
        assert half > 1 and len({code for _, code in feet}) == 2
        assert [int(number) for number, _ in feet] == [*range(1, half + 1)] * 2
        for question, stub in [
            ("2.6:", "class MultiHead("),
            ("5.6:", "class MyEncoderLayer("),
        ]:
            assert [stub in text for text in pages if question in text] == [True, True]
