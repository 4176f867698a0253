"""What every viewer must do, wherever it is shown."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.lib.viz.helpers import MARKUP, untrained
from tfx_lib import viz
from tfx_lib.text import dates


def date_translator():
    translator = untrained(dates.VOCABULARY.symbols, max_len=10, model_dim=8, n_head=4)
    translator.task = "dates"
    viz.live_translator(translator)


RAMP = np.linspace(0, 1, 144 * 36).reshape(6, 6, 12, 12).transpose(2, 3, 0, 1)
VIEWERS = {
    "translator": date_translator,
    "attention": lambda: viz.attention_viewer(RAMP, MARKUP, MARKUP),
    "lens": lambda: viz.lens_viewer(RAMP[0], range(6), lambda ids: MARKUP[ids[0]]),
    "query": lambda: viz.query_playground([1, 2], np.eye(6, 2), MARKUP),
    "masks": lambda: viz.mask_playground(np.eye(6), MARKUP),
    "positions": viz.position_playground,
    "rotary": lambda: viz.rotary_playground(np.ones(16), np.arange(16)),
}
pytestmark = [pytest.mark.browser, pytest.mark.parametrize("name", VIEWERS)]


def test_it_fits_its_frame_as_the_page_narrows(name, embed):
    VIEWERS[name]()
    frame = embed()
    for width in (800, 340):
        frame.page.set_viewport_size({"width": width, "height": 1400})
        frame.wait_for_function(
            f"innerWidth === {width - 16} && Math.abs(innerHeight - document.body.offsetHeight) < 2"
        )
        assert frame.eval_on_selector("main", "main => main.scrollWidth <= main.clientWidth")
    assert "undefined" not in frame.text_content("main")


def test_axe_finds_no_serious_fault(name, embed):
    VIEWERS[name]()
    frame = embed()
    for scope in (frame, frame.page):
        rules = {"iframes": False, "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
        context = "main" if scope is frame else ".tfx-viewer"
        report = Axe().run(scope, context, rules).response
        assert report["passes"] and report["violations"] == []


def test_without_scripts_there_is_a_still_picture(name, outputs, new_page):
    VIEWERS[name]()
    page = new_page(java_script_enabled=False)
    page.set_content(outputs[0]["text/html"])
    assert page.locator("img").is_visible() and not page.locator("iframe").is_visible()
    assert page.eval_on_selector("img", "image => image.naturalWidth") == 440
    assert page.get_attribute("img", "alt") == outputs[0]["text/plain"]
