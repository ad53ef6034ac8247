"""How a program in a pod answers the `kuberl` command on stdout: in lines of JSON, with {} while the store is slow."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from kuberl_api.errors import InputError
from kuberl_trainer.stores.base import StoreError, StoreRefusedError

T = TypeVar("T")

# The program exits after this long without output, so that it does not linger in a pod if its client dies.
IDLE_SECONDS = 30
_HEARTBEAT_SECONDS = 5
_WORKER = ThreadPoolExecutor(1)


@contextmanager
def sending_errors() -> Iterator[None]:
    """{"error": ..., "refused": ...} ends the conversation."""
    try:
        yield
    except (StoreError, InputError) as error:
        send_message(error=str(error), refused=isinstance(error, StoreRefusedError | InputError))


def with_heartbeats(action: Callable[..., T], *arguments: Any) -> T:
    future = _WORKER.submit(action, *arguments)
    while not wait([future], _HEARTBEAT_SECONDS).done:
        send_message()
    return future.result()


def send_message(**message: Any) -> None:
    write(json.dumps(message).encode() + b"\n")


def write(data: bytes) -> None:
    signal.alarm(IDLE_SECONDS)
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
