"""The exercises of chapter 18, on running a language model with less time and memory."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from tfx_course.lessons.reference import attention, normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs, same

Summary = tuple[Array, Array, Array]  # top, total, blend
_HUGE = 1000.0  # its exponential overflows even a float64
_LONG, _TILE, _ALLOWED_BYTES = 1024, 32, 250_000  # all the scores would take 4 million bytes


def _machine(rng: np.random.Generator) -> Inputs:
    bits, n_tokens = [(32, 1), (4, 40), (16, 3), (8, 90), (4, 1)][turn(rng, 5)]
    slow = n_tokens == 40  # on this machine even one token's arithmetic outlasts the reading
    return {
        "n_parameters": int(rng.choice([600, 900, 1500])),
        "bits": bits,
        "n_tokens": n_tokens,
        "bandwidth": int(rng.choice([20, 30])),
        "speed": int(rng.choice([50, 60] if slow else [250, 400])),
    }


def _seconds(
    join: Callable[[float, float], float] = max,
    byte: float = 8,
    each: int = 2,
    reads: Callable[[int], int] = lambda n_tokens: 1,
    uses: Callable[[int], int] = lambda n_tokens: n_tokens,
) -> Callable[..., float]:
    return lambda n_parameters, bits, n_tokens, bandwidth, speed: join(
        reads(n_tokens) * n_parameters * bits / byte / bandwidth,
        uses(n_tokens) * each * n_parameters / speed,
    )


def _summary(scores: Array, v: Array) -> Summary:
    top = scores.max(axis=-1, keepdims=True)
    shares = np.exp(scores - top)
    return top, shares.sum(axis=-1, keepdims=True), shares @ v


def _two_summaries(rng: np.random.Generator) -> Inputs:
    lead = rng.permutation([1.5, -1.5, 0.5])[:, None]  # each side has the larger top somewhere
    first, second = (normal(rng, 3, 5) / 2 + shift for shift in (lead, 0))
    return {
        "first": _summary(first, normal(rng, 5, 4)),
        "second": _summary(second, normal(rng, 5, 4)),
    }


def _merge(first: Summary, second: Summary, slip: str = "") -> Summary:
    tops = first[0], second[0]
    top = np.maximum(*tops)
    if slip in ("least", "first top", "one top"):
        top = {"least": np.minimum(*tops), "first top": tops[0], "one top": top.max()}[slip]
    a, b = (np.exp(top - old if slip == "sign" else old - top) for old in tops)
    a, b = {
        "unscaled": (1, 1),
        "first only": (a, 1),
        "second only": (1, b),
        "crossed": (b, a),
        "no exp": (tops[0] - top, tops[1] - top),
    }.get(slip, (a, b))
    total = first[1] + second[1] if slip == "raw total" else a * first[1] + b * second[1]
    blend = first[2] + second[2] if slip == "raw blend" else a * first[2] + b * second[2]
    return top, total, blend / total if slip == "divided" else blend


def _merged(slip: str) -> Callable[[Summary, Summary], Summary]:
    return lambda first, second: _merge(first, second, slip)


def _merge_overflows(answer: Any, inputs: Inputs) -> str | None:
    first, second = ((top + _HUGE, total, blend) for top, total, blend in inputs.values())
    with suppress(Exception), np.errstate(all="ignore"):  # an answer may take tensors only
        if not same(answer(first, second), _merge(first, second), 0.01):
            return _("a top of 1,000 overflows. Subtract the tops first, and then take np.exp.")
    return None


def _one_head(rng: np.random.Generator) -> Inputs:
    n, tile = [(6, 2), (7, 3), (9, 3), (11, 5), (3, 5), (10, 3)][turn(rng, 6)]
    return {"q": normal(rng, n, 4), "k": normal(rng, n, 4), "v": normal(rng, n, 4), "tile": tile}


def _seeing(may: Callable[[Array, Array, int], Array]) -> Callable[..., Array]:
    """Plain attention under the mask `may(query, key, tile)`, of the positions' numbers."""

    def attend(q: Array, k: Array, v: Array, tile: int) -> Array:
        query, key = np.indices((len(q), len(k)))
        return attention(q, k, v, may(query, key, tile))[0]

    return attend


_causal = _seeing(lambda query, key, tile: key <= query)


def _tiles(q: Array, k: Array, v: Array, tile: int, slip: str) -> Array:
    scores = np.where(np.tri(len(q), dtype=bool), q @ k.T / q.shape[1] ** 0.5, -np.inf)
    rows = []
    for i in range(0, len(q), tile):
        parts = [
            _summary(scores[i : i + tile, j : j + tile], v[j : j + tile])
            for j in range(0, i + 1, tile)
        ]
        merged = parts[0]
        for part in parts[1:]:
            merged = _merge(merged, part, slip)
        outputs = [blend / total for _top, total, blend in parts]
        results = {"sum": sum(outputs), "mean": np.mean(outputs, axis=0), "undivided": merged[2]}
        rows.append(results.get(slip, merged[2] / merged[1]))
    return np.concatenate(rows)


def _tiled(slip: str) -> Callable[..., Array]:
    return lambda q, k, v, tile: _tiles(q, k, v, tile, slip)


def _never_rescaled(q: Array, k: Array, v: Array, tile: int) -> Array:
    scores = np.where(np.tri(len(q), dtype=bool), q @ k.T / q.shape[1] ** 0.5, -np.inf)
    ends = np.minimum((np.arange(len(k)) // tile + 1) * tile, len(k)) - 1
    shares = np.exp(scores - np.maximum.accumulate(scores, axis=1)[:, ends])
    return shares @ v / shares.sum(axis=1, keepdims=True)


def _zeroed_scores(q: Array, k: Array, v: Array, tile: int) -> Array:
    query, key = np.indices((len(q), len(k)))
    scores = np.where(key <= query, q @ k.T / q.shape[1] ** 0.5, 0)
    return softmax(np.where(key // tile <= query // tile, scores, -np.inf)) @ v


def _peak_bytes(run: Callable[[], Any]) -> int:
    import tracemalloc

    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        run()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _unfit_for_long_texts(answer: Any, inputs: Inputs) -> str | None:
    q, k, v, tile = inputs.values()
    long = normal(np.random.default_rng(0), 3, _LONG, 2)
    with suppress(Exception), np.errstate(all="ignore"):  # an answer may take tensors only
        if not np.isfinite(answer(10 * _HUGE * q, k, v, tile)).all():
            return _("large scores give inf or nan. Subtract each query's top before np.exp.")
        if (peak := _peak_bytes(lambda: answer(*long, _TILE))) > _ALLOWED_BYTES:
            return _(
                "for {1} positions in tiles of {2} it held {3} kB at once. Make the scores and "
                "the mask for one tile of queries and one tile of keys at a time.",
                _LONG,
                _TILE,
                peak // 1000,
            )
    return None


def _parameters(rng: np.random.Generator) -> Inputs:
    bits, n_groups, group = [(4, 3, 4), (3, 2, 5), (8, 4, 3)][turn(rng, 3)]
    x = rng.uniform(-8, 8, (n_groups, group))  # unrounded, so that none lies midway between codes
    x[:2, 0] = rng.uniform(9, 12), -rng.uniform(14, 20)
    return {"x": x.ravel(), "bits": bits, "group": group}


def _quantised(
    size: Callable[[Array], Array] = lambda rows: np.abs(rows).max(axis=1, keepdims=True),
    largest: Callable[[int], int] = lambda bits: 2 ** (bits - 1) - 1,
    whole: Callable[[Array], Array] = np.round,
    result: Callable[[Array, Array], Any] = lambda codes, scales: (codes, scales),
) -> Callable[..., Any]:
    def quantise(x: Array, bits: int, group: int) -> Any:
        rows = x.reshape(-1, group)
        scales = size(rows) / largest(bits)
        return result(whole(rows / scales), scales)

    return quantise


def _codes(rng: np.random.Generator) -> Inputs:
    codes = rng.integers(-7, 8, 2 * int(rng.integers(2, 4)))
    return {"codes": np.array([*codes, 7, -7, -3, 5], np.int8)}


def _packed(offset: int = 8, high: int = 16, low: int = 1) -> Callable[[Array], Array]:
    return lambda codes: (codes.astype(int) + offset).reshape(-1, 2) @ [high, low]


def _wider_than_bytes(answer: Any, inputs: Inputs) -> str | None:
    with suppress(Exception):  # an answer may take tensors only
        if (dtype := np.asarray(answer(inputs["codes"].copy())).dtype) != np.uint8:
            return _("they are stored as {1}, which saves nothing. Return np.uint8.", dtype)
    return None


def _draft(rng: np.random.Generator) -> Inputs:
    n, wrong = [(4, [1]), (3, []), (4, [0]), (0, []), (5, [2, 3]), (3, [2])][turn(rng, 6)]
    choices, logits = rng.permutation(8)[: n + 1], normal(rng, n + 1, 8)
    logits[np.arange(n + 1), choices] = 5
    guesses = [int(choices[i] + (i in wrong)) % 8 for i in range(n)]
    return {"guesses": guesses, "logits": logits}


def _n_right(guesses: list[int], choices: Any) -> int:
    return next((i for i, guess in enumerate(guesses) if guess != choices[i]), len(guesses))


def _kept(pick: Callable[[list[int], list[int], int], Any]) -> Callable[..., Any]:
    """`pick` gets the guesses, the model's choices and how many guesses are right at the start."""

    def keep(guesses: list[int], logits: Array) -> Any:
        choices = logits.argmax(axis=-1).tolist()
        return pick(guesses, choices, _n_right(guesses, choices))

    return keep


def _matches(guesses: list[int], choices: list[int]) -> list[int]:
    return [guess for guess, choice in zip(guesses, choices, strict=False) if guess == choice]


EXERCISES = [
    Exercise(
        name="least_seconds",
        inputs=_machine,
        expected=_seconds(),
        mistakes={
            "you add the two times. Reading and arithmetic go on at once.": _seconds(
                lambda a, b: a + b
            ),
            "you take the shorter time. The pass is not over until both jobs are.": _seconds(min),
            "that is the reading alone. With many tokens the arithmetic takes longer.": _seconds(
                lambda reading, arithmetic: reading
            ),
            "that is the arithmetic alone. With few tokens the reading takes longer.": _seconds(
                lambda reading, arithmetic: arithmetic
            ),
            "you count bits as bytes. A byte is 8 bits.": _seconds(byte=1),
            "`bits // 8` makes a 4-bit parameter take no room. Divide with `/`.": (
                lambda bits, **rest: _seconds()(bits=bits // 8 * 8, **rest)
            ),
            "you read the parameters once for each token. One reading serves the whole pass.": (
                _seconds(reads=lambda n_tokens: n_tokens)
            ),
            "you count the arithmetic of one token. Each token needs its own.": _seconds(
                uses=lambda n_tokens: 1
            ),
            "a multiplication and an addition are two operations.": _seconds(each=1),
            "six operations a parameter is the cost of training. There is no backward pass here.": (
                _seconds(each=6)
            ),
            "that is the time for each token. Return the time of the whole pass.": (
                lambda **machine: _seconds()(**machine) / machine["n_tokens"]
            ),
        },
    ),
    Exercise(
        name="merge_summaries",
        inputs=_two_summaries,
        expected=_merge,
        obstacle=_merge_overflows,
        mistakes={
            "you add the sums as they are, but each was measured from its own top. Bring both to "
            "the new top first.": _merged("unscaled"),
            "you rescale only the first summary. For some queries the second has the lower top.": (
                _merged("first only")
            ),
            "you rescale only the second summary. For some queries the first has the lower top.": (
                _merged("second only")
            ),
            "the exponent has the wrong sign. Under a higher top, the old sums must shrink.": (
                _merged("sign")
            ),
            "each summary gets the other's factor.": _merged("crossed"),
            "your factor is the difference of the tops. It should be its exponential.": _merged(
                "no exp"
            ),
            "the totals are rescaled, but the blends are not. Both need the factors.": _merged(
                "raw blend"
            ),
            "the blends are rescaled, but the totals are not. Both need the factors.": _merged(
                "raw total"
            ),
            "you divide the blend by the total. That must wait, since more keys may follow.": (
                _merged("divided")
            ),
            "you take one top for all the queries. Each has its own: use np.maximum.": _merged(
                "one top"
            ),
            "you keep the lower of the two tops. Keep the higher.": _merged("least"),
            "you keep the first summary's top, even where the second's is higher.": _merged(
                "first top"
            ),
        },
    ),
    Exercise(
        name="tiled_attention",
        inputs=_one_head,
        expected=_causal,
        forbidden=("scaled_dot_product_attention",),
        obstacle=_unfit_for_long_texts,
        tolerance=0.005,  # two products in a row, each at a GPU's lower precision
        mistakes={
            "there is no look-ahead mask: every query sees every key.": _seeing(
                lambda query, key, tile: key >= 0
            ),
            "you skip the later tiles, but inside a tile on the diagonal a query still sees later "
            "keys.": _seeing(lambda query, key, tile: key // tile <= query // tile),
            "you put a triangular mask on every tile. A tile below the diagonal hides nothing.": (
                _seeing(lambda query, key, tile: (key <= query) & (key % tile <= query % tile))
            ),
            "each query sees only the keys of its own tile. Merge in the earlier tiles too.": (
                _seeing(lambda query, key, tile: (key <= query) & (key // tile == query // tile))
            ),
            "you set the hidden scores to 0, which still earns a weight. Set them to -np.inf.": (
                _zeroed_scores
            ),
            "the scores are not divided by the square root of the depth.": (
                lambda q, k, v, tile: _causal(q * q.shape[1] ** 0.5, k, v, tile)
            ),
            "you give each tile a softmax of its own and add the outputs. One softmax must span "
            "all of a query's tiles.": _tiled("sum"),
            "you average the tiles' outputs, as if each deserved the same weight. Carry their "
            "totals along.": _tiled("mean"),
            "you add sums that were measured from different tops. Rescale them first.": _tiled(
                "unscaled"
            ),
            "when the top rises, the total and the blend so far are still measured from the old "
            "one. Rescale them.": _never_rescaled,
            "you rescale the total when the top rises, but not the blend.": _tiled("raw blend"),
            "that is the blend. After a query's last tile, divide it by the total.": _tiled(
                "undivided"
            ),
            "the last queries are left out. The last tile may be shorter than `tile`.": (
                lambda q, k, v, tile: _causal(q, k, v, tile)[: len(q) // tile * tile]
            ),
            "the last rows are still zero. The last tile may be shorter than `tile`.": (
                lambda q, k, v, tile: (
                    _causal(q, k, v, tile) * (np.arange(len(q)) < len(q) // tile * tile)[:, None]
                )
            ),
        },
    ),
    Exercise(
        name="quantise_groups",
        inputs=_parameters,
        expected=_quantised(),
        mistakes={
            "your scale comes from the highest number. A negative one may be larger in size.": (
                _quantised(size=lambda rows: rows.max(axis=1, keepdims=True))
            ),
            "you take np.abs after the maximum. Take it before.": _quantised(
                size=lambda rows: np.abs(rows.max(axis=1, keepdims=True))
            ),
            "you use one scale for all of x. Each group has its own.": _quantised(
                size=lambda rows: np.abs(rows).max()
            ),
            "you find a scale for each column. A group is a row.": _quantised(
                size=lambda rows: np.abs(rows).max(axis=0, keepdims=True)
            ),
            "your largest code is one too large. With 4 bits it is 7, not 8.": _quantised(
                largest=lambda bits: 2 ** (bits - 1)
            ),
            "your codes need one bit too many. Half of the patterns go to negative numbers.": (
                _quantised(largest=lambda bits: 2**bits - 1)
            ),
            "your largest code is always 7. It depends on `bits`.": _quantised(
                largest=lambda bits: 7
            ),
            "the codes are not whole numbers. Round them.": _quantised(whole=lambda x: x),
            "you return the numbers as they would be restored. Return the codes.": _quantised(
                result=lambda codes, scales: (codes * scales, scales)
            ),
            "your scales are upside down. A code times its scale should give the number back.": (
                _quantised(result=lambda codes, scales: (codes, 1 / scales))
            ),
            "the scales have lost an axis. Use keepdims=True.": _quantised(
                result=lambda codes, scales: (codes, scales[:, 0])
            ),
            "you cut off the fractions, as astype does. Round to the nearest code first.": (
                _quantised(whole=np.trunc)
            ),
            "you round down. Round to the nearest code.": _quantised(whole=np.floor),
        },
    ),
    Exercise(
        name="pack_codes",
        inputs=_codes,
        expected=_packed(),
        obstacle=_wider_than_bytes,
        mistakes={
            "the two halves of each byte are swapped. The first code goes in the upper half.": (
                _packed(high=1, low=16)
            ),
            "the codes are still negative when you join them. Add 8 first.": _packed(offset=0),
            "negative codes spill into the other half of the byte. Add 8 first.": (
                lambda codes: _packed(offset=0)(codes) % 256
            ),
            "you add 7 to each code. Add 8.": _packed(offset=7),
            "you multiply by 4. Moving up by four bits multiplies by 16.": _packed(high=4),
            "you multiply by 8, which moves a code up by three bits. It must move by four.": (
                _packed(high=8)
            ),
            "an int8 stops at 127, so your larger bytes have turned negative. Convert to np.uint8 "
            "after adding 8.": lambda codes: _packed()(codes).astype(np.int8),
            "you pair the first half of the codes with the second half. Pair neighbours.": (
                lambda codes: _packed()(codes.reshape(2, -1).T.ravel())
            ),
            "`<<` binds less tightly than `+`. Put brackets round the shift.": lambda codes: (
                (codes[::2] + 8).astype(np.uint8) << (codes[1::2] + 12).astype(np.uint8)
            ),
            "each code still has a byte to itself. Join them in pairs.": lambda codes: codes + 8,
        },
    ),
    Exercise(
        name="keep_from_draft",
        inputs=_draft,
        expected=_kept(lambda guesses, choices, n: choices[: n + 1]),
        mistakes={
            "you keep the right guesses only. The model's own choice after them is sound too.": (
                _kept(lambda guesses, choices, n: guesses[:n])
            ),
            "when no guess is wrong, the last row gives one more token. Keep it.": _kept(
                lambda guesses, choices, n: choices[: min(n + 1, len(guesses))]
            ),
            "you keep the first wrong guess. Put the model's choice in its place.": _kept(
                lambda guesses, choices, n: [*guesses, choices[-1]][: n + 1]
            ),
            "you keep every row's choice. The rows after a wrong guess continue a text that the "
            "model would not have written.": _kept(lambda guesses, choices, n: choices),
            "you keep guesses that come after a wrong one. Stop at the first.": _kept(
                lambda guesses, choices, n: [*(m := _matches(guesses, choices)), choices[len(m)]]
            ),
            "you count all the guesses that match. Count only those before the first wrong one.": (
                _kept(lambda guesses, choices, n: choices[: len(_matches(guesses, choices)) + 1])
            ),
            "your last token always comes from the last row. After a wrong guess, take it from "
            "that guess's row.": _kept(lambda guesses, choices, n: [*guesses[:n], choices[-1]]),
            "you compare each guess with the row after its own. Row 0 judges the first guess.": (
                _kept(lambda guesses, choices, n: choices[: _n_right(guesses, choices[1:]) + 1])
            ),
            "that is the number of right guesses. Return the ids.": _kept(
                lambda guesses, choices, n: n
            ),
        },
    ),
]
