"""One trainer at a time: starts it, judges how it ended, and starts the next attempt if it was lost."""

from datetime import timedelta

from pydantic import ValidationError

from kuberl_api.experiment import RLExperiment
from kuberl_api.report import Outcome
from kuberl_api.status import Status
from kuberl_operator import pod_state
from kuberl_operator.builders import names, pods, supports
from kuberl_operator.objects import TRAINER, Object, is_terminating, name_of, time_of
from kuberl_operator.planning import ending, storage
from kuberl_operator.planning.model import Creation, Deletion, Event, Observed, Plan

# How long a live kubelet may take, past the grace period, to confirm that a pod has stopped.
KUBELET_MARGIN = timedelta(seconds=10)
LOG_TAIL_LENGTH = 600


def outcome(observed: Observed, status: Status) -> Outcome | None:
    """How the run ended, if the trainer has said so. Exit codes cannot tell: an evicted trainer may exit 0."""
    pod = observed.child("Pod", status.trainer_pod)
    terminated = pod_state.container_state(pod, "terminated") if pod else None
    if terminated is None:
        return None
    try:
        return Outcome.model_validate_json(terminated.get("message", ""))
    except ValidationError:
        return None


def keep_one_trainer(plan: Plan, observed: Observed, experiment: RLExperiment) -> None:
    attempt = plan.status.attempts or 1
    name = names.trainer_pod(experiment, attempt)
    pod = observed.child("Pod", name)
    earlier = (other for other in observed.pods(TRAINER) if other is not pod)
    plan.delete += [Deletion(other) for other in earlier if not is_terminating(other)]
    _keep_supports(plan, observed, experiment, trainer=pod)
    storage.keep_claims(plan, observed, experiment)

    if pod is None and plan.status.trainer_pod is None:
        started = Event("Normal", "TrainerCreated", f"Created pod {name} for attempt {attempt}.")
        plan.create.append(Creation(pods.trainer(experiment, attempt), started))
    elif pod is None:
        _next_attempt(plan, Event("Normal", "TrainerInterrupted", f"Pod {name} was deleted."))
    elif plan.status.trainer_pod is None:
        plan.update_status(trainer_pod=name)
    elif pod_state.container_state(pod, "terminated") or pod_state.has_ended(pod):
        _judge_loss(plan, observed, experiment, pod)
    elif is_terminating(pod):
        # On a lost node it would stay for ever, and keep its volume.
        if not plan.wait_until(time_of(pod, "deletionTimestamp") + KUBELET_MARGIN, observed.now):
            plan.delete.append(Deletion(pod, force=True))
    elif pods.is_outdated(pod, experiment, TRAINER):
        plan.delete.append(Deletion(pod))  # It writes a checkpoint as it stops.


def _keep_supports(plan: Plan, observed: Observed, experiment: RLExperiment, trainer: Object | None) -> None:
    wanted = [supports.service(experiment)]
    if trainer is None:
        wanted.append(supports.credential(experiment, observed.spare_token))
    plan.create += [Creation(body) for body in wanted if not observed.child(body["kind"], name_of(body))]


def _judge_loss(plan: Plan, observed: Observed, experiment: RLExperiment, pod: Object) -> None:
    disruption = pod_state.condition(pod, "DisruptionTarget")
    if disruption.get("status") == "True" or is_terminating(pod):
        cause = f"was stopped by the cluster ({disruption.get('reason')})" if disruption else "was deleted"
        _next_attempt(plan, Event("Normal", "TrainerInterrupted", f"Pod {name_of(pod)} {cause}."))
        return

    crash = _describe_crash(pod)
    failures = (plan.status.failures or 0) + 1
    plan.update_status(failures=failures, last_error=crash)
    if failures <= experiment.spec.backoff_limit:
        _next_attempt(plan, Event("Warning", "TrainerCrashed", crash))
    else:
        message = f"The trainer crashed more often than backoffLimit ({experiment.spec.backoff_limit}) allows. {crash}"
        ending.finish(plan, observed, Outcome(phase="Failed", reason="BackoffLimitExceeded", message=message))


def _describe_crash(pod: Object) -> str:
    terminated = pod_state.container_state(pod, "terminated")
    if terminated is None or pod["status"].get("reason"):  # The kubelet itself ended or refused the pod.
        return f"Pod {name_of(pod)} failed: {pod['status'].get('message', 'no reason given')[:LOG_TAIL_LENGTH]}"
    text = f"Pod {name_of(pod)} {pod_state.describe_exit(terminated)}."
    if terminated.get("reason") == "OOMKilled":
        return f"{text} Raise spec.trainer.resources.limits.memory."
    last_words = terminated.get("message", "").strip()[-LOG_TAIL_LENGTH:]
    return f"{text} Its last words:\n{last_words}" if last_words else text


def _next_attempt(plan: Plan, event: Event) -> None:
    """Only stores the number. The next look makes the pod, so that no number can serve twice."""
    plan.update_status(attempts=(plan.status.attempts or 1) + 1, trainer_pod=None, workers=0)
    plan.events.append(event)
