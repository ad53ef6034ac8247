import copy
from datetime import UTC, datetime, timedelta

from kuberl_operator.objects import name_of
from kuberl_operator.planning.model import Heard, Observed, Refusal
from kuberl_operator.sweeps.planner import plan_sweep
from tests.support.sweeps import RATE, TEMPLATE, sweep_object


class SweepStory:
    def __init__(self, **spec):
        self.sweep = sweep_object(**spec)
        self.sweep["metadata"] |= {"namespace": "team", "uid": "abcde-1", "generation": 1, "labels": {"team": "rl"}}
        self.now, self.children, self.events = datetime(2030, 1, 1, tzinfo=UTC), {}, []
        self.refusal, self.is_deleted = None, False
        self.settle()

    def settle(self):
        for _ in range(5):
            plan = plan_sweep(Observed(self.sweep, [*self.children.values()], self.now, Heard(), None, self.refusal))
            for creation in plan.create if self.refusal is None else ():
                assert name_of(creation.body) not in self.children
                self.children[name_of(creation.body)] = creation.body
            for run, changes in plan.patch:
                run["spec"] |= changes["spec"]
            for deletion in plan.delete:
                self.is_deleted |= self.children.pop(name_of(deletion.item), None) is None
            self.sweep["status"] = plan.status.to_json()
            self.events += plan.events
        return self

    @property
    def status(self):
        return self.sweep["status"]

    def ready(self):
        return next(condition for condition in self.status["conditions"] if condition["type"] == "Ready")

    def ends(self, trial, figure, store=None, suffix="0", phase="Succeeded"):
        name = f"rates-abcde-{trial}-{suffix}"
        store = store or {"volume": {}}
        ending = {"phase": phase, "progress": {"evaluationReturn": figure}}
        self.children[name]["status"] = {"dataStore": store} | (
            ending if figure else {"phase": "Failed", "lastError": "Oh"}
        )
        for kind, part in (("Pod", "trainer-1"), ("PersistentVolumeClaim", "data"), ("Service", "trainer")):
            metadata = {"name": f"{name}-{part}", "labels": {"kuberl.dev/experiment": name}}
            self.children[f"{name}-{part}"] = {"kind": kind, "metadata": metadata}
        return self.settle()

    def names(self, kind):
        return [name.removeprefix("rates-abcde-") for name, child in self.children.items() if child["kind"] == kind]

    def edit(self, **spec):
        self.sweep["spec"] |= spec
        return self.settle()


FOUR = [{"path": RATE, "values": [1, 2, 3, 4]}]
WITH_EPISODES = TEMPLATE | {"stop": {"steps": 1000, "episodes": 5}}


def test_runs_are_owned_experiments_with_their_values_and_seeds_a_few_at_a_time():
    story = SweepStory(seeds=[7, 8], parallelism=3)

    assert story.names("RLExperiment") == ["0-0", "0-1", "1-0"]
    run = story.children["rates-abcde-1-0"]
    assert (run["spec"]["seed"], run["spec"]["agent"]["ppo"]["learningRate"]) == (7, 1e-3)
    assert run["metadata"]["labels"]["team"] == "rl"
    assert run["metadata"]["ownerReferences"][0]["uid"] == "abcde-1"
    assert story.status["trials"] == {"total": 2, "running": 2, "succeeded": 0, "failed": 0}


def test_only_the_best_trials_keep_their_claims_and_the_ttl_takes_the_sweep_alone():
    story = SweepStory(parameters=FOUR, keepBest=2, ttlSecondsAfterFinished=60)

    story.ends(0, 5).ends(1, 9).ends(2, None).ends(3, 7)

    assert story.status["best"] == {"trial": 1, "parameters": {RATE: 2}, "objective": 9}
    assert story.names("PersistentVolumeClaim") == ["1-0-data", "3-0-data"]
    assert story.names("Pod") == ["1-0-trainer-1", "3-0-trainer-1"]
    assert [event.reason for event in story.events] == ["TrialFailed", "AllTrialsEnded"]
    assert not story.is_deleted
    story.now += timedelta(seconds=60)
    assert (story.settle().is_deleted, len(story.names("RLExperiment"))) == (True, 4)


def test_one_look_prunes_and_then_expires_since_a_claims_deletion_brings_no_other():
    story = SweepStory(keepBest=1).ends(0, 1)
    claim = story.children["rates-abcde-0-0-data"]
    story.ends(1, 2).sweep["spec"]["ttlSecondsAfterFinished"] = 0

    plan = plan_sweep(Observed(story.sweep, [*story.children.values(), claim], story.now, Heard()))

    assert [deletion.item for deletion in plan.delete] == [claim, story.sweep]


def test_a_copy_of_a_run_is_not_taken_for_it_and_a_run_needs_no_label():
    story = SweepStory(keepBest=1)
    twin = story.children["rates-abcde-0-9-copy"] = copy.deepcopy(story.children["rates-abcde-0-0"])
    twin["metadata"]["name"] = "rates-abcde-0-9-copy"
    del story.children["rates-abcde-0-0"]["metadata"]["labels"]

    story.ends(0, 99, suffix="9-copy").ends(0, 1).ends(1, 2)

    assert story.status["best"]["trial"] == 1
    assert story.names("PersistentVolumeClaim") == ["0-9-copy-data", "1-0-data"]


def test_a_run_keeps_its_claim_until_it_has_ended_although_an_edit_failed_its_trial():
    story = SweepStory(parameters=[{"path": "stop.steps", "values": [None]}], seeds=[0, 1], template=WITH_EPISODES)
    story.edit(template=TEMPLATE, parallelism=2)
    assert story.status["trials"]["failed"] == 1

    assert story.ends(0, 1, phase="Running").names("PersistentVolumeClaim") == ["0-0-data"]


def test_a_claim_of_the_users_own_is_never_deleted():
    story = SweepStory(keepBest=1).ends(0, 1, {"volume": {"claimName": "rates-abcde-0-0-data"}}).ends(1, 2)
    assert len(story.names("PersistentVolumeClaim")) == 2


def test_a_suspension_reaches_the_runs_and_starts_no_other():
    story = SweepStory(parameters=FOUR, parallelism=2).edit(suspend=True).ends(0, 5)
    waiting = story.children["rates-abcde-1-0"]
    assert (waiting["spec"]["suspend"], story.ready()["reason"]) == (True, "Suspending")

    waiting["status"] = {"phase": "Suspended"}
    assert (story.settle().status["phase"], story.names("RLExperiment")) == ("Suspended", ["0-0", "1-0"])

    story.edit(suspend=False)
    assert (waiting["spec"]["suspend"], story.status["phase"], len(story.names("RLExperiment"))) == (
        False,
        "Running",
        3,
    )


def test_a_failed_sweep_frees_the_runs_that_are_left():
    story = SweepStory(parameters=FOUR, parallelism=2, maxFailedTrials=0).ends(0, None)

    assert (story.status["phase"], story.names("RLExperiment")) == ("Failed", ["0-0", "1-0"])
    assert story.children["rates-abcde-1-0"]["spec"]["suspend"]


def test_a_mistake_that_the_api_server_cannot_see_fails_it_before_any_run():
    story = SweepStory(parameters=[{"path": RATE, "values": [1e-3, "fast"]}])

    assert (story.status["phase"], story.children) == ("Failed", {})
    assert "learningRate" in story.events[0].message


def test_edited_values_hold_it_up_until_they_are_set_back():
    story = SweepStory()
    original = story.sweep["spec"]["parameters"]

    story.edit(parameters=[{"path": RATE, "values": [1, 2]}]).ends(0, 5)
    assert (story.ready()["reason"], story.names("RLExperiment")) == ("InvalidSpec", ["0-0"])
    assert story.edit(parameters=original).names("RLExperiment") == ["0-0", "1-0"]


def test_what_holds_a_run_up_is_named_on_the_sweep():
    story = SweepStory()
    condition = story.ready() | {"status": "False", "reason": "ImagePullFailed", "message": "No such image."}

    story.children["rates-abcde-0-0"]["status"] = {"conditions": [condition]}
    assert story.settle().ready()["message"] == "rates-abcde-0-0: No such image."

    story.refusal = Refusal("RLExperiment", "x", 403, "exceeded quota: few, requested: 1, limited: count=1")
    assert story.ends(0, 5).ready()["reason"] == "QuotaExceeded"
