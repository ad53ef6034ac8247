"""Requests to the API server: on plain JSON, each with a timeout, and each failure in words that say what to do."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import urllib3
import websocket
from kubernetes.client.api_client import ApiClient
from kubernetes.client.exceptions import ApiException
from kubernetes.stream import ws_client

from kuberl.cluster import kubeconfig
from kuberl.cluster.target import Target
from kuberl_api import API_VERSION, GROUP
from kuberl_api.errors import InputError
from kuberl_api.experiment import PLURAL
from kuberl_api.sweep import SWEEP_PLURAL
from kuberl_operator.objects import Object

CONNECT_SECONDS = 10.0
TIMEOUT_SECONDS = 30.0
_PAGE_SIZE = "250"
_ROOTS = {**dict.fromkeys((PLURAL, SWEEP_PLURAL), f"/apis/{API_VERSION}"), "jobs": "/apis/batch/v1"}
_RIGHTS = "Ask for the role `edit` in that namespace, or choose another with -n; docs/cluster.md lists the rights."


class UnreachableError(InputError):
    """No answer, or none of use. It may pass."""


class RefusedError(InputError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Api:
    """Bypasses the client's typed models, which take over a second to import."""

    def __init__(self, target: Target, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        self.target = target
        self._timeouts = (min(CONNECT_SECONDS, timeout_seconds), timeout_seconds)
        self._settings, self.namespace = kubeconfig.load(target)
        self._settings.retries = False
        self._settings.connection_pool_maxsize = 64
        if not self._settings.verify_ssl:  # The kubeconfig asks for it.
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._client = ApiClient(self._settings)
        self._client.user_agent = "kuberl"

    def path(self, plural: str, *names: str, everywhere: bool = False) -> str:
        scope = [] if everywhere else ["namespaces", self.namespace]
        return "/".join([_ROOTS.get(plural, "/api/v1"), *scope, plural, *names])

    def request(self, method: str, path: str, body: Object | None = None, /, **query: str) -> Object:
        """A PATCH is a server-side apply if it names a field manager, and otherwise a merge."""
        content: Any = body
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        if "fieldManager" in query:  # The server reads it as YAML, which refuses JSON's escapes for an emoji.
            content, kind = json.dumps(body, ensure_ascii=False).encode(), "application/apply-patch+yaml"
        with self._response(method, path, query, content, kind) as response:
            return self._parse(response.data)

    def find(self, plural: str, name: str) -> Object | None:
        try:
            return self.request("GET", self.path(plural, name))
        except RefusedError as error:
            if error.code != 404:
                raise
            return None

    def items(self, plural: str, selector: str = "", everywhere: bool = False, **query: str) -> Iterator[Object]:
        query |= {"labelSelector": selector, "limit": _PAGE_SIZE}
        while True:
            page = self.request("GET", self.path(plural, everywhere=everywhere), **query)
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def lines(self, path: str, **query: str) -> Iterator[bytes]:
        """Each as soon as it has come."""
        with self._response("GET", path, query) as response:
            rest = b""
            for piece in response.stream():
                *whole, rest = (rest + piece).split(b"\n")
                yield from whole
            if rest:
                yield rest

    def changes(self, plural: str, name: str) -> Iterator[tuple[str, Object]]:
        """The object as it is, and then each change, for a while."""
        query = {"fieldSelector": f"metadata.name={name}", "timeoutSeconds": f"{TIMEOUT_SECONDS - 5:.0f}"}
        for event in map(self._parse, self.lines(self.path(plural), watch="true", **query)):
            if event["type"] == "ERROR":
                return
            yield event["type"], event["object"]

    def execute(self, pod: str, container: str, command: list[str]) -> websocket.WebSocket:
        """Each message starts with its stream's number: 0 for stdin, 1 for stdout, 2 for stderr, 3 for the ending."""
        query = [("container", container), *(("command", word) for word in command)]
        query += [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        path = self.path("pods", pod, "exec")
        _, url, headers, *_ = self._client.param_serialize("GET", path, auth_settings=["BearerToken"])
        opened: Future[websocket.WebSocket] = Future()

        def connect() -> None:
            try:
                opened.set_result(
                    ws_client.create_websocket(self._settings, ws_client.get_websocket_url(url, query), headers)
                )
            except Exception as error:
                opened.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()  # The library takes no timeout for the handshake.
        try:
            socket = opened.result(TIMEOUT_SECONDS)
        except websocket.WebSocketBadStatusException as error:
            raise self._refusal(error.status_code, error.resp_body or b"", path) from None
        except (websocket.WebSocketException, OSError) as error:
            raise self._unreachable(error) from None
        socket.settimeout(TIMEOUT_SECONDS)
        return socket

    @contextmanager
    def _response(
        self, method: str, path: str, query: dict[str, str], body: Any = None, kind: str = "application/json"
    ) -> Iterator[urllib3.HTTPResponse]:
        request = self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json, */*", "Content-Type": kind},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self._client.call_api(*request, _request_timeout=self._timeouts).response
            with response:
                if response.status >= 300:
                    raise self._refusal(response.status, response.data, path)
                yield response
        except (urllib3.exceptions.HTTPError, ApiException, OSError) as error:
            raise self._unreachable(error) from None

    def _parse(self, data: bytes) -> Object:
        try:
            answer: Object = json.loads(data)
        except ValueError:
            raise self._unreachable("its answer is not an API server's") from None
        return answer

    def _unreachable(self, cause: object) -> UnreachableError:
        while isinstance(cause, BaseException) and cause.__context__:
            cause = cause.__context__
        words = getattr(cause, "strerror", None) or str(cause) or "timed out"
        return UnreachableError(
            f"the cluster at {self._settings.host} cannot be reached: {words}. "
            "Check the network, or choose another with --context."
        )

    def _refusal(self, code: int, data: bytes, path: str) -> InputError:
        try:
            status = json.loads(data)
            message, about_an_object = str(status["message"]).rstrip("."), bool(status.get("details"))
        except (ValueError, KeyError, TypeError):  # Not a Status, as from a proxy or for an unknown path.
            message, about_an_object = f"{code} {data[:200].decode(errors='replace').strip()}", False
        if code >= 500 or code == 429:
            return self._unreachable(message)
        if code == 404 and f"/{GROUP}/" in path and not about_an_object:
            return InputError(
                f"KubeRL is not installed in the cluster at {self._settings.host}. "
                "Install its chart (docs/cluster.md), or choose another cluster with --context."
            )
        if code == 401:
            message = f"the cluster at {self._settings.host} does not accept your login. Log in again, as for kubectl"
        advice = _RIGHTS if "/namespaces/" in path else "Leave out -A, and choose a namespace with -n."
        return RefusedError(code, f"{message}." + f" {advice}" * (code == 403 and " cannot " in message))
