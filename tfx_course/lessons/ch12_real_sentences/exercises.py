"""Chapter 12: leaks, merges, label smoothing, BLEU's precision and groups of pairs."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfx_lib._support.types import Array
from tfx_lib.editions import _
from tfx_lib.exercises.exercise import Exercise, Inputs

Pair = tuple[str, str]
Pairs = Sequence[Pair]


def _leak_inputs(rng: np.random.Generator) -> Inputs:
    s, t = (list(map(str, rng.permutation(list(side)))) for side in ("猫狗鱼鸟马牛羊", "ABCDEFG"))
    train = [(s[0], t[0]), (s[0], t[6]), (s[1], t[1]), (s[2], t[2])]
    held_out = [(s[0], t[0]), (s[1], t[3]), (s[3], t[2]), (s[6], t[0]), (s[4], t[4]), (s[5], t[4])]
    held_out.append((t[1], s[2]))  # known texts, but each on the other side
    return {"train": train, "held_out": [held_out[i] for i in rng.permutation(len(held_out))]}


def _leaks(train: Pairs, held_out: Pairs, sides: Sequence[int] = (0, 1)) -> list[bool]:
    return [any(pair[i] == known[i] for known in train for i in sides) for pair in held_out]


def _flags(result: Any, train: Pairs, held_out: Pairs) -> Any:
    """Pairs are not numbers, so a result made of them is compared by that fact alone."""
    return "pairs" if any(isinstance(entry, tuple) for entry in result) else result


def _merge_inputs(rng: np.random.Generator) -> Inputs:
    left, right, other = map(int, rng.permutation(np.arange(3, 10))[:3])
    right = left if rng.random() < 0.5 else right  # then two places can overlap
    runs = [[left, left, right, other], [left, right] * 2, [right, left, other], [10 + left, right]]
    ids = [i for run in rng.permutation(len(runs)) for i in runs[run]]
    ending = [[other], [other, left], [other, left, right]][rng.integers(3)]
    return {"ids": ids + ending, "pair": (left, right), "new_id": int(rng.integers(20, 30))}


def _merge(ids: list[int], pair: Any, new_id: int, times: int = 99, skip: int = 2) -> list[int]:
    merged, i = [], 0
    while i < len(ids):
        found = times > 0 and tuple(ids[i : i + 2]) == pair
        merged.append(new_id if found else ids[i])
        i, times = i + (skip if found else 1), times - found
    return merged


def _merge_either_way(ids: list[int], pair: Any, new_id: int) -> list[int]:
    if not ids:
        return []
    found = sorted(ids[:2]) == sorted(pair)
    return [new_id if found else ids[0], *_merge_either_way(ids[1 + found :], pair, new_id)]


def _merge_into(replacement: Callable[[Any, int], Sequence[int]]) -> Callable[..., list[int]]:
    return lambda ids, pair, new_id: [
        part
        for i in _merge(ids, pair, new_id)
        for part in (replacement(pair, new_id) if i == new_id else [i])
    ]


def _merge_as_text(ids: list[int], pair: Any, new_id: int) -> list[int]:
    text = " ".join(map(str, ids)).replace(f"{pair[0]} {pair[1]}", str(new_id))
    return [*map(int, text.split())]


def _without_last(ids: list[int], pair: Any, new_id: int) -> list[int]:
    merged = _merge(ids, pair, new_id)
    return merged if merged[-1] == new_id else merged[:-1]


def _changes_ids(answer: Any, inputs: Inputs) -> str | None:
    handed = copy.deepcopy(inputs)
    answer(*handed.values())
    return None if handed == inputs else _("you changed `ids` itself. Build a new list.")


def _smoothing_inputs(rng: np.random.Generator) -> Inputs:
    n_vocab, shape = int(rng.integers(5, 8)), (2, int(rng.integers(3, 5)))
    return {
        "labels": rng.integers(1, n_vocab, shape).astype(np.int32),
        "n_vocab": n_vocab,
        "smoothing": float(rng.choice([0.2, 0.3, 0.4])),
    }


def _soft(shares: Callable[[float, int], tuple[float, float]]) -> Callable[..., Array]:
    """`shares(smoothing, n_vocab)` is what the label gets, and what each other token gets."""
    return lambda labels, n_vocab, smoothing: np.where(
        labels[..., None] == np.arange(n_vocab), *shares(smoothing, n_vocab)
    )


def _every_label_everywhere(labels: Array, n_vocab: int, smoothing: float) -> Array:
    row = np.isin(np.arange(n_vocab), labels) * (1 - smoothing) + smoothing / n_vocab
    return np.broadcast_to(row, (*labels.shape, n_vocab))


def _precision_inputs(rng: np.random.Generator) -> Inputs:
    the, a, b, c, d, e = map(str, rng.permutation(["the", "dog", "park", "saw", "in", "your"]))
    output = [the] * int(rng.integers(4, 7)) + [a, b] + [c] * int(rng.integers(1, 3))
    target = [the] * int(rng.integers(2, 4)) + [a, a, b, d] + [e] * int(rng.integers(6))
    return {
        "output": [*map(str, rng.permutation(output))],
        "target": [*map(str, rng.permutation(target))],
    }


def _clipped(output: list[str], target: list[str]) -> int:
    return (Counter(output) & Counter(target)).total()


def _share(matches: Callable[[list[str], list[str]], int]) -> Callable[..., float]:
    return lambda output, target: matches(output, target) / len(output)


def _group_inputs(rng: np.random.Generator) -> Inputs:
    s, t = (
        [*map(str, rng.permutation([*side]))] for side in ("猫狗鱼鸟马牛羊猪鸡鸭", "ABCDEFGHIJ")
    )
    links = [(s[(i + 1) // 2], t[i // 2]) for i in range(9)]
    # In this order the chain's pieces meet late, so a few passes down the rows do not join them.
    chain = iter([links[i] for i in (0, 8, 6, 4, 2, 7, 5, 3, 1)])
    rest = iter([(s[5], t[5]), (s[6], t[6]), (s[7], t[7]), (s[5], t[8]), (s[8], t[7])])
    in_chain = [False, True, True, *rng.permutation([True] * 6 + [False] * 4), True]
    return {"pairs": [next(chain if linked else rest) for linked in in_chain]}


def _groups(pairs: Pairs, sides: Sequence[int] = (0, 1), steps: int = 99) -> Array:
    """For each row, the first row that `steps` links or fewer lead to."""
    linked = np.eye(len(pairs), dtype=bool)
    linked |= np.array([[any(a[i] == b[i] for i in sides) for b in pairs] for a in pairs])
    return np.linalg.matrix_power(linked, steps).argmax(axis=1)


def _grouping(result: Any, pairs: Pairs) -> Any:
    """A chain can be broken, or a group misnamed, in many ways: each kind is one result."""
    given, right = np.asarray(result, dtype=float), _groups(pairs)
    if given.shape != right.shape or (given == right).all():
        return result
    firsts = (given[:, None] == given).argmax(axis=1)
    if (firsts == right).all():
        return "misnamed"
    if (right[firsts] != right).any():
        return "joined"
    plain = any((firsts == _groups(pairs, sides)).all() for sides in ([0], [1], []))
    return firsts if plain else "broken"


EXERCISES = [
    Exercise(
        name="leaked_pairs",
        inputs=_leak_inputs,
        expected=_leaks,
        canonical=_flags,
        mistakes={
            "you flag a pair only if both of its sides are in training. One side is enough.": (
                lambda train, held_out: [pair in train for pair in held_out]
            ),
            "you look only at the sources. A known target leaks too.": (
                lambda train, held_out: _leaks(train, held_out, [0])
            ),
            "you look only at the targets. A known source leaks too.": (
                lambda train, held_out: _leaks(train, held_out, [1])
            ),
            "your answer is reversed: True must mean that the pair leaks.": (
                lambda train, held_out: np.logical_not(_leaks(train, held_out))
            ),
            "you mix the two sides. Look for a source among the sources only, and for a target "
            "among the targets.": lambda train, held_out: [
                any(text in known for known in train for text in pair) for pair in held_out
            ],
            "you find no leak at all. `train` holds pairs, so a lone text is never in it: take "
            "the pairs apart first.": lambda train, held_out: [False] * len(held_out),
            "you miss a target whose source has a second translation. A dict keeps one target for "
            "each source: use sets.": lambda train, held_out: _leaks(
                [*dict(train).items()], held_out
            ),
            "you compare each held-out pair with one training pair only. Any of them can leak.": (
                lambda train, held_out: [
                    _leaks([a], [b])[0] for a, b in zip(train, held_out, strict=False)
                ]
            ),
            "only the last training pair counts. Once a leak is found, keep it.": (
                lambda train, held_out: _leaks(train[-1:], held_out)
            ),
            "you answer for each training pair. Answer for each held-out pair.": (
                lambda train, held_out: _leaks(held_out, train)
            ),
            "you return pairs. Return True or False for each held-out pair, leaked or not.": (
                lambda train, held_out: held_out
            ),
            "you return the leaks' positions. Return True or False for each held-out pair.": (
                lambda train, held_out: np.flatnonzero(_leaks(train, held_out))
            ),
            "you return how many pairs leak. Return True or False for each held-out pair.": (
                lambda train, held_out: sum(_leaks(train, held_out))
            ),
        },
    ),
    Exercise(
        name="merge_pair",
        inputs=_merge_inputs,
        expected=_merge,
        obstacle=_changes_ids,
        mistakes={
            "you merge only the first place where the pair occurs.": (
                lambda ids, pair, new_id: _merge(ids, pair, new_id, times=1)
            ),
            "the pair's second id is still there after each merge. Move on by two.": (
                lambda ids, pair, new_id: _merge(ids, pair, new_id, skip=1)
            ),
            "the last id is lost: it starts no pair, but it belongs in the result.": _without_last,
            "the last id is added even when a merge has just used it up.": (
                lambda ids, pair, new_id: [*_without_last(ids, pair, new_id), ids[-1]]
            ),
            "the pair's second id stays behind, and the list's last id is lost. Use a while loop "
            "that reaches the end, and move on by two after a merge.": (
                lambda ids, pair, new_id: _merge(ids, pair, new_id, skip=1)[:-1]
            ),
            "nothing is merged. A list never equals a tuple: do you compare a slice with `pair`?": (
                lambda ids, pair, new_id: ids
            ),
            "you also merge the two ids in the opposite order.": _merge_either_way,
            "where one id comes three times running, you merge the last two. Work from the left.": (
                lambda ids, pair, new_id: _merge(ids[::-1], pair[::-1], new_id)[::-1]
            ),
            "you replace each of the two ids wherever it stands. Merge only neighbours.": (
                lambda ids, pair, new_id: [new_id if i in pair else i for i in ids]
            ),
            "you replace text, so an id also matches as part of a longer one.": _merge_as_text,
            "you write new_id twice. The two ids become one.": (
                _merge_into(lambda pair, new_id: [new_id, new_id])
            ),
            "the pair's first id is still there before each new_id.": (
                _merge_into(lambda pair, new_id: [pair[0], new_id])
            ),
            "the pair is gone, but new_id is not in its place.": _merge_into(lambda *given: []),
        },
    ),
    Exercise(
        name="smooth_labels",
        inputs=_smoothing_inputs,
        expected=_soft(lambda s, n: (1 - s + s / n, s / n)),
        mistakes={
            "your rows sum to less than 1: the right token gets its share of the smoothing too.": (
                _soft(lambda s, n: (1 - s, s / n))
            ),
            "every token gets the whole smoothing. Divide it among the n_vocab tokens.": (
                _soft(lambda s, n: (1, s))
            ),
            "each wrong token gets the whole smoothing. Divide it among all n_vocab tokens.": (
                _soft(lambda s, n: (1 - s, s))
            ),
            "your rows sum to more than 1: take from the right token what you hand out.": (
                _soft(lambda s, n: (1 + s / n, s / n))
            ),
            "you share among the wrong tokens only. Some libraries do, but here all n_vocab "
            "tokens get a share.": _soft(lambda s, n: (1 - s, s / (n - 1))),
            "every token gets a share, so divide by n_vocab, not by n_vocab - 1.": (
                _soft(lambda s, n: (1 - s + s / (n - 1), s / (n - 1)))
            ),
            "you take the share from the label, but hand it to nobody.": (
                _soft(lambda s, n: (1 - s, 0))
            ),
            "you take the share from every token, so the wrong ones fall below 0. Only the label "
            "gives.": _soft(lambda s, n: (1 - s + s / n, s / n - s)),
            "the label keeps `smoothing` and gives the rest away. It is the other way round.": (
                _soft(lambda s, n: (s + (1 - s) / n, (1 - s) / n))
            ),
            "you always hand out 0.1. Use `smoothing`.": _soft(
                lambda s, n: (0.9 + 0.1 / n, 0.1 / n)
            ),
            "you smooth the ids themselves. Turn each into a one-hot row first.": (
                lambda labels, n_vocab, smoothing: labels * (1 - smoothing) + smoothing / n_vocab
            ),
            "those are the one-hot labels, not yet smoothed.": _soft(lambda s, n: (1, 0)),
            "you add the shares and then rescale the row, which hands out less than `smoothing`. "
            "Take it from the label.": _soft(lambda s, n: ((1 + s / n) / (1 + s), s / n / (1 + s))),
            "every position has the labels of all positions: `[:, :, labels]` picks whole columns. "
            "Start from one-hot rows.": _every_label_everywhere,
        },
    ),
    Exercise(
        name="clipped_precision",
        inputs=_precision_inputs,
        expected=_share(_clipped),
        unrepaired=_share(lambda output, target: sum(word in target for word in output)),
        mistakes={
            "a word now counts once at most, even where the target has it twice.": (
                _share(lambda output, target: len(set(output) & set(target)))
            ),
            "you divide by the length of the target. Precision is a share of the output.": (
                lambda output, target: _clipped(output, target) / len(target)
            ),
            "you dropped the repeats from the output's length too, so repeating costs nothing.": (
                lambda output, target: len(set(output) & set(target)) / len(set(output))
            ),
            "you divide by the number of different words. Every word of the output counts.": (
                lambda output, target: _clipped(output, target) / len(set(output))
            ),
            "that is the number of matches. Divide it by the length of the output.": _clipped,
            "you count a word as often as the target has it, even if the output has it less often. "
            "Take the smaller count.": (
                _share(lambda output, target: sum(word in output for word in target))
            ),
            "you add a word's clipped count again for each copy of it. Visit each word once.": (
                _share(lambda o, t: sum(min(o.count(word), t.count(word)) for word in o))
            ),
            "you add a word's clipped count again for each copy in the target. Visit it once.": (
                _share(lambda o, t: sum(min(o.count(word), t.count(word)) for word in t))
            ),
            "you take the larger of a word's two counts. Clipping takes the smaller.": (
                _share(lambda o, t: sum(max(o.count(word), t.count(word)) for word in set(o)))
            ),
            "you compare the words place by place. A word may match anywhere in the target.": (
                _share(lambda output, target: sum(map(str.__eq__, output, target)))
            ),
            "a word counts once at most, even where the target has it twice, and you divide by "
            "the target's length, not the output's.": (
                lambda output, target: len(set(output) & set(target)) / len(target)
            ),
            "a word that comes too often now earns nothing. It should earn its count in the "
            "target.": (_share(lambda o, t: sum(o.count(word) <= t.count(word) for word in o))),
            "you cap the total. Cap each word at its own count in the target.": (
                _share(lambda o, t: min(sum(word in t for word in o), len(t)))
            ),
        },
    ),
    Exercise(
        name="linked_groups",
        inputs=_group_inputs,
        expected=_groups,
        canonical=_grouping,
        mistakes={
            "you link rows by their sources only. A shared target links them too.": (
                lambda pairs: _groups(pairs, [0])
            ),
            "you link rows by their targets only. A shared source links them too.": (
                lambda pairs: _groups(pairs, [1])
            ),
            "every row is alone in its group. One shared side is enough to link two rows.": (
                lambda pairs: _groups(pairs, [])
            ),
            "a long chain ends up in several groups. A late row can link two groups that already "
            "have numbers, and then all their rows need the same one.": (
                lambda pairs: _groups(pairs, steps=1)
            ),
            "your groups are right. Now give each the number of its first row, counting from 0.": (
                lambda pairs: _groups(pairs) + 1
            ),
            "you give one number to rows that no chain links.": lambda pairs: [0] * len(pairs),
        },
    ),
]
