"""How long a pod stays on a node that does not answer.

Kubernetes evicts the pod when its toleration expires. It holds back when most nodes seem lost at once, as in an outage
of the control plane, which the operator could not tell from a pod's status.
"""

from kuberl_api.experiment import RLExperiment
from kuberl_api.status import PodAdjustments
from kuberl_operator.builders import storage
from kuberl_operator.objects import WORKER, Object

# Workers are stateless, so they need not wait for Kubernetes' default of 300.
WORKER_SECONDS = 30
# For all pods of a run whose trainer can go on at once on another node.
MOVABLE_RUN_SECONDS = 10

_LOST_NODE_TAINTS = ("node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready")


def shorten_for_trainer(pod_spec: Object, experiment: RLExperiment) -> None:
    """A trainer with a claim keeps the default: its volume takes minutes to detach, and the node may return first."""
    if _is_movable(experiment):
        _tolerate(pod_spec, MOVABLE_RUN_SECONDS)


def shorten_for_learner(pod_spec: Object) -> None:
    """Training pauses while a learner is missing, and no volume holds a learner back."""
    _tolerate(pod_spec, MOVABLE_RUN_SECONDS)


def shorten_for_worker(pod_spec: Object, experiment: RLExperiment) -> None:
    _tolerate(pod_spec, MOVABLE_RUN_SECONDS if _is_movable(experiment) else WORKER_SECONDS)


def may_leave_early(experiment: RLExperiment, role: str, adjustments: PodAdjustments | None) -> bool:
    """Whether the operator may give up on a node before Kubernetes does. A toleration from a pod template wins."""
    own = (experiment.spec.workers if role == WORKER else experiment.spec.trainer).pod_template
    templates = filter(None, [own, adjustments.default_template if adjustments else None])
    lists = ((template.spec or {}).get("tolerations") for template in templates)
    keys = [one.get("key") for given in lists if isinstance(given, list) for one in given if isinstance(one, dict)]
    # A toleration without a key matches every taint.
    return _is_movable(experiment) and all(key and key not in _LOST_NODE_TAINTS for key in keys)


def _is_movable(experiment: RLExperiment) -> bool:
    """Any claim but that of an NFS share may be ReadWriteOnce."""
    return all(mount.share for mount in storage.mounts(experiment))


def _tolerate(pod_spec: Object, seconds: int) -> None:
    """A toleration from the pod template wins. Malformed ones are left for the API server to report."""
    given = pod_spec.get("tolerations", [])
    if isinstance(given, list) and all(isinstance(toleration, dict) for toleration in given):
        brief = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}
        keys = [toleration.get("key") for toleration in given]
        pod_spec["tolerations"] = given + [brief | {"key": key} for key in _LOST_NODE_TAINTS if key not in keys]
