"""The exercises of chapter 3, on masks."""

from typing import Any

import numpy as np

from tfx_course.lessons.reference import normal, padded_ids, softmax
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

REVERSED = 'your mask is reversed: True must mean "may attend", so padding is False.'
QUERY_AXIS = (
    "you masked padding on the query axis, which hides rows. Real tokens can still read the "
    "padding: it is the keys, on the last axis, that must be hidden."
)
NOT_BOOLEAN = "your mask does not hold True and False. Build it by comparing, or cast it to bool."
OWN_POSITION = "a position cannot see itself. The diagonal of the mask must be True."
FUTURE = "your queries see later positions, not earlier ones. Rows are queries, columns are keys."


def boolean(mask: Any, **_: Any) -> Any:
    """All masks that the library would refuse for their type count as one result."""
    return mask if isinstance(mask, Exception) or np.asarray(mask).dtype == bool else "not boolean"


def _numeric(weights: Any, **_: Any) -> Any:
    """Booleans are one result, whichever of them TensorFlow makes of a product."""
    return "boolean" if np.asarray(weights).dtype == bool else weights


def in_full(mask: Any, ids: Array, **_: Any) -> Any:
    """A mask that lacks an axis gets the same diagnosis as one that is repeated along it."""
    if isinstance(mask := boolean(mask), str | Exception) or np.ndim(mask) > 3:
        return mask
    return np.broadcast_to(mask, (*ids.shape, ids.shape[1]))


def _as_applied(mask: Any, scores: Array, ids: Array) -> Any:
    """What the mask does to these scores, whichever of its axes have size 1."""
    if isinstance(mask := boolean(mask), str | Exception):
        return mask
    try:
        return np.broadcast_to(mask, scores.shape)
    except ValueError:
        return "does not fit"


def _weights(scores: Array, mask: Array) -> Array:
    return softmax(np.where(mask, scores, -1e30)) * mask


def _one_row(rng: np.random.Generator) -> Inputs:
    return {"scores": rng.permutation(4), "mask": rng.permutation([True, True, True, False])}


def _with_an_empty_row(rng: np.random.Generator) -> Inputs:
    allowed = rng.permutation([0, *rng.integers(1, 4, 2)])
    mask = rng.permuted(np.arange(4) < allowed[:, None], axis=-1)
    return {"scores": normal(rng, 3, 4), "mask": mask}


def _changed_token(rng: np.random.Generator) -> Inputs:
    length = int(rng.integers(6, 10))
    return {"length": length, "changed": int(rng.integers(2, length - 3))}


def _distance(length: int) -> Array:
    """How far each key lies behind each query."""
    return np.subtract.outer(np.arange(length), np.arange(length))


def _window(length: int, width: int) -> Array:
    return (_distance(length) >= 0) & (_distance(length) < width)


def _window_by_slices(length: int, width: int) -> Array:
    mask = np.zeros((length, length), dtype=bool)
    for i in range(length):
        mask[i, i - width + 1 : i + 1] = True
    return mask


def _padded_at_either_end(rng: np.random.Generator) -> Inputs:
    ids = padded_ids(rng, 3, int(rng.integers(4, 6)))
    ids[-1] = ids[-1, ::-1]
    return {"ids": ids}


def _keys(ids: Array) -> Array:
    return (ids != 0)[:, None, :]


def past(ids: Array) -> Array:
    return _distance(ids.shape[1]) >= 0


def _scores_of_heads(rng: np.random.Generator) -> Inputs:
    """Equal sizes let a wrong mask run, and unequal ones make it fail: draw both."""
    batch, n_head = rng.choice([(2, 2), (3, 3), (2, 3)])
    n_query = rng.choice([4, 4, 5])
    ids = padded_ids(rng, batch, 4)
    return {"scores": normal(rng, batch, n_head, n_query, 4), "ids": rng.permuted(ids, axis=1)}


EXERCISES = [
    Exercise(
        name="masked_row",
        by_hand=True,
        tolerance=0.011,
        inputs=_one_row,
        expected=_weights,
        mistakes={
            'you read the mask in reverse: True means "may attend", and False hides the key.': (
                lambda scores, mask: _weights(scores, ~mask)
            ),
            "your weights do not sum to 1: you hid the keys after the softmax, not before.": (
                lambda scores, mask: softmax(scores) * mask
            ),
            "you set the hidden scores to 0, but exp(0) is 1, so those keys still get weight.": (
                lambda scores, mask: softmax(scores * mask)
            ),
            "that is the softmax of all four scores: the mask was not used.": (
                lambda scores, mask: softmax(scores)
            ),
            "give all four weights, with a 0 in the place of each hidden key.": (
                lambda scores, mask: softmax(scores[mask])
            ),
        },
        later_mistakes={
            "you shared out the scores themselves. The softmax shares out their exponentials.": (
                lambda scores, mask: scores * mask / (scores * mask).sum()
            ),
            "those are the exponentials. Divide each by their total.": (
                lambda scores, mask: np.exp(scores) * mask
            ),
            "the scores are scaled already. Do not divide them again.": (
                lambda scores, mask: _weights(scores / 2, mask)
            ),
            "the hidden key still adds 1 to your total. Its exponential is 0, not exp(0).": (
                lambda scores, mask: softmax(scores * mask) * mask
            ),
            "the keys that are allowed do not share equally: a higher score earns more weight.": (
                lambda scores, mask: mask / mask.sum()
            ),
            "a score of 0 still earns weight, since exp(0) is 1. Only the mask hides a key.": (
                lambda scores, mask: _weights(scores, mask & (scores != 0))
            ),
        },
    ),
    Exercise(
        name="row_with_no_key",
        inputs=_with_an_empty_row,
        expected=_weights,
        unrepaired=lambda scores, mask: softmax(np.where(mask, scores, -np.inf)),
        canonical=_numeric,
        forbidden=("scaled_dot_product_attention",),
        mistakes={
            "the NaN is gone, but a row with no key allowed now spreads its weight evenly over "
            "hidden keys. It should be all zeros.": (
                lambda scores, mask: softmax(np.where(mask, scores, -1e30))
            ),
            "a row with no key allowed now ignores the mask, and should be all zeros. (Adding the "
            "same number to every score leaves a softmax as it was.)": (
                lambda scores, mask: softmax(scores - 1e9 * ~mask)
            ),
            "your rows no longer sum to 1: the hidden keys took their share of the softmax before "
            "you zeroed them.": lambda scores, mask: softmax(scores) * mask,
            "you set the hidden scores to 0, but exp(0) is 1, so those keys still get weight.": (
                lambda scores, mask: softmax(scores * mask)
            ),
            'your weight falls on the hidden keys: the mask is reversed. True is "may attend".': (
                lambda scores, mask: _weights(scores, ~mask)
            ),
            "your rows do not sum to 1: the softmax ran over queries.": (
                lambda scores, mask: _weights(scores.T, mask.T).T
            ),
            "your result holds True and False. In TensorFlow, a float times a boolean tensor gives "
            "booleans: cast the mask to float32 first.": lambda scores, mask: mask,
            "the empty row is right, but the others sum to less than 1: a hidden score of 0 still "
            "takes a share. Make it hugely negative.": (
                lambda scores, mask: softmax(scores * mask) * mask
            ),
            "those are still scores: the softmax has gone.": lambda scores, mask: scores * mask,
            "every row is 0 now. Only a row with no key allowed should be.": (
                lambda scores, mask: 0 * scores
            ),
            "after the softmax you keep the hidden keys' weights, and zero the others.": (
                lambda scores, mask: softmax(np.where(mask, scores, -1e30)) * ~mask
            ),
        },
    ),
    Exercise(
        name="outputs_that_move",
        by_hand=True,
        inputs=_changed_token,
        expected=lambda length, changed: list(range(changed, length)),
        canonical=lambda positions, **_: sorted(positions),
        mistakes={
            "you left out the changed position, which may attend to itself.": (
                lambda length, changed: list(range(changed + 1, length))
            ),
            "those are the positions that it reads. Which positions read it?": (
                lambda length, changed: list(range(changed + 1))
            ),
            "that is what happens with no mask. Can an earlier position see the change?": (
                lambda length, changed: list(range(length))
            ),
            "its own output moves, but other positions also use it as a key and a value.": (
                lambda length, changed: [changed]
            ),
            "positions count from 0, so the last one is length - 1.": (
                lambda length, changed: list(range(changed, length + 1))
            ),
        },
        later_mistakes={
            "those are the positions that stay as they were. List those that can move.": (
                lambda length, changed: list(range(changed))
            ),
            "the last position is missing, and it too may read the changed token.": (
                lambda length, changed: list(range(changed, length - 1))
            ),
            "you counted the positions from 1. Count them from 0.": (
                lambda length, changed: list(range(changed + 1, length + 1))
            ),
            "your list starts too early. Positions count from 0, and none can read a later one.": (
                lambda length, changed: list(range(changed - 1, length))
            ),
            "a position reads more than its neighbour: the mask hides only what comes later.": (
                lambda length, changed: [changed, changed + 1]
            ),
        },
    ),
    Exercise(
        name="window_mask",
        inputs=lambda rng: {"length": int(rng.integers(5, 9)), "width": int(rng.integers(1, 6))},
        expected=_window,
        canonical=boolean,
        mistakes={
            'your mask is reversed: True must mean "may attend".': (
                lambda length, width: ~_window(length, width)
            ),
            FUTURE: lambda length, width: _window(length, width).T,
            "your window is one too wide: the position itself counts as one of the width.": (
                lambda length, width: _window(length, width + 1)
            ),
            OWN_POSITION: lambda length, width: _window(length, width + 1) & ~_window(length, 1),
            "old keys are hidden, but every later one is visible: the future must go too.": (
                lambda length, width: _distance(length) < width
            ),
            "your window reaches forwards as well as backwards, so it shows the future.": (
                lambda length, width: abs(_distance(length)) < width
            ),
            "that is the whole look-ahead mask: keys that are too far back must be hidden too.": (
                lambda length, width: _window(length, length)
            ),
            NOT_BOOLEAN: lambda length, width: _window(length, width).astype(float),
            "your window is one too narrow: it holds the position and width - 1 before it.": (
                lambda length, width: _window(length, width - 1)
            ),
            "the earlier keys are right, but the diagonal is False. A position sees itself too.": (
                lambda length, width: _window(length, width) & ~_window(length, 1)
            ),
            "your window is one too wide, and reaches forwards too, so it shows the future.": (
                lambda length, width: abs(_distance(length)) <= width
            ),
            'every key is allowed. A key must pass both tests, so join them with "and".': (
                lambda length, width: np.ones((length, length), dtype=bool)
            ),
            "you allow just the keys that are too far back. It is the near ones that are seen.": (
                lambda length, width: _distance(length) >= width
            ),
            "your triangle grows into the future. The window lies behind the query.": (
                lambda length, width: _distance(length) > -width
            ),
            "you keep the first keys of the text. The window must move with the query.": (
                lambda length, width: _window(length, length) & (np.arange(length) < width)
            ),
            "the first rows are empty. A slice that starts below 0 counts from the end: stop it "
            "at 0.": _window_by_slices,
        },
    ),
    Exercise(
        name="both_masks",
        inputs=_padded_at_either_end,
        expected=lambda ids: _keys(ids) & past(ids),
        canonical=in_full,
        forbidden=("padding_mask", "look_ahead_mask", "target_mask"),
        mistakes={
            REVERSED: lambda ids: ~(_keys(ids) & past(ids)),
            "the padding half is reversed: your queries may attend to padding and nothing else.": (
                lambda ids: ~_keys(ids) & past(ids)
            ),
            QUERY_AXIS: lambda ids: _keys(ids).swapaxes(1, 2) & past(ids),
            "you hid padding as a query as well as a key. Hide the columns only.": (
                lambda ids: _keys(ids) & _keys(ids).swapaxes(1, 2) & past(ids)
            ),
            'you joined the masks with "or". A key is allowed only if both masks allow it.': (
                lambda ids: _keys(ids) | past(ids)
            ),
            FUTURE: lambda ids: _keys(ids) & past(ids).T,
            OWN_POSITION: lambda ids: _keys(ids) & ~past(ids).T,
            "that is the look-ahead mask alone: padding is still visible.": past,
            "that is the padding mask alone: the future is still visible.": _keys,
            "your mask has a head axis. Leave it out: MultiHead adds that axis itself.": (
                lambda ids: (_keys(ids) & past(ids))[:, None]
            ),
            NOT_BOOLEAN: lambda ids: (_keys(ids) & past(ids)).astype(float),
            "you hid the last positions of each row, but padding may also come first. Compare "
            "each id with 0.": lambda ids: np.sort(_keys(ids))[..., ::-1] & past(ids),
            "the look-ahead half is reversed: your queries may attend to later keys only.": (
                lambda ids: _keys(ids) & ~past(ids)
            ),
        },
    ),
    Exercise(
        name="mask_for_heads",
        inputs=_scores_of_heads,
        expected=lambda scores, ids: _keys(ids)[:, None],
        canonical=_as_applied,
        forbidden=("padding_mask",),
        mistakes={
            REVERSED: lambda scores, ids: ~_keys(ids)[:, None],
            NOT_BOOLEAN: lambda scores, ids: ids[:, None, None],
            "your mask has no head axis, so its batch axis lines up with the heads. When the two "
            "are the same size each head gets another sentence's mask; otherwise it does not "
            "fit.": lambda scores, ids: _keys(ids),
            QUERY_AXIS: lambda scores, ids: (ids != 0)[:, None, :, None],
            "your mask does not fit scores of shape (batch, head, query, key). It needs four "
            "axes, each of that size or of size 1.": lambda scores, ids: ids != 0,
            "you hid later keys as well. This mask hides padding alone.": lambda scores, ids: (
                _keys(ids)[:, None] & (np.tri(*scores.shape[2:]) > 0)
            ),
            "you hid padding as a query as well as a key. Hide the columns only.": (
                lambda scores, ids: (_keys(ids) & _keys(ids).swapaxes(1, 2))[:, None]
            ),
        },
    ),
]
