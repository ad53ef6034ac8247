"""The interface of every data store."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

# How long a remote store may be silent before an operation fails.
TIMEOUT_SECONDS = 10.0
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class StoreError(Exception):
    """The store did not do it, and may later. It is never taken for an empty store. No message holds a credential."""


class StoreRefusedError(StoreError):
    """The store answered, and said no: wrong keys, no such bucket, a read-only folder."""


class StoreFullError(StoreError):
    """The disk has no room for it. Deleting still works."""


class Store(ABC):
    """Files under keys such as `checkpoints/a/manifest.json`, below one run's folder. Safe to share among threads."""

    # The folder as a user would name it: a path or a URL, without credentials.
    location: str

    @abstractmethod
    def put(self, key: str, data: bytes) -> None:
        """A reader sees the old value or the whole new one, never a part."""

    @abstractmethod
    def get(self, key: str) -> bytes | None:
        """None if there is no such key."""

    @abstractmethod
    def list(self, prefix: str = "") -> list[str]:
        """The whole keys below a folder such as `checkpoints/`, at any depth, sorted."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """A key that is not there is no error."""

    def announce(self, checkpoint: Mapping[str, Any]) -> None:  # noqa: B027
        """Tells listeners of a new checkpoint, where the store has any."""

    def close(self) -> None:  # noqa: B027
        """Frees what it holds elsewhere, such as a pod that reads for it. It can still be used afterwards."""

    def move(self, key: str, destination: "Store") -> None:
        data = self.get(key)
        if data is not None:
            destination.put(key, data)
            self.delete(key)
