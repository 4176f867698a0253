import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.lib.model.helpers import assert_close, normal
from tfx_lib._support import fast_layers


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"), [("Dense", (6, "tanh")), ("LayerNormalization", ())]
)
def test_values_and_two_orders_of_gradient_are_those_of_keras(name, arguments, compiled):
    x = tf.constant(normal(2, 3, 6) + 2)

    def results(module):
        layer = getattr(module, name)(*arguments)
        layer.build(x.shape)
        layer.set_weights([normal(*w.shape, seed=i) for i, w in enumerate(layer.weights)])

        def compute(x):
            with tf.GradientTape() as outer:
                outer.watch(x)
                with tf.GradientTape() as tape:
                    tape.watch(x)
                    y = layer(x) * normal(2, 3, 6, seed=5)
                first = tape.gradient(y, [x, *layer.weights])
                size = tf.nn.l2_loss(first[0])
            return [y, *first, outer.gradient(size, x)]

        return (tf.function(compute, autograph=False) if compiled else compute)(x)

    for ours, theirs in zip(results(fast_layers), results(keras.layers), strict=True):
        assert_close(ours, theirs, 1e-3)


def test_dropout_drops_its_share_anew_each_time_and_follows_the_seed():
    ones = np.ones((33, 11, 101), "float32")  # an odd number of numbers
    layer, twin = (fast_layers.Dropout(0.2, seed=1) for _ in range(2))
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert set(first.ravel()) == {0, 1.25}
    assert_close([(first == 0).mean(), (first + second == 0).mean()], [0.2, 0.04], 0.01)
    assert_close(twin(ones, training=True), first)
    assert_close(layer(ones), ones)
