"""Start the chapter NAME, such as 14-your-own-gpt, with a sample exercise that works."""

import re
import subprocess
import sys
from pathlib import Path
from string import Template

import click
import nbformat

from scripts import edit, refresh
from tfx_course import lessons
from tfx_lib._support.files import BOOK
from tfx_lib.exercises import catalogue

SCRIPTS = Path(__file__).parent


def with_entry(toc: str, name: str) -> str:
    """The table of contents with the chapter after the one numbered before it."""
    entries = [*re.finditer(r"(?m)^( *- file: chapters/)(\d\d-.*)\n", toc)]
    if taken := [entry[2] for entry in entries if entry[2][:2] == name[:2]]:
        raise click.ClickException(f"_toc.yml already has the chapter {taken[0]}")
    earlier = [entry.end() for entry in entries if entry[2] < name]
    place = earlier[-1] if earlier else entries[0].start()
    return f"{toc[:place]}{entries[0][1]}{name}\n{toc[place:]}"


@click.command(help=__doc__)
@click.argument("name")
@click.argument("title")
def main(name: str, title: str) -> None:
    if not re.fullmatch(r"[0-9]{2}-[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise click.UsageError(f"NAME must look like 14-your-own-gpt, not {name!r}")
    if not title.strip() or not title.isprintable():
        raise click.UsageError("TITLE must be one line of text")
    module = name[3:].replace("-", "_")
    paths = {
        "notebook": BOOK / f"chapters/{name}.ipynb",
        "exercises": lessons.folder_of(name) / "exercises.py",
    }
    notebook, toc = paths["notebook"], BOOK / "_toc.yml"
    made = [*paths.values(), BOOK / f"tfx_lib/editions/zh/{name}.po"]
    for path in (*made, edit.copy_of(notebook)):
        if path.exists():
            raise click.ClickException(f"{path} is already there, so nothing was written")
    if f"{module}_sample" in catalogue.everything():
        raise click.ClickException(f"another chapter has the exercise {module}_sample: rename it")
    contents = with_entry(toc.read_text(encoding="utf-8"), name)

    lessons.folder_of(name).mkdir(exist_ok=True)
    (lessons.folder_of(name) / "__init__.py").touch()
    for kind, path in paths.items():
        template = Template((SCRIPTS / f"templates/{kind}.txt").read_text(encoding="utf-8"))
        text = template.substitute(number=int(name[:2]), title=title.strip(), module=module)
        if path == notebook:
            text = nbformat.writes(nbformat.v4.new_notebook(cells=edit.to_cells(text)))
        edit.write(path, text)
    edit.write(toc, contents)
    refresh.refresh(notebook)
    # It lists every sentence as untranslated, which is no news yet.
    command = [sys.executable, str(SCRIPTS / "translations.py"), name]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    click.echo("\n".join(str(path.relative_to(BOOK)) for path in (*made, toc)))


if __name__ == "__main__":
    main()
