"""Carries out the planner's decisions."""

import logging
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

from kuberl_operator.api_client import Api, ApiError
from kuberl_operator.builders.events import event_object
from kuberl_operator.cache import Cache
from kuberl_operator.objects import Key, Object, belongs_to, name_of
from kuberl_operator.planning.model import Creation, Deletion, Event, Observed, Plan, Refusal
from kuberl_operator.planning.planner import plan
from kuberl_operator.progress import ProgressPoller
from kuberl_operator.settings import Settings

GONE_OR_CHANGED = (404, 409)
# Answers that are about the object, and that its author should see. Any other is the cluster's trouble.
REFUSALS = (400, 403, 413, 422)

logger = logging.getLogger(__name__)


class Result(NamedTuple):
    retry: bool = False
    again_in: float | None = None


class Reconciler:
    def __init__(self, api: Api, cache: Cache, progress: ProgressPoller, settings: Settings) -> None:
        self._api = api
        self._cache = cache
        self._progress = progress
        self._settings = settings

    async def reconcile(self, key: Key) -> Result:
        experiment = self._cache.experiment(key)
        if experiment is None:
            self._progress.follow(key, None)
            return Result()

        decided = self._plan(key, experiment)
        refusal = None
        if decided.delete or decided.create:
            for deletion in decided.delete:
                await self._delete(deletion)
            for creation in decided.create:
                # The order matters: workers must not take the quota that the trainer needs.
                if refusal := await self._create(experiment, creation):
                    break
            decided = self._plan(key, experiment, refusal)  # So that the status says what came of it.

        stored = await self._store_status(experiment, decided)
        again_in = (decided.wake_at - datetime.now(UTC)).total_seconds() if decided.wake_at else None
        return Result(retry=refusal is not None or not stored, again_in=again_in)

    def _plan(self, key: Key, experiment: Object, refusal: Refusal | None = None) -> Plan:
        children = self._cache.children(experiment)
        wanted = ("Pod", experiment.get("status", {}).get("trainerPod"))
        trainer = next((child for child in children if (child["kind"], name_of(child)) == wanted), None)
        report = self._progress.follow(key, trainer)
        observed = Observed(experiment, children, datetime.now(UTC), secrets.token_urlsafe(32), report, refusal)
        return plan(observed, self._settings)

    async def _delete(self, deletion: Deletion) -> None:
        try:
            self._cache.note(await self._api.delete(deletion.pod, force=deletion.force))
        except ApiError as error:
            if error.code not in GONE_OR_CHANGED:
                raise
            self._cache.forget(deletion.pod)

    async def _create(self, experiment: Object, creation: Creation) -> Refusal | None:
        body = creation.body
        try:
            self._cache.note(await self._api.create(body))
        except ApiError as error:
            if error.code != 409 and error.code not in REFUSALS:
                raise
            if error.code == 409 and await self._is_already_there(experiment, body):
                return None
            return Refusal(body["kind"], name_of(body), error.code, error.message)
        if creation.event:
            await self._post(experiment, creation.event)
        return None

    async def _is_already_there(self, experiment: Object, body: Object) -> bool:
        if body["kind"] == "Secret":
            return True  # It cannot be read, but its name holds the experiment's uid.
        existing = await self._api.get(body)
        if belongs_to(existing, experiment):
            self._cache.note(existing)
            return True
        return False

    async def _store_status(self, experiment: Object, decided: Plan) -> bool:
        status = decided.status.to_json()
        if status == experiment.get("status", {}):
            return True
        try:
            self._cache.note(await self._api.replace_status(experiment, status))
        except ApiError as error:
            if error.code not in GONE_OR_CHANGED:
                raise
            return False
        for event in decided.events:
            await self._post(experiment, event)
        return True

    async def _post(self, experiment: Object, event: Event) -> None:
        key = Key(experiment["metadata"]["namespace"], name_of(experiment))
        logger.info("%s: %s: %r", key, event.reason, event.message)
        try:
            await self._api.create(event_object(experiment, event.type, event.reason, event.message, datetime.now(UTC)))
        except ApiError as error:  # The status holds what matters, so a lost event is not worth a retry.
            logger.warning("%s: could not post the event: %s", key, error)
