"""The reference and the page on running: as built, and as plain markdown."""

import re

import pytest

from tests.conftest import ROOT
from tests.course.publishing.test_site import parsed
from tfx_course.chapters import wheel
from tfx_lib.text import tokens

EDITIONS = ["chapters", "zh/chapters"]


@pytest.mark.slow
@pytest.mark.parametrize("folder", EDITIONS)
def test_the_reference_shows_real_arguments(site, folder):
    shown = {tag["id"]: tag.text for tag in parsed(site / folder / "library.html").select("dt[id]")}
    assert [name for name, text in shown.items() if "(*args, **kwargs)" in text] == []
    assert "Transformer(n_vocab" in shown["tfx_lib.Transformer"]
    assert "attention_mask" in shown["tfx_lib.MultiHead.call"]
    for name in ("PAD_ID", "GO_ID", "EOS_ID"):
        assert f"= {getattr(tokens, name)}" in shown[f"tfx_lib.text.tokens.{name}"]
    for name in ("exercises.capstone.assemble", "decoding.greedy.plain_greedy"):
        assert f"tfx_lib.{name}" in shown
    for name in ("training.Trainer.run", "decoding.beam_search", "exercises.check", "viz.show"):
        assert f"tfx_lib.{name}" in shown, "a name that its package re-exports is missing"


def test_running_is_plain_markdown_with_an_install_command():
    text = (ROOT / "chapters/running.md").read_text(encoding="utf-8")
    assert not re.search(r"\{[\w-]+\}", text)
    assert f'```text\npython -m pip install "./{wheel.NAME}[book]"\n```' in text


@pytest.mark.slow
@pytest.mark.parametrize("folder", EDITIONS)
def test_the_built_page_on_running_links_to_the_wheel(site, folder):
    assert len(parsed(site / folder / "running.html").select(f"a[href='../{wheel.NAME}']")) == 4
