"""A Unity player from a volume, in pods that are read-only and not root."""

import pytest

from tests.cluster.manifests import core_object, experiment
from tests.support.unity import BEST_RETURN, PLAYER

pytestmark = [pytest.mark.cluster, pytest.mark.full, pytest.mark.usefixtures("trainer_image")]


def with_the_build(role):
    volume = {"name": "builds", "configMap": {"name": "builds", "defaultMode": 0o555}}
    container = {"name": role, "volumeMounts": [{"name": "builds", "mountPath": "/builds", "readOnly": True}]}
    return {"podTemplate": {"spec": {"volumes": [volume], "containers": [container]}}}


def test_the_stand_in_is_learned_by_two_workers_and_the_editor_is_refused(namespace):
    namespace.apply(
        core_object("ConfigMap", "builds", data={"Corridors.x86_64": PLAYER.read_text()}),
        experiment(
            "corridors",
            environment={"unity": {"file": "/builds/Corridors.x86_64", "args": ["--cameras", "rgb"]}},
            agent={"ppo": {"stepsPerUpdate": 256, "epochs": 4, "learningRate": 3e-3}},
            trainer=with_the_build("trainer"),
            workers=with_the_build("worker") | {"replicas": 2},
            evaluation={"every": {"steps": 2048}},
            stop={"steps": 30_000, "evaluationReturn": BEST_RETURN - 1e-6},
        ),
        experiment("editor", environment={"unity": {}}, workers={"replicas": 0}),
    )

    namespace.wait("corridors", "Complete")
    namespace.wait("editor", "Failed")

    status = namespace.status("corridors")
    assert (status["progress"]["evaluationReturn"], status.get("lastError")) == (pytest.approx(BEST_RETURN), None)
    assert namespace.kubectl("logs", "corridors-trainer-1").count("delivered its first chunk") == 2
    assert "a cluster needs a build" in namespace.status("editor")["lastError"]
