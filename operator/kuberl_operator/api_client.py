"""The few requests that the operator makes to the API server, on plain JSON and each with a timeout."""

import json
import os

from kubernetes.aio import client, config

from kuberl_api import API_VERSION
from kuberl_api.experiment import KIND, PLURAL
from kuberl_operator.objects import CLAIM, VOLUME, Object, name_of

TIMEOUT_SECONDS = 30.0
PAGE_SIZE = 500
PLURALS = {
    KIND: PLURAL,
    "Pod": "pods",
    "Service": "services",
    CLAIM: "persistentvolumeclaims",
    VOLUME: "persistentvolumes",
    "Secret": "secrets",
    "Event": "events",
}


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


async def connect() -> client.ApiClient:
    """With the pod's service account, or outside a cluster with the kubeconfig."""
    configuration = client.Configuration()
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
    else:
        await config.load_kube_config(client_configuration=configuration)
    connection = client.ApiClient(configuration)
    connection.user_agent = "kuberl-operator"
    return connection


class Api:
    """Bypasses the client's typed models, which cost more to build than the request does."""

    def __init__(self, connection: client.ApiClient) -> None:
        self._connection = connection

    async def list_all(self, kind: str, selector: str = "") -> tuple[list[Object], int]:
        """The objects of every namespace, and the resource version at which that was so."""
        items: list[Object] = []
        query = {"limit": str(PAGE_SIZE), "labelSelector": selector}
        while True:
            page = await self._request("GET", f"{_root(kind)}/{PLURALS[kind]}", query=query)
            items += ({"kind": kind, **item} for item in page["items"])
            if not page["metadata"].get("continue"):
                return items, int(page["metadata"]["resourceVersion"])
            query["continue"] = page["metadata"]["continue"]

    async def get(self, item: Object) -> Object:
        return await self._request("GET", _path(item))

    async def create(self, item: Object) -> Object:
        # Without Strict, the server drops a field that it does not know in silence.
        return await self._request("POST", _collection(item), item, {"fieldValidation": "Strict"})

    async def delete(self, item: Object, *, force: bool) -> Object:
        options: Object = {"preconditions": {"uid": item["metadata"]["uid"]}}
        if force:
            options["gracePeriodSeconds"] = 0
        return await self._request("DELETE", _path(item), options)

    async def replace_status(self, item: Object, status: Object) -> Object:
        """Fails with 409 unless the object still has the uid and the resource version of `item`."""
        return await self._request("PUT", f"{_path(item)}/status", item | {"status": status})

    async def _request(
        self, method: str, path: str, body: Object | None = None, query: dict[str, str] | None = None
    ) -> Object:
        request = await self._connection.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )
        response = await self._connection.call_api(*request, _request_timeout=TIMEOUT_SECONDS)
        data = await response.read()
        if response.status >= 400:
            raise ApiError(response.status, _message(data))
        answer: Object = json.loads(data)
        return answer


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):  # A proxy in between does not answer with a Status.
        return data[:200].decode(errors="replace")


def _root(kind: str) -> str:
    return f"/apis/{API_VERSION}" if kind == KIND else "/api/v1"


def _collection(item: Object) -> str:
    scope = "" if item["kind"] == VOLUME else f"/namespaces/{item['metadata']['namespace']}"
    return f"{_root(item['kind'])}{scope}/{PLURALS[item['kind']]}"


def _path(item: Object) -> str:
    return f"{_collection(item)}/{name_of(item)}"
