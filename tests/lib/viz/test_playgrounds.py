"""Each playground against the library's own functions."""

import itertools
import math

import numpy as np
import pytest

from tests.lib.viz.helpers import assert_printed, shown_matrix
from tfx_lib import look_ahead_mask, padding_mask, scaled_dot_product_attention, viz
from tfx_lib.layers import sinusoids
from tfx_lib.modern import rotate

KEYS = np.float32([[2, -1], [1, 2], [-1, 1.5]])
QUERY_AND_KEY = np.float32([[2, -1, 0.5, 1, 0, 3], [1, 2, -1.5, 0, 1, 1]])


def assert_weights(frame, query, divisor):
    q = np.float32([query]) * math.sqrt(2) / divisor
    _, weights = scaled_dot_product_attention(q, KEYS, KEYS)
    assert_printed(np.float32(frame.locator(".bar").all_text_contents()), weights[0])


@pytest.mark.browser
def test_the_query_follows_mouse_keyboard_and_finger(embed):
    viz.query_playground([2, 1], KEYS, "abc")
    frame = embed(has_touch=True)
    assert_weights(frame, [2, 1], math.sqrt(2))
    frame.locator("circle.query").drag_to(frame.locator("circle.key").nth(2), force=True)
    assert_weights(frame, KEYS[2], math.sqrt(2))
    for _ in range(2):
        frame.get_by_label("divide by").press("ArrowRight")
    assert_weights(frame, KEYS[2], 2)
    frame.locator("circle.key").first.tap(force=True)
    assert_weights(frame, KEYS[0], 2)
    frame.get_by_label("query, across").press("Home")
    assert_weights(frame, [-3, -1], 2)
    for key in ("Home", "ArrowRight"):
        frame.get_by_label("divide by").press(key)
        divisor = float(frame.get_by_label("divide by").get_attribute("aria-valuetext"))
        product, score = map(float, frame.locator(".numbers td").all_text_contents()[:2])
        assert score == round(product / divisor, 2)
    frame.get_by_text("Start again").click()
    assert_weights(frame, [2, 1], math.sqrt(2))


@pytest.mark.browser
def test_every_setting_of_the_masks(embed):
    table = np.float32([[0, 0], *KEYS])
    viz.mask_playground(KEYS, "abc")
    frame = embed()
    frame.get_by_role("slider").press("ArrowLeft")
    for state in itertools.product([False, True], repeat=4):
        for box, checked in zip(frame.get_by_role("checkbox").all(), state, strict=True):
            box.set_checked(checked)
        padding, look_ahead, pad_first, swapped = state
        ids = np.array([0, 1, 2, 3] if pad_first else [1, 2, 3, 0])
        mask = np.ones((4, 4), dtype=bool)
        mask &= np.asarray(padding_mask(ids)) | (not padding)
        mask &= np.asarray(look_ahead_mask(4)) | (not look_ahead)
        mask ^= swapped
        weights = np.asarray(scaled_dot_product_attention(*[table[ids]] * 3, mask)[1])
        assert_printed(shown_matrix(frame), weights)
        on_padding = weights[ids > 0][:, ids == 0].sum() / 3
        on_future = np.triu(weights[ids > 0][:, ids > 0], 1).sum() / 3
        shares = [int(text[:-1]) / 100 for text in frame.locator(".bar").all_text_contents()]
        assert_printed(shares, [on_padding, on_future])
        assert int(frame.text_content("#empty")) == (~mask.any(axis=1)).sum()


@pytest.mark.browser
def test_similarity_is_that_of_the_sinusoids(embed):
    viz.position_playground()
    frame = embed()
    for position, distance, width in ((10, 3, 32), (30, 30, 32), (0, 7, 6), (4, 3, 2)):
        for name, value in {"position": position, "distance": distance, "width": width}.items():
            frame.get_by_role("slider", name=name).fill(str(value))
        signal = np.asarray(sinusoids(61, width))
        expected = signal[position] @ signal[position + distance] / (width / 2)
        assert float(frame.text_content("#similarity")) == pytest.approx(expected, abs=6e-4)
        assert frame.locator(".face").count() == width // 2


@pytest.mark.parametrize(
    ("query", "keys", "names", "cause"),
    [
        ([1, 2, 3], KEYS, "abc", "two numbers"),
        ([1, 2], KEYS, "ab", "2 labels need as many vectors"),
        ([1, np.nan], KEYS, "abc", "numbers to ±20"),
        ([1, 2], np.ones((13, 2)), "a" * 13, "up to 12"),
    ],
)
def test_bad_input_is_named(query, keys, names, cause):
    with pytest.raises(ValueError, match=cause):
        viz.query_playground(query, keys, names)


@pytest.mark.browser
def test_the_rotary_score_is_that_of_the_modern_layer(embed):
    viz.rotary_playground(*QUERY_AND_KEY)
    frame = embed()
    for position, distance, power in ((0, 3, 4), (60, 3, 4), (7, 0, 1), (31, 40, 5)):
        for name, value in {"move both": position, "distance": distance, "base": power}.items():
            frame.get_by_role("slider", name=name).fill(str(value))
        q, k = np.asarray(rotate(QUERY_AND_KEY, [position + distance, position], 10.0**power))
        by_pair = (q * k).reshape(2, 3).sum(axis=0)
        assert_printed(np.float32(frame.locator(".dials b").all_text_contents()), by_pair)
        assert_printed(float(frame.text_content("#score")), q @ k / math.sqrt(6))
        hands = frame.eval_on_selector_all(
            ".dials line.query", "all => all.map(e => [e.x2.baseVal.value, -e.y2.baseVal.value])"
        )
        tips = np.float32(hands).T.ravel()
        assert_printed(tips / np.linalg.norm(tips), q / np.linalg.norm(q))


@pytest.mark.browser
def test_moving_both_changes_the_score_only_if_positions_are_added(embed):
    viz.rotary_playground(*QUERY_AND_KEY)
    frame = embed()
    at_the_start = frame.text_content("#score")
    for _ in range(5):
        frame.get_by_role("slider", name="move both").press("ArrowRight")
        assert frame.text_content("#score") == at_the_start
    frame.get_by_role("checkbox").check()
    signal = np.asarray(sinusoids(9, 6))[:, [0, 2, 4, 1, 3, 5]]
    q, k = QUERY_AND_KEY + signal[[8, 5]]
    assert_printed(float(frame.text_content("#score")), q @ k / math.sqrt(6))


@pytest.mark.browser
def test_vectors_of_zeros_can_be_turned(embed):
    viz.rotary_playground([0, 0], [0, 0])
    assert "NaN" not in embed().inner_html("main")


@pytest.mark.parametrize(
    ("query", "key", "cause"),
    [
        ([1, 2, 3], [1, 2, 3], "even depth"),
        ([1, 2], [1, 2, 3, 4], "even depth"),
        ([[1, 2]], [[1, 2]], "even depth"),
        ([], [], "even depth"),
        (np.ones(18), np.ones(18), "up to 16"),
        ([1, np.inf], [1, 2], "numbers to ±20"),
    ],
)
def test_what_cannot_be_turned_is_named(query, key, cause):
    with pytest.raises(ValueError, match=cause):
        viz.rotary_playground(query, key)
