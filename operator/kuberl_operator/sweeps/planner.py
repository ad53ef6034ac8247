"""From a sweep as it is observed on a cluster to what must be done."""

import hashlib
import json

from kuberl_api.errors import InputError
from kuberl_api.experiment import KIND
from kuberl_api.manifest import parse_sweep
from kuberl_api.report import Outcome
from kuberl_api.status import Status
from kuberl_api.sweep import RLSweep, SweepStatus
from kuberl_api.trials import Space, describe
from kuberl_operator.builders import names
from kuberl_operator.objects import CLAIM, EXPERIMENT_LABEL, Object, is_terminating, label_of, name_of
from kuberl_operator.planning import conditions, deadlines, ending, suspension
from kuberl_operator.planning.conditions import READY, set_condition
from kuberl_operator.planning.model import Creation, Deletion, Event, Observed, Plan
from kuberl_operator.planning.obstacles import Obstacle, of_refusal
from kuberl_operator.sweeps import children
from kuberl_operator.sweeps.schedule import Schedule, ranked

# What a healthy run says on its way.
_NO_OBSTACLES = (None, "Starting", "Training", "Finished", "Suspending", "Suspended")


def plan_sweep(observed: Observed) -> Plan[SweepStatus]:
    """`observed.children` has the sweep's experiments, and their own children too."""
    stored = SweepStatus.model_validate(observed.experiment.get("status", {}))
    plan = Plan(stored)
    if is_terminating(observed.experiment):
        return plan
    conditions.mark_as_current(plan, observed)
    runs = [child for child in observed.children if child["kind"] == KIND]
    unfinished = [run for run in runs if run.get("status", {}).get("phase") not in ("Succeeded", "Failed")]
    rests = ending.is_finished(stored) or suspension.is_wanted(observed)
    plan.patch += [
        (run, {"spec": {"suspend": rests}}) for run in unfinished if bool(run["spec"].get("suspend")) != rests
    ]
    try:
        sweep = parse_sweep(observed.experiment)
        has_more_to_prune = _prune(plan, observed, sweep, runs)
        if not ending.is_finished(stored):
            _advance(plan, observed, sweep, runs, unfinished)
    except InputError as error:
        has_more_to_prune = False
        if stored.definition is None and not ending.is_finished(stored):
            ending.conclude(plan, observed, Outcome(phase="Failed", reason="InvalidSpec", message=str(error)[:4000]))
        elif not ending.is_finished(stored):  # An edit did it, and another can mend it.
            _report(plan, observed, Obstacle("InvalidSpec", str(error)))
    if not has_more_to_prune:
        deadlines.expire(plan, observed, stored)
    return plan


def _advance(
    plan: Plan[SweepStatus], observed: Observed, sweep: RLSweep, runs: list[Object], unfinished: list[Object]
) -> None:
    stored, space = plan.status, Space(sweep.spec)
    definition = hashlib.sha256(
        json.dumps([p.values for p in sweep.spec.parameters], sort_keys=True).encode()
    ).hexdigest()[:16]
    if stored.definition is None:
        space.check()
    elif stored.definition != definition:  # The API server cannot compare untyped values.
        raise InputError("spec.parameters: their values cannot change once the sweep has begun. Set them back.")
    figure = sweep.spec.objective.figure
    schedule = Schedule(space, stored, {children.key_of(run): children.state_of(run, figure) for run in runs})
    for start in schedule.starts() if stored.definition and not suspension.is_wanted(observed) else ():
        body = children.experiment(sweep, start)
        words = f"Created {name_of(body)}, with {describe(start.parameters)} and seed {start.spec.seed}."
        plan.create.append(Creation(body, Event("Normal", "RunCreated", words)))
    plan.update_status(definition=definition, **schedule.status_fields())
    for failure in (plan.status.failures or [])[len(stored.failures or ()) :]:
        plan.events.append(Event("Warning", "TrialFailed", f"Trial {failure.trial}: {failure.message}"))

    if outcome := schedule.outcome():
        ending.conclude(plan, observed, outcome)
    elif not suspension.is_wanted(observed):
        suspension.resume(plan, observed)
        plan.update_status(phase="Running" if runs else "Pending")
        _report(plan, observed, of_refusal(observed.refusal) if observed.refusal else _first_obstacle(unfinished))
    elif all(run.get("status", {}).get("phase") == "Suspended" for run in unfinished):
        suspension.mark_as_suspended(plan, observed)
    else:
        set_condition(plan, observed, READY, False, "Suspending", "The runs are writing their checkpoints.")


def _first_obstacle(unfinished: list[Object]) -> Obstacle | None:
    for run in sorted(unfinished, key=children.key_of):
        for condition in Status.model_validate(run.get("status", {})).conditions or ():
            if condition.type == READY and condition.reason not in _NO_OBSTACLES:
                return Obstacle(condition.reason, f"{name_of(run)}: {condition.message}")
    return None


def _report(plan: Plan[SweepStatus], observed: Observed, obstacle: Obstacle | None) -> None:
    if obstacle is None:
        set_condition(plan, observed, READY, True, "Searching", "Nothing is in the way of its runs.")
    elif set_condition(plan, observed, READY, False, *obstacle):
        plan.events.append(Event("Warning", *obstacle))


def _prune(plan: Plan[SweepStatus], observed: Observed, sweep: RLSweep, runs: list[Object]) -> bool:
    """Deletes the claims of the trials that are not among the best, and the ended pods that would hold them."""
    results = plan.status.results or []
    best = ranked(results, sweep.spec.objective)[: sweep.spec.keep_best]
    beaten = {result.trial for result in results} - {result.trial for result in best}
    on_own_claims = filter(children.has_own_claim, runs)
    doomed = {name_of(run) for run in on_own_claims if children.key_of(run).trial in beaten}
    for child in observed.children:
        run = label_of(child, EXPERIMENT_LABEL)
        is_its_own = child["kind"] == "Pod" or (child["kind"], name_of(child)) == (CLAIM, names.claim(run))
        if run in doomed and is_its_own and not is_terminating(child):
            plan.delete.append(Deletion(child))
    return bool(plan.delete)
