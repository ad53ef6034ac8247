"""Moves a run off its trainer's node when that node is lost, without the 50 seconds that Kubernetes takes to say so.

It takes two signs at once. A trainer can be too busy to answer, and a kubelet can restart while its pods run on. If
both signs mislead, the run folder stops the old trainer, and only the steps since the last checkpoint are lost.
"""

from datetime import datetime, timedelta

from kuberl_api.experiment import RLExperiment
from kuberl_api.status import LostNode, Status
from kuberl_operator import pod_state
from kuberl_operator.builders import tolerations
from kuberl_operator.builders.placement import avoid_node
from kuberl_operator.objects import LEARNER, TRAINER, WORKER, Object, is_terminating, time_of, timestamp
from kuberl_operator.reconciling.model import Deletion, Event, Observed, Plan

# Two renewals of a node's Lease, at the kubelet's default pace.
SHORTEST_SILENCE = timedelta(seconds=20)
RECHECK = timedelta(seconds=2)
# By then Kubernetes has tainted the node itself, or the node has returned.
AVOIDANCE = timedelta(minutes=2)


def notice(plan: Plan, observed: Observed, experiment: RLExperiment) -> None:
    lease, known = observed.node_lease, plan.status.lost_node
    if known and not plan.wait_until(datetime.fromisoformat(known.time) + AVOIDANCE, observed.now):
        plan.update_status(lost_node=None)
    if lease is None or (known and known.name == lease.node):
        return
    if not tolerations.may_leave_early(experiment, TRAINER, plan.status.pod_adjustments):
        return
    silence = max(SHORTEST_SILENCE, timedelta(seconds=lease.duration_seconds / 2))
    if lease.last_seen - lease.first_seen < silence:
        plan.wait_until(observed.now + RECHECK, observed.now)
        return
    plan.update_status(lost_node=LostNode(name=lease.node, time=timestamp(observed.now)))
    message = (
        f"Neither the trainer nor its node {lease.node} has shown a sign of life for {silence.seconds} seconds. "
        "The run's pods on that node are replaced."
    )
    plan.events.append(Event("Warning", "NodeLost", message))


def leave(plan: Plan, observed: Observed, experiment: RLExperiment, stored: Status) -> None:
    """Call this after all new pods are planned. The scheduler still takes the node for healthy, and now for empty."""
    if (lost := stored.lost_node) is None:
        return
    for creation in plan.create:
        if creation.body["kind"] == "Pod":
            avoid_node(creation.body["spec"], lost.name)
    roles = (
        role for role in (LEARNER, WORKER) if tolerations.may_leave_early(experiment, role, stored.pod_adjustments)
    )
    plan.delete += [Deletion(pod) for pod in observed.live_pods(*roles) if _was_on(lost, pod)]
    for pod in observed.pods(TRAINER):
        is_forced = is_terminating(pod) and pod["metadata"].get("deletionGracePeriodSeconds") == 0
        if _was_on(lost, pod) and not (is_forced or pod_state.has_stopped(pod)):
            plan.delete.append(Deletion(pod, force=True))


def _was_on(lost: LostNode, pod: Object) -> bool:
    return pod_state.node(pod) == lost.name and time_of(pod, "creationTimestamp") < datetime.fromisoformat(lost.time)
