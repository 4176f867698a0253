"""Take back each notebook's text copy, run it if its code has changed, and store it.

A chapter's blank copy, in the folder of its lesson, is stored with it.
"""

import hashlib
import json
import os
import re
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from scripts import edit
from tfx_course.chapters import notebooks, setup_cell
from tfx_course.chapters.pages import viewer_in
from tfx_course.lessons import blank_path
from tfx_lib._support.files import BOOK
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import Phrasebook
from tfx_lib.exercises.claims import STRICT_VARIABLE

DIGEST = "tfx_code_sha256"  # in a notebook's metadata: the code as it was last run
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def extra_packages(tags: list[str]) -> list[str]:
    """The packages of each extra that a tag such as `extra-pretrained` names."""
    project = tomllib.loads((BOOK / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    names = [tag.removeprefix("extra-") for tag in tags if tag.startswith("extra-")]
    if unknown := [name for name in names if name not in extras]:
        raise ValueError(f"pyproject.toml has no extra named {unknown[0]}")
    return list(dict.fromkeys(package for name in names for package in extras[name]))


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def digest(notebook: NotebookNode) -> str:
    """Of the code, less the setup cell, which is generated and stores no output."""
    sources = [cell.source for cell in code_cells(notebook) if "setup" not in notebooks.tags(cell)]
    return hashlib.sha256(json.dumps(sources).encode()).hexdigest()


def needs_run(notebook: NotebookNode) -> bool:
    counts = [cell.execution_count for cell in code_cells(notebook)]
    return notebook.metadata.get(DIGEST) != digest(notebook) or counts != [
        *range(1, len(counts) + 1)
    ]


def take_back(notebook: NotebookNode, text: str) -> None:
    """Give the notebook its copy's cells. Code that is unchanged keeps its outputs."""
    stored, notebook.cells = code_cells(notebook), edit.to_cells(text)
    for cell in code_cells(notebook):
        if old := next((old for old in stored if old.source == cell.source), None):
            cell.outputs, cell.execution_count = old.outputs, old.execution_count
            stored.remove(old)


def execute(notebook: NotebookNode, path: Path) -> None:
    """Run it top to bottom in a fresh kernel, in which a claim that does not hold is an error."""
    started: list[NotebookNode] = []
    client = NotebookClient(
        notebook,
        timeout=1800,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
        on_cell_execute=lambda cell, cell_index: started.append(cell),
    )
    try:
        client.execute(env=os.environ | {STRICT_VARIABLE: "1"})
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        cell, reason = started[-1], str(error)
        if isinstance(error, CellExecutionError):
            trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(cell.outputs[-1].traceback))
            lines = re.findall(r"(?m)^-+> .*", trace)[:1]  # where in the cell
            reason = "\n".join([*lines, f"{error.ename}: {error.evalue}"[:1500]])
        start = "\n".join(f"    {line}" for line in cell.source.splitlines()[:4])
        raise click.ClickException(
            f"{path} was left as it was, because cell {cell.id} failed:\n{start}\n{reason}"
        ) from None
    notebook.metadata[DIGEST] = digest(notebook)


def tidy(notebook: NotebookNode) -> None:
    """Set what follows from tags, and drop what varies by machine, and the viewers' scripts."""
    kept = {DIGEST: notebook.metadata[DIGEST]} if DIGEST in notebook.metadata else {}
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}, **kept}
    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        if viewer := viewer_in(output):
            output.data = nbformat.from_dict(pictures.still(viewer, Phrasebook()))
    for cell in notebook.cells:
        tags = notebooks.tags(cell)
        if "setup" in tags:
            tags = list(dict.fromkeys([*tags, "hide-input", "nbval-ignore-output"]))
            cell.source, cell.outputs = setup_cell.source(packages=extra_packages(tags)), []
        cell.metadata = {"tags": tags} if tags else {}
        if "setup" in tags:
            cell.metadata["mystnb"] = {"code_prompt_show": "Show the setup cell"}
        if "solution" in tags:
            cell.metadata["tags"] = list(dict.fromkeys([*tags, "hide-cell"]))
            cell.metadata["mystnb"] = {"code_prompt_show": "Show solution"}
        if {"solution", "hide-input", "remove-input"} & set(tags):
            cell.metadata["jupyter"] = {"source_hidden": True}


@contextmanager
def with_blank_copy(path: Path, notebook: NotebookNode) -> Iterator[None]:
    """Store a chapter's blank copy, which its checks read. An error puts the earlier one back."""
    if path.resolve() not in map(Path.resolve, notebooks.chapter_paths()):
        yield
        return
    blank = blank_path(path.stem)
    blank.parent.mkdir(exist_ok=True)
    earlier = blank.read_text(encoding="utf-8") if blank.exists() else None
    edit.write(blank, notebooks.blank_text(notebook))
    try:
        yield
    except BaseException:
        if earlier is None:
            blank.unlink()
        else:
            edit.write(blank, earlier)
        raise


def refresh(path: Path, run: bool | None = None) -> bool:
    """Bring one notebook up to date, and say whether that took a run."""
    stored, notebook = path.read_bytes(), edit.read(path)
    text = edit.update_copy(path, notebook) if edit.copy_of(path).exists() else None
    if text is not None:
        take_back(notebook, text)
    tidy(notebook)
    run = needs_run(notebook) if run is None else run
    with with_blank_copy(path, nbformat.from_dict(notebook)):
        if run:
            execute(notebook, path)
            tidy(notebook)
        if path.read_bytes() != stored:
            raise click.ClickException(
                f"{path} was saved during the run, and is kept: refresh again"
            )
        edit.write(path, nbformat.writes(nbformat.from_dict(notebook)) + "\n")
    if text is not None:
        edit.write(edit.base_of(path), text)
        edit.update_copy(path, notebook)  # new ids and tags, beside any edit made during the run
    return run


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=edit.NOTEBOOK)
@click.option("--run/--no-run", default=None, help="Run even unchanged code, or run nothing.")
def main(paths: tuple[Path, ...], run: bool | None) -> None:
    for path in paths or notebooks.chapter_paths():
        start = time.perf_counter()
        ran = refresh(path, run)
        click.echo(
            f"{path.name}: " + (f"{time.perf_counter() - start:.0f} s" if ran else "not run")
        )


if __name__ == "__main__":
    main()
