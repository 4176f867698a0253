"""Chapter 0: axes, broadcasting, reshaping and masks."""

import numpy as np

from tfx_course.lessons.reference import normal, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _two_shapes(rng: np.random.Generator) -> Inputs:
    a, b, c, d = rng.choice(np.arange(2, 10), 4, replace=False).tolist()
    return {"first": (a, 1, c, 1), "second": (b, 1, d)}


def _reviews(rng: np.random.Generator) -> Inputs:
    """Often axes of equal size, so that a misplaced one still gives numbers."""
    return {"x": normal(rng, *[(3, 4, 2), (3, 3, 2), (3, 3, 3)][turn(rng, 3)])}


def _images(rng: np.random.Generator) -> Inputs:
    rows, columns, size = [(3, 4, 2), (4, 2, 3), (2, 2, 2), (3, 3, 2)][turn(rng, 4)]
    shape = (int(rng.choice([1, 5])), rows * size, columns * size)
    return {"images": rng.permutation(np.prod(shape)).reshape(shape), "size": size}


def _patches(images: Array, size: int, order: tuple[int, ...] = (0, 1, 3, 2, 4)) -> Array:
    batch, height, width = images.shape
    split = images.reshape(batch, height // size, size, width // size, size)
    return split.transpose(order).reshape(batch, -1, size * size)


def _scattered_patches(images: Array, size: int, order: tuple[int, ...] = (0, 2, 4, 1, 3)) -> Array:
    batch, height, width = images.shape
    split = images.reshape(batch, size, height // size, size, width // size)
    return split.transpose(order).reshape(batch, -1, size * size)


def _patches_cut_too_soon(images: Array, size: int) -> Array:
    batch, height, width = images.shape
    split = images.reshape(batch, height // size, width // size, size, size)
    return split.swapaxes(2, 3).reshape(batch, -1, size * size)


def _padded_reviews(rng: np.random.Generator) -> Inputs:
    batch, length, width = [(3, 5, 2), (4, 4, 4)][turn(rng, 2)]
    lengths = rng.permutation([length, 1, *rng.integers(2, length, batch - 2)])
    return {
        "x": 3 * normal(rng, batch, length, width),
        "mask": np.arange(length) < lengths[:, None],
    }


def _total(x: Array, mask: Array) -> Array:
    return (x * mask[..., None]).sum(1)


def _mean_of_words(x: Array, mask: Array) -> Array:
    return _total(x, mask) / mask.sum(1, keepdims=True)


EXERCISES = [
    Exercise(
        name="broadcast_shape",
        by_hand=True,
        inputs=_two_shapes,
        expected=lambda first, second: np.array(np.broadcast_shapes(first, second)),
        mistakes={
            "you lined the shapes up from the left. Start from their last sizes.": (
                lambda first, second: np.maximum(first, (*second, 1))
            ),
            "that is the first shape. Its sizes of 1 are stretched too.": (
                lambda first, second: np.array(first)
            ),
            "that is the second shape. The sum has as many axes as the longer one.": (
                lambda first, second: np.array(second)
            ),
            "you added the sizes. A size of 1 is repeated until it matches the other.": (
                lambda first, second: np.add(first, (0, *second))
            ),
            "you kept the smaller sizes. It is the 1 that gives way.": (
                lambda first, second: np.minimum(first, (first[0], *second))
            ),
            "you put one shape after the other. Write one under the other.": (
                lambda first, second: np.array(first + second)
            ),
            "an axis that only one array has is kept: the other array is repeated along it.": (
                lambda first, second: np.maximum(first[1:], second)
            ),
        },
    ),
    Exercise(
        name="centre_reviews",
        inputs=_reviews,
        expected=lambda x: x - x.mean(1, keepdims=True),
        unrepaired=lambda x: x - x.mean(1),
        mistakes={
            "you averaged over the batch, which mixes reviews. Average over positions.": (
                lambda x: x - x.mean(0)
            ),
            "you averaged each word's own numbers. Average over positions, axis 1.": (
                lambda x: x - x.mean(-1, keepdims=True)
            ),
            "that is the mean of each word's own numbers. Axis 1 was right: now keep it, with "
            "size 1.": lambda x: x - x.mean(-1),
            "you took one mean of the whole batch. Each review has its own mean vector.": (
                lambda x: x - x.mean()
            ),
            "you took one number for each review. Each column of a review has its own mean.": (
                lambda x: x - x.mean((1, 2), keepdims=True)
            ),
            "you averaged the words of all reviews together. Each review has its own mean.": (
                lambda x: x - x.mean((0, 1))
            ),
            "these are the means. Subtract them from x.": lambda x: x.mean(1, keepdims=True),
            "the means now have three axes, but the new one is last. It belongs where "
            "position was.": lambda x: x - x.mean(1)[..., None],
            "you subtracted the sum of each review, not its mean.": (
                lambda x: x - x.sum(1, keepdims=True)
            ),
        },
    ),
    Exercise(
        name="image_patches",
        inputs=_images,
        expected=lambda images, size: _patches(images, size),
        mistakes={
            "your patches are strips: the pixels are still in their old order. A reshape "
            "cannot bring the rows of a square together; an axis has to move.": (
                lambda images, size: images.reshape(len(images), -1, size * size)
            ),
            "the patches are right, but they run down the columns. Go left to right first.": (
                lambda images, size: _patches(images, size, (0, 3, 1, 2, 4))
            ),
            "within each patch, your pixels run down the columns. Go left to right first.": (
                lambda images, size: _patches(images, size, (0, 1, 3, 4, 2))
            ),
            "rows and columns have changed places, both among the patches and within them.": (
                lambda images, size: _patches(images, size, (0, 3, 1, 4, 2))
            ),
            "the axes that choose a pixel come before those that choose a patch. Put them last.": (
                lambda images, size: _patches(images, size, (0, 2, 4, 1, 3))
            ),
            "each patch takes pixels from all over the image. When you split an axis, the "
            "number of patches comes first and `size` second.": _scattered_patches,
            "when you split an axis, the number of patches comes first and `size` second.": (
                lambda images, size: _scattered_patches(images, size, (0, 1, 3, 2, 4))
            ),
            "your first reshape does not follow the pixels' order. Both parts of the height come "
            "before both parts of the width.": _patches_cut_too_soon,
            "you swapped the two parts of the height. Bring the patch's column next to its row.": (
                lambda images, size: _patches(images, size, (0, 2, 1, 3, 4))
            ),
            "you swapped the two parts of the width. Bring the patch's column next to its row.": (
                lambda images, size: _patches(images, size, (0, 1, 2, 4, 3))
            ),
            "you split the height and the width in the wrong order, or took one for the other.": (
                lambda images, size: _patches(images.reshape(images.swapaxes(1, 2).shape), size)
            ),
            "the patches of all images are in one list. Keep the batch axis.": (
                lambda images, size: _patches(images, size).reshape(-1, size * size)
            ),
            "the patches are right. Flatten each into one row of size * size pixels.": (
                lambda images, size: _patches(images, size).reshape(len(images), -1, size, size)
            ),
        },
    ),
    Exercise(
        name="mean_of_words",
        inputs=_padded_reviews,
        expected=_mean_of_words,
        mistakes={
            "the padding is averaged in. Use the mask to leave it out.": lambda x, mask: x.mean(1),
            "you divided by the number of positions. Divide by each review's real words.": (
                lambda x, mask: _total(x, mask) / x.shape[1]
            ),
            "these are the sums. Divide each by its review's number of real words.": _total,
            "you divided by the real words of the whole batch. Count them for each review.": (
                lambda x, mask: _total(x, mask) / mask.sum()
            ),
            "the count is right, but the padding is still in the sum.": (
                lambda x, mask: x.sum(1) / mask.sum(1, keepdims=True)
            ),
            "you averaged the padding. The mask is True at the real words.": (
                lambda x, mask: _mean_of_words(x, ~mask)
            ),
            "the counts line up with model_dim, not with the batch. Keep their last axis.": (
                lambda x, mask: _total(x, mask) / mask.sum(1)
            ),
            "the mask lines up with the last two axes of x. Give it a last axis of size 1.": (
                lambda x, mask: (x * mask).sum(1) / mask.sum(1, keepdims=True)
            ),
            "indexing by the mask pools the words of all reviews. Each needs its own mean.": (
                lambda x, mask: x[mask].mean(0)
            ),
            "you summed each word's own numbers. Sum over positions, axis 1.": (
                lambda x, mask: (x * mask[..., None]).sum(-1) / mask.sum(1, keepdims=True)
            ),
            "you summed over the batch, which mixes reviews. Sum over positions, axis 1.": (
                lambda x, mask: (x * mask[..., None]).sum(0) / mask.sum(0)[:, None]
            ),
            "you have one number for each review. Each column of a review has its own mean.": (
                lambda x, mask: _mean_of_words(x, mask).mean(-1)
            ),
            "the padding is now 0. Next, sum over positions and divide by the real words.": (
                lambda x, mask: x * mask[..., None]
            ),
            "the mask needs a last axis of size 1, and a mean would still count the padding.": (
                lambda x, mask: (x * mask).mean(1)
            ),
            "you have one number for the whole batch. Each review has its own mean vector.": (
                lambda x, mask: x[mask].mean()
            ),
            "the counts have one axis too many. They should be (batch, 1).": (
                lambda x, mask: _total(x, mask) / mask.sum(1)[:, None, None]
            ),
            "an array times a boolean tensor gives booleans. Cast the mask first.": (
                lambda x, mask: _mean_of_words(x != 0, mask)
            ),
            "a tensor times a boolean tensor gives booleans. Cast the mask first.": (
                lambda x, mask: _mean_of_words(x.astype(int) != 0, mask)
            ),
        },
    ),
]
