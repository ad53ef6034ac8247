"""On a disk that is really full: nothing whole is lost, no part of a file stays, and the message names the cause."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from kuberl.cli import main
from kuberl_trainer.run_folder.checkpoints import list_checkpoints
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.support.command import ROOT, finish, kuberl, start_kuberl, wait_until
from tests.support.manifest_cases import manifest
from tests.support.training import TINY_PPO

FULL = "No space left on device"
RUN = ROOT / "tests/fixtures/format-1"
# It holds the run at 128 steps, for as long as the file `hold` exists.
HOOK = """
import os, time
def hold(run):
    while run.steps == 128 and os.path.exists("hold"):
        time.sleep(0.02)
"""


class Disk:
    def __init__(self, root):
        self.root, self._filling = root, root / "filling"

    def fill(self, but=0):
        with contextlib.suppress(OSError), self._filling.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        os.truncate(self._filling, self._filling.stat().st_size - but)

    def make_room(self):
        self._filling.unlink()

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file() and path != self._filling}


@pytest.fixture
def disk(tmp_path):
    """A tmpfs in a mount namespace of its own, which goes with its process. We reach it through that one's root."""
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=2m tmpfs "$0" && echo && exec cat'
    command = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid()), "sh", "-c", script, tmp_path / "disk"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot mount a tmpfs")
        yield Disk(Path(f"/proc/{holder.pid}/root{tmp_path}/disk"))


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def assert_refused(*arguments, status=2):
    done = command(*arguments)
    assert (done.exit_code, len(done.stderr.splitlines()), FULL in done.stderr) == (status, 1, True), done.stderr


@pytest.mark.full
def test_a_run_waits_for_room_and_then_has_lost_nothing(tmp_path, disk):
    fields = {"checkpoints": "{every: {steps: 64}, keep: 9}", "summaries": "{every: {steps: 64}}"}
    fields |= {"hooks": "[entryPoint: 'mine:hold']", "evaluation": "{episodes: 1}", "stop": "{steps: 256}"}
    (code := tmp_path / "code").mkdir()
    (code / "mine.py").write_text(HOOK)
    (code / "run.yaml").write_text(manifest(agent=TINY_PPO, **fields))
    arguments, store = ("run", "code/run.yaml", "--out", disk.root / "run"), FolderStore(disk.root / "run")

    disk.fill()
    done = kuberl(*arguments, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines()), FULL in done.stderr, disk.files()) == (1, 1, True, {})

    disk.make_room()
    (tmp_path / "hold").touch()
    process = start_kuberl(*arguments, cwd=tmp_path)
    try:
        [first] = wait_until(lambda: list_checkpoints(store), "the first checkpoint is whole")
        disk.fill(but=100_000)  # Enough for the history and the weights, and not for the optimizer's state.
        (tmp_path / "hold").unlink()
        log = iter(process.stderr.readline, "")
        assert any(FULL in line for line in log)
        wait_until(lambda: len(store.list("checkpoints/")) == 4, "the first files of the next checkpoint are gone")
        assert any("Reached the limit" in line for line in log)
        assert (process.poll(), list_checkpoints(store)) == (None, [first])
        disk.make_room()
    finally:
        done = finish(process)
    assert done.returncode == 0
    assert [row["steps"] for row in read_history(store)] == [64, 128, 192, 256]
    assert {checkpoint.progress.steps for checkpoint in list_checkpoints(store)} == {64, 128, 192, 256}
    assert len(store.list()) == len(disk.files())


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "--out", "model"],
        ["export", "--format", "onnx", "--out", "model"],
        pytest.param(["evaluate", "--episodes", 1, "--video", "clip.gif"], marks=pytest.mark.full),
        pytest.param(["evaluate", "--episodes", 1, "--video", "clip.mp4"], marks=pytest.mark.full),
    ],
    ids=str,
)
def test_an_earlier_output_stays_whole(disk, arguments):
    arguments = [arguments[0], RUN, *arguments[1:-1], disk.root / arguments[-1]]
    assert command(*arguments).exit_code == 0
    before = disk.files()
    disk.fill(but=4096)
    assert_refused(*arguments)
    assert disk.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 4096, 12288])
def test_a_full_temporary_folder_is_named(disk, tmp_path, monkeypatch, room):
    monkeypatch.setattr(tempfile, "tempdir", str(disk.root))
    disk.fill(but=room)
    assert_refused("export", RUN, "--out", tmp_path / "model", status=1)
    # TensorFlow's AutoGraph makes a file of its own the first time that a process exports.
    left = [path for path in disk.files() if not path.name.startswith("__autograph_generated_file")]
    assert (left, (tmp_path / "model").exists()) == ([], False)


def test_a_fetch_goes_on_when_there_is_room(disk, tmp_path):
    source, out = FolderStore(shutil.copytree(RUN, tmp_path / "source")), disk.root / "copy"
    disk.fill(but=12288)
    assert_refused("fetch", source.location, "--out", out)
    arrived = {str(path.relative_to(out)): data for path, data in disk.files().items()}
    assert arrived.pop("INCOMPLETE.txt") and arrived
    assert arrived == {key: source.get(key) for key in arrived}
    disk.make_room()
    assert command("fetch", source.location, "--out", out).exit_code == 0
    assert FolderStore(out).list() == source.list()
