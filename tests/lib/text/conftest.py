import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tfx_lib.text.downloads import FOLDER_VARIABLE


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/refusing":
            self.send_error(406)
        else:
            super().do_GET()


@pytest.fixture
def host(tmp_path, monkeypatch):
    """The address of a server of tmp_path, for a reader in an empty folder with an empty cache."""
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as served:
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()
