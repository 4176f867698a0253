"""From the words after `tfx-lib assign` to the exercises, questions and text that they name."""

import re
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from tfx_course import lessons
from tfx_course.chapters import folds, notebooks
from tfx_course.chapters.notebooks import ExerciseCells, tags
from tfx_course.classroom import quick_questions
from tfx_course.classroom.labels import STATEMENT
from tfx_course.classroom.quick_questions import Quick

# An instructor's check names an Exercise object, where the book's has a string.
_OBJECT_CHECK = re.compile(r"^check\(\s*(\w+)\s*,", re.MULTILINE)
_MODEL_ANSWER = "One way to think about it"
_KNOWN = {"setup", "imports", "definition", "given", "exercise", "check", "solution", "explanation"}


class Question(NamedTuple):
    """A question that is answered in words. Its explanation is for the key."""

    number: str
    title: str
    text: str
    explanation: str


Part = ExerciseCells | Question | Quick | str  # a string is the instructor's own text


class Picked(NamedTuple):
    """One notebook's share of an assignment."""

    path: Path
    notebook: NotebookNode
    title: str
    parts: list[Part]
    left_out: list[int]  # the positions of an instructor's code cells that have no tag

    def tagged(self, tag: str) -> list[str]:
        return [cell.source for cell in self.notebook.cells if tag in tags(cell)]

    @property
    def is_chapter(self) -> bool:
        return _is_chapter(self.path)

    @property
    def numbers(self) -> list[str]:
        return [part.number for part in self.parts if not isinstance(part, str)]


def pick(words: list[str]) -> list[Picked]:
    """Each word is a chapter (2, capstone), a part of one (2.3, 2.Q, 2.Q1, 2.quiz) or a path."""
    opened: dict[Path, Picked] = {}
    wanted: set[tuple[Path, str]] = set()
    for word in words:
        own = word.lower().endswith(".ipynb")
        path = Path(word).resolve() if own else _chapter(word)
        if path not in opened:
            opened[path] = _open(path, own)
        numbers = opened[path].numbers
        if not own and "." not in word:
            numbers = [number for number in numbers if ".Q" not in number]
        elif not own and word.lower().partition(".")[2] == "quiz":
            numbers = [part.number for part in opened[path].parts if isinstance(part, Quick)]
        elif not own:
            if word.upper() not in numbers:
                raise ValueError(
                    f"there is no exercise {word}; its chapter has {' '.join(numbers)}"
                )
            numbers = [word.upper()]
        wanted |= {(path, number) for number in numbers}
    picks = [
        whole._replace(
            parts=[p for p in whole.parts if isinstance(p, str) or (path, p.number) in wanted]
        )
        for path, whole in opened.items()
    ]
    if not wanted:
        raise ValueError(f"{picks[0].path.name} has no cell tagged 'exercise' or 'written'")
    _refuse_repeats("exercises have the number", [n for p in picks for n in p.numbers])
    _refuse_repeats("notebooks have the name", [p.path.name.lower() for p in picks])
    return picks


def _chapter(word: str) -> Path:
    chapters = {
        path.stem.partition("-")[0].removeprefix("0"): notebooks.chapter_path(path.stem)
        for path in lessons.blank_paths()
        if path.stem[0].isdigit() or path.stem == "capstone"
    }
    key = re.sub(r"^0+(?=\d)", "", word.lower().partition(".")[0])
    if path := chapters.get("capstone" if key == "c" else key):
        return path
    raise ValueError(f"there is no chapter {word}; the chapters are {' '.join(chapters)}")


def _is_chapter(path: Path) -> bool:
    chapters = (notebooks.chapter_path(blank.stem) for blank in lessons.blank_paths())
    return path.resolve() in map(Path.resolve, chapters)


def _read(path: Path) -> NotebookNode:
    if _is_chapter(path):  # even when it is named by its path, it may hold saved answers
        return notebooks.blank(path.stem)
    if not path.is_file():
        raise FileNotFoundError(f"there is no notebook {path}")
    try:
        return notebooks.read(path)
    except Exception as error:  # nbformat raises many kinds
        raise ValueError(f"{path.name} is not a notebook: {error}") from None


def _open(path: Path, own: bool) -> Picked:
    notebook = _read(path)
    title = f"# {path.stem}"
    headed = []
    for first in notebook.cells[:1]:
        if first.cell_type == "markdown" and first.source.startswith("# "):
            title, _, first.source = first.source.partition("\n")
            headed = [f"#{title}"]
    try:
        if own:
            picked = Picked(path, notebook, title, *_own_parts(notebook.cells))
            return picked if picked.numbers else picked._replace(parts=[*headed, *picked.parts])
        exercises = notebooks.exercises_in(notebook)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    parts: list[Part] = [*exercises]
    for exercise in exercises[:1]:
        number = exercise.number.partition(".")[0] + ".Q"
        asked = [cell.source for cell in notebook.cells if "question" in tags(cell)]
        parts += [quick_questions.read(f"{number}{n}", source) for n, source in enumerate(asked, 1)]
        parts += [_question(c.source, number) for c in notebook.cells if "open-question" in tags(c)]
    return Picked(path, notebook, title, parts, [])


def _own_parts(cells: list[NotebookNode]) -> tuple[list[Part], list[int]]:
    """An instructor's notebook in its order, and the code cells that have no place in it."""
    groups: list[list[NotebookNode]] = []
    left_out = []
    for position, cell in enumerate(cells, 1):
        known = _KNOWN.intersection(tags(cell))
        if not cell.source.strip() or known & {"setup", "imports", "definition"}:
            continue
        seen = {tag for earlier in groups[-1] for tag in tags(earlier)} if groups else set()
        # More text under an exercise's heading continues its task.
        stating = groups and STATEMENT.match(groups[-1][0].source) and not seen & _KNOWN
        if known and groups and "exercise" not in known & seen:
            groups[-1].append(cell)
        elif not known and cell.cell_type != "markdown":
            left_out.append(position)
        elif stating and not _is_written(cell) and _exercise_follows(cells[position - 1 :]):
            groups[-1][0].source += f"\n\n{cell.source}"
        else:
            groups.append([cell])
    parts: list[Part] = []
    for first, *rest in groups:
        if any(cell.cell_type == "code" for cell in (first, *rest)):
            parts.append(_exercise([first, *rest]))
        elif _is_written(first) or STATEMENT.match(first.source):
            number = f"Q.{sum(isinstance(part, Question) for part in parts) + 1}"
            parts.append(_question(first.source, number, *(cell.source for cell in rest)))
        elif not _KNOWN.intersection(tags(first)):
            parts.append(first.source.strip())
    return parts, left_out


def _is_written(cell: NotebookNode) -> bool:
    return bool({"written", "open-question"}.intersection(tags(cell)))


def _exercise_follows(cells: list[NotebookNode]) -> bool:
    """Whether an exercise cell comes before any heading of an exercise."""
    ends = (c for c in cells if "exercise" in tags(c) or STATEMENT.match(c.source))
    return any("exercise" in tags(cell) for cell in list(ends)[:1])


def _exercise(cells: list[NotebookNode]) -> ExerciseCells:
    """An instructor's exercise in the book's form, in which an explanation is required."""
    if not STATEMENT.match(cells[0].source):
        raise ValueError(
            f"the exercise at {cells[0].source[:40]!r} needs a heading such as "
            "'### Exercise 1.1: Title' at the start of its task"
        )
    for cell in cells:
        if "check" in tags(cell) and (call := _OBJECT_CHECK.search(cell.source)):
            cell.source = _OBJECT_CHECK.sub(r'check("\1",', cell.source)
            cell.metadata["variable"] = call[1]
    blank = new_markdown_cell(metadata={"tags": ["explanation"]})
    notebook = new_notebook()
    notebook.cells = [*cells, blank]
    for exercise in notebooks.exercises_in(notebook):
        return exercise
    raise ValueError(f"{cells[0].source[:40]!r} has no cell tagged 'exercise'")


def _question(source: str, number: str, *explanations: str) -> Question:
    starts = (fold.start for fold in folds.read(source) if fold.summary.startswith(_MODEL_ANSWER))
    end = next(starts, len(source))
    text, model = source[:end], source[end:]
    heading, _, body = text.partition("\n")
    if found := STATEMENT.match(heading):
        number, title = found["number"], found["title"]
    elif heading.startswith("#"):
        title = heading.lstrip("# ").removeprefix("Open question: ")
    else:
        title, body = "A written question", text
    return Question(number, title, body.strip(), "\n\n".join([model, *explanations]).strip())


def _refuse_repeats(what: str, values: list[str]) -> None:
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f"two {what} {value}; change one")
