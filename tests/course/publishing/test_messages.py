"""The Chinese phrasebooks are complete and current, and the test of that notices each fault."""

import polib
import pytest

from scripts.translating import faults, messages
from tfx_course import lessons
from tfx_lib.editions import phrasebook
from tfx_lib.editions.phrasebook import COMMON, Phrasebook, path_of

ENGLISH = "Divide `scores` by $\\sqrt{d_k}$, as in [chapter 1](01.ipynb)."
CHINESE = "像[第 1 章](01.ipynb)那样，把 `scores` 除以 $\\sqrt{d_k}$。"


@pytest.mark.parametrize("name", messages.names())
def test_every_message_has_a_current_translation(name):
    found = faults.in_phrasebook("zh", name)
    assert not found, f"{len(found)} faults; see docs/translating.md. The first: {found[0]}"


def test_every_phrasebook_has_a_page():
    assert {path.stem for path in path_of("zh", "").parent.glob("*.po")} <= {*messages.names()}


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("d_k", "d", "lacks $\\sqrt{d_k}$"),
        ("`scores`", "`分数`", "lacks `scores`"),
        ("01.ipynb", "02.ipynb", "lacks (01.ipynb)"),
        ("那样", "`q` 那样", "adds `q`"),
        ("那样", "**那样", "stray"),
        ("像", "1. 像", "list"),
    ],
)
def test_a_changed_formula_code_span_link_or_mark_is_a_fault(old, new, fault):
    assert faults.in_message("text", ENGLISH, CHINESE) == []
    assert fault in " ".join(faults.in_message("text", ENGLISH, CHINESE.replace(old, new)))


def test_a_label_keeps_its_numbers_and_fits():
    assert faults.in_message("label", "head {1}", "头 {1}") == []
    for label, fault in [("头", "lacks {1}"), ("头\n{1}", "lines"), ("多头注意力的头 {1}", "wide")]:
        assert fault in faults.in_message("label", "head {1}", label)[0]


def test_an_edit_leaves_a_translation_outdated_until_it_is_reviewed(tmp_path, monkeypatch):
    path, keys = tmp_path / "page.po", [("text", ENGLISH)]
    for module in (faults, messages, phrasebook):
        monkeypatch.setattr(module, "path_of", lambda *_: path)
    monkeypatch.setattr(messages, "english", lambda _: keys)

    def kinds():
        return [fault.partition(":")[0] for fault in faults.in_phrasebook("zh", "page")]

    def translate():
        entries = messages.update("zh", "page")
        entries[0].msgstr, entries[0].flags = CHINESE, []
        entries.save(path)

    assert kinds() == ["missing"]
    translate()
    assert kinds() == [] and Phrasebook("zh").say("text", ENGLISH) == CHINESE

    edited = ENGLISH.replace("Divide", "Multiply")
    keys[0] = ("text", edited)
    assert kinds() == ["missing", "no longer in the English"]
    messages.update("zh", "page")
    (entry,) = polib.pofile(path)
    assert (entry.msgstr, entry.previous_msgid) == (CHINESE, ENGLISH)
    assert kinds() == ["outdated"] and Phrasebook("zh").say("text", edited) == edited
    translate()
    assert kinds() == []


def test_a_page_lists_its_prose_labels_alt_texts_and_diagnoses():
    kinds = {kind for kind, _ in messages.english("03-masking")}
    assert kinds == {"text", "label", "alt", "check", "site"}


def test_a_marked_message_is_in_the_phrasebook_of_its_folder():
    homes = {
        ("check", "Not yet: {1}"): "checks",
        ("check", "it holds none of these exercises"): "classroom",  # inside another message
        ("site", "Total: {1} of {2}"): "classroom",  # in a template
        ("site", "Open in Colab"): "shared",
    }
    for key, home in homes.items():
        assert [name for name in COMMON if key in messages.english(name)] == [home]


def test_a_message_marked_beside_an_exercise_is_its_chapters_alone(tmp_path, monkeypatch):
    (tmp_path / "why.py").write_text('def why():\n    return _("row {1} is " "empty.", 3)\n')
    folders = {"03-masking": tmp_path}
    monkeypatch.setattr(lessons, "folder_of", lambda chapter: folders.get(chapter, tmp_path / "no"))
    names = [*COMMON, "02-multi-head-attention", "03-masking"]
    key = ("check", "row {1} is empty.")
    assert [name for name in names if key in messages.english(name)] == ["03-masking"]
