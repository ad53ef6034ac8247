"""Tells pods what they need to count the run's cost."""

import json
from contextlib import suppress

from kuberl_api import pod_contract
from kuberl_api.report import Progress
from kuberl_operator.objects import Object


def add_request_variables(pod: Object) -> None:
    """The kubelet fills in CPU and memory, so they include what a LimitRange or a webhook has set."""
    millicores, mebibytes, gpus = pod_contract.REQUEST_VARIABLES
    container = pod["spec"]["containers"][0]
    container["env"] = [
        *container.get("env", []),
        {"name": millicores, "valueFrom": {"resourceFieldRef": {"resource": "requests.cpu", "divisor": "1m"}}},
        {"name": mebibytes, "valueFrom": {"resourceFieldRef": {"resource": "requests.memory", "divisor": "1Mi"}}},
        {"name": gpus, "value": str(_gpus(container))},
    ]


def add_earlier_cost(trainer: Object, progress: Progress | None) -> None:
    if progress and progress.cost:
        variable = {"name": pod_contract.EARLIER_COST_VARIABLE, "value": json.dumps(progress.cost)}
        trainer["spec"]["containers"][0]["env"].append(variable)


def _gpus(container: Object) -> int:
    """Counts resources such as nvidia.com/gpu, amd.com/gpu and nvidia.com/gpu.shared."""
    with suppress(AttributeError, TypeError, ValueError):  # Malformed resources are left for the API server to report.
        limits = container["resources"].get("limits", {})
        return sum(int(count) for name, count in limits.items() if name.partition("/")[2].partition(".")[0] == "gpu")
    return 0
