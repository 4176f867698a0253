import itertools

import pytest

from tfx_lib.text.splitting import split_pairs


def test_linked_pairs_stay_together_whatever_their_order_or_spelling():
    pairs = [
        pair
        for i in range(300)
        for pair in [(f"甲{i}。", f"Tea {i}."), (f"乙{i}", f"tea  {i}!"), (f"乙{i}？", f"Cha {i}")]
    ]
    split = split_pairs(pairs + pairs[:5])
    numbers = [{source.strip("甲乙。？") for source, _ in part} for part in split]
    assert [len(part) for part in numbers] == [270, 15, 15]
    assert sorted(itertools.chain(*split)) == sorted(pairs)
    assert split_pairs(pairs[::-1]) == split


def test_answers_that_many_sources_share_do_not_link_them():
    split = split_pairs([(f"{a}+{b}", str(a + b)) for a in range(40) for b in range(40)])
    assert [len(part) for part in split] == [1440, 80, 80]
    assert len({target for _, target in split.held_out}) > 20


def test_strings_of_punctuation_are_told_apart():
    texts = ["".join(symbols) for symbols in itertools.product("()[]", repeat=4)]
    assert [len(part) for part in split_pairs([(t, t[::-1]) for t in texts])] == [232, 12, 12]


def test_too_few_pairs_are_refused():
    with pytest.raises(ValueError, match="2 pairs are too few"):
        split_pairs([("a", "b"), ("c", "d")])


def test_sources_with_many_translations_each_are_split():
    split = split_pairs([(f"source {s}", f"way {t} of {s}") for s in range(70) for t in range(9)])
    assert [len(part) for part in split] == [558, 36, 36]
    assert sum(len({source for source, _ in part}) for part in split) == 70
