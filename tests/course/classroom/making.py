"""Made-up instructors' notebooks and students' submissions."""

import csv
import io
import json
import zipfile
from types import SimpleNamespace

import nbformat
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tfx_course.chapters import notebooks, setup_cell
from tfx_course.classroom import assignment
from tfx_course.cli import main

# The instructors' three pages, read as one. No heading stands in two of them.
PAGE = "\n".join(
    (notebooks.BOOK / "chapters" / f"{name}.md").read_text("utf-8")
    for name in ("instructors", "teaching-plans", "assigning-and-grading")
)
LEEWAY = 20  # minutes by which the pages' estimates may be off, so a new exercise needs no edit
CHAPTERS = [
    path
    for path in notebooks.chapter_paths()
    if not path.name.startswith(".") and b'"exercise"' in path.read_bytes()
]
ADDRESS = "https://example.org/course"


def steady(monkeypatch):
    """The same hidden inputs every time, and an address, so that no wheel is packed."""
    monkeypatch.setenv(setup_cell.ADDRESS_VARIABLE, ADDRESS)
    fixed = SimpleNamespace(randbits=lambda bits: 2**40 + 12345)
    monkeypatch.setattr("tfx_course.classroom.assigning.items.secrets", fixed)


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def grade(*words):
    result = run("grade", *words, "--jobs", 1)
    assert result.exit_code == 0, result.output
    return result


def light_chapter(folder):
    """Two exercises of chapter 3, one by hand and one function, with NumPy in place of Keras."""
    imports = "import numpy as np\nimport numpy as ops\nfrom tfx_lib.exercises import check, given"
    cells = [new_code_cell(imports, metadata={"tags": ["imports"]})]
    chapter = notebooks.read(notebooks.BOOK / "chapters" / "03-masking.ipynb")
    for exercise in notebooks.exercises_in(chapter):
        if exercise.name in ("masked_row", "window_mask"):
            cells += [each for each in exercise if isinstance(each, dict)]
    nbformat.write(new_notebook(cells=cells), folder / "03-masking.ipynb")
    return folder / "03-masking.ipynb"


def section(heading):
    return PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def blocks(heading):
    """The language and the text of each code block under a heading of the instructors' pages."""
    return [block.strip().partition("\n")[::2] for block in section(heading).split("```")[1::2]]


def table(heading):
    """The cells of each row of the table under a heading of the instructors' pages."""
    lines = [line for line in section(heading).splitlines() if line.startswith("| ")]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines[1:]]


def own_notebook(folder, edit=lambda source: source):
    """The notebook that the instructors' page tells an instructor to make."""
    sources = [edit(text) for kind, text in blocks("Add your own exercise") if kind != "console"]
    tags = ["imports", "definition", None, "exercise", "check", "solution", None]
    cells = [
        new_code_cell(source, metadata={"tags": [tag]}) if tag else new_markdown_cell(source)
        for source, tag in zip(sources, tags, strict=True)
    ]
    nbformat.write(new_notebook(cells=cells), folder / "extra.ipynb")
    return folder / "extra.ipynb"


class Homework:
    """An assignment whose first notebook is `light_chapter`."""

    def __init__(self, folder):
        self.folder = folder
        self.sheets = assignment.load(folder)
        self.hand, self.function = self.sheets[0].tasks

    def blank(self, n=0, part="release"):
        return json.loads((self.folder / part / f"{self.sheets[n].stem}.ipynb").read_bytes())

    def right(self, task, n=0):
        return "".join(cell(self.blank(n, "key"), "answer", task)["source"])

    def answered(self, name="", id="", hand=None, function=None):
        """The first notebook, signed, with these answers or else the right ones."""
        notebook = self.blank()
        for task, source in ((self.hand, hand), (self.function, function)):
            cell(notebook, "answer", task)["source"] = source or self.right(task)
        return signed(notebook, name, id)

    def half(self, name="", id=""):
        return self.answered(name, id, function=self.defining("return 0"))

    def second(self, name="", id="", words=""):
        """The second notebook, with its exercise right and these words as its written answer."""
        notebook = self.blank(1)
        exercise, question = self.sheets[1].tasks
        cell(notebook, "answer", exercise)["source"] = self.right(exercise, 1)
        cell(notebook, "answer", question)["source"].append(f" {words}")
        return signed(notebook, name, id)

    def defining(self, body):
        return f"def window_mask(length, width):\n    {body}"


def signed(notebook, name="", id="", form="**Your name:** {}\n\n**Student ID:** {}"):
    next(c for c in notebook["cells"] if c.get("id") == "name")["source"] = form.format(name, id)
    return notebook


def cell(notebook, role, task):
    wanted = f"{role}-{task.number.replace('.', '-')}"
    return next(c for c in notebook["cells"] if c.get("id") == wanted)


def code(source):
    return {"cell_type": "code", "metadata": {}, "source": source}


def insert(notebook, beside, new, offset=1):
    notebook["cells"].insert(notebook["cells"].index(beside) + offset, new)
    return notebook


def stripped(notebook):
    """Without metadata, ids and marker comments."""
    for each in notebook["cells"]:
        each.pop("id", None)
        each["metadata"] = {}
        if each["cell_type"] == "code":
            lines = "".join(each["source"]).split("\n")
            each["source"] = "\n".join(line for line in lines if not line.startswith("#"))
    return notebook


def execute(notebook):
    """Run a notebook from top to bottom, as its student would."""
    namespace = {"__name__": "__main__", "In": []}
    for each in notebook["cells"]:
        if each["cell_type"] == "code":
            namespace["In"].append("".join(each["source"]))
            exec(namespace["In"][-1], namespace)


def as_bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return data.getvalue()


def write_zip(path, files):
    path.write_bytes(zipped(files))
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(folder):
    with (folder / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def totals(folder):
    return {student: row["total"] for student, row in rows(folder).items()}


def edit(folder, changes, delimiter=","):
    """Change cells of grades.csv, given by student and column, as a spreadsheet would."""
    table = [row | changes.get(student, {}) for student, row in rows(folder).items()]
    with (folder / "grades.csv").open("w", encoding="utf-8-sig", newline="") as file:
        columns = dict.fromkeys(name for row in table for name in row)
        writer = csv.DictWriter(file, columns, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(table)
