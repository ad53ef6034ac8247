"""`kuberl submit` with more than a ConfigMap holds. The trainer's side is the real one, without its pod."""

import base64
import json
import random
import threading
from pathlib import Path

import pytest

from kuberl.cluster import upload
from kuberl.folders.user_code import folder_code
from kuberl_api.errors import InputError
from kuberl_api.manifest import load_manifest
from kuberl_trainer.run_folder.data import data_files, stored_pieces
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system.code.data import DATA_INDEX, PIECE_BYTES
from kuberl_trainer.training.hooks.base import Run
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.pod_code import PodCode, UploadInterruptedError
from tests.client.cluster.test_submit import MINE, project
from tests.support.api_server import refusal

pytestmark = pytest.mark.slow

PRICES = random.Random(0).randbytes(2 * PIECE_BYTES + 5)
FILES = {"mine.py": "one", "data/prices.bin": PRICES, "data/empty": ""}
SPEC = {"environment": MINE, "code": {"data": ["data"]}}


@pytest.fixture(autouse=True)
def trainer_pod(cluster, add_pod, monkeypatch):
    monkeypatch.setattr("tests.support.api_server.uuid.uuid4", lambda: "uid-of-run")
    monkeypatch.setattr(upload, "_POLL_SECONDS", 0)
    add_pod("trainer-1")


def as_the_trainer_has_it(cluster, manifest, store=None, stored=None):
    """Raises UploadInterruptedError if the trainer would wait."""
    Path("mount").mkdir(exist_ok=True)
    Path("mount/code.zip").write_bytes(base64.b64decode(cluster.all("configmaps")[0]["binaryData"]["code.zip"]))
    spec = load_manifest(manifest, ["spec.code.configMap=sent"]).spec
    uploaded, stop = FolderStore(cluster.volume), threading.Event()
    stop.set()
    store, scratch = store or uploaded, Path("scratch").absolute()
    code = PodCode(spec, Path("mount"), store, uploaded, scratch, Monitor(Run("run", "")), stop).choose(stored)
    files = code | {name: path.read_bytes() for name, path in data_files(store, code, scratch=scratch).items()}
    return {name: content for name, content in files.items() if name != DATA_INDEX}


EXPECTED = {"mine.py": b"one", "data/prices.bin": PRICES, "data/empty": b""}


@pytest.mark.parametrize("spec", [SPEC, {"environment": MINE}], ids=["as data", "as code"])
def test_large_files_arrive_although_the_connection_breaks(cluster, command, spec):
    manifest, cluster.cuts = project(FILES, **spec), [50]
    assert "created, with data/empty, data/prices.bin, mine.py; uploaded" in command("submit", manifest)
    assert cluster.requests.count(("GET", "exec")) == 2
    assert cluster.all("rlexperiments")[0]["metadata"]["annotations"] == {
        "kuberl.dev/upload-bytes": str(len(PRICES) + 3)
    }
    assert as_the_trainer_has_it(cluster, manifest) == EXPECTED


def test_the_run_waits_for_a_failed_upload_and_a_second_submit_sends_only_the_rest(cluster, command):
    manifest = project(FILES, **SPEC)
    cluster.overrides = {("GET", "exec"): lambda: refusal(403, "not allowed")}
    assert "not allowed. The run waits for the rest. Repeat the command" in command("submit", manifest, status=2)
    cluster.overrides = {}
    assert "unchanged; uploaded 8.4 MB" in command("submit", manifest)

    min(cluster.volume.glob("code-data/*"), key=lambda path: path.stat().st_size).unlink()
    with pytest.raises(UploadInterruptedError):
        as_the_trainer_has_it(cluster, manifest)
    assert "unchanged; uploaded 3 bytes" in command("submit", manifest)

    project({"data/prices.bin": PRICES + b"!"}, **SPEC)
    assert "has changed since team/run was made: data/prices.bin" in command("submit", manifest, status=2)
    assert as_the_trainer_has_it(cluster, manifest) == EXPECTED


def test_a_store_that_refuses_is_named_at_once(cluster, command):
    cluster.volume.write_text("not a folder")
    assert "failed: cannot list" in command("submit", project(FILES, **SPEC), status=2)
    assert cluster.requests.count(("GET", "exec")) == 1


def test_a_run_of_a_sweep_copies_the_data_and_a_damaged_piece_is_named(cluster, command):
    manifest, own = project(FILES, **SPEC), FolderStore(Path("own"))
    command("submit", manifest)
    assert as_the_trainer_has_it(cluster, manifest, own) == EXPECTED
    assert len(stored_pieces(own)) == 3

    max(cluster.volume.glob("code-data/*"), key=lambda path: path.stat().st_size).write_text("damaged")
    with pytest.raises(InputError, match=r"a piece of data/prices\.bin, code-data/.*, is missing or damaged"):
        as_the_trainer_has_it(cluster, manifest, FolderStore(Path("other")))


def test_a_run_that_began_locally_keeps_its_code_and_takes_the_uploaded_data(cluster, command):
    manifest = project(FILES, **SPEC)
    stored = folder_code(manifest.parent, load_manifest(manifest).spec) | {"mine.py": b"as it began"}
    command("submit", manifest)
    (manifest.parent / "data/prices.bin").unlink()
    files = as_the_trainer_has_it(cluster, manifest, FolderStore(Path("own")), stored)
    assert files == EXPECTED | {"mine.py": b"as it began"}


def test_small_data_goes_in_the_config_map_and_a_pattern_without_files_is_named(cluster, command):
    manifest = project({"mine.py": "one", "data/a.csv": "1"}, **SPEC)
    assert json.loads(command("submit", manifest, "--json"))["code"] == ["data/a.csv", "mine.py"]
    assert "unchanged" in command("submit", manifest)
    assert ("GET", "exec") not in cluster.requests
    assert as_the_trainer_has_it(cluster, manifest) == {"mine.py": b"one", "data/a.csv": b"1"}

    project({}, environment=MINE, code={"data": ["./**/*.csv", "data/*.npy"]})
    with pytest.raises(InputError, match=r"no file matches data/\*\.npy\. Only `kuberl submit` sends data"):
        as_the_trainer_has_it(cluster, manifest)


def test_a_researcher_uploads_through_a_port(cluster, command, researcher):
    manifest, cluster.cuts = project(FILES, **SPEC), [50]
    command("submit", manifest)
    assert ("GET", "exec") not in cluster.requests
    assert as_the_trainer_has_it(cluster, manifest) == EXPECTED
