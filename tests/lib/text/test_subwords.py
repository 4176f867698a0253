import itertools
import random

from tests.lib.text.test_pairs import PAIRS
from tfx_lib.text.subwords import learn_subwords


def test_subwords_give_back_the_text_and_put_the_targets_first():
    pairs = [*PAIRS, ("<EOS> 1", "a <PAD> नमस्ते 👩‍🎨")]
    vocabulary, n_output = learn_subwords(pairs)
    encoded = [vocabulary.encode(target) for _, target in pairs]
    assert [vocabulary.decode(ids) for ids in encoded] == [target for _, target in pairs]
    assert set(itertools.chain(*encoded)) == set(range(3, n_output))
    assert len(vocabulary.encode("is the")) < len("is the")
    assert learn_subwords(pairs[::-1])[0].merges == vocabulary.merges
    assert vocabulary.decode(vocabulary.encode("的龘")) == "的<UNK>"
    assert vocabulary.unknown("的龘") == ["龘"]


def test_random_strings_and_numbers_stay_as_characters():
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcd", k=8)) for _ in range(500)]
    pairs = [(text, text[::-1]) for text in texts] + [(f"{i}+11", f"{i + 11}") for i in range(99)]
    assert learn_subwords(pairs)[0].merges == []


def test_each_symbol_of_a_closed_set_is_one_token_alone_or_in_a_run():
    rng, symbols = random.Random(0), ["TURN_LEFT", "GO_UP", "A12", "x-1"]
    pairs = [(f"{i} + 17", " ".join(rng.choices(symbols, k=1 + i % 9))) for i in range(300)]
    vocabulary, n_output = learn_subwords(pairs)
    assert n_output == 3 + len(symbols) and vocabulary.words == sorted(symbols)
    for _, target in pairs:
        ids = vocabulary.encode(target)
        assert len(ids) == len(target.split()) and vocabulary.decode(ids) == target
    assert vocabulary.decode(vocabulary.encode("GO_LEFT GO_UP")) == "GO_LEFT GO_UP"


def test_prose_has_no_whole_words():
    assert learn_subwords(PAIRS)[0].words == []


def test_text_without_spaces_is_merged_though_no_clause_recurs():
    rng = random.Random(0)
    noise = [chr(0x5000 + i) for i in range(60)]
    texts = ["".join([*rng.sample(noise, 2), "昨天", *rng.sample(noise, 2)]) for _ in range(300)]
    assert learn_subwords([(text, "a") for text in texts])[0].merges == [("昨", "天")]
