import pytest

from tests.operator.story import Story


def test_a_template_adds_to_its_roles_pod_and_keeps_the_rest():
    gpu = {"name": "trainer", "resources": {"limits": {"nvidia.com/gpu": 1}}, "env": [{"name": "A", "value": "2"}]}
    spec = {"nodeSelector": {"gpu": "a100"}, "containers": [{"name": "sidecar", "image": "s"}, gpu]}
    template = {"metadata": {"labels": {"team": "rl"}}, "spec": spec}

    story = Story(trainer={"podTemplate": template}, env=[{"name": "A", "value": "1"}]).settle()

    trainer = story.pod("run-trainer-1")
    assert [container["name"] for container in trainer.body["spec"]["containers"]] == ["trainer", "sidecar"]
    assert (trainer.container["image"], trainer.container["env"][0]) == ("trainer:1", {"name": "A", "value": "2"})
    assert {"team": "rl", "kuberl.dev/role": "trainer"}.items() <= trainer.body["metadata"]["labels"].items()
    assert "podTemplate" not in str(trainer.container["env"])
    assert "nodeSelector" not in story.pod("run-worker-0-0").body["spec"]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ({"metadata": {"labels": {"kuberl.dev/role": "trainer"}}}, "labels: kuberl.dev/role is set by the operator"),
        ({"spec": {"restartPolicy": "Never"}}, "restartPolicy: is set by the operator"),
        ({"spec": {"containers": [{"name": "worker", "$patch": "delete"}]}}, "must keep worker"),
        ({"spec": {"containers": {"name": "worker"}}}, "containers: must be a list"),
        ({"spec": {"containers": [{"image": "a"}]}}, "containers[0]: needs a name"),
        ({"spec": {"containers": [{"name": "worker", "resources": 1}]}}, "resources: must be a map"),
    ],
)
def test_a_template_that_cannot_work_is_named_and_costs_no_running_pod(template, cause):
    story = Story.running().edit(workers={"podTemplate": template})

    assert (story.reasons, story.pod_names()) == (["InvalidSpec"], ["run-trainer-1", "run-worker-0-0"])
    assert "spec.workers.podTemplate." in story.condition("Ready")["message"]
    assert cause in story.condition("Ready")["message"]


def test_a_default_request_yields_to_a_request_or_a_limit_of_that_resource():
    story = Story(workers={"resources": {"requests": {"cpu": 2}, "limits": {"memory": "1Mi"}}})
    defaults = {"cpu": "250m", "memory": "256Mi", "ephemeral-storage": "1Gi"}
    story.settings = story.settings.model_validate({"image": "a", "requests": {"worker": defaults}})

    requests = story.settle().pod("run-worker-0-0").container["resources"]["requests"]

    assert requests == {"cpu": 2, "ephemeral-storage": "1Gi"}


def test_a_workers_own_toleration_of_a_lost_node_wins():
    patient = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 900}

    story = Story(workers={"podTemplate": {"spec": {"tolerations": [patient]}}}).settle()

    tolerations = story.pod("run-worker-0-0").body["spec"]["tolerations"]
    assert [toleration["tolerationSeconds"] for toleration in tolerations] == [900, 30]
