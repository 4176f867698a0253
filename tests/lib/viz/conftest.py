import pytest

from tests.lib.viz.helpers import rounded
from tfx_lib import Translator
from tfx_lib.viz import pages


@pytest.fixture
def translator(trained_file):
    return rounded(Translator.load(trained_file))


@pytest.fixture
def outputs(monkeypatch):
    """What the viewers hand to the notebook."""
    shown = []
    monkeypatch.setattr(pages, "display", lambda bundle, **_: shown.append(bundle))
    return shown


@pytest.fixture
def new_page(chromium):
    """Opens pages. A script error or a request for anything but a file fails the test."""
    opened, faults = [], []

    def open_page(width=800, **options):
        page = chromium.new_page(viewport={"width": width, "height": 1400}, **options)
        page.on("pageerror", lambda error: faults.append(error))
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        opened.append(page)
        return page

    yield open_page
    for page in opened:
        page.close()
    assert faults == []


@pytest.fixture
def embed(new_page, outputs):
    """Puts the last output in a page, as a notebook does, and gives the viewer's frame."""

    def open_frame(**options):
        page = new_page(**options)
        page.set_content(f"<!doctype html>{outputs[-1]['text/html']}")
        page.locator("img").wait_for(state="hidden")
        return page.frames[1]

    return open_frame
