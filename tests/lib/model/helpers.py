import keras
import numpy as np

from tfx_lib import Transformer


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def random_ids(*shape, seed=0):
    return np.random.default_rng(seed).integers(3, 11, shape, dtype="int32")


def small_model(cls=Transformer, **settings):
    keras.utils.set_random_seed(0)
    return cls(**{"n_vocab": 11, "max_len": 12, "model_dim": 16, "n_layer": 2} | settings)


def assert_close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def gradients(function, *inputs, of=()):
    """The gradient of the sum of `function(*inputs)` by each input, then by each variable `of`."""

    def total(*values):
        with keras.StatelessScope(list(zip(of, values[len(inputs) :], strict=True))):
            return keras.ops.sum(keras.ops.cast(function(*values[: len(inputs)]), "float32"))

    values = [keras.ops.convert_to_tensor(x) for x in (*inputs, *(v.numpy() for v in of))]
    if keras.backend.backend() == "jax":
        import jax

        found = jax.grad(total, range(len(values)))(*values)
    else:
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(values)
            result = total(*values)
        found = map(tf.convert_to_tensor, tape.gradient(result, values))
    return [np.asarray(keras.ops.cast(gradient, "float32")) for gradient in found]
