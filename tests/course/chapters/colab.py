"""Notebooks alone in an environment with Colab's versions, which stands in for Colab itself.

`make colab` builds that environment and runs this file; a plain pytest does not collect it.
NOTEBOOK holds patterns of the notebooks to run. TF32=1 rounds as a recent NVIDIA GPU does,
and makes the clock as coarse as Windows's.
"""

import json
import os

import nbformat
import pytest

from tests.conftest import ROOT, run
from tfx_course.chapters import notebooks, setup_cell, wheel

pytestmark = pytest.mark.slow

BIN = ROOT / ".conda/colab/bin"
PATTERNS = (os.environ.get("NOTEBOOK") or "chapters/06-*.ipynb").split()
PATHS = [path for pattern in PATTERNS for path in sorted(ROOT.glob(pattern)) or [ROOT / pattern]]
PINS = [
    line
    for line in (ROOT / "tests/course/chapters/colab-requirements.txt").read_text().splitlines()
    if "==" in line
]
UNIT_TESTS = [
    "lib/model",
    "course/cli/test_models.py",
    "lib/text/test_dates.py",
    "course/lessons/test_exercises.py::test_solution_passes",
    "course/lessons/test_exercises.py::test_stub_is_not_attempted",
    "lib/translation/test_translator.py",
]

# The notebook keeps the two contexts, which would end if they were collected.
ELSEWHERE = f"""
import runpy

_elsewhere = runpy.run_path({str(ROOT / "tests/elsewhere.py")!r})
_contexts = [_elsewhere[name]() for name in ("tf32", "coarse_clock")]
for _context in _contexts:
    _context.__enter__()

import keras

assert keras.ops.matmul(keras.ops.full((1, 1), 1.0001), keras.ops.ones((1, 1))) == 1
"""


def there(program, *arguments, **options):
    """Run a program of the stand-in, with nothing of this environment on its path."""
    variables = {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": "", "PYTHONNOUSERSITE": "1"}
    return run(BIN / program, *arguments, env=os.environ | variables, **options)


def packages():
    listed = json.loads(there("python", "-m", "pip", "list", "--format=json").stdout)
    return {f"{package['name'].lower()}=={package['version']}" for package in listed}


def execute(notebook, folder):
    nbformat.write(notebook, folder / "alone.ipynb")
    return there("jupyter-execute", "--timeout=1800", "alone.ipynb", cwd=folder)


def of_cells(*sources):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])


@pytest.fixture(autouse=True)
def starts_bare_and_keeps_its_versions():
    there("python", "-m", "pip", "uninstall", "--yes", "tfx-lib").check_returncode()
    before = packages()
    assert set(PINS) <= before and not any(name.startswith("tfx") for name in before)
    yield
    assert set(PINS) <= packages()


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_notebook_installs_from_git_and_runs_to_the_end(path, repository, tmp_path):
    notebook = notebooks.read(path)
    setup = next(cell for cell in notebook.cells if "setup" in notebooks.tags(cell))
    setup.source = setup_cell.with_address(setup.source, repository.as_uri())
    if os.environ.get("TF32"):
        setup.source += ELSEWHERE
    result = execute(notebook, tmp_path)
    assert result.returncode == 0, result.stderr


def test_with_no_address_it_asks_for_the_wheel_and_then_installs_it(tmp_path):
    notebook = of_cells(setup_cell.source(), "import tfx_lib.viz")
    assert "Download the wheel" in execute(notebook, tmp_path).stderr[-400:]
    wheel.pack(tmp_path)
    result = execute(notebook, tmp_path)
    assert result.returncode == 0, result.stderr


def test_it_stops_rather_than_upgrade_numpy(tmp_path):
    tree = tmp_path / "tree/tfx_lib-9.dist-info"
    tree.mkdir(parents=True)
    (tree / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    (tree / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: tfx-lib\nVersion: 9\nRequires-Dist: numpy>=2.2\n"
    )
    run("python", "-m", "wheel", "pack", tree.parent, cwd=tmp_path).check_returncode()
    assert "ResolutionImpossible" in execute(of_cells(setup_cell.source()), tmp_path).stderr


def test_the_unit_tests_pass(repository):
    there("python", "-m", "pip", "install", repository, *PINS).check_returncode()
    paths = [f"tests/{name}" for name in UNIT_TESTS]
    result = there("pytest", "-m", "not slow and not browser", *paths, cwd=repository)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
