"""Adapts an experiment's pods to what the cluster turns out to need."""

from kuberl_api.experiment import RLExperiment
from kuberl_api.status import PodAdjustments
from kuberl_operator import pod_state
from kuberl_operator.builders import storage
from kuberl_operator.objects import Object
from kuberl_operator.reconciling.model import Plan
from kuberl_operator.settings import Settings


def apply_chart_settings(plan: Plan, settings: Settings) -> None:
    """A change of the chart applies to existing experiments too, because their pods may be refused without it."""
    _adjust(plan, **settings.pod_adjustments)


def mount_ca_if_too_large(plan: Plan, experiment: RLExperiment, stopped_trainer: Object) -> bool:
    """Returns whether the next attempt gets the store's CA as a file, because this one could not start with it.

    The operator cannot read a Secret to learn its size, and the images of KubeRL 0.1 read only the variable. So the
    variable is tried first.
    """
    message = (pod_state.container_state(stopped_trainer, "terminated") or {}).get("message", "")
    is_mounted = plan.status.pod_adjustments is not None and plan.status.pod_adjustments.ca_as_file
    if is_mounted or not storage.has_ca_secret(experiment) or "argument list too long" not in message:
        return False
    _adjust(plan, ca_as_file=True)
    return True


def leave_out_claim(plan: Plan, claim: str) -> None:
    known = (plan.status.pod_adjustments or PodAdjustments()).missing_claims or []
    _adjust(plan, missing_claims=[*known, claim])


def _adjust(plan: Plan, **fields: object) -> None:
    adjusted = (plan.status.pod_adjustments or PodAdjustments()).model_copy(update=fields)
    plan.update_status(pod_adjustments=adjusted if any(adjusted.model_dump().values()) else None)
