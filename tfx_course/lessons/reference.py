"""NumPy pieces that the checks of several chapters share."""

from typing import Any

import numpy as np

from tfx_lib._support.types import Array


def normal(rng: np.random.Generator, *shape: int) -> Array:
    """Random numbers with one decimal, so that a printed input is the exact input."""
    return rng.normal(size=shape).round(1).astype(np.float32)


def turn(rng: np.random.Generator, kinds: int) -> int:
    """0, 1, ... kinds - 1, 0, ... on successive calls, so that no kind of input is missed."""
    seeds: Any = rng.spawn(1)[0].bit_generator.seed_seq
    return int(seeds.spawn_key[-1]) % kinds


def padded_ids(rng: np.random.Generator, batch: int, length: int) -> Array:
    """Ids from 3 to 9. The first row is full; the others end in some padding."""
    lengths = np.array([length, *rng.integers(1, length, batch - 1)])
    ids = rng.integers(3, 10, (batch, length), dtype=np.int32)
    return np.where(np.arange(length) < lengths[:, None], ids, 0).astype(np.int32)


def softmax(x: Array, axis: int = -1) -> Array:
    exponentials = np.exp(x - x.max(axis, keepdims=True))
    return exponentials / exponentials.sum(axis, keepdims=True)


def attention(q: Array, k: Array, v: Array, mask: Array | None = None) -> tuple[Array, Array]:
    scores = q @ k.swapaxes(-1, -2) / k.shape[-1] ** 0.5
    weights = softmax(scores) if mask is None else softmax(np.where(mask, scores, -1e30)) * mask
    return weights @ v, weights


def split_heads(x: Array, n_head: int) -> Array:
    return x.reshape(*x.shape[:2], n_head, -1).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)


def layer_norm(x: Array, axis: int | tuple[int, ...] = -1) -> Array:
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)
