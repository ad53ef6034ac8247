"""A store in a folder: a local one, a mounted volume or an NFS share."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from kuberl_trainer.stores.base import Store, StoreError, StoreRefusedError

_UNFINISHED = ".unfinished-"
_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self._root = root.absolute()  # The user's code may change the working folder.

    def put(self, key: str, data: bytes) -> None:
        path = self._root / key
        unfinished = path.with_name(_UNFINISHED + secrets.token_hex(6))
        with self._errors("write", key):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with unfinished.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def get(self, key: str) -> bytes | None:
        with self._errors("read", key):
            try:
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                return None

    def list(self, prefix: str = "") -> list[str]:
        def raise_unless_absent(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        with self._errors("list", prefix):
            return sorted(
                Path(folder, name).relative_to(self._root).as_posix()
                for folder, _, names in os.walk(self._root / prefix, onerror=raise_unless_absent)
                for name in names
                if not name.startswith(_UNFINISHED)
            )

    def delete(self, key: str) -> None:
        path = self._root / key
        with self._errors("delete", key):
            path.unlink(missing_ok=True)
        self._remove_empty_parents(path)

    def move(self, key: str, destination: Store) -> None:
        if not isinstance(destination, FolderStore):
            return super().move(key, destination)
        source, target = self._root / key, destination._root / key
        with self._errors("move", key):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
        return self._remove_empty_parents(source)

    def _remove_empty_parents(self, path: Path) -> None:
        with contextlib.suppress(OSError):  # The first folder that is not empty ends it.
            for folder in path.relative_to(self._root).parents[:-1]:
                (self._root / folder).rmdir()

    @contextlib.contextmanager
    def _errors(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kind = StoreRefusedError if error.errno in _REFUSALS else StoreError
            raise kind(f"cannot {verb} {Path(self.location, key)}: {error.strerror}") from None
