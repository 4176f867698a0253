"""The slides of one lecture, from its chapter and its outline."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat

from tfx_course.chapters import notebooks, pages, prose
from tfx_course.classroom import quick_questions
from tfx_course.publishing.slides import pieces, trimming
from tfx_course.publishing.slides.outline import Entry
from tfx_lib.editions.phrasebook import Phrasebook

# An estimate for each kind of slide. An exercise takes the minutes that the chapter gives it.
MINUTES = {"formula": 3, "code": 3, "viewer": 4, "discussion": 4, "summary": 1, "closing": 1}
USUAL_MINUTES = 2


@dataclass
class Slide:
    """All its text is markdown."""

    kind: str
    title: str
    content: Any
    section: str = ""
    caption: str = ""
    printed: str = ""  # what its code prints, or an exercise's numbers
    notes: list[str] = field(default_factory=list)
    questions: list[quick_questions.Quick] = field(
        default_factory=list
    )  # whose wrong answers to expect
    minutes: int = 0

    def __post_init__(self) -> None:
        self.minutes = self.minutes or MINUTES.get(self.kind, USUAL_MINUTES)


def _shuffled(question: quick_questions.Quick) -> quick_questions.Quick:
    """In an order that gives the room no clue, the same in every build and language."""
    order = list(range(len(question.choices)))
    random.Random(question.source).shuffle(order)
    return question._replace(
        choices=[question.choices[i] for i in order],
        reasons=[question.reasons[i] for i in order],
        right=order.index(question.right),
    )


class Lecture:
    def __init__(self, chapter: Path, words: Phrasebook) -> None:
        self.words, self.name = words, chapter.name
        self.notebook = english = nbformat.v4.reads(chapter.read_text(encoding="utf-8"))
        if words.language != "en":
            self.notebook = nbformat.v4.reads(pages.translate(chapter, words))
        self.pieces = [piece for cell in self.notebook.cells for piece in pieces.of_cell(cell)]
        self.exercises = {e.number: e for e in notebooks.exercises_in(self.notebook)}
        asked = [cell.source for cell in english.cells if "question" in notebooks.tags(cell)]
        self.questions = {
            f"Q{n}": _shuffled(
                quick_questions.translated(quick_questions.read(f"Q{n}", source), words)
            )
            for n, source in enumerate(asked, 1)
        }

    def slides(self, entries: list[Entry]) -> list[Slide]:
        """The opening, the outline's slides, the polls that it has not placed, and the ending."""
        slides, placed = [self._opening()], {e.key for e in entries if e.kind == "poll"}
        for entry in entries:
            try:
                if entry.kind == "poll":
                    question = self._named(self.questions, entry)
                    slides[-1].questions.append(question)
                    slides.append(self._poll(question))
                elif entry.kind == "exercise":
                    slides.append(self._exercise(self._named(self.exercises, entry)))
                else:
                    slides.append(self._shown(entry))
            except ValueError as error:
                raise ValueError(f"{entry.place}: {error}") from None
        said: set[str] = set()
        for slide in slides:
            slide.notes = [note for note in slide.notes if note not in said] or slide.notes
            said.update(slide.notes)
        slides += [self._poll(q) for key, q in self.questions.items() if key not in placed]
        return slides + self._ending()

    def _named(self, known: dict[str, Any], entry: Entry) -> Any:
        if entry.key not in known:
            others = ", ".join(known)
            raise ValueError(f"{self.name} has no {entry.kind} {entry.key}, only {others}")
        return known[entry.key]

    def _of(self, cell: Any) -> list[pieces.Piece]:
        return [piece for piece in self.pieces if piece.cell == cell.id]

    def _opening(self) -> Slide:
        title, *text, _minutes = (piece.content for piece in self._of(self.notebook.cells[0]))
        asking = [p for p in text if re.search(r"[?？]\*\*|\*\*？", p)]
        shown = (asking or text)[0].replace("**？", "？**")  # Chinese has it outside the bold
        return Slide("opening", title.removeprefix("# "), prose.spaced(shown), notes=text)

    def _shown(self, entry: Entry) -> Slide:
        if all(cell.id != entry.key for cell in self.notebook.cells):
            raise ValueError(f"{self.name} has no cell {entry.key}")
        in_cell = {i: piece for i, piece in enumerate(self.pieces) if piece.cell == entry.key}
        places = [i for i, piece in in_cell.items() if piece.kind == entry.kind]
        by_number = {str(number): at for number, at in enumerate(places, 1)}
        at = by_number.get("1" if entry.kind in ("code", "output") else entry.which or "1")
        if at is None:
            raise ValueError(f"there is no such {entry.kind} in cell {entry.key}, or it is folded")
        content, printed = self.pieces[at].content, ""
        if entry.kind == "code":
            content = trimming.code(content, entry.which)
            if not entry.which:
                printed = "".join(p.content for p in in_cell.values() if p.kind == "output")
        elif entry.kind == "output":
            content = trimming.output(content, entry.which)
        elif entry.kind == "formula":
            content = trimming.formula(content)
        return Slide(
            entry.kind,
            prose.translate(entry.headline, self.words),
            content,
            section=pieces.section_of(self.pieces, at),
            caption=prose.translate(entry.caption, self.words),
            printed=printed,
            notes=pieces.prose_around(self.pieces, at),
        )

    def _poll(self, question: quick_questions.Quick) -> Slide:
        section = self.words.say("text", "Quick questions")
        return Slide("poll", question.text, question, section, questions=[question])

    def _exercise(self, cells: notebooks.ExerciseCells) -> Slide:
        heading, effort, *task = (piece.content for piece in self._of(cells.statement))
        given = self._of(cells.given) if cells.given else []
        return Slide(
            "exercise",
            heading.lstrip("# "),
            "\n\n".join(task),
            section=effort.strip("*"),
            printed="".join(piece.content for piece in given if piece.kind == "output"),
            minutes=int(re.findall(r"\d+", effort)[-1]),
        )

    def _under(self, title: str) -> list[pieces.Piece]:
        """The pieces of a section that every chapter has."""
        title = self.words.say("text", title)
        return [
            piece
            for at, piece in enumerate(self.pieces)
            if piece.kind != "heading" and pieces.section_of(self.pieces, at) == title
        ]

    def _ending(self) -> list[Slide]:
        slides = []
        for cell in self.notebook.cells:
            if "open-question" in notebooks.tags(cell):
                heading, *text = (piece.content for piece in self._of(cell))
                slides.append(Slide("discussion", heading.lstrip("# "), trimming.sentences(text)))
        summary = self._under("Summary")
        tables = [piece.content for piece in summary if piece.kind == "table"]
        text = [piece.content for piece in summary if piece.kind == "prose"]
        title = self.words.say("text", "Summary")
        if tables:
            slides.append(Slide("table", title, tables[0], notes=text))
        else:
            halves = trimming.halves(text)
            for n, half in enumerate(halves, 1):
                numbered = f"{title} ({n}/2)" if halves[1:] else title
                slides.append(Slide("summary", numbered, trimming.sentences(half), notes=half))
        titles = [(e.number, e.title) for e in self.exercises.values()]
        ahead = [piece.content for piece in self._under("Next")]
        return [*slides, Slide("closing", "", titles, notes=ahead)]
