"""Requests to the API server, in plain JSON. Each has a timeout, and each failure says what to do."""

import http.client
import json
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import urlencode

import urllib3
import websocket

from kuberl.cluster import kubeconfig
from kuberl.cluster.login import Credentials
from kuberl.cluster.target import Target
from kuberl.cluster.transport import Transport
from kuberl_api import GROUP
from kuberl_api.errors import InputError
from kuberl_api.kubernetes_api import PAGE_SIZE, RESOURCES, ApiError, ignoring_codes, read_error_body, resource_path
from kuberl_operator.objects import Object

T = TypeVar("T")

TIMEOUT_SECONDS = 30.0
_BUSY_RETRIES = 10  # As in client-go.
_NETWORK_ERRORS = (urllib3.exceptions.HTTPError, http.client.HTTPException, websocket.WebSocketException, OSError)
_RIGHTS = (
    "Ask for the role `kuberl-researcher` or `edit` in that namespace, or choose another with -n. "
    "docs/reference/cluster-access.md lists the permissions that you need."
)


class UnreachableError(InputError):
    """The API server gave no usable answer. A later try may succeed."""


class RefusedError(ApiError, InputError):
    """An ApiError that the user can act on. Its message is complete, so the command prints it without the code."""

    def __str__(self) -> str:
        return self.message


class Api:
    """Sends plain JSON, because the Kubernetes client's typed models take over a second to import."""

    def __init__(self, target: Target, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        self.target = target
        self._cluster, self._timeout_seconds = kubeconfig.load(target), timeout_seconds
        self.namespace = self._cluster.namespace
        self._transport: Transport | None = None
        self._rights: dict[tuple[str, str, str], bool] = {}

    def path(self, kind: str, *names: str, everywhere: bool = False) -> str:
        return resource_path(kind, None if everywhere else self.namespace, *names)

    def request(self, method: str, path: str, body: Object | None = None, /, **query: str) -> Object:
        """A PATCH is a server-side apply if it names a field manager, and otherwise a merge."""
        content = None if body is None else json.dumps(body).encode()
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        if "fieldManager" in query:  # The server reads it as YAML, which refuses JSON's escapes for an emoji.
            content, content_type = json.dumps(body, ensure_ascii=False).encode(), "application/apply-patch+yaml"
        with self._response(method, path, query, content, content_type) as response:
            return self._parse(response.data)

    def find(self, kind: str, name: str) -> Object | None:
        with ignoring_codes(404):
            return self.request("GET", self.path(kind, name))
        return None

    def may(self, verb: str, kind: str, subresource: str = "") -> bool:
        """Asks first, because a refused attempt to enter a pod raises an alarm on many clusters."""
        if (right := (verb, kind, subresource)) not in self._rights:
            version, plural = RESOURCES[kind]
            what = {"group": version.rpartition("/")[0], "resource": plural, "subresource": subresource}
            review = {"spec": {"resourceAttributes": {"namespace": self.namespace, "verb": verb, **what}}}
            answer = self.request("POST", self.path("SelfSubjectAccessReview", everywhere=True), review)
            self._rights[right] = answer["status"]["allowed"]
        return self._rights[right]

    def items(self, kind: str, selector: str = "", everywhere: bool = False, **query: str) -> Iterator[Object]:
        query |= {"labelSelector": selector, "limit": str(PAGE_SIZE)}
        while True:
            page = self.request("GET", self.path(kind, everywhere=everywhere), **query)
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def lines(self, path: str, **query: str) -> Iterator[bytes]:
        """Yields each line of the response as soon as it arrives."""
        with self._response("GET", path, query) as response:
            rest = b""
            for piece in response.stream():
                *whole, rest = (rest + piece).split(b"\n")
                yield from whole
            if rest:
                yield rest

    def changes(self, kind: str, name: str) -> Iterator[tuple[str, Object]]:
        """Watches one object: yields its current state and then each change, until the server ends the watch."""
        query = {"fieldSelector": f"metadata.name={name}", "timeoutSeconds": f"{TIMEOUT_SECONDS - 5:.0f}"}
        for event in map(self._parse, self.lines(self.path(kind), watch="true", **query)):
            if event["type"] == "ERROR":
                return
            yield event["type"], event["object"]

    def execute(self, pod: str, container: str, command: list[str]) -> websocket.WebSocket:
        """Runs a command in a pod. A message's first byte is its stream: 0 stdin, 1 stdout, 2 stderr, 3 status."""
        query = [("container", container), *(("command", word) for word in command)]
        query += [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        return self._open_websocket(self.path("Pod", pod, "exec"), query)

    def forward(self, pod: str, port: int) -> websocket.WebSocket:
        """Connects to a pod's loopback address. A message's first byte is its stream: 0 data, 1 errors."""
        return self._open_websocket(self.path("Pod", pod, "portforward"), [("ports", str(port))])

    def _open_websocket(self, path: str, query: list[tuple[str, str]]) -> websocket.WebSocket:
        def connect(transport: Transport) -> websocket.WebSocket:
            try:
                return transport.open_websocket(f"{path}?{urlencode(query)}")
            except websocket.WebSocketBadStatusException as error:
                raise self._refusal(error.status_code, error.resp_body or b"", path) from None

        try:
            return self._logged_in(connect)
        except _NETWORK_ERRORS as error:
            raise self._unreachable(error) from None

    @contextmanager
    def _response(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: bytes | None = None,
        content_type: str = "application/json",
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        def send(transport: Transport) -> urllib3.BaseHTTPResponse:
            response = transport.request(method, f"{path}?{urlencode(query)}", body, content_type)
            if response.status >= 300:
                with response:
                    raise self._refusal(response.status, response.data, path)
            return response

        try:
            with self._logged_in(send) as response:
                yield response
        except _NETWORK_ERRORS as error:
            raise self._unreachable(error) from None

    def _logged_in(self, send: Callable[[Transport], T]) -> T:
        """If the server rejects the credentials, it logs in again and sends once more."""
        credentials = self._cluster.login.credentials()
        try:
            return send(self._transport_for(credentials))
        except RefusedError as error:
            if error.code != 401 or (renewed := self._cluster.login.credentials(rejected=credentials)) == credentials:
                raise
        return send(self._transport_for(renewed))

    def _transport_for(self, credentials: Credentials) -> Transport:
        transport = self._transport
        if transport is None or transport.credentials != credentials:
            # A caller in a hurry, such as the shell's completion, does not wait for a busy server.
            retries = _BUSY_RETRIES if self._timeout_seconds >= TIMEOUT_SECONDS else 0
            transport = self._transport = Transport(self._cluster, credentials, self._timeout_seconds, retries)
        return transport

    def _parse(self, data: bytes) -> Object:
        try:
            answer: Object = json.loads(data)
        except ValueError:
            raise self._unreachable("its answer is not an API server's") from None
        return answer

    def _unreachable(self, cause: object) -> UnreachableError:
        while isinstance(cause, BaseException) and cause.__context__:
            cause = cause.__context__
        words, advice = getattr(cause, "strerror", None) or str(cause) or "timed out", "Check the network"
        if isinstance(cause, ssl.SSLCertVerificationError):
            words = f"its certificate is not trusted ({cause.verify_message.rstrip('.')})"
            advice = "Check certificate-authority and tls-server-name in the kubeconfig"
        route = ""
        if proxy := self._cluster.proxy:
            route, advice = f" through the proxy {proxy.netloc}", f"{advice}, and the proxy's address and password"
        return UnreachableError(
            f"the cluster at {self._cluster.server} cannot be reached{route}: {words}. "
            f"{advice}, or choose another with --context."
        )

    def _refusal(self, code: int, data: bytes, path: str) -> InputError:
        body = read_error_body(data)
        message = body.message.rstrip(".") if body.is_status else f"{code} {body.message.strip()}"
        if code == 429:
            return UnreachableError(
                f"the cluster at {self._cluster.server} is overloaded and is rejecting requests: {message}. "
                "Try again in a minute."
            )
        if code >= 500 or code == 407:
            return self._unreachable(message)
        if code == 404 and f"/{GROUP}/" in path and not body.names_an_object:
            return InputError(
                f"KubeRL is not installed in the cluster at {self._cluster.server}. "
                "Install its chart (docs/guides/install-on-a-cluster.md), or choose another cluster with --context."
            )
        if code == 401:
            message = f"the cluster at {self._cluster.server} does not accept your login. Log in again, as for kubectl"
        if code == 403 and " cannot " in message:  # RBAC refused it, as opposed to a quota or an admission policy.
            advice = _RIGHTS if "/namespaces/" in path else "Leave out -A, and choose a namespace with -n."
            return RefusedError(code, f"{message}. {advice}")
        return RefusedError(code, f"{message}.")
