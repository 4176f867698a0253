"""Chapter 2: splitting into heads, joining them, and the whole layer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tfx_course.lessons.ch02_multi_head_attention.head_faults import (
    FAULTS_IN_ATTENDING,
    INTERLEAVED,
    JOIN,
    attend,
    join_by_reshape,
    join_in_turn,
)
from tfx_course.lessons.reference import join_heads, normal
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _two_heads(rng: np.random.Generator) -> Inputs:
    first = rng.choice([0.1, 0.2, 0.5, 0.8, 0.9], 2, replace=False)
    weights = np.stack([first, 1 - first], axis=-1).round(1)
    return {"weights": weights, "values": 10 * rng.integers(0, 6, (2, 4))}


def _head_outputs(weights: Array, values: Array) -> Array:
    return np.stack([weights[0] @ values[:, :2], weights[1] @ values[:, 2:]])


def _layer_inputs(rng: np.random.Generator) -> Inputs:
    """Equal lengths let some mistakes run, and unequal ones show others: draw both."""
    x, context = normal(rng, 2, 4, 6), normal(rng, 2, rng.choice([4, 5]), 6)
    matrices = {name: normal(rng, 6, 6) / 2 for name in ("wq", "wk", "wv", "wo")}
    return {"x": x, "context": context, **matrices, "n_head": int(rng.choice([2, 3]))}


def _layer(
    x: Array,
    context: Array,
    wq: Array,
    wk: Array,
    wv: Array,
    wo: Array,
    n_head: int,
    attend: Callable[..., Array] = attend,
) -> Array:
    return attend(x @ wq, context @ wk, context @ wv, n_head) @ wo


EXERCISES = [
    Exercise(
        name="two_heads_by_hand",
        by_hand=True,
        inputs=_two_heads,
        expected=lambda weights, values: _head_outputs(weights, values).ravel(),
        mistakes={
            "you averaged the heads. Their outputs are laid side by side.": (
                lambda weights, values: _head_outputs(weights, values).mean(0)
            ),
            "you added the heads. Their outputs are laid side by side.": (
                lambda weights, values: _head_outputs(weights, values).sum(0)
            ),
            "both heads are right. Now join them into one flat list.": _head_outputs,
            "you used head 1's weights for all four columns. Head 2 has its own.": (
                lambda weights, values: weights[0] @ values
            ),
            "each head read all four columns. A head gets only its own two.": (
                lambda weights, values: (weights @ values).ravel()
            ),
        },
        later_mistakes={
            "you took each head's weights from a column of `weights`. A head's are one row.": (
                lambda weights, values: _head_outputs(weights.T, values).ravel()
            ),
            "the heads have each other's weights. The first row is head 1's.": (
                lambda weights, values: _head_outputs(weights[::-1], values).ravel()
            ),
            "you used head 2's weights for all four columns. Head 1 has its own.": (
                lambda weights, values: weights[1] @ values
            ),
            "each head read only one token. A head mixes its columns of both rows of `values`.": (
                lambda weights, values: [*values[0, :2], *values[1, 2:]]
            ),
            "you averaged along the rows of `values`. Average down each column, over the tokens.": (
                lambda weights, values: [*values[:, :2] @ weights[0], *values[:, 2:] @ weights[1]]
            ),
            "you added up each head's two numbers. Keep them apart: one for each column.": (
                lambda weights, values: _head_outputs(weights, values).sum(1)
            ),
            "you halved the results. The weights sum to 1, so the weighted sum is the average.": (
                lambda weights, values: _head_outputs(weights, values).ravel() / 2
            ),
            INTERLEAVED: lambda weights, values: _head_outputs(weights, values).T.ravel(),
        },
    ),
    Exercise(
        name="join_heads",
        inputs=lambda rng: {"heads": normal(rng, 2, rng.choice([3, 6]), 5, 4)},
        expected=lambda heads: join_heads(heads),
        forbidden=("MultiHead",),
        mistakes={
            JOIN: lambda heads: join_by_reshape(heads),
            INTERLEAVED: lambda heads: join_in_turn(heads),
            "the heads are in reverse order. Head 1 comes first.": (
                lambda heads: join_heads(heads[:, ::-1])
            ),
            "you added the heads. Their outputs are laid side by side.": lambda heads: heads.sum(1),
            "you swapped position and depth. It is head and position that change places.": (
                lambda heads: join_by_reshape(heads.swapaxes(2, 3).reshape(heads.shape))
            ),
            "your transpose moves the batch axis, which mixes the examples. Leave it in front.": (
                lambda heads: join_by_reshape(heads.swapaxes(0, 1).reshape(heads.shape))
            ),
            "you joined the examples of the batch. The heads are axis 1.": (
                lambda heads: np.concatenate(list(heads), axis=-1)
            ),
            "you merged position with depth. It is head and depth that merge.": (
                lambda heads: heads.reshape(*heads.shape[:2], -1)
            ),
            "the axes are in the right order. Now merge the last two into one.": (
                lambda heads: heads.swapaxes(1, 2)
            ),
            "you averaged the heads. Their outputs are laid side by side.": (
                lambda heads: heads.mean(1)
            ),
        },
    ),
    Exercise(
        name="multi_head",
        inputs=_layer_inputs,
        expected=_layer,
        tolerance=0.02,  # four matrix products in a row, each at a GPU's lower precision
        forbidden=("MultiHead",),
        mistakes={
            **{words: partial(_layer, attend=f) for words, f in FAULTS_IN_ATTENDING.items()},
            "the joined heads never pass through wo.": (
                lambda wo, **rest: _layer(wo=np.eye(len(wo)), **rest)
            ),
            "x and the context are split as they are. Multiply by wq, wk and wv first.": (
                lambda x, context, wo, n_head, **rest: attend(x, context, context, n_head) @ wo
            ),
            "the values are the context itself. Multiply it by wv first.": (
                lambda wv, **rest: _layer(wv=np.eye(len(wv)), **rest)
            ),
            "the matrices are transposed. Multiply with each as it is: x @ wq.": (
                lambda x, context, n_head, **w: _layer(
                    x, context, w["wq"].T, w["wk"].T, w["wv"].T, w["wo"].T, n_head
                )
            ),
            "the values are made from x. They come from the context, as the keys do.": (
                lambda x, context, wq, wk, wv, wo, n_head: (
                    attend(x @ wq, context @ wk, x @ wv, n_head) @ wo
                )
            ),
            "the queries are made from the context. They come from x.": (
                lambda x, context, **rest: _layer(context, context, **rest)
            ),
            "you added x to the result. This layer returns the projected heads alone.": (
                lambda x, **rest: x + _layer(x, **rest)
            ),
            "the context is not used. Keys and values are made from it, and queries from x.": (
                lambda x, context, **rest: _layer(x, x, **rest)
            ),
            "x and the context are swapped. Queries come from x.": (
                lambda x, context, **rest: _layer(context, x, **rest)
            ),
        },
    ),
    Exercise(
        name="count_head_parameters",
        by_hand=True,
        inputs=lambda rng: {
            "model_dim": 10 * int(rng.integers(2, 7)),
            "n_head": int(rng.choice([2, 5, 10])),
        },
        expected=lambda model_dim, n_head: 4 * (model_dim**2 + model_dim),
        mistakes={
            "the heads share out the width. They do not each get a full-size layer.": (
                lambda model_dim, n_head: 4 * n_head * (model_dim**2 + model_dim)
            ),
            "the biases are missing: each dense layer has one for each output.": (
                lambda model_dim, n_head: 4 * model_dim**2
            ),
            "that is three dense layers. A fourth mixes the joined heads.": (
                lambda model_dim, n_head: 3 * (model_dim**2 + model_dim)
            ),
            "each head reads the whole width. The split comes after the dense layers.": (
                lambda model_dim, n_head: 4 * (model_dim**2 // n_head + model_dim)
            ),
        },
        later_mistakes={
            "that is one dense layer. How many has the whole layer?": (
                lambda model_dim, n_head: model_dim**2 + model_dim
            ),
            "the biases are missing, and so is the dense layer that mixes the joined heads.": (
                lambda model_dim, n_head: 3 * model_dim**2
            ),
            "you counted the biases of one dense layer. Each has its own.": (
                lambda model_dim, n_head: 4 * model_dim**2 + model_dim
            ),
            "one dense layer has no biases in your count. The last has them too.": (
                lambda model_dim, n_head: 4 * model_dim**2 + 3 * model_dim
            ),
            "a dense layer has a bias for each output, not one in all.": (
                lambda model_dim, n_head: 4 * (model_dim**2 + 1)
            ),
            "you gave each head full-size queries, keys and values. The heads share the width.": (
                lambda model_dim, n_head: (3 * n_head + 1) * (model_dim**2 + model_dim)
            ),
            "you counted one full-size dense layer for each head. Which dense layers are there?": (
                lambda model_dim, n_head: n_head * (model_dim**2 + model_dim)
            ),
            "that is one head's share. Count the whole layer.": (
                lambda model_dim, n_head: 4 * (model_dim**2 + model_dim) // n_head
            ),
            "your dense layers go from depth to depth. They act on the whole width.": (
                lambda model_dim, n_head: 4 * (model_dim // n_head) * (model_dim // n_head + 1)
            ),
        },
    ),
]
