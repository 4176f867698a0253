"""Starting the processes of a grading run, with nothing of the instructor's in them."""

import functools
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from tfx_course.classroom.marking import confinement

_ENVIRONMENT = {
    # One thread a notebook, so that processor time means the same on every machine.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "-1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    # Where a notebook is not confined, it should still not change the instructor's packages.
    "PIP_DRY_RUN": "1",
    "PIP_NO_INDEX": "1",
}
_NEEDED = ("LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT")  # for some Pythons to start at all
_FOLDERS = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "IPYTHONDIR")
# On Linux each process is forked from one that has done the imports. Elsewhere a fork is missing or
# unsafe, and each imports for itself.
_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_starting = threading.Lock()


def preload(modules: list[str]) -> None:
    """Name what the first process imports for all the others."""
    _CONTEXT.set_forkserver_preload(["tfx_lib", *modules])


def pipe() -> tuple[Connection, Connection]:
    ends: tuple[Connection, Connection] = _CONTEXT.Pipe()
    return ends


@contextmanager
def started(target: Callable[..., None], *arguments: Any) -> Iterator[list[psutil.Process]]:
    """Run `target` in a process, which is in the list unless it has ended. It takes any pipe."""
    child, found = _CONTEXT.Process(target=target, args=arguments), []
    with _starting, _bare_environment():
        child.start()
    for argument in arguments:
        if hasattr(argument, "send_bytes"):
            argument.close()
    try:
        with suppress(psutil.Error):
            found.append(psutil.Process(child.pid))
        yield found
    finally:
        for member in family(found):
            with suppress(psutil.Error):
                member.kill()
        child.join()


@contextmanager
def _bare_environment() -> Iterator[None]:
    """A new process inherits the environment, and multiprocessing has no way to give it another."""
    before, home = dict(os.environ), _home().name
    os.environ.clear()
    os.environ.update({name: before[name] for name in _NEEDED if name in before}, **_ENVIRONMENT)
    os.environ.update(dict.fromkeys(_FOLDERS, home), PYTHONPATH=os.pathsep.join(sys.path))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@functools.cache
def _home() -> tempfile.TemporaryDirectory[str]:
    """Where Keras and Matplotlib keep their settings. It is removed when the grader ends."""
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def family(processes: list[psutil.Process]) -> list[psutil.Process]:
    members = list(processes)
    for process in processes:
        with suppress(psutil.Error):
            members += process.children(recursive=True)
    return members


def detach() -> None:
    """In a started process: leave the terminal and Ctrl-C to the grader."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _silence([0, 1, 2])


def settle(pipe: Connection, folder: str, confined: bool) -> None:
    """In a started process: move into `folder`, and give up all but `pipe` if it is `confined`."""
    detach()
    os.chdir(folder)
    os.environ.update(dict.fromkeys(_FOLDERS, folder))
    tempfile.tempdir, sys.argv = folder, [""]
    if confined:
        inherited = {int(path.name) for path in Path("/proc/self/fd").iterdir()}
        _silence(sorted(inherited - {pipe.fileno()}))
        confinement.confine(Path(folder))


def _silence(descriptors: list[int]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)


def end_with_the_grader(*others: int) -> None:
    """In a started process: if the grader is killed, end it and those with these ids."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        for other in others:
            with suppress(psutil.Error):
                psutil.Process(other).kill()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
