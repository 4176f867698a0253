import keras
import numpy as np
import pytest

from tests.lib.model.helpers import assert_close, gradients, normal
from tfx_lib.training import (
    masked_loss,
    smoothed_loss,
)


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("size", [3, 100])
def test_the_smoothed_loss_and_its_gradient_are_those_of_keras(smoothing, size):
    labels, logits = np.array([[3, 1, 0], [2, 4, 6]]), size * normal(2, 3, 7)

    def ours(logits):
        return 3 * smoothed_loss(labels, logits, smoothing)

    def theirs(logits):
        each = keras.losses.categorical_crossentropy(np.eye(7)[labels], logits, True, smoothing)
        return 3 * keras.ops.mean(each[labels > 0])

    assert_close(ours(logits), theirs(logits), 1e-4)
    assert_close(gradients(ours, logits), gradients(theirs, logits), 1e-5)


@pytest.mark.parametrize("shape", [(3, 2), (2, 4), (6,), (2, 3, 7)])
def test_labels_of_another_shape_are_refused(shape):
    with pytest.raises(ValueError, match=r"does not fit logits.shape=\(2, 3, 7\)"):
        masked_loss(np.ones(shape, "int32"), normal(2, 3, 7))


def test_the_loss_ignores_padding():
    logits, labels = normal(1, 4, 5), np.array([[3, 2, 0, 0]])
    by_hand = -np.log(np.exp(logits) / np.exp(logits).sum(-1, keepdims=True))[0, [0, 1], [3, 2]]
    assert_close(masked_loss(labels, logits), by_hand.mean())
