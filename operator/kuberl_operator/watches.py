"""Fills the cache: kopf's watches for speed, and a live list now and then for what they miss."""

import logging
from typing import Any

import kopf

from kuberl_api import GROUP, VERSION
from kuberl_api.experiment import KIND, PLURAL
from kuberl_operator.api_client import PLURALS, TIMEOUT_SECONDS, Api
from kuberl_operator.cache import Cache
from kuberl_operator.objects import CLAIM, EXPERIMENT_LABEL, UID_LABEL, VOLUME

CHILD_KINDS = ("Pod", "Service", CLAIM)
WATCH_SECONDS = 600


async def watch(cache: Cache) -> None:
    """Runs until SIGTERM or SIGINT.

    Only `on.event` is used: kopf's other handlers add finalizers and keep state of their own in the objects.
    """

    async def on_event(event: kopf.RawEvent, **_: Any) -> None:
        (cache.forget if event["type"] == "DELETED" else cache.note)(dict(event["object"]))

    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # It would need to watch every CRD.
    settings.networking.request_timeout = settings.networking.connect_timeout = TIMEOUT_SECONDS
    settings.watching.server_timeout = WATCH_SECONDS
    settings.watching.client_timeout = WATCH_SECONDS + TIMEOUT_SECONDS

    kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)(on_event)
    for kind in CHILD_KINDS:
        kopf.on.event("", "v1", PLURALS[kind], registry=registry)(on_event)
        settings.watching.label_selectors["", "v1", PLURALS[kind]] = EXPERIMENT_LABEL

    logging.getLogger("kopf.objects").setLevel(logging.WARNING)  # It logs a line for each event.
    await kopf.operator(registry=registry, settings=settings, clusterwide=True, standalone=True)


async def relist(api: Api, cache: Cache) -> None:
    """After a broken watch, kopf does not report what was deleted meanwhile."""
    cache.expire_deletions()
    for kind in CHILD_KINDS:
        cache.replace_all(kind, *await api.list_all(kind, EXPERIMENT_LABEL))
    cache.replace_all(KIND, *await api.list_all(KIND))


async def sweep_volumes(api: Api, cache: Cache) -> None:
    """Removes the PersistentVolumes of NFS claims that are gone, which no owner can do. The files stay."""
    listed, version = await api.list_all(VOLUME, UID_LABEL)
    reserved = [volume for volume in listed if "claimRef" in volume["spec"] and "nfs" in volume["spec"]]
    cache.replace_all(VOLUME, reserved, version)
    for volume in reserved:
        if volume.get("status", {}).get("phase") == "Released":
            await api.delete(volume, force=False)
