import numpy as np
import pytest

from tests.lib.viz.helpers import MARKUP, assert_printed, shown_matrix
from tfx_lib import viz

WEIGHTS = np.random.default_rng(0).dirichlet([0.3] * 6, (12, 11, 4))
QUERIES = ["<GO>", "我", "$x$", "<EOS>"]


@pytest.mark.browser
def test_the_keyboard_reaches_each_head_and_query(embed):
    viz.attention_viewer(WEIGHTS, QUERIES, MARKUP, layer=3, head=2)
    frame = embed()
    assert_printed(shown_matrix(frame), WEIGHTS[2, 1])
    frame.locator("[name=head]:checked").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Tab", "ArrowDown"):
        frame.page.keyboard.press(key)
    assert frame.text_content("#chosen-head") == "layer 5, head 3"
    assert_printed(shown_matrix(frame), WEIGHTS[4, 2])
    row = WEIGHTS[4, 2, 1]
    assert f"“我” reads “{MARKUP[row.argmax()]}” {row.max():.2f}" in frame.text_content("#reading")
    assert frame.locator("g.chosen path").count() == (row.round(2) >= 0.02).sum()
    assert frame.locator(".keys div").all_text_contents() == MARKUP
    frame.get_by_role("radio", name="我").click()
    assert frame.locator(".chosen, .faint, [name=query]:checked").count() == 0
    frame.get_by_role("radio", name="我").click()
    frame.get_by_text("Show all queries").press("Enter")
    assert frame.locator(".chosen, .faint, [name=query]:checked").count() == 0


@pytest.mark.browser
@pytest.mark.parametrize(("n_keys", "scrolls"), [(10, False), (20, False), (60, True)])
def test_a_phone_shows_every_key_or_says_to_scroll(embed, n_keys, scrolls):
    viz.attention_viewer(np.full((2, 12, 2, n_keys), 0.01), ["<GO> → Feb"] * 2, ["[SEP]"] * n_keys)
    frame = embed(width=374)  # a frame as wide as in the book at 390 px
    frame.locator(".matrix.tight").wait_for()  # so no number runs into the next
    assert frame.eval_on_selector(".scroll", "box => box.scrollWidth > box.clientWidth") == scrolls
    assert frame.get_by_text("Scroll sideways").is_visible() == scrolls
    assert frame.locator("[name=head]").first.bounding_box()["width"] >= 24
    assert frame.locator(".scale").is_visible()


def test_it_takes_the_list_that_a_model_returns(outputs):
    viz.attention_viewer([layer[None] for layer in WEIGHTS], QUERIES, MARKUP)
    viz.attention_viewer(WEIGHTS, QUERIES, MARKUP)
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("weights", "options", "cause"),
    [
        (np.zeros((3, 2, 4, 4, 6)), {}, "one example's"),
        (np.zeros((6, 4)), {}, "4 query tokens and 6 key tokens"),
        (np.full((4, 6), np.nan), {}, "between 0 and 1"),
        (np.zeros((300, 300, 4, 6)), {}, "1,000,000 weights"),
        (WEIGHTS, {"head": 0}, "heads from 1 to 11"),
    ],
)
def test_bad_input_is_named(weights, options, cause):
    with pytest.raises(ValueError, match=cause):
        viz.attention_viewer(weights, QUERIES, MARKUP, **options)
