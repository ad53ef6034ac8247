"""The queue of experiments that need a look."""

import asyncio
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30.0
UNHURRIED_PER_SECOND = 15


class WorkQueue(Generic[K]):
    """Holds a key at most once, and never hands it to two takers at a time.

    A key that is added while it is being worked on comes back after `done`, so no change is missed.
    """

    def __init__(self) -> None:
        self._ready: asyncio.Queue[K] = asyncio.Queue()
        self._wanted: set[K] = set()
        self._taken: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._retry_seconds: dict[K, float] = {}
        self._unhurried: dict[K, None] = {}  # In order of arrival.
        self._trickle: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._wanted)

    def add(self, key: K) -> None:
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._taken:
                self._ready.put_nowait(key)

    def add_unhurried(self, key: K) -> None:
        """For what can wait, such as progress: at a bounded rate, and only while nothing else is waiting."""
        self._unhurried[key] = None
        if self._trickle is None:
            self._let_one_in()

    def _let_one_in(self) -> None:
        self._trickle = None
        if self._unhurried:
            if self._ready.empty():
                key = next(iter(self._unhurried))
                del self._unhurried[key]
                self.add(key)
            self._trickle = asyncio.get_running_loop().call_later(1 / UNHURRIED_PER_SECOND, self._let_one_in)

    async def take(self) -> K:
        key = await self._ready.get()
        self._wanted.remove(key)
        self._taken.add(key)
        self._unhurried.pop(key, None)
        if timer := self._timers.pop(key, None):
            timer.cancel()  # This look decides anew when the next one is due.
        return key

    def done(self, key: K, *, failed: bool = False, again_in: float | None = None) -> None:
        """Ends a look. The key comes back after `again_in` seconds, or sooner to retry a failure."""
        delays = [] if again_in is None else [again_in]
        retry = self._retry_seconds.pop(key, FIRST_RETRY_SECONDS)
        if failed:
            delays.append(retry)
            self._retry_seconds[key] = min(2 * retry, LONGEST_RETRY_SECONDS)
        if delays:
            self._timers[key] = asyncio.get_running_loop().call_later(min(delays), self.add, key)
        self._taken.remove(key)
        if key in self._wanted:
            self._ready.put_nowait(key)
