"""The user's own code, and an off-policy agent, on the stock image."""

import shutil

import pytest

from kuberl_api import kubectl_yaml
from tests.cluster.conftest import REPOSITORY
from tests.cluster.kubectl import eventually
from tests.cluster.manifests import experiment
from tests.support.wheels import write_wheel

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("trainer_image")]


def test_the_guides_environment_trains_from_a_config_map(namespace):
    folder = REPOSITORY / "examples/inventory"
    namespace.kubectl("create", "configmap", "inventory", f"--from-file={folder / 'inventory.py'}")
    namespace.kubectl("apply", "-f", folder / "experiment.yaml")

    namespace.wait("inventory", "Complete")

    assert namespace.status("inventory")["progress"]["evaluationReturn"] > -620
    assert "after inventory:AddPosition: Dict(" in namespace.kubectl("logs", "inventory-trainer-1")


JAMMED = """\
import gymnasium
from only_here import COMPLAINT

class Jammed(gymnasium.Wrapper):
    def step(self, action):
        raise RuntimeError(COMPLAINT + open("data/part.txt").read())
"""


def test_an_archive_reaches_the_workers_with_its_wheels_and_an_error_reaches_the_status(namespace, tmp_path):
    write_wheel(tmp_path / "project/wheels", "only_here", "COMPLAINT = 'jammed: '")
    (tmp_path / "project/data").mkdir()
    (tmp_path / "project/data/part.txt").write_text("the pump")
    (tmp_path / "project/mine.py").write_text(JAMMED)
    archive = shutil.make_archive(tmp_path / "code", "gztar", tmp_path, "project")
    namespace.kubectl("create", "configmap", "mine", f"--from-file={archive}")
    problem = {"id": "CartPole-v1", "wrappers": [{"entryPoint": "mine:Jammed"}]}
    namespace.apply(experiment("jam", environment=problem, code={"configMap": "mine", "requirements": ["only-here"]}))

    namespace.wait("jam", "Failed")

    status = namespace.status("jam")
    assert 'RuntimeError: jammed: the pump (File "mine.py", line 6, in step)' in status["lastError"]
    assert status["attempts"] == 1


def test_an_off_policy_example_completes_while_a_worker_is_deleted(namespace):
    [example] = kubectl_yaml.load_all((REPOSITORY / "examples/dqn.yaml").read_text())
    example["spec"]["stop"]["steps"] = 80_000  # Time for the replacement to arrive.
    namespace.apply(example)
    eventually(lambda: namespace.steps("dqn"))

    namespace.kubectl("delete", "pod/dqn-worker-1-0", "--wait=false")

    namespace.wait("dqn", "Complete")
    status = namespace.status("dqn")
    assert (status["attempts"], status["progress"]["bestEvaluationReturn"] > 200) == (1, True)
    assert "Worker 1 (dqn-worker-1-1) delivered its first chunk" in namespace.kubectl("logs", "dqn-trainer-1")
