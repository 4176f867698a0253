"""Chapter 10's last exercise: models that can only be called, each with at most one fault."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tfx_course.lessons.reference import turn
from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs

FAULTS = {  # each way of being built, and what it is to be called
    "sound": "sound",
    "random": "random",
    "reads all the target": "leak",
    "reads one token ahead": "leak",
    "first reads second": "leak",
    "last but one reads last": "leak",
    "reads no source": "deaf",
    "counts the source": "deaf",
    "reads padding": "padding",
    "reads other sources": "crosstalk",
    "reads other targets": "crosstalk",
}


@dataclass
class Suspect:
    """a model from source_ids and target_ids to logits"""

    kind: str
    rng: np.random.Generator
    parameters: Array

    def embed(self, ids: Array) -> Array:
        token, place, phase = self.parameters
        return np.sin(ids[..., None] * token + np.arange(ids.shape[1])[:, None] * place + phase)

    def __call__(self, source_ids: Array, target_ids: Array) -> Array:
        source, target = np.asarray(source_ids), np.asarray(target_ids)
        if source.ndim != 2 or target.ndim != 2 or len(source) != len(target):
            raise ValueError(
                _(
                    "the model takes (batch, source) and (batch, target), not {1} and {2}.",
                    source.shape,
                    target.shape,
                )
            )
        read = (source != 0) | (self.kind == "reads padding")
        read &= self.kind != "reads no source"
        tokens = np.ones_like(source) if self.kind == "counts the source" else source
        context = (self.embed(tokens) * read[..., None]).sum(axis=1, keepdims=True)
        past = self.target_mask(target.shape[1]) @ self.embed(target)
        logits = context + past
        if self.kind == "reads other sources":
            logits += context.mean(axis=0)
        if self.kind == "reads other targets":
            logits += past.mean(axis=0)
        return logits + (self.kind == "random") * self.rng.normal(size=logits.shape)

    def target_mask(self, length: int) -> Array:
        ahead = {"reads all the target": length, "reads one token ahead": 1}.get(self.kind, 0)
        mask = np.tri(length, k=ahead)
        if self.kind == "first reads second":
            mask[:1, :2] = 1
        if self.kind == "last but one reads last":
            mask[-2:] = 1
        return mask


def _suspect(rng: np.random.Generator) -> Inputs:
    kind = list(FAULTS)[turn(rng, len(FAULTS))]
    # No two rows agree at any position, so that any replacement changes something.
    source, target = (
        rng.permuted(np.tile(np.arange(3, 9)[:, None], length), axis=0)[:3] for length in (6, 5)
    )
    source[0, 5:] = source[1, 3:] = 0
    model = Suspect(kind, np.random.default_rng(rng.integers(2**32)), rng.uniform(1, 5, (3, 10)))
    return {"model": model, "source_ids": source, "target_ids": target}


def _outcome(result: str, model: Suspect, **ids: Array) -> str:
    """Most wrong names tell the same story, but "deaf" for the sound model tells another."""
    name = str.strip(result).casefold()
    if name == FAULTS[model.kind]:
        return "right"
    return "deaf" if (model.kind, name) == ("sound", "deaf") else "wrong"


def _wrong_on(*kinds: str, said: str = "") -> Callable[..., str]:
    def find_fault(model: Suspect, **ids: Array) -> str:
        if model.kind in kinds:
            return said if model.kind == "sound" else ""
        return FAULTS[model.kind]

    return find_fault


_DEAF = ("counts the source", "reads no source")
_LEAKS = [kind for kind, fault in FAULTS.items() if fault == "leak"]
_NARROW_LEAKS = ("first reads second", "last but one reads last")

EXERCISES = [
    Exercise(
        name="find_fault",
        inputs=_suspect,
        expected=_wrong_on(),
        canonical=_outcome,
        forbidden=("repeatability", "future_leak", "extra_padding", "source_use"),
        mistakes={
            "you misname the random model. It sets off every probe that compares two calls, so "
            "test for it first.": _wrong_on("random"),
            "you miss every leak. Change later target tokens, and compare the logits before "
            "them.": _wrong_on(*_LEAKS),
            "you miss a leak at a single position. Try a cut at every position.": (
                _wrong_on(*_NARROW_LEAKS)
            ),
            "you miss a leak into the first position. Do your cuts start early enough?": (
                _wrong_on(_NARROW_LEAKS[0])
            ),
            "you miss a leak from the last token. Do your cuts go far enough?": (
                _wrong_on(_NARROW_LEAKS[1])
            ),
            "you miss a leak that reaches only one position back. Compare all the logits before "
            "the first changed token.": _wrong_on("reads one token ahead", *_NARROW_LEAKS),
            "you misname a deaf model that notices how long its source is. Change the real "
            "tokens, and leave the padding where it is.": _wrong_on("counts the source"),
            "you misname the deaf models. Here the fault is that the logits do not move.": (
                _wrong_on(*_DEAF)
            ),
            "you misname the model that reads padding. Give it the same sources with more zeros "
            "after them.": _wrong_on("reads padding"),
            "you misname the models whose rows mix. Keep one row as it is, and change or remove "
            "the others: putting them in another order is not enough.": (
                _wrong_on("reads other sources", "reads other targets")
            ),
            "you miss crosstalk from the other rows' sources. Change those too, or run a row by "
            "itself.": _wrong_on("reads other sources"),
            "you miss crosstalk from the other rows' targets. Change those too, or run a row by "
            "itself.": _wrong_on("reads other targets"),
            "you mix up the deaf models and the sound one. A sound model's logits move when its "
            "source's tokens change.": _wrong_on("sound", *_DEAF, said="deaf"),
            "you call the sound model deaf. Do you really give it other source tokens, and "
            "compare the logits?": _wrong_on("sound", said="deaf"),
            "one of your probes finds a fault in the sound model, and in the deaf ones. Does it "
            "compare logits that are allowed to move? A position may read its own token, and a "
            "row its own source.": _wrong_on("sound", *_DEAF),
            "you name every fault, but not the sound model. Does your last probe change something "
            "that a sound model may read?": _wrong_on("sound"),
            "you find a leak in models that have none. A position may read its own token, so "
            "compare only the logits before the first changed one.": lambda model, **ids: (
                "random" if model.kind == "random" else "leak"
            ),
        },
    ),
]
