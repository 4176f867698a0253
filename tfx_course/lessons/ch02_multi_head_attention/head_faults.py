"""Chapter 2: what lies between the dense layers, and the ways in which it goes wrong."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfx_course.lessons.reference import join_heads, normal, softmax, split_heads
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _queries_and_keys(rng: np.random.Generator) -> Inputs:
    q, k = normal(rng, 2, 3, 8), normal(rng, 2, rng.choice([3, 5]), 8)
    return {"q": q, "k": k, "n_head": int(rng.choice([2, 4]))}


def _split_by_reshape(x: Array, n_head: int) -> Array:
    return x.reshape(len(x), n_head, x.shape[1], -1)


def _split_in_turn(x: Array, n_head: int) -> Array:
    return x.reshape(*x.shape[:2], -1, n_head).transpose(0, 3, 1, 2)


def _split_in_place(x: Array, n_head: int) -> Array:
    return x.reshape(*x.shape[:2], n_head, -1)


def join_by_reshape(x: Array) -> Array:
    return x.reshape(len(x), x.shape[2], -1)


def join_in_turn(x: Array) -> Array:
    return join_heads(x.swapaxes(1, 3))


def head_weights(
    q: Array,
    k: Array,
    n_head: int,
    split: Callable[[Array, int], Array] = split_heads,
    split_keys: Callable[[Array, int], Array] | None = None,
    variance: Callable[[int, int], int] = lambda depth, n_head: depth,
    share: Callable[[Array], Array] = softmax,
) -> Array:
    scores = split(q, n_head) @ (split_keys or split)(k, n_head).swapaxes(-1, -2)
    return share(scores / variance(q.shape[-1] // n_head, n_head) ** 0.5)


def attend(
    q: Array,
    k: Array,
    v: Array,
    n_head: int,
    split: Callable[[Array, int], Array] = split_heads,
    join: Callable[[Array], Array] = join_heads,
    **how: Any,
) -> Array:
    """Split, attend and join: all that lies between the dense layers."""
    return join(head_weights(q, k, n_head, split, **how) @ split(v, n_head))


_WIDTH = "the scores are divided by the root of the model's width. Use the depth of one head."
_SPLIT = (
    "the heads are split by a reshape with no transpose, which mixes up the positions. "
    "Reshape to (batch, position, head, depth), and then swap two axes."
)
_IN_TURN = "your heads take the columns in turn. Each takes one block of neighbouring columns."
_IN_PLACE = (
    "the head axis is still behind the positions, so each token's heads attend to each other. "
    "After the reshape, swap those two axes."
)
JOIN = (
    "the heads are joined by a reshape with no transpose, which mixes up the positions. "
    "Bring the head axis next to depth first."
)
INTERLEAVED = "the heads are interleaved. All of head 1 comes first, and then all of head 2."

# Each fault, with the arguments of `head_weights` that make it.
_SCALES: dict[str, dict[str, Any]] = {
    _WIDTH: {"variance": lambda depth, n_head: depth * n_head},
    "the scores are divided by the root of the number of heads. Use the depth of one head.": {
        "variance": lambda depth, n_head: n_head
    },
    "the scores are not scaled. Divide them by the root of the depth of one head.": {
        "variance": lambda depth, n_head: 1
    },
    "the scores are divided by the depth, or twice by its root. Divide once, by the root.": {
        "variance": lambda depth, n_head: depth**2
    },
}
_SOFTMAXES: dict[str, dict[str, Any]] = {
    "the softmax ran over queries, not keys.": {"share": partial(softmax, axis=-2)},
    "the softmax ran over heads, not keys.": {"share": partial(softmax, axis=1)},
    "the scores never pass through a softmax.": {"share": lambda scores: scores},
}
_SPLITS: dict[str, dict[str, Any]] = {
    _SPLIT: {"split": _split_by_reshape},
    _IN_TURN: {"split": _split_in_turn},
    _IN_PLACE: {"split": _split_in_place},
    "the queries are split rightly, but the keys still lack their transpose.": {
        "split_keys": _split_by_reshape
    },
    "the keys are split rightly, but the queries still lack their transpose.": {
        "split": _split_by_reshape,
        "split_keys": split_heads,
    },
    "you transpose, but after the wrong reshape. Cut the last axis alone, into head and depth.": {
        "split": lambda x, n_head: _split_by_reshape(x, n_head).swapaxes(1, 2)
    },
}

FAULTS_IN_ATTENDING: dict[str, Callable[..., Array]] = {
    **{words: partial(attend, **how) for words, how in (_SCALES | _SOFTMAXES).items()},
    _SPLIT: partial(attend, split=_split_by_reshape),
    JOIN: partial(attend, join=join_by_reshape),
    "the heads are both split and joined by a reshape with no transpose. The shapes fit, "
    "but the positions are mixed up.": (
        partial(attend, split=_split_by_reshape, join=join_by_reshape)
    ),
    _IN_TURN: partial(attend, split=_split_in_turn),
    INTERLEAVED: partial(attend, join=join_in_turn),
    f"{_IN_TURN}\n{INTERLEAVED}": partial(attend, split=_split_in_turn, join=join_in_turn),
    _IN_PLACE: partial(attend, split=_split_in_place, join=lambda x: x.reshape(*x.shape[:2], -1)),
    "the join has its transpose, but the split has none, so the head axis is still behind the "
    "positions when you attend.": partial(
        attend, split=_split_in_place, join=lambda x: x.swapaxes(1, 2).reshape(*x.shape[:2], -1)
    ),
    "the depth and the number of heads have changed places. Cut the last axis into "
    "(n_head, depth).": lambda q, k, v, n_head: attend(q, k, v, q.shape[-1] // n_head),
    "this is one wide head. Split the queries, keys and values before attending.": (
        lambda q, k, v, n_head: attend(q, k, v, 1)
    ),
    "the keys serve as values too. The values come from wv.": (
        lambda q, k, v, n_head: attend(q, k, k, n_head)
    ),
    "keys and values have changed places. The keys come from wk, and the values from wv.": (
        lambda q, k, v, n_head: attend(q, v, k, n_head)
    ),
    "queries and keys have changed places. Each row of the scores belongs to one query.": (
        lambda q, k, v, n_head: attend(k, q, v, n_head)
    ),
}

EXERCISES = [
    Exercise(
        name="head_weights",
        inputs=_queries_and_keys,
        expected=head_weights,
        unrepaired=partial(head_weights, **_SPLITS[_SPLIT], **_SCALES[_WIDTH]),
        forbidden=("MultiHead",),
        mistakes={
            f"one fault is mended, but {_WIDTH}": partial(head_weights, **_SCALES[_WIDTH]),
            f"one fault is mended, but {_SPLIT}": partial(head_weights, **_SPLITS[_SPLIT]),
            **{
                words: partial(head_weights, **how)
                for words, how in (_SCALES | _SOFTMAXES | _SPLITS).items()
            },
            **{
                f"{split}\n{scale}": partial(head_weights, **_SPLITS[split], **_SCALES[scale])
                for split, scale in itertools.product(_SPLITS, _SCALES)
                if (split, scale) != (_SPLIT, _WIDTH)  # the function as it is handed out
            },
        },
    ),
]
