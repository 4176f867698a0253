"""Chapter 5: order, positions, cross-attention and the size of a layer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfx_course.lessons.reference import attention, normal, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def in_turn(rng: np.random.Generator, options: Sequence[Any]) -> Any:
    """The next option each time, so that no seed can leave one of them out."""
    return options[turn(rng, len(options))]


def order_inputs(rng: np.random.Generator) -> Inputs:
    tokens = ["owls", "hunt", "small", "mice"]
    return {
        "tokens": tokens,
        "outputs": rng.choice(np.arange(1, 10), 4, replace=False),
        "reordered": [tokens[i] for i in rng.permutation(4)],
    }


def sinusoids(
    length: int, model_dim: int, *, first: int = 0, pair_step: int = 2, cosine_column: int = 1
) -> Array:
    column = np.arange(model_dim)
    rate = 10000.0 ** -(column // 2 * pair_step / model_dim)
    angle = np.arange(first, first + length)[:, None] * rate
    return np.where(column % 2 == cosine_column, np.cos(angle), np.sin(angle))


def from_pairs(length: int, model_dim: int, *, round_up: bool, interleave: bool) -> Array:
    """Whole pairs only, which leaves an odd width one column over or under."""
    i = np.arange((model_dim + round_up) // 2)
    angle = np.arange(length)[:, None] / 10000 ** (2 * i / model_dim)
    both = np.stack([np.sin(angle), np.cos(angle)], axis=2 if interleave else 1)
    return both.reshape(length, -1)


def concatenated(length: int, model_dim: int) -> Array:
    table = sinusoids(length, model_dim)
    return np.hstack([table[:, 0::2], table[:, 1::2]])


def even_widths_only(length: int, model_dim: int) -> Array:
    if model_dim % 2:
        raise ValueError("the sines and the cosines differ in number")
    return sinusoids(length, model_dim)


def rate_per_column(length: int, model_dim: int, *, factor: int) -> Array:
    column = np.arange(model_dim)
    angle = np.arange(length)[:, None] / 10000 ** (factor * column / model_dim)
    return np.where(column % 2, np.cos(angle), np.sin(angle))


def with_last_column(length: int, model_dim: int, *, wave: Callable[[Array], Array]) -> Array:
    """Right, except that an odd width's last column is another function of its angle."""
    table = sinusoids(length, model_dim)
    if model_dim % 2:
        table[:, -1] = wave(np.arange(length) / 10000 ** (1 - 1 / model_dim))
    return table


def with_divisor(divisor: Callable[[Array, int], Array]) -> Callable[[int, int], Array]:
    """Sinusoids whose angle is the position over divisor(pair, model_dim)."""

    def table(length: int, model_dim: int) -> Array:
        column = np.arange(model_dim)
        angle = np.arange(length)[:, None] / divisor(column // 2, model_dim)
        return np.where(column % 2, np.cos(angle), np.sin(angle))

    return table


HALVES = "all your sines come first and then all the cosines, but the formula interleaves them"
SINUSOIDS = Exercise(
    name="sinusoids",
    inputs=lambda rng: {  # long enough for the slowest hand to move
        "length": int(rng.integers(40, 60)),
        "model_dim": in_turn(rng, (6, 5, 8, 7)),
    },
    expected=sinusoids,
    mistakes={
        f"{HALVES}: sine, cosine, sine, cosine.": concatenated,
        f"{HALVES}. At an odd width you also have a column too many.": partial(
            from_pairs, round_up=True, interleave=False
        ),
        f"{HALVES}. At an odd width you are also a column short.": partial(
            from_pairs, round_up=False, interleave=False
        ),
        "even widths are right, but an odd width raises an error. A width of 5 has three sines "
        "and only two cosines.": even_widths_only,
        "even widths are right, but at an odd width you have a column too many. The last sine "
        "has no cosine.": partial(from_pairs, round_up=True, interleave=True),
        "even widths are right, but at an odd width you are a column short. The last column is "
        "a sine with no cosine.": partial(from_pairs, round_up=False, interleave=True),
        "each of your columns has its own speed. Columns 2i and 2i + 1 share one angle, with "
        "the exponent 2i / d.": partial(rate_per_column, factor=1),
        "your exponent is twice the column's number over d. In 2i / d, i counts pairs of "
        "columns.": partial(rate_per_column, factor=2),
        "your exponent is i / d. For pair i it is 2i / d.": partial(sinusoids, pair_step=1),
        "sine and cosine have changed places. Even columns hold the sines.": partial(
            sinusoids, cosine_column=0
        ),
        "your first row is position 1. Positions count from 0.": partial(sinusoids, first=1),
        "even widths are right, but at an odd width your last column stays 0. It is a sine with "
        "no cosine.": partial(with_last_column, wave=np.zeros_like),
        "even widths are right, but at an odd width your last column is a cosine. Its number is "
        "even, so it is a sine.": partial(with_last_column, wave=np.cos),
        "your exponent is twice too large. If your loop counts 0, 2, 4, that number is 2i "
        "already.": partial(sinusoids, pair_step=4),
        "you multiply the position by the power of 10000, so later columns turn faster. Divide "
        "by it.": with_divisor(lambda i, d: 10000.0 ** (-2 * i / d)),
        "all your columns turn at one speed. Is the exponent cut to 0 by // in place of /?": (
            with_divisor(lambda i, d: i**0)
        ),
        "only 2i is in your exponent, and the division by d comes after the power. Put 2i / d "
        "in brackets.": with_divisor(lambda i, d: 10000.0 ** (2 * i) / d),
        "your base is 1000. It should be 10000.": with_divisor(lambda i, d: 1000 ** (2 * i / d)),
        "even widths are right, but at an odd width your exponent uses a rounded width. Divide "
        "by d itself.": with_divisor(lambda i, d: 10000 ** (i / ((d + 1) // 2))),
    },
    forbidden=("sinusoids", "PositionEmbedding"),
)


def embedding_inputs(rng: np.random.Generator) -> Inputs:
    model_dim = in_turn(rng, (4, 6, 9))
    return {
        "ids": rng.integers(0, 5, (2, 3), dtype=np.int32),
        "table": normal(rng, 5, model_dim) / model_dim**0.5,
        "positions": sinusoids(3, model_dim).round(1).astype(np.float32),
    }


def scaled_by(factor: Callable[[int, int], float]) -> Callable[..., Array]:
    """An embedding whose tokens are multiplied by factor(n_vocab, model_dim)."""
    return lambda ids, table, positions: table[ids] * factor(*table.shape) + positions


def cross_inputs(rng: np.random.Generator) -> Inputs:
    # Unequal lengths expose a wrong axis. Equal ones let a wrong mask run, so it can be named.
    n_target, n_source = in_turn(rng, ((5, 7), (5, 5), (7, 5)))
    source_ids = rng.integers(3, 10, (2, n_source), dtype=np.int32)
    target_ids = rng.integers(3, 10, (2, n_target), dtype=np.int32)
    source_ids[1, 3:] = target_ids[0, 4:] = 0
    return {
        "x": normal(rng, 2, n_target, 3),
        "context": normal(rng, 2, n_source, 3),
        "source_ids": source_ids,
        "target_ids": target_ids,
        **{name: normal(rng, 3, 3) for name in ("wq", "wk", "wv")},
    }


def crossing(origins: str, *masks: str) -> Callable[..., Array]:
    """Attention with q, k and v each made from x or the context (c), under the named masks."""

    def attend(
        x: Array, context: Array, source_ids: Array, target_ids: Array, **matrices: Array
    ) -> Array:
        q, k, v = (
            (x if origin == "x" else context) @ matrices[name]
            for origin, name in zip(origins, ("wq", "wk", "wv"), strict=True)
        )
        known = {
            "source": (source_ids != 0)[:, None, :],
            "target": (target_ids != 0)[:, None, :],
            "square": np.tri(x.shape[1], dtype=bool),
            "oblong": np.tri(x.shape[1], context.shape[1], dtype=bool),
        }
        known |= {"reversed": ~known["source"], "queries": (target_ids != 0)[:, :, None]}
        mask: Any = np.True_
        for name in masks:
            mask = mask & known[name]
        return attention(q, k, v, mask)[0]

    return attend


def decoder_parameters(
    model_dim: int,
    n_head: int,
    ffn_dim: int,
    *,
    matrices: int = 8,
    norms: float = 3,
    biases: bool = True,
) -> float:
    d = model_dim
    return (
        matrices * (d * d + biases * d) + 2 * d * ffn_dim + biases * (ffn_dim + d) + norms * 2 * d
    )


BY_WIDTH = "That would undo any growth in training. The factor must depend on the width alone."
WHOLE_SOURCE = "The whole source is known from the start, so only its padding is hidden."
SWAPPED = "The decoder asks, so the queries come from x; the keys and values come from the context."

EXERCISES = [
    Exercise(
        name="reordered-outputs",
        inputs=order_inputs,
        expected=lambda tokens, outputs, reordered: outputs[[tokens.index(t) for t in reordered]],
        mistakes={
            "you left each output in its old place. A token takes its query along when it "
            "moves.": lambda tokens, outputs, reordered: outputs,
            "you applied the reordering backwards. Take the reordered words one by one, and look "
            "up the output each had.": lambda tokens, outputs, reordered: outputs[
                [reordered.index(t) for t in tokens]
            ],
        },
        later_mistakes={
            "those are the words' old places. Give the outputs that the layer returns for "
            "them.": lambda tokens, outputs, reordered: [tokens.index(t) for t in reordered],
        },
        by_hand=True,
    ),
    SINUSOIDS,
    Exercise(
        name="embedding-scale",
        inputs=embedding_inputs,
        expected=scaled_by(lambda n_vocab, d: d**0.5),
        unrepaired=scaled_by(lambda n_vocab, d: 1),
        mistakes={
            "you scaled the sum, so the positions grew too and are as loud as before beside the "
            "tokens.": lambda ids, table, positions: (
                (table[ids] + positions) * table.shape[1] ** 0.5
            ),
            "you divided by √d, as attention does. That makes the tokens quieter still.": scaled_by(
                lambda n_vocab, d: d**-0.5
            ),
            "you multiplied by d, so the tokens now drown the positions. Their numbers are of "
            "size 1/√d, not 1/d.": scaled_by(lambda n_vocab, d: d),
            "you took the root of the number of tokens in the vocabulary. The width is the "
            "table's last axis.": scaled_by(lambda n_vocab, d: n_vocab**0.5),
            "you turned the positions down. That balances the two, but the task is to bring the "
            "tokens up to size 1.": lambda ids, table, positions: (
                table[ids] + positions / table.shape[1] ** 0.5
            ),
            "you scaled the positions up, so they drown the tokens even more. Scale the "
            "tokens.": lambda ids, table, positions: table[ids] + positions * table.shape[1] ** 0.5,
            "you took the root of the length of the text. The width is the table's last axis.": (
                lambda ids, table, positions: table[ids] * ids.shape[1] ** 0.5 + positions
            ),
            "your factor fits a width of 32 only. Read the width from the table's shape.": (
                scaled_by(lambda n_vocab, d: 32**0.5)
            ),
            "the tokens are scaled rightly, but the positions are no longer added.": (
                lambda ids, table, positions: table[ids] * table.shape[1] ** 0.5
            ),
            f"you divide by the table's measured spread. {BY_WIDTH}": (
                lambda ids, table, positions: table[ids] / table.std() + positions
            ),
            f"you divide by the measured spread of these tokens. {BY_WIDTH}": (
                lambda ids, table, positions: table[ids] / table[ids].std() + positions
            ),
        },
        forbidden=("PositionEmbedding",),
    ),
    Exercise(
        name="cross-attention",
        inputs=cross_inputs,
        expected=crossing("xcc", "source"),
        tolerance=0.03,  # matrix products in a row, each at a GPU's lower precision
        mistakes={
            "you used the target's padding mask, which fits only while the two lengths are equal. "
            "A mask hides keys, and these keys are the source's.": crossing("xcc", "target"),
            "you used the target's padding and look-ahead masks, which belong to the decoder's "
            f"self-attention. {WHOLE_SOURCE}": crossing("xcc", "target", "square"),
            f"you used a look-ahead mask in place of the padding mask. {WHOLE_SOURCE}": crossing(
                "xcc", "square"
            ),
            "you added a look-ahead mask, which fits only while the two lengths are equal. "
            f"{WHOLE_SOURCE}": crossing("xcc", "source", "square"),
            "you added a look-ahead mask, so the first target position sees one source token. "
            f"{WHOLE_SOURCE}": crossing("xcc", "source", "oblong"),
            "weight falls on the source's padding. Pass a mask that hides it.": crossing("xcc"),
            f"x and the context are swapped: you get a row per source token. {SWAPPED}": crossing(
                "cxx", "target"
            ),
            "x and the context are swapped, which runs only while the two lengths are equal. "
            f"{SWAPPED}": crossing("cxx", "source"),
            f"the queries and the keys are swapped. {SWAPPED}": crossing("cxc", "source"),
            "your values come from x. A key and its value describe the same source "
            "token.": crossing("xcx", "source"),
            f"your keys come from x. {SWAPPED}": crossing("xxc", "source"),
            f"you never read the context, so this is self-attention. {SWAPPED}": crossing(
                "xxx", "target"
            ),
            f"your queries come from the context too, so x is never read. {SWAPPED}": crossing(
                "ccc", "source"
            ),
            'your mask is reversed: only padding gets weight. True means "may attend".': crossing(
                "xcc", "reversed"
            ),
            "you also hide the target's padding, which blanks its rows. A mask need hide only "
            "keys.": crossing("xcc", "source", "queries"),
            "you left out wq, wk and wv. They make the queries, keys and values.": (
                lambda x, context, source_ids, **rest: attention(
                    x, context, context, source_ids[:, None] != 0
                )[0]
            ),
            "you return the weights. The output is the first of attention's two results.": (
                lambda x, context, source_ids, wq, wk, **rest: attention(
                    x @ wq, context @ wk, context, source_ids[:, None] != 0
                )[1]
            ),
            "your scores are not divided by the root of the depth.": lambda wq, **rest: crossing(
                "xcc", "source"
            )(wq=wq * wq.shape[1] ** 0.5, **rest),
        },
    ),
    Exercise(
        name="decoder-parameters",
        inputs=lambda rng: {
            "model_dim": int(rng.choice([8, 12, 20])),
            "n_head": int(rng.choice([2, 4])),
            "ffn_dim": int(rng.choice([30, 40, 50])),
        },
        expected=decoder_parameters,
        mistakes={
            "that is an encoder layer. A decoder layer also has cross-attention, with a layer "
            "norm of its own.": partial(decoder_parameters, matrices=4, norms=2),
            "you counted two layer norms. Each of the three sublayers has one.": partial(
                decoder_parameters, norms=2
            ),
            "you left out the layer norms. Each has a gain and a bias for every column.": partial(
                decoder_parameters, norms=0
            ),
            "you left out the biases of the dense layers.": partial(
                decoder_parameters, biases=False
            ),
            "you counted three dense layers in each attention. A fourth mixes the joined "
            "heads.": partial(decoder_parameters, matrices=6),
            "you multiplied by the number of heads. The heads share out the width, and add no "
            "parameters.": lambda **sizes: decoder_parameters(
                **sizes, matrices=8 * sizes["n_head"]
            ),
        },
        later_mistakes={
            "you counted one attention. A decoder layer has two.": partial(
                decoder_parameters, matrices=4
            ),
            "you counted one layer norm. Each of the three sublayers has one.": partial(
                decoder_parameters, norms=1
            ),
            "you gave each layer norm one number per column. It has a gain and a bias.": partial(
                decoder_parameters, norms=1.5
            ),
            "you left out the biases of the attentions' dense layers.": lambda **sizes: (
                decoder_parameters(**sizes) - 8 * sizes["model_dim"]
            ),
            "you left out the biases of the feed-forward network.": lambda **sizes: (
                decoder_parameters(**sizes) - sizes["ffn_dim"] - sizes["model_dim"]
            ),
            "you counted only the first dense layer of the feed-forward network. A second leads "
            "back to model_dim.": lambda **sizes: (
                decoder_parameters(**sizes) - (sizes["ffn_dim"] + 1) * sizes["model_dim"]
            ),
            "you doubled the first dense layer of the feed-forward network. The second has only "
            "model_dim biases.": lambda **sizes: (
                decoder_parameters(**sizes) + sizes["ffn_dim"] - sizes["model_dim"]
            ),
            "you took four times model_dim for the feed-forward width. Use ffn_dim.": (
                lambda model_dim, n_head, ffn_dim: decoder_parameters(
                    model_dim, n_head, 4 * model_dim
                )
            ),
        },
        by_hand=True,
    ),
]
