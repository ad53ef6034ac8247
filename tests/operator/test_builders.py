import json

from kuberl_api import pod_contract
from kuberl_api.manifest import parse_experiment
from kuberl_api.metadata import MAX_NAME_LENGTH
from kuberl_operator.objects import name_of
from tests.operator.story import Story


def variables(pod):
    return [(variable["name"], variable["value"]) for variable in pod.container["env"]]


def test_the_trainer_gets_a_manifest_that_names_its_store_and_its_run():
    story = Story(seed=3).settle()

    manifest = dict(variables(story.pod("run-trainer-1")))[pod_contract.EXPERIMENT_VARIABLE]

    experiment = parse_experiment(json.loads(manifest))
    assert (experiment.spec.seed, experiment.spec.data_store.chosen[0]) == (3, "volume")
    assert pod_contract.run_folder(experiment, experiment.metadata.uid) == story.status["runFolder"]


def test_a_worker_gets_an_address_and_an_index_that_the_user_cannot_override():
    env = [{"name": pod_contract.WORKER_INDEX_VARIABLE, "value": "9"}, {"name": "MINE", "value": "1"}]

    story = Story(workers={"replicas": 2}, env=env).settle()

    assert variables(story.pod("run-worker-1-0")) == [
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


def test_the_credential_is_in_its_secret_and_nowhere_else():
    story = Story().settle()

    holders = [key for key, child in story.children.items() if '"token"' in json.dumps(child)]

    assert holders == [("Secret", "run-uid-1")]


def test_the_longest_name_still_makes_dns_labels():
    story = Story(name="a" * MAX_NAME_LENGTH, workers={"replicas": 1024}).settle()

    assert max(len(name_of(child)) for child in story.children.values() if child["kind"] != "Secret") <= 63
