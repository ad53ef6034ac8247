"""The reconciler against an API server that never sends a watch event, which is a cache at its stalest."""

import asyncio
import itertools
from datetime import UTC, datetime

import pytest

from kuberl_api.kubernetes_api import ApiError
from kuberl_operator.cache import Cache
from kuberl_operator.objects import Key, name_of, timestamp
from kuberl_operator.progress import ProgressPoller
from kuberl_operator.reconciler import Reconciler
from kuberl_operator.settings import Settings
from tests.operator.story import experiment_object


class SilentApi:
    def __init__(self):
        self.objects, self.events, self.writes = {}, [], 0
        self.status_error = self.lose_answer_to = None
        self._versions = itertools.count(2)

    async def get(self, item):
        return self.objects.get((item["kind"], name_of(item)), item)

    async def find(self, kind, namespace, name):
        return self.objects.get((kind, name))

    async def delete(self, item, force):
        del self.objects[item["kind"], name_of(item)]
        return {"kind": "Status"}

    async def pages(self, kind, namespace):
        yield [item for (its_kind, _), item in self.objects.items() if its_kind == kind], 1

    async def create(self, item):
        if item["kind"] == "Event":
            return self.events.append(item["reason"])
        if (item["kind"], name_of(item)) in self.objects:
            raise ApiError(409, "already exists")
        stored = self.objects[item["kind"], name_of(item)] = self._written(item)
        stored["metadata"] |= {"uid": f"child-{len(self.objects)}", "creationTimestamp": timestamp(datetime.now(UTC))}
        if name_of(item) == self.lose_answer_to:
            raise TimeoutError
        return stored

    async def replace_status(self, item, status):
        if self.status_error:
            raise ApiError(self.status_error, "no")
        return self._written(item | {"status": status})

    def _written(self, item):
        self.writes += 1
        return item | {"metadata": item["metadata"] | {"resourceVersion": str(next(self._versions))}}


class Operator:
    def __init__(self):
        self.api, self.cache = SilentApi(), Cache(on_change=lambda key: None)
        self.cache.update(experiment_object())
        self._reconciler = Reconciler(self.api, self.cache, ProgressPoller(None, None), Settings(image="trainer:1"))

    def reconcile(self, times):
        return [asyncio.run(self._reconciler.reconcile(Key("team", "run"))) for _ in range(times)][-1]

    @property
    def status(self):
        return self.cache.experiments()[0].get("status", {})


def test_each_child_is_made_once_and_then_nothing_is_written():
    operator = Operator()

    result = operator.reconcile(times=10)

    assert (len(operator.api.objects), operator.api.writes, result.retry) == (6, 6 + 2, False)
    assert (operator.status["trainerPod"], operator.api.events) == ("run-trainer-1", ["TrainerCreated"])


def test_nothing_is_made_while_the_attempt_cannot_be_stored():
    operator = Operator()
    operator.api.status_error = 409

    assert operator.reconcile(times=3).retry
    assert operator.api.objects == {}


@pytest.mark.parametrize("name", ["run-uid-1", "run-trainer-1"])
def test_a_child_whose_answer_was_lost_is_recognised(name):
    operator = Operator()
    operator.api.lose_answer_to = name
    with pytest.raises(TimeoutError):
        operator.reconcile(times=2)

    assert not operator.reconcile(times=1).retry
    assert (len(operator.api.objects), operator.status["trainerPod"]) == (6, "run-trainer-1")


def test_a_strangers_object_is_not_taken_over():
    operator = Operator()
    operator.api.objects["Service", "run-trainer"] = {"kind": "Service", "metadata": {"name": "run-trainer"}}

    assert operator.reconcile(times=4).retry
    assert (len(operator.api.objects), operator.api.events) == (1, ["NameTaken"])


def test_each_experiment_gets_a_credential_of_its_own_which_is_only_in_its_secret():
    tokens = set()
    for operator in (Operator(), Operator()):
        operator.reconcile(times=2)
        token = operator.api.objects.pop(("Secret", "run-uid-1"))["stringData"]["token"]
        assert token not in str([operator.api.objects, operator.cache.children(operator.cache.experiments()[0])])
        tokens.add(token)

    assert len(tokens) == 2


@pytest.mark.parametrize("is_anothers_store", [False, True])
def test_the_claim_of_a_run_that_never_started_goes_with_it_unless_another_uses_it(is_anothers_store):
    operator = Operator()
    operator.reconcile(times=3)
    operator.cache.forget(experiment_object())
    if is_anothers_store:
        operator.cache.update(experiment_object("other", "uid-2", dataStore={"volume": {"claimName": "run-data"}}))

    operator.reconcile(times=1)

    assert (("PersistentVolumeClaim", "run-data") in operator.api.objects) == is_anothers_store
