"""Python loads from the servers that a book is put on, and a failure can be tried again."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.course.publishing.practice import reader
from tests.course.publishing.practice.reader import BY_HAND, CHAPTER, right
from tfx_course.publishing.practice import runtime

pytestmark = pytest.mark.browser

# Debian's own types, in which .mjs is missing. Like GitHub Pages, it serves the book from a folder
# and compresses, so that no response says how long it is.
NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    include /etc/nginx/mime.types; default_type application/octet-stream; access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .; gzip on; gzip_types *; expires 10m;
    server {{ listen 127.0.0.1:{port}; location /course/ {{ alias "{site}/"; }} }}
}}"""


@pytest.fixture
def nginx(site, tmp_path):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not program or not Path("/etc/nginx/mime.types").exists():
        pytest.skip("Debian's nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, site=site))
    with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as server:
        while not (tmp_path / "nginx.pid").exists():
            assert server.poll() is None
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}/course"
        server.terminate()


def test_checks_work_from_nginx_in_a_folder(visit, nginx):
    page = visit(CHAPTER, "zh/", served_at=nginx)
    served = page.request.get(f"{nginx}/_static/practice/pyodide.mjs").headers
    assert served["content-type"] == "application/octet-stream"
    assert reader.check(page, BY_HAND, right(BY_HAND)) == "✓ 通过。"


def test_a_failure_at_any_point_is_told_and_the_next_try_works(visit):
    page = visit(CHAPTER)
    reader.write(page, BY_HAND, right(BY_HAND))

    def said_when(name, handle):
        page.route(f"**/{name}", handle, times=1)
        return reader.check(page, BY_HAND)

    for name in ("worker.js", *runtime.SHA256):
        assert f"Python could not run: {name}" in said_when(name, lambda route: route.abort())
    assert "checks.zip: 503" in said_when("checks.zip", lambda route: route.fulfill(status=503))
    login = lambda route: route.fulfill(body="<p>Log in to use this network.")  # noqa: E731
    for name in ("checks.zip", "pyodide.asm.wasm", "pyodide.asm.mjs", "python_stdlib.zip"):
        assert "try again" in said_when(name, login), name

    page.clock.install()
    page.route("**/numpy.zip", lambda route: None, times=1)  # it is never answered
    with page.expect_request("**/numpy.zip"):
        reader.press(page, BY_HAND, "Check")
    page.clock.fast_forward(30_000)
    assert "nothing arrived for 30 seconds" in reader.verdict(page, BY_HAND)
    assert reader.check(page, BY_HAND) == "✓ Passed."

    page.reload()
    said = said_when("numpy.zip", lambda route: route.abort())
    assert said.startswith("✓ Passed.\nPython could not run") and reader.n_passed(page) == 1
    page.reload()
    assert reader.verdict(page, BY_HAND) == "✓ Passed."


def test_a_page_whose_scripts_fail_to_load_says_so(visit, address):
    page = visit.context.new_page()
    page.route("**/exercise.js", lambda route: route.abort())
    page.goto(f"{address}/chapters/{CHAPTER}.html")
    assert "reload the page" in page.locator(".tfx-note").first.inner_text()
