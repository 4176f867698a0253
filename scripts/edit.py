"""Write a Markdown copy of each notebook, to edit as text. scripts/refresh.py takes it back.

A copy that is already there keeps its edits, and gains those made in the notebook since.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import click
import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.corpus.words import generate_corpus_id

from tfx_course.chapters import notebooks
from tfx_lib._support.files import replacing

NOTEBOOK = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_CELL = {"code": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
_OPTIONS = {"notebook_metadata_filter": "-all", "main_language": "python"}
_MARKER = re.compile(r"^(<!-- #(end)?region|`{3,}python .*(id|tags)=).*", re.MULTILINE)
_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


def copy_of(path: Path) -> Path:
    return path.parent / ".edit" / f"{path.stem}.md"


def base_of(path: Path) -> Path:
    """The text that the notebook and its copy both come from, which tells whose an edit is."""
    return copy_of(path).with_suffix(".base")


def read(path: Path) -> NotebookNode:
    if path.suffix != ".ipynb":
        raise click.ClickException(f"{path} is not a notebook: name the .ipynb file")
    try:
        return notebooks.read(path)
    except ValueError as error:
        raise click.ClickException(f"{path}: {error}") from None


def write(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", newline="\n")


def to_text(notebook: NotebookNode) -> str:
    """The cells' ids, tags and sources as Markdown, proved to read back the same."""
    bare = nbformat.v4.new_notebook(metadata={"jupytext": dict(_OPTIONS)})
    for cell in notebook.cells:
        metadata = {"id": cell.id} | ({"tags": tags} if (tags := notebooks.tags(cell)) else {})
        bare.cells.append(NEW_CELL[cell.cell_type](cell.source, metadata=metadata))
    text = jupytext.writes(bare, "md")
    for old, new in zip(notebook.cells, to_cells(text), strict=True):
        if _written(old) != _written(new):
            raise click.ClickException(f"cell {old.id} would not come back from text unchanged")
    return text


def to_cells(text: str) -> list[NotebookNode]:
    """The cells of a copy. One that has no id, or another cell's, gets its own."""
    cells: dict[str, NotebookNode] = {}
    try:
        found = jupytext.reads(text, "md").cells
    except nbformat.ValidationError as error:
        raise click.ClickException(f"a cell of the copy has wrong tags: {error.message}") from None
    for cell in found:
        unread = cell.metadata.get("incorrectly_encoded_metadata")
        if (marker := _MARKER.search(cell.source)) or unread or cell.cell_type not in NEW_CELL:
            line = marker[0] if marker else unread or cell.source[:60]
            raise click.ClickException(f"a cell of the copy starts or ends wrongly, near: {line}")
        name = str(cell.metadata.get("id", ""))
        if name in cells or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            name = generate_corpus_id()
        metadata = {"tags": tags} if (tags := notebooks.tags(cell)) else {}
        cells[name] = NEW_CELL[cell.cell_type](cell.source, id=name, metadata=metadata)
    return list(cells.values())


def update_copy(path: Path, notebook: NotebookNode) -> str:
    """Bring the notebook's edits into its copy, and return the copy's text."""
    copy, base, theirs = copy_of(path), base_of(path), to_text(notebook)
    copy.parent.mkdir(exist_ok=True)
    text = copy.read_text(encoding="utf-8") if copy.exists() else theirs
    before = base.read_text(encoding="utf-8") if base.exists() else ""
    if theirs not in (text, before) and not _CONFLICT.search(text):
        text = _merged(copy=text, base=before, notebook=theirs)
    elif _CONFLICT.search(text):
        theirs = before  # the notebook's newer edits wait until this conflict is settled
    write(copy, text)
    write(base, theirs)
    if _CONFLICT.search(text):
        raise click.ClickException(
            f"{path} and its copy were edited in the same place. Both versions are in {copy}, "
            "between <<<<<<< and >>>>>>>: keep what you want, and try again."
        )
    return text


def _merged(**texts: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text, encoding="utf-8", newline="\n")
        command = ["git", "merge-file", "--stdout", *texts]
        git = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if not 0 <= git.returncode <= 127:  # up to 127, it counts the conflicts
        raise click.ClickException(f"git could not merge the copy: {git.stderr}")
    return git.stdout


def _written(cell: NotebookNode) -> tuple[str, str, list[str], str]:
    return cell.id, cell.cell_type, notebooks.tags(cell), cell.source


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=NOTEBOOK)
def main(paths: tuple[Path, ...]) -> None:
    for path in paths:
        update_copy(path, read(path))
        click.echo(copy_of(path))


if __name__ == "__main__":
    main()
