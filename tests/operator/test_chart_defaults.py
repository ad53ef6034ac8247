"""What a platform team sets for all experiments, and what an experiment's labels reach."""

import pytest

from kuberl_api.errors import InputError
from kuberl_operator.builders.resources import Defaults, fill_in
from kuberl_operator.reconciling.model import Refusal
from kuberl_operator.settings import Settings, parse_settings
from tests.operator.story import SUCCESS, Story

POOL = {"key": "pool", "operator": "Exists"}
TEMPLATE = {
    "metadata": {"labels": {"billing": "all", "tier": "batch"}},
    "spec": {
        "tolerations": [POOL],
        "nodeSelector": {"pool": "training", "zone": "a"},
        "priorityClassName": "low",
        "imagePullSecrets": [{"name": "registry"}],
        "serviceAccountName": "usual",
    },
}


def with_defaults(story, **defaults):
    story.settings = Settings.model_validate({"image": "trainer:1", "allowSeveralLearners": True} | defaults)
    return story.settle()


def test_the_default_template_reaches_every_pod_and_the_experiments_own_settings_win():
    own = {"spec": {"tolerations": [{"key": "gpu"}], "nodeSelector": {"pool": "gpu"}, "priorityClassName": "high"}}
    story = Story(
        trainer={"replicas": 2, "podTemplate": own}, serviceAccountName="mine", imagePullSecrets=[{"name": "a"}]
    )
    story.experiment["metadata"]["labels"] = {"billing": "team-a"}
    with_defaults(story, podTemplate=TEMPLATE)

    assert len(story.pod_names()) == 3
    for pod in (story.pod(name).body for name in story.pod_names()):
        spec, is_a_worker = pod["spec"], "worker" in pod["metadata"]["name"]
        assert POOL in spec["tolerations"]
        assert ({"key": "gpu"} in spec["tolerations"]) != is_a_worker
        assert spec["nodeSelector"] == {"pool": "training" if is_a_worker else "gpu", "zone": "a"}
        assert (spec["priorityClassName"], spec["serviceAccountName"]) == ("low" if is_a_worker else "high", "mine")
        assert spec["imagePullSecrets"] == [{"name": "a"}, {"name": "registry"}]
        assert {"billing": "team-a", "tier": "batch"}.items() <= pod["metadata"]["labels"].items()


def test_a_changed_default_restarts_no_pod_and_reaches_the_next():
    story = Story.running()
    before = story.pod_names()
    with_defaults(story, podTemplate=TEMPLATE, limits={"worker": {"memory": "1Gi"}})
    assert story.pod_names() == before

    story.pod("run-worker-0-0").vanishes()
    worker = story.settle().pod("run-worker-0-0")
    assert (POOL in worker.body["spec"]["tolerations"], worker.container["resources"]["limits"]) == (
        True,
        {"memory": "1Gi"},
    )


def test_a_default_template_with_containers_is_refused():
    with pytest.raises(InputError, match="cannot set containers"):
        parse_settings('{"image": "a", "podTemplate": {"spec": {"containers": []}}}')


@pytest.mark.parametrize(
    ("own", "default_limit", "rule", "request_", "limit"),
    [
        ({}, None, {}, "1Gi", None),
        ({}, "512Mi", {}, "512Mi", "512Mi"),
        ({"requests": "8Gi"}, "2Gi", {}, "8Gi", "8192Mi"),
        ({"limits": "3Gi"}, "2Gi", {}, None, "3Gi"),
        ({}, None, {"min": "2Gi"}, "2048Mi", None),
        ({}, None, {"default": "512Mi"}, "1Gi", "1024Mi"),
        ({}, None, {"default": "768Mi", "max": "768Mi"}, "768Mi", None),
        ({}, "16Gi", {"default": "4Gi", "max": "4Gi"}, "1Gi", "4096Mi"),
        ({}, None, {"default": "4Gi", "maxLimitRequestRatio": "2"}, "2048Mi", None),
        ({"requests": "1Gi"}, None, {"default": "4Gi", "maxLimitRequestRatio": "2"}, "1Gi", "2048Mi"),
        ({"requests": "8 gigs"}, "2Gi", {}, "8 gigs", None),
    ],
)
def test_the_defaults_fit_the_limit_range_and_yield_to_the_experiment(own, default_limit, rule, request_, limit):
    resources = {kind: {"memory": amount} for kind, amount in own.items()}
    limit_range = {"spec": {"limits": [{"type": "Container"} | {kind: {"memory": n} for kind, n in rule.items()}]}}
    fill_in(resources, Defaults({"memory": "1Gi"}, {"memory": default_limit} if default_limit else {}, [limit_range]))
    assert [resources.get(kind, {}).get("memory") for kind in ("requests", "limits")] == [request_, limit]


@pytest.mark.parametrize(
    ("kind", "name", "message", "field"),
    [
        ("Pod", "run-worker-0-0", "maximum cpu usage per Container is 1, but limit is 2", "spec.workers.resources"),
        ("Pod", "run-trainer-1", "failed quota: team: must specify limits.cpu for: trainer", "spec.trainer.resources"),
        ("PersistentVolumeClaim", "run-data", "minimum storage usage per Persistent", "spec.dataStore.volume.size"),
    ],
)
def test_a_refusal_about_resources_names_the_field_to_set(kind, name, message, field):
    story = Story().settle()
    story.refusal = Refusal(kind, name, 403, message)
    assert f"Set {field} to" in story.settle().condition("Ready")["message"]
    assert story.status["reason"] == "CreationRefused"


@pytest.mark.parametrize(
    ("spec", "metadata", "is_deleted"),
    [
        ({}, {}, True),
        ({"ttlSecondsAfterFinished": 1000}, {}, False),
        ({}, {"ownerReferences": [{"kind": "RLSweep"}]}, False),
        ({}, {"labels": {"kustomize.toolkit.fluxcd.io/name": "runs"}}, False),
        ({}, {"annotations": {"argocd.argoproj.io/tracking-id": "runs"}}, False),
    ],
)
def test_the_default_ttl_spares_a_sweeps_runs_and_what_gitops_would_create_again(spec, metadata, is_deleted):
    story = Story(**spec)
    story.experiment["metadata"] |= metadata
    with_defaults(story, ttlSecondsAfterFinished=60).pod("run-trainer-1").ends_with(SUCCESS)
    assert story.settle().status["reason"] == "StepLimit"
    assert story.wait(61).is_deleted == is_deleted


def test_a_new_default_ttl_deletes_no_earlier_experiment():
    story = Story.running()
    story.pod("run-trainer-1").ends_with(SUCCESS)
    assert not with_defaults(story, ttlSecondsAfterFinished=0).wait(10).is_deleted


def test_own_labels_reach_pods_and_claims_but_not_those_of_gitops_tools_or_ours():
    story = Story()
    story.experiment["metadata"]["labels"] = {
        "team": "a",
        "kuberl.dev/role": "reader",
        "app.kubernetes.io/instance": "runs",
        "helm.toolkit.fluxcd.io/name": "runs",
        "applyset.kubernetes.io/part-of": "runs",
    }
    children = [one for one in story.settle().children.values() if one["kind"] in ("Pod", "PersistentVolumeClaim")]
    assert len(children) == 3
    for labels in (child["metadata"]["labels"] for child in children):
        assert {key: value for key, value in labels.items() if not key.startswith("kuberl.dev/")} == {"team": "a"}
        assert labels.get("kuberl.dev/role") != "reader"


def test_the_room_that_an_upload_needs_is_not_cut_to_the_default_limit():
    resources = {}
    fill_in(resources, Defaults(limits={"ephemeral-storage": "2Gi"}).needing({"ephemeral-storage": "9000Mi"}))
    assert resources == {kind: {"ephemeral-storage": "9000Mi"} for kind in ("requests", "limits")}
