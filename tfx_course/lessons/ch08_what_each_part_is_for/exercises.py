"""The exercises of chapter 8, on taking parts away."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from tfx_course.lessons.reference import attention, normal
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _two_sets_of_scores(rng: np.random.Generator) -> Inputs:
    return {
        "full": rng.choice(np.arange(85, 100), 3, replace=False),
        "ablated": rng.choice(np.arange(75, 97), 3, replace=False),
    }


def _sources(rng: np.random.Generator) -> Inputs:
    """Some share a bag, some only their set of tokens, and two only the sum of their digits."""
    a, b, c, d = rng.choice(list("0123456789"), 4, replace=False)
    always = [a + a + b, a + b + a, a + b + b, a + c + d, d + c + a, c + c + c]
    always += [c + c, "1478", "2369", "50505", "55500"]
    sometimes = [b + a + a, c + a + d, d + a + c, b + c + d, b + b + d][: rng.integers(6)]
    return {"sources": rng.permutation(always + sometimes).tolist()}


def _bags(sources: list[str]) -> Counter[str]:
    return Counter("".join(sorted(source)) for source in sources)


def _heads(rng: np.random.Generator) -> Inputs:
    depth = int(rng.choice([4, 7]))
    shapes = {"q": (2, 3, depth), "k": (2, 5, depth), "v": (2, 5, 6)}
    return {name: normal(rng, *shape) for name, shape in shapes.items()}


def _scores_times(power: float, q: Array, k: Array, v: Array) -> Array:
    """Attention whose scaled scores are multiplied by a power of the depth."""
    return attention(q * q.shape[-1] ** power, k, v)[0]


def _drops(full: Array, ablated: Array) -> Array:
    return (full[:, None] - ablated).ravel()


def _runs(rng: np.random.Generator) -> Inputs:
    """Close scores, so that there are ties, in groups whose sizes may differ."""
    full, ablated = rng.integers(90, 98, rng.integers(2, 5)), rng.integers(88, 96, 3)
    return {"full": full.tolist(), "ablated": ablated.tolist()}


def _gaps(full: list[int], ablated: list[int], middle: Callable[..., Any] = np.mean) -> Array:
    """The gap of every deal. The real one comes first."""
    pool = np.array(full + ablated)
    deals = map(list, combinations(range(len(pool)), len(full)))
    return np.array([middle(pool[deal]) - middle(np.delete(pool, deal)) for deal in deals])


def _luck(share: Callable[[Array, float], Any], **how: Any) -> Callable[..., Any]:
    """An answer that takes this `share` of all the gaps, given the real one."""

    def answer(full: list[int], ablated: list[int]) -> Any:
        gaps = _gaps(full, ablated, **how)
        return share(gaps, gaps[0])

    return answer


def _luck_by_value(full: list[int], ablated: list[int]) -> Any:
    """The second group loses every score that equals one in the first."""
    pool, real = full + ablated, np.mean(full) - np.mean(ablated)
    groups = [(a, np.array([x for x in pool if x not in a])) for a in combinations(pool, len(full))]
    return np.mean([len(b) and np.mean(a) - b.mean() >= real for a, b in groups])


def _luck_without_repeats(full: list[int], ablated: list[int]) -> Any:
    return np.mean([sum(a) >= sum(full) for a in set(combinations(full + ablated, len(full)))])


EXERCISES = [
    Exercise(
        name="luck_of_one_run",
        by_hand=True,
        inputs=_two_sets_of_scores,
        expected=lambda full, ablated: [full.min() - ablated.max(), full.max() - ablated.min()],
        mistakes={
            "you compared only runs in the same place of the two lists. Any run of the full "
            "model could have met any run of the other.": (
                lambda full, ablated: [(full - ablated).min(), (full - ablated).max()]
            ),
            "you compared worst with worst and best with best. The extremes come when one model "
            "is lucky and the other is not.": (
                lambda full, ablated: [full.min() - ablated.min(), full.max() - ablated.max()]
            ),
            "you subtracted the other way round. The drop is full minus ablated.": (
                lambda full, ablated: [ablated.min() - full.max(), ablated.max() - full.min()]
            ),
        },
        later_mistakes={
            "a drop keeps its sign. It is negative when the ablated run is the better one.": (
                lambda full, ablated: np.sort(abs(_drops(full, ablated)))[[0, -1]]
            ),
            "you have lost a minus sign. A drop is negative when the ablated run is the better "
            "one.": lambda full, ablated: abs(np.sort(_drops(full, ablated))[[0, -1]]),
            "a drop does not stop at 0. The ablated run may be the better one.": (
                lambda full, ablated: np.sort(_drops(full, ablated))[[0, -1]].clip(0)
            ),
            "you compared best with best and worst with worst. The extremes come when one model "
            "is lucky and the other is not.": (
                lambda full, ablated: [full.max() - ablated.max(), full.min() - ablated.min()]
            ),
            "those are the spreads of the two models. A drop compares a run of one with a run of "
            "the other.": lambda full, ablated: [np.ptp(full), np.ptp(ablated)],
            "you compared the means. The person in a hurry has only one run of each.": (
                lambda full, ablated: full.mean() - ablated.mean()
            ),
        },
    ),
    Exercise(
        name="best_without_order",
        inputs=_sources,
        expected=lambda sources: len(_bags(sources)) / len(sources),
        mistakes={
            "a set forgets how often a token occurs, and the model does not: 112 and 122 are "
            "different bags.": lambda sources: len(set(map(frozenset, sources))) / len(sources),
            "you gave up on every bag that several sources share. The model can still get one "
            "of them right.": (
                lambda sources: list(_bags(sources).values()).count(1) / len(sources)
            ),
            "that is the number of bags. Divide by the number of sources.": (
                lambda sources: len(_bags(sources))
            ),
            "every source counts as a bag of its own. Sort its characters first.": (
                lambda sources: 1.0
            ),
            "that is the share that it must get wrong. Return the share that it can get right.": (
                lambda sources: 1 - len(_bags(sources)) / len(sources)
            ),
            "that is upside down. Divide by the number of sources.": (
                lambda sources: len(sources) / len(_bags(sources))
            ),
            "that is the share of the largest bag. The model can get one source of every bag "
            "right.": lambda sources: max(_bags(sources).values()) / len(sources),
            "that is its chance within the largest bag. Count what it gets right in all the "
            "bags.": lambda sources: 1 / max(_bags(sources).values()),
            "you averaged over the bags. The share is of the sources, and a large bag holds more "
            "of them.": lambda sources: np.mean([1 / n for n in _bags(sources).values()]),
            "the model is not limited to one answer in all. It has one for each bag.": (
                lambda sources: 1 / len(sources)
            ),
            "different bags can have the same sum. Compare the characters themselves.": (
                lambda sources: len({sum(map(ord, source)) for source in sources}) / len(sources)
            ),
        },
    ),
    Exercise(
        name="undo_the_scale",
        tolerance=0.03,  # unscaled scores are large, and so is a GPU's error in them
        inputs=_heads,
        expected=lambda q, k, v: _scores_times(0.5, q, k, v),
        unrepaired=lambda q, k, v: attention(q, k, v)[0] * q.shape[-1] ** 0.5,
        mistakes={
            "the scores are now too large by the root of the depth. Multiply by that root once, "
            "in the queries or in the keys.": lambda q, k, v: _scores_times(1, q, k, v),
            "you divided, so the scores are scaled twice. Multiply instead.": (
                lambda q, k, v: _scores_times(-0.5, q, k, v)
            ),
            "that is ordinary attention: the scale is still in it.": (
                lambda q, k, v: _scores_times(0, q, k, v)
            ),
            "the output is louder, but the weights are as they were. Enlarging the values or "
            "the output comes too late: the scale acts before the softmax.": (
                lambda q, k, v: attention(q, k, v * q.shape[-1] ** 0.5)[0]
            ),
            "the scores are right now, but the output is still multiplied too.": (
                lambda q, k, v: _scores_times(0.5, q, k, v) * q.shape[-1] ** 0.5
            ),
            "you divided the output. The scale acts on the scores, before the softmax.": (
                lambda q, k, v: attention(q, k, v)[0] / q.shape[-1] ** 0.5
            ),
            "that is the depth of the values. The scale uses that of the queries and keys.": (
                lambda q, k, v: attention(q * v.shape[-1] ** 0.5, k, v)[0]
            ),
            "that is the number of queries. The depth is the last axis.": (
                lambda q, k, v: attention(q * q.shape[-2] ** 0.5, k, v)[0]
            ),
            "you return the attention weights. The output is the first result.": (
                lambda q, k, v: attention(q * q.shape[-1] ** 0.5, k, v)[1]
            ),
        },
    ),
    Exercise(
        name="could_it_be_luck",
        inputs=_runs,
        expected=_luck(lambda gaps, real: np.mean(gaps >= real)),
        mistakes={
            "deals whose gap equals the real one count too, and so does the real deal.": (
                _luck(lambda gaps, real: np.mean(gaps > real))
            ),
            "you left out the real deal. It is one of those that luck could have made.": (
                _luck(lambda gaps, real: np.mean(gaps[1:] >= real))
            ),
            "you compared the sizes of the gaps. A gap keeps its sign: one in favour of the "
            "second group is negative.": _luck(lambda gaps, real: np.mean(abs(gaps) >= abs(real))),
            "you counted the gaps that are at most the real one, or subtracted the other way "
            "round.": _luck(lambda gaps, real: np.mean(gaps <= real)),
            "you counted the gaps below the real one. Count the others.": (
                _luck(lambda gaps, real: np.mean(gaps < real))
            ),
            "you counted only the gaps that equal the real one. Larger ones count too.": (
                _luck(lambda gaps, real: np.mean(gaps == real))
            ),
            "that is the number of such deals. Divide by the number of all deals.": (
                _luck(lambda gaps, real: np.sum(gaps >= real))
            ),
            "that is the real gap. Now see how often a deal reaches it.": (
                _luck(lambda gaps, real: real)
            ),
            "you compared medians. This gap is between the means.": (
                _luck(lambda gaps, real: np.mean(gaps >= real), middle=np.median)
            ),
            "when two runs have the same score, your second group loses both. Deal out the "
            "places in the pool, not the scores.": _luck_by_value,
            "a set merges deals that have the same scores. They hold different runs, so each "
            "counts.": _luck_without_repeats,
            "you compared single runs. A deal shares out all the runs between two groups.": (
                lambda full, ablated: np.mean(_drops(np.array(full), np.array(ablated)) <= 0)
            ),
        },
    ),
]
