"""Chapter 11's last exercises: when a beam may stop, and a beam that carries a cache."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tfx_course.lessons.reference import softmax
from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs

Step = Callable[[Array, Array], tuple[Array, Array]]


def _beginning(rng: np.random.Generator) -> Inputs:
    return {
        "total": -int(rng.integers(6, 15)),
        "length": int(rng.choice([3, 8])),
        "max_len": int(rng.choice([16, 25])),
        "alpha": 0.5,
    }


def _small_decoder(rng: np.random.Generator) -> Inputs:
    embedding, to_logits = rng.normal(size=(7, 6)), rng.normal(size=(6, 7)) / 2

    def step(tokens: Array, cache: Array) -> tuple[Array, Array]:
        """a decoder's step, from tokens and a cache to log-probabilities and a longer cache"""
        tokens, cache = np.asarray(tokens), np.asarray(cache)
        if tokens.ndim != 1 or cache.ndim != 3 or len(cache) not in (1, len(tokens)):
            raise ValueError(
                _(
                    "step takes tokens (row,) and a cache (row, position, depth), not {1} and {2}.",
                    tokens.shape,
                    cache.shape,
                )
            )
        if not cache.shape[1] and (tokens != 1).any():
            raise ValueError(
                _("the empty cache goes with <GO>, id 1. Later, hand step the one it returned.")
            )
        cache = np.broadcast_to(cache, (len(tokens), *cache.shape[1:]))
        cache = np.concatenate([cache, embedding[tokens][:, None]], axis=1)
        state = np.sin(cache.cumsum(axis=1).sum(axis=1))  # depends on every token and its place
        return np.log(softmax(state @ to_logits)), cache

    sizes = {"beam_size": int(rng.choice([3, 4])), "length": int(rng.choice([5, 6]))}
    return {"step": step, "cache": np.zeros((1, 0, 6)), **sizes}


def _search(step: Step, cache: Array, beam_size: int, length: int, slip: str = "") -> Array:
    ids, totals = np.ones((1, 1), int), np.zeros(1)
    for _position in range(length):
        log_probabilities, longer = step(ids[:, -1], cache)
        candidates = totals[:, None] * (slip != "no totals") + log_probabilities
        ranking = np.argsort(candidates if slip == "worst" else -candidates, axis=None)
        rows, tokens = np.divmod(ranking[:beam_size], candidates.shape[1])
        unmoved = np.arange(beam_size) % len(ids)
        if slip == "each row" and len(ids) > 1:
            rows, tokens = unmoved, candidates.argmax(axis=1)
        totals = (log_probabilities if slip == "short memory" else candidates)[rows, tokens]
        ids = np.column_stack([ids[unmoved if slip in ("ids", "both") else rows], tokens])
        cache = longer[unmoved if slip in ("cache", "both") else rows]
    return ids if slip == "with GO" else ids[:, 1:]


def _in_any_order(result: Array, **inputs: object) -> Array:
    return np.array(sorted(np.atleast_2d(result).tolist()))


EXERCISES = [
    Exercise(
        name="best_score_left",
        by_hand=True,
        tolerance=0.011,
        inputs=_beginning,
        expected=lambda total, length, max_len, alpha: total / max_len**alpha,
        mistakes={
            "that is its score so far. More tokens can raise a score: what do they do to n?": (
                lambda total, length, max_len, alpha: total / length**alpha
            ),
            "that is its score if it ends at once. A longer target could do better.": (
                lambda total, length, max_len, alpha: total / (length + 1) ** alpha
            ),
            "that is the best log-probability that it could keep. It has yet to be divided.": (
                lambda total, length, max_len, alpha: total
            ),
            "later tokens can cost nothing, but they cannot win back what is already lost.": (
                lambda total, length, max_len, alpha: 0
            ),
            "you have the right length, but have not raised it to the power alpha.": (
                lambda total, length, max_len, alpha: total / max_len
            ),
            "you let later tokens cost as much as the earlier ones. They might be certain.": (
                lambda total, length, max_len, alpha: total / length * max_len ** (1 - alpha)
            ),
            "you divided by the tokens still to come. n is the length of the whole target.": (
                lambda total, length, max_len, alpha: total / (max_len - length) ** alpha
            ),
        },
        later_mistakes={
            "your length is off by one. max_len counts <EOS>, and so does n.": (
                lambda total, length, max_len, alpha: total / (max_len - 1) ** alpha
            ),
            "your target is longer than max_len, which already counts <EOS>.": (
                lambda total, length, max_len, alpha: total / (max_len + 1) ** alpha
            ),
            "you multiplied the length by alpha. Raise it to that power.": (
                lambda total, length, max_len, alpha: total / (max_len * alpha)
            ),
        },
    ),
    Exercise(
        name="cached_beam",
        inputs=_small_decoder,
        expected=_search,
        canonical=_in_any_order,
        mistakes={
            "the cache's rows stay where they were, so a beginning reads another's past. Copy "
            "them as you copy the beginnings.": partial(_search, slip="cache"),
            "you add each token to whatever beginning stood in its place. Add it to the one that "
            "it extends.": partial(_search, slip="ids"),
            "neither the beginnings nor the cache follow the ranking. Copy the rows that the kept "
            "candidates extend.": partial(_search, slip="both"),
            "you rank by the last token alone. Add each row's total to its log-probabilities.": (
                partial(_search, slip="no totals")
            ),
            "your totals hold the newest token alone. Keep the sum by which you ranked.": (
                partial(_search, slip="short memory")
            ),
            "you keep the best token of each row, which is several greedy searches side by side. "
            "One row may take several places, and another none.": partial(_search, slip="each row"),
            "you keep the least likely candidates. argsort puts the smallest first.": (
                partial(_search, slip="worst")
            ),
            "the targets are right, but still begin with <GO>.": partial(_search, slip="with GO"),
            "your targets are one token short. <GO> does not count towards the length.": (
                lambda step, cache, beam_size, length: _search(step, cache, beam_size, length - 1)
            ),
            "all your rows are the greedy target. Start from one row: copies of it would fill "
            "the beam with copies of one candidate.": lambda step, cache, beam_size, length: (
                _search(step, cache, 1, length).repeat(beam_size, axis=0)
            ),
            "that is the best target alone. Return the whole beam.": (
                lambda step, cache, beam_size, length: _search(step, cache, beam_size, length)[0]
            ),
        },
    ),
]
