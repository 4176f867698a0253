"""The exercises of chapter 15, on the layer of today's language models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tfx_course.lessons.reference import layer_norm, normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.calling import call
from tfx_lib.exercises.exercise import Exercise, Inputs

Expert = Callable[[int, Array], Array]
Pairs = Callable[[Array, Array, Array, Array], tuple[Array, Array]]  # from a, b, cos and sin


def _rows_to_turn(rng: np.random.Generator) -> Inputs:
    shape = [(2, 5, 6), (2, 3, 8), (3, 4, 8)][turn(rng, 3)]
    positions = np.sort(rng.permutation(np.arange(2, 12))[: shape[1]])
    return {"x": normal(rng, *shape), "positions": positions, "base": float(rng.choice([20, 100]))}


def _rotate(
    x: Array,
    positions: Array,
    base: float,
    power: Callable[[Array, int], Array] = lambda i, depth: -2 * i / depth,
    pairs: Pairs = lambda a, b, cos, sin: (a * cos - b * sin, a * sin + b * cos),
) -> Array:
    depth = x.shape[-1]
    angles = positions[:, None] * base ** power(np.arange(depth // 2), depth)
    a, b = np.split(x, 2, axis=-1)
    return np.concatenate(pairs(a, b, np.cos(angles), np.sin(angles)), axis=-1)


def _interleaved(x: Array) -> Array:
    """The two halves of the last axis, dealt out as neighbours."""
    return np.stack(np.split(x, 2, axis=-1), axis=-1).reshape(x.shape)


def _halved(x: Array) -> Array:
    return np.concatenate([x[..., ::2], x[..., 1::2]], axis=-1)


def _tokens_and_gain(rng: np.random.Generator) -> Inputs:
    x = normal(rng, 3, 5) + 0.5
    x[rng.integers(3)] *= 0.002  # small enough for epsilon to matter
    return {"x": x, "gain": (rng.permutation(5) / 2 + 0.5).astype(np.float32)}


def _rms(x: Array, axis: int | None = -1) -> Array:
    return np.sqrt(np.mean(x**2, axis=axis, keepdims=True) + 1e-5)


def _divided_by(size: Callable[[Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda x, gain: gain * x / size(x)


def _mean(x: Array) -> Array:
    return x.mean(axis=-1, keepdims=True)


def _three_kernels(rng: np.random.Generator) -> Inputs:
    shapes = {"x": (2, 3), "gate": (3, 5), "widen": (3, 5), "narrow": (5, 3)}
    return {name: normal(rng, *shape) for name, shape in shapes.items()}


def _silu(g: Array) -> Array:
    return g / (1 + np.exp(-g))


def _ffn(hidden: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda x, gate, widen, narrow: hidden(x @ gate, x @ widen) @ narrow


_gated = _ffn(lambda g, u: _silu(g) * u)


def _grouped_heads(rng: np.random.Generator) -> Inputs:
    n_head, n_kv_head, n_query, depth = [(6, 2, 3, 4), (6, 3, 2, 4), (4, 2, 5, 3)][turn(rng, 3)]
    return {
        "q": normal(rng, n_head, n_query, depth),
        "k": normal(rng, n_kv_head, 5, depth),
        "v": normal(rng, n_kv_head, 5, depth),
        "mask": np.tri(5, dtype=bool)[-n_query:],
    }


def _neighbours(x: Array, n_head: int) -> Array:
    return np.repeat(x, n_head // len(x), axis=0)


def _in_turn(x: Array, n_head: int) -> Array:
    return np.tile(x, (n_head // len(x), 1, 1))


def _hidden(scores: Array, mask: Array) -> Array:
    return np.where(mask, scores, -1e30)


def _grouped(
    q: Array,
    k: Array,
    v: Array,
    mask: Array,
    share: Callable[[Array, int], Array] = _neighbours,
    share_values: Callable[[Array, int], Array] | None = None,
    divisor: Callable[[int, int], float] = lambda n_head, depth: depth**0.5,
    weigh: Callable[[Array, Array], Array] = lambda scores, mask: softmax(_hidden(scores, mask)),
) -> Array:
    scores = q @ share(k, len(q)).swapaxes(1, 2) / divisor(len(q), q.shape[-1])
    return weigh(scores, mask) @ (share_values or share)(v, len(q))


def _model_sizes(rng: np.random.Generator) -> Inputs:
    n_kv_head, group = rng.choice([2, 3, 4, 5], 2)
    return {
        "n_layer": int(rng.choice([3, 5, 10])),
        "model_dim": int(n_kv_head * group * rng.choice([8, 10])),
        "n_head": int(n_kv_head * group),
        "n_kv_head": int(n_kv_head),
        "n_tokens": int(rng.choice([100, 200, 1000])),
    }


def _cached(n_layer: int, model_dim: int, n_head: int, n_kv_head: int, n_tokens: int) -> int:
    return 2 * n_layer * n_kv_head * (model_dim // n_head) * n_tokens


def _kernel_of_heads(rng: np.random.Generator) -> Inputs:
    rows, n_head, depth = [(3, 2, 6), (2, 3, 8), (12, 2, 6), (3, 1, 8)][turn(rng, 4)]
    return {"kernel": normal(rng, rows, n_head * depth), "depth": depth}


def _by_head(change: Callable[[Array], Array]) -> Callable[[Array, int], Array]:
    def changed(kernel: Array, depth: int) -> Array:
        return change(kernel.reshape(len(kernel), -1, depth)).reshape(kernel.shape)

    return changed


def _chances(rng: np.random.Generator, n_tokens: int, n_expert: int) -> Array:
    counts = np.array([rng.permutation(9)[:n_expert] + 1.0 for _token in range(n_tokens)])
    return counts / counts.sum(axis=1, keepdims=True)


def _tokens_and_experts(rng: np.random.Generator) -> Inputs:
    kernels = normal(rng, 4, 3, 3)

    def expert(e: int, rows: Any) -> Array:
        return np.tanh(np.asarray(rows) @ kernels[e] + 0.5)

    x, chances = normal(rng, 5, 3), _chances(rng, 5, 4)
    return {"x": x, "chances": chances, "expert": expert, "k": (2, 1, 3)[turn(rng, 3)]}


def _top(chances: Array, k: int) -> Array:
    return chances >= np.sort(chances, axis=1)[:, -k, None]


def _mixture(shares: Callable[[Array, int], Array]) -> Callable[..., Array]:
    def mixed(x: Array, chances: Array, expert: Expert, k: int) -> Array:
        outputs = [expert(e, x) for e in range(chances.shape[1])]
        return np.einsum("te,etd->td", shares(chances, k), outputs)

    return mixed


def _rescaled(shares: Array) -> Array:
    return shares / shares.sum(axis=1, keepdims=True)


def _last_chosen(chances: Array, k: int) -> Array:
    last = np.where(_top(chances, k), np.arange(chances.shape[1]), -1).max(axis=1)
    return chances * np.eye(chances.shape[1])[last]


def _wasted_work(answer: Any, inputs: Inputs) -> str | None:
    done: set[tuple[int, ...]] = set()

    def counted(e: int, rows: Any) -> Any:
        done.update((int(e), *row) for row in np.atleast_2d(np.asarray(rows)).tolist())
        return inputs["expert"](e, rows)

    call(_MIXTURE, answer, inputs | {"expert": counted})
    if len(done) <= inputs["k"] * len(inputs["x"]):
        return None
    return _("experts are run on rows that did not choose them, so no work is saved.")


def _routed(rng: np.random.Generator) -> Inputs:
    chances = _chances(rng, 7, 4) ** 2
    if turn(rng, 2):
        chances[:, -1] = chances.min(axis=1) / 2  # an expert that nobody chooses
    return {"chances": _rescaled(chances)}


def _balance(formula: Callable[[Array, Array, int], Any]) -> Callable[[Array], Any]:
    """A `formula` of the loads, the mean probabilities and the number of experts."""
    return lambda chances: formula(_top(chances, 1).mean(0), chances.mean(0), chances.shape[1])


_balancing_loss = _balance(lambda f, p, n: n * f @ p)

_MIXTURE = Exercise(
    name="mixture_of_experts",
    inputs=_tokens_and_experts,
    expected=_mixture(lambda p, k: p * _top(p, k)),
    obstacle=_wasted_work,
    mistakes={
        "every expert adds to every token. Only a token's k likeliest may.": _mixture(
            lambda p, k: p
        ),
        "you take the k least likely experts. np.argsort puts the smallest first.": _mixture(
            lambda p, k: p * _top(-p, k)
        ),
        "each token gets one expert, whatever k is.": _mixture(lambda p, k: p * _top(p, 1)),
        "the outputs are added as they are. Multiply each by its probability.": _mixture(_top),
        "the chosen experts count equally. Multiply each by its probability.": _mixture(
            lambda p, k: _top(p, k) / k
        ),
        "you rescale the chosen probabilities to sum to 1. Some models do, but here they stay as "
        "they are.": _mixture(lambda p, k: _rescaled(p * _top(p, k))),
        "a later expert overwrites an earlier one's output. Add them, with +=.": _mixture(
            _last_chosen
        ),
        "each expert picks its k best tokens. It is each token that picks.": _mixture(
            lambda p, k: p * _top(p.T, k).T
        ),
        "your sum starts from x. Start from zeros: the residual is added elsewhere.": (
            lambda x, **rest: x + _mixture(lambda p, k: p * _top(p, k))(x, **rest)
        ),
    },
)

EXERCISES = [
    Exercise(
        name="rotary_positions",
        inputs=_rows_to_turn,
        expected=_rotate,
        forbidden=("rotate",),
        mistakes={
            "your pairs turn the other way. The minus sign belongs in the new a.": (
                lambda x, positions, base: _rotate(x, -positions, base)
            ),
            "you pair each column with its neighbour. Here column i goes with column "
            "i + depth / 2.": lambda x, **rest: _interleaved(_rotate(_halved(x), **rest)),
            "you take neighbouring columns as a and b. They are the two halves of the last axis.": (
                lambda x, **rest: _rotate(_halved(x), **rest)
            ),
            "the pairs are turned correctly, but put back side by side. All the new a come first, "
            "and then all the new b.": lambda **rows: _interleaved(_rotate(**rows)),
            "you number the rows 0, 1, 2 and so on. Use the `positions` that you are given.": (
                lambda x, positions, base: _rotate(x, np.arange(len(positions)), base)
            ),
            "your base is always 10000. Use the argument.": (
                lambda x, positions, base: _rotate(x, positions, 1e4)
            ),
            "your exponent is -i / depth. It must be twice that.": partial(
                _rotate, power=lambda i, depth: -i / depth
            ),
            "your exponent is twice too large. In -2i / depth, i counts pairs, and depth counts "
            "columns.": partial(_rotate, power=lambda i, depth: -4 * i / depth),
            "your later pairs turn faster. The exponent is negative, so that they turn more "
            "slowly.": partial(_rotate, power=lambda i, depth: 2 * i / depth),
            "you count the pairs from 1. Pair 0 turns by a whole radian for each position.": (
                partial(_rotate, power=lambda i, depth: -2 * (i + 1) / depth)
            ),
            "all your pairs turn at one speed. Each has its own.": partial(
                _rotate, power=lambda i, depth: 0 * i
            ),
            "your new b is made from the new a. Work out both from the old numbers.": partial(
                _rotate,
                pairs=lambda a, b, cos, sin: (new := a * cos - b * sin, new * sin + b * cos),
            ),
            "the minus sign is missing, so your pairs change their length.": partial(
                _rotate, pairs=lambda a, b, cos, sin: (a * cos + b * sin, a * sin + b * cos)
            ),
            "the sine and the cosine are swapped. At an angle of 0, nothing may change.": partial(
                _rotate, pairs=lambda a, b, cos, sin: (a * sin - b * cos, a * cos + b * sin)
            ),
        },
    ),
    Exercise(
        name="rms_norm",
        inputs=_tokens_and_gain,
        expected=_divided_by(_rms),
        mistakes={
            "that is a layer norm. Do not subtract the mean.": lambda x, gain: gain * layer_norm(x),
            "you divide by the standard deviation, which is measured from the mean. Square the "
            "numbers as they are.": _divided_by(lambda x: _rms(x - _mean(x))),
            "you sum the squares. Take their mean.": _divided_by(
                lambda x: np.sqrt(_mean(x**2) * x.shape[-1] + 1e-5)
            ),
            "the square root is missing.": _divided_by(lambda x: _rms(x) ** 2),
            "you square the mean. Square first, and then take the mean.": _divided_by(
                lambda x: _rms(_mean(x))
            ),
            "your mean runs over the positions. It must run along each token's own row.": (
                _divided_by(lambda x: _rms(x, 0))
            ),
            "you take one mean of the whole array. Each token has its own.": _divided_by(
                lambda x: _rms(x, None)
            ),
            "epsilon is missing, and it matters for a row of tiny numbers.": _divided_by(
                lambda x: np.sqrt(_mean(x**2))
            ),
            "epsilon is added after the square root. It belongs under it.": _divided_by(
                lambda x: np.sqrt(_mean(x**2)) + 1e-5
            ),
            "the gain is not used.": lambda x, gain: x / _rms(x),
            "you apply the gain first, so the norm undoes part of it. Multiply last.": (
                lambda x, gain: gain * x / _rms(gain * x)
            ),
        },
    ),
    Exercise(
        name="gated_feed_forward",
        inputs=_three_kernels,
        expected=_gated,
        tolerance=0.1,  # large results of products in a row, at a GPU's lower precision
        mistakes={
            "your gate is the sigmoid alone. SiLU is g times the sigmoid of g.": _ffn(
                lambda g, u: u / (1 + np.exp(-g))
            ),
            "your gate goes through a ReLU. It must go through SiLU.": _ffn(
                lambda g, u: np.maximum(g, 0) * u
            ),
            "your sigmoid faces the wrong way. The exponent is -g.": _ffn(
                lambda g, u: -_silu(-g) * u
            ),
            "SiLU is on the wrong branch. It belongs on x @ gate.": _ffn(lambda g, u: g * _silu(u)),
            "both branches go through SiLU. Only the gate does.": _ffn(
                lambda g, u: _silu(g) * _silu(u)
            ),
            "you apply SiLU to the product. Apply it to the gate, and then multiply.": _ffn(
                lambda g, u: _silu(g * u)
            ),
            "you add the two branches. Multiply them, entry by entry.": _ffn(
                lambda g, u: _silu(g) + u
            ),
            "SiLU is missing.": _ffn(lambda g, u: g * u),
            "`widen` is not used, so the gate has nothing to let through.": _ffn(
                lambda g, u: _silu(g)
            ),
            "those are the hidden numbers. Bring them back to the width of x with `narrow`.": (
                lambda x, gate, widen, narrow: _silu(x @ gate) * (x @ widen)
            ),
            "you add x to the result. The residual is added outside this network.": (
                lambda x, **kernels: x + _gated(x, **kernels)
            ),
        },
    ),
    Exercise(
        name="grouped_attention",
        inputs=_grouped_heads,
        expected=_grouped,
        tolerance=0.005,  # two products in a row, each at a GPU's lower precision
        mistakes={
            "your heads take turns: 0, 1, 0, 1. Neighbours must share: 0, 0, 1, 1. That is "
            "np.repeat, and not np.tile.": partial(_grouped, share=_in_turn),
            "the keys are shared correctly, but the values take turns. Share both alike.": partial(
                _grouped, share_values=_in_turn
            ),
            "every head reads the first key-value head. Each group has its own.": partial(
                _grouped, share=lambda x, n_head: x[:1]
            ),
            "you average the key-value heads. Each head reads just one of them.": partial(
                _grouped, share=lambda x, n_head: x.mean(axis=0, keepdims=True)
            ),
            "your groups have n_kv_head heads each. Their size is n_head // n_kv_head.": partial(
                _grouped, share=lambda x, n_head: np.repeat(x, len(x), axis=0)
            ),
            "the scores are not divided by the root of the depth.": partial(
                _grouped, divisor=lambda n_head, depth: 1
            ),
            "you divide the scores by the depth. Divide by its square root.": partial(
                _grouped, divisor=lambda n_head, depth: depth
            ),
            "you divide by the root of the number of heads. The depth is the last axis.": partial(
                _grouped, divisor=lambda n_head, depth: n_head**0.5
            ),
            "the mask is not used.": partial(_grouped, weigh=lambda scores, mask: softmax(scores)),
            "hidden scores become 0, which still earns a weight. Make them very negative.": (
                partial(_grouped, weigh=lambda scores, mask: softmax(scores * mask))
            ),
            "you mask after the softmax, so the weights no longer sum to 1. Mask the scores.": (
                partial(_grouped, weigh=lambda scores, mask: softmax(scores) * mask)
            ),
        },
    ),
    Exercise(
        name="numbers_in_the_cache",
        inputs=_model_sizes,
        expected=_cached,
        by_hand=True,
        mistakes={
            "that is the keys alone. The values are kept too.": lambda **n: _cached(**n) // 2,
            "that is the cache without sharing. Only n_kv_head heads are kept, and each is as "
            "deep as a query head.": (lambda n_kv_head, **n: _cached(n_kv_head=n["n_head"], **n)),
            "you count the queries too. An old query is never needed again.": (
                lambda **n: _cached(**n) + n["n_layer"] * n["model_dim"] * n["n_tokens"]
            ),
            "that is one layer's cache. Every layer has its own.": (
                lambda **n: _cached(**n) // n["n_layer"]
            ),
            "that is one token's share. Multiply by n_tokens.": (
                lambda **n: _cached(**n) // n["n_tokens"]
            ),
            "you give each key model_dim numbers. Its depth is model_dim / n_head.": (
                lambda **n: _cached(**n) * n["n_head"]
            ),
        },
    ),
    Exercise(
        name="kernel_for_neighbours",
        inputs=_kernel_of_heads,
        expected=_by_head(_interleaved),
        mistakes={
            "you convert the other way, from neighbours to halves. Old column 1 must move to "
            "column 2.": _by_head(_halved),
            "you treat the whole kernel as one head. Each head has two halves of its own.": (
                lambda kernel, depth: _interleaved(kernel)
            ),
            "you gather the even columns of the whole kernel, and then the odd. Work head by "
            "head, and bring the two halves together.": lambda kernel, depth: _halved(kernel),
            "the right columns are neighbours, but b comes before a, so each pair would turn "
            "backwards.": _by_head(lambda x: _interleaved(np.roll(x, x.shape[-1] // 2, axis=-1))),
            "you swap the two halves. Their columns must alternate.": _by_head(
                lambda x: np.roll(x, x.shape[-1] // 2, axis=-1)
            ),
            "only the first head is converted.": lambda kernel, depth: np.hstack(
                [_interleaved(kernel[:, :depth]), kernel[:, depth:]]
            ),
            "every head gets the first head's columns. Add the place where each head starts.": (
                _by_head(lambda x: _interleaved(x[:, :1]).repeat(x.shape[1], axis=1))
            ),
            "you reorder the rows, which belong to the input. A query's numbers are the columns.": (
                lambda kernel, depth: _by_head(_interleaved)(kernel.T, depth).T
            ),
            "no column has moved. A reshape alone keeps the order: swap two axes in between.": (
                lambda kernel, depth: kernel
            ),
        },
    ),
    _MIXTURE,
    Exercise(
        name="balancing_loss",
        inputs=_routed,
        expected=_balancing_loss,
        mistakes={
            "the factor E is missing. An even share must score 1.": _balance(lambda f, p, n: f @ p),
            "your factor is the number of tokens. E is the number of experts.": (
                lambda chances: len(chances) * _balance(lambda f, p, n: f @ p)(chances)
            ),
            "one of your two factors is a total over the tokens. Both must be means.": (
                lambda chances: len(chances) * _balancing_loss(chances)
            ),
            "you use the loads twice. They come from an argmax, so that loss has no gradient.": (
                _balance(lambda f, p, n: n * f @ f)
            ),
            "you use the mean probabilities twice. One factor is the share of tokens that really "
            "go to the expert.": _balance(lambda f, p, n: n * p @ p),
            "your mean probability counts only the tokens that chose the expert. Take all of "
            "them.": lambda chances: _balancing_loss(chances * _top(chances, 1)),
            "those are the terms. Add them up.": _balance(lambda f, p, n: n * f * p),
            "your count leaves out an expert that no token chose. np.bincount takes a minlength.": (
                lambda chances: (
                    chances.shape[1]
                    * (np.bincount(chances.argmax(1)) / len(chances))
                    @ chances.mean(0)
                )
            ),
        },
    ),
]
