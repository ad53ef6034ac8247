"""Carries requests and WebSockets to the API server, with the same trust, proxy and login for both.

The Kubernetes library's own transport verifies certificates by Python's defaults, and its WebSocket takes neither
impersonation headers nor a time-out.
"""

import ssl
from typing import Any, cast
from urllib.parse import unquote

import urllib3
import websocket
from urllib3.connection import HTTPConnection
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.util import parse_url

from kuberl.cluster.kubeconfig import Cluster
from kuberl.cluster.login import Credentials
from kuberl_api.errors import InputError

CONNECT_SECONDS = 10.0
# A port-forward knows only the second.
_STREAM_PROTOCOLS = "v5.channel.k8s.io,v4.channel.k8s.io"


class Transport:
    """Serves one set of credentials, because a client certificate belongs to the connections."""

    def __init__(self, cluster: Cluster, credentials: Credentials, timeout_seconds: float, retries: int) -> None:
        self.credentials = credentials
        self._server, self._proxy, self._timeout_seconds = cluster.server, cluster.proxy, timeout_seconds
        self._headers = urllib3.HTTPHeaderDict({"User-Agent": "kuberl"})
        self._headers.extend(cluster.impersonation)
        if credentials.authorization:
            self._headers["Authorization"] = credentials.authorization
        # As client-go does, it repeats a request only if the server has turned it away with Retry-After.
        retry = urllib3.Retry(
            retries, connect=False, read=False, redirect=False, other=0, allowed_methods=None, raise_on_status=False
        )
        timeout = urllib3.Timeout(connect=min(CONNECT_SECONDS, timeout_seconds), read=timeout_seconds)
        settings: dict[str, Any] = {"retries": retry, "timeout": timeout, "maxsize": 64}
        if cluster.server.startswith("https://"):
            settings |= {"ssl_context": _tls_context(cluster, credentials), "server_hostname": cluster.tls_server_name}
            settings["cert_reqs"] = settings["ssl_context"].verify_mode
        self._pools = self._pool_manager(settings)

    def request(self, method: str, target: str, body: bytes | None, content_type: str) -> urllib3.BaseHTTPResponse:
        """`target` is the path with its query. The answer's body is not read yet."""
        headers = urllib3.HTTPHeaderDict({"Accept": "application/json, */*", "Content-Type": content_type})
        for name, value in self._headers.items():
            headers.add(name, value.encode().decode("latin-1"))  # The server reads UTF-8; http.client writes Latin-1.
        url = self._server + target
        return self._pools.urlopen(method, url, redirect=False, body=body, headers=headers, preload_content=False)

    def open_websocket(self, target: str) -> websocket.WebSocket:
        connection = self._new_connection()
        connection.connect()
        connection.sock.settimeout(self._timeout_seconds)
        headers = [f"{name}: {value}" for name, value in self._headers.items()]
        return websocket.create_connection(
            self._server.replace("http", "ws", 1) + target,
            timeout=self._timeout_seconds,
            socket=connection.sock,
            header=[*headers, f"Sec-WebSocket-Protocol: {_STREAM_PROTOCOLS}"],
            redirect_limit=0,
        )

    def _pool_manager(self, settings: dict[str, Any]) -> urllib3.PoolManager:
        proxy = self._proxy
        if proxy is None:
            return urllib3.PoolManager(**settings)
        user, _, password = map(unquote, (proxy.auth or "").partition(":"))
        address = proxy._replace(auth=None).url
        if proxy.scheme == "socks5h":
            return SOCKSProxyManager(address, user or None, password or None, **settings)
        login = f"{user}:{password}".encode().decode("latin-1") if proxy.auth else None
        return urllib3.ProxyManager(
            address,
            proxy_headers=urllib3.make_headers(proxy_basic_auth=login),
            # kubectl trusts the same authorities for an HTTPS proxy as for the server.
            proxy_ssl_context=settings.get("ssl_context"),
            **settings,
        )

    def _new_connection(self) -> HTTPConnection:
        """A connection with the pool's settings, which the pool will not reuse."""
        pool, server = self._pools.connection_from_url(self._server), parse_url(self._server)
        host, port = (pool.proxy.host, pool.proxy.port) if pool.proxy else (pool.host, pool.port)
        timeout = min(CONNECT_SECONDS, self._timeout_seconds)
        connection = cast(
            HTTPConnection, pool.ConnectionCls(host=str(host), port=port, timeout=timeout, **pool.conn_kw)
        )
        if pool.proxy:
            server_port = server.port or (443 if server.scheme == "https" else 80)
            connection.set_tunnel(str(server.host), server_port, pool.proxy_headers, str(pool.proxy.scheme))
        return connection


def _tls_context(cluster: Cluster, credentials: Credentials) -> ssl.SSLContext:
    """Verifies as Go does, on every version of Python.

    Any certificate in the kubeconfig may end a chain, whether or not it is a root. Python 3.13's strict checks stay
    off, since they refuse the CAs of older clusters for lack of key identifiers.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    try:
        if not cluster.verifies_server:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        elif cluster.ca_file:
            context.load_verify_locations(cluster.ca_file)
        else:
            context.load_default_certs()
    except OSError as error:
        raise InputError(f"the kubeconfig's certificate-authority cannot be used: {error}") from None
    try:
        if credentials.certificate_file:
            context.load_cert_chain(credentials.certificate_file, credentials.key_file)
    except OSError as error:
        raise InputError(f"the login's client certificate or its key cannot be used: {error}") from None
    return context
