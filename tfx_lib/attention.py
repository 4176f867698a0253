"""Scaled dot-product attention, with one head and with several."""

import math
from typing import Any

from keras import ops

from tfx_lib._support.guards import check_mask, check_sequences
from tfx_lib._support.keras_parts import Layer, dense, mask_for_heads, register
from tfx_lib._support.types import Tensor


def scaled_dot_product_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Give each query a weighted average of the values: softmax(q kᵀ / √depth) v.

    Returns the output (..., query, depth) and the weights (..., query, key).
    `mask` is True where a query may attend to a key. A query with no such key gets zeros.
    """
    scores = ops.einsum("...qd,...kd->...qk", q, k) / math.sqrt(k.shape[-1])  # (..., query, key)
    if mask is None:
        weights = softmax(scores)
    else:
        mask = check_mask(mask, scores)
        lowest = -6e4 if scores.dtype == "float16" else -1e30  # finite, since -inf can give NaN
        weights = softmax(ops.where(mask, scores, lowest))
        weights = weights * ops.cast(mask, weights.dtype)  # a row with no key allowed
    return ops.matmul(weights, v), weights


@register
class MultiHead(Layer):
    """Attention by `n_head` heads side by side, each of depth `model_dim / n_head`.

    Queries come from `x`. Keys and values come from `context`, or from `x` if there is none.
    `attention_mask` is (query, key), (batch, query, key) or (batch, head, query, key);
    any axis may have size 1. Keys that a Keras mask marks as padding are hidden too.
    """

    attend = staticmethod(scaled_dot_product_attention)

    def __init__(self, model_dim: int, n_head: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if n_head < 1 or model_dim < 1 or model_dim % n_head:
            raise ValueError(f"a width of {model_dim} cannot be split evenly among {n_head} heads")
        self.model_dim, self.n_head, self.depth = model_dim, n_head, model_dim // n_head
        four = (dense(model_dim, model_dim, dtype=self.dtype_policy) for _ in range(4))
        self.wq, self.wk, self.wv, self.wo = four
        self.built = True

    def split_heads(self, x: Tensor) -> Tensor:
        x = ops.reshape(x, (-1, ops.shape(x)[1], self.n_head, self.depth))
        return ops.transpose(x, (0, 2, 1, 3))  # (batch, head, position, depth)

    def join_heads(self, x: Tensor) -> Tensor:
        x = ops.transpose(x, (0, 2, 1, 3))  # (batch, position, head, depth)
        return ops.reshape(x, (-1, ops.shape(x)[1], self.model_dim))

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.split_heads(self.wk(x)), self.split_heads(self.wv(x))

    def call(self, x: Tensor, context: Tensor = None, attention_mask: Tensor = None,
             cache: Any = None, return_weights: bool = False) -> Any:  # fmt: skip
        check_sequences(x=x, context=context)
        q = self.split_heads(self.wq(x))  # (batch, head, query, depth)
        if cache is None:
            k, v = self.keys_and_values(x if context is None else context)
        else:
            k, v = cache.keys_and_values(self, x, context)
        mask = mask_for_heads(self, attention_mask, x, context, cache)
        heads, weights = self.attend(q, k, v, mask)
        output = self.wo(self.join_heads(heads))  # (batch, query, model_dim)
        return (output, weights) if return_weights else output


class KeyValueCache:
    """The keys and values that a decoder has computed so far, for one batch."""

    def __init__(self) -> None:
        self.length = 0  # positions that the decoder has read
        self.kept: dict[MultiHead, tuple[Tensor, Tensor]] = {}
        self.real: dict[MultiHead, Tensor] = {}  # the Keras masks of those keys, if they had any

    def keys_and_values(self, layer: MultiHead, x: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        if layer not in self.kept:
            self.kept[layer] = layer.keys_and_values(x if context is None else context)
        elif context is None:  # self-attention grows; a context never changes
            (k, v), (new_k, new_v) = self.kept[layer], layer.keys_and_values(x)
            self.kept[layer] = ops.concatenate([k, new_k], 2), ops.concatenate([v, new_v], 2)
        return self.kept[layer]


def softmax(scores: Tensor) -> Tensor:
    """Softmax over keys. ops.softmax warns when there is one key, as there is right after <GO>."""
    if scores.shape[-1] == 1:
        return ops.exp(scores - scores)
    return ops.softmax(scores, axis=-1)
