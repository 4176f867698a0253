import pytest

from tests.conftest import ROOT
from tfx_lib.text import dates
from tfx_lib.text.pairs import read_pairs
from tfx_lib.text.tokens import encode_pairs


def test_the_data_file_is_what_the_code_makes():
    made = "".join(f"{source}\t{target}\n" for source, target in dates.all_pairs())
    assert (ROOT / "data/dates.tsv").read_text() == made
    assert read_pairs(ROOT / "data/dates.tsv") == dates.all_pairs()


def test_the_split_is_fixed_and_shares_no_date():
    split = dates.split()
    assert list(map(len, split)) == [4000, 1000, 16915]
    assert len({source for part in split for source, _ in part}) == 21915
    assert split.held_out[0] == ("15-07-18", "18/Jul/2015")  # saved models rely on this order


def test_tokens_round_trip():
    sources, targets = encode_pairs([("98-02-26", "26/Feb/1998"), ("1", "2")], dates.VOCABULARY)
    assert [dates.VOCABULARY.tokens[i] for i in targets[0]][:5] == ["<GO>", "2", "6", "/", "Feb"]
    assert list(map(dates.VOCABULARY.decode, sources)) == ["98-02-26", "1"]
    assert list(map(dates.VOCABULARY.decode, targets)) == ["26/Feb/1998", "2"]


@pytest.mark.parametrize("text", ["9x", "<EOS>", "9\n"])
def test_a_character_outside_the_vocabulary_is_named(text):
    with pytest.raises(ValueError, match=r"the character '.+' is not in the vocabulary"):
        dates.VOCABULARY.encode(text)


@pytest.mark.parametrize(
    "typed", ["98-02-26", "1998-02-26", "98/2/26", "1998.2.26", "９８－０２－２６", " 98-2-26\r\n"]
)
def test_dates_as_people_type_them(typed):
    assert dates.normalise(typed) == "98-02-26"


@pytest.mark.parametrize("typed", ["1998年2月26日", "98年02月26号", "1998 年 2 月 26 日"])
def test_dates_as_chinese_writes_them(typed):
    assert dates.normalise(typed) == "98-02-26"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("98-02-30", "not a day in the calendar"),
        ("99-02-29", "not a day in the calendar"),
        ("98-13-01", "not a day in the calendar"),
        ("1974-12-31", "only the years 1975 to 2034"),
        ("2035-01-01", "only the years 1975 to 2034"),
        ("50-01-01", "only the years 1975 to 2034"),
        ("01/02/03", "could start with a day"),
        ("26-02-1998", "yy-mm-dd"),
        ("98-Feb-26", "the character 'F'"),
        ("", "yy-mm-dd"),
        ("9" * 5000, "yy-mm-dd"),
    ],
    ids=lambda value: value[:12],
)
def test_other_text_is_refused_with_the_cause(typed, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        dates.normalise(typed)
    assert len(str(refusal.value)) < 120
