"""The exercises of chapter 9, on racing a recurrent network."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from tfx_course.lessons.reference import turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _gated_tokens(rng: np.random.Generator) -> Inputs:
    return {
        "state": int(rng.choice([4, 8, 12])),
        "gates": rng.permutation([0.25, 0.75, 1.0]),
        "candidates": 4 * rng.choice([-3, -2, -1, 1, 2, 4], 3, replace=False),
    }


def _states(state: float, kept: Array, added: Array) -> list[float]:
    return [state := share * state + new for share, new in zip(kept, added, strict=True)]


def _curve(rng: np.random.Generator) -> Inputs:
    """A score that rises, dips, rises and falls. The goal is met, passed or out of reach."""
    low, dip, last, first, best = np.sort(rng.choice(np.arange(10, 99, 2), 5, replace=False))
    goal = [first, 100, low - 1, best, first - 1, last][turn(rng, 6)]
    return {
        "steps": (int(rng.choice([10, 20, 25])) * np.array([1, 2, 4, 7, 10])).tolist(),
        "scores": [float(score / 100) for score in (low, first, dip, best, last)],
        "goal": float(goal / 100),
    }


def _first(steps: Iterable[float], reached: Array, never: float = math.inf) -> float:
    return next((step for step, yes in zip(steps, reached, strict=True) if yes), never)


def _arrival(
    never: float = math.inf, unless: Callable[..., bool] | None = None
) -> Callable[..., float]:
    """The first step at the goal, or `never` if there is none or `unless(scores, goal)` holds."""

    def steps_to_reach(steps: list[int], scores: list[float], goal: float) -> float:
        if unless and unless(scores, goal):
            return never
        return _first(steps, np.greater_equal(scores, goal), never)

    return steps_to_reach


def _step_times(rng: np.random.Generator) -> Inputs:
    return {
        "token_ms": int(rng.choice([10, 20, 30])),
        "pair_ms": int(rng.integers(1, 4)),
        "factor": int(rng.choice([10, 20, 30])),
    }


def _layer_sizes(rng: np.random.Generator) -> Inputs:
    model_dim = int(rng.choice([32, 64, 128, 256]))
    ffn_dim = model_dim * int(rng.choice([3, 5, 6]))
    return {"model_dim": model_dim, "n_head": int(rng.choice([4, 8])), "ffn_dim": ffn_dim}


def _break_even(
    projections: int = 4, ffn_layers: int = 2, products: int = 2, head_power: int = 0
) -> Callable[..., float]:
    """The length at which pairs cost as much as tokens, for one way of counting."""
    return lambda model_dim, n_head, ffn_dim: (
        (projections * model_dim + ffn_layers * ffn_dim) / (products * n_head**head_power)
    )


def _gates(rng: np.random.Generator) -> Inputs:
    gates = rng.integers(3, 10, rng.choice([4, 5, 7])) / 10
    if kind := turn(rng, 3):
        gates[rng.integers(1, 3)] = kind - 1  # wide open, or shut
    return {"gates": gates}


def _kept(gates: Array, first: int = 1, last: int = 0) -> Array:
    """(t, j): the product of the gates from j + first to t + last, which is 1 if there are none."""
    places = range(len(gates))
    return np.array([[gates[j + first : t + last + 1].prod() for j in places] for t in places])


def _shares(gates: Array, first: int = 1, last: int = 0) -> Array:
    return np.tril(_kept(gates, first, last) * (1 - gates))


EXERCISES = [
    Exercise(
        name="gated_state",
        by_hand=True,
        tolerance=0.011,
        inputs=_gated_tokens,
        expected=lambda state, gates, candidates: _states(state, gates, (1 - gates) * candidates),
        mistakes={
            "your gate is the wrong way round: it is the share of the old state that stays.": (
                lambda state, gates, candidates: _states(state, 1 - gates, gates * candidates)
            ),
            "you began each token from the starting state. Each begins from the one before.": (
                lambda state, gates, candidates: gates * state + (1 - gates) * candidates
            ),
            "you added the whole candidate. It gets only the share that the gate leaves.": (
                lambda state, gates, candidates: _states(state, gates, candidates)
            ),
        },
        later_mistakes={
            "that is the last state alone. Give a list of all three.": (
                lambda state, gates, candidates: _states(state, gates, (1 - gates) * candidates)[-1]
            ),
            "you kept the whole of the old state. Only the gate's share of it stays.": (
                lambda state, gates, candidates: state + np.cumsum((1 - gates) * candidates)
            ),
            "you multiplied the candidate by z. Its share is 1 - z.": (
                lambda state, gates, candidates: _states(state, gates, gates * candidates)
            ),
            "you started from 0. Start from the given state.": (
                lambda state, gates, candidates: _states(0, gates, (1 - gates) * candidates)
            ),
            "you lost the minus sign of a candidate.": (
                lambda state, gates, candidates: _states(
                    state, gates, (1 - gates) * abs(candidates)
                )
            ),
            "you carried the previous candidate forward. It is the state that is handed on.": (
                lambda state, gates, candidates: (
                    gates * np.append(state, candidates[:-1]) + (1 - gates) * candidates
                )
            ),
            "those are the candidates' shares alone. Add the share of the old state.": (
                lambda state, gates, candidates: (1 - gates) * candidates
            ),
        },
    ),
    Exercise(
        name="steps_to_reach",
        inputs=_curve,
        expected=_arrival(),
        unrepaired=lambda steps, scores, goal: steps[np.argmax(np.greater_equal(scores, goal))],
        mistakes={
            "a run that never arrives gets its last step, as if it had. Return np.inf.": (
                lambda steps, scores, goal: _first(steps, np.greater_equal(scores, goal), steps[-1])
            ),
            "a score equal to the goal has reached it: compare with >=.": (
                lambda steps, scores, goal: _first(steps, np.greater(scores, goal))
            ),
            "that is the place in the list. Return the step that stands there.": (
                lambda steps, scores, goal: _first(range(5), np.greater_equal(scores, goal))
            ),
            "that is the score. Return the step at which it was measured.": (
                lambda steps, scores, goal: _first(scores, np.greater_equal(scores, goal))
            ),
            "a run that is at the goal at its first test gets np.inf. An argmax of 0 can also "
            "mean that the first entry is True.": _arrival(unless=lambda s, goal: s[0] >= goal),
            "a run that arrives and then falls back gets np.inf. Look at every score, not only "
            "the last.": _arrival(unless=lambda s, goal: s[-1] < goal),
            "you give up when the first score is too low. One score at the goal is enough, "
            "wherever it stands.": _arrival(unless=lambda s, goal: s[0] < goal),
            "a run whose best score equals the goal gets np.inf, but it has arrived.": (
                _arrival(unless=lambda s, goal: max(s) <= goal)
            ),
            "a run that never arrives gets 0, and still looks the quickest.": _arrival(0),
            "a run that never arrives gets -1, and still looks the quickest.": _arrival(-1),
            "a run that never arrives gets NaN. Return np.inf, which sorts last.": _arrival(np.nan),
            "that is the last step at the goal. Return the first.": (
                lambda steps, scores, goal: _first(
                    steps[::-1], np.greater_equal(scores[::-1], goal)
                )
            ),
            "that is the step of the best score. The goal may have been reached before it.": (
                lambda steps, scores, goal: (
                    steps[np.argmax(scores)] if max(scores) >= goal else math.inf
                )
            ),
            "a score above the goal has reached it too: compare with >=.": (
                lambda steps, scores, goal: _first(steps, np.equal(scores, goal))
            ),
        },
    ),
    Exercise(
        name="cost_of_length",
        by_hand=True,
        inputs=_step_times,
        expected=lambda token_ms, pair_ms, factor: token_ms * factor + pair_ms * factor**2,
        mistakes={
            "you let the pairs grow like the tokens. There are more queries, and each has more "
            "keys.": lambda token_ms, pair_ms, factor: (token_ms + pair_ms) * factor,
            "you squared the factor for everything. Only the work on pairs grows that fast.": (
                lambda token_ms, pair_ms, factor: (token_ms + pair_ms) * factor**2
            ),
            "that is the work on pairs alone. Add the work on tokens.": (
                lambda token_ms, pair_ms, factor: pair_ms * factor**2
            ),
        },
        later_mistakes={
            "that is the work on tokens alone. Add the work on pairs.": (
                lambda token_ms, pair_ms, factor: token_ms * factor
            ),
            "the work on pairs is right, but there are more tokens too.": (
                lambda token_ms, pair_ms, factor: token_ms + pair_ms * factor**2
            ),
            "the work on tokens is right, but there are more pairs too.": (
                lambda token_ms, pair_ms, factor: token_ms * factor + pair_ms
            ),
            "you doubled the factor for the pairs. Each of the queries meets each of the keys.": (
                lambda token_ms, pair_ms, factor: (token_ms + 2 * pair_ms) * factor
            ),
            "you squared the milliseconds too. One pair costs what it did before.": (
                lambda token_ms, pair_ms, factor: token_ms * factor + (pair_ms * factor) ** 2
            ),
            "you have the two kinds of work the wrong way round. Pairs grow faster than tokens.": (
                lambda token_ms, pair_ms, factor: token_ms * factor**2 + pair_ms * factor
            ),
        },
    ),
    Exercise(
        name="pairs_take_over",
        by_hand=True,
        inputs=_layer_sizes,
        expected=_break_even(),
        mistakes={
            "you counted one product for each pair. There are two: one makes the scores, and one "
            "mixes the values.": _break_even(products=1),
            "you gave every head the whole width. The heads share it out between them.": (
                _break_even(head_power=1)
            ),
            "you counted the pairs of one head only.": _break_even(head_power=-1),
            "you counted three projections. A fourth follows the joining of the heads.": (
                _break_even(projections=3)
            ),
            "you left out the feed-forward network.": _break_even(ffn_layers=0),
            "the feed-forward network has two dense layers, and you counted one.": (
                _break_even(ffn_layers=1)
            ),
            "you left out the attention's projections. They are dense layers too.": (
                _break_even(projections=0)
            ),
        },
        later_mistakes={
            "you counted three projections, and one product for each pair. Both are too few.": (
                _break_even(projections=3, products=1)
            ),
            "that is what one token costs in the dense layers. At what length do its pairs cost "
            "as much?": lambda model_dim, n_head, ffn_dim: (
                2 * model_dim * (2 * model_dim + ffn_dim)
            ),
        },
    ),
    Exercise(
        name="gates_as_weights",
        inputs=_gates,
        expected=_shares,
        mistakes={
            "your table is transposed. A row is a state, and a column is a candidate.": (
                lambda gates: _shares(gates).T
            ),
            "your gate is the wrong way round: it is the share of the old state that stays.": (
                lambda gates: _shares(1 - gates)
            ),
            "a candidate enters whole. It should enter with the share 1 - z.": (
                lambda gates: np.tril(_kept(gates))
            ),
            "a candidate is also multiplied by its own z. Only later gates shrink it.": (
                lambda gates: _shares(gates, first=0)
            ),
            "your gates are one place early. A candidate is shrunk by those after its own, up to "
            "and including the state's.": lambda gates: _shares(gates, first=0, last=-1),
            "the state's own gate is missing from the product. It shrinks all that came before.": (
                lambda gates: _shares(gates, last=-1)
            ),
            "a candidate never fades. Every later gate keeps only a share of it.": (
                lambda gates: np.tri(len(gates)) * (1 - gates)
            ),
            "you shrink a candidate by the latest gate alone. It has passed through each gate "
            "since it entered.": (
                lambda gates: np.diag(1 - gates) + np.tril(np.outer(gates, 1 - gates), -1)
            ),
            "you take 1 - z at the state's position. Take it where the candidate entered.": (
                lambda gates: np.tril(_kept(gates) * (1 - gates)[:, None])
            ),
            "a state holds candidates that come after it. Above the diagonal there should be 0.": (
                lambda gates: _kept(gates) * (1 - gates)
            ),
            "the diagonal is empty. A state holds a share of its own position's candidate.": (
                lambda gates: np.tril(_shares(gates), -1)
            ),
            "you made the rows sum to 1. They need not: the rest belongs to the starting state.": (
                lambda gates: _shares(gates) / _shares(gates).sum(1, keepdims=True)
            ),
            "a gate of 0 gives you 0 / 0. Multiply the gates that you need, without dividing.": (
                lambda gates: np.tril(gates.cumprod()[:, None] / gates.cumprod() * (1 - gates))
            ),
        },
    ),
]
