"""Keras's Dense, LayerNormalization and Dropout, in fewer of TensorFlow's operations.

Each keeps its parent's name, parameters and saved form, and leaves other backends to the parent.
They earn their place together, not singly: docs/measurements.md has the figures.
"""

from collections.abc import Callable
from typing import Any

import keras

from tfx_lib._support.backends import on_tensorflow
from tfx_lib._support.types import Tensor

if on_tensorflow():
    import tensorflow as tf

_register = keras.saving.register_keras_serializable(package="tfx_lib")


@_register
class Dense(keras.layers.Dense):
    """One product for all positions, which TensorFlow can fuse with the bias and the activation."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        if not on_tensorflow() or not isinstance(inputs, tf.Tensor) or self.lora_enabled:
            return super().call(inputs, training)
        x = tf.matmul(tf.reshape(inputs, (-1, inputs.shape[-1])), self.kernel)
        if self.bias is not None:
            x = tf.nn.bias_add(x, self.bias)
        shape = inputs.shape if inputs.shape.is_fully_defined() else keras.ops.shape(inputs)
        return tf.reshape(self.activation(x), [*shape[:-1], self.units])


@_register
class LayerNormalization(keras.layers.LayerNormalization):
    """With the gradient written out, which takes half the passes that the tape would."""

    def call(self, inputs: Tensor) -> Tensor:
        if not on_tensorflow() or inputs.dtype != tf.float32 or [*self.axis] not in ([-1], [2]):
            return super().call(inputs)

        def standardise(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
            centred = x - _mean(x)
            scale = tf.math.rsqrt(_mean(tf.square(centred)) + self.epsilon)
            y = centred * scale
            return y, lambda dy: (dy - _mean(dy) - y * _mean(dy * y)) * scale

        # Outside a graph, setting up the gradient would cost more than it saves.
        y = (
            standardise(inputs)[0]
            if tf.executing_eagerly()
            else tf.custom_gradient(standardise)(inputs)
        )
        return tf.nn.bias_add(y * self.gamma, self.beta)


@_register
class Dropout(keras.layers.Dropout):
    """Random bits are most of its cost, so each number gets 16 of them, not 32."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not on_tensorflow() or not training or not 1e-3 < self.rate < 0.999:
            return super().call(inputs, training)
        size: Any = tf.size(inputs)
        seed = tf.cast(self.seed_generator.next(), "int32")
        bits = tf.random.stateless_uniform(
            [(size + 1) // 2], seed, None, None, "int32", alg="philox"
        )
        draws = tf.reshape(tf.reshape(tf.bitcast(bits, "uint16"), [-1])[:size], tf.shape(inputs))
        kept = tf.cast(draws >= round(self.rate * 2**16), inputs.dtype)
        return inputs * (kept * (1 / (1 - self.rate)))


def _mean(x: Tensor) -> Tensor:
    return tf.reduce_mean(x, -1, keepdims=True)
