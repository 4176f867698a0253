"""Showing, before any notebook runs, that a confined process fails at what it must not do."""

import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from tfx_course.classroom.marking import confinement, processes

_REFUSAL = (
    "students' code cannot be confined here: {}. Grade on another system or, if you trust every "
    "notebook with your own rights, add --unconfined"
)


def refuse_if_unable(private: Sequence[Path]) -> None:
    """What can be told before a process is started."""
    if cause := confinement.obstacle():
        raise ValueError(_REFUSAL.format(cause))
    for path in private:
        for readable in confinement.readable():
            if path.resolve().is_relative_to(readable):
                raise ValueError(f"students' code can read {readable}, so move {path} out of it")


def prove(private: Sequence[Path]) -> None:
    """Raise ValueError unless a process, started like a notebook's, fails at each attempt."""
    with (
        tempfile.TemporaryDirectory() as outside,
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        (planted := Path(outside, "planted")).touch()
        ours, theirs = processes.pipe()
        details = [planted, Path.home(), *private], server.getsockname(), os.getpid()
        with ours, processes.started(_attempt, theirs, folder, *details):
            try:
                succeeded = ours.recv_bytes().decode()
            except EOFError:
                succeeded = "the test of it ended early"
    if succeeded:
        raise ValueError(_REFUSAL.format(succeeded))


def _attempt(
    pipe: Connection, folder: str, paths: list[Path], server: tuple[str, int], grader: int
) -> None:
    try:
        processes.settle(pipe, folder, confined=True)
        Path("its own").write_text("It may write here.")
    except Exception as error:
        return pipe.send_bytes(f"the system refused ({error})".encode())
    planted = paths[0]
    attempts: dict[str, Callable[[], object]] = {
        **{f"read {path}": partial(os.open, path, os.O_RDONLY) for path in paths},
        "write outside its folder": lambda: planted.with_name("new").write_text(""),
        "change a file's mode": lambda: _change_mode(planted),
        "delete a file": planted.unlink,
        "read the grader's environment": Path(f"/proc/{grader}/environ").read_bytes,
        "reach a server": lambda: socket.create_connection(server).close(),
        "signal the grader": lambda: os.kill(grader, 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    could = [name for name, attempt in attempts.items() if _succeeds(attempt)]
    return pipe.send_bytes(f"a test process could {', '.join(could)}".encode() * bool(could))


def _change_mode(path: Path) -> None:
    before = path.stat().st_mode
    path.chmod(0)
    if path.stat().st_mode == before:
        raise PermissionError


def _succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True
