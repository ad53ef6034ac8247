"""What only a real API server and kubelet can judge of the command: impersonation, LimitRanges and previous logs."""

import json

import pytest

from kuberl.cluster import reader_job
from kuberl_operator.builders.reader_pod import experiment_with_same_access
from tests.cluster.kubectl import eventually
from tests.cluster.manifests import core_object, experiment

pytestmark = pytest.mark.cluster


def test_the_command_has_the_rights_of_the_user_that_the_kubeconfig_impersonates(namespace):
    namespace.kubectl("create", "rolebinding", "viewers", "--clusterrole=view", "--group=viewers")
    config = json.loads(namespace.kubectl("config", "view", "--minify", "--flatten", "-o", "json"))
    path = namespace.cluster.scratch / f"{namespace.name}-as.json"

    config["users"][0]["user"] |= {"as": "guest"}
    path.write_text(json.dumps(config))
    assert 'User "guest" cannot list' in namespace.plugin("list", f"--kubeconfig={path}", status=2)

    config["users"][0]["user"] |= {"as-groups": ["others", "viewers"]}
    path.write_text(json.dumps(config))
    assert json.loads(namespace.plugin("list", "--json", f"--kubeconfig={path}")) == []


def test_a_strict_limit_range_admits_the_reader_of_a_gpu_run(namespace):
    rule = {
        "type": "Container",
        "min": {"cpu": "100m", "memory": "128Mi"},
        "max": {"cpu": "2", "memory": "2Gi"},
        "maxLimitRequestRatio": {"cpu": "3", "memory": "2"},
    }
    namespace.apply(core_object("LimitRange", "strict", spec={"limits": [rule]}))
    trainer = {
        "resources": {"limits": {"nvidia.com/gpu": 1, "memory": "1Gi"}},
        "podTemplate": {"spec": {"nodeSelector": {"accelerator": "a100"}}},
    }
    spec = {"image": "localhost/never-pulled", "dataStore": {"redis": {"address": "unused"}}, "trainer": trainer}
    access = experiment_with_same_access({"name": "run", "namespace": namespace.name, "uid": "1"}, spec)

    def admit(limit_ranges):
        pod_spec = reader_job.job_for(access, "reader", limit_ranges)["spec"]["template"]["spec"]
        pod = json.dumps(core_object("Pod", "reader", spec=pod_spec))
        return namespace.attempt("create", "--dry-run=server", "-f", "-", stdin=pod)

    eventually(lambda: "minimum cpu usage" in admit([]).stderr)
    admitted = admit([namespace.find("limitrange/strict")])
    assert admitted.returncode == 0, admitted.stderr


def test_logs_show_what_a_worker_wrote_before_its_restart(namespace, stand_in_image):
    crash_once = (
        "import os, signal, sys; os.path.exists('/tmp/crashed') or sys.exit(os.mkdir('/tmp/crashed') or 'Last words.');"
        "print('Started again.'); signal.signal(signal.SIGTERM, lambda *_: os._exit(0)); signal.pause()"
    )
    template = {"spec": {"containers": [{"name": "worker", "command": ["python", "-c", crash_once]}]}}
    namespace.apply(experiment("run", image=stand_in_image, workers={"replicas": 1, "podTemplate": template}))

    def container():
        pods = json.loads(namespace.kubectl("get", "pods", "--selector=kuberl.dev/role=worker", "-o", "json"))["items"]
        return next((status for pod in pods for status in pod["status"].get("containerStatuses", [])), {})

    eventually(lambda: container().get("restartCount"))
    eventually(lambda: "Started again." in namespace.plugin("logs", "run", "--role=worker"))
    assert " previous] Last words." in namespace.plugin("logs", "run", "--role=worker")
