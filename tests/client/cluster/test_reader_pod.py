"""The pod that reads a run folder: what it may reach, where it may run, and what it asks for."""

import pytest

from kuberl.cluster import reader_job
from kuberl_api.errors import InputError
from kuberl_operator.builders.reader_pod import experiment_with_same_access
from kuberl_operator.settings import Settings
from tests.operator.story import Story
from tests.support.api_server import refusal

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def pod_of(limit_ranges=(), **spec):
    experiment = experiment_with_same_access({"name": "run", "namespace": "team", "uid": "1"}, {"image": "a:1"} | spec)
    return reader_job.job_for(experiment, "reader", limit_ranges)["spec"]["template"]


def spec_with(template, limits=None, limit_ranges=()):
    trainer = {"resources": {"limits": limits or {}}, "podTemplate": {"spec": template}}
    return pod_of(limit_ranges, dataStore={"volume": {}}, trainer=trainer)["spec"]


def label_is(key, value):
    return {"key": key, "operator": "In", "values": [value]}


def test_the_reader_has_the_trainers_access_but_not_its_gpu_sidecars_or_labels():
    template = {
        "metadata": {"labels": {"may-reach": "s3"}},
        "spec": {
            "tolerations": [{"key": "gpu"}],
            "volumes": [{"name": "levels", "persistentVolumeClaim": {"claimName": "levels"}}],
            "containers": [
                {"name": "trainer", "volumeMounts": [{"name": "levels", "mountPath": "/l"}]},
                {"name": "side"},
            ],
        },
    }
    pod = pod_of(
        dataStore={"s3": {"endpoint": "minio", "bucket": "runs", "credentialsSecret": "keys", "caSecret": "ca"}},
        serviceAccountName="role",
        trainer={"resources": {"limits": {"nvidia.com/gpu": 1, "memory": "8Gi"}}, "podTemplate": template},
    )
    spec, [container] = pod["spec"], pod["spec"]["containers"]
    assert pod["metadata"]["labels"] == {"may-reach": "s3", "kuberl.dev/reader": "reader"}
    assert (spec["serviceAccountName"], spec["tolerations"][0]) == ("role", {"key": "gpu"})
    assert [volume["name"] for volume in spec["volumes"] + container["volumeMounts"]] == ["tmp", "tmp"]
    assert container["envFrom"][0]["secretRef"] == {"name": "keys"}
    assert [variable["name"] for variable in container["env"]] == ["KUBERL_STORE_CA"]
    assert container["resources"]["limits"] == {"memory": "8192Mi"}


def test_of_an_nfs_share_the_reader_sees_only_its_namespace_and_cannot_write():
    [container] = pod_of(dataStore={"nfs": {"server": "nas", "path": "/runs"}})["spec"]["containers"]
    assert {"name": "data", "mountPath": "/data/team", "subPath": "team", "readOnly": True} in container["volumeMounts"]


def test_the_reader_of_a_gpu_run_may_run_on_any_node_of_the_images_platform():
    template = {
        "nodeSelector": {"accelerator": "a100", "kubernetes.io/arch": "amd64"},
        "runtimeClassName": "nvidia",
        "affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}},
    }
    spec = spec_with(template, {"nvidia.com/gpu": 1})
    wish = {"weight": 100, "preference": {"matchExpressions": [label_is("accelerator", "a100")]}}
    assert spec["nodeSelector"] == {"kubernetes.io/arch": "amd64"}
    assert spec["affinity"] == {"nodeAffinity": {PREFERRED: [wish]}}
    assert spec["tolerations"] == [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
    assert "runtimeClassName" not in spec
    assert spec_with({"runtimeClassName": "gvisor"})["runtimeClassName"] == "gvisor"


def test_of_a_required_node_affinity_only_the_platform_and_the_node_name_stay_required():
    def relaxed(*terms):
        affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}}}
        return spec_with({"affinity": affinity})["affinity"]["nodeAffinity"]

    pool, node = label_is("pool", "gpu"), label_is("kubernetes.io/hostname", "one")
    assert relaxed([pool, node]) == {
        REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [node]}]},
        PREFERRED: [{"weight": 100, "preference": {"matchExpressions": [pool, node]}}],
    }
    assert list(relaxed([pool], [node])) == [PREFERRED]


@pytest.mark.parametrize(
    ("rule", "of_trainer", "requests", "limits"),
    [
        ({"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}}, {}, ("10m", "64Mi"), {}),
        ({"min": {"cpu": "100m", "memory": "128M"}}, {}, ("100m", "128000000"), {}),
        ({"maxLimitRequestRatio": {"cpu": "3"}}, {"cpu": 2}, ("667m", "64Mi"), {"cpu": "2000m"}),
        (
            {"default": {"memory": "1Gi"}, "maxLimitRequestRatio": {"memory": "2"}},
            {},
            ("10m", "512Mi"),
            {"memory": "1024Mi"},
        ),
        ({"type": "Pod", "max": {"memory": "512Mi"}}, {}, ("10m", "64Mi"), {"memory": "512Mi"}),
        ({"max": {"memory": "2Gi"}}, {"memory": "8Gi"}, ("10m", "64Mi"), {"memory": "2048Mi"}),
    ],
)
def test_the_reader_asks_for_the_least_that_a_limit_range_admits(rule, of_trainer, requests, limits):
    [container] = spec_with({}, of_trainer, [{"spec": {"limits": [{"type": "Container"} | rule]}}])["containers"]
    assert container["resources"] == {"requests": {"cpu": requests[0], "memory": requests[1]}, "limits": limits}


def test_the_namespaces_limit_ranges_are_obeyed_if_they_may_be_listed(cluster, command, state, stored):
    cluster.add("rlexperiments", state("Succeeded"))
    rule = {"type": "Container", "min": {"cpu": "50m"}}
    cluster.add("limitranges", {"metadata": {"name": "floor"}, "spec": {"limits": [rule]}})
    command("logs", "run")
    cluster.overrides["GET", "limitranges"] = lambda: refusal(403, "you cannot list limitranges")
    command("logs", "run")
    containers = [job["spec"]["template"]["spec"]["containers"][0] for job in cluster.jobs_made]
    assert [container["resources"]["requests"]["cpu"] for container in containers] == ["50m", "10m"]


@pytest.mark.parametrize(
    "template",
    [{"nodeSelector": ["gpu"]}, {"containers": [{"name": "trainer", "resources": {"limits": {"memory": "8 gigs"}}}]}],
)
def test_a_malformed_pod_template_is_named(template):
    with pytest.raises(InputError, match=r"spec\.trainer\.podTemplate"):
        spec_with(template)


def test_the_reader_is_adapted_to_the_cluster_like_the_trainer(cluster, command, state, stored):
    adjustments = {"platformAssignsUser": True, "fromANewerOperator": True}
    cluster.add("rlexperiments", state("Succeeded", podAdjustments=adjustments))
    command("logs", "run")
    assert "runAsUser" not in cluster.jobs_made[0]["spec"]["template"]["spec"]["securityContext"]


def test_the_reader_of_a_deleted_experiment_gets_the_charts_template_from_its_claim(cluster, command, stored):
    story = Story()
    story.settings = Settings(image="a:1", podTemplate={"spec": {"imagePullSecrets": [{"name": "registry"}]}})
    cluster.add("persistentvolumeclaims", story.settle().children["PersistentVolumeClaim", "run-data"])
    command("logs", "run")
    assert cluster.jobs_made[0]["spec"]["template"]["spec"]["imagePullSecrets"] == [{"name": "registry"}]
