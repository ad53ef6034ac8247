import pytest

from kuberl_operator.builders.uploads import SIZE_ANNOTATION, shared_claim
from kuberl_operator.objects import SWEEP_LABEL
from tests.operator.story import Story


def uploading(size, labels=None, **spec):
    story = Story(code={"configMap": "code"}, **spec)
    story.experiment["metadata"] |= {"annotations": {SIZE_ANNOTATION: str(size)}, "labels": labels or {}}
    return story.settle()


def of_kind(story, kind):
    return [child for child in story.children.values() if child["kind"] == kind]


def test_a_run_that_waits_for_its_upload_says_so_and_is_charged_no_deadline():
    story = Story.running(activeDeadlineSeconds=30).reports(steps=0, workers=0)
    story.report = story.report.model_copy(update={"awaits_upload": True})

    story.settle().wait(100)
    assert (story.status["phase"], story.condition("Ready")["reason"]) == ("Pending", "WaitingForUpload")

    assert story.reports(steps=10).wait(29).condition("Ready")["reason"] == "Training"
    assert story.wait(1).condition("Ready")["reason"] == "Stopping"


@pytest.mark.parametrize(
    ("size", "claim", "scratch"), [(40 * 10**6, "2Gi", None), (2**31, "3Gi", "2560Mi"), ("nonsense", "1Gi", None)]
)
def test_the_default_claim_and_the_scratch_space_fit_the_upload(size, claim, scratch):
    story = uploading(size)
    assert of_kind(story, "PersistentVolumeClaim")[0]["spec"]["resources"]["requests"] == {"storage": claim}
    requests = [pod["spec"]["containers"][0]["resources"]["requests"] for pod in of_kind(story, "Pod")]
    assert [request.get("ephemeral-storage") for request in requests] == [scratch, scratch]


@pytest.mark.parametrize(
    ("store", "place"), [({"volume": {}}, "/upload"), ({"redis": {"address": "redis"}}, "team/rates/code")]
)
def test_the_runs_of_a_sweep_share_one_upload(store, place):
    trainer = uploading(5, {SWEEP_LABEL: "rates"}, dataStore=store).pod("run-trainer-1").body["spec"]
    assert {"name": "KUBERL_SHARED_UPLOAD", "value": place} in trainer["containers"][0]["env"]
    is_mounted = {"name": "upload", "persistentVolumeClaim": {"claimName": "code"}} in trainer["volumes"]
    assert is_mounted == ("affinity" in trainer) == (place == "/upload")


def test_the_shared_claim_has_the_runs_storage_class_and_goes_with_the_sweep():
    run = uploading(2**31, dataStore={"volume": {"storageClassName": "fast"}}).experiment
    sweep = {"apiVersion": "v", "kind": "RLSweep", "name": "rates", "uid": "1"}
    run["metadata"]["ownerReferences"] = [sweep | {"controller": True}]
    claim = shared_claim(run, 2**31)
    assert claim["metadata"] == {"name": "code", "ownerReferences": [sweep]}
    assert (claim["spec"]["storageClassName"], claim["spec"]["resources"]["requests"]) == ("fast", {"storage": "3Gi"})
