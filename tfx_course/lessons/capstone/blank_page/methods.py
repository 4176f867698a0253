"""The learner's loss and accuracy, against what the model's own logits give."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_course.lessons.capstone.blank_page.subject import Subject, as_targets, moved, tensors
from tfx_lib._support.types import EOS_ID, GO_ID, PAD_ID, Ids
from tfx_lib.editions import _
from tfx_lib.training import masked_loss


def batch_loss(
    subject: Subject, with_dropout: Subject, attempt: Callable[..., Any]
) -> Iterator[str]:
    yield from _missing(subject, "batch_loss")
    source_ids, target_ids = subject.ids(3, 5), as_targets(subject.ids(3, 7), (7, 2, 4))
    with tf.GradientTape() as tape:
        loss = attempt(subject.model.batch_loss, *tensors(source_ids, target_ids))
    if not tf.is_tensor(loss) or loss.shape != () or not loss.dtype.is_floating:
        yield _("batch_loss must return one floating-point number, as a tensor.")

    def reference(inputs: Ids, labels: Ids) -> float:
        return float(masked_loss(labels, subject.call(source_ids, inputs)))

    early, late = target_ids[:, :-1], target_ids[:, 1:]
    if not _close(loss, reference(early, late)):
        if any(_close(loss, reference(ids, ids)) for ids in (target_ids, early, late)):
            yield _(
                "in batch_loss the target is not shifted: each label is the token just read, "
                "so the model would learn to copy."
            )
        if _close(loss, reference(late, early)):
            yield _("in batch_loss, inputs and labels are swapped. The inputs start with <GO>.")
        if not _close(loss, subject.model.batch_loss(*tensors(source_ids, _longer(target_ids)))):
            yield _("batch_loss counts padding. Leave it out of the sum, and out of the count.")
        yield _(
            "batch_loss gives {1}, where the mean cross-entropy over the batch's real labels is "
            "{2}. Did you say from_logits=True, and cast the mask to floats?",
            format(float(loss), ".4g"),
            format(reference(early, late), ".4g"),
        )
    parameters = subject.model.trainable_weights
    for parameter, gradient in zip(parameters, tape.gradient(loss, parameters), strict=True):
        if gradient is None or not np.isfinite(tf.convert_to_tensor(gradient)).all():
            yield _(
                "the gradient of batch_loss is missing or not finite at {1}. "
                "Is that layer's output used, and is all after it written in keras.ops?",
                parameter.path,
            )
    batch = tensors(source_ids, target_ids)
    if float(with_dropout.model.batch_loss(*batch)) == float(with_dropout.model.batch_loss(*batch)):
        yield _("batch_loss runs without dropout. It must call the model with training=True.")


def accuracy(subject: Subject, attempt: Callable[..., Any]) -> Iterator[str]:
    """Every other label is what the model generates, so that being shown the labels misleads it."""
    yield from _missing(subject, "accuracy")
    subject.draw(tokens=8)  # what it writes then depends on what it has written
    source_ids, ids = subject.ids(24, 5), np.full((24, 1), GO_ID)
    for _step in range(5):
        ids = np.column_stack([ids, np.argmax(subject.call(source_ids, ids)[:, -1], axis=-1)])
    generated = ids[:, 1:]
    # No label follows an <EOS> or a 0 that the model writes, so it may stop there or go on.
    going_on = np.isin(generated, (EOS_ID, PAD_ID)).cumsum(axis=1) == 0
    lengths = np.minimum(going_on.sum(axis=1) + 1, np.resize((5, 5, 3), 24))
    target_ids = as_targets(np.where(np.arange(5) % 2, generated, subject.ids(24, 5)), lengths)
    labels = target_ids[:, 1:]
    real = labels != PAD_ID

    score = attempt(subject.model.accuracy, source_ids, target_ids)
    if score is None or np.ndim(score):
        yield _("accuracy must return one number.")
    if _close(score, expected := (generated == labels)[real].mean()):
        return
    forced = np.argmax(subject.call(source_ids, target_ids[:, :-1]), axis=-1) == labels
    if moved(score, subject.model.accuracy(source_ids, target_ids)):
        yield _("two calls of accuracy differ. Generate without dropout, by the likeliest token.")
    if not _close(score, subject.model.accuracy(source_ids, _longer(target_ids))):
        yield _("accuracy counts padding. Score only the labels that are not 0.")
    if _close(score, forced[real].mean()):
        yield _(
            "accuracy is read from teacher-forced predictions, which have seen the right tokens "
            "so far. Generate from <GO>, with the source alone."
        )
    yield _(
        "accuracy gives {1}, where the share of real labels that greedy decoding gets right is "
        "{2}. Compare token by token, and leave out <GO>.",
        format(float(score), ".3g"),
        format(expected, ".3g"),
    )


def _missing(subject: Subject, method: str) -> Iterator[str]:
    if not callable(getattr(subject.model, method, None)):
        yield _("the model's wiring is sound. Now write its method {1}.", method)


def _longer(target_ids: Ids) -> Ids:
    return np.pad(target_ids, ((0, 0), (0, 3)))


def _close(yours: Any, wanted: Any) -> bool:
    return bool(np.isclose(float(yours), float(wanted), rtol=1e-3, atol=1e-3))
