"""Chapter 6: the shifted target, the loss, greedy decoding and the two scores."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from tfx_course.lessons.reference import normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

PAD, GO, EOS = 0, 1, 2
N_VOCAB = 7
BOOLEANS = (
    "your losses turned into True and False, as a tensor does when it is multiplied by a "
    'boolean tensor. Convert the mask first: ops.cast(mask, "float32").'
)

Model = Callable[[Sequence[int]], Array]


def _labels(rng: np.random.Generator, batch: int, length: int) -> Array:
    """Rows of tokens, then <EOS>. The first row is full; the others end in some padding."""
    ends = np.array([length - 1, *rng.integers(1, length - 1, batch - 1)])[:, None]
    ids, position = rng.integers(3, N_VOCAB, (batch, length)), np.arange(length)
    return np.select([position < ends, position == ends], [ids, EOS], PAD).astype(np.int32)


def _shift_inputs(rng: np.random.Generator) -> Inputs:
    return {"target_ids": np.insert(_labels(rng, 3, int(rng.integers(4, 7))), 0, GO, axis=1)}


def _without_idle_inputs(result: tuple[Array, Array], target_ids: Array) -> tuple[Array, Array]:
    """What a position reads is of no account if its label is padding."""
    decoder_ids, labels = map(np.asarray, result)
    return np.where((labels == PAD) & (decoder_ids == EOS), PAD, decoder_ids), labels


def _loss_inputs(rng: np.random.Generator) -> Inputs:
    return {"labels": _labels(rng, 2, 4), "logits": 2 * normal(rng, 2, 4, N_VOCAB)}


def _at_labels(values: Array, labels: Array) -> Array:
    return np.take_along_axis(values, labels[..., None], -1)[..., 0]


def _losses(labels: Array, logits: Array, axis: int = -1) -> Array:
    return -np.log(_at_labels(softmax(logits, axis), labels))


def _as_booleans(labels: Array, logits: Array) -> Array:
    """The losses times a boolean tensor. TensorFlow cuts them to whole numbers on the way."""
    return (_losses(labels, logits) >= 1) & (labels != PAD)


def _logits_as_probabilities(labels: Array, logits: Array) -> float:
    """What Keras's cross-entropy computes when from_logits is left False."""
    return _losses(labels, np.log(np.clip(logits, 1e-7, 1 - 1e-7)))[labels != PAD].mean()


def _decoding_inputs(rng: np.random.Generator) -> Inputs:
    length, seed = int(rng.integers(3, 7)), int(rng.integers(2**31))
    calls = itertools.count(1)

    @functools.cache
    def row(ids: tuple[int, ...]) -> Array:
        logits = np.random.default_rng([seed, *ids]).permutation(N_VOCAB).astype(np.float32)
        logits[[PAD, GO, EOS]] = -2, -3, N_VOCAB if len(ids) == length else -1
        return logits

    def model(ids: Sequence[int]) -> Array:
        if next(calls) % 500 == 0:  # far more than an answer and all the mistakes need
            raise RuntimeError("the loop does not end; stop it after max_len tokens")
        ids = [int(i) for i in ids]
        return np.array([row(tuple(ids[: end + 1])) for end in range(len(ids))])

    model.__doc__ = f"a stand-in that chooses <EOS> as token number {length}"
    return {"model": model, "max_len": length + (-1, 2, -2)[turn(rng, 3)]}


def _greedy(
    model: Model, max_len: int, row: int = -1, stop: int | None = EOS, first: int = 0
) -> list[int]:
    ids = [GO]
    while len(ids) <= max_len and ids[-1] != stop:
        ids.append(int(model(ids[first:])[row].argmax()))
    return ids[1:]


def _accuracy_inputs(rng: np.random.Generator) -> Inputs:
    labels = _labels(rng, 3, 5)
    predicted = np.where(rng.random(labels.shape) < 0.6, labels, rng.integers(0, N_VOCAB, (3, 5)))
    # One <PAD> predicted too early, one rightly, and one real token where padding belongs.
    predicted[0, 1], predicted[1, -1], predicted[2, -1] = PAD, PAD, 3
    return {"labels": labels, "predicted_ids": predicted.astype(np.int32)}


def _match_inputs(rng: np.random.Generator) -> Inputs:
    labels = _labels(rng, int(rng.integers(7, 10)), 5)
    generated = np.where(labels == PAD, rng.integers(3, N_VOCAB, labels.shape), labels)
    generated[1, labels[1] == EOS] = 3  # right, except that it does not stop
    generated[[2, -1]] = labels[[2, -1]]  # padded after <EOS>
    wrong = slice(2, rng.integers(3, 6))
    generated[wrong, 0] = np.where(labels[wrong, 0] == 3, 4, 3)
    generated[-2, 1:] = PAD  # gives up early
    return {"labels": labels, "generated_ids": generated.astype(np.int32)}


EXERCISES = [
    Exercise(
        name="shift_target",
        inputs=_shift_inputs,
        expected=lambda target_ids: (target_ids[:, :-1], target_ids[:, 1:]),
        mistakes={
            "the target is not shifted: each label is the token that its position has just read, "
            "so the model would learn to copy.": lambda target_ids: (target_ids, target_ids),
            "both lost their last column, so they are still not shifted. The labels must lose "
            "<GO> instead.": lambda target_ids: (target_ids[:, :-1], target_ids[:, :-1]),
            "both lost <GO>, so they are still not shifted. The decoder's input keeps <GO> and "
            "loses its last column.": lambda target_ids: (target_ids[:, 1:], target_ids[:, 1:]),
            "the two are swapped: your labels are one step behind the decoder's input, and they "
            "must be one step ahead.": lambda target_ids: (target_ids[:, 1:], target_ids[:, :-1]),
            "you cut along the batch axis and lost whole targets. Positions are the second "
            "axis.": lambda target_ids: (target_ids[:-1], target_ids[1:]),
            "the decoder's input is one longer than the labels. Its last column has no next "
            "token to predict.": lambda target_ids: (target_ids, target_ids[:, 1:]),
            "your labels are padded back to the full length. Both arrays must be one column "
            "shorter than the target.": lambda target_ids: (
                target_ids,
                np.pad(target_ids[:, 1:], ((0, 0), (0, 1))),
            ),
            "rolling brings <GO> round to the end as a label. Cut a column off each array "
            "instead.": lambda target_ids: (target_ids, np.roll(target_ids, -1, 1)),
            "your labels are not shifted and keep <GO>, which is never an answer.": (
                lambda target_ids: (target_ids[:, :-1], target_ids)
            ),
            "your labels also lost their last column. The model must learn to write <EOS>.": (
                lambda target_ids: (target_ids[:, :-1], target_ids[:, 1:-1])
            ),
        },
        canonical=_without_idle_inputs,
    ),
    Exercise(
        name="loss_of_guessing",
        by_hand=True,
        tolerance=0.02,
        inputs=lambda rng: {
            "n_vocab": int(rng.integers(3, 20)) * 100,
            "n_labels": int(rng.integers(5, 13)),
        },
        expected=lambda n_vocab, n_labels: np.log(n_vocab),
        mistakes={
            "that is the sum over the labels. The loss is their mean.": (
                lambda n_vocab, n_labels: n_labels * np.log(n_vocab)
            ),
            "that is the probability of the right token. The loss is minus its logarithm.": (
                lambda n_vocab, n_labels: 1 / n_vocab
            ),
            "the minus sign is missing. A loss is never below 0.": (
                lambda n_vocab, n_labels: -np.log(n_vocab)
            ),
            "you took the logarithm to base 10. The loss uses the natural logarithm.": (
                lambda n_vocab, n_labels: np.log10(n_vocab)
            ),
            "you took the logarithm to base 2. The loss uses the natural logarithm.": (
                lambda n_vocab, n_labels: np.log2(n_vocab)
            ),
        },
        later_mistakes={
            "you used the number of labels. The guess is among the tokens of the vocabulary.": (
                lambda n_vocab, n_labels: np.log(n_labels)
            ),
            "you divided one position's loss by the number of labels. Every position costs that "
            "much.": lambda n_vocab, n_labels: np.log(n_vocab) / n_labels,
            "the number of labels has got into your probability. Each position makes its own "
            "guess.": lambda n_vocab, n_labels: np.log(n_vocab * n_labels),
            "you gave the right token a probability of n_labels / n_vocab. A position has one "
            "right token.": lambda n_vocab, n_labels: np.log(n_vocab / n_labels),
        },
    ),
    Exercise(
        name="masked_loss",
        inputs=_loss_inputs,
        expected=lambda labels, logits: _losses(labels, logits)[labels != PAD].mean(),
        forbidden=("masked_loss",),
        mistakes={
            "padding is counted: positions whose label is 0 add to your loss.": (
                lambda labels, logits: _losses(labels, logits).mean()
            ),
            "you zeroed the padding but took the mean over all positions, so more padding "
            "lowers your loss. Divide by the number of real labels.": (
                lambda labels, logits: (_losses(labels, logits) * (labels != PAD)).mean()
            ),
            "the mask is reversed: you kept only the padding.": (
                lambda labels, logits: _losses(labels, logits)[labels == PAD].mean()
            ),
            "that is the sum of the losses. Divide by the number of real labels.": (
                lambda labels, logits: _losses(labels, logits)[labels != PAD].sum()
            ),
            "you averaged each row first, so a token in a short target counts for more. Take one "
            "mean over all the real labels.": (
                lambda labels, logits: _losses(labels, logits).mean(1, where=labels != PAD).mean()
            ),
            "the minus sign is missing. A loss is never below 0.": (
                lambda labels, logits: -_losses(labels, logits)[labels != PAD].mean()
            ),
            "the softmax ran over positions. It must run over the vocabulary, the last axis.": (
                lambda labels, logits: _losses(labels, logits, axis=1)[labels != PAD].mean()
            ),
            "the logits were read as probabilities. Pass from_logits=True.": (
                _logits_as_probabilities
            ),
            BOOLEANS: lambda labels, logits: _as_booleans(labels, logits)[labels != PAD].mean(),
            f"{BOOLEANS}\nThen divide by the number of real labels.": (
                lambda labels, logits: _as_booleans(labels, logits).sum()
            ),
            f"{BOOLEANS}\nThen divide by the number of real labels, not of all positions.": (
                lambda labels, logits: _as_booleans(labels, logits).mean()
            ),
            "you divide by the number of real labels, but the padding's losses are still in the "
            "sum.": lambda labels, logits: _losses(labels, logits).sum() / (labels != PAD).sum(),
            "you divide by the number of rows. Divide by the number of real labels.": (
                lambda labels, logits: _losses(labels, logits)[labels != PAD].sum() / len(labels)
            ),
            "the softmax is applied twice. With from_logits=True, pass the logits as they are.": (
                lambda labels, logits: _losses(labels, softmax(logits))[labels != PAD].mean()
            ),
            "you left out <EOS> too. It is a real label, and only 0 is padding.": (
                lambda labels, logits: _losses(labels, logits)[labels > EOS].mean()
            ),
            "you took the label's logit for its log-probability. The softmax is missing.": (
                lambda labels, logits: -_at_labels(logits, labels)[labels != PAD].mean()
            ),
            "the logarithm is missing. A position costs minus the logarithm of its probability.": (
                lambda labels, logits: -_at_labels(softmax(logits), labels)[labels != PAD].mean()
            ),
        },
    ),
    Exercise(
        name="greedy_decoding",
        inputs=_decoding_inputs,
        expected=_greedy,
        mistakes={
            "your result still starts with <GO>. Return only what the model wrote.": (
                lambda model, max_len: [GO, *_greedy(model, max_len)]
            ),
            "<EOS> is missing from your result. Append it, and then stop.": (
                lambda model, max_len: [i for i in _greedy(model, max_len) if i != EOS]
            ),
            "your loop carries on after <EOS>.": (
                lambda model, max_len: _greedy(model, max_len, stop=None)
            ),
            "your loop ignores max_len. A model that never chose <EOS> would run for ever.": (
                lambda model, max_len: _greedy(model, 100)
            ),
            "you stop one token early: <GO> does not count towards max_len.": (
                lambda model, max_len: _greedy(model, max_len - 1)
            ),
            "you write the same token every time. Give the model all the ids so far, and read "
            "the last row of its logits.": lambda model, max_len: _greedy(model, max_len, row=0),
            "you can write one token more than max_len.": (
                lambda model, max_len: _greedy(model, max_len + 1)
            ),
            "you give the model only the latest token. It needs all the ids so far.": (
                lambda model, max_len: _greedy(model, max_len, first=-1)
            ),
            "you add an <EOS> that the model did not write, when max_len comes first.": (
                lambda model, max_len: [*(i for i in _greedy(model, max_len) if i != EOS), EOS]
            ),
            "your result still starts with <GO>, and <GO> counts towards your max_len.": (
                lambda model, max_len: [GO, *_greedy(model, max_len - 1)]
            ),
            "you write one token and stop. Is the `return` inside the loop?": (
                lambda model, max_len: _greedy(model, 1)
            ),
            "your argmax runs over all the rows of the logits at once. Take the last row first.": (
                lambda model, max_len: _greedy(lambda ids: model(ids).reshape(1, -1), max_len)
            ),
        },
    ),
    Exercise(
        name="token_accuracy",
        inputs=_accuracy_inputs,
        expected=lambda labels, predicted_ids: (predicted_ids == labels)[labels != PAD].mean(),
        mistakes={
            "padding is counted: a model would gain points for predicting <PAD>.": (
                lambda labels, predicted_ids: (predicted_ids == labels).mean()
            ),
            "you divide by all the positions, padding too, so even a perfect model would score "
            "under 1.": (
                lambda labels, predicted_ids: ((predicted_ids == labels) & (labels != PAD)).mean()
            ),
            "padding is still counted among the right answers, so your score could pass 1.": (
                lambda labels, predicted_ids: (
                    (predicted_ids == labels).sum() / (labels != PAD).sum()
                )
            ),
            "your mask comes from the predictions, so a model could skip a hard token by "
            "predicting <PAD>. Make it from the labels.": (
                lambda labels, predicted_ids: (predicted_ids == labels)[predicted_ids != PAD].mean()
            ),
            "you leave out a position where the model predicts <PAD> for a real label. That is a "
            "mistake, and must count.": lambda labels, predicted_ids: (predicted_ids == labels)[
                (labels != PAD) & (predicted_ids != PAD)
            ].mean(),
            "you averaged each row first, so a token in a short target counts for more. Take one "
            "mean over all the real labels.": lambda labels, predicted_ids: (
                (predicted_ids == labels).mean(1, where=labels != PAD).mean()
            ),
            "that is the number of right labels. Divide by the number of real labels.": (
                lambda labels, predicted_ids: (predicted_ids == labels)[labels != PAD].sum()
            ),
            "that is the share of wrong labels.": (
                lambda labels, predicted_ids: (predicted_ids != labels)[labels != PAD].mean()
            ),
            "the mask is reversed: you kept only the padding.": (
                lambda labels, predicted_ids: (predicted_ids == labels)[labels == PAD].mean()
            ),
            "you left out <EOS> too. It is a real label, and only 0 is padding.": (
                lambda labels, predicted_ids: (predicted_ids == labels)[labels > EOS].mean()
            ),
            "that is the share of rows with no mistake. Count tokens.": (
                lambda labels, predicted_ids: (
                    (predicted_ids == labels).all(1, where=labels != PAD).mean()
                )
            ),
        },
    ),
    Exercise(
        name="exact_match",
        inputs=_match_inputs,
        expected=lambda labels, generated_ids: (
            (generated_ids == labels).all(1, where=labels != PAD).mean()
        ),
        unrepaired=lambda labels, generated_ids: (generated_ids == labels).all(1).mean(),
        forbidden=("exact_match",),
        mistakes={
            "that is the share of right tokens. One wrong token must cost the whole row.": (
                lambda labels, generated_ids: (generated_ids == labels)[labels != PAD].mean()
            ),
            "you skip <EOS> too, so a row that fails to stop counts as right.": (
                lambda labels, generated_ids: (
                    (generated_ids == labels).all(1, where=labels > EOS).mean()
                )
            ),
            "padding now counts as wrong, so no padded row can match. A position is fine if it "
            "matches or if its label is padding.": (
                lambda labels, generated_ids: (
                    ((generated_ids == labels) & (labels != PAD)).all(1).mean()
                )
            ),
            "you excuse the padding that the model wrote, so a row that gives up early counts as "
            "right. Only the labels say where the padding is.": lambda labels, generated_ids: (
                (generated_ids == labels).all(1, where=generated_ids != PAD).mean()
            ),
            "the mask is reversed: you excuse the real labels and compare only the padding.": (
                lambda labels, generated_ids: (
                    (generated_ids == labels).all(1, where=labels == PAD).mean()
                )
            ),
            "you excuse <EOS>, which must be compared, and still compare what follows it.": (
                lambda labels, generated_ids: (
                    (generated_ids == labels).all(1, where=labels != EOS).mean()
                )
            ),
            "that is a share of positions. One wrong token must cost the whole row.": (
                lambda labels, generated_ids: ((generated_ids == labels) | (labels == PAD)).mean()
            ),
            "one matching token is enough for your row to count. All of them must match.": (
                lambda labels, generated_ids: (generated_ids == labels).any(1).mean()
            ),
            "that is the number of right rows. Divide by the number of rows.": (
                lambda labels, generated_ids: (
                    (generated_ids == labels).all(1, where=labels != PAD).sum()
                )
            ),
        },
    ),
]
