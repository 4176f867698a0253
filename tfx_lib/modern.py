"""The block of today's language models: four changes to the decoder layer of layers.py."""

from typing import Any

from keras import ops

from tfx_lib._support.guards import check_sequences
from tfx_lib._support.keras_parts import Layer, linear, mask_for_heads, register
from tfx_lib._support.types import Tensor
from tfx_lib.attention import KeyValueCache, scaled_dot_product_attention


def rotate(x: Tensor, positions: Tensor, base: float = 10000.0) -> Tensor:
    """Rotary positions: turn pair i of x (..., position, depth) by position / base^(2i / depth).

    Pair i is the columns i and i + depth / 2. `positions` has one number for each row of x.
    """
    half = x.shape[-1] // 2
    frequency = ops.convert_to_tensor([base ** (-i / half) for i in range(half)], "float32")
    angle = ops.expand_dims(ops.cast(positions, "float32"), -1) * frequency  # (position, half)
    cos, sin = ops.cast(ops.cos(angle), x.dtype), ops.cast(ops.sin(angle), x.dtype)
    a, b = ops.split(x, 2, axis=-1)
    return ops.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)


@register
class RMSNorm(Layer):
    """gain * x / √(mean(x²) + epsilon): layer normalisation with no centring and no bias."""

    def __init__(self, model_dim: int, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon
        self.gain = self.add_weight((model_dim,), "ones")
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        wide = ops.cast(x, "float32")  # the squares would overflow float16
        scale = ops.rsqrt(ops.mean(wide * wide, axis=-1, keepdims=True) + self.epsilon)
        return ops.cast(wide * scale, x.dtype) * self.gain


@register
class GatedFFN(Layer):
    """SwiGLU: narrow(silu(gate(x)) * widen(x)), applied to each position alone."""

    def __init__(self, model_dim: int, ffn_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gate, self.widen = (linear(model_dim, ffn_dim, self.dtype_policy) for _ in range(2))
        self.narrow = linear(ffn_dim, model_dim, self.dtype_policy)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        gate = self.gate(x)  # (batch, position, ffn_dim)
        return self.narrow(gate * ops.sigmoid(gate) * self.widen(x))  # silu(g) is g sigmoid(g)


@register
class GroupedQueryAttention(Layer):
    """Self-attention with rotary positions, whose `n_head` heads share `n_kv_head` keys and values.

    Neighbours share: head h reads key-value head h // (n_head / n_kv_head). `positions` has one
    number for each position of x, and `attention_mask` is as for `MultiHead`.
    """

    attend = staticmethod(scaled_dot_product_attention)
    rotate = staticmethod(rotate)

    def __init__(
        self, model_dim: int, n_head: int, n_kv_head: int, base: float = 10000.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if n_head < 1 or model_dim < 1 or model_dim % (2 * n_head):
            raise ValueError(f"a width of {model_dim} cannot give {n_head} heads an even depth")
        if n_kv_head < 1 or n_head % n_kv_head:
            raise ValueError(f"{n_head} heads cannot be split evenly into {n_kv_head} groups")
        self.model_dim, self.depth, self.base = model_dim, model_dim // n_head, base
        self.n_head, self.n_kv_head = n_head, n_kv_head
        dtype = self.dtype_policy
        self.wq, self.wo = (linear(model_dim, model_dim, dtype) for _ in range(2))
        self.wk, self.wv = (linear(model_dim, n_kv_head * self.depth, dtype) for _ in range(2))
        self.built = True

    def split_heads(self, x: Tensor) -> Tensor:
        x = ops.reshape(x, (-1, ops.shape(x)[1], x.shape[2] // self.depth, self.depth))
        return ops.transpose(x, (0, 2, 1, 3))  # (batch, head, position, depth)

    def join_heads(self, x: Tensor) -> Tensor:
        x = ops.transpose(x, (0, 2, 1, 3))  # (batch, position, head, depth)
        return ops.reshape(x, (-1, ops.shape(x)[1], self.model_dim))

    def call(self, x: Tensor, positions: Tensor, attention_mask: Tensor = None,
             cache: KeyValueCache | None = None, return_weights: bool = False) -> Any:  # fmt: skip
        check_sequences(x=x)
        q = self.rotate(self.split_heads(self.wq(x)), positions, self.base)
        k = self.rotate(self.split_heads(self.wk(x)), positions, self.base)
        v = self.split_heads(self.wv(x))  # values are not turned
        if cache is not None:  # it holds n_kv_head heads, which is the saving
            if self in cache.kept:
                old_k, old_v = cache.kept[self]
                k, v = ops.concatenate([old_k, k], axis=2), ops.concatenate([old_v, v], axis=2)
            cache.kept[self] = k, v
        shared = [h * self.n_kv_head // self.n_head for h in range(self.n_head)]
        k, v = ops.take(k, shared, axis=1), ops.take(v, shared, axis=1)  # (batch, head, key, depth)
        heads, weights = self.attend(q, k, v, mask_for_heads(self, attention_mask, x, None, cache))
        output = self.wo(self.join_heads(heads))  # (batch, query, model_dim)
        return (output, weights) if return_weights else output


@register
class ModernLayer(Layer):
    """x + attention(norm(x)), then x + ffn(norm(x)): the layer of Llama and its relatives."""

    def __init__(self, model_dim: int, n_head: int, n_kv_head: int, ffn_dim: int,
                 base: float = 10000.0, epsilon: float = 1e-5, **kwargs: Any) -> None:  # fmt: skip
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.self_norm = RMSNorm(model_dim, epsilon, dtype=dtype)
        self.self_attention = GroupedQueryAttention(model_dim, n_head, n_kv_head, base, dtype=dtype)
        self.ffn_norm = RMSNorm(model_dim, epsilon, dtype=dtype)
        self.ffn = GatedFFN(model_dim, ffn_dim, dtype=dtype)
        self.built = True

    def call(self, x: Tensor, positions: Tensor, self_mask: Tensor = None,
             cache: KeyValueCache | None = None, return_weights: bool = False) -> Any:  # fmt: skip
        change, weights = self.self_attention(
            self.self_norm(x), positions, attention_mask=self_mask, cache=cache, return_weights=True
        )
        x = x + change
        x = x + self.ffn(self.ffn_norm(x))
        return (x, weights) if return_weights else x
