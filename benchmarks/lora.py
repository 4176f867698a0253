"""Train chapter 17's adapter once per seed, and score it on held-out dates by generating.

It runs the chapter's own cells: the imports, and those whose ids start with "recipe-".
"""

import sys
import time
from typing import Any

import click

from tfx_course.chapters import notebooks

N_DATES, TARGET = 200, 0.95


@click.command(help=__doc__)
@click.option("--seeds", default=3, type=click.IntRange(1), help="Seeds 0 to this, less one.")
def main(seeds: int) -> None:
    (path,) = [path for path in notebooks.chapter_paths() if path.name.startswith("17-")]
    chapter: dict[str, Any] = {}
    for cell in notebooks.read(path).cells:
        if cell.id.startswith(("imports", "recipe-")):
            exec(cell.source, chapter)
    model, pairs, scores = chapter["base"], chapter["split"].held_out[:N_DATES], []
    for seed in range(seeds):
        start = time.process_time()
        chapter["new_adapter"](seed)
        chapter["fine_tune"](seed)
        click.echo(f"seed {seed}: {time.process_time() - start:.0f} processor seconds, ", nl=False)
        scores.append(chapter["exact_match"](model, pairs))
        chapter["remove_lora"](model)
    click.echo(f"worst exact match {min(scores):.1%}, against a target of {TARGET:.0%}")
    sys.exit(min(scores) < TARGET)


if __name__ == "__main__":
    main()
