"""Edit chapter 1 at random, save it and run it. Prints each verdict that changed, and a count.

It writes into chapters/, so it runs as a program in a clone.
"""

import copy
import io
import random
import sys
from contextlib import redirect_stdout

import nbformat
from IPython.core.interactiveshell import InteractiveShell
from nbformat.v4 import new_code_cell, new_markdown_cell
from traitlets.config import Config

from tfx_course.chapters import notebooks
from tfx_lib import exercises
from tfx_lib._support.files import BOOK
from tfx_lib.exercises import isolation, stubs

PATH = BOOK / "chapters/01-query-key-value.ipynb"
IMPORTS = "import numpy as np\nfrom tfx_lib.exercises import check"
# Helpers share a name, one answer replaces the chapter's softmax, and another relies on it.
ANSWERS = {
    "1.1": "softmax = None\nanswer_1_1 = [2, -2, 0]",
    "1.2": "def step():\n    return [0.5, 0.2, 0.3]\n\nanswer_1_2 = step()",
    "1.5": "def step(k):\n    return 100 * k\n\ndef lookup_queries(k, i):\n    return step(k[i])",
    "1.6": """def step(q, k):
    return q @ k.swapaxes(-1, -2) / k.shape[-1] ** 0.5

def my_attention(q, k, v):
    weights = softmax(step(q, k) - step(q, k).max(-1, keepdims=True))
    return weights @ v, weights""",
}
STATUSES = "✓✗○○✓✓○"
SCRATCH = [
    "",
    "x = 3",
    "print(1 / 0)",
    "def (",
    'check("match_scores", [1, 2, 3])',
    'guess = 15\ncheck("score_spread", guess)',
    'check("safe_softmax", softmax)',
]


def verdicts(notebook):
    """Save, restart, and run all but the lesson's cells that no answer needs."""
    nbformat.write(notebook, PATH)
    stubs.sources.cache_clear()
    shell = InteractiveShell(user_ns={}, config=Config(HistoryManager={"enabled": False}))
    shell.showtraceback = shell.showsyntaxerror = lambda *arguments, **options: None
    exercises._notebook = isolation.Isolation(shell)
    exercises.SOLUTIONS.clear()
    shell.run_cell(f"{IMPORTS}\nscores, candidates = np.ones(1), 'a'")
    found = {}
    for cell in notebook.cells:
        needed = {"exercise", "check", "solution", "scratch"} & set(notebooks.tags(cell))
        if cell.cell_type == "code" and (needed or cell.source.startswith("def softmax")):
            with redirect_stdout(io.StringIO()) as printed:
                shell.run_cell(cell.source)
            lines = printed.getvalue().splitlines()
            found[cell.id] = [line for line in lines if not line.startswith("The chapter also")]
    return found


def edited(notebook, victim, rng):
    """With cells added anywhere, and those of one exercise moved, copied and deleted."""
    notebook = copy.deepcopy(notebook)
    cells, ids = notebook.cells, {cell.id for cell in victim if isinstance(cell, dict)}
    for n in range(rng.randint(1, 12)):
        own = [cell for cell in cells if cell.id in ids]
        action = rng.choice(["add", "move", "copy", "delete"]) if own else "add"
        place = rng.randrange(3, len(cells))
        if action == "add":
            for _ in range(rng.choice([1, 1, 12])):
                code = new_code_cell(rng.choice(SCRATCH), metadata={"tags": ["scratch"]})
                cells.insert(place, rng.choice([code, code, new_markdown_cell("A note.")]))
            continue
        cell = rng.choice(own)
        if action == "copy":
            cell = nbformat.from_dict({**cell, "id": f"copy-{n}"})
        else:
            cells.remove(cell)
        if action != "delete":
            cells.insert(place, cell)
    return notebook


def main(n_seed):
    notebook = notebooks.read(PATH)
    found = notebooks.exercises_in(notebook)
    for cell in notebook.cells:
        cell.get("outputs", []).clear()
    for cells in found:
        cells.exercise.source = ANSWERS.get(cells.number, cells.exercise.source)
    # The chapter's softmax comes after 1.1, so put it first, for that answer to replace.
    softmax = next(cell for cell in notebook.cells if cell.source.startswith("def softmax"))
    notebook.cells.remove(softmax)
    notebook.cells.insert(2, softmax)
    before = verdicts(notebook)
    if (statuses := "".join("".join(before[cells.check.id])[:1] for cells in found)) != STATUSES:
        print("before any edit:", statuses)
    for seed in range(n_seed):
        rng = random.Random(seed)
        victim = rng.choice(found)
        after = verdicts(edited(notebook, victim, rng))
        for cells in found:
            if cells is not victim and after[cells.check.id] != before[cells.check.id]:
                print(f"seed {seed}, exercise {cells.number}: {after[cells.check.id]}")
    print(n_seed, "chapters")


if __name__ == "__main__":
    main(int(sys.argv[1]))
