"""Code and data that a ConfigMap cannot hold, on a real cluster."""

import json
import random
import re
import shutil
import subprocess
import sys

import pytest

from tests.cluster.conftest import REPOSITORY
from tests.cluster.kubectl import eventually
from tests.cluster.manifests import experiment
from tests.cluster.minio.server import Minio
from tests.support.command import kuberl
from tests.support.sweeps import RATE, sweep_object

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("trainer_image")]

READER = """\
import gymnasium, pathlib

DATA = (pathlib.Path(__file__).parents[1] / "data/large.bin").read_bytes()

def make():
    assert DATA[-3:] == b"end"
    return gymnasium.make("CartPole-v1")

class Quitter(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(make())

    def step(self, action):
        raise RuntimeError(f"the data has {len(DATA)} bytes")
"""
SPEC = {
    "environment": {"entryPoint": "reader:make"},
    "agent": {"ppo": {}},
    "code": {"data": ["data"]},
    "stop": {"steps": 1000},
}


def project(folder, manifest):
    for name in ("src", "data"):
        (folder / name).mkdir(parents=True)
    (folder / "src/reader.py").write_text(READER)
    (folder / "data/large.bin").write_bytes(random.Random(0).randbytes(9 * 2**20) + b"end")
    (folder / "run.yaml").write_text(json.dumps(manifest))
    return folder / "run.yaml"


def test_a_researchers_upload_reaches_a_worker_and_the_run_is_read_and_deleted(namespace, tmp_path):
    quitter = {"environment": {"entryPoint": "reader:Quitter"}, "failurePolicy": {"maxEnvironmentErrors": 0}}
    manifest = project(tmp_path, experiment("run", **SPEC | quitter))
    user = namespace.login("kuberl-researcher")

    assert "; uploaded 9.4 MB" in namespace.plugin("submit", manifest, user)

    namespace.wait("run", "Failed")
    assert re.search("Worker 0 .*RuntimeError: the data has 9437187 bytes", namespace.status("run")["lastError"])
    assert "the data has 9437187 bytes" in namespace.plugin("logs", "run", user)
    assert re.search(r"results \S+ \(9.\d MB, in pvc/run-data\)", namespace.plugin("delete", "run", "--yes", user))
    eventually(lambda: namespace.names("rlexp,rlstoresessions,pods,pvc") == [])


@pytest.mark.full
def test_the_battery_example_is_uploaded_beats_its_rule_and_is_evaluated_without_its_project(namespace, tmp_path):
    folder = shutil.copytree(REPOSITORY / "examples/battery", tmp_path / "battery")
    subprocess.run([sys.executable, folder / "scripts/make_prices.py"], check=True)
    user = namespace.login("edit")

    assert "; uploaded 40.0 MB" in namespace.plugin("submit", folder / "experiment.yaml", user)
    assert namespace.plugin("submit", folder / "experiment.yaml", user).startswith(
        f"{namespace.name}/battery unchanged\n"
    )
    assert namespace.find("pvc/battery-data")["spec"]["resources"]["requests"] == {"storage": "2Gi"}
    shutil.rmtree(folder)
    namespace.wait("battery", "Complete", patience=400)

    namespace.plugin("fetch", "battery", "--out", tmp_path / "run", user)
    result = json.loads((tmp_path / "run/result.json").read_text())
    scores = json.loads(kuberl("evaluate", "run", "--json", cwd=tmp_path).stdout)
    assert scores["meanReturn"] == pytest.approx(result["evaluationReturn"], rel=0.01)
    assert result["evaluationReturn"] > 1.1 * result["baselines"]["rule"]["evaluationReturn"] > 0
    assert result["curriculumStage"] == 1


@pytest.mark.full
def test_a_run_on_s3_waits_past_its_deadline_for_an_upload_that_is_repeated(namespace, minio_image, tmp_path):
    store = Minio(namespace, minio_image, tmp_path).store()
    manifest = project(tmp_path / "project", experiment("run", **SPEC, dataStore=store))

    assert "is suspended" in namespace.plugin("submit", manifest, "--set", "spec.suspend=true", status=2)
    namespace.patch("run", {"suspend": False})
    eventually(lambda: namespace.condition("run", "Ready").get("reason") == "WaitingForUpload")
    namespace.patch("run", {"activeDeadlineSeconds": 1})
    assert namespace.attempt("wait", "rlexp/run", "--for=condition=Failed", "--timeout=8s").returncode == 1
    assert namespace.status("run")["phase"] == "Pending"
    namespace.patch("run", {"activeDeadlineSeconds": None})

    assert "; uploaded 9.4 MB" in namespace.plugin("submit", manifest)
    namespace.wait("run", "Complete")


@pytest.mark.full
def test_a_sweep_is_uploaded_once_and_each_run_has_the_data(namespace, tmp_path):
    sweep = sweep_object(template=SPEC, parameters=[{"path": RATE, "values": [1e-3, 1e-4]}], parallelism=1)

    assert "; uploaded 9.4 MB" in namespace.plugin("submit", project(tmp_path / "project", sweep))
    shutil.rmtree(tmp_path / "project")
    namespace.kubectl("wait", "rlsweep/rates", "--for=condition=Complete", "--timeout=8m")

    namespace.plugin("fetch", "rates", "--out", tmp_path / "sweep")
    assert kuberl("evaluate", "sweep/trials/001-seed-0", cwd=tmp_path).returncode == 0
    namespace.kubectl("delete", "rlsweep/rates")
    eventually(lambda: not [name for name in namespace.names("pvc") if name.endswith("-code")])
