"""Time tfx-lib grade on a made-up class: confined and not, a regrade, and dry runs of two sizes.

The targets: confined grading takes at most 1.3 of the unconfined time, and a dry run of 1,000
notebooks at most 12 times that of 100.
"""

import csv
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import nbformat
import psutil


def tfx_lib(*words: str | Path) -> tuple[float, float]:
    """Run the command. Returns its seconds, and the most gigabytes that its processes held."""
    command = shutil.which("tfx-lib", path=Path(sys.executable).parent) or "tfx-lib"
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([command, *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):  # pages that processes share count once for each
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise click.ClickException(f"tfx-lib {words[0]} failed")
    return time.perf_counter() - start, peak / 10**9


def name_of(n: int) -> str:
    return "Student " + "".join(chr(97 + int(digit)) * 2 for digit in f"{n:03}").title()


def hand_in(assignment: Path, folder: Path, n: int, share: float) -> int:
    """Write student `n`'s notebook, signed by name, with about `share` of it answered.

    Returns its true total.
    """
    (path,) = (assignment / "release").glob("*.ipynb")
    key = nbformat.read(assignment / "key" / path.name, as_version=4)
    right = {cell.id: cell.source for cell in key.cells if cell.id.startswith("answer")}
    notebook, rng = nbformat.read(path, as_version=4), random.Random(n)
    answered = [cell for cell in notebook.cells if cell.id in right and rng.random() < share]
    for cell in answered:
        cell.source = f"{right[cell.id]}\n# {n}, {share}"  # equal notebooks are only run once
    (signature,) = (cell for cell in notebook.cells if cell.id == "name")
    signature.source = f"**Your name:** {name_of(n)}\n\n**Student ID:** "
    nbformat.write(notebook, folder / f"{path.stem} ({n}).ipynb")
    return len(answered)


def verify(assignment: Path, expected: dict[str, int]) -> None:
    with (assignment / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        totals = {row["student"]: row["total"] for row in csv.DictReader(file)}
    if totals != {student: str(total) for student, total in expected.items()}:
        raise click.ClickException(f"graded {totals}, but the true totals are {expected}")


@click.command(help=__doc__)
@click.option("--count", default=120, show_default=True, type=click.IntRange(1), help="Students.")
@click.option("--chapter", default="3", show_default=True)
@click.option("--jobs", default=2, show_default=True)
def main(count: int, chapter: str, jobs: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        assigned = Path(name, "assigned")
        tfx_lib("assign", chapter, "--out", assigned, "--seed", "1")

        def a_class(size: int) -> tuple[Path, dict[str, int]]:
            (folder := Path(name, f"in-{size}")).mkdir(exist_ok=True)
            lines = [f"{name_of(n)},{10000 + n}" for n in range(size)]
            folder.with_suffix(".csv").write_text("\n".join(["Name,ID", *lines]))
            return folder, {name_of(n): hand_in(assigned, folder, n, 0.8) for n in range(size)}

        def measure(what: str, into: str, folder: Path, *options: str) -> float:
            shutil.copytree(assigned, Path(name, into), dirs_exist_ok=True)
            options = ("--roster", str(folder.with_suffix(".csv")), "--jobs", str(jobs), *options)
            seconds, memory = tfx_lib("grade", Path(name, into), folder, *options)
            click.echo(f"{what}: {seconds:.1f} s, {memory:.1f} GB")
            return seconds

        submissions, expected = a_class(count)
        times: dict[str, float] = {"confined": 0, "unconfined": 0}
        for i, way in enumerate(["confined", "unconfined", "unconfined", "confined"]):
            options = ["--unconfined"] * (way == "unconfined")
            times[way] += measure(f"{count} submissions, {way}", f"hw{i}", submissions, *options)
            verify(Path(name, f"hw{i}"), expected)
        click.echo(f"confined against unconfined: {times['confined'] / times['unconfined']:.2f}")

        expected[name_of(0)] = hand_in(assigned, submissions, 0, 1)
        measure("regrade of one", "hw0", submissions)
        verify(Path(name, "hw0"), expected)
        small, large = (
            measure(f"dry run of {size}", "dry", a_class(size)[0], "--dry-run")
            for size in (100, 1000)
        )
        click.echo(f"1,000 against 100: {large / small:.1f}")


if __name__ == "__main__":
    main()
