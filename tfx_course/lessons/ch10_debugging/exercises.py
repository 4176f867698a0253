"""The exercises of chapter 10, on finding faults."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfx_course.lessons.reference import join_heads, normal, softmax, split_heads, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

Layer = Callable[[Array], Array]


def _wired_layer(rng: np.random.Generator) -> Inputs:
    """Each input is read at one column. Outputs move both ways, down, up, or in one column."""
    strengths = (rng.random((4, 4)) < 0.3) * rng.uniform(1, 3, (4, 4))
    strengths[0, 2], strengths[1, 1], strengths[2, 3], strengths[3, 0] = 1, 2, 1, 1
    strengths[2, 0] = strengths[1, 3] = 0
    strengths[2, 1], strengths[3, 1], strengths[3, 2] = (
        5e-3,
        2e-3,
        1e-4,
    )  # either side of the threshold
    directions = np.array([[1, -1, 0], [0, 0, -1], [1, 1, 1], [0, 1, 0]])

    def layer(x: Array) -> Array:
        """a layer from (position, model_dim) to (position, model_dim)"""
        read = np.asarray(x, dtype=float)[range(4), [0, 1, 2, 0]]
        return (strengths @ read)[:, None] * directions

    return {"layer": layer, "x": normal(rng, 4, 3)}


def _moves(layer: Layer, x: Array, nudge: Any = 1) -> Array:
    """(output, input, model_dim): how each output moves when `nudge` is added to each input."""
    return np.stack([layer(x + at[:, None] * nudge) - layer(x) for at in np.eye(len(x))], axis=1)


def _reads(layer: Layer, x: Array, nudge: Any = 1, threshold: float = 1e-3) -> Array:
    return np.asarray((abs(_moves(layer, x, nudge)) > threshold).any(-1))


def _judged_by(size: Callable[[Array], Array]) -> Callable[..., Array]:
    """The table of one who measures the moves (output, input, model_dim) by `size`."""
    return lambda layer, x: size(_moves(layer, x)) > 1e-3


def _choices(rng: np.random.Generator) -> Inputs:
    return {"choices": rng.permutation([1, *rng.choice([2, 3, 10, 12], 3, replace=False)])}


def _projected(rng: np.random.Generator) -> Inputs:
    q, k, v = (normal(rng, 3, length, 8) for length in (5 + turn(rng, 2), 6, 6))
    return {"q": q, "k": k, "v": v, "n_head": int(rng.choice([2, 4]))}


def _reshape_only(x: Array, n_head: int) -> Array:
    return x.reshape(len(x), n_head, x.shape[1], -1)


def _never_swapped(x: Array, n_head: int) -> Array:
    return x.reshape(*x.shape[:2], n_head, -1)


def _interleaved(x: Array, n_head: int) -> Array:
    return x.reshape(*x.shape[:2], -1, n_head).transpose(0, 3, 1, 2)


def _multi_head(
    split: Callable[[Array, int], Array] = split_heads,
    divisor: Callable[[int, int], float] = lambda model_dim, depth: depth**0.5,
    join: Callable[[Array], Array] = join_heads,
    axis: int = -1,
) -> Callable[..., Array]:
    """Attention with this way to split heads, and scores divided by divisor(model_dim, depth)."""

    def attend(q: Array, k: Array, v: Array, n_head: int) -> Array:
        shape, scale = q.shape, divisor(q.shape[-1], q.shape[-1] // n_head)
        q, k, v = (split(x, n_head) for x in (q, k, v))
        return join(softmax(q @ k.swapaxes(-1, -2) / scale, axis) @ v).reshape(shape)

    return attend


EXERCISES = [
    Exercise(
        name="who_reads_whom",
        inputs=_wired_layer,
        expected=_reads,
        mistakes={
            "your table is transposed. Rows are outputs, and columns are the inputs you change.": (
                lambda layer, x: _reads(layer, x).T
            ),
            "your changes pile up: start from a fresh copy of x for each position.": (
                _judged_by(lambda moves: abs(moves.cumsum(axis=1)).max(-1))
            ),
            "you found no movement at all. Is the changed input a copy, and do you compare with "
            "the output for the unchanged one?": lambda layer, x: np.zeros((len(x), len(x))),
            "you found that everything reads everything. Change one position at a time, and "
            "judge each output position by itself.": lambda layer, x: np.ones((len(x), len(x))),
            "moves in opposite directions cancel. Take the absolute value first, then the "
            "largest.": _judged_by(lambda moves: abs(moves.sum(-1))),
            "you miss a number that moves down. Take the absolute value before the largest.": (
                _judged_by(lambda moves: moves.max(-1))
            ),
            "you add up the moves with their signs. Take the largest absolute value.": (
                _judged_by(lambda moves: moves.sum(-1))
            ),
            "you average the moves, which hides a small one. Take the largest.": (
                _judged_by(lambda moves: abs(moves).mean(-1))
            ),
            "you ask for every number at a position to move. One is enough.": (
                _judged_by(lambda moves: abs(moves).min(-1))
            ),
            "you watch only the first number of each output. Any of them may move.": (
                _judged_by(lambda moves: abs(moves[..., 0]))
            ),
            "you change only the first number of each input. Add 1 to all of them.": (
                lambda layer, x: _reads(layer, x, nudge=np.array([1, 0, 0]))
            ),
            "you count moves that are smaller than 0.001.": (
                lambda layer, x: _reads(layer, x, threshold=0)
            ),
            "you miss a move that is only a little over 0.001.": (
                lambda layer, x: _reads(layer, x, threshold=0.01)
            ),
            "those are the sizes of the moves. Compare them with 0.001.": (
                lambda layer, x: abs(_moves(layer, x)).max(-1)
            ),
            "your table is reversed: True means that the output moved.": (
                lambda layer, x: ~_reads(layer, x)
            ),
        },
    ),
    Exercise(
        name="loss_without_source",
        by_hand=True,
        tolerance=0.015,
        inputs=_choices,
        expected=lambda choices: np.log(choices).mean(),
        mistakes={
            "that is the total over the positions. The loss is their mean.": (
                lambda choices: np.log(choices).sum()
            ),
            "the position with one choice costs 0, but it still counts in the mean.": (
                lambda choices: np.log(choices[choices > 1]).mean()
            ),
            "you averaged the numbers of choices. Take each logarithm first, then average.": (
                lambda choices: np.log(choices.mean())
            ),
            "you used logarithms to base 2. The loss uses natural logarithms.": (
                lambda choices: np.log2(choices).mean()
            ),
        },
        later_mistakes={
            "you used logarithms to base 10. The loss uses natural logarithms.": (
                lambda choices: np.log10(choices).mean()
            ),
            "a token with one possible value is certain, so it costs nothing.": (
                lambda choices: np.log(choices).mean() + 1 / 4
            ),
            "you added the numbers of choices. Take each token's logarithm, then average.": (
                lambda choices: np.log(choices.sum()) / 4
            ),
            "that is one guess among all the values together. Each token is a guess of its own.": (
                lambda choices: np.log(choices.sum())
            ),
            "that is the mean number of choices. A token costs the logarithm of its number.": (
                lambda choices: choices.mean()
            ),
            "that is the mean probability. A token costs minus the logarithm of its own.": (
                lambda choices: (1 / choices).mean()
            ),
            "that is the cost of the hardest token. The loss is the mean over all four.": (
                lambda choices: np.log(choices.max())
            ),
        },
    ),
    Exercise(
        name="two_quiet_faults",
        inputs=_projected,
        expected=_multi_head(),
        unrepaired=_multi_head(_reshape_only, lambda model_dim, depth: model_dim**0.5),
        forbidden=("scaled_dot_product_attention", "MultiHead"),
        tolerance=0.005,  # two products in a row, each at a GPU's lower precision
        mistakes={
            "the heads are now split correctly, but one fault remains. How many numbers go into "
            "one head's dot product?": (
                _multi_head(split_heads, lambda model_dim, depth: model_dim**0.5)
            ),
            "the scale is now right, but one fault remains. Does every head get a slice of every "
            "position?": _multi_head(_reshape_only),
            "the heads are split correctly, but the scores need the square root of the depth.": (
                _multi_head(split_heads, lambda model_dim, depth: depth)
            ),
            "the heads are split correctly, but the scores are no longer scaled.": (
                _multi_head(divisor=lambda model_dim, depth: 1)
            ),
            "you divide by the root of the number of heads. How many numbers go into one head's "
            "dot product?": _multi_head(
                divisor=lambda model_dim, depth: (model_dim / depth) ** 0.5
            ),
            "you cut the width correctly, but the heads must then come before the positions.": (
                _multi_head(_never_swapped)
            ),
            "you cut the width correctly, but the heads must then come before the positions.\n"
            "The second fault is still there too.": (
                _multi_head(_never_swapped, lambda model_dim, depth: model_dim**0.5)
            ),
            "you swap the axes after the same reshape as before. Cut only the width, then swap.": (
                _multi_head(lambda x, n_head: _reshape_only(x, n_head).swapaxes(1, 2))
            ),
            "your heads take turns along the width. Each should get a run of neighbouring "
            "numbers.": _multi_head(_interleaved),
            "the last line was sound: the axes must be swapped back before the heads are joined.": (
                _multi_head(join=np.asarray)
            ),
            "you took the swap out of the join, to match the split. It is the split that lacks "
            "one.": _multi_head(_reshape_only, join=np.asarray),
            "the softmax was sound: it runs over the keys, which are the last axis.": (
                _multi_head(axis=-2)
            ),
        },
    ),
]
