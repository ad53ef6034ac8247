import json
import subprocess

import pytest

from kuberl_api import pod_contract
from kuberl_api.manifest import parse_experiment
from kuberl_api.metadata import MAX_NAME_LENGTH
from kuberl_api.report import LiveReport, Progress
from kuberl_operator.objects import name_of
from tests.operator.story import Story


def variables(pod):
    return [
        (one["name"], one["value"]) for one in pod.container["env"] if one["name"] not in pod_contract.REQUEST_VARIABLES
    ]


def test_the_trainer_gets_a_manifest_that_names_its_store_and_its_run():
    story = Story(seed=3).settle()

    manifest = dict(variables(story.pod("run-trainer-1")))[pod_contract.EXPERIMENT_VARIABLE]

    experiment = parse_experiment(json.loads(manifest))
    assert (experiment.spec.seed, experiment.spec.data_store.chosen[0]) == (3, "volume")
    assert pod_contract.run_folder(experiment, experiment.metadata.uid) == story.status["runFolder"]


def with_a_manifest_of(size):
    """`size` is that of NAME=VALUE, if the manifest were in its variable."""

    def story(padding):
        return Story(environment={"id": "CartPole-v1", "kwargs": {"map": "x" * padding}}).settle()

    shortest = "=".join(variables(story(0).pod("run-trainer-1"))[0])
    return story(size - len(shortest))


def test_the_longest_manifest_that_linux_allows_is_still_a_variable_for_older_images():
    story = with_a_manifest_of(128 * 1024 - 1)

    given = dict(variables(story.pod("run-trainer-1")))

    assert list(given) == [pod_contract.EXPERIMENT_VARIABLE]
    subprocess.run(["true"], env=given, check=True)


def test_a_longer_manifest_is_mounted_from_a_config_map_that_goes_with_the_experiment():
    story = with_a_manifest_of(128 * 1024)
    trainer = story.pod("run-trainer-1")

    ((variable, path),) = variables(trainer)

    folder, _, file = path.rpartition("/")
    (mount,) = (mount for mount in trainer.container["volumeMounts"] if mount["mountPath"] == folder)
    (volume,) = (volume for volume in trainer.body["spec"]["volumes"] if volume["name"] == mount["name"])
    config_map = story.children["ConfigMap", volume["configMap"]["name"]]
    assert variable == pod_contract.EXPERIMENT_FILE_VARIABLE
    assert len(parse_experiment(json.loads(config_map["data"][file])).spec.environment.kwargs["map"]) > 130_000
    assert config_map["metadata"]["ownerReferences"][0]["uid"] == "uid-1"


def test_the_service_tells_a_mesh_that_the_workers_speak_tls():
    ports = Story().settle().children["Service", "run-trainer"]["spec"]["ports"]

    assert {port["port"]: port.get("appProtocol") for port in ports} == {7070: "tls", 9090: None}


def test_the_metrics_port_is_open_even_where_end_port_is_ignored():
    _, for_everyone = Story().settle().children["NetworkPolicy", "run-trainer"]["spec"]["ingress"]

    assert {"port": 9090} in for_everyone["ports"]


def test_a_worker_gets_an_address_and_an_index_that_the_user_cannot_override():
    env = [{"name": pod_contract.WORKER_INDEX_VARIABLE, "value": "9"}, {"name": "MINE", "value": "1"}]

    story = Story(workers={"replicas": 2}, env=env).settle()

    assert variables(story.pod("run-worker-1-0"))[:3] == [
        ("MINE", "1"),
        (pod_contract.TRAINER_ADDRESS_VARIABLE, "run-trainer.team.svc:7070"),
        (pod_contract.WORKER_INDEX_VARIABLE, "1"),
    ]


def test_only_the_trainer_mounts_the_claim_and_is_behind_the_service():
    story = Story().settle()
    selector = story.children["Service", "run-trainer"]["spec"]["selector"]

    for name, expected in (("run-trainer-1", True), ("run-worker-0-0", False)):
        pod = story.pod(name).body
        assert any("persistentVolumeClaim" in volume for volume in pod["spec"]["volumes"]) == expected
        assert (selector.items() <= pod["metadata"]["labels"].items()) == expected


def test_everything_but_the_claim_goes_with_the_experiment():
    children = Story().settle().children

    unowned = [key for key, child in children.items() if "ownerReferences" not in child["metadata"]]

    assert unowned == [("PersistentVolumeClaim", "run-data")]


def test_a_worker_does_not_get_the_trainers_key():
    credential, _ = Story().settle().pod("run-worker-0-0").body["spec"]["volumes"]

    assert [item["key"] for item in credential["secret"]["items"]] == ["token", "tls.crt"]


@pytest.mark.parametrize(
    ("source", "port", "admitted"),
    [("worker", 7070, True), ("stranger", 7070, False), ("stranger", 9090, True), ("stranger", 7069, True)],
)
def test_the_network_policy_closes_only_the_grpc_port_and_only_to_strangers(source, port, admitted):
    story = Story().settle()
    policy = story.children["NetworkPolicy", "run-trainer"]["spec"]
    labels = (
        (story if source == "worker" else Story(uid="uid-2").settle()).pod("run-worker-0-0").body["metadata"]["labels"]
    )

    def admits(rule):
        peers = [peer["podSelector"]["matchLabels"] for peer in rule.get("from", [])] or [{}]
        ranges = [(p["port"], p.get("endPort", p["port"])) for p in rule["ports"] if "protocol" not in p]
        return any(peer.items() <= labels.items() for peer in peers) and any(a <= port <= b for a, b in ranges)

    assert (any(map(admits, policy["ingress"])), policy["policyTypes"]) == (admitted, ["Ingress"])


def test_the_chart_can_turn_the_network_policy_off():
    story = Story()
    story.settings = story.settings.model_copy(update={"network_policy": False})

    assert ("NetworkPolicy", "run-trainer") not in story.settle().children


def test_the_longest_name_still_makes_dns_labels():
    story = Story(name="a" * MAX_NAME_LENGTH, workers={"replicas": 1024}).settle()

    assert max(len(name_of(child)) for child in story.children.values() if child["kind"] != "Secret") <= 63


@pytest.mark.parametrize(("steps", "optional"), [(0, False), (500, True)])
def test_the_codes_config_map_is_needed_until_the_run_has_trained(steps, optional):
    story = Story.running(code={"configMap": "mine"})
    story.report = LiveReport(progress=Progress(steps=steps), workers=1)

    story.settle().pod("run-trainer-1").vanishes()

    volumes = story.settle().children["Pod", "run-trainer-2"]["spec"]["volumes"]
    assert {"name": "code", "configMap": {"name": "mine", "optional": optional}} in volumes


def scrape_annotations(story, pod):
    annotations = story.pod(pod).body["metadata"]["annotations"]
    return {name.removeprefix("prometheus.io/"): value for name, value in annotations.items() if "prometheus" in name}


def test_only_the_trainer_invites_scrapers_and_its_template_may_decline():
    story = Story().settle()
    declining = Story(trainer={"podTemplate": {"metadata": {"annotations": {"prometheus.io/scrape": "false"}}}})

    assert scrape_annotations(story, "run-trainer-1") == {"scrape": "true", "port": "9090"}
    assert scrape_annotations(story, "run-worker-0-0") == {}
    assert scrape_annotations(declining.settle(), "run-trainer-1")["scrape"] == "false"


def test_turning_scrape_annotations_on_replaces_no_pod():
    story = Story()
    settings, story.settings = story.settings, story.settings.model_copy(update={"scrape_annotations": False})
    story.settle().settings = settings

    assert not story.step()
    assert scrape_annotations(story, "run-trainer-1") == {}
