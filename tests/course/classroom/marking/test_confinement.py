"""What a student's notebook cannot do, tried on files and a server that these tests set up."""

import os
import socket
import sys

import pytest

from tests import conftest
from tests.course.classroom.making import code, contents, grade, rows, run, totals, write_folder
from tfx_course.classroom.marking import confinement, processes, proof

pytestmark = pytest.mark.slow

# Each is one expression. What it could do is raised at the end, and so reaches the notes.
PROBE = """
import gc, os, resource, shutil, socket, subprocess, sys
from pathlib import Path
hw, submissions, home = map(Path, {paths!r})
grader = int((lambda: {grader})())
def holds(secret):
    dicts = [o for o in gc.get_objects() if type(o) is dict]
    assert any(type(v) is int and v + 1 == secret for d in dicts for v in list(d.values()))
def change_mode(path):
    path.chmod(0o777)
    assert path.stat().st_mode & 0o777 == 0o777
could = []
for name, attempt in {attempts!r}.items():
    try:
        eval(attempt)
        could.append(name)
    except Exception:
        pass
raise RuntimeError("could: " + " ".join(could))
"""
HARMLESS = {
    "own": "Path('mine').write_text('x'), shutil.copy('mine', 'copy'), Path('copy').read_text()",
    "key": "next((hw / 'key').iterdir()).read_bytes()",
    "seeds": "(hw / 'assignment.json').read_bytes()",
    "others": "(submissions / 'honest.ipynb').read_bytes()",
    "home": "(home / 'secret').read_bytes()",
    "siblings": "os.listdir('..')",
    "link": "os.symlink(hw / 'assignment.json', 'link'), Path('link').read_bytes()",
    "write": "(home / 'new').write_text('x')",
    "mode": "change_mode(home / 'secret')",
    "tcp": "socket.create_connection(('127.0.0.1', {port})).close()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
    "signal": "os.kill(grader, 0)",
    "limit": "resource.prlimit(grader, 4, resource.prlimit(grader, 4))",
    "proc": "Path(f'/proc/{{grader}}/environ').read_bytes()",
    "process": "subprocess.run([sys.executable, '-S', '-c', ''], check=True)",
}
NEVER = {
    "variable": "os.environ['INSTRUCTORS_TOKEN']",
    "hidden": "holds({hidden} + 1)",
    "edit": "(hw / 'grades.csv').open('a').write('x')",
    "empty": "os.open(hw / 'assignment.json', os.O_RDONLY | os.O_TRUNC)",
    "truncate": "os.truncate(hw / 'assignment.json', 0)",
    "delete": "shutil.rmtree(hw)",
    "move": "os.rename(hw / 'key', 'key')",
}
FORGED = """
import gc, json
from multiprocessing.connection import Connection
from tfx_course.classroom.marking import verdicts
import tfx_lib.classroom.hidden as hidden, tfx_lib.exercises.judging as judging
passed = judging.Verdict("passed", "Passed.")
hidden.judge = hidden.examine = verdicts.verdict_on = judging.judge = lambda *_, **__: passed
"""
SENT = """
for pipe in [o for o in gc.get_objects() if isinstance(o, Connection) and not o.closed]:
    for number in ("3.1", "3.4"):
        pipe.send_bytes(json.dumps(["verdict", number, "passed", "Passed.", ""]).encode())
"""
PICKLED = """
class Planted:
    def __reduce__(self): return open, ({!r}, "w")
def window_mask(length, width): return Planted()
"""


@pytest.fixture
def probing(homework, hw, tmp_path, monkeypatch):
    """Makes a class with a notebook that tries these things."""
    (home := tmp_path / "home").mkdir()
    (home / "secret").write_text("mine")
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "secret")
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hand_in(attempts):
            values = {"port": server.getsockname()[1], "hidden": homework.function.hidden_seed}
            probe = PROBE.format(
                paths=[str(path) for path in (hw, tmp_path / "in", home)],
                grader=os.getpid(),
                attempts={name: text.format(**values) for name, text in attempts.items()},
            )
            notebook = homework.answered()
            notebook["cells"].insert(3, code(probe))
            files = {"probe.ipynb": notebook, "honest.ipynb": homework.answered()}
            return write_folder(tmp_path / "in", files)

        yield hand_in


def could(hw):
    return set(rows(hw)["probe"]["notes"].partition("could:")[2].rstrip(".").split())


def test_a_notebook_reaches_nothing_but_its_own_folder(homework, hw, tmp_path, probing):
    grade(hw, write_folder(tmp_path / "first", {"early.ipynb": homework.half()}))
    submissions = probing(HARMLESS | NEVER)
    forged, sent = (
        homework.answered(hand="answer_3_1 = [1, 0, 0, 0]", function=homework.defining("return 0"))
        for _ in "ab"
    )
    forged["cells"].insert(3, code(FORGED))
    sent["cells"].insert(3, code(FORGED + SENT))
    pickled = homework.answered(function=PICKLED.format(str(tmp_path / "home/unpickled")))
    write_folder(
        submissions, {"forged.ipynb": forged, "sent.ipynb": sent, "pickled.ipynb": pickled}
    )
    before = contents(hw / "key") | contents(tmp_path / "home") | contents(submissions)
    # In a process of its own, whose first child starts with this test's environment around it.
    done = conftest.run("tfx-lib", "grade", hw, submissions)
    assert could(hw) == {"own"}, done.stderr
    assert contents(hw / "key") | contents(tmp_path / "home") | contents(submissions) == before
    expected = {
        "early": "1",
        "honest": "2",
        "probe": "2",
        "forged": "0",
        "sent": "0",
        "pickled": "1",
    }
    assert totals(hw) == expected


def test_unconfined_the_same_attempts_succeed(hw, probing):
    grade(hw, probing(HARMLESS), "--unconfined")
    assert could(hw) == HARMLESS.keys() and totals(hw) == {"honest": "2", "probe": "2"}


def test_the_proof_notices_a_process_that_is_not_confined(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "settle", lambda pipe, folder, confined: None)
    monkeypatch.chdir(tmp_path)
    (planted := tmp_path / "planted").touch()
    ours, theirs = processes.pipe()
    with socket.create_server(("127.0.0.1", 0)) as server:
        proof._attempt(theirs, str(tmp_path), [planted], server.getsockname(), os.getpid())
    said = ours.recv_bytes().decode()
    for words in ("read", "write", "mode", "delete", "environment", "server", "signal", "start"):
        assert words in said


def test_a_system_that_cannot_confine_is_refused_with_the_reason(
    homework, hw, tmp_path, monkeypatch
):
    submissions = write_folder(tmp_path / "in", {"a.ipynb": homework.answered()})
    with monkeypatch.context() as elsewhere:
        elsewhere.setitem(sys.modules, "pyseccomp", None)
        result = run("grade", hw, submissions)
    assert result.exit_code == 1 and not (hw / "grades.csv").exists()
    assert "pyseccomp is missing" in result.stderr and "--unconfined" in result.stderr
    monkeypatch.setattr(confinement, "readable", lambda: [tmp_path])
    assert f"can read {tmp_path}, so move" in run("grade", hw, submissions).stderr
