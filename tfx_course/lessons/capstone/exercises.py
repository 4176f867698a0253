"""The capstone: nine parts that together make a Transformer, and then a blank page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tfx_course.lessons.capstone import in_a_model
from tfx_course.lessons.ch05_the_full_model.exercises import SINUSOIDS, in_turn
from tfx_course.lessons.reference import (
    attention,
    join_heads,
    layer_norm,
    normal,
    padded_ids,
    softmax,
    split_heads,
)
from tfx_lib._support.types import EOS_ID, GO_ID, Array
from tfx_lib.exercises.calling import SOLUTIONS
from tfx_lib.exercises.exercise import Exercise, Inputs


def attention_inputs(rng: np.random.Generator) -> Inputs:
    mask = rng.random((2, 1, in_turn(rng, (4, 1)), 5)) < 0.5
    mask[..., 0], mask[..., -1] = True, False
    q, k, v = normal(rng, 2, 3, 4, 6), normal(rng, 2, 3, 5, 6), normal(rng, 2, 3, 5, 6)
    return {"q": q, "k": k, "v": v, "mask": mask}


def scores(q: Array, k: Array) -> Array:
    return q @ k.swapaxes(-1, -2) / k.shape[-1] ** 0.5


def keys_shown(ids: Array) -> Array:
    return (ids != 0)[:, None, None, :]


def earlier(ids: Array, diagonal: int = 0) -> Array:
    return np.tri(ids.shape[1], k=diagonal, dtype=bool)


def masks_in_full(result: Any, source_ids: Array, target_ids: Array) -> Any:
    """Masks of any shape that broadcasts rightly are equally right, provided they are boolean."""
    source_mask, target_mask = map(np.asarray, result)
    batch, n_target = target_ids.shape
    return (
        np.broadcast_to(source_mask, (batch, 1, 1, source_ids.shape[1])),
        np.broadcast_to(target_mask, (batch, 1, n_target, n_target)),
        source_mask.dtype == target_mask.dtype == bool,
    )


def with_target_mask(make: Callable[[Array], Array]) -> Callable[..., tuple[Array, Array]]:
    return lambda source_ids, target_ids: (keys_shown(source_ids), make(target_ids))


def masks(source_ids: Array, target_ids: Array) -> tuple[Array, Array]:
    return keys_shown(source_ids), keys_shown(target_ids) & earlier(target_ids)


def shift_inputs(rng: np.random.Generator) -> Inputs:
    ids = np.pad(padded_ids(rng, 3, 4), ((0, 0), (1, 1)))
    ids[:, 0] = GO_ID
    ids[np.arange(3), (ids != 0).sum(axis=1)] = EOS_ID
    return {"target_ids": ids}


def losses(labels: Array, logits: Array) -> Array:
    return -np.log(np.take_along_axis(softmax(logits), labels[..., None], -1)[..., 0])


def as_probabilities(logits: Array) -> Array:
    """What Keras's cross-entropy makes of logits when it is not told that they are logits."""
    return np.clip(logits, 1e-7, 1 - 1e-7)


def generating_inputs(rng: np.random.Generator) -> Inputs:
    table = normal(rng, 10, 10) + rng.random((10, 10)).astype(np.float32) / 100  # no ties
    table[:, : EOS_ID + 1] = -9

    def predict(source_ids: Any, target_ids: Any) -> Array:
        """a stand-in for a model, which ends each row after as many tokens as its source has"""
        source, target = np.asarray(source_ids, dtype=int), np.asarray(target_ids, dtype=int)
        logits = table[(source[:, :1] + target.cumsum(axis=1)) % 10]
        ends = np.arange(target.shape[1]) == (source != 0).sum(axis=1, keepdims=True)
        logits[..., EOS_ID] = np.where(ends, 9, -9)
        return logits

    source_ids = padded_ids(rng, 3, 4)
    source_ids[1, 1:] = 0
    return {"predict": predict, "source_ids": source_ids, "max_len": in_turn(rng, (4, 7))}


def generate(
    predict: Callable[..., Array],
    source_ids: Array,
    max_len: int,
    *,
    position: int = -1,
    remembered: int = 99,
    fill: bool = True,
    keep_go: bool = False,
    stay_finished: bool = True,
    stop: Callable[[Array], Any] = lambda finished: False,
) -> Array:
    ids = np.full((len(source_ids), 1), GO_ID)
    finished = np.zeros(len(ids), dtype=bool)
    while ids.shape[1] <= max_len and not stop(finished):
        best = predict(source_ids, ids[:, -remembered:])[:, position].argmax(axis=-1)
        ids = np.column_stack([ids, np.where(finished & fill, 0, best)])
        finished = (finished & stay_finished) | (best == EOS_ID)
    return ids if keep_go else ids[:, 1:]


def without_spare_padding(result: Any, **_inputs: Any) -> Array:
    """Stopping once every row has ended is as right as padding up to max_len."""
    ids = np.asarray(result)
    return ids[:, : np.flatnonzero(ids.any(axis=0))[-1] + 1]


def whole_model(answer: Any, rng: np.random.Generator, attempt: Callable[..., Any]) -> str | None:
    from tfx_course.lessons.capstone import blank_page  # it needs Keras

    # The solutions to the nine parts may not be borrowed here either.
    ours = [code for exercise in EXERCISES for code in SOLUTIONS.get(exercise.name, [])]
    SOLUTIONS["capstone-blank-page"] = list({id(code): code for code in ours}.values())
    return blank_page.examine(answer, rng, attempt)


AFTER_THE_END = "a row goes on after its <EOS>"

EXERCISES = [
    Exercise(
        name="capstone-attention",
        obstacle=in_a_model.to_training,
        inputs=attention_inputs,
        expected=lambda q, k, v, mask: attention(q, k, v, mask)[0],
        tolerance=0.005,  # two products in a row, each at a GPU's lower precision
        mistakes={
            "weight falls on the hidden keys only. True means 'may attend'.": (
                lambda q, k, v, mask: attention(q, k, v, ~mask)[0]
            ),
            "hidden keys still get weight: the mask is not used.": (
                lambda q, k, v, mask: attention(q, k, v)[0]
            ),
            "the scores are not divided by the root of the depth.": (
                lambda q, k, v, mask: attention(q * k.shape[-1] ** 0.5, k, v, mask)[0]
            ),
            "you divided by the root of the model's width. Each head uses its own depth.": (
                lambda q, k, v, mask: attention(q / k.shape[1] ** 0.5, k, v, mask)[0]
            ),
            "your rows do not sum to 1: the softmax ran over queries.": (
                lambda q, k, v, mask: softmax(np.where(mask, scores(q, k), -1e9), -2) @ v
            ),
            "your rows sum to less than 1: you masked after the softmax. Mask the scores.": (
                lambda q, k, v, mask: (softmax(scores(q, k)) * mask) @ v
            ),
            "a hidden score of 0 still earns weight. Make it hugely negative.": (
                lambda q, k, v, mask: softmax(scores(q, k) * mask) @ v
            ),
            "you return the weights too. This model wants the output alone.": attention,
        },
        forbidden=("scaled_dot_product_attention", "MultiHead"),
    ),
    Exercise(
        name="capstone-split-heads",
        obstacle=in_a_model.to_training,
        inputs=lambda rng: {"x": normal(rng, 2, 5, 12), "n_head": in_turn(rng, (3, 4))},
        expected=split_heads,
        mistakes={
            "the shape fits but positions are mixed: a reshape alone cannot move the head axis. "
            "Reshape, then transpose.": lambda x, n_head: x.reshape(len(x), n_head, x.shape[1], -1),
            "your axes are (batch, position, head, depth). Transpose the middle two.": (
                lambda x, n_head: x.reshape(*x.shape[:2], n_head, -1)
            ),
            "your heads take the columns in turn. Each takes one block of neighbouring columns.": (
                lambda x, n_head: x.reshape(*x.shape[:2], -1, n_head).transpose(0, 3, 1, 2)
            ),
        },
        forbidden=("MultiHead",),
    ),
    Exercise(
        name="capstone-join-heads",
        obstacle=in_a_model.to_training,
        inputs=lambda rng: {"x": normal(rng, 2, in_turn(rng, (3, 6)), 5, 4)},
        expected=join_heads,
        mistakes={
            "the shape fits but positions are mixed. Transpose, then reshape.": (
                lambda x: x.reshape(len(x), x.shape[2], -1)
            ),
            "your columns take the heads in turn. Each head's columns stay together.": (
                lambda x: x.transpose(0, 2, 3, 1).reshape(len(x), x.shape[2], -1)
            ),
        },
        forbidden=("MultiHead",),
    ),
    Exercise(
        name="capstone-layer-norm",
        obstacle=in_a_model.to_training,
        inputs=lambda rng: {"x": normal(rng, 2, 3, 4) * in_turn(rng, (1, 2, 0.01))},
        expected=layer_norm,
        mistakes={
            "you normalised across positions, which lets the future leak past the mask. Use the "
            "last axis.": partial(layer_norm, axis=1),
            "you normalised each sequence as a whole, which lets the future leak past the mask. "
            "Use the last axis alone.": partial(layer_norm, axis=(1, 2)),
            "you normalised across the batch. Use the last axis.": partial(layer_norm, axis=0),
            "you divided by the variance, not by its root.": (
                lambda x: layer_norm(x) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
            ),
            "ε is missing, so a vector of equal numbers would give 0 / 0.": (
                lambda x: (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
            ),
            "your ε is 0.0001. Mind that 10e-5 is ten times 1e-5.": (
                lambda x: layer_norm(x / 10**0.5)
            ),
            "ε belongs under the root, added to the variance.": (
                lambda x: (x - x.mean(-1, keepdims=True)) / (x.std(-1, keepdims=True) + 1e-5)
            ),
        },
        forbidden=("layer_norm", "Residual"),
    ),
    Exercise(
        name="capstone-loss",
        obstacle=in_a_model.to_training,
        inputs=lambda rng: {"labels": padded_ids(rng, 3, 4), "logits": normal(rng, 3, 4, 10)},
        expected=lambda labels, logits: losses(labels, logits)[labels != 0].mean(),
        mistakes={
            "your loss counts the padding. Leave out the positions whose label is 0.": (
                lambda labels, logits: losses(labels, logits).mean()
            ),
            "you zeroed the padding's losses but still divide by every position, so more padding "
            "lowers the loss.": lambda labels, logits: (
                losses(labels, logits) * (labels != 0)
            ).mean(),
            "that is the sum. Divide by the number of real labels.": (
                lambda labels, logits: losses(labels, logits)[labels != 0].sum()
            ),
            "the sign is wrong. The loss is minus the log of the label's probability.": (
                lambda labels, logits: -losses(labels, logits)[labels != 0].mean()
            ),
            "in TensorFlow, numbers times booleans give booleans, so you count the losses "
            "instead of adding them. Cast the mask to floats with ops.cast.": (
                lambda labels, logits: (losses(labels, logits) >= 1)[labels != 0].mean()
            ),
            "you averaged each row and then the rows, so a short row's labels count for more. "
            "Take one mean over all the real labels.": lambda labels, logits: np.mean(
                losses(labels, logits).mean(axis=1, where=labels != 0)
            ),
            "the logits are taken for probabilities. Say from_logits=True.": (
                lambda labels, logits: losses(labels, np.log(as_probabilities(logits)))[
                    labels != 0
                ].mean()
            ),
            "the softmax is taken twice. With from_logits=True, pass the logits themselves.": (
                lambda labels, logits: losses(labels, softmax(logits))[labels != 0].mean()
            ),
        },
        forbidden=("masked_loss",),
    ),
    Exercise(
        name="capstone-masks",
        obstacle=in_a_model.to_arrays,
        inputs=lambda rng: {
            "source_ids": padded_ids(rng, 3, 5),
            "target_ids": padded_ids(rng, 3, 4),
        },
        expected=masks,
        mistakes={
            "both masks are reversed. True means 'may attend'.": (
                lambda **ids: tuple(~mask for mask in masks(**ids))
            ),
            "the values are right, but a mask must be boolean.": (
                lambda **ids: tuple(mask.astype(float) for mask in masks(**ids))
            ),
            "your masks have no head axis, so their batch axis would line up with the heads.": (
                lambda **ids: tuple(mask[:, 0] for mask in masks(**ids))
            ),
            "the target's mask lets a position see later ones.": with_target_mask(keys_shown),
            "the target's mask does not hide its padding.": with_target_mask(earlier),
            "the target's padding is hidden on the query axis. A mask hides keys.": (
                with_target_mask(lambda ids: keys_shown(ids).swapaxes(2, 3) & earlier(ids))
            ),
            "your triangle is upside down: each position sees the later ones.": (
                with_target_mask(lambda ids: keys_shown(ids) & earlier(ids).T)
            ),
            "a target position cannot see itself. Keep the diagonal.": (
                with_target_mask(lambda ids: keys_shown(ids) & earlier(ids, -1))
            ),
            "you joined the target's two masks with 'or'. A key must pass both.": (
                with_target_mask(lambda ids: keys_shown(ids) | earlier(ids))
            ),
        },
        canonical=masks_in_full,
        forbidden=("padding_mask", "look_ahead_mask"),
    ),
    replace(SINUSOIDS, name="capstone-sinusoids", obstacle=in_a_model.to_arrays),
    Exercise(
        name="capstone-shift",
        obstacle=in_a_model.to_arrays,
        inputs=shift_inputs,
        expected=lambda target_ids: (target_ids[:, :-1], target_ids[:, 1:]),
        mistakes={
            "the target is not shifted, so each label is the token just read and the model would "
            "learn to copy.": lambda target_ids: (target_ids, target_ids),
            "inputs and labels are swapped. The inputs start with <GO>.": (
                lambda target_ids: (target_ids[:, 1:], target_ids[:, :-1])
            ),
            "you sliced the batch axis. Positions are axis 1.": (
                lambda target_ids: (target_ids[:-1], target_ids[1:])
            ),
            "the inputs are one longer than the labels. Nothing follows the last column, so "
            "drop it.": lambda target_ids: (target_ids, target_ids[:, 1:]),
        },
    ),
    Exercise(
        name="capstone-generate",
        obstacle=in_a_model.to_arrays,
        inputs=generating_inputs,
        expected=generate,
        mistakes={
            "your rows still start with <GO>. Drop the first column.": partial(
                generate, keep_go=True
            ),
            "you read the logits of the first position. The next token's are at the last.": partial(
                generate, position=0
            ),
            "you hand the model only the newest token. It needs the whole target so far.": partial(
                generate, remembered=1
            ),
            f"{AFTER_THE_END}. Fill the rest of it with 0.": partial(generate, fill=False),
            f"{AFTER_THE_END} until all have ended. Fill the rest of it with 0.": partial(
                generate, fill=False, stop=np.all
            ),
            "a row that has ended starts to write again. Once ended, it must stay so.": partial(
                generate, stay_finished=False
            ),
            "<EOS> is missing from your rows. Keep it: the zeros come after it.": (
                lambda **inputs: (ids := generate(**inputs)) * (ids != EOS_ID)
            ),
            "you stop as soon as one row ends, which cuts the others short.": partial(
                generate, stop=np.any
            ),
        },
        canonical=without_spare_padding,
        forbidden=("greedy_decode",),
    ),
    Exercise(
        name="capstone-blank-page",
        behaviour=whole_model,
        trains=True,
        forbidden=(
            *("Transformer", "Encoder", "Decoder", "EncoderLayer", "DecoderLayer", "Residual"),
            *("MultiHead", "PositionWiseFFN", "PositionEmbedding", "sinusoids"),
            *("scaled_dot_product_attention", "padding_mask", "look_ahead_mask"),
            *("masked_loss", "plain_greedy", "greedy_decode"),
        ),
    ),
]
