import http.server
import os
import threading
from pathlib import Path

import pytest

from kuberl_trainer.stores import open_store
from tests.support.servers import LOOPBACK, NO_AWS_FILE, MinioServer, RedisServer, is_store_variable


@pytest.fixture(autouse=True)
def set_variables(monkeypatch):
    """Sets variables, or removes those given as None, in an environment without the user's own keys."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.delenv(name, raising=False) if value is None else monkeypatch.setenv(name, str(value))

    set_variables(**dict.fromkeys(filter(is_store_variable, os.environ)) | NO_AWS_FILE)
    return set_variables


@pytest.fixture
def open_place(set_variables):
    """Opens a run folder in a bucket or database, with its variables and these changes to them."""

    def open_place(place, folder="default/cartpole/1", variable_prefix="", **variables):
        set_variables(**place.variables | variables)
        return open_store(place.settings, folder, Path(), variable_prefix)

    return open_place


def _server_fixture(kind, tls):
    @pytest.fixture(scope="session")
    def server(tmp_path_factory):
        with kind(tmp_path_factory.mktemp("server"), tls) as running:
            yield running

    return server


minio_server = _server_fixture(MinioServer, tls=False)
minio_tls_server = _server_fixture(MinioServer, tls=True)
redis_server = _server_fixture(RedisServer, tls=False)
redis_tls_server = _server_fixture(RedisServer, tls=True)


class _CannedAnswer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.answer(self.path)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_PUT = do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def mock_http():
    """A server on loopback. Set `answer` to a function from a path to status, headers and body."""
    with http.server.HTTPServer((LOOPBACK, 0), _CannedAnswer) as server:
        server.requests, server.address = [], f"{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
