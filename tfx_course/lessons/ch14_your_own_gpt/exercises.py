"""The exercises of chapter 14, on training a language model."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfx_course.lessons.reference import normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs, numbers, same

Score = Callable[[Array, Array], Array]
_RATES = (0.3, 1.1, 0.6)
_TOLERANCE = 0.01  # for results that pass through a GPU's lower-precision products


def _text_and_starts(rng: np.random.Generator) -> Inputs:
    length = int(rng.integers(4, 7))
    starts = rng.permutation(np.arange(1, 18 - length))[:3]
    return {"ids": rng.permutation(30)[:20], "starts": starts, "length": length}


def _windows(first: int, second: int, extra: int = 0) -> Callable[..., tuple[Array, ...]]:
    return lambda ids, starts, length: tuple(
        ids[starts[:, None] + shift + np.arange(length + extra)] for shift in (first, second)
    )


def _text_with_repeats(rng: np.random.Generator) -> Inputs:
    n_vocab = int(rng.integers(4, 6))
    ids = rng.integers(n_vocab - turn(rng, 2), size=int(rng.integers(14, 20)))
    return {"ids": np.array([0, 1, 0, 1, *ids]), "n_vocab": n_vocab}


def _counts(ids: Array, n_vocab: int, step: int = 1) -> Array:
    counts = np.zeros((n_vocab, n_vocab))
    np.add.at(counts, (ids[:-1:step], ids[1::step]), 1)
    return counts


def _rows(counts: Array) -> Array:
    return counts / counts.sum(axis=1, keepdims=True)


def _table(finish: Callable[[Array], Array]) -> Callable[[Array, int], Array]:
    return lambda ids, n_vocab: finish(_counts(ids, n_vocab))


def _predictions(rng: np.random.Generator) -> Inputs:
    n = int(rng.integers(5, 8))
    chances = _rows(rng.integers(1, 12, (n, 4)).astype(float) ** 1.5)
    return {"chances": chances, "labels": rng.permutation([0, 3, *rng.integers(4, size=n - 2)])}


def _of_labels(summary: Callable[[Array], Any]) -> Callable[[Array, Array], Any]:
    return lambda chances, labels: summary(chances[np.arange(len(labels)), labels])


def _perplexity(chances: Array) -> Any:
    return np.exp(-np.log(chances).mean())


def _sizes(rng: np.random.Generator) -> Inputs:
    return {
        "model_dim": int(rng.choice([8, 12, 16])),
        "n_layer": int(rng.integers(2, 6)),
        "n_vocab": int(rng.choice([19, 23, 29])),
        "n_tokens": int(rng.choice([7, 10, 11])),
    }


def _operations(each: int = 6, squares: int = 12, tables: int = 1) -> Callable[..., int]:
    return lambda model_dim, n_layer, n_vocab, n_tokens: (
        each * n_tokens * (squares * n_layer * model_dim**2 + tables * model_dim * n_vocab)
    )


def _small_runs(rng: np.random.Generator) -> Inputs:
    n = 3 + turn(rng, 2)
    computes = np.array([2.0, 7, 40, 90])[:n] * rng.integers(2, 9)
    losses = rng.uniform(6, 9) * computes ** -rng.uniform(0.15, 0.25) * [1, 1.15, 0.95, 1.05][:n]
    return {"computes": computes, "losses": losses.round(2), "new_compute": computes[-1] * 8}


def _line(x: Array, y: Array, at: Any) -> Any:
    return np.polyval(np.polyfit(x, y, 1), at)


def _forecast(computes: Array, losses: Array, new_compute: float, runs: Any = slice(None)) -> Any:
    return np.exp(_line(np.log(computes[runs]), np.log(losses[runs]), np.log(new_compute)))


def _swapped_forecast(computes: Array, losses: Array, new_compute: float) -> Any:
    return np.exp(
        np.polyval(np.polyfit(np.log(computes), np.log(losses), 1)[::-1], np.log(new_compute))
    )


def _long_text(rng: np.random.Generator) -> Inputs:
    length, stride, n = [(5, 2, 13), (4, 3, 11), (4, 4, 12), (6, 2, 5), (5, 1, 9), (7, 3, 16)][
        turn(rng, 6)
    ]

    def score(inputs: Any, labels: Any) -> Array:
        """Each loss depends on the label, and on every input that its position may see."""
        inputs, labels = np.asarray(inputs), np.asarray(labels)
        if inputs.ndim != 1 or inputs.shape != labels.shape or len(inputs) > length:
            raise ValueError(
                _(
                    "score takes two flat arrays of one length, at most {1}, not {2} and {3}",
                    length,
                    inputs.shape,
                    labels.shape,
                )
            )
        return labels / 10 + 10 / (1 + np.cumsum(inputs))

    return {"score": score, "ids": 1 + rng.permutation(n), "length": length, "stride": stride}


def _slide(score: Score, ids: Array, length: int, stride: int, slip: str = "") -> Array:
    inputs, labels = ids[:-1], ids[:-1] if slip == "unshifted" else ids[1:]
    losses: list[float] = []
    for start in range(0, len(inputs), stride):
        if slip == "full only" and start + length > len(inputs):
            break
        window = score(inputs[start : start + length], labels[start : start + length])
        if slip == "latest":
            losses[start:] = window
        elif slip == "tails":
            losses.extend(window[-stride:] if start else window)
        elif slip == "no head":
            losses.extend(window[length - stride :])
        else:
            losses.extend(window if slip == "all" else window[len(losses) - start :])
        if slip in ("tails", "all") and start + length >= len(inputs):
            break
    return np.array(losses)


def _slid(slip: str) -> Callable[..., Array]:
    return lambda score, ids, length, stride: _slide(score, ids, length, stride, slip)


class _TooManyBatchesError(Exception):
    """A loop went on drawing from a supply that would never have ended."""


def _descend(table: Array, batches: list[Any], rates: Any, slip: str = "") -> tuple[Array, Array]:
    """Gradient descent in NumPy on a table of logits: the table at the end, and the losses."""
    losses = []
    for (inputs, labels), rate in zip(itertools.cycle(batches), rates):
        chances, wanted = softmax(table[inputs]), np.eye(len(table))[labels]
        share = np.ones(labels.shape) / (1 if slip == "sum" else labels.size)
        if slip == "masked":
            share = (labels != 0) / (labels != 0).sum()
        losses.append(-(share * np.log((chances * wanted).sum(-1))).sum())
        gradient = np.zeros_like(table)
        np.add.at(gradient, inputs, (chances - wanted) * share[..., None])
        table = table - rate * gradient
    return table, np.array(losses)


def _examine_loop(answer: Any, rng: np.random.Generator, attempt: Callable[..., Any]) -> str | None:
    import keras

    before = 2 * normal(rng, 5, 5)
    batches = [tuple(rng.integers(5, size=(2, 2, 4), dtype=np.int32)) for _rate in _RATES]
    batches[0][1][0, :2] = 0  # a token like any other
    model = keras.Sequential([keras.Input((None,), dtype="int32"), keras.layers.Embedding(5, 5)])
    model.set_weights([before])
    optimizer = keras.optimizers.SGD(0.05)

    def supply() -> Iterator[Any]:
        yield from itertools.islice(itertools.cycle(batches), 12)
        raise _TooManyBatchesError

    try:
        losses = attempt(answer, model, optimizer, supply(), list(_RATES))
    except _TooManyBatchesError:
        return _("`batches` never ends. Take one batch for each rate, and then stop.")
    except ValueError as error:
        if "No gradients" not in str(error):
            raise
        return _("the tape found no gradient. Call the model and compute the loss in its block.")
    after = model.get_weights()[0]
    wanted, wanted_losses = _descend(before, batches, _RATES)
    if not same(after, wanted, _TOLERANCE):
        return _wrong_descent(before, after, batches, int(optimizer.iterations))
    if same(losses, wanted_losses, _TOLERANCE):
        return None
    if numbers(losses) is None or np.shape(losses) != (len(_RATES),):
        return _("the training is right. Now return a list with one number for each step.")
    return _(
        "the training is right, but your list does not hold each step's loss before its update."
    )


def _wrong_descent(before: Array, after: Array, batches: list[Any], n_steps: int) -> str:
    def after_(batches: list[Any] = batches, rates: Any = _RATES, slip: str = "") -> Array:
        return _descend(before, batches, rates, slip)[0]

    if np.array_equal(before, after):
        return _(
            "the parameters have not moved. Give the loss from_logits=True, and hand its "
            "gradients to optimizer.apply."
        )
    if n_steps != len(_RATES):
        return _("given {1} rates, the optimizer's count of steps is {2}.", len(_RATES), n_steps)
    slips = [
        (_("the rates are never used. Set optimizer.learning_rate."), after_(rates=[0.05] * 3)),
        (
            _("each rate is set too late. Set it before its step."),
            after_(rates=[0.05, *_RATES[:2]]),
        ),
        (_("every step has the first rate. Set it anew each time."), after_(rates=_RATES[:1] * 3)),
        (_("every step learns from the first batch. Draw a new one."), after_(batches[:1])),
        (_("your loss is a sum. Take the mean over all the positions."), after_(slip="sum")),
        (_("your loss leaves out id 0. Here it is a token, not padding."), after_(slip="masked")),
        (_("the inputs and labels are swapped."), after_([batch[::-1] for batch in batches])),
        (
            _("the labels are already shifted. Use both arrays as they come."),
            after_([(inputs[:, :-1], labels[:, 1:]) for inputs, labels in batches]),
        ),
    ]
    other = _(
        "the parameters moved, but not down the gradient of the mean cross-entropy. Does the "
        "loss have from_logits=True, and get the model's output as it is?"
    )
    return next((slip for slip, result in slips if same(after, result, _TOLERANCE)), other)


EXERCISES = [
    Exercise(
        name="next_token_batch",
        inputs=_text_and_starts,
        expected=_windows(0, 1),
        mistakes={
            "your labels are the inputs themselves. Each must be the token that comes next.": (
                _windows(0, 0)
            ),
            "the inputs and labels are swapped. Return the inputs first.": _windows(1, 0),
            "each label is the token before its input. It must be the one after.": _windows(0, -1),
            "your rows are one too short. A row of inputs and its labels span length + 1 tokens.": (
                _windows(0, 1, -1)
            ),
            "your rows are one too long. Each array has `length` columns.": _windows(0, 1, 1),
            "your labels are the whole next window. Move on by one token only.": (
                lambda ids, starts, length: (
                    _windows(0, 1)(ids, starts, length)[0],
                    _windows(0, length)(ids, starts, length)[1],
                )
            ),
            "each row has only its last label. Every position needs one.": (
                lambda ids, starts, length: (
                    _windows(0, 1)(ids, starts, length)[0],
                    ids[starts + length],
                )
            ),
            "each row's last label wraps round to its first input. Take it from the text.": (
                lambda ids, starts, length: (
                    inputs := _windows(0, 1)(ids, starts, length)[0],
                    np.roll(inputs, -1, axis=1),
                )
            ),
            "you added 1 to the ids. Add it to the places that they are taken from.": (
                lambda ids, starts, length: (
                    inputs := _windows(0, 1)(ids, starts, length)[0],
                    inputs + 1,
                )
            ),
            "those are places in the text. Look up the ids that stand there.": (
                lambda ids, starts, length: _windows(0, 1)(np.arange(len(ids)), starts, length)
            ),
        },
    ),
    Exercise(
        name="bigram_table",
        inputs=_text_with_repeats,
        expected=_table(lambda counts: _rows(counts + 1)),
        mistakes={
            "a pair that comes several times is counted once. `counts[a, b] += 1` does that when "
            "a and b are arrays: use a loop, or np.add.at.": _table(
                lambda counts: _rows((counts > 0) + 1.0)
            ),
            "the 1 is not added, so a pair that was never seen has probability 0.": _table(_rows),
            "those are the counts. Divide each row by its sum.": _table(lambda counts: counts + 1),
            "your columns sum to 1. It is the rows that must.": _table(
                lambda counts: _rows(counts.T + 1).T
            ),
            "the whole table sums to 1. Each row must.": _table(
                lambda counts: (counts + 1) / (counts + 1).sum()
            ),
            "each column is divided by a row's sum. Keep the summed axis, with keepdims=True.": (
                _table(lambda counts: (counts + 1) / (counts + 1).sum(axis=1))
            ),
            "your row is the later token. It must be the earlier one.": _table(
                lambda counts: _rows(counts.T + 1)
            ),
            "the sums that you divide by leave out the added 1s. Add first, and then sum.": _table(
                lambda counts: (counts + 1) / counts.sum(axis=1, keepdims=True)
            ),
            "you count every second pair. Pairs overlap: 0 1 2 holds both 0 1 and 1 2.": (
                lambda ids, n_vocab: _rows(_counts(ids, n_vocab, step=2) + 1)
            ),
            "the text's last pair is not counted.": (
                lambda ids, n_vocab: _rows(_counts(ids[:-1], n_vocab) + 1)
            ),
            "you count a pair from the text's last token to its first. There is none.": (
                lambda ids, n_vocab: _rows(_counts(np.append(ids, ids[0]), n_vocab) + 1)
            ),
        },
    ),
    Exercise(
        name="perplexity_of_labels",
        inputs=_predictions,
        expected=_of_labels(_perplexity),
        mistakes={
            "that is the loss. The perplexity is its exponential.": _of_labels(
                lambda p: -np.log(p).mean()
            ),
            "the minus sign is missing. A perplexity is never below 1.": _of_labels(
                lambda p: 1 / _perplexity(p)
            ),
            "you sum the losses. Take their mean.": _of_labels(lambda p: 1 / p.prod()),
            "you average each position's own perplexity. Average the losses, and take the "
            "exponential last.": _of_labels(lambda p: (1 / p).mean()),
            "you average the probabilities. Take their logarithms first.": _of_labels(
                lambda p: 1 / p.mean()
            ),
            "the logarithm and the exponential have different bases. Use np.log and np.exp.": (
                _of_labels(lambda p: np.exp(-np.log2(p).mean()))
            ),
            "you raise 2 to a natural logarithm. Use np.exp.": _of_labels(
                lambda p: 2 ** -np.log(p).mean()
            ),
            "`chances[:, labels]` takes every label from every row. Take one from each row.": (
                lambda chances, labels: _perplexity(chances[:, labels])
            ),
            "`chances[labels]` picks whole rows. Take one number from each row.": (
                lambda chances, labels: _perplexity(chances[labels])
            ),
            "you take each row's largest probability. Take that of its label.": (
                lambda chances, labels: _perplexity(chances.max(axis=1))
            ),
            "you leave out the labels with id 0. Here it is a token, not padding.": (
                lambda chances, labels: _of_labels(_perplexity)(
                    chances[labels > 0], labels[labels > 0]
                )
            ),
        },
    ),
    Exercise(name="language_model_loop", behaviour=_examine_loop),
    Exercise(
        name="training_operations",
        inputs=_sizes,
        expected=_operations(),
        mistakes={
            "that is the forward pass alone. The backward pass costs twice as much again.": (
                _operations(each=2)
            ),
            "you have half of it. A multiplication and an addition are two operations.": (
                _operations(each=3)
            ),
            "you count two products for each kernel. There are three: one forwards and two "
            "backwards.": _operations(each=4),
            "you count each kernel entry once for each token. How many operations does it take "
            "part in?": _operations(each=1),
            "the last dense layer, which gives the logits, is missing.": _operations(tables=0),
            "you count the embedding too. Looking up a row takes no arithmetic.": _operations(
                tables=2
            ),
            "attention has four kernels: wo as well as wq, wk and wv.": _operations(squares=11),
            "a layer is 4 * model_dim**2 short. Count attention's four kernels, and both of the "
            "feed-forward network's.": _operations(squares=8),
            "the feed-forward network's hidden width is 4 * model_dim.": _operations(squares=6),
            "you count a cross-attention. This decoder has none.": _operations(squares=16),
            "you count one layer. There are n_layer of them.": (
                lambda n_layer, **sizes: _operations()(n_layer=1, **sizes)
            ),
            "you count the dense layer of the logits in every layer. There is only one.": (
                lambda n_layer, **sizes: _operations(tables=n_layer)(n_layer=n_layer, **sizes)
            ),
            "that is the cost of one token. Multiply by n_tokens.": (
                lambda n_tokens, **sizes: _operations()(n_tokens=1, **sizes)
            ),
        },
    ),
    Exercise(
        name="forecast_loss",
        inputs=_small_runs,
        expected=_forecast,
        mistakes={
            "that is the logarithm of the loss. Undo it.": lambda **runs: np.log(_forecast(**runs)),
            "you fit a line to the numbers themselves. Take the logarithms of both first.": (
                lambda computes, losses, new_compute: _line(computes, losses, new_compute)
            ),
            "you take the logarithm of the compute only. Take that of the loss too.": (
                lambda computes, losses, new_compute: _line(
                    np.log(computes), losses, np.log(new_compute)
                )
            ),
            "you take the logarithm of the loss only. Take that of the compute too.": (
                lambda computes, losses, new_compute: np.exp(
                    _line(computes, np.log(losses), new_compute)
                )
            ),
            "your line is read at new_compute. Read it at the logarithm of that.": (
                lambda computes, losses, new_compute: np.exp(
                    _line(np.log(computes), np.log(losses), new_compute)
                )
            ),
            "your line goes through the first and last runs. Fit it to all of them.": (
                lambda **runs: _forecast(**runs, runs=[0, -1])
            ),
            "your line goes through the last two runs. Fit it to all of them.": (
                lambda **runs: _forecast(**runs, runs=[-2, -1])
            ),
            "you fit with np.log10 and undo it with np.exp. Use one base for both.": (
                lambda **runs: np.exp(np.log10(_forecast(**runs)))
            ),
            "the slope and the intercept are swapped. np.polyfit gives the slope first.": (
                _swapped_forecast
            ),
        },
    ),
    Exercise(
        name="sliding_losses",
        inputs=_long_text,
        expected=_slide,
        mistakes={
            "you keep all of each window's losses, so where windows overlap a token counts more "
            "than once.": _slid("all"),
            "you keep all of each window's losses. Drop those that an earlier window has given.": (
                lambda score, ids, length, stride: np.concatenate(
                    [
                        score(ids[:-1][i : i + length], ids[1:][i : i + length])
                        for i in range(0, len(ids) - 1, stride)
                    ]
                )
            ),
            "a later window overwrites an earlier one's losses. The earlier one had more of the "
            "text to go on.": _slid("latest"),
            "the end of the text is not scored. The last window may be shorter than `length`.": (
                _slid("full only")
            ),
            "you keep the last `stride` losses even of a short last window, which has fewer new "
            "ones.": _slid("tails"),
            "the start of the text is not scored. All of the first window's losses are new.": (
                _slid("no head")
            ),
            "you give `score` the inputs as labels. Each label is the next token.": _slid(
                "unshifted"
            ),
            "your windows do not overlap. Each starts `stride` tokens after the one before.": (
                lambda score, ids, length, stride: _slide(score, ids, length, length)
            ),
            "that is the mean. Return every token's loss.": lambda **text: _slide(**text).mean(),
        },
    ),
]
