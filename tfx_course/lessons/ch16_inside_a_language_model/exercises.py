"""The exercises of chapter 16, on the logit lens and induction heads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfx_course.lessons.reference import attention, layer_norm, normal, softmax, turn
from tfx_lib._support.types import Array
from tfx_lib.exercises.exercise import Exercise, Inputs

_OWN, _BEFORE, _ANSWER = range(3)  # the slots of the stream that a wired head works on


def _rms(x: Array, axis: int | None = -1) -> Any:
    return np.sqrt((x**2).mean(axis, keepdims=True) + 1e-5)


def _gain(rng: np.random.Generator, model_dim: int) -> Array:
    return rng.uniform(0.3, 2.5, model_dim).round(1)


def _stream_and_table(rng: np.random.Generator) -> Inputs:
    growth = np.array([1, 3, 8])[:, None, None]
    stream = (normal(rng, 3, 2 + 2 * turn(rng, 2), 5) + 0.5) * growth
    return {"stream": stream, "gain": _gain(rng, 5), "table": normal(rng, 7, 5)}


def _lens(norm: Callable[[Array], Array] = lambda x: x / _rms(x)) -> Callable[..., Array]:
    return lambda stream, gain, table: (norm(stream) * gain) @ table.T


def _guesses_on_repeats(rng: np.random.Generator) -> Inputs:
    """About 60% of the guesses are the next token, and the logits are never far apart."""
    n = 4 + turn(rng, 2)
    ids = np.tile([rng.permutation(7)[:n] for _row in range(3)], 2)
    right = rng.random(ids.shape) < 0.6
    guesses = np.where(right, np.roll(ids, -1, axis=1), rng.integers(7, size=ids.shape))
    return {"logits": rng.random((*ids.shape, 7)).round(1) + 2 * np.eye(7)[guesses], "ids": ids}


def _hits(logits: Array, ids: Array, start: int | None = None, early: int = 0) -> Array:
    start = ids.shape[1] // 2 - early if start is None else start
    return np.asarray(logits[:, start:-1].argmax(-1) == ids[:, start + 1 :])


def _second_copy(array: Array, skip: int = 0) -> Array:
    return array[:, array.shape[1] // 2 + skip :]


def _wiring(
    n_vocab: int,
    query: int = _OWN,
    key: int = _BEFORE,
    value: int = _OWN,
    output: int = _ANSWER,
    length: float = 100,
    loudness: float = 1,
) -> tuple[Array, ...]:
    slot = np.split(np.eye(3 * n_vocab), 3, axis=1)
    return length * slot[query], slot[key], slot[value], loudness * slot[output].T


def _wired(**changes: Any) -> Callable[[int], tuple[Array, ...]]:
    return lambda n_vocab: _wiring(n_vocab, **changes)


def _what_the_head_does(matrices: Any, n_vocab: int) -> str:
    """Many matrices do the job, so they are compared by where they look and what they write."""
    wq, wk, wv, wo = (np.asarray(matrix, dtype=float) for matrix in matrices)
    if {m.ndim for m in (wq, wk, wv, wo)} != {2} or {len(wq), len(wk), len(wv)} != {3 * n_vocab}:
        return "rows"
    if wq.shape != wk.shape:
        return "depths"
    if wo.shape != wv.shape[::-1]:
        return "wo"
    if not all(np.isfinite(m).all() for m in (wq, wk, wv, wo)):
        return "not finite"
    rng = np.random.default_rng(0)  # each text has every token once, then again in a new order
    ids = np.array([[*rng.permutation(n_vocab), *rng.permutation(n_vocab)] for _text in range(40)])
    own = np.eye(n_vocab)[ids]
    before = np.pad(own[:, :-1], [(0, 0), (1, 0), (0, 0)])
    x = np.concatenate([own, before, 0 * own], axis=-1)
    heads, weights = attention(x @ wq, x @ wk, x @ wv, np.tri(2 * n_vocab, dtype=bool))
    weights, written = weights[:, n_vocab:], (heads @ wo)[:, n_vocab:]

    def favourite_matches(query: Array, key: Array) -> bool:
        read = np.take_along_axis(key, weights.argmax(-1)[..., None], axis=1)
        return np.array_equal(query[:, n_vocab:], read)

    if np.ptp(weights[:, -1], axis=-1).max() < 1e-6:
        return "even"
    pairs = {"induction": (own, before), "same": (own, own), "swapped": (before, own)}
    pairs["both before"] = before, before
    look = next((name for name, pair in pairs.items() if favourite_matches(*pair)), "elsewhere")
    if look != "induction":
        return look
    if weights.max(-1).min() < 0.99:
        return "blurred"
    return _what_is_written(written, weights @ own, own[:, n_vocab:])


def _what_is_written(written: Array, follower: Array, own: Array) -> str:
    others, answer = np.split(written, [2 * own.shape[-1]], axis=-1)
    if np.abs(written).max() < 1e-6:
        return "nothing"
    if np.abs(others).max() > 0.02:
        return "other slots"
    if np.allclose(answer, follower, atol=0.02):
        return "copied"
    if (answer.argmax(-1) == follower.argmax(-1)).all():
        return "wrong size"
    return "own token" if (answer.argmax(-1) == own.argmax(-1)).all() else "scrambled"


def _text_with_repeats(rng: np.random.Generator) -> Inputs:
    """Three kinds of token, so that some come three times. One stands twice in a row."""
    ids = rng.choice(rng.permutation(9)[:3], 7 + turn(rng, 2))
    twice = rng.integers(1, 5)
    ids[twice + 1] = ids[twice]
    return {"ids": ids}


def _matches(ids: Array, shift: int = 1) -> Array:
    """True at (query, key) if the query's token stands `shift` places before the key."""
    return (ids[:, None] == ids) @ np.eye(len(ids), k=shift, dtype=bool)


def _induction_keys(ids: Array) -> Array:
    return np.tril(_matches(ids))


def _first_in_each_row(marks: Array) -> Array:
    return np.asarray(marks & (marks.cumsum(axis=1) == 1))


def _writes_and_rivals(rng: np.random.Generator) -> Inputs:
    writes = normal(rng, 3 + 2 * turn(rng, 2), 4) + 0.5
    right, rival = normal(rng, 2, 4)
    return {"writes": writes, "gain": _gain(rng, 4), "right": right, "rival": rival}


def _parts(
    divisor: Callable[[Array], Any] = lambda writes: _rms(writes.sum(axis=0)),
) -> Callable[..., Array]:
    return lambda writes, gain, right, rival: (writes / divisor(writes) * gain) @ (right - rival)


EXERCISES = [
    Exercise(
        name="stream_from_writes",
        inputs=lambda rng: {"writes": normal(rng, 5 + 2 * turn(rng, 2), 2, 6)},
        expected=lambda writes: writes.cumsum(axis=0)[::2],
        mistakes={
            "you return the stream after every sublayer. Keep it only after each whole layer.": (
                lambda writes: writes.cumsum(axis=0)
            ),
            "the first entry is missing: the embedding alone, before any layer.": (
                lambda writes: writes.cumsum(axis=0)[2::2]
            ),
            "you read the stream after each attention. A layer ends with its feed-forward "
            "network.": lambda writes: writes.cumsum(axis=0)[1::2],
            "attention's writes are left out. Add everything up first, and pick entries after.": (
                lambda writes: writes[::2].cumsum(axis=0)
            ),
            "those are single writes. The stream is the sum of all the writes so far.": (
                lambda writes: writes[::2]
            ),
            "each entry holds one layer's writes only. The earlier ones stay in the stream.": (
                lambda writes: np.concatenate([writes[:1], writes[1::2] + writes[2::2]])
            ),
            "the embedding drops out of your sums. It stays in the stream to the end.": (
                lambda writes: np.concatenate([writes[:1], writes[1:].cumsum(axis=0)[1::2]])
            ),
            "that is the stream at the very end. Return it after every layer.": (
                lambda writes: writes.sum(axis=0)
            ),
            "you add up along the positions. Each position has a stream of its own.": (
                lambda writes: writes.cumsum(axis=1)[::2]
            ),
            "every entry is the final stream. `x += write` changes the array that is already in "
            "your list: use `x = x + write`.": (
                lambda writes: np.stack([writes.sum(axis=0)] * (len(writes) // 2 + 1))
            ),
        },
    ),
    Exercise(
        name="logit_lens",
        inputs=_stream_and_table,
        expected=_lens(),
        tolerance=0.02,  # logits are large, and so is a GPU's error in them
        mistakes={
            "the final norm is missing. The output layer never sees the stream without it.": (
                lambda stream, gain, table: stream @ table.T
            ),
            "you apply the gain, but do not divide by the root mean square.": _lens(lambda x: x),
            "the gain is missing. Multiply by it after dividing.": (
                lambda stream, gain, table: _lens()(stream, 1, table)
            ),
            "you apply the gain first. The root mean square is that of the stream itself.": (
                lambda stream, gain, table: _lens()(stream * gain, 1, table)
            ),
            "you subtract the mean, as layer normalisation does. RMSNorm does not.": _lens(
                layer_norm
            ),
            "you divide by the standard deviation. The root mean square subtracts no mean.": _lens(
                lambda x: x / x.std(axis=-1, keepdims=True)
            ),
            "you divide by the vector's length. Take the mean of the squares, not their sum.": (
                _lens(lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True))
            ),
            "you divide by the mean square. Take its root.": _lens(lambda x: x / _rms(x) ** 2),
            "you take one root mean square of the whole array. Each vector has its own.": _lens(
                lambda x: x / _rms(x, None)
            ),
            "you divide every layer by the last one's root mean square. Each has its own.": _lens(
                lambda x: x / _rms(x[-1])
            ),
            "those are probabilities. Return the logits, before the softmax.": (
                lambda **lens: softmax(_lens()(**lens))
            ),
            "those are the last layer's logits. Return those of every layer.": (
                lambda **lens: _lens()(**lens)[-1]
            ),
        },
    ),
    Exercise(
        name="share_copied",
        inputs=_guesses_on_repeats,
        expected=lambda logits, ids: _hits(logits, ids).mean(),
        mistakes={
            "you count the guess of the second copy's first token. Nothing before it shows that "
            "a repeat is coming.": lambda logits, ids: _hits(logits, ids, early=1).mean(),
            "you leave out the guess of the second copy's second token, which can be copied.": (
                lambda logits, ids: _hits(logits, ids, early=-1).mean()
            ),
            "you score the first copy too, where there is nothing to copy from.": (
                lambda logits, ids: _hits(logits, ids, start=0).mean()
            ),
            "you compare each guess with the token at its own position. It is a guess of the "
            "next one.": lambda logits, ids: _second_copy(logits.argmax(-1) == ids, 1).mean(),
            "you compare each guess with the token at its own position, and not with the next.": (
                lambda logits, ids: _second_copy(logits.argmax(-1) == ids).mean()
            ),
            "you score the last position's guess too. The text has no token to compare it with.": (
                lambda logits, ids: _second_copy(logits.argmax(-1) == np.roll(ids, -1, 1)).mean()
            ),
            "you divide by n guesses for each row. There are only n - 1.": (
                lambda logits, ids: _hits(logits, ids).sum() / (ids.size / 2)
            ),
            "that is the number of right guesses. Return their share.": (
                lambda logits, ids: _hits(logits, ids).sum()
            ),
            "that is a percentage. Return a share, from 0 to 1.": (
                lambda logits, ids: 100 * _hits(logits, ids).mean()
            ),
            "you return a share for each row. Return one for the whole batch.": (
                lambda logits, ids: _hits(logits, ids).mean(axis=1)
            ),
            "you count the rows that are right throughout. Count single tokens.": (
                lambda logits, ids: _hits(logits, ids).all(axis=1).mean()
            ),
        },
    ),
    Exercise(
        name="wired_induction_head",
        inputs=lambda rng: {"n_vocab": 4 + turn(rng, 3)},
        expected=_wiring,
        canonical=_what_the_head_does,
        mistakes={
            "your head looks at the same token as its own. It must look at the one after that: "
            "which slot of that position tells it apart?": _wired(key=_OWN),
            "your query asks for the previous token, and your key offers its own. Swap them.": (
                _wired(query=_BEFORE, key=_OWN)
            ),
            "your query is made from the previous token. It must ask about its own.": _wired(
                query=_BEFORE
            ),
            "every key gets the same weight. Does wq or wk read only the empty slot?": _wired(
                key=_ANSWER
            ),
            "some query gives most weight to a wrong key. A query and a key must match just when "
            "the query's own token is the key's previous one.": _wired(length=-100),
            "the right key wins, but with under 99% of the weight. Make the scores larger.": (
                _wired(length=1)
            ),
            "it looks in the right place, but writes nothing. Does wv read the empty slot?": (
                _wired(value=_ANSWER)
            ),
            "it looks in the right place, but writes the query's own token. The value must be "
            "the token that stands at the key.": _wired(value=_BEFORE),
            "it looks in the right place, but writes into the first two slots. wo must leave "
            "them alone.": _wired(output=_OWN),
            "the right token is the largest in the third slot, but it must be 1 and the others "
            "0. Only the scores need to be large.": _wired(loudness=100),
            "it looks in the right place, but another token comes out. Follow one token through "
            "wv and then wo.": _wired(loudness=-1),
            "wq, wk and wv must be matrices with a row for each of the 3 * n_vocab numbers.": (
                lambda n_vocab: (np.eye(n_vocab),) * 4
            ),
            "wq and wk need the same number of columns, since queries and keys share a depth.": (
                lambda n_vocab: (np.ones((3 * n_vocab, 1)), *_wiring(n_vocab)[1:])
            ),
            "wo leads from a value back to the stream, so its shape is that of wv reversed.": (
                lambda n_vocab: (*_wiring(n_vocab)[:3], _wiring(n_vocab)[3].T)
            ),
            "your matrices hold inf or NaN, which spoil the softmax. Finite numbers will do.": (
                _wired(length=np.inf)
            ),
        },
    ),
    Exercise(
        name="induction_keys",
        inputs=_text_with_repeats,
        expected=_induction_keys,
        mistakes={
            "you mark the earlier copies of the query's token. Mark the position after each.": (
                lambda ids: np.tril(_matches(ids, 0), -1)
            ),
            "you mark the keys that hold the query's token. Mark those that follow it.": (
                lambda ids: np.tril(_matches(ids, 0))
            ),
            "you mark the position before each copy. Shift the other way.": (
                lambda ids: np.tril(_matches(ids, -1))
            ),
            "you mark keys that come after the query. The look-ahead mask hides those.": _matches,
            "a query may be its own key, when a token stands twice in a row. Keep the diagonal.": (
                lambda ids: np.tril(_matches(ids), -1)
            ),
            "key 0 is marked, as if the text's last token came before it. No token does.": (
                lambda ids: np.tril(ids[:, None] == np.roll(ids, 1))
            ),
            "your rows are keys. Each row must be a query.": lambda ids: _induction_keys(ids).T,
            "you compare the token before the query with the key's. Compare the query's with the "
            "token before the key.": lambda ids: np.tril(_matches(ids).T),
            "you mark only the key after the token's first copy. Mark one after every copy.": (
                lambda ids: _first_in_each_row(_induction_keys(ids))
            ),
            "you mark only the key after the token's latest copy. Mark one after every copy.": (
                lambda ids: _first_in_each_row(_induction_keys(ids)[:, ::-1])[:, ::-1]
            ),
            "the column of key 0 is missing. Keep it, all False.": (
                lambda ids: _induction_keys(ids)[:, 1:]
            ),
        },
    ),
    Exercise(
        name="logit_attribution",
        inputs=_writes_and_rivals,
        expected=_parts(),
        tolerance=0.02,  # logits are large, and so is a GPU's error in them
        mistakes={
            "you normalise each write by itself, so the parts do not add up. Divide them all by "
            "the root mean square of their sum.": _parts(_rms),
            "you take the root mean square of all the writes' entries. Add the writes up first.": (
                _parts(lambda writes: _rms(writes, None))
            ),
            "you divide by the root mean square of the writes' mean. The stream is their sum.": (
                _parts(lambda writes: _rms(writes.mean(axis=0)))
            ),
            "you divide by the stream's length. Take the mean of the squares, not their sum.": (
                _parts(lambda writes: np.linalg.norm(writes.sum(axis=0)))
            ),
            "you do not divide by the stream's root mean square, as the final norm does.": _parts(
                lambda writes: 1
            ),
            "the gain is missing. It multiplies every write.": (
                lambda gain, **rest: _parts()(gain=1, **rest)
            ),
            "those are the parts of the right token's logit. Subtract the rival's.": (
                lambda rival, **rest: _parts()(rival=0, **rest)
            ),
            "the signs are reversed. A write that favours the right token is positive.": (
                lambda **all_: -_parts()(**all_)
            ),
            "that is the whole lead. Return each write's part of it.": (
                lambda **all_: _parts()(**all_).sum()
            ),
            "your parts sum to 1. They must sum to the lead itself.": (
                lambda **all_: _parts()(**all_) / _parts()(**all_).sum()
            ),
            "those are running totals. Return what each write adds.": (
                lambda **all_: _parts()(**all_).cumsum()
            ),
            "those are the steps between readings of the logit lens, whose divisor changes with "
            "each write. Use the final stream's for all.": (
                lambda writes, **rest: np.diff(
                    _parts(_rms)(writes.cumsum(axis=0), **rest), prepend=0
                )
            ),
        },
    ),
]
