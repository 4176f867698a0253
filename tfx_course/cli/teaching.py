"""What the two commands for instructors share."""

from importlib.util import find_spec

import click

_EXTRA = ("filelock", "jinja2", "latex2mathml", "nbformat", "psutil", "wheel", "yaml")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


def require_extra(*more: str) -> None:
    if missing := [name for name in (*_EXTRA, *more) if not find_spec(name)]:
        raise click.ClickException(
            f"this command needs {missing[0]}; in the course's folder, run: "
            'pip install ".[classroom]"'
        )
