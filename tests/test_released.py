"""What has been released keeps working: names, arguments, commands, flags and make's targets.

tests/stored/released.json pins what the user pages and the chapters show. An entry is removed only
with an upgrade step in CHANGELOG.md.
"""

import inspect
import json
import pkgutil
import re

import pytest

from tests.conftest import ROOT
from tfx_course.chapters import notebooks
from tfx_course.cli import main
from tfx_lib._support.files import BOOK

RELEASED = json.loads((ROOT / "tests/stored/released.json").read_text(encoding="utf-8"))


def parameters(thing):
    """Each parameter as text: `name`, `name=default`, `*name` if by keyword only, or `**`."""
    if inspect.isclass(thing) and inspect.isfunction(thing.__init__):
        thing = thing.__init__  # Keras hides a layer's signature behind (*args, **kwargs)
    found = []
    for p in inspect.signature(thing).parameters.values():
        default = "BOOK" if p.default is BOOK else getattr(p.default, "__name__", repr(p.default))
        text = (
            "*" * (p.kind is p.KEYWORD_ONLY) + p.name + f"={default}" * (p.default is not p.empty)
        )
        found.append({p.VAR_KEYWORD: "**", p.VAR_POSITIONAL: "*"}.get(p.kind, text))
    return found


def flags(command):
    return {
        flag: "required" if p.required else "optional"
        for p in command.params
        for flag in [*p.opts, *p.secondary_opts]
    }


def breaks(old, new):
    """The parameters that would stop a call written for `old` from working with `new`."""
    new = [name if (name := p.partition("=")[0]) in old else p for p in new]  # gained a default
    by_position = [p for p in old if not p.startswith("*")]
    moved = [p for i, p in enumerate(by_position) if new[i : i + 1] != [p]]
    lost = [p for p in old if p.startswith("*") and p not in new]
    return moved + lost + [p for p in new if p not in old and "=" not in p and p.strip("*")]


@pytest.mark.parametrize(
    "new", [["b", "a", "*c=1"], ["a", "b"], ["a", "b", "*c=2"], ["a", "b", "d", "*c=1"]]
)
def test_a_break_is_noticed(new):
    assert breaks(["a", "b", "*c=1"], new)
    assert not breaks(["a", "b", "*c=1"], ["a", "b=2", "d=0", "*c=1"])


@pytest.mark.parametrize("module", RELEASED["modules"])
def test_names_and_arguments(module):
    for name, old in RELEASED["modules"][module].items():
        thing = pkgutil.resolve_name(f"{module}:{name}")
        if old is not None:
            assert breaks(old, parameters(thing)) == [], name


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_commands_and_flags(name):
    old, new = RELEASED["commands"][name], flags(main.commands[name])
    assert old.keys() <= new.keys()
    assert [flag for flag in new if new[flag] == "required" != old.get(flag)] == []


def test_make_targets():
    rules = re.findall(r"(?m)^([\w -]+):(?!=)", (ROOT / "Makefile").read_text(encoding="utf-8"))
    assert set(RELEASED["make"]) <= set(" ".join(rules).split())


def test_exercise_numbers():
    found = [notebooks.exercises_in(notebooks.read(path)) for path in notebooks.chapter_paths()]
    names = {cells.number: cells.name for chapter in found for cells in chapter}
    assert RELEASED["exercises"].items() <= names.items()
