"""A store in a Redis database.

A file is a list of pieces under `kuberl:<folder>/<key>`, so that no value comes near Redis's limit or blocks it for
long. A sorted set under `kuberl:<folder>/` names the run's files, so that listing reads nothing else of the database.
"""

import contextlib
import functools
import json
import logging
import re
import secrets
import ssl
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry
from tenacity import RetryError, Retrying, retry, retry_if_exception_type, stop_after_attempt

from kuberl_api.errors import InputError
from kuberl_api.pod_contract import REDIS_PASSWORD_VARIABLE, REDIS_USERNAME_VARIABLE
from kuberl_api.stores import HOST_AND_PORT, Redis
from kuberl_trainer.stores.access import Access, Login, tls_refusal
from kuberl_trainer.stores.base import TIMEOUT_SECONDS, Store, StoreError, StoreRefusedError
from kuberl_trainer.stores.url import Url, join_path

log = logging.getLogger(__name__)

# This is the lowest value that a server's proto-max-bulk-len can have.
PIECE_BYTES = 2**20
# Redis itself removes the pieces of a write whose trainer was killed.
_UNFINISHED_SECONDS = 600
_READ_TRIES = 5

_ADVICE: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (exceptions.AuthenticationError, exceptions.AuthenticationWrongNumberOfArgsError): (
        f"the password is wrong, missing or not wanted. Check {REDIS_PASSWORD_VARIABLE} and "
        f"{REDIS_USERNAME_VARIABLE}, in the Secret of credentialsSecret or locally in the shell."
    ),
    exceptions.NoPermissionError: (
        "this user may not do that. Allow it ~kuberl:* +@read +@write +@transaction +select, "
        "and for a channel &CHANNEL +publish."
    ),
    exceptions.ReadOnlyError: (
        "the server is a read-only replica. Give the primary's address, or wait if a failover is under way."
    ),
    (exceptions.AskError, exceptions.ClusterCrossSlotError): "Redis Cluster is not supported. Use a single primary.",
    exceptions.InvalidResponse: "the answer is not Redis's. Check address and its port.",
}


class RedisStore(Store):
    def __init__(self, settings: Redis, folder: str, access: Access) -> None:
        self._settings, self._access = settings, access
        path = join_path(folder)
        self._root = self._index = f"kuberl:{path}/"
        self._warned_of_channel = False
        self.location = str(Url("rediss" if settings.tls else "redis", settings.address, f"{settings.database}/{path}"))

    @classmethod
    def at(cls, url: Url) -> Self:
        database, _, folder = url.path.partition("/")
        if len(url.host) > 261 or not (re.fullmatch(HOST_AND_PORT, url.host) and re.fullmatch("[0-9]{1,9}", database)):
            raise InputError("a Redis location is redis://HOST:PORT/DATABASE/FOLDER, where DATABASE is a number")
        settings = {"address": url.host, "database": int(database), "tls": url.scheme == "rediss"}
        return cls(Redis.model_validate(settings), folder, Access(url_login=url.login))

    def put(self, key: str, data: bytes) -> None:
        self._change("write", key, lambda: self._write(key, data))

    def get(self, key: str) -> bytes | None:
        name = self._root + key
        with self._errors("read", key):
            pieces = self._client.lrange(name, 0, 1)
            if len(pieces) > 1:
                pieces = self._download(name)
            return b"".join(pieces) if pieces else None

    def list(self, prefix: str = "") -> list[str]:
        with self._errors("list", prefix):
            start = prefix.encode()
            # No UTF-8 text holds the byte FF, and UTF-8 sorts as Python's strings do.
            return [key.decode() for key in self._client.zrangebylex(self._index, b"[" + start, b"(" + start + b"\xff")]

    def sizes(self) -> Iterator[tuple[str, int]]:
        """Each run has an index of its own, so this scans the database. SCAN may return a key twice."""
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", self._root) + "*"
        with self._errors("list", ""):
            for name in set(self._client.scan_iter(pattern, 1000)):
                key = name.decode().removeprefix(self._root)
                if key and not key.endswith("/") and (last := self._client.lindex(name, -1)) is not None:
                    yield key, (self._client.llen(name) - 1) * PIECE_BYTES + len(last)

    def delete(self, key: str) -> None:
        def remove() -> None:
            with self._client.pipeline() as transaction:
                transaction.unlink(self._root + key).zrem(self._index, key).execute()

        self._change("delete", key, remove)

    def announce(self, checkpoint: Mapping[str, Any]) -> None:
        if self._settings.channel is None:
            return
        try:
            with self._errors("announce a checkpoint of", ""):
                self._client.publish(self._settings.channel, json.dumps(dict(checkpoint)))
        except StoreRefusedError as error:
            # The checkpoint is safe. Retrying would hold back the later ones, and the result.
            if not self._warned_of_channel:
                log.warning("Nothing is announced on channel %s: %s", self._settings.channel, error)
            self._warned_of_channel = True

    def _change(self, verb: str, key: str, operation: Callable[[], None]) -> None:
        """After a failover, our connections still lead to the old primary, now a replica. So reconnect once."""
        retrying = Retrying(
            retry=retry_if_exception_type(exceptions.ReadOnlyError),
            before_sleep=lambda _: self._close_idle_connections(),
            stop=stop_after_attempt(2),
            reraise=True,
        )
        with self._errors(verb, key):
            retrying(operation)

    def _close_idle_connections(self) -> None:
        # A connection that another thread is using gets its own error, and is closed then.
        self._client.connection_pool.disconnect(inuse_connections=False)

    def _write(self, key: str, data: bytes) -> None:
        name = self._root + key
        with self._client.pipeline() as transaction:
            if len(data) <= PIECE_BYTES:
                transaction.unlink(name).rpush(name, data)
            else:
                unfinished = f"{self._root}.unfinished-{secrets.token_hex(8)}"
                count = self._upload(unfinished, data)
                transaction.watch(unfinished)
                if transaction.llen(unfinished) != count:
                    raise StoreError("Redis lost a part of the upload")
                transaction.multi()
                transaction.rename(unfinished, name).persist(name)
            transaction.zadd(self._index, {key: 0}).execute()

    def _upload(self, name: str, data: bytes) -> int:
        starts = range(0, len(data), PIECE_BYTES)
        try:
            for start in starts:
                with self._client.pipeline() as transaction:
                    transaction.rpush(name, data[start : start + PIECE_BYTES])
                    transaction.expire(name, _UNFINISHED_SECONDS).execute()
        except exceptions.ResponseError:
            # Remove the partial upload, which would otherwise keep a full server full.
            with contextlib.suppress(exceptions.RedisError):
                self._client.unlink(name)
            raise
        return len(starts)

    def _download(self, name: str) -> Any:
        """Reads one piece at a time, because the server would buffer a second copy of the file for a single reply."""

        @retry(retry=retry_if_exception_type(exceptions.WatchError), stop=stop_after_attempt(_READ_TRIES))
        def download() -> Any:
            with self._client.pipeline() as transaction:
                transaction.watch(name)
                pieces = [transaction.lindex(name, number) for number in range(transaction.llen(name))]
                transaction.multi()
                transaction.execute()  # Raises WatchError if the file has changed since `watch`.
                return pieces

        try:
            return download()
        except RetryError:
            raise StoreError("the file was replaced again and again while it was being read") from None

    @functools.cached_property
    def _client(self) -> Any:  # The client's own annotations mix its blocking and its asynchronous results.
        settings = self._settings
        login = self._access.login(REDIS_USERNAME_VARIABLE, REDIS_PASSWORD_VARIABLE) or Login("", "")
        try:
            address = urlsplit(f"//{settings.address}")
        except ValueError:
            raise StoreRefusedError("the host in brackets is not an IPv6 address") from None
        return redis.Redis(
            host=address.hostname or "",
            port=address.port or 6379,
            db=settings.database,
            username=login.user or None,
            password=login.secret or None,
            ssl=settings.tls,
            ssl_ca_data=self._access.private_ca("SSL_CERT_FILE") if settings.tls else None,
            # Python 3.13 turns this on, and then refuses private CAs that the trainer's image accepts.
            ssl_exclude_verify_flags=[ssl.VERIFY_X509_STRICT],
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),  # Retrying is the caller's decision.
            protocol=2,
        )

    @contextlib.contextmanager
    def _errors(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (StoreError, exceptions.RedisError, OSError, UnicodeError) as error:
            # After a failover, the old primary may also answer MASTERDOWN or NOREPLICAS, so reconnect on any error
            # reply.
            if isinstance(error, exceptions.ResponseError):
                self._close_idle_connections()
            fault = _explain(error)
            raise type(fault)(f"cannot {verb} {self.location}/{key}: {fault}") from None


def _explain(error: Exception) -> StoreError:
    if isinstance(error, StoreError):
        return error
    for kinds, advice in _ADVICE.items():
        if isinstance(error, kinds):
            return StoreRefusedError(advice)
    if refusal := tls_refusal(error, "tls"):
        return StoreRefusedError(refusal)
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreError("Redis is full. Raise its maxmemory, or delete old runs.")
    # Cut off the quoted command and its arguments, which may hold a file's bytes or a password.
    text = str(error).rpartition(" caused error: ")[2].partition(", with args")[0].rstrip(".")
    if "DB index" in text or "SELECT is not allowed" in text:
        return StoreRefusedError("the server has no such database. Check database.")
    if text.startswith(("WRONGTYPE", "DENIED", "unknown command")) or isinstance(error, UnicodeError):
        return StoreRefusedError(text)
    if isinstance(error, exceptions.ResponseError | exceptions.BusyLoadingError):
        return StoreError(text)
    return StoreError(f"the server does not answer ({text}). If it is up, check address and tls.")
