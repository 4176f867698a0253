"""Chapter 4: parameters that make a residual block replace its input. Many are right."""

from typing import Any

import numpy as np

from tfx_course.lessons.reference import normal
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs, same


def _matrix(rng: np.random.Generator) -> Inputs:
    width = int(rng.integers(3, 6))
    return {"matrix": normal(rng, width, width)}


def _one(matrix: Array) -> Array:
    return np.eye(len(matrix))


def _adding(change: Array, sign: int = -1) -> tuple[Array, Array]:
    """The two layers that compute x @ change, since z = relu(z) - relu(-z)."""
    return np.hstack([_one(change), -_one(change)]), np.vstack([change, sign * change])


def _effect(result: Any, matrix: Array) -> str:
    """What the two layers do, in a few words, whichever hidden units they do it with."""
    if isinstance(result, Exception):
        return "raises"
    x, one = np.random.default_rng(0).normal(size=(20, len(matrix))), _one(matrix)
    try:
        w1, w2 = (np.asarray(w, dtype=float) for w in result)
        change, opposite = (np.maximum(z @ w1, 0) @ w2 for z in (x, -x))
    except (TypeError, ValueError):
        return "does not fit"
    if change.shape != x.shape:
        return "does not fit"
    if not same(opposite, -change, 0.01):
        return "ignores the sign" if same(opposite, change, 0.01) else "bends"
    known = {
        "right": matrix - one,
        "keeps x": matrix,
        "doubles x": matrix + one,
        "reversed": one - matrix,
        "transposed": matrix.T - one,
        "subtracts ones": matrix - 1,
    }
    return next((name for name, m in known.items() if same(change, x @ m, 0.01)), "linear")


EXERCISES = [
    Exercise(
        name="rewriting_block",
        inputs=_matrix,
        expected=lambda matrix: _adding(matrix - _one(matrix)),
        canonical=_effect,
        mistakes={
            "return two matrices: w1 of shape (model_dim, hidden), and then w2 of shape "
            "(hidden, model_dim).": lambda matrix: matrix[:1],
            "the ReLU's bend still shows: what a hidden unit loses when it is negative, no other "
            "unit makes up for.": lambda matrix: (_one(matrix), matrix),
            "your network gives the same for x and -x. The units that carry the negative half "
            "must be subtracted, not added.": lambda matrix: _adding(matrix, sign=1),
            "your network computes x @ matrix, but the block adds x to that. The change must "
            "also take x away.": lambda matrix: _adding(matrix),
            "your change adds x once more. The residual path brings x already, so take it away.": (
                lambda matrix: _adding(matrix + _one(matrix))
            ),
            "your change has the wrong sign. It is what is wanted, minus what is there.": (
                lambda matrix: _adding(_one(matrix) - matrix)
            ),
            "your block multiplies by the transpose of the matrix.": (
                lambda matrix: _adding(matrix.T - _one(matrix))
            ),
            "you took 1 from every entry of the matrix. The matrix that leaves x as it is has "
            "ones on its diagonal only.": lambda matrix: _adding(matrix - 1),
            "your network is linear, as it must be, but x plus its output is not x @ matrix. "
            "Which change turns the one into the other?": lambda matrix: _adding(0 * matrix),
        },
    ),
]
