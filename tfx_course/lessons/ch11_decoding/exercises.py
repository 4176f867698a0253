"""Chapter 11: a step of beam search, the length penalty, top-p and the key-value cache."""

from collections.abc import Callable

import numpy as np

from tfx_course.lessons.reference import normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

Three = tuple[Array, Array, Array]


def _beam_inputs(rng: np.random.Generator) -> Inputs:
    return {
        "totals": -rng.uniform(0.5, 2.5, 3),
        "log_probabilities": np.log(softmax(rng.normal(size=(3, 7)))),
        "beam_size": [4, 2, 5][turn(rng, 3)],
    }


def _largest(scores: Array, beam_size: int, by: Array | None = None) -> Three:
    order = np.argsort(-(scores if by is None else by), axis=None)[:beam_size]
    rows, tokens = np.divmod(order, scores.shape[1])
    return rows, tokens, scores[rows, tokens]


def _beam_step(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    return _largest(totals[:, None] + log_probabilities, beam_size)


def _one_for_each_row(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    scores = totals[:, None] + log_probabilities
    return _largest(scores, len(totals), np.where(scores == scores.max(1)[:, None], scores, -1e9))


def _least_likely(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    scores = totals[:, None] + log_probabilities
    return _largest(scores, beam_size, -scores)


def _by_last_token(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    return _largest(log_probabilities, beam_size)


def _multiplied(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    return _largest(totals[:, None] * log_probabilities, beam_size)


def _reported(report: Callable[..., Three]) -> Callable[..., Three]:
    """The right candidates, given as report(rows, tokens, new_totals, log_probabilities)."""
    return lambda totals, log_probabilities, beam_size: report(
        *_beam_step(totals, log_probabilities, beam_size), log_probabilities
    )


def _totals_added_late(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    return _largest(totals[:, None] + log_probabilities, beam_size, log_probabilities)


def _best_row_only(totals: Array, log_probabilities: Array, beam_size: int) -> Three:
    return _beam_step(np.where(totals == totals.max(), totals, -1e9), log_probabilities, beam_size)


def _likeliest_first(result: Three, *_: object, **__: object) -> Three:
    rows, tokens, totals = map(np.asarray, result)
    order = np.argsort(-totals)
    return rows[order], tokens[order], totals[order]


def _top_p_inputs(rng: np.random.Generator) -> Inputs:
    """In 128ths, whose sums are exact. p lies between totals, on one, or under the first."""
    shares: Array = np.zeros(7)
    while len(set(shares) - {0}) < 7:  # no ties
        shares = rng.multinomial(128, rng.dirichlet(np.ones(7)))
    totals = np.sort(shares)[::-1].cumsum()
    p = [totals[rng.integers(1, 5)] - 0.5, totals[rng.integers(1, 4)], totals[0] - 4][turn(rng, 3)]
    return {"probabilities": shares / 128, "p": float(p / 128)}


def _rescaled(kept: Array) -> Array:
    return kept / max(kept.sum(), 1e-9)


def _before(probabilities: Array) -> Array:
    """What the tokens that are likelier than each hold together."""
    return (probabilities * (probabilities > probabilities[:, None])).sum(axis=1)


def _nucleus(probabilities: Array, p: float) -> Array:
    return probabilities * (_before(probabilities) < p)


def _keeping(rule: Callable[[Array, Array, float], Array]) -> Callable[..., Array]:
    """Top-p that keeps the tokens for which rule(total before, total with it, p) holds."""
    return lambda probabilities, p: _rescaled(
        probabilities * rule(before := _before(probabilities), before + probabilities, p)
    )


def _sorted_twice(probabilities: Array, p: float) -> Array:
    order = np.argsort(-probabilities)
    return _rescaled(_nucleus(probabilities, p))[order][order]


_TOO_FEW = "you drop the token that takes the total past p, so what you keep holds less than p."
_EXACT_ONLY = "\nA total of exactly p does come out right."
_FIRST_ONLY = "\nAlways keeping the likeliest token mends only one case of this."


def _cache_inputs(rng: np.random.Generator) -> Inputs:
    length = int(rng.choice([2, 3, 5]))
    new = {name: normal(rng, 4) for name in "qkv"}
    return new | {"keys": normal(rng, length, 4), "values": normal(rng, length, 4)}


def _attend(q: Array, keys: Array, values: Array) -> Array:
    return softmax(keys @ q / len(q) ** 0.5) @ values


def _cached_step(q: Array, k: Array, v: Array, keys: Array, values: Array) -> Three:
    keys, values = np.vstack([keys, k]), np.vstack([values, v])
    return _attend(q, keys, values), keys, values


def _scaled_by(divisor: Callable[[Array], float]) -> Callable[..., Three]:
    """The repaired step, with its scores divided by divisor(keys)."""

    def step(q: Array, k: Array, v: Array, keys: Array, values: Array) -> Three:
        _, keys, values = _cached_step(q, k, v, keys, values)
        return softmax(keys @ q / divisor(keys)) @ values, keys, values

    return step


EXERCISES = [
    Exercise(
        name="beam_step",
        inputs=_beam_inputs,
        expected=_beam_step,
        canonical=_likeliest_first,
        mistakes={
            "you rank by the last token alone. Add each row's total to its log-probabilities.": (
                _by_last_token
            ),
            "you keep the best token of each row, which is several greedy searches side by side. "
            "One row may take several places, and another none.": _one_for_each_row,
            "you rank only the best token of each row. A row's second best may beat another "
            "row's best.": lambda totals, log_probabilities, beam_size: tuple(
                part[:beam_size] for part in _one_for_each_row(totals, log_probabilities, beam_size)
            ),
            "you keep the least likely candidates. argsort puts the smallest first.": _least_likely,
            "you multiply. Probabilities multiply, so their logarithms add.": _multiplied,
            "you add the totals only after choosing. Rank the candidates by their new totals.": (
                _totals_added_late
            ),
            "you extend only the best row. The candidates of all rows compete.": _best_row_only,
            "rows and tokens have changed places.": (
                _reported(lambda rows, tokens, new, each: (tokens, rows, new))
            ),
            "your tokens are places in the flattened matrix. Take the remainder by n_vocab.": (
                _reported(
                    lambda rows, tokens, new, each: (rows, rows * each.shape[1] + tokens, new)
                )
            ),
            "you divide the places by the number of rows. A row is n_vocab places long.": (
                _reported(
                    lambda rows, tokens, new, each: (
                        *np.divmod(rows * each.shape[1] + tokens, len(each)),
                        new,
                    )
                )
            ),
            "you choose the right candidates, but their new totals lack the old ones.": (
                _reported(lambda rows, tokens, new, each: (rows, tokens, each[rows, tokens]))
            ),
            "you choose the right candidates, but return their old totals.": (
                _reported(lambda rows, tokens, new, each: (rows, tokens, new - each[rows, tokens]))
            ),
            "your totals still have the minus sign that you put on for sorting.": (
                _reported(lambda rows, tokens, new, each: (rows, tokens, -new))
            ),
        },
    ),
    Exercise(
        name="length_penalty",
        by_hand=True,
        tolerance=0.011,
        inputs=lambda rng: {
            "log_probabilities": -rng.integers(1, 20, 4) / 10,
            "alpha": float(rng.choice([0.5, 1.5])),
        },
        expected=lambda log_probabilities, alpha: log_probabilities.sum() / 4**alpha,
        mistakes={
            "that is the log-probability. It has yet to be divided.": (
                lambda log_probabilities, alpha: log_probabilities.sum()
            ),
            "that is the mean, the score for an alpha of 1. Raise the length to the power alpha.": (
                lambda log_probabilities, alpha: log_probabilities.mean()
            ),
            "you left <EOS> out of the length. It is a token like the others.": (
                lambda log_probabilities, alpha: log_probabilities.sum() / 3**alpha
            ),
            "the sign is wrong. Unlike a loss, a score is negative, and higher is better.": (
                lambda log_probabilities, alpha: -log_probabilities.sum() / 4**alpha
            ),
        },
        later_mistakes={
            "you multiplied the length by alpha. Raise it to that power.": (
                lambda log_probabilities, alpha: log_probabilities.sum() / (4 * alpha)
            ),
            "you multiplied by the length's power. Divide by it.": (
                lambda log_probabilities, alpha: log_probabilities.sum() * 4**alpha
            ),
            "you left <EOS> out altogether. It counts in the sum and in the length.": (
                lambda log_probabilities, alpha: log_probabilities[:3].sum() / 3**alpha
            ),
            "you left <EOS> out of the sum. Stopping has a probability too.": (
                lambda log_probabilities, alpha: log_probabilities[:3].sum() / 4**alpha
            ),
            "you multiply. Probabilities multiply, so their logarithms add.": (
                lambda log_probabilities, alpha: log_probabilities.prod() / 4**alpha
            ),
            "you divided by the length twice. Start from the sum, not the mean.": (
                lambda log_probabilities, alpha: log_probabilities.mean() / 4**alpha
            ),
            "you divided by alpha. Divide by the length to the power alpha.": (
                lambda log_probabilities, alpha: log_probabilities.sum() / alpha
            ),
        },
    ),
    Exercise(
        name="top_p",
        inputs=_top_p_inputs,
        expected=lambda probabilities, p: _rescaled(_nucleus(probabilities, p)),
        canonical=lambda result, **_: np.nan_to_num(np.asarray(result, float)),  # none kept: 0 / 0
        mistakes={
            _TOO_FEW: _keeping(lambda before, total, p: total < p),
            _TOO_FEW + _EXACT_ONLY: _keeping(lambda before, total, p: total <= p),
            _TOO_FEW + _FIRST_ONLY: _keeping(lambda before, total, p: (total < p) | (before == 0)),
            _TOO_FEW + _EXACT_ONLY + _FIRST_ONLY: (
                _keeping(lambda before, total, p: (total <= p) | (before == 0))
            ),
            "when the total is exactly p, you keep one token more. At least p is enough.": (
                _keeping(lambda before, total, p: before <= p)
            ),
            "you compare each token's own probability with p. Compare the running total.": (
                _keeping(lambda before, total, p: total - before >= p)
            ),
            "you keep the tokens that should go, and drop those that should stay.": (
                _keeping(lambda before, total, p: before >= p)
            ),
            "you start from the least likely token. argsort puts the smallest first.": (
                _keeping(lambda before, total, p: 1 - total < p)
            ),
            "you divide by p. The kept tokens may hold more than that: divide by their sum.": (
                lambda probabilities, p: _nucleus(probabilities, p) / p
            ),
            "you take a softmax, but these are probabilities already. Divide by their sum.": (
                lambda probabilities, p: softmax(_nucleus(probabilities, p))
            ),
            "you return only the kept tokens. The others stay in their places, as 0.": (
                lambda probabilities, p: (
                    -np.sort(-_rescaled(probabilities[_before(probabilities) < p]))
                )
            ),
            "indexing by the order a second time does not undo the sort. Assign to "
            "result[order].": _sorted_twice,
            "you keep the right tokens, but they no longer sum to 1.": _nucleus,
            "your result is still sorted, so its places are no longer the tokens' ids.": (
                lambda probabilities, p: np.sort(_rescaled(_nucleus(probabilities, p)))[::-1]
            ),
            "you add up in the order of the ids. Start from the likeliest token.": (
                lambda probabilities, p: _rescaled(
                    probabilities * (probabilities.cumsum() - probabilities < p)
                )
            ),
        },
    ),
    Exercise(
        name="cached_step",
        inputs=_cache_inputs,
        expected=_cached_step,
        unrepaired=lambda q, k, v, keys, values: (
            _attend(q, keys, values),
            *_cached_step(q, k, v, keys, values)[1:],
        ),
        tolerance=0.005,  # two products in a row, each at a GPU's lower precision
        mistakes={
            "the output is right, but the cache you return has not grown.": (
                lambda q, k, v, keys, values: (_cached_step(q, k, v, keys, values)[0], keys, values)
            ),
            "the new position attends only to itself. It must read the cache too.": (
                lambda q, k, v, keys, values: (v, *_cached_step(q, k, v, keys, values)[1:])
            ),
            "the new key and value are in the cache twice.": lambda q, k, v, keys, values: (
                _cached_step(q, k, v, keys, values)[0],
                np.vstack([keys, k, k]),
                np.vstack([values, v, v]),
            ),
            "the output is right, but the new key and value belong at the end of the cache.": (
                lambda q, k, v, keys, values: (
                    _cached_step(q, k, v, keys, values)[0],
                    np.vstack([k, keys]),
                    np.vstack([v, values]),
                )
            ),
            "the oldest position has dropped out. The cache must keep them all.": (
                lambda q, k, v, keys, values: _cached_step(q, k, v, keys[1:], values[1:])
            ),
            "you put the query among the keys. It is k that joins them.": (
                lambda q, k, v, keys, values: _cached_step(q, q, v, keys, values)
            ),
            "you add v to the output. It should compete with the other values, in one softmax.": (
                lambda q, k, v, keys, values: (
                    _attend(q, keys, values) + v,
                    *_cached_step(q, k, v, keys, values)[1:],
                )
            ),
            "the cache is read rightly, but the scores are no longer scaled.": (
                _scaled_by(lambda keys: 1)
            ),
            "the scale was sound: it is the root of the depth, not of the number of keys.": (
                _scaled_by(lambda keys: len(keys) ** 0.5)
            ),
        },
    ),
]
