"""Chapter 1: scores, the softmax, the scale and attention itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfx_course.lessons.reference import attention, normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _known_weights(rng: np.random.Generator) -> Inputs:
    tenths = rng.multinomial(7, [0.6, 0.3, 0.1]) + 1
    return {"weights": rng.permutation(tenths) / 10, "bonus": int(rng.integers(2, 6))}


def _shares(x: Array) -> Array:
    return x / x.sum(-1, keepdims=True)


def _extreme_scores(rng: np.random.Generator) -> Inputs:
    """A row that is huge, tiny, or so spread out that subtracting its mean does not help."""
    scores = normal(rng, int(rng.choice([3, 4])), 4)  # when square, a lost axis raises no error
    offsets = [[1000] * 4, [-1000] * 4, [12000, 12000, 12000, -5000], [0, 0, 0, -200]]
    scores[rng.integers(3)] += rng.permutation(offsets[turn(rng, 4)])
    return {"scores": scores}


def _shifted(scores: Array, by: Any) -> Array:
    return _shares(np.exp(scores - by))


def _below_one_alike(spread: Any, depth: int) -> Array:
    """1 / 15 is within the tolerance of 0, and is a different mistake."""
    spread = np.asarray(spread, dtype=float)
    return np.where((spread > 0) & (spread < 0.6), np.inf, spread)


def _queries_keys_values(rng: np.random.Generator) -> Inputs:
    """Sometimes axes of equal size, so that a misplaced one still gives numbers."""
    *batch, n_query, depth = [(2, 3, 7), (2, 1, 3, 9), (3, 7), (5, 9), (5, 5)][turn(rng, 5)]
    q, k, v = (normal(rng, *batch, *shape) for shape in [(n_query, depth), (5, depth), (5, 6)])
    return {"q": q, "k": k, "v": v}


def _weighed(q: Array, k: Array, v: Array, weigh: Callable[[Array], Array]) -> tuple[Array, Array]:
    weights = weigh(q @ k.swapaxes(-1, -2) / k.shape[-1] ** 0.5)
    return weights @ v, weights


def _attend(
    q: Array, k: Array, v: Array, divisor: float, axis: int = -1, after: float = 1
) -> tuple[Array, Array]:
    weights = softmax(q @ k.swapaxes(-1, -2) / divisor, axis) / after
    return weights @ v, weights


EXERCISES = [
    Exercise(
        name="match_scores",
        by_hand=True,
        inputs=lambda rng: {
            "query": rng.choice([-2, -1, 1, 2, 3], 2),
            "keys": rng.integers(-2, 4, (3, 2)),
        },
        expected=lambda query, keys: keys @ query,
        mistakes={
            "these are the products. Add up each key's products to get one score.": (
                lambda query, keys: keys * query
            ),
            "you added down the columns. Add along each key's row: one score for each key.": (
                lambda query, keys: (keys * query).sum(0)
            ),
            "the minus signs are lost. Opposite signs give a negative product.": (
                lambda query, keys: abs(keys) @ abs(query)
            ),
            "you added the query to each key. Multiply entry by entry, and then add.": (
                lambda query, keys: (keys + query).sum(1)
            ),
        },
        later_mistakes={
            "you subtracted the second product. Add the two, each with its own sign.": (
                lambda query, keys: keys @ (query * [1, -1])
            ),
            "you paired the entries crosswise. First goes with first, and second with second.": (
                lambda query, keys: keys @ query[::-1]
            ),
            "you multiplied each key's two products. Add them.": (
                lambda query, keys: (keys * query).prod(1)
            ),
            "you added the scores together. Give one for each key.": (
                lambda query, keys: (keys @ query).sum()
            ),
            "you added up each key's entries. Multiply them by the query's first.": (
                lambda query, keys: keys.sum(1)
            ),
        },
    ),
    Exercise(
        name="shifted_scores",
        by_hand=True,
        tolerance=0.006,
        inputs=_known_weights,
        expected=lambda weights, bonus: weights,
        mistakes={
            "the bonus goes on the scores, not on the weights, which must still sum to 1.": (
                lambda weights, bonus: weights + bonus
            ),
            "the bonus is added before the exponential, where adding becomes multiplying.": (
                lambda weights, bonus: _shares(weights + bonus)
            ),
            "the weights do not even out: the gaps between the scores are as wide as before.": (
                lambda weights, bonus: np.full(3, 1 / 3)
            ),
            "the given numbers are weights already. You put them through a second softmax.": (
                lambda weights, bonus: softmax(weights)
            ),
        },
        later_mistakes={
            "you multiplied the weights by the bonus, but weights must still sum to 1.": (
                lambda weights, bonus: weights * bonus
            ),
            "every exponential does grow by that factor. What happens to their total?": (
                lambda weights, bonus: weights * np.exp(bonus)
            ),
            "that is what multiplying the scores would do. The bonus is added to them.": (
                lambda weights, bonus: _shares(weights**bonus)
            ),
            "you divided the weights by the bonus, but weights must still sum to 1.": (
                lambda weights, bonus: weights / bonus
            ),
        },
    ),
    Exercise(
        name="safe_softmax",
        inputs=_extreme_scores,
        expected=lambda scores: softmax(scores),
        unrepaired=lambda scores: _shares(np.exp(scores)),
        forbidden=("softmax",),
        mistakes={
            "one shift for the whole matrix turns the rows far below it into 0 / 0. "
            "Give each row its own.": lambda scores: _shares(np.exp(scores - scores.max())),
            "your rows do not sum to 1: the softmax ran over queries, not keys.": (
                lambda scores: softmax(scores, axis=0)
            ),
            "you shifted each column. All the scores in a row must move by the same amount.": (
                lambda scores: _shares(np.exp(scores - scores.max(0)))
            ),
            "clipping makes all large scores equal, and the gaps between them are lost.": (
                lambda scores: softmax(scores.clip(-50, 50))
            ),
            "the nan is now 0, but that row does not sum to 1. Prevent the overflow.": (
                lambda scores: np.nan_to_num(_shares(np.exp(scores)))
            ),
            "a score can be far above its row's mean, and then it still overflows. "
            "Shift so that none is above 0.": lambda scores: _shifted(
                scores, scores.mean(1)[:, None]
            ),
            "subtracting a row's smallest score leaves its largest free to overflow. "
            "Shift so that none is above 0.": lambda scores: _shifted(
                scores, scores.min(1)[:, None]
            ),
            "a fixed shift suits only scores of that size. Take each row's shift from the row.": (
                lambda scores: _shifted(scores, 1000)
            ),
            "the rows' largest scores line up with the columns. Pass keepdims=True to max.": (
                lambda scores: _shifted(scores, scores.max(1))
            ),
            "the rows' totals line up with the columns. Pass keepdims=True to sum.": (
                lambda scores: (e := np.exp(scores - scores.max(1)[:, None])) / e.sum(1)
            ),
            "dividing the scores changes the gaps between them, and so the weights. Subtract.": (
                lambda scores: softmax(scores / scores.max(1)[:, None])
            ),
            "dividing by a fixed number narrows the gaps, and so changes the weights. Subtract.": (
                lambda scores: softmax(scores / 1000)
            ),
            "dividing by the largest score narrows the gaps, and so changes the weights.": (
                lambda scores: softmax(scores / abs(scores).max())
            ),
            "the lowest score now wins. Subtract the largest from the scores, not the reverse.": (
                lambda scores: _shares(np.exp(scores.max(1)[:, None] - scores))
            ),
            "you added each row's largest score, which makes the overflow worse. Subtract it.": (
                lambda scores: _shifted(scores, -scores.max(1)[:, None])
            ),
            "the exponentials are shifted, but their total is not. Sum the shifted ones.": (
                lambda scores: (
                    np.exp(scores - scores.max(1)[:, None]) / np.exp(scores).sum(1)[:, None]
                )
            ),
            "the shift comes after the exponential, which has overflowed. Shift the scores.": (
                lambda scores: _shares((e := np.exp(scores)) - e.max(1)[:, None])
            ),
            "capping makes all large scores equal, and the gaps between them are lost.": (
                lambda scores: _shares(np.exp(np.minimum(scores, 50)))
            ),
            "a small number in the divisor does not help: the exponential overflows before that.": (
                lambda scores: (e := np.exp(scores)) / (e.sum(1)[:, None] + 1e-9)
            ),
        },
    ),
    Exercise(
        name="score_spread",
        by_hand=True,
        tolerance=0.4,
        inputs=lambda rng: {"depth": int(rng.integers(5, 21)) ** 2},
        expected=lambda depth: depth**0.5,
        canonical=_below_one_alike,
        mistakes={
            "that is the variance, or the score if every product were +1. Most of them cancel.": (
                lambda depth: depth
            ),
            "that is the spread of a single product. A score adds up many.": lambda depth: 1,
            "scores average 0, but the question is how far from 0 they stray.": lambda depth: 0,
            "about half the products are +1, but the other half cancel most of them.": (
                lambda depth: depth / 2
            ),
        },
        later_mistakes={
            "that is less than a single product strays. A score is the sum of the products, "
            "not their average, and nothing has scaled it.": lambda depth: depth**-0.5,
            "a coin that shows 0 or 1 would give that. These products are +1 or -1.": (
                lambda depth: depth**0.5 / 2
            ),
            "a query's number and a key's make one product, so there are only `depth` terms.": (
                lambda depth: (2 * depth) ** 0.5
            ),
            "you counted half of the products. The negative ones add to the variance too.": (
                lambda depth: (depth / 2) ** 0.5
            ),
            "no score can be that large: even if every product is +1, they add up to `depth`.": (
                lambda depth: depth**2
            ),
        },
    ),
    Exercise(
        name="attention",
        inputs=_queries_keys_values,
        expected=lambda q, k, v: attention(q, k, v),
        tolerance=0.006,
        forbidden=("scaled_dot_product_attention",),
        mistakes={
            "the scores are not scaled. Divide them by the square root of the depth.": (
                lambda q, k, v: _attend(q, k, v, 1)
            ),
            "you divided by the depth, not by its square root.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-1])
            ),
            "you scaled by the number of keys. The depth is the last axis of k.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-2] ** 0.5)
            ),
            "you scaled by the first axis of k. The depth is its last axis.": (
                lambda q, k, v: _attend(q, k, v, len(k) ** 0.5)
            ),
            "you scaled by the depth of the values. The scores come from q and k alone.": (
                lambda q, k, v: _attend(q, k, v, v.shape[-1] ** 0.5)
            ),
            "your rows do not sum to 1: the softmax ran over queries, not keys.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-1] ** 0.5, axis=-2)
            ),
            "your rows do not sum to 1: the scale belongs before the softmax, not after it.": (
                lambda q, k, v: _attend(q, k, v, 1, after=k.shape[-1] ** 0.5)
            ),
            "it works without a batch only. k.T reverses every axis; swap just the last two, "
            "and count every axis from the end.": (
                lambda q, k, v: attention(q, k.reshape(k.shape[-2:]), v)
            ),
            "it works with exactly one batch axis. Swap the last two axes, however many there "
            "are.": lambda q, k, v: attention(q, k.transpose(0, 1, 2), v),
            "the keys are not transposed. Swap their last two axes, so that depth meets depth.": (
                lambda q, k, v: attention(q, k.swapaxes(-1, -2), v)
            ),
            "the softmax ran over the first axis. The keys are the last.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-1] ** 0.5, axis=0)
            ),
            "you averaged the keys. The weights are applied to the values.": (
                lambda q, k, v: attention(q, k, k)
            ),
            "the output is right. Return the weights too, as (output, weights).": (
                lambda q, k, v: attention(q, k, v)[0]
            ),
            "the two results are right but swapped. Return (output, weights).": (
                lambda q, k, v: attention(q, k, v)[::-1]
            ),
            "you multiplied the scores by the root of the depth. Divide them.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-1] ** -0.5)
            ),
            "you scaled by the number of queries. The depth is the last axis of q.": (
                lambda q, k, v: _attend(q, k, v, q.shape[-2] ** 0.5)
            ),
            "with a batch, axis 1 is not the depth. Count from the end: k.shape[-1].": (
                lambda q, k, v: _attend(q, k, v, k.shape[1] ** 0.5)
            ),
            "with a batch, axis 1 is not the keys. Take the softmax over axis -1.": (
                lambda q, k, v: _attend(q, k, v, k.shape[-1] ** 0.5, axis=1)
            ),
            "the softmax is missing: you used the scores as weights.": (
                lambda q, k, v: _weighed(q, k, v, lambda s: s)
            ),
            "you divided the scores by their total. The softmax takes exponentials first.": (
                lambda q, k, v: _weighed(q, k, v, _shares)
            ),
            "all your weights together sum to 1. Each query's row should, by itself.": (
                lambda q, k, v: _weighed(q, k, v, lambda s: np.exp(s) / np.exp(s).sum())
            ),
            "the rows' totals line up with the columns. Pass keepdims=True to sum.": (
                lambda q, k, v: _weighed(q, k, v, lambda s: np.exp(s) / np.exp(s).sum(-1))
            ),
            "your scores have a row for each key. Put the queries on the left of the product.": (
                lambda q, k, v: attention(k, q, v)
            ),
            "the output is right, but you return the scores. Return the weights that they give.": (
                lambda q, k, v: (attention(q, k, v)[0], _weighed(q, k, v, lambda s: s)[1])
            ),
        },
    ),
]
