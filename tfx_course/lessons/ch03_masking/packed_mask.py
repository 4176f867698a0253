"""Chapter 3: the mask for several texts that are packed into one row."""

import numpy as np

from tfx_course.lessons.ch03_masking.exercises import (
    FUTURE,
    NOT_BOOLEAN,
    OWN_POSITION,
    in_full,
    past,
)
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _packed(rng: np.random.Generator) -> Inputs:
    """Rows of three or four texts, of two, and of one that is cut off."""
    length, end_id = int(rng.integers(6, 9)), int(rng.integers(1, 3))
    ends = rng.permuted(np.arange(length) < [[3], [1], [0]], axis=1)
    return {"ids": np.where(ends, end_id, rng.integers(3, 10, ends.shape)), "end_id": end_id}


def _text_numbers(ids: Array, end_id: int) -> Array:
    return (ids == end_id).cumsum(1) - (ids == end_id)


def _equal(numbers: Array) -> Array:
    return numbers[:, :, None] == numbers[:, None, :]


def _packed_mask(ids: Array, end_id: int) -> Array:
    return _equal(_text_numbers(ids, end_id)) & past(ids)


EXERCISES = [
    Exercise(
        name="packed_mask",
        inputs=_packed,
        expected=_packed_mask,
        canonical=in_full,
        mistakes={
            "your end token opens the next text. It belongs to the text that it ends.": (
                lambda ids, end_id: _equal((ids == end_id).cumsum(1)) & past(ids)
            ),
            "the texts are kept apart, but within each the future is still visible.": (
                lambda ids, end_id: _equal(_text_numbers(ids, end_id))
            ),
            "the future is visible, and your end token opens the next text, not ends its own.": (
                lambda ids, end_id: _equal((ids == end_id).cumsum(1))
            ),
            "that is the look-ahead mask alone: a text can still read the texts before it.": (
                lambda ids, end_id: past(ids)
            ),
            "you hid the end tokens themselves. It is the earlier texts that must be hidden.": (
                lambda ids, end_id: (ids != end_id)[:, None] & past(ids)
            ),
            "the texts are kept apart, but nobody sees an end token. It may see itself.": (
                lambda ids, end_id: _packed_mask(ids, end_id) & (ids != end_id)[:, None]
            ),
            "only the first end token of a row starts a new text. A row may hold many.": (
                lambda ids, end_id: _equal(_text_numbers(ids, end_id) > 0) & past(ids)
            ),
            "the tokens after a row's last end token see nothing. They are a text too.": (
                lambda ids, end_id: (
                    _packed_mask(ids, end_id)
                    & ((ids == end_id)[:, ::-1].cumsum(1)[:, ::-1] > 0)[:, None]
                )
            ),
            "you compare the tokens' ids. Compare which text each belongs to.": (
                lambda ids, end_id: _equal(ids) & past(ids)
            ),
            "you take the end token to be 2, as in the example. Use end_id.": (
                lambda ids, end_id: _packed_mask(ids, 2)
            ),
            "np.roll brings a row's last number round to its first position, which should get 0.": (
                lambda ids, end_id: _equal(np.roll((ids == end_id).cumsum(1), 1, 1)) & past(ids)
            ),
            "every row gets the first row's mask. Each has its own end tokens.": (
                lambda ids, end_id: _packed_mask(ids[:1], end_id)
            ),
            "you count end tokens down the batch. Count along the positions.": (
                lambda ids, end_id: _equal(_text_numbers(ids.T, end_id).T) & past(ids)
            ),
            'you joined the masks with "or". A key is allowed only if both masks allow it.': (
                lambda ids, end_id: _equal(_text_numbers(ids, end_id)) | past(ids)
            ),
            'your mask is reversed: True must mean "may attend".': (
                lambda ids, end_id: ~_packed_mask(ids, end_id)
            ),
            FUTURE: lambda ids, end_id: _packed_mask(ids, end_id).swapaxes(1, 2),
            OWN_POSITION: lambda ids, end_id: _packed_mask(ids, end_id) & ~past(ids).T,
            NOT_BOOLEAN: lambda ids, end_id: _packed_mask(ids, end_id).astype(float),
        },
    ),
]
