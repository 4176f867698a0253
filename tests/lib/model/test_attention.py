import keras
import numpy as np
import pytest

from tests.lib.model.helpers import assert_close, gradients, normal
from tfx_lib import MultiHead, look_ahead_mask, padding_mask, scaled_dot_product_attention


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(("batch", "n_head"), [(4, 4), (3, 4), (2, 1)])
def test_multi_head_equals_keras(batch, n_head, masked):
    x, context = (normal(batch, n, 24, seed=n) for n in (5, 7))
    mask = (normal(batch, 5, 7) > 0) | (np.arange(7) == 2) if masked else None
    ours, theirs = MultiHead(24, n_head), keras.layers.MultiHeadAttention(n_head, 24 // n_head)
    theirs.build(x.shape, context.shape)
    for seed, (a, b) in enumerate(zip(ours.weights, theirs.weights, strict=True)):
        a.assign(0.2 * normal(*a.shape, seed=seed))
        b.assign(a.numpy().reshape(b.shape))

    def results(layer, **ask):
        def loss(x, context):
            return layer(x, context, attention_mask=mask) * normal(*x.shape, seed=9) / 4

        outputs = layer(x, context, attention_mask=mask, **ask)
        return [*outputs, *gradients(loss, x, context, of=layer.weights)]

    expected = results(theirs, return_attention_scores=True)
    for a, b in zip(results(ours, return_weights=True), expected, strict=True):
        assert_close(a, np.reshape(b, a.shape))


def test_rows_sum_to_one():
    _, weights = scaled_dot_product_attention(normal(2, 5, 3), normal(2, 7, 3), normal(2, 7, 4))
    assert_close(np.sum(weights, -1), np.ones((2, 5)))


def test_padding_gets_no_weight():
    x = normal(1, 3, 4)
    _, weights = scaled_dot_product_attention(x, x, x, padding_mask(np.array([[5, 6, 0]])))
    assert (np.asarray(weights) > 0).tolist() == [[[True, True, False]] * 3]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_row_with_no_key_gives_zeros(dtype):
    x, mask = keras.ops.cast(normal(2, 4), dtype), [[True, True], [False, False]]
    output, weights = scaled_dot_product_attention(x, x, x, mask)
    assert not np.any(output[1]) and not np.any(weights[1])
    assert np.isfinite(gradients(lambda x: scaled_dot_product_attention(x, x, x, mask)[0], x)).all()


def test_look_ahead_mask_is_the_lower_triangle():
    np.testing.assert_array_equal(look_ahead_mask(4), np.tri(4, dtype=bool), strict=True)


def test_misleading_masks_are_refused():
    x = normal(4, 4, 3, 2)
    with pytest.raises(ValueError, match="must be boolean"):
        scaled_dot_product_attention(x, x, x, np.ones((3, 3)))
    with pytest.raises(ValueError, match="needs a head axis"):
        scaled_dot_product_attention(x, x, x, np.ones((4, 1, 3), bool))


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="width of 30 cannot be split evenly among 4 heads"):
        MultiHead(30, 4)
