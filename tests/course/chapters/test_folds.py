import pytest

from tfx_course.chapters import folds

HINT = "<details><summary>Hint</summary>\n\nThink.\n\n</details>"


def test_each_fold_has_its_place_summary_and_body():
    text = f"Task.\n\n{HINT}\n\nSo <DETAILS open>bare</DETAILS> too."
    hint, bare = folds.read(text)
    assert (text[hint.start : hint.end], hint.summary, hint.body) == (
        HINT,
        "Hint",
        "\n\nThink.\n\n",
    )
    assert (bare.summary, bare.body) == ("", "bare")
    assert folds.removed(text) == "Task.\n\nSo  too."


@pytest.mark.parametrize(
    "text",
    [
        f"```html\n{HINT}\n```",
        f"- ~~~\n  {HINT.splitlines()[0]}\n  ~~~",
        "Write `<details><summary>a</summary>` and ``</details>``.",
        r"Write \<details>.",
        f"<!-- {HINT} -->",
        "A stray </details> closes nothing.",
    ],
)
def test_a_tag_that_is_only_text_opens_no_fold(text):
    assert folds.removed(f"{text}\n\n{HINT}") == folds.unfolded(text) == text
    assert folds.summaries(f"{text}\n\n{HINT}") == ["Hint"]


def test_a_closing_tag_in_code_does_not_end_a_fold():
    assert folds.removed("Task.\n\n" + HINT.replace("Think.", "`</details>` secret")) == "Task."


def test_a_fold_within_a_fold_belongs_to_its_body():
    text = f"<details open><summary>Outer</summary>\n\n{HINT}\n\nAfter.\n\n</details>"
    (outer,) = folds.read(text)
    assert (outer.summary, outer.body.strip()) == ("Outer", f"{HINT}\n\nAfter.")
    assert folds.summaries(text) == ["Outer", "Hint"]
    assert folds.unfolded(text).split() == ["Think.", "After."]
    assert folds.read(f"<details>{HINT}</details>")[0].summary == ""


def test_an_indented_or_unclosed_fold_is_still_hidden():
    assert folds.removed("Task.\n\n<details>\n\nsecret\n\n    </details>\n\nOn.") == "Task.\n\nOn."
    assert folds.removed("Task.\n\n<details><summary>Hint</summary>\n\nsecret") == "Task."
