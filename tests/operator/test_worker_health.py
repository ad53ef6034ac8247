from kuberl_api import pod_contract
from tests.operator.story import Story


def worker_with(**spec):
    story = Story(workers={"podTemplate": {"spec": spec}}).settle()
    container = story.pod("run-worker-0-0").body["spec"]["containers"][0]
    return container, {variable["name"]: variable.get("value") for variable in container["env"]}


def test_the_probe_reads_the_file_that_the_worker_is_told_to_keep():
    container, variables = worker_with()
    assert container["livenessProbe"]["exec"]["command"][-1] == variables[pod_contract.HEARTBEAT_VARIABLE]


def test_a_templates_own_probe_or_command_is_left_alone():
    own = {"tcpSocket": {"port": 5004}}
    assert worker_with(containers=[{"name": "worker", "livenessProbe": own}])[0]["livenessProbe"] == own
    assert "livenessProbe" not in worker_with(containers=[{"name": "worker", "command": ["/start.sh"]}])[0]


def test_the_metrics_port_joins_those_of_the_template():
    container, variables = worker_with(containers=[{"name": "worker", "ports": [{"containerPort": 5004}]}])
    port = int(variables[pod_contract.WORKER_METRICS_PORT_VARIABLE])
    assert container["ports"] == [{"containerPort": 5004}, {"name": "worker-metrics", "containerPort": port}]
    assert variables[pod_contract.WORKER_EXPERIMENT_VARIABLE] == "team/run"


def test_a_templates_own_port_of_the_same_name_is_left_alone():
    own = [{"name": "worker-metrics", "containerPort": 8000}]
    assert worker_with(containers=[{"name": "worker", "ports": own}])[0]["ports"] == own


def test_workers_on_the_hosts_network_open_no_port():
    container, variables = worker_with(hostNetwork=True)
    assert ("ports" in container, pod_contract.WORKER_METRICS_PORT_VARIABLE in variables) == (False, False)


def test_a_worker_of_an_older_operator_is_not_replaced():
    story = Story().settle()
    container = story.pod("run-worker-0-0").body["spec"]["containers"][0]
    del container["livenessProbe"], container["ports"], container["env"][2:]
    assert not story.step()
