import asyncio
import socket

import pytest
from kubernetes.aio import client

from kuberl_operator import api_client
from tests.operator.story import experiment_object


@pytest.mark.parametrize(
    "ask",
    [
        pytest.param(lambda api, item: api.get(item), id="get"),
        pytest.param(lambda api, item: api.create(item), id="create"),
        pytest.param(lambda api, item: api.replace_status(item, {}), id="status"),
        pytest.param(lambda api, item: api.delete(item, force=False), id="delete"),
        pytest.param(lambda api, item: anext(api.pages("Pod", None)), id="list"),
    ],
)
def test_a_request_on_a_connection_that_has_gone_silent_ends(monkeypatch, ask):
    monkeypatch.setattr(api_client, "TIMEOUT_SECONDS", 0.05)

    async def scenario(port):
        async with client.ApiClient(client.Configuration(host=f"http://127.0.0.1:{port}")) as connection:
            await ask(api_client.Api(connection), experiment_object())

    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TimeoutError):
        asyncio.run(scenario(silent.getsockname()[1]))
