import pytest

from kuberl_api.errors import InputError
from kuberl_operator.objects import belongs_to
from kuberl_operator.settings import Settings, parse_settings
from tests.operator.story import Story, experiment_object

S3 = {"s3": {"endpoint": "minio", "bucket": "runs", "credentialsSecret": "keys", "caSecret": "ca"}}
SHARE = {"server": "nas", "path": "/runs"}


def mounted_claims(story):
    """Mount path: claim, and whether it is read-only."""
    pod = story.pod("run-trainer-1")
    claims = {
        v["name"]: v["persistentVolumeClaim"] for v in pod.body["spec"]["volumes"] if "persistentVolumeClaim" in v
    }
    assert len({claim["claimName"] for claim in claims.values()}) == len(claims)
    mounts = (mount for mount in pod.container["volumeMounts"] if mount["name"] in claims)
    return {mount["mountPath"]: (claims[mount["name"]]["claimName"], mount["readOnly"]) for mount in mounts}


@pytest.mark.parametrize(
    ("own", "other", "data", "init"),
    [
        ({}, None, "run-data", "old-data"),
        ({"claimName": "ours"}, None, "ours", "ours"),
        ({"claimName": "ours"}, {"volume": {}}, "ours", "old-data"),
        ({}, {"volume": {"claimName": "theirs"}}, "run-data", "theirs"),
    ],
)
def test_the_other_runs_claim_is_mounted_read_only(own, other, data, init):
    story = Story(dataStore={"volume": own}, initFrom={"run": "team/old/1", "dataStore": other}).settle()

    assert mounted_claims(story) == {"/data": (data, False), "/init": (init, True)}


def test_each_stores_secrets_reach_the_trainer_alone():
    redis = {"redis": {"address": "redis", "tls": True, "credentialsSecret": "password", "caSecret": "other-ca"}}

    story = Story(dataStore=S3, initFrom={"run": "team/old/1", "dataStore": redis}).settle()

    trainer, worker = story.pod("run-trainer-1").container, story.pod("run-worker-0-0").container
    assert [(s["prefix"], s["secretRef"]["name"]) for s in trainer["envFrom"]] == [
        ("", "keys"),
        ("KUBERL_INIT_", "password"),
    ]
    assert {v["name"]: v["valueFrom"]["secretKeyRef"]["name"] for v in trainer["env"] if "STORE_CA" in v["name"]} == {
        "KUBERL_STORE_CA": "ca",
        "KUBERL_INIT_KUBERL_STORE_CA": "other-ca",
    }
    assert ("secretRef" in str(worker), "secretKeyRef" in str(worker), mounted_claims(story)) == (False, False, {})


@pytest.mark.parametrize(("retention", "inherited"), [("Keep", True), ("Delete", False)])
def test_a_namesake_takes_over_a_kept_claim_but_not_one_that_is_about_to_go(retention, inherited):
    story = Story(dataStore={"volume": {"retention": retention}}).settle()

    claim = story.children["PersistentVolumeClaim", "run-data"]

    assert belongs_to(claim, experiment_object(uid="uid-2")) == inherited


def test_the_charts_store_serves_a_run_that_names_none_until_its_end():
    story = Story()
    story.settings = Settings.model_validate({"image": "trainer:1", "dataStore": S3})
    story.settle().settings = Settings(image="trainer:1")

    story.pod("run-trainer-1").vanishes()

    assert story.settle().pod("run-trainer-2").container["envFrom"][0]["secretRef"] == {"name": "keys"}


def test_a_wrong_default_store_is_named():
    with pytest.raises(InputError, match=r"dataStore\.s3\.bucket: is required"):
        parse_settings('{"image": "a", "dataStore": {"s3": {"endpoint": "minio"}}}')


@pytest.mark.parametrize("other", [{"server": "other"}, {"path": "/"}, {"path": "/runs/link"}])
@pytest.mark.parametrize("where", ["dataStore", "initFrom"])
def test_nothing_is_made_for_a_share_that_is_not_listed(other, where):
    store = {"nfs": SHARE | other}
    story = Story(**{where: store if where == "dataStore" else {"run": "team/old/1", "dataStore": store}})
    story.settings = Settings.model_validate({"image": "trainer:1", "allowedShares": [SHARE]})

    assert (story.settle().children, story.reasons) == ({}, ["ShareNotAllowed"])


def test_a_listed_share_shows_the_trainer_only_its_namespace():
    story = Story(dataStore={"nfs": SHARE}, initFrom={"run": "team/old/1"})
    story.settings = Settings.model_validate({"image": "trainer:1", "allowedShares": [SHARE]})

    (volume,) = (child for child in story.settle().children.values() if child["kind"] == "PersistentVolume")

    claim = volume["spec"]["claimRef"]["name"]
    assert mounted_claims(story) == {"/data/team": (claim, False), "/init/team": (claim, True)}
    assert [mount["subPath"] for mount in story.pod("run-trainer-1").container["volumeMounts"][-2:]] == ["team"] * 2
