import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kuberl_trainer.stores.base import StoreError, StoreFullError, StoreRefusedError
from kuberl_trainer.stores.folder import FolderStore

KILLED_IN_A_WRITE = """
import os, signal, sys
from kuberl_trainer.stores import open_location
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
open_location(sys.argv[1]).put("checkpoints/1/weights", b"new")
"""


def fail(monkeypatch, owner, name, code, times):
    real, failures = getattr(owner, name), iter(range(times))

    def failing(*arguments, **options):
        if next(failures, None) is not None:
            raise OSError(code, os.strerror(code))
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)


def files(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_what_a_killed_writer_left_is_unseen_and_the_next_writer_removes_it(tmp_path):
    FolderStore(tmp_path).put("checkpoints/1/weights", b"old")
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_WRITE, tmp_path]).returncode == -signal.SIGKILL
    store = FolderStore(tmp_path)
    assert (store.list(), store.get("checkpoints/1/weights")) == (["checkpoints/1/weights"], b"old")
    assert len(files(tmp_path)) == 2
    store.put("checkpoints/2/state", b"")
    assert files(tmp_path) == ["state", "weights"]


def test_the_file_and_every_new_name_are_synced(tmp_path, monkeypatch):
    synced, path = [], tmp_path / "run/a/b"
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    FolderStore(tmp_path / "run").put("a/b", b"1")
    before = [(each.stat().st_ino, False) for each in (tmp_path, tmp_path / "run", path)]
    assert synced == [*before, (path.parent.stat().st_ino, True)]


@pytest.mark.parametrize(
    "interfere", [lambda other: other.delete("a/b/old"), lambda other: other.put("a/d", b"")], ids=["prune", "sweep"]
)
def test_a_write_survives_another_trainer_that_tidies_up(tmp_path, monkeypatch, interfere):
    store, replace = FolderStore(tmp_path), Path.replace
    store.put("a/b/old", b"")

    def replace_after_interference(source, target):
        monkeypatch.setattr(Path, "replace", replace)
        interfere(FolderStore(tmp_path))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_after_interference)
    store.put("a/b/c", b"1")
    assert store.get("a/b/c") == b"1"


@pytest.mark.parametrize(
    ("owner", "name", "read", "expected"),
    [(Path, "read_bytes", lambda store: store.get("a"), b"1"), (os, "scandir", FolderStore.list, ["a"])],
)
def test_a_stale_nfs_handle_is_opened_again_and_never_looks_empty(tmp_path, monkeypatch, owner, name, read, expected):
    store = FolderStore(tmp_path)
    store.put("a", b"1")
    (tmp_path / ".nfs000000000001").touch()
    fail(monkeypatch, owner, name, errno.ESTALE, times=2)
    assert read(store) == expected
    fail(monkeypatch, owner, name, errno.ESTALE, times=1000)
    with pytest.raises(StoreError, match="Stale") as caught:
        read(store)
    monkeypatch.undo()
    assert caught.type is StoreError


@pytest.mark.parametrize(("code", "expected"), [(errno.EROFS, StoreRefusedError), (errno.ENOSPC, StoreFullError)])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, monkeypatch, code, expected):
    store = FolderStore(tmp_path)
    store.put("a", b"old")
    fail(monkeypatch, os, "fsync", code, times=1)
    with pytest.raises(StoreError, match=os.strerror(code)) as caught:
        store.put("a", b"new")
    assert (caught.type, store.get("a"), files(tmp_path)) == (expected, b"old", ["a"])


def test_a_file_in_the_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "run").touch()
    with pytest.raises(StoreRefusedError, match="cannot write"):
        FolderStore(tmp_path / "run").put("a/b", b"")


def test_a_move_to_another_file_system_copies_and_leaves_no_empty_folder(tmp_path, monkeypatch):
    store, aside = FolderStore(tmp_path / "run"), FolderStore(tmp_path / "aside")
    store.put("a/b/c", b"1")
    fail(monkeypatch, Path, "replace", errno.EXDEV, times=1)
    store.move("a/b/c", aside)
    assert (aside.get("a/b/c"), list((tmp_path / "run").iterdir())) == (b"1", [])
