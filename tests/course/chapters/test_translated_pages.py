"""Chinese pages, figures and messages, generated from the English."""

import base64
import html
import json
import re
from xml.etree import ElementTree

import nbformat
import pytest
from markdown_it import MarkdownIt

from tests.course.cli.test_models import invoke
from tfx_course.chapters import notebooks, pages, prose
from tfx_lib import editions, viz
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.exercises import check
from tfx_lib.exercises.capstone import assemble

each_page = pytest.mark.parametrize("path", pages.paths(), ids=lambda path: path.stem)
MARKDOWN = MarkdownIt().enable("table")


class Crossing(Phrasebook):
    """Stands in for a translator: it crosses out every word."""

    def say(self, kind, english, *values):
        return super().say(kind, re.sub("[A-Za-z]+", "叉", english), *values)


def markdown_of(path):
    if path.suffix == ".md":
        return [path.read_text(encoding="utf-8")]
    return [cell.source for cell in notebooks.read(path).cells if cell.cell_type == "markdown"]


def labels_of(markup):
    svg = base64.b64decode(re.search(r"svg\+xml;base64,([^\"]*)", markup)[1])
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture
def chinese(monkeypatch):
    """Chapter 1's words, and a list of what is displayed."""
    shown = []
    monkeypatch.setattr(editions, "current", editions.current)  # puts English back afterwards
    for module in (viz.figures, viz.pages):
        monkeypatch.setattr(module, "display", lambda output, **_: shown.append(output))
    editions.use("zh", "01-query-key-value")
    return shown


@each_page
def test_splitting_into_messages_changes_nothing_and_misses_nothing(path):
    for source in markdown_of(path):
        same = prose.translate(source, Phrasebook())
        assert MARKDOWN.render(same).split() == MARKDOWN.render(source).split()
        crossed = prose.translate(source, Crossing())
        crossed = re.sub(r"(?s)(`{3,}).*?\1|\$\$.*?\$\$|</?(details|summary)>", "", crossed)
        assert not re.search("[A-Za-z]{2}", prose.plain(crossed)), crossed


@pytest.mark.parametrize("path", notebooks.chapter_paths(), ids=lambda path: path.stem)
def test_a_notebook_keeps_its_code_and_what_that_prints(path):
    notebook = nbformat.reads(pages.translate(path, Phrasebook("zh", path.stem)), 4)
    nbformat.validate(notebook)
    for old, new in zip(notebooks.read(path).cells, notebook.cells, strict=True):
        if "setup" in notebooks.tags(old):
            assert new.source.startswith(old.source) and f'use("zh", "{path.stem}")' in new.source
        elif old.cell_type == "code":
            assert new.source == old.source
            for before, after in zip(old.outputs, new.outputs, strict=True):
                if "check" in notebooks.tags(old):
                    assert "尚未作答" in after.text
                elif markup := before.get("data", {}).get("text/html"):
                    assert len(labels_of(after.data["text/html"])) == len(labels_of(markup))
                elif not re.search("[✓○]|Parts that", before.get("text", "")):
                    assert after == before


def test_units_are_found_where_markdown_puts_them():
    source = "+ one\n  two\n\n~~~\ncode\n~~~\n\nhead | `a\\|b` or\n-|-\n\n> 1) in\n>    turn\n"
    wanted = "+ 叉 叉\n\n~~~\ncode\n~~~\n\n叉 | `叉\\|叉` 叉\n-|-\n\n> 1) 叉 叉\n"
    assert prose.translate(source, Crossing()) == wanted


def test_the_capstones_stored_account_of_its_parts_is_translated():
    (path,) = [path for path in pages.paths() if path.stem == "capstone"]
    page = pages.translate(path, Phrasebook("zh", "capstone"))
    assert "○ split_heads  借用参考解答：尚未作答" in page and "9 个部件中有 0 个是你写的" in page


@pytest.mark.parametrize("text", ["**注意。**引用", "叫作**“键”**的", "这是**`q`**和*“它”*吗"])
def test_emphasis_works_beside_chinese_punctuation(text):
    assert "*" in MARKDOWN.render(text) and "*" not in MARKDOWN.render(prose.spaced(text))


def test_a_label_stays_text_and_may_lose_a_line():
    words = Phrasebook()
    words.translations["label", "<1>one</1> & <PAD>\ntwo"] = "<PAD> & <1>一</1>"
    lines = '<text y="0"><tspan class="b">one</tspan> &amp; &lt;PAD></text><text y="18">two</text>'
    root = ElementTree.fromstring(pictures.drawing(f"<svg>{lines}</svg>", words))
    assert ["".join(text.itertext()) for text in root] == ["<PAD> & 一", ""]
    assert root.find("text/tspan").attrib == {"class": "b"}


def test_a_live_plot_is_translated_whatever_its_numbers(chinese):
    figure, ax = viz.subplots()
    ax.set(title="depth 7", xlabel="poet\nscore -12.5", ylabel="a learner's own label")
    viz.show(figure, "Each token gives its largest weight to itself.")
    (output,) = chinese
    wanted = {"深度 7", "诗人", "分数 -12.5", "a learner's own label"}
    assert wanted <= set(labels_of(output["text/html"]))
    assert f'alt="{output["text/plain"]}"' in output["text/html"] and "词元" in output["text/plain"]


def test_a_live_viewer_is_translated_and_its_tokens_are_not(chinese):
    viz.attention_viewer([[[1.0]], [[1.0]]], ["key"], ["</script>'"], head=2)
    markup = chinese[0]["text/html"]
    assert {"第 1 层，头 2", "key", "</script>'"} <= set(labels_of(markup))
    page = html.unescape(markup.split("srcdoc='")[1].split("'")[0])
    payload = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert payload["strings"]["key"] == "键" and payload["data"]["keys"] == ["</script>'"]
    assert 'lang="zh-CN"' in page and "<title>注意力查看器" in page


def test_live_checks_answer_in_chinese(chinese, capsys):
    check("score_spread", 1)
    check("score_spread", 123.456)
    check("attention", lambda q, k, v: 1 / 0)
    _, credit = assemble(join=("capstone-join-heads", None, None))
    printed = capsys.readouterr().out
    assert "✗ 还不对：那是单个乘积" in printed and "你的数太大了" in printed
    assert "你的函数抛出了 ZeroDivisionError: division by zero" in printed
    assert "借用参考解答" in printed and credit.startswith("1 个部件中有 0 个是你写的。借用")


def test_an_unknown_language_is_refused():
    with pytest.raises(ValueError, match="en, zh, not 'fr'"):
        editions.use("fr", "welcome")


def test_course_writes_the_chinese_edition_and_replaces_nothing(tmp_path):
    assert invoke("course", tmp_path, "--language", "zh").exit_code == 0
    assert "language: zh_CN" in (tmp_path / "_config.yml").read_text(encoding="utf-8")
    welcome = tmp_path / "chapters/welcome.ipynb"
    assert "由语言模型译自英文版" in notebooks.read(welcome).cells[0].source
    again = invoke("course", tmp_path, "--language", "zh").stdout
    assert "wrote 0 files" in again and "kept" not in again
    assert f"kept {welcome}" in invoke("course", tmp_path).stdout
