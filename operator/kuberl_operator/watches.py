"""Fills the cache. kopf's watches report changes quickly, and a periodic list catches what they miss."""

import itertools
import logging
from typing import Any

import kopf

from kuberl_api import GROUP, VERSION
from kuberl_api.kubernetes_api import CLAIM, PAGE_SIZE, POLICY, RESOURCES, VOLUME, ApiError
from kuberl_operator.api_client import TIMEOUT_SECONDS, Api
from kuberl_operator.cache import Cache
from kuberl_operator.objects import EXPERIMENT_LABEL, MANAGED_KINDS, UID_LABEL
from kuberl_operator.settings import Settings

WATCH_SECONDS = 600
WATCH_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class _NoDiffs(kopf.DiffBaseStorage):
    """By default kopf deep-copies each event's object several times, for a diff that `on.event` never gets."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        """Only the handlers of changes would store anything."""


def _child_kinds(settings: Settings) -> list[str]:
    return ["Pod", "Service", CLAIM, *([POLICY] if settings.network_policy else [])]


async def watch(cache: Cache, settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT.

    Only `on.event` is used: kopf's other handlers add finalizers and keep state of their own in the objects.
    """

    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        (cache.forget if event["type"] == "DELETED" else cache.update)(dict(event["object"]))

    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)
    tuning = kopf.OperatorSettings()
    tuning.posting.enabled = False
    tuning.persistence.diffbase_storage = _NoDiffs()
    tuning.scanning.disabled = True  # Scanning would need the right to watch every CRD and namespace.
    tuning.networking.request_timeout = tuning.networking.connect_timeout = TIMEOUT_SECONDS
    # By default kopf gives up after a minute, and all watches end with the one of a namespace that was deleted.
    tuning.networking.error_backoffs = itertools.repeat(WATCH_RETRY_SECONDS)
    tuning.watching.server_timeout = WATCH_SECONDS
    tuning.watching.client_timeout = WATCH_SECONDS + TIMEOUT_SECONDS
    tuning.watching.chunk_size = PAGE_SIZE
    tuning.queueing.idle_timeout = 0.1  # For this long after an event, kopf keeps a task and the object's whole body.

    for kind in MANAGED_KINDS:
        kopf.on.event(GROUP, VERSION, RESOURCES[kind][1], registry=registry)(on_event)
    for kind in _child_kinds(settings):
        api_version, plural = RESOURCES[kind]
        group, _, version = api_version.rpartition("/")
        kopf.on.event(group, version, plural, registry=registry)(on_event)
        tuning.watching.label_selectors[group, version, plural] = EXPERIMENT_LABEL

    logging.getLogger("kopf.objects").setLevel(logging.WARNING)  # This logger writes a line for each event.
    namespaces = settings.namespaces
    await kopf.operator(
        registry=registry, settings=tuning, clusterwide=not namespaces, namespaces=namespaces, standalone=True
    )


async def relist(api: Api, cache: Cache, settings: Settings) -> None:
    """Lists everything again, because kopf does not report what was deleted while a watch was broken."""
    cache.expire_deletions()
    namespaces, forbidden = settings.namespaces or (None,), 0
    for namespace in namespaces:
        try:
            # List owners first, so that a status which names a trainer is never newer than the list of pods.
            for kind in (*MANAGED_KINDS, *_child_kinds(settings)):
                await _relist_kind(api, cache, kind, namespace)
        except ApiError as error:
            forbidden += 1
            if error.code != 403 or forbidden == len(namespaces):
                raise
            logger.warning("Namespace %s is not served: it or its Role is gone. Correct watchNamespaces.", namespace)


async def _relist_kind(api: Api, cache: Cache, kind: str, namespace: str | None) -> None:
    uids, listed_at = set(), 0
    async for items, version in api.pages(
        kind, namespace, labelSelector="" if kind in MANAGED_KINDS else EXPERIMENT_LABEL
    ):
        listed_at = version
        for item in items:
            uids.add(item["metadata"]["uid"])
            cache.update(item)
    cache.keep_only(kind, namespace, uids, listed_at)


async def delete_released_volumes(api: Api, cache: Cache) -> None:
    """Deletes the PersistentVolumes of deleted NFS claims, which garbage collection cannot do. The files stay."""
    async for volumes, _ in api.pages(VOLUME, None, labelSelector=UID_LABEL):
        for volume in volumes:
            if volume.get("status", {}).get("phase") == "Released" and "nfs" in volume["spec"]:
                await api.delete(volume, force=False)
                cache.forget(volume)
