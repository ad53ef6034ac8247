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


def has_stopped(pod: Object) -> bool:
    """Whether our container will run no more, whatever its sidecars do. Only for a trainer, which never restarts."""
    return has_ended(pod) or container_state(pod, "terminated") is not None


def all_containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def failed_init_container(pod: Object) -> str | None:
    for container in pod.get("status", {}).get("initContainerStatuses", []):
        state = container.get("state", {})
        ended = state.get("terminated") or ("waiting" in state and container.get("lastState", {}).get("terminated"))
        if ended and ended["exitCode"]:
            return f"its init container {container['name']} {describe_exit(ended)}."
    return None


def is_on_a_lost_node(pod: Object) -> bool:
    """The control plane marks such a pod as not ready. All else in its status stays as the kubelet left it."""
    ready = condition(pod, "Ready")
    was_ready = condition(pod, "ContainersReady").get("status") == "True"
    return was_ready and ready.get("status") == "False" and ready.get("reason") != "ReadinessGatesNotReady"


def describe_exit(terminated: Object) -> str:
    if terminated.get("reason") == "OOMKilled":
        return "ran out of memory"
    return f"exited with code {terminated['exitCode']}"
