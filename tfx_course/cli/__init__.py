"""The tfx-lib command. Each subcommand imports what it needs, so that --help is quick."""

import io
import os
import sys
from typing import Any

import click

from tfx_course.cli import assign, book, export, grade, models
from tfx_lib import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report bad input in one line, without a traceback."""
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot encode is no failure
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on these
        except click.UsageError as error:
            error.ctx = None  # leaves out the usage lines
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ImportError as error:
            if (backend := os.environ["KERAS_BACKEND"]) == "tensorflow" or "keras" in sys.modules:
                raise
            message = f"KERAS_BACKEND is {backend}, which is not installed; unset it"
            raise click.ClickException(message) from error
        except Exception as error:
            if type(error).__name__ not in ("MemoryError", "ResourceExhaustedError"):
                raise
            message = "out of memory; try a smaller --width, fewer --layers or a smaller --beam"
            raise click.ClickException(message) from error


@click.group(cls=_Commands)
@click.version_option(__version__)
def main() -> None:
    """Train and run the course's Transformer, and teach with its exercises."""


for _command in (
    models.train,
    models.translate,
    models.evaluate,
    export.export,
    book.course,
    assign.assign,
    grade.grade,
):
    main.add_command(_command)
