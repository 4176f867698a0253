"""The exercises of chapter 7, on measuring what attention does."""

import numpy as np

from tfx_course.lessons.reference import attention, normal, softmax
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs


def _row_sizes(rng: np.random.Generator) -> Inputs:
    return {
        "n_source": int(rng.choice([5, 10])),
        "needed": rng.permutation([0, *rng.integers(1, 4, 2)]),
    }


def _weights_and_alignment(rng: np.random.Generator) -> Inputs:
    """One or two queries need no key, and one head misses another query's key altogether."""
    needed = rng.permutation([0, 1, 2, int(rng.integers(4))])
    aligned = rng.permuted(np.arange(5) < needed[:, None], axis=-1)
    weights, missed = softmax(2 * normal(rng, 2, 3, 4, 5)), needed.argmax()
    weights[:, rng.integers(3), missed] = ~aligned[missed] / (~aligned[missed]).sum()
    return {"weights": weights, "aligned": aligned}


def _on_target(weights: Array, aligned: Array) -> Array:
    """(batch, head, query), for the queries that have a right answer."""
    return (weights * aligned).sum(-1)[..., aligned.any(-1)]


def _mean_above_zero(scores: Array) -> Array:
    return scores.sum((0, 2)) / (scores > 0).sum((0, 2))


def _heads_to_silence(rng: np.random.Generator) -> Inputs:
    """Half the time the axes are as long as `keep`, so that it fits the wrong ones too."""
    batch, query, depth = [(2, 4, 6), (3, 3, 3)][rng.integers(2)]
    shapes = {"q": (batch, 3, query, 2), "k": (batch, 3, 5, 2), "v": (batch, 3, 5, depth)}
    keep = rng.permutation([True, False, rng.random() < 0.5])
    return {name: normal(rng, *shape) for name, shape in shapes.items()} | {"keep": keep}


def _by_head(keep: Array) -> Array:
    return keep[:, None, None]


def _weights_and_values(rng: np.random.Generator) -> Inputs:
    """The key with the most weight has a value of 0, so it brings nothing."""
    order = rng.permutation(3)
    weights = np.array([(0.7, 0.2, 0.1), (0.6, 0.3, 0.1), (0.5, 0.3, 0.2)][rng.integers(3)])
    values = np.array([0, *rng.choice([2, 4, 5, 10, 20], 2, replace=False)])
    return {"weights": weights[order], "values": values[order]}


def _one_layer(rng: np.random.Generator) -> Inputs:
    """Some have a square `wo`, with which its transpose fits too."""
    model_dim = int(rng.choice([6, 7]))
    weights = softmax(2 * normal(rng, 2, 4, 5))
    return {"weights": weights, "v": normal(rng, 2, 5, 3), "wo": normal(rng, 6, model_dim)}


def _brought(weights: Array, v: Array, wo: Array) -> Array:
    """What each key adds to each query's output by each head: (head, query, key, model_dim)."""
    return weights[..., None] * (v @ wo.reshape(len(v), v.shape[-1], -1))[:, None]


def _length(x: Array) -> Array:
    return np.sqrt((x**2).sum(-1))


def _loudness(weights: Array, v: Array, wo: Array) -> Array:
    return _length(_brought(weights, v, wo).sum(0))


def _moving_alignments(rng: np.random.Generator) -> Inputs:
    batch = int(rng.choice([3, 6]))
    aligned = rng.permuted(np.arange(5) < rng.integers(1, 3, (batch, 4, 1)), axis=-1)
    return {"weights": softmax(normal(rng, batch, 4, 5) + 2 * aligned), "aligned": aligned}


def _crossed(weights: Array, aligned: Array) -> Array:
    """The score of each example's weights on each example's alignment: (batch, batch)."""
    return (weights[:, None] * aligned).sum(-1).mean(-1)


def _habit(weights: Array, aligned: Array) -> float:
    return float(_crossed(weights, aligned)[~np.eye(len(weights), dtype=bool)].mean())


EXERCISES = [
    Exercise(
        name="chance_alignment",
        by_hand=True,
        tolerance=0.006,
        inputs=_row_sizes,
        expected=lambda n_source, needed: needed[needed > 0].mean() / n_source,
        mistakes={
            "you counted the output token that needs nothing. It is left out of the mean.": (
                lambda n_source, needed: needed.mean() / n_source
            ),
            "that is the weight on one source token. An output may need more than one.": (
                lambda n_source, needed: 1 / n_source
            ),
            "that is the sum over the output tokens. The score is their mean.": (
                lambda n_source, needed: needed.sum() / n_source
            ),
        },
        later_mistakes={
            "that is how many tokens an output needs. Its score is the weight on them.": (
                lambda n_source, needed: needed[needed > 0].mean()
            ),
            "that is upside down. A score is a share of the weight, so it cannot pass 1.": (
                lambda n_source, needed: n_source / needed[needed > 0].mean()
            ),
            "those are the outputs' own scores. Go on to the head's, which is one number.": (
                lambda n_source, needed: needed / n_source
            ),
            "that is the score of one output. Average over all that need the source.": (
                lambda n_source, needed: needed.max() / n_source
            ),
            "you spread the weight over the outputs. Each output spreads its own over the "
            "source.": lambda n_source, needed: 1 / len(needed),
        },
    ),
    Exercise(
        name="alignment_by_head",
        inputs=_weights_and_alignment,
        expected=lambda weights, aligned: _on_target(weights, aligned).mean((0, 2)),
        mistakes={
            "queries with no aligned key are pulling the mean down. Leave them out.": (
                lambda weights, aligned: (weights * aligned).sum(-1).mean((0, 2))
            ),
            "you averaged over the aligned cells. Add up each query's row first, then average.": (
                lambda weights, aligned: weights[..., aligned].mean((0, 2))
            ),
            "you averaged over the heads too. Return one score for each head.": (
                lambda weights, aligned: _on_target(weights, aligned).mean()
            ),
            "you have one score for each example, not for each head. Heads are axis 1.": (
                lambda weights, aligned: _on_target(weights, aligned).mean((1, 2))
            ),
            "you scored only the first example. Average over the whole batch.": (
                lambda weights, aligned: _on_target(weights, aligned)[0].mean(-1)
            ),
            "you left out every query that scores 0. One that has an aligned key and misses it "
            "still counts: choose the queries by `aligned`.": (
                lambda weights, aligned: _mean_above_zero(_on_target(weights, aligned))
            ),
            "you averaged over the keys. A query's score is the sum of its aligned weights.": (
                lambda weights, aligned: _on_target(weights, aligned).mean((0, 2)) / 5
            ),
            "you took the mean of every cell. Sum over the keys first, and then average over "
            "the queries that have an aligned key.": (
                lambda weights, aligned: (weights * aligned).mean((0, 2, 3))
            ),
            "you added up over the batch. Take the mean over it.": (
                lambda weights, aligned: _on_target(weights, aligned).mean(2).sum(0)
            ),
            "you added up the queries' scores. Take their mean.": (
                lambda weights, aligned: _on_target(weights, aligned).sum(2).mean(0)
            ),
            "you added up over the batch and the queries. Take the mean over both.": (
                lambda weights, aligned: _on_target(weights, aligned).sum((0, 2))
            ),
            "the batch axis is still there. Average over it too.": (
                lambda weights, aligned: _on_target(weights, aligned).mean(2)
            ),
            "the query axis is still there. Average over it too.": (
                lambda weights, aligned: _on_target(weights, aligned).mean(0)
            ),
            "you took the largest aligned weight. A query's score is the sum of them all.": (
                lambda weights, aligned: (
                    (weights * aligned).max(-1)[..., aligned.any(-1)].mean((0, 2))
                )
            ),
        },
    ),
    Exercise(
        name="silence_heads",
        tolerance=0.01,
        inputs=_heads_to_silence,
        expected=lambda q, k, v, keep: attention(q, k, v)[0] * _by_head(keep),
        unrepaired=lambda q, k, v, keep: attention(q * _by_head(keep), k, v)[0],
        mistakes={
            "you silenced the wrong heads: True in keep means that the head stays.": (
                lambda q, k, v, keep: attention(q, k, v)[0] * _by_head(~keep)
            ),
            "you removed the silent heads, so the output projection would no longer fit. Keep "
            "their places and fill them with zeros.": (
                lambda q, k, v, keep: attention(q, k, v)[0][:, keep]
            ),
            "every head is still speaking: keep is not used.": (
                lambda q, k, v, keep: attention(q, k, v)[0]
            ),
            "a silent head still returns the mean of its values. Zero queries or keys only make "
            "its weights equal, and they still sum to 1.": (
                lambda q, k, v, keep: attention(q, k * _by_head(keep), v)[0]
            ),
            "keep lines up with the depth axis. Give it axes of size 1, so that it meets the "
            "heads.": lambda q, k, v, keep: attention(q, k, v)[0] * keep,
            "keep lines up with the positions. Two axes follow the heads, not one.": (
                lambda q, k, v, keep: attention(q, k, v)[0] * keep[:, None]
            ),
            "you silenced examples of the batch. The heads are axis 1.": (
                lambda q, k, v, keep: attention(q, k, v)[0] * keep[:, None, None, None]
            ),
            "you return the attention weights. The heads' outputs are the first result.": (
                lambda q, k, v, keep: attention(q, k, v)[1] * _by_head(keep)
            ),
        },
    ),
    Exercise(
        name="share_of_output",
        by_hand=True,
        tolerance=0.011,
        inputs=_weights_and_values,
        expected=lambda weights, values: weights * values / (weights @ values),
        mistakes={
            "those are the attention weights. What a key brings also depends on its value.": (
                lambda weights, values: weights
            ),
            "those are the amounts that the keys bring. Divide by their total to get shares.": (
                lambda weights, values: weights * values
            ),
            "those are the shares of the values alone. Multiply each by its weight first.": (
                lambda weights, values: values / values.sum()
            ),
        },
        later_mistakes={
            "you divided by the sum of the values. The whole output is the sum of the keys' "
            "parts.": lambda weights, values: weights * values / values.sum(),
            "you divided by the number of keys. Divide by the whole output.": (
                lambda weights, values: weights * values / 3
            ),
            "you divided by the largest part. Divide by the whole output.": (
                lambda weights, values: weights * values / (weights * values).max()
            ),
            "that is the whole output. Now find the share of it that each key brings.": (
                lambda weights, values: weights @ values
            ),
            "you took a softmax of the parts. A share is a part divided by the whole.": (
                lambda weights, values: softmax(weights * values)
            ),
            "you divided the values by the output. A key's part is its value times its weight.": (
                lambda weights, values: values / (weights @ values)
            ),
            "you divided the weights by the output. A key's part is its weight times its value.": (
                lambda weights, values: weights / (weights @ values)
            ),
        },
    ),
    Exercise(
        name="what_a_key_brings",
        tolerance=0.02,
        inputs=_one_layer,
        expected=_loudness,
        mistakes={
            "you measured each head's part and added the lengths. Heads can cancel each other: "
            "add their vectors first.": lambda **layer: _length(_brought(**layer)).sum(0),
            "you measured each head's part and averaged the lengths. Add the heads' vectors, "
            "and measure the sum.": lambda **layer: _length(_brought(**layer)).mean(0),
            "the head axis is still there. Add the heads' vectors before you measure.": (
                lambda **layer: _length(_brought(**layer))
            ),
            "you averaged over the heads. The projection adds up what they bring.": (
                lambda **layer: _length(_brought(**layer).mean(0))
            ),
            "those are the squared lengths. Take the root.": lambda **layer: (
                _loudness(**layer) ** 2
            ),
            "those are the vectors. Return the length of each.": (
                lambda **layer: _brought(**layer).sum(0)
            ),
            "you added up the sizes of the entries. A length is the root of the sum of squares.": (
                lambda **layer: abs(_brought(**layer).sum(0)).sum(-1)
            ),
            "that is the length of each query's whole output. Keep the keys apart.": (
                lambda **layer: _length(_brought(**layer).sum((0, 2)))
            ),
            "you turned the lengths into shares. Return them as they are.": (
                lambda **layer: _loudness(**layer) / _loudness(**layer).sum(-1, keepdims=True)
            ),
            "wo is not used. It can stretch or shrink what a head brings.": (
                lambda weights, v, wo: _loudness(weights, v, np.eye(len(wo)))
            ),
            "you multiplied the weights by the lengths of the values. The values go through wo "
            "first, and the length comes last.": (
                lambda weights, v, wo: (weights * _length(v)[:, None]).sum(0)
            ),
            "you averaged the weights over the heads. Each head weights its own values.": (
                lambda weights, v, wo: _loudness(weights.mean(0, keepdims=True), v, wo)
            ),
            "the heads meet the wrong rows of wo. The first head has the first `depth` rows, "
            "the second head the next.": (
                lambda weights, v, wo: _loudness(weights, v, wo[[0, 2, 4, 1, 3, 5]])
            ),
            "a reshape cannot move the head axis, and mixes up heads, queries and keys. Transpose "
            "first.": lambda weights, v, wo: _length(
                (weights[..., None] * v[:, None]).reshape(*weights.shape[1:], -1) @ wo
            ),
            "wo is transposed. The joined heads are multiplied by wo itself.": (
                lambda weights, v, wo: _loudness(weights, v, wo.reshape(6, 6).T)
            ),
        },
    ),
    Exercise(
        name="score_by_habit",
        inputs=_moving_alignments,
        expected=_habit,
        mistakes={
            "that is the ordinary score. Pair each example's weights with the alignments of the "
            "others.": lambda **head: _crossed(**head).diagonal().mean(),
            "each example is also paired with itself. Leave those pairs out.": (
                lambda **head: _crossed(**head).mean()
            ),
            "you left out the pairs of an example with itself, but still divide by them.": (
                lambda weights, aligned: _habit(weights, aligned) * (1 - 1 / len(weights))
            ),
            "that is what an even spread would score. Use the head's own weights.": (
                lambda weights, aligned: aligned.mean()
            ),
            "each example meets only one other. Use every pair.": (
                lambda **head: np.roll(_crossed(**head), 1, 1).diagonal().mean()
            ),
            "each example meets only the next one. Use every pair.": (
                lambda **head: np.roll(_crossed(**head), -1, 1).diagonal().mean()
            ),
            "you took each pair one way round only. The weights of a on the alignment of b are "
            "not those of b on the alignment of a.": (
                lambda weights, aligned: _crossed(weights, aligned)[
                    np.triu_indices(len(weights), 1)
                ].mean()
            ),
            "you added up the queries' scores. Take their mean.": (
                lambda weights, aligned: _habit(weights, aligned) * weights.shape[1]
            ),
            "you averaged over the keys. A query's score is the sum of its aligned weights.": (
                lambda weights, aligned: _habit(weights, aligned) / weights.shape[2]
            ),
            "that is the sum over the pairs. Take their mean.": (
                lambda **head: _crossed(**head).sum() - _crossed(**head).trace()
            ),
        },
    ),
]
