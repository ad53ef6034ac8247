"""A store in a folder: a local one, a mounted volume or an NFS share."""

import contextlib
import errno
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt

from kuberl_trainer.stores.base import NO_ROOM, Store, StoreError, StoreFullError, StoreRefusedError

T = TypeVar("T")

_UNFINISHED = ".unfinished-"
# An NFS client gives this name to a deleted file that is still open.
_HIDDEN = (_UNFINISHED, ".nfs")
_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ENAMETOOLONG)
_ERROR_CLASSES = dict.fromkeys(_REFUSALS, StoreRefusedError) | dict.fromkeys(NO_ROOM, StoreFullError)
# These errors mean that another thread or process removed an empty folder or an unfinished file, or replaced a file
# that we had open on NFS.
_RACES = (errno.ENOENT, errno.EEXIST, errno.ESTALE)
_RETRY_RACES = Retrying(
    retry=retry_if_exception(lambda error: isinstance(error, OSError) and error.errno in _RACES),
    stop=stop_after_attempt(10),
    reraise=True,
)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self._root = root.absolute()  # The user's code may change the working folder.
        self._cleaned_folders: set[Path] = set()
        self._cleaning_lock = threading.Lock()

    def put(self, key: str, data: bytes) -> None:
        def write() -> None:
            unfinished = self._temporary_folder(key) / (_UNFINISHED + secrets.token_hex(6))
            try:
                with unfinished.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                _rename(unfinished, self._root / key)
            except BaseException:
                with contextlib.suppress(OSError):
                    unfinished.unlink()
                raise

        self._do("write", key, write)

    def get(self, key: str) -> bytes | None:
        return self._read(key, Path.read_bytes)

    def open(self, key: str) -> IO[bytes] | None:
        return self._read(key, lambda path: path.open("rb"))

    def list(self, prefix: str = "") -> list[str]:
        def raise_unless_absent(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        return self._do(
            "list",
            prefix,
            lambda: sorted(
                Path(folder, name).relative_to(self._root).as_posix()
                for folder, _, names in os.walk(self._root / prefix, onerror=raise_unless_absent)
                for name in names
                if not name.startswith(_HIDDEN)
            ),
        )

    def sizes(self) -> Iterator[tuple[str, int]]:
        for key in self.list():
            if (size := self._read(key, lambda path: path.lstat().st_size)) is not None:
                yield key, size

    def delete(self, key: str) -> None:
        self._do("delete", key, lambda: (self._root / key).unlink(missing_ok=True))
        self._remove_empty_parents(key)

    def move(self, key: str, destination: Store) -> None:
        if isinstance(destination, FolderStore):
            # If the rename fails, as it does across file systems, the copy below either succeeds or reports why not.
            with contextlib.suppress(OSError):
                if (self._root / key).exists():
                    _rename(self._root / key, destination._root / key)
        super().move(key, destination)
        self._remove_empty_parents(key)

    def _read(self, key: str, how: Callable[[Path], T]) -> T | None:
        def read() -> T | None:
            try:
                return how(self._root / key)
            except FileNotFoundError:
                return None

        return self._do("read", key, read)

    def _temporary_folder(self, key: str) -> Path:
        """Returns the folder for a key's temporary file, and clears it of old temporary files on first use.

        This is the key's top-level folder, so that the next trainer can find what a killed one left behind.
        """
        folder = self._root.joinpath(*Path(key).parent.parts[:1])
        _make_folder(folder)
        with self._cleaning_lock:
            if folder not in self._cleaned_folders:
                # If another process is still writing one of these files, its write fails and is retried.
                for leftover in folder.glob(f"{_UNFINISHED}*"):
                    with contextlib.suppress(OSError):
                        leftover.unlink()
                self._cleaned_folders.add(folder)
        return folder

    def _remove_empty_parents(self, key: str) -> None:
        with contextlib.suppress(OSError):  # rmdir fails at the first folder that is not empty.
            for folder in Path(key).parents[:-1]:
                (self._root / folder).rmdir()

    def _do(self, verb: str, key: str, action: Callable[[], T]) -> T:
        try:
            return _RETRY_RACES(action)
        except OSError as error:
            kind = _ERROR_CLASSES.get(error.errno or 0, StoreError)
            raise kind(f"cannot {verb} {Path(self.location, key)}: {error.strerror}") from None


def _rename(source: Path, target: Path) -> None:
    """Renames a file, and syncs its folder.

    Without the sync, a power cut could leave a manifest without its files, or keep the deletion of an old checkpoint
    while losing the new one.
    """
    _make_folder(target.parent)
    source.replace(target)
    _sync(target.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some file systems cannot sync a folder, and a folder may be writable without being readable.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise
