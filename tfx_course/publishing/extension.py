"""The Sphinx extension that makes a page runnable: its buttons, its notebook and the wheel.

The stored notebooks hold no address, so that a fork needs no edit. The site carries a copy of each
with the address in its setup cell, and .github/workflows/pages.yml puts those copies on a branch,
because Colab opens notebooks from GitHub and not from a site.
"""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError
from sphinx.util.docutils import SphinxDirective, SphinxRole
from sphinx.util.osutil import relative_uri

from tfx_course.chapters import notebooks, setup_cell, wheel
from tfx_course.chapters.pages import viewer_in
from tfx_course.publishing import languages, practice, search, signatures, theme
from tfx_lib import __version__
from tfx_lib.editions import pictures
from tfx_lib.editions.phrasebook import Phrasebook

COLAB_BRANCH = "colab"
_GITHUB = re.compile(r"https://github\.com/(?P<repository>[\w.-]+/[\w.-]+?)(\.git)?")
_PAGE_LINK = re.compile(r"\]\(([\w./-]+)\.md(?=[#)])")

# From file://, a browser shows a notebook as text in place of saving it, and a page may read no
# other file. It may load a script, so there the button loads one that holds the notebook.
_LOAD_SCRIPT = (
    "if (location.protocol === 'file:') { document.head.append(Object.assign("
    "document.createElement('script'), {src: this.href + '.js'})); return false; }"
)
_PRESS_DOWNLOAD = "document.querySelector('.tfx-buttons [download]').click()"
_SAVE_SCRIPT = """Object.assign(document.createElement("a"), {{
  download: {name},
  href: URL.createObjectURL(new Blob([{text}], {{type: "application/x-ipynb+json"}})),
}}).click();
"""


class _InstallCommand(SphinxDirective):
    """{install-command} EXTRAS: the command that installs the library, with or without address."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        extras, address = self.arguments[0], self.config.course_address
        what = f"tfx-lib[{extras}] @ git+{address}" if address else f"./{wheel.NAME}[{extras}]"
        command = f'python -m pip install "{what}"'
        return [nodes.literal_block(command, command, language="text")]


class _WheelLink(SphinxRole):
    """{wheel}`text`: a link to the wheel."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        target = relative_uri(self.env.docname, wheel.NAME)
        return [nodes.reference("", self.text, refuri=target, internal=True)], []


def _fill_in(app: Sphinx, page: str, source: list[str]) -> None:
    """Turn plain markdown, which also reads well outside the book, into the two above."""
    text = re.sub(r"\[([^][]+)\]\(#the-wheel\)", r"{wheel}`\1`", source[0])
    if (language := languages.language(app.config)) != "en":
        text = re.sub(r"(?m)^tfx-lib course \S+$", rf"\g<0> --language {language}", text)
    command = r'```text\npython -m pip install "\./tfx_lib-\S+\.whl\[(\S+)\]"'
    source[0] = re.sub(command, r"```{install-command} \1", text)


def _configure(app: Sphinx, config: Config) -> None:
    try:
        config.course_address = setup_cell.address(Path(app.srcdir))
    except ValueError as error:
        raise ConfigError(str(error)) from None
    # The theme refuses a host that it does not know.
    github = _GITHUB.fullmatch(config.course_address)
    config.html_theme_options.update(
        repository_url=f"https://github.com/{github['repository']}" if github else "",
        use_repository_button=bool(github),
    )


def _frame_viewers(app: Sphinx, page: str, source: list[str]) -> None:
    """Make each stored viewer work, with today's scripts and in the page's language."""
    if not str(app.env.doc2path(page)).endswith(".ipynb") or pictures.VIEWER not in source[0]:
        return
    from tfx_lib.viz import pages  # here, because it loads Keras

    notebook = json.loads(source[0])
    words = Phrasebook(languages.language(app.config), Path(page).name)
    for output in (output for cell in notebook["cells"] for output in cell.get("outputs", [])):
        if viewer := viewer_in(output):
            output["data"] = pages.framed(viewer, words)
    source[0] = json.dumps(notebook)
    for path in pages.WEB.iterdir():
        app.env.note_dependency(str(path))


def _add_buttons(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    if doctree is None or context.get("page_source_suffix") != ".ipynb":
        return
    path, links = quote(f"{page}.ipynb"), []
    words = Phrasebook(languages.language(app.config))
    if github := _GITHUB.fullmatch(app.config.course_address):
        url = f"https://colab.research.google.com/github/{github['repository']}/blob/{COLAB_BRANCH}"
        text = words.shared("site", "Open in Colab")
        links.append(f'<a href="{url}/{languages.folder(app.config)}{path}">{text}</a>')
    attributes = f'href="{Path(path).name}" download onclick="{_LOAD_SCRIPT}"'
    text = words.shared("site", "Download notebook")
    links.append(f"<a {attributes}>{text}</a>")
    if "chapters/running" in app.env.found_docs:
        text = words.shared("site", "How to run")
        links.append(f'<a href="{context["pathto"]("chapters/running")}">{text}</a>')
    row = f'<div class="tfx-buttons">{" ".join(links)}</div>'
    context["body"] = context["body"].replace("</h1>", f"</h1>\n{row}", 1)


def _mend_menu(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """The header's menu would open a page's source in a tab. Have it press our button."""
    for menu in context.get("header_buttons", []):
        if menu.get("label") == "download-buttons":
            *_, source, pdf = menu["buttons"]
            del source["url"]
            source.update(type="javascript", javascript=_PRESS_DOWNLOAD)
            menu["buttons"] = [source, pdf] if source["text"] == ".ipynb" else [pdf]


def _folder_on_pages(config: Config, page: str) -> str | None:
    """The address of a page's folder on the site that the Pages workflow publishes."""
    if not (github := _GITHUB.fullmatch(config.course_address)):
        return None
    owner, name = github["repository"].split("/")
    host = f"{owner.lower()}.github.io"
    root = host if name.lower() == host else f"{host}/{name}"
    return urljoin(f"https://{root}/{languages.folder(config)}{quote(page)}", ".")


def _to_run_alone(path: Path, address: str, folder: str | None) -> nbformat.NotebookNode:
    """The notebook with the address in it, and with its folded cells folded in Colab too.

    Colab's branch holds only notebooks, so links to other pages lead to `folder` on the site.
    """
    notebook = notebooks.read(path)
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and folder:
            cell.source = _PAGE_LINK.sub(rf"]({folder}\1.html", cell.source)
        if "setup" in notebooks.tags(cell):
            cell.source = setup_cell.with_address(cell.source, address)
        if cell.cell_type == "code" and cell.metadata.get("jupyter", {}).get("source_hidden"):
            titled = cell.source if cell.source.startswith("# ") else f"# Figure\n{cell.source}"
            cell.source = f"# @title {titled.removeprefix('# ')}"
            cell.metadata["cellView"] = "form"
    return notebook


def _write_downloads(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.name != "html":
        return
    site = Path(app.outdir)
    for page in app.env.found_docs:
        source = Path(app.env.doc2path(page))
        if source.suffix == ".ipynb":
            online = _folder_on_pages(app.config, page)
            text = nbformat.writes(_to_run_alone(source, app.config.course_address, online))
            for folder in (site, site / "_sources"):  # Sphinx's own copy is the second
                (folder / page).parent.mkdir(parents=True, exist_ok=True)
                (folder / f"{page}.ipynb").write_text(text, encoding="utf-8")
            script = _SAVE_SCRIPT.format(name=json.dumps(source.name), text=json.dumps(text))
            (site / f"{page}.ipynb.js").write_text(script, encoding="utf-8")
    wheel.pack(site)
    (site / ".nojekyll").touch()  # or a Pages branch drops the folders that start with _


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("course_address", "", "env")
    app.add_directive("install-command", _InstallCommand)
    app.add_role("wheel", _WheelLink())
    app.connect("config-inited", _configure)
    app.connect("source-read", _fill_in)
    app.connect("autodoc-process-signature", signatures.from_init)
    app.connect("source-read", _frame_viewers)
    app.connect("html-page-context", _add_buttons)
    app.connect("html-page-context", _mend_menu, priority=600)  # once the theme has made it
    app.connect("build-finished", _write_downloads)
    languages.setup(app)
    search.setup(app)
    theme.setup(app)
    practice.setup(app)
    return {"version": __version__, "parallel_read_safe": True}
