"""The exercises of chapter 13, on running published models."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfx_course.lessons.ch03_masking.exercises import NOT_BOOLEAN, boolean
from tfx_course.lessons.reference import normal, softmax
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

_MASK_ID = 2
_ROOT, _SMALL = math.sqrt(2 / math.pi), 0.044715


def _gelu(inner: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: x / 2 * (1 + np.tanh(inner(x)))


def _inner(x: Array) -> Array:
    return _ROOT * (x + _SMALL * x**3)


_tanh_gelu = _gelu(_inner)


def _thirds(kernel: Array, *order: int) -> tuple[Array, ...]:
    return tuple(np.split(kernel, 3, axis=1)[i] for i in order)


def _rows_with_a_real_zero(rng: np.random.Generator) -> Inputs:
    n = int(rng.integers(5, 7))
    lengths = np.array([n, *rng.integers(2, n, 2)])
    ids = rng.integers(1, 10, (3, n)) * (np.arange(n) < lengths[:, None])
    ids[np.arange(3), [*rng.integers(lengths[:2] - 1), lengths[2] - 1]] = 0  # the last ends in one
    order = rng.permutation(3)
    ids, lengths = ids[order], lengths[order]
    return {"ids": ids, "lengths": lengths}


def _real(ids: Array, lengths: Array) -> Array:
    return np.arange(ids.shape[1]) < lengths[:, None]


def _look_ahead(ids: Array) -> Array:
    return np.tri(ids.shape[1], dtype=bool)


def _mask(real: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda ids, lengths: real(ids, lengths)[:, None, :] & _look_ahead(ids)


def _text_with_a_blank(rng: np.random.Generator) -> Inputs:
    ids = rng.integers(3, 7, 6)
    ids[rng.choice([1, 3, 4])] = _MASK_ID
    return {"logits": normal(rng, 6, 7), "ids": ids, "mask_id": _MASK_ID}


def _blank(ids: Array, mask_id: int) -> int:
    return int((ids == mask_id).argmax())


def _network(rng: np.random.Generator) -> Inputs:
    shapes = {"w1": (3, 5), "b1": (5,), "w2": (5, 3), "b2": (3,)}
    network = {
        name: (rng.uniform(0.2, 2, shape) * rng.choice([-1, 1], shape)).round(1)
        for name, shape in shapes.items()
    }
    network["w2"][rng.integers(5), 0] = 2  # so that a factor is enough in every network or in none
    return network


def _scaled(*factors: Any) -> Callable[..., tuple[Array, ...]]:
    return lambda w1, b1, w2, b2: tuple(map(np.multiply, factors, (w1, b1, w2, b2)))


def _conversion(result: Any, w1: Array, b1: Array, w2: Array, b2: Array) -> str:
    """What kind of answer this is. All that give the ReLU network's outputs are right."""
    if [np.shape(part) for part in result] != [part.shape for part in (w1, b1, w2, b2)]:
        return "other shapes"
    v1, c1, v2, c2 = (np.asarray(part, dtype=float) for part in result)
    near = np.geomspace(1e-4, 10, 100)[:, None, None] * [[[[1]]], [[[-1]]]]
    x = (near - b1[:, None]) * (w1 / (w1**2).sum(axis=0)).T  # on both sides of each unit's corner
    with np.errstate(all="ignore"):
        gap = _tanh_gelu(x @ v1 + c1) @ v2 + c2 - (np.maximum(x @ w1 + b1, 0) @ w2 + b2)
        factor = v1[0] / w1[0]  # each hidden unit may have its own
        faults = {
            "right": np.abs(gap).max() <= 0.01,
            "other outputs": not np.allclose(v1, factor * w1, rtol=1e-4) or (factor <= 0).any(),
            "w1 kept": np.allclose(factor, 1),
            "b1": not np.allclose(c1, factor * b1, rtol=1e-4),
            "w2": not np.allclose(v2 * factor[:, None], w2, rtol=1e-4),
            "b2": not np.allclose(c2, b2, rtol=1e-4),
            "shrunk": (factor < 1).all(),
        }
    return next((name for name, found in faults.items() if found), "too little")


EXERCISES = [
    Exercise(
        name="tanh_gelu",
        tolerance=2e-5,
        inputs=lambda rng: {"x": 2 * normal(rng, 2, 5)},
        expected=_tanh_gelu,
        mistakes={
            "your values are twice too large. 1 + tanh runs from 0 to 2, so halve it.": (
                lambda x: 2 * _tanh_gelu(x)
            ),
            "that is the share that gets through. Multiply it by x.": (
                lambda x: (1 + np.tanh(_inner(x))) / 2
            ),
            "the square root of 2 / π has lost its root.": _gelu(lambda x: _ROOT * _inner(x)),
            "the small term has x cubed, not squared.": _gelu(
                lambda x: _ROOT * (x + _SMALL * x**2)
            ),
            "the small term has x cubed: x**3, not x * 3.": _gelu(
                lambda x: _ROOT * (x + _SMALL * x * 3)
            ),
            "the small term has lost its cube.": _gelu(lambda x: _ROOT * (x + _SMALL * x)),
            "the small term, with x cubed, is missing.": _gelu(lambda x: _ROOT * x),
            "the small term is added, not subtracted.": _gelu(
                lambda x: _ROOT * (x - _SMALL * x**3)
            ),
            "cube x alone, and then multiply by 0.044715.": _gelu(
                lambda x: _ROOT * (x + (_SMALL * x) ** 3)
            ),
            "the small term is ten times too large: its factor is 0.044715.": _gelu(
                lambda x: _ROOT * (x + 10 * _SMALL * x**3)
            ),
            "the small term is ten times too small: its factor is 0.044715.": _gelu(
                lambda x: _ROOT * (x + _SMALL / 10 * x**3)
            ),
            "your tanh is given x itself. Give it u.": _gelu(lambda x: x),
            "the root multiplies x alone. It must multiply the small term too.": _gelu(
                lambda x: _ROOT * x + _SMALL * x**3
            ),
            "the factor √(2 / π) inside the tanh is missing.": _gelu(lambda x: _inner(x) / _ROOT),
            "the root covers only the 2. It must cover 2 / π.": _gelu(
                lambda x: _inner(x) / math.sqrt(math.pi)
            ),
            "the fraction under the root is upside down: it is 2 / π.": _gelu(
                lambda x: _inner(x) * math.pi / 2
            ),
            "under the root, 2 is divided by π, not multiplied.": _gelu(
                lambda x: _inner(x) * math.pi
            ),
            "your tanh closes too early. The bracket with x belongs inside it.": lambda x: (
                x / 2 * (1 + np.tanh(_ROOT) * _inner(x) / _ROOT)
            ),
            "the 1 that is added to the tanh is missing.": lambda x: _tanh_gelu(x) - x / 2,
            "x / 2 multiplies only the 1. Put brackets round 1 + tanh.": lambda x: (
                x / 2 + np.tanh(_inner(x))
            ),
            "you have tan, where the formula has tanh.": lambda x: x / 2 * (1 + np.tan(_inner(x))),
            "that is the exact GELU, which is BERT's. GPT-2 needs the formula with tanh.": (
                lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
            ),
        },
    ),
    Exercise(
        name="split_qkv",
        inputs=lambda rng: {"kernel": normal(rng, (width := int(rng.choice([3, 6]))), 3 * width)},
        expected=lambda kernel: _thirds(kernel, 0, 1, 2),
        mistakes={
            "you took every third column. Each kernel is one block of neighbouring columns.": (
                lambda kernel: tuple(kernel[:, i::3] for i in range(3))
            ),
            "a reshape to (3, model_dim, model_dim) reads along the rows, and so mixes the three "
            "blocks. Slice the columns.": lambda kernel: tuple(kernel.reshape(3, len(kernel), -1)),
            "the blocks are right but transposed. They are already (in, out), as Keras wants.": (
                lambda kernel: tuple(block.T for block in _thirds(kernel, 0, 1, 2))
            ),
            "you swapped the first two blocks. The order is query, key, value.": (
                lambda kernel: _thirds(kernel, 1, 0, 2)
            ),
            "you swapped the last two blocks. The order is query, key, value.": lambda kernel: (
                _thirds(kernel, 0, 2, 1)
            ),
            "you cut the rows. The query, key and value lie side by side, so cut "
            "the columns.": lambda kernel: tuple(np.array_split(kernel, 3)),
            "you slice the rows, and the first slice takes them all. Slice "
            "the columns.": lambda kernel: (
                kernel,
                kernel[:0],
                kernel[:0],
            ),
            "your blocks are a third of model_dim wide. Each is model_dim wide: a third of the "
            "columns.": lambda kernel: tuple(np.split(kernel[:, : len(kernel)], 3, axis=1)),
            "your first block takes every column. model_dim is not always 768: read it from the "
            "kernel's shape.": lambda kernel: (kernel, kernel[:, :0], kernel[:, :0]),
            "each of your blocks is one column. Each kernel needs "
            "model_dim of them.": lambda kernel: tuple(kernel.T[:3]),
        },
    ),
    Exercise(
        name="mask_from_lengths",
        inputs=_rows_with_a_real_zero,
        expected=_mask(_real),
        unrepaired=_mask(lambda ids, lengths: ids != 0),
        canonical=boolean,
        mistakes={
            NOT_BOOLEAN: lambda ids, lengths: _mask(_real)(ids, lengths).astype(float),
            "the first padding token is still visible. Positions count from 0, so use <.": (
                _mask(lambda ids, lengths: _real(ids, lengths + 1))
            ),
            "you hid the padded queries. Only the padded keys, on the last axis, must go.": (
                lambda ids, lengths: _real(ids, lengths)[:, :, None] & _look_ahead(ids)
            ),
            "the look-ahead mask has gone. A decoder needs both.": (
                lambda ids, lengths: _real(ids, lengths)[:, None, :]
            ),
            "the mask has the right shape, but lets a query see later keys. Keep the look-ahead "
            "mask.": lambda ids, lengths: _real(ids, lengths)[:, None, :].repeat(ids.shape[1], 1),
            "each row's last real token is hidden too. A row of length n has tokens at 0 to n - "
            "1.": _mask(lambda ids, lengths: _real(ids, lengths - 1)),
            "you show the padding and hide the tokens. True must mean a real key.": _mask(
                lambda ids, lengths: ~_real(ids, lengths)
            ),
            "now no padding is hidden at all. Use lengths to find where it starts.": _mask(
                lambda ids, lengths: ids >= 0
            ),
            "only the look-ahead mask is left. Each row also needs its own "
            "padding hidden.": lambda ids, lengths: _look_ahead(ids),
            "you take the zeros at a row's end for padding, but a text can end in id 0. Use "
            "lengths.": _mask(lambda ids, lengths: ids[:, ::-1].cumsum(axis=1)[:, ::-1] > 0),
            "you compare the ids with the lengths. Compare each position's number instead.": _mask(
                lambda ids, lengths: ids < lengths[:, None]
            ),
            "you join the masks with `or`. A key must pass both.": lambda ids, lengths: (
                _real(ids, lengths)[:, None, :] | _look_ahead(ids)
            ),
            "a query no longer sees its own position. Only later keys "
            "are hidden.": lambda ids, lengths: np.tril(_mask(_real)(ids, lengths), -1),
        },
    ),
    Exercise(
        name="read_the_blank",
        inputs=_text_with_a_blank,
        expected=lambda logits, ids, mask_id: softmax(logits[_blank(ids, mask_id)]),
        mistakes={
            "you read the position before the blank, as for GPT. BERT answers at the blank.": (
                lambda logits, ids, mask_id: softmax(logits[_blank(ids, mask_id) - 1])
            ),
            "you read the last position. BERT answers at the blank, wherever that is.": (
                lambda logits, ids, mask_id: softmax(logits[-1])
            ),
            "you used mask_id as a position. Find where it stands in ids.": (
                lambda logits, ids, mask_id: softmax(logits[mask_id])
            ),
            "those are the logits. Turn them into probabilities with a softmax.": (
                lambda logits, ids, mask_id: logits[_blank(ids, mask_id)]
            ),
            "you read the position after the blank. BERT answers at the "
            "blank itself.": lambda logits, ids, mask_id: softmax(logits[_blank(ids, mask_id) + 1]),
            "you took a column of the logits. Take the row at the blank's position.": (
                lambda logits, ids, mask_id: softmax(logits[:, mask_id])
            ),
            "you read the first position. BERT answers at the blank, "
            "wherever that is.": lambda logits, ids, mask_id: softmax(logits[0]),
            "your softmax runs down the positions. It must run over the "
            "vocabulary.": lambda logits, ids, mask_id: softmax(logits, 0)[_blank(ids, mask_id)],
            "your softmax runs over the whole array. Pick the "
            "blank's row first.": lambda logits, ids, mask_id: (
                np.exp(logits) / np.exp(logits).sum()
            )[_blank(ids, mask_id)],
            "you have the exponentials. Divide them by their sum.": lambda logits, ids, mask_id: (
                np.exp(logits[_blank(ids, mask_id)])
            ),
            "you divide the logits by their sum. A softmax takes "
            "exponentials first.": lambda logits, ids, mask_id: (
                (row := logits[_blank(ids, mask_id)]) / row.sum()
            ),
            "that is the likeliest token's id. Return the probabilities of "
            "all tokens.": lambda logits, ids, mask_id: logits[_blank(ids, mask_id)].argmax(),
            "you return every position's probabilities. Keep only the "
            "blank's row.": lambda logits, ids, mask_id: softmax(logits),
            "those are the blank's logits, as a matrix of one row. Take that row, and its "
            "softmax.": lambda logits, ids, mask_id: logits[ids == mask_id],
        },
    ),
    Exercise(
        name="relu_as_gelu",
        inputs=_network,
        expected=_scaled(1e4, 1e4, 1e-4, 1),
        canonical=_conversion,
        mistakes={
            "w1 is as it was, so the GELU's corner is as round as ever, wherever you move it. For "
            "which inputs is a GELU almost a ReLU?": _scaled(1, 1, 1, 1),
            "you scale w1, but b1 is not scaled with it, so each unit's corner has moved.": _scaled(
                1e4, 1, 1e-4, 1
            ),
            "you scale the hidden numbers, but w2 does not scale them back by the "
            "same factor.": _scaled(1e4, 1e4, 1, 1),
            "b2 has changed. It is added after w2 has done its work, so it can "
            "stay as it is.": _scaled(1e4, 1e4, 1e-4, 1e-4),
            "you shrink the hidden numbers, which crowds them onto the GELU's "
            "rounded corner.": _scaled(0.1, 0.1, 10, 1),
            "the idea is right, but near a corner the outputs still differ by over 0.01. Go "
            "further.": _scaled(2, 2, 0.5, 1),
            "return four arrays, w1, b1, w2 and b2, each with the shape that "
            "it came in.": lambda w1, b1, w2, b2: (
                w1,
                w2,
            ),
            "the outputs differ by over 0.01. Your w1 is no positive multiple of the old one, so "
            "the units no longer switch on for the same inputs.": _scaled(-1, 1, 1, 1),
        },
    ),
]
