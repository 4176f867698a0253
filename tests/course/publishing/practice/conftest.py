import threading
from urllib.parse import urlsplit

import pytest

from scripts.read import server


@pytest.fixture(scope="module")
def address(site):
    """The built book, served as `make read` serves it."""
    with server(site, 0) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


@pytest.fixture
def visit(chromium, address):
    """Opens pages in one new browser profile. None may raise an error or ask another host."""
    clipboard = ["clipboard-read", "clipboard-write"]
    context, faults = chromium.new_context(permissions=clipboard, reduced_motion="reduce"), []
    context.set_default_timeout(90_000)
    context.on("weberror", lambda error: faults.append(error.error.message))
    outside = lambda url: url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"  # noqa: E731
    context.on("request", lambda request: outside(request.url) and faults.append(request.url))

    def open_page(name, folder="", width=1280, scheme="light", served_at=address):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        page.goto(f"{served_at}/{folder}chapters/{name}.html")
        page.wait_for_selector(".tfx-progress")
        return page

    open_page.context = context
    yield open_page
    context.close()
    assert faults == []
