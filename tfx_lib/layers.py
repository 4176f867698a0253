"""The parts around attention, and the encoder and decoder layers made of them."""

import math
from typing import Any

from keras import initializers, ops

from tfx_lib._support.keras_parts import Layer, dense, dropout, layer_norm, look_up, register
from tfx_lib._support.types import Tensor
from tfx_lib.attention import KeyValueCache, MultiHead


def sinusoids(length: int, model_dim: int) -> Tensor:
    """The fixed position signal (position, model_dim): sines in even columns, cosines in odd."""
    position = ops.arange(length, dtype="float32")[:, None]
    column = ops.arange(model_dim, dtype="float32")
    angle = position / 10000 ** ((column - column % 2) / model_dim)
    return ops.where(ops.equal(column % 2, 0), ops.sin(angle), ops.cos(angle))


@register
class PositionEmbedding(Layer):
    """Turn ids (batch, position) into vectors that say which token stands where.

    The position signal is `sinusoids` or, with `learned=True`, a table of parameters.
    In a call, `start` is the position of the first id.
    """

    def __init__(self, n_vocab: int, max_len: int, model_dim: int, learned: bool = False,
                 **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.max_len, size = max_len, model_dim**-0.5
        self.tokens = self.add_weight((n_vocab, model_dim), initializers.RandomNormal(0, size))
        if learned:
            self.scale, small = 1.0, initializers.RandomNormal(0, size)
            self.positions = self.add_weight((max_len, model_dim), small)
        else:
            self.scale = math.sqrt(model_dim)  # makes the tokens as loud as the sinusoids
            self.positions = sinusoids(max_len, model_dim)
        self.built = True

    def call(self, ids: Tensor, start: int = 0) -> Tensor:
        if ids.shape[1] and start + ids.shape[1] > self.max_len:  # a graph may not know the length
            raise ValueError(f"{start + ids.shape[1]} tokens are more than max_len={self.max_len}")
        x = look_up(self.tokens, ids)  # (batch, position, model_dim)
        return x * self.scale + ops.cast(self.positions[start : start + ops.shape(ids)[1]], x.dtype)


@register
class PositionWiseFFN(Layer):
    """Two dense layers, applied to each position alone. `ffn_dim` defaults to 4 * model_dim."""

    def __init__(self, model_dim: int, ffn_dim: int | None = None, activation: Any = "relu",
                 **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        ffn_dim = ffn_dim or 4 * model_dim
        self.widen = dense(model_dim, ffn_dim, activation, self.dtype_policy)
        self.narrow = dense(ffn_dim, model_dim, dtype=self.dtype_policy)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        return self.narrow(self.widen(x))


class Residual(Layer):
    """What surrounds a sublayer f: x + f(norm(x)) with pre-norm, norm(x + f(x)) with post-norm."""

    def __init__(self, model_dim: int, drop_rate: float, pre_norm: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pre_norm = pre_norm
        self.norm = layer_norm(model_dim, self.dtype_policy)
        self.dropout = dropout(drop_rate, self.dtype_policy)
        self.built = True

    def read(self, x: Tensor) -> Tensor:
        """The sublayer's input."""
        return self.norm(x) if self.pre_norm else x

    def add(self, x: Tensor, change: Tensor, training: bool) -> Tensor:
        """`x` with the sublayer's output added."""
        x = x + self.dropout(change, training=training)
        return x if self.pre_norm else self.norm(x)


def run_block(residual: Residual, sublayer: Any, x: Tensor, training: bool) -> Tensor:
    """A sublayer that takes nothing but `x`, between `read` and `add`, as in chapter 4."""
    return residual.add(x, sublayer(residual.read(x)), training)


@register
class EncoderLayer(Layer):
    """Self-attention, then the feed-forward network, each in a block of its own."""

    def __init__(self, model_dim: int, n_head: int, drop_rate: float = 0.0,
                 ffn_dim: int | None = None, pre_norm: bool = True, activation: Any = "relu",
                 **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.self_attention = MultiHead(model_dim, n_head, dtype=dtype)
        self.self_residual = Residual(model_dim, drop_rate, pre_norm, dtype=dtype)
        self.ffn = PositionWiseFFN(model_dim, ffn_dim, activation, dtype=dtype)
        self.ffn_residual = Residual(model_dim, drop_rate, pre_norm, dtype=dtype)
        self.built = True

    def call(self, x: Tensor, self_mask: Tensor = None, training: bool = False,
             return_weights: bool = False) -> Any:  # fmt: skip
        normed = self.self_residual.read(x)
        change, weights = self.self_attention(normed, attention_mask=self_mask, return_weights=True)
        x = self.self_residual.add(x, change, training)
        x = self.ffn_residual.add(x, self.ffn(self.ffn_residual.read(x)), training)
        return (x, {"encoder": weights}) if return_weights else x


@register
class DecoderLayer(Layer):
    """Self-attention, cross-attention to `context`, then the feed-forward network.

    With `cross_attention=False` the middle block is left out, as in GPT.
    """

    def __init__(self, model_dim: int, n_head: int, drop_rate: float = 0.0,
                 ffn_dim: int | None = None, pre_norm: bool = True, activation: Any = "relu",
                 cross_attention: bool = True, **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.self_attention = MultiHead(model_dim, n_head, dtype=dtype)
        self.self_residual = Residual(model_dim, drop_rate, pre_norm, dtype=dtype)
        self.cross_attention: Any = None
        if cross_attention:
            self.cross_attention = MultiHead(model_dim, n_head, dtype=dtype)
            self.cross_residual = Residual(model_dim, drop_rate, pre_norm, dtype=dtype)
        self.ffn = PositionWiseFFN(model_dim, ffn_dim, activation, dtype=dtype)
        self.ffn_residual = Residual(model_dim, drop_rate, pre_norm, dtype=dtype)
        self.built = True

    def call(self, x: Tensor, context: Tensor = None, self_mask: Tensor = None,
             cross_mask: Tensor = None, cache: KeyValueCache | None = None,
             training: bool = False, return_weights: bool = False) -> Any:  # fmt: skip
        if (context is None) != (self.cross_attention is None):
            raise ValueError("a decoder takes a context if, and only if, it has cross-attention")
        weights: dict[str, Tensor] = {}
        normed = self.self_residual.read(x)
        change, weights["decoder"] = self.self_attention(
            normed, attention_mask=self_mask, cache=cache, return_weights=True
        )
        x = self.self_residual.add(x, change, training)
        if context is not None:
            normed = self.cross_residual.read(x)
            change, weights["cross"] = self.cross_attention(
                normed, context, attention_mask=cross_mask, cache=cache, return_weights=True
            )
            x = self.cross_residual.add(x, change, training)
        x = self.ffn_residual.add(x, self.ffn(self.ffn_residual.read(x)), training)
        return (x, weights) if return_weights else x
