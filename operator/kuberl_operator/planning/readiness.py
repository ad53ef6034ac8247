"""The phase, the progress and the Ready condition of a run that has not ended."""

from kuberl_api.report import LiveReport
from kuberl_operator import pod_state
from kuberl_operator.planning import workers
from kuberl_operator.planning.conditions import READY, set_condition
from kuberl_operator.planning.model import Event, Observed, Plan
from kuberl_operator.planning.obstacles import Obstacle, first_obstacle


def report(plan: Plan, observed: Observed, obstacle: Obstacle | None = None, wanted_workers: int = 0) -> None:
    trainer = observed.child("Pod", plan.status.trainer_pod)
    running = trainer is not None and pod_state.is_ready(trainer)
    plan.update_status(phase="Running" if running else "Pending")
    if running and observed.heard.report:
        _copy_progress(plan, observed.heard.report)

    if obstacle := obstacle or first_obstacle(plan, observed):
        if set_condition(plan, observed, READY, False, *obstacle):
            plan.events.append(Event("Warning", *obstacle))
    elif plan.status.retry_time:
        message = f"The trainer failed, and starts again at {plan.status.retry_time}. See status.lastError."
        set_condition(plan, observed, READY, False, "BackingOff", message)
    elif not running:
        set_condition(plan, observed, READY, False, "Starting", "Waiting for the trainer to start.")
    elif sum(map(pod_state.is_ready, workers.live_pods(observed))) < wanted_workers:
        set_condition(plan, observed, READY, False, "Starting", "Waiting for workers to start.")
    else:
        set_condition(plan, observed, READY, True, "Training", "Every pod is running.")


def _copy_progress(plan: Plan, live: LiveReport) -> None:
    plan.update_status(workers=live.workers, last_error=live.last_error or plan.status.last_error)
    # A new attempt reports no steps until it has read its checkpoint.
    if live.progress.steps or plan.status.progress is None:
        plan.update_status(progress=live.progress.for_display())
