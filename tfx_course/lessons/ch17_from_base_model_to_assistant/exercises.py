"""Chapter 17: the loss on an answer, LoRA, the best policy, the policy gradient and DPO."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfx_course.lessons.reference import normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _loss_inputs(rng: np.random.Generator) -> Inputs:
    starts, position = rng.permutation([2, 3, 4]), np.arange(7)
    ends = starts + rng.permutation([1, 2, 3])
    return {
        "logits": 2 * normal(rng, 3, 7, 5),
        "ids": rng.integers(0, 5, (3, 7)),
        "is_answer": (starts[:, None] <= position) & (position < ends[:, None]),
    }


def _token_losses(logits: Array, ids: Array) -> Array:
    return -np.log(np.take_along_axis(softmax(logits), ids[..., None], -1)[..., 0])


def _reduced(reduce: Callable[[Array, Array], Any]) -> Callable[..., Any]:
    """reduce(losses, is_answer), where losses[:, t] is the loss of token t + 1."""
    return lambda logits, ids, is_answer: reduce(
        _token_losses(logits[:, :-1], ids[:, 1:]), is_answer
    )


def _lora_inputs(rng: np.random.Generator) -> Inputs:
    n_out = [6, 4][turn(rng, 2)]
    return {
        "x": normal(rng, 3, 4),
        "kernel": normal(rng, 4, n_out),
        "a": normal(rng, 4, 2),
        "b": normal(rng, 2, n_out),
        "scale": float(rng.choice([0.5, 3.0])),
    }


def _lora(
    unmerged: Callable[..., Array] = lambda w, change, scale: w + scale * change,
    merged: Callable[..., Array] = lambda w, change, scale: w + scale * change,
) -> Callable[..., tuple[Array, Array]]:
    """Each argument gives, from (kernel, a b, scale), the kernel that one result acts with."""
    return lambda x, kernel, a, b, scale: (
        x @ unmerged(kernel, a @ b, scale),
        merged(kernel, a @ b, scale),
    )


def _unscaled(kernel: Array, change: Array, scale: float) -> Array:
    return kernel + change


def _all_scaled(kernel: Array, change: Array, scale: float) -> Array:
    return scale * (kernel + change)


def _change_alone(kernel: Array, change: Array, scale: float) -> Array:
    return scale * change


def _policy_inputs(rng: np.random.Generator) -> Inputs:
    reference = softmax(rng.normal(size=5))
    if turn(rng, 3) == 2:  # exp(rewards / beta) overflows, though the policy is nothing special
        return {"reference": reference, "rewards": 9 + rng.normal(size=5) / 100, "beta": 0.01}
    rewards, beta = rng.normal(size=5).round(1), float(rng.choice([0.5, 2.0]))
    return {"reference": reference, "rewards": rewards, "beta": beta}


def _tilted(rule: Callable[[Array, Array, float], Array], safe: bool) -> Callable[..., Array]:
    def policy(reference: Array, rewards: Array, beta: float) -> Array:
        logits = rule(reference, rewards, beta)
        return softmax(logits) if safe else np.exp(logits) / np.exp(logits).sum()

    return policy


def _best_logits(reference: Array, rewards: Array, beta: float) -> Array:
    return np.log(reference) + rewards / beta


_NO_REFERENCE = "the reference is left out. Equal rewards should give back the reference itself."
_NO_LOG = "you add the reference to the exponent. Multiply by it, or add its logarithm."
_OVERFLOW = "\nThe exponential also overflows at a small beta."


def _gradient_inputs(rng: np.random.Generator) -> Inputs:
    drawn = rng.permutation(5)[[0, 1, 0, 2, 3, 0, 1]]  # with repeats, and one answer never drawn
    return {
        "logits": rng.normal(size=5).round(1),
        "reference": softmax(rng.normal(size=5)),
        "drawn": drawn,
        "rewards": rng.normal(1, 2, size=5).round(1)[drawn],
        "beta": float(rng.choice([0.5, 2.0])),
    }


def _gradient(
    logits: Array, reference: Array, drawn: Array, rewards: Array, beta: float, slip: str = ""
) -> Array:
    policy = softmax(logits)
    penalty = beta * np.log(policy / reference)[drawn]
    penalties = {"none": 0, "added": -penalty}
    scores = rewards - penalties.get(slip, penalty)
    if slip == "no reference":
        scores = rewards - beta * np.log(policy[drawn])
    baselines = {"no baseline": 0, "counts": 0, "early baseline": rewards.mean()}
    advantages = scores - baselines.get(slip, scores.mean())
    if slip == "once":
        gradient = np.zeros_like(policy)
        gradient[drawn] = advantages
        return gradient / len(drawn)
    slopes = np.eye(len(policy))[drawn] - (0 if slip == "counts" else policy)
    if slip == "probability":
        slopes = slopes * policy[drawn, None]
    return advantages @ slopes / (1 if slip == "sum" else len(drawn))


def _dpo_inputs(rng: np.random.Generator) -> Inputs:
    names = ("chosen", "rejected", "reference_chosen", "reference_rejected")
    return {name: -rng.uniform(1, 6, 4).round(1) for name in names} | {
        "beta": float(rng.choice([0.1, 0.5, 2.0]))
    }


def _dpo(
    margin: Callable[..., Array] = lambda c, r, c0, r0, beta: beta * (c - c0 - r + r0),
    loss: Callable[[Array], Any] = lambda margins: np.logaddexp(0, -margins).mean(),
) -> Callable[..., Any]:
    return lambda chosen, rejected, reference_chosen, reference_rejected, beta: loss(
        margin(chosen, rejected, reference_chosen, reference_rejected, beta)
    )


def _counted(count: Callable[..., int]) -> Callable[..., int]:
    return lambda model_dim, value_dim, n_layer, rank: count(model_dim, value_dim, n_layer, rank)


EXERCISES = [
    Exercise(
        name="answer_loss",
        inputs=_loss_inputs,
        expected=_reduced(lambda losses, mask: losses[mask[:, 1:]].mean()),
        mistakes={
            "you count every token. Keep only the losses of the answer's tokens.": (
                _reduced(lambda losses, mask: losses.mean())
            ),
            "your mask is one place late. It marks the tokens to be predicted, so shift it as you "
            "shift the ids.": _reduced(lambda losses, mask: losses[mask[:, :-1]].mean()),
            "you score each token with the logits of its own position. Those predict the next "
            "token.": lambda logits, ids, is_answer: _token_losses(logits, ids)[is_answer].mean(),
            "you count the right tokens, but divide by all positions. Divide by the number of "
            "answer tokens.": _reduced(lambda losses, mask: (losses * mask[:, 1:]).mean()),
            "you take each row's mean first, so a short answer's tokens count for more. Take one "
            "mean over the batch.": _reduced(
                lambda losses, mask: np.mean((losses * mask[:, 1:]).sum(1) / mask.sum(1))
            ),
            "that is the sum of the losses. Take their mean.": (
                _reduced(lambda losses, mask: losses[mask[:, 1:]].sum())
            ),
            "you take the logits to be log-probabilities. They need a softmax first.": (
                lambda logits, ids, is_answer: (
                    -np.take_along_axis(logits[:, :-1], ids[:, 1:, None], -1)[
                        is_answer[:, 1:]
                    ].mean()
                )
            ),
            "you count everything but the answer. True marks a token that counts.": (
                _reduced(lambda losses, mask: losses[~mask[:, 1:]].mean())
            ),
        },
    ),
    Exercise(
        name="lora_parameters",
        by_hand=True,
        inputs=lambda rng: {
            "model_dim": int(rng.choice([400, 600, 800, 1000])),
            "value_dim": int(rng.choice([100, 200])),
            "n_layer": int(rng.choice([10, 20, 30])),
            "rank": int(rng.choice([2, 4, 8])),
        },
        expected=_counted(lambda d, v, n, r: n * r * (3 * d + v)),
        mistakes={
            "that is one layer's share. Every layer has matrices of its own.": (
                _counted(lambda d, v, n, r: r * (3 * d + v))
            ),
            "you take the value kernel to be square. Its output is only value_dim wide.": (
                _counted(lambda d, v, n, r: n * r * 4 * d)
            ),
            "those are the kernels' own parameters, which are frozen. Count A and B.": (
                _counted(lambda d, v, n, r: n * d * (d + v))
            ),
            "you count only the A matrices, or only the query kernel. A layer has four thin "
            "matrices.": _counted(lambda d, v, n, r: n * r * 2 * d),
            "you count one matrix for each kernel, or only the value kernel. Each of the two "
            "kernels has an A and a B.": _counted(lambda d, v, n, r: n * r * (d + v)),
        },
    ),
    Exercise(
        name="lora_layer",
        inputs=_lora_inputs,
        expected=_lora(),
        tolerance=0.1,  # large results of products in a row, at a GPU's lower precision
        mistakes={
            "you do not use scale. It multiplies the change, in both results.": (
                _lora(_unscaled, _unscaled)
            ),
            "the output is right, but the merged kernel lacks the scale.": _lora(merged=_unscaled),
            "the merged kernel is right, but the output lacks the scale.": _lora(_unscaled),
            "you scale the frozen kernel too. Scale only the change.": (
                _lora(_all_scaled, _all_scaled)
            ),
            "your output is the change alone. Add what the frozen kernel gives.": (
                _lora(_change_alone)
            ),
            "your merged kernel is the change alone. Add the frozen kernel.": (
                _lora(merged=_change_alone)
            ),
        },
    ),
    Exercise(
        name="best_policy",
        inputs=_policy_inputs,
        expected=_tilted(_best_logits, safe=True),
        mistakes={
            "the formula is right, but the exponential overflows at a small beta. Subtract the "
            "largest exponent from all of them first.": _tilted(_best_logits, safe=False),
            _NO_REFERENCE: _tilted(lambda p, r, beta: r / beta, safe=True),
            _NO_REFERENCE + _OVERFLOW: _tilted(lambda p, r, beta: r / beta, safe=False),
            _NO_LOG: _tilted(lambda p, r, beta: p + r / beta, safe=True),
            _NO_LOG + _OVERFLOW: _tilted(lambda p, r, beta: p + r / beta, safe=False),
            "your numbers do not sum to 1. Divide them by their sum, which is Z.": (
                lambda reference, rewards, beta: reference * np.exp(rewards / beta)
            ),
            "you multiply the rewards by beta. Divide: a large beta should weaken them.": (
                _tilted(lambda p, r, beta: np.log(p) + r * beta, safe=True)
            ),
            "you divide the reference's logarithm by beta too. Divide only the rewards.": (
                _tilted(lambda p, r, beta: (np.log(p) + r) / beta, safe=True)
            ),
        },
    ),
    Exercise(
        name="policy_gradient",
        inputs=_gradient_inputs,
        expected=partial(_gradient, slip=""),
        mistakes={
            diagnosis: partial(_gradient, slip=slip)
            for slip, diagnosis in {
                "none": "the penalty is missing. Take it off each reward.",
                "added": "you add the penalty to the reward. Subtract it.",
                "no reference": "your penalty leaves out the reference. It is beta times the "
                "logarithm of policy / reference.",
                "no baseline": "there is no baseline. Subtract the mean of the penalised rewards.",
                "counts": "you weight the drawn answers by their penalised rewards, with no "
                "baseline. Subtract their mean first.",
                "early baseline": "your baseline is the mean of the plain rewards. Take the mean "
                "after the penalty.",
                "once": "an answer that was drawn several times counts only once. Adding at "
                "repeated indices needs np.add.at, np.bincount or a loop.",
                "probability": "you use the gradient of the probability. Use that of its "
                "logarithm.",
                "sum": "that is the sum over the draws. Take the mean.",
            }.items()
        },
    ),
    Exercise(
        name="dpo_loss",
        inputs=_dpo_inputs,
        expected=_dpo(),
        mistakes={
            "the reference is left out. An answer's reward is beta times how far its "
            "log-probability has risen.": _dpo(lambda c, r, c0, r0, beta: beta * (c - r)),
            "chosen and rejected have changed places: your loss falls as the rejected answer "
            "gains.": _dpo(lambda c, r, c0, r0, beta: beta * (r - r0 - c + c0)),
            "beta is missing from the rewards.": _dpo(lambda c, r, c0, r0, beta: c - c0 - r + r0),
            "you divide by beta. Going from a policy back to a reward, it multiplies.": (
                _dpo(lambda c, r, c0, r0, beta: (c - c0 - r + r0) / beta)
            ),
            "you divide one log-probability by another. The logarithm of a ratio is a "
            "difference.": _dpo(lambda c, r, c0, r0, beta: beta * (c / c0 - r / r0)),
            "you take the logarithm of numbers that are logarithms already. Subtract them.": (
                _dpo(lambda c, r, c0, r0, beta: beta * np.log(c / c0 * r0 / r))
            ),
            "you take the mean of the margins first. Take each pair's loss, and then the mean.": (
                _dpo(loss=lambda margins: np.logaddexp(0, -margins.mean()))
            ),
            "that is the mean probability of the choices. The loss is the mean of minus its "
            "logarithm.": _dpo(loss=lambda margins: np.mean(1 / (1 + np.exp(-margins)))),
            "that is the sum over the pairs. Take the mean.": (
                _dpo(loss=lambda margins: np.logaddexp(0, -margins).sum())
            ),
        },
    ),
]
