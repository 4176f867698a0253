"""The quick questions: assigned, graded, and exported for Moodle and Canvas."""

import json
import re
import zipfile
from xml.etree import ElementTree

import pytest

from tests.course.classroom.making import (
    CHAPTERS,
    cell,
    execute,
    grade,
    rows,
    run,
    signed,
    write_folder,
)
from tfx_course.chapters import notebooks
from tfx_course.classroom import assignment, quick_questions
from tfx_course.classroom.assigning.picking import pick
from tfx_course.classroom.platforms import quiz
from tfx_lib.classroom import forms


def from_moodle(data):
    """Each question's points and text, and each choice with its feedback and whether it scores."""
    return [
        (
            float(question.findtext("defaultgrade")),
            question.findtext("questiontext/text"),
            [
                (a.findtext("text"), a.findtext("feedback/text"), a.get("fraction") == "100")
                for a in question.findall("answer")
            ],
        )
        for question in ElementTree.fromstring(data).findall("question[@type='multichoice']")
    ]


def from_canvas(path):
    """The same, by way of the manifest and of QTI's conditions."""
    with zipfile.ZipFile(path) as package:
        manifest = ElementTree.fromstring(package.read("imsmanifest.xml"))
        file = manifest.find(".//{*}resource[@type='imsqti_xmlv1p2']/{*}file")
        root = ElementTree.fromstring(package.read(file.get("href")))
    found = []
    for item in root.findall(".//{*}item"):
        fields = {label.text: entry.text for label, entry in item.findall(".//{*}qtimetadatafield")}
        assert fields["question_type"] == "multiple_choice_question"
        choices = []
        for label in item.findall(".//{*}response_label"):
            conditions = item.findall(".//{*}respcondition")
            shows, *scores = (
                c for c in conditions if c.findtext(".//{*}varequal") == label.get("ident")
            )
            link = shows.find("{*}displayfeedback").get("linkrefid")
            feedback = item.findtext(f"{{*}}itemfeedback[@ident='{link}']//{{*}}mattext")
            right = [c.findtext("{*}setvar") for c in scores] == ["100"]
            choices.append((label.findtext(".//{*}mattext"), feedback, right))
        text = item.findtext("{*}presentation/{*}material/{*}mattext")
        found.append((float(fields["points_possible"]), text, choices))
    return found


@pytest.fixture(scope="module")
def every_question():
    return pick([path.stem.partition("-")[0] + ".quiz" for path in CHAPTERS])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_both_platforms_get_every_question_of_the_book(every_question, language, tmp_path):
    cells = [each for picked in every_question for each in picked.notebook.cells]
    sources = [each.source for each in cells if "question" in notebooks.tags(each)]
    worth = {number: 2.5 for picked in every_question for number in picked.numbers}
    write_folder(tmp_path, quiz.files('<b>&"\x01', every_question, language, worth))
    questions = from_moodle((tmp_path / "quiz/moodle.xml").read_bytes())
    assert questions == from_canvas(tmp_path / "quiz/canvas.zip")
    for (points, text, choices), source in zip(questions, sources, strict=True):
        marked = [word == "Right" for word in re.findall(r"\*\*(Right|No)\.\*\*", source)]
        assert [right for _, _, right in choices] == marked and points == 2.5
        assert bool(re.search("[一-鿿]", text)) == (language == "zh")
        said = text + "".join(choice + feedback for choice, feedback, _ in choices)
        assert not re.search(r"\*\*|`|\$|summary>|<p>。", said)
    assert r"\(-\infty\)" in (tmp_path / "quiz/moodle.xml").read_text("utf-8")


def test_a_question_needs_one_right_choice():
    with pytest.raises(ValueError, match=r"3\.Q1 needs just one choice"):
        quick_questions.read(
            "3.Q1", "**Why?**\n\n<details><summary>So</summary>\n\n**No.** No.</details>"
        )


@pytest.mark.slow
def test_quick_questions_are_assigned_and_graded(tmp_path, capsys):
    hw = tmp_path / "hw"
    assert run("assign", "18.quiz", "--points", "18.q2=2", "--out", hw).exit_code == 0
    assert [q[0] for q in from_canvas(hw / "quiz/canvas.zip")] == [1, 2, 1]
    (sheet,) = assignment.load(hw)
    (path,) = (hw / "release").iterdir()
    (picked,) = pick(["18.quiz"])
    files = {}
    for name in ("right", "wrong"):
        notebook = files[f"{name}.ipynb"] = signed(json.loads(path.read_bytes()), name)
        for task, question in zip(sheet.tasks, picked.parts, strict=True):
            statement = "".join(cell(notebook, "statement", task)["source"])
            assert not any(
                reason[:30] in " ".join(statement.split()) for reason in question.reasons
            )
            choice = question.choices[question.right - (name == "wrong")]
            letter = re.search(rf"(?m)^\*\*(\w)\.\*\* {re.escape(choice)}$", statement)[1]
            cell(notebook, "answer", task)["source"] = f"{task.answer} = {letter.lower()!r}"
        execute(notebook)
        assert capsys.readouterr().out.count("Recorded, not checked") == 2 * len(sheet.tasks)
    grade(hw, write_folder(tmp_path / "in", files))
    table, first = rows(hw), picked.parts[0]
    assert (table["right"]["total"], table["wrong"]["total"]) == ("4", "0")
    assert first.reasons[first.right - 1] in table["wrong"]["notes"]


@pytest.mark.parametrize(
    ("typed", "letter"),
    [
        *((text, "B") for text in ["b", " B ", "B.", "(B)", "Ｂ", "（Ｂ）", "b)", "**B.**", ["B"]]),
        *((text, "B") for text in ["B. The keys", "Answer: b", "答案：B", "选B", "B。"]),
        *((text, None) for text in ["", "AB", "A or B", "A, B", "A. B.", "keys", 2, ["A", "B"]]),
    ],
)
def test_a_letter_is_read_as_people_type_it(typed, letter):
    assert forms.letter(typed) == letter


@pytest.mark.slow
def test_a_choice_counts_as_it_is_labelled_and_another_order_is_held_back(tmp_path, capsys):
    def answered(seed, form):
        if not (tmp_path / str(seed)).exists():
            assert (
                run("assign", "3.Q1", "--seed", seed, "--out", tmp_path / str(seed)).exit_code == 0
            )
        book = json.loads((tmp_path / f"{seed}/key/03-masking.ipynb").read_bytes())
        answer = cell(book, "answer", assignment.load(tmp_path / str(seed))[0].tasks[0])
        answer["source"] = re.sub(r'"([A-H])"', form, "".join(answer["source"]))
        return book

    books = {"dot": answered(1, r'"\1."'), "z": answered(1, '"Z"'), "other": answered(3, r'"\1"')}
    execute(books["z"])
    assert "give one of the letters A, B, C" in capsys.readouterr().out
    grade(tmp_path / "1", write_folder(tmp_path / "in", {f"{n}.ipynb": books[n] for n in books}))
    table = rows(tmp_path / "1")
    assert {name: table[name]["total"] for name in table} == {"dot": "1", "z": "0", "other": ""}
    assert table["other"]["notes"].startswith("Exercise 3.Q1: Held back")
