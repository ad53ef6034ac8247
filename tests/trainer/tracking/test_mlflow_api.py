"""The settings and the login, against a server that refuses everything and repeats what it was sent."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kuberl_api.errors import InputError
from kuberl_trainer.tracking.base import TrackingError
from kuberl_trainer.tracking.mlflow_api import MlflowApi
from tests.support.servers import LOOPBACK, free_port
from tests.support.training import train_here

BASIC = f"Basic {base64.b64encode(b'me:hunter2@').decode()}"


class Refusal(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen = self.path, self.headers["Authorization"]
        self.send_error(401, explain=str(self.headers))

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("login", "variables", "header"),
    [
        ("", {}, None),
        ("", {"TOKEN": "hunter2\n"}, "Bearer hunter2"),
        ("", {"TOKEN": "unused", "USERNAME": "me", "PASSWORD": "hunter2@"}, BASIC),
        ("me:hunter2%40@", {}, BASIC),
    ],
)
def test_the_login_reaches_the_server_and_no_message(login, variables, header, monkeypatch):
    with HTTPServer((LOOPBACK, 0), Refusal) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        for name, value in (variables | {"URI": f"http://{login}{LOOPBACK}:{server.server_port}/ml/"}).items():
            monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)
        api = MlflowApi(None)
        with pytest.raises(TrackingError, match="HTTP 401; check MLFLOW_TRACKING_TOKEN") as caught:
            api.experiment_id("a")

    assert server.seen == ("/ml/api/2.0/mlflow/experiments/get-by-name?experiment_name=a", header)
    assert "hunter2" not in f"{api.url} {caught.value}"


def test_a_server_that_is_down_is_named_as_such():
    with pytest.raises(TrackingError, match=r"there is no connection .*refused"):
        MlflowApi(f"http://{LOOPBACK}:{free_port()}").experiment_id("a")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "spec.tracking.mlflow names no server"),
        ({"URI": "postgresql://me:hunter2@db/mlflow"}, "MLFLOW_TRACKING_URI must be"),
        ({"URI": f"http://{LOOPBACK}/?token=hunter2"}, "MLFLOW_TRACKING_URI must be"),
        ({"URI": f"http://{LOOPBACK}", "TOKEN": "hunter2\nmore"}, "MLFLOW_TRACKING_TOKEN has a line break"),
    ],
)
def test_bad_variables_are_refused_before_anything_is_written(variables, message, tmp_path, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)

    with pytest.raises(InputError, match=message) as caught:
        train_here(tmp_path, tracking="{mlflow: {}}")

    assert "hunter2" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []
