"""Where a published notebook's links to the book's other pages lead."""

from types import SimpleNamespace

import nbformat
import pytest

from tfx_course.publishing import extension

TEXT = "[a]({}#terms), [b](03-masking.ipynb) and [c](https://example.org/c.md)"


@pytest.mark.parametrize(
    ("address", "language", "link"),
    [
        ("https://github.com/Ann/Book.git", "en", "https://ann.github.io/Book/chapters/a.html"),
        ("https://github.com/Ann/Book", "zh_CN", "https://ann.github.io/Book/zh/chapters/a.html"),
        ("https://github.com/Ann/Ann.github.io", "en", "https://ann.github.io/chapters/a.html"),
        ("https://example.org/book.git", "en", "a.md"),
        ("", "en", "a.md"),
    ],
)
def test_on_github_they_lead_to_the_site_in_the_same_language(address, language, link, tmp_path):
    cell = nbformat.v4.new_markdown_cell(TEXT.format("a.md"))
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "b.ipynb")
    config = SimpleNamespace(course_address=address, language=language)
    folder = extension._folder_on_pages(config, "chapters/b")
    (copy,) = extension._to_run_alone(tmp_path / "b.ipynb", address, folder).cells
    assert copy.source == TEXT.format(link)
