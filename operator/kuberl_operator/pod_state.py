"""Reads what a pod's status says about our container, whatever sidecars run beside it."""

import re

from kuberl_operator.objects import ROLE_LABEL, Object, label_of


def our_container(pod: Object) -> Object:
    """The status of the container that is named after the pod's role; empty until the kubelet reports."""
    containers = pod.get("status", {}).get("containerStatuses", [])
    return next((found for found in containers if found["name"] == label_of(pod, ROLE_LABEL)), {})


def container_state(pod: Object, state: str) -> Object | None:
    """The details of `waiting`, `running` or `terminated`, if our container is in that state."""
    details: Object | None = our_container(pod).get("state", {}).get(state)
    return details


def condition(pod: Object, kind: str) -> Object:
    conditions = pod.get("status", {}).get("conditions", [])
    return next((found for found in conditions if found["type"] == kind), {})


def missing_claim(pod: Object) -> str | None:
    """The claim that the scheduler looked for in vain."""
    found = re.search(r'persistentvolumeclaim "([^"]+)" not found', condition(pod, "PodScheduled").get("message", ""))
    return found[1] if found else None


def is_ready(pod: Object) -> bool:
    return bool(our_container(pod).get("ready"))


def has_ended(pod: Object) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def describe_exit(terminated: Object) -> str:
    if terminated.get("reason") == "OOMKilled":
        return "ran out of memory"
    return f"exited with code {terminated['exitCode']}"
