"""The package installed outside the checkout, and the site that it builds with an address."""

import os
import re
import subprocess

import pytest
import yaml
from bs4 import BeautifulSoup

from tests.conftest import ROOT, run
from tests.course.chapters.conftest import git
from tests.course.publishing.test_site import broken_links
from tfx_course.chapters import notebooks, setup_cell, writing

pytestmark = pytest.mark.slow

URL = "https://github.com/owner/course.git"


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(source, folder):
    """Install the library alone. First on PYTHONPATH, it hides the checkout's."""
    succeed("python", "-m", "pip", "install", "--no-deps", "--target", folder, source)
    return folder


def contents(folder):
    names = [
        name for name in writing.files_under(folder) if name.parts[0] in ("tfx_lib", "tfx_course")
    ]
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    return install(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def outside(installed, tmp_path_factory):
    """The options that run a command in an empty folder, on the installed library."""
    variables = {"PYTHONPATH": str(installed), setup_cell.ADDRESS_VARIABLE: URL}
    options = {"cwd": tmp_path_factory.mktemp("outside"), "env": os.environ | variables}
    where = "from importlib.util import find_spec; print(find_spec('tfx_lib').origin)"
    assert succeed("python", "-c", where, **options).startswith(str(installed))
    return options


@pytest.fixture(scope="module")
def published(installed, outside):
    succeed(installed / "bin/tfx-lib", "course", "c", **outside)
    succeed("jupyter-book", "build", "c", "-W", "--keep-going", **outside)
    return outside["cwd"] / "c/_build/html"


def test_it_trains_and_translates(installed, outside):
    command = installed / "bin/tfx-lib"
    succeed(command, "train", "--out", "m.keras", **outside)
    assert succeed(command, "translate", "m.keras", "98-02-26", **outside) == "26/Feb/1998\n"


def test_it_assigns_and_grades(installed, outside):
    command = installed / "bin/tfx-lib"
    succeed(command, "assign", "18.2", "--out", "hw", **outside)
    (key,) = outside["cwd"].glob("hw/key/*.ipynb")
    key.rename(outside["cwd"] / "Student A.ipynb")
    assert "Student A: 1 of 1" in succeed(command, "grade", "hw", "Student A.ipynb", **outside)


def test_both_wheels_install_what_git_does(installed, repository, published, tmp_path):
    """So what this file shows of one way to install holds for all three."""
    succeed("python", "-m", "build", "--outdir", tmp_path, repository)  # by way of the sdist
    wanted = contents(installed)
    for name, folder in (("built", tmp_path), ("offered", published)):
        (wheel,) = folder.glob("*.whl")
        target = install(wheel, tmp_path / name)
        found = contents(target)
        assert [n for n in {*wanted, *found} if wanted.get(n) != found.get(n)] == []
        for part in ("bin/tfx-lib", "*.dist-info/METADATA"):
            assert next(target.glob(part)).read_text() == next(installed.glob(part)).read_text()


def test_the_site_has_no_broken_link_and_names_the_address(published):
    assert broken_links(published) == []
    page = BeautifulSoup((published / "chapters/running.html").read_bytes(), "html.parser")
    assert f'pip install "tfx-lib[book] @ git+{URL}"' in page.text


def test_every_colab_button_opens_a_notebook_that_the_workflow_pushes(published, tmp_path):
    workflow = yaml.safe_load((ROOT / ".github/workflows/pages.yml").read_text())
    (push,) = [s["run"] for s in workflow["jobs"]["build"]["steps"] if "push" in s.get("run", "")]
    clone, origin = published.parent.parent, tmp_path / "origin"
    git(tmp_path, "init", "--quiet", "--bare", origin)
    git(clone, "init", "--quiet")
    git(clone, "remote", "add", "origin", origin)
    variables = os.environ | {"RUNNER_TEMP": str(tmp_path), "GITHUB_SHA": "0"}
    subprocess.run(["bash", "-e", "-c", push], cwd=clone, env=variables, check=True)

    for path in sorted((clone / "chapters").glob("*.ipynb")):
        page = BeautifulSoup((published / f"chapters/{path.stem}.html").read_bytes(), "html.parser")
        branch, name = re.fullmatch(
            r"https://colab\.research\.google\.com/github/owner/course/blob/([^/]+)/(.+)",
            page.find("a", string="Open in Colab")["href"],
        ).groups()
        download = published / "chapters" / page.find("a", string="Download notebook")["href"]
        assert name == f"chapters/{path.name}"
        assert git(origin, "show", f"{branch}:{name}") == download.read_text(encoding="utf-8")
        assert download.read_bytes() == (published / "_sources" / name).read_bytes()

        pairs = list(zip(notebooks.read(path).cells, notebooks.read(download).cells, strict=True))
        assert [notebooks.tags(c)[0] for _, c in pairs if f'"{URL}"' in c.source] == ["setup"]
        for stored, copy in pairs:
            assert stored.get("outputs") == copy.get("outputs")
            if "solution" in notebooks.tags(copy):
                assert copy.metadata.cellView == "form"
                assert copy.source == f"# @title {stored.source[2:]}"


def test_every_link_of_a_notebook_leads_somewhere_in_colab(published):
    """Its branch holds only notebooks, so any other page must be the site's."""
    site, pages = "https://owner.github.io/course/", set()
    for path in published.glob("chapters/*.ipynb"):
        cells = [cell for cell in notebooks.read(path).cells if cell.cell_type == "markdown"]
        for link in re.findall(r"\]\(([^)#\s]+)[#)]", "\n".join(cell.source for cell in cells)):
            if link.startswith(site):
                pages.add(link.removeprefix(site))
            elif "://" not in link:
                assert link.endswith(".ipynb") and (path.parent / link).is_file(), (path, link)
    assert "chapters/running.html" in pages and all((published / p).is_file() for p in pages)
