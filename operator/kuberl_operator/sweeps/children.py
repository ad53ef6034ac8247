"""A sweep's runs as RLExperiments: builds them, and reads them back."""

import json
import re
from collections.abc import Iterable

from kuberl_api import GROUP
from kuberl_api.dataset import names_an_offline_agent
from kuberl_api.experiment import KIND
from kuberl_api.report import PAUSED
from kuberl_api.scheduling.extension import reopened
from kuberl_api.scheduling.runs import RunKey, RunState, Score, Start, misses_target
from kuberl_api.status import FINAL_PHASES, Status
from kuberl_api.sweep import RLSweep
from kuberl_api.tracking import parent_labels
from kuberl_operator.builders import labels, names
from kuberl_operator.builders.uploads import SIZE_ANNOTATIONS
from kuberl_operator.objects import SEED_INDEX_LABEL, SWEEP_LABEL, TRIAL_LABEL, Object, belongs_to, name_of
from kuberl_operator.reconciling import pausing
from kuberl_operator.reconciling.conditions import COMPLETE, READY
from kuberl_operator.reconciling.queue_waits import QUEUED

PARAMETERS_ANNOTATION = f"{GROUP}/parameters"
PARENT_ANNOTATION = f"{GROUP}/parent-trial"
# The steps and the objective at each pause that the run has gone on from.
SCORES_ANNOTATION = f"{GROUP}/earlier-scores"
# Followed by the uid of a sweep that extends the run's own. The value is the run's trial and seed index in that sweep.
_REUSE_ANNOTATION = f"{GROUP}/reused-by-"
_NUMBER = "(0|[1-9][0-9]*)"


def experiment(sweep: RLSweep, start: Start) -> Object:
    name = f"{_prefix(sweep.metadata.name, str(sweep.metadata.uid))}-{start.key.trial}-{start.key.seed_index}"
    ours = {
        SWEEP_LABEL: sweep.metadata.name,
        TRIAL_LABEL: str(start.key.trial),
        SEED_INDEX_LABEL: str(start.key.seed_index),
    }
    if start.spec.tracking:
        ours |= parent_labels(sweep.metadata.name, str(sweep.metadata.uid))
    upload = {key: value for key, value in (sweep.metadata.annotations or {}).items() if key in SIZE_ANNOTATIONS}
    metadata = {
        "name": name,
        "namespace": sweep.metadata.namespace,
        "labels": labels.without_those_of_gitops(sweep.metadata.labels) | ours,
        "annotations": _annotations(start.state) | upload,
        "ownerReferences": [names.owner_reference(sweep)],
    }
    return {"apiVersion": sweep.api_version, "kind": KIND, "metadata": metadata, "spec": start.spec.to_json()}


def resumption(start: Start) -> Object:
    """The patch that lets a paused run go on. It keeps the run's score in the same write."""
    pause = {"stop": {"pauseAtSteps": start.spec.stop.pause_at_steps}}
    return {"metadata": {"annotations": _annotations(start.state)}, "spec": pause}


def completion(run: Object) -> Object | None:
    """The patch that makes a paused run end where it is. None if the run has had it."""
    stop = run["spec"]["stop"]
    return None if _was_ended_at_its_pause(run) else {"spec": {"stop": {"steps": stop["pauseAtSteps"]}}}


def reuse(run: Object, sweep: RLSweep, key: RunKey) -> Object:
    """The patch that makes an earlier sweep's run one of this sweep's too, so that it outlives the earlier sweep."""
    owner = names.owner_reference(sweep) | {"controller": False, "blockOwnerDeletion": False}
    annotations = {f"{_REUSE_ANNOTATION}{sweep.metadata.uid}": f"{key.trial}-{key.seed_index}"}
    return {"metadata": {"ownerReferences": [*run["metadata"]["ownerReferences"], owner], "annotations": annotations}}


def _annotations(state: RunState) -> dict[str, str]:
    annotations = {PARAMETERS_ANNOTATION: json.dumps(state.parameters)}
    if state.earlier_scores:
        annotations[SCORES_ANNOTATION] = json.dumps(state.earlier_scores)
    return annotations if state.parent is None else annotations | {PARENT_ANNOTATION: str(state.parent)}


def runs_among(items: Iterable[Object], sweep: Object) -> dict[RunKey, Object]:
    """Recognises runs by name, because labels can be edited, and a copy of a run has the same labels and owner.

    A reused run is among them, until a run of the sweep's own has gone on from it.
    """
    own, reused = dict[RunKey, Object](), dict[RunKey, Object]()
    prefix, mark = _prefix(name_of(sweep), sweep["metadata"]["uid"]), _REUSE_ANNOTATION + sweep["metadata"]["uid"]
    for item in items:
        annotations = item["metadata"].get("annotations", {})
        if item["kind"] == KIND and belongs_to(item, sweep) and PARAMETERS_ANNOTATION in annotations:
            if numbers := re.fullmatch(f"{prefix}-{_NUMBER}-{_NUMBER}", name_of(item)):
                own[RunKey(*map(int, numbers.groups()))] = item
            elif numbers := re.fullmatch(f"{_NUMBER}-{_NUMBER}", annotations.get(mark, "")):
                reused[RunKey(*map(int, numbers.groups()))] = item
    return reused | own


def is_reused_by(run: Object, sweep: RLSweep) -> bool:
    return f"{_REUSE_ANNOTATION}{sweep.metadata.uid}" in run["metadata"]["annotations"]


def is_shared(run: Object) -> bool:
    """Whether the run belongs to several sweeps."""
    return len(run["metadata"]["ownerReferences"]) > 1


def code_config_map(sweep: Object) -> str:
    """The name of the sweep's own copy of the user's code."""
    return f"{_prefix(name_of(sweep), sweep['metadata']['uid'])}-code"


def _prefix(sweep_name: str, uid: str) -> str:
    # The uid keeps a later sweep of the same name from reusing or pruning this sweep's claims.
    return f"{sweep_name}-{uid[:5]}"


def state_of(child: Object, sweep: RLSweep) -> RunState:
    status, annotations, stop = child.get("status", {}), child["metadata"]["annotations"], child["spec"]["stop"]
    progress, scores = status.get("progress", {}), json.loads(annotations.get(SCORES_ANNOTATION, "[]"))
    phase = status.get("phase", "Pending")
    if is_paused(child) or (phase == "Succeeded" and _was_ended_at_its_pause(child)):
        phase = PAUSED
    state = RunState(
        json.loads(annotations[PARAMETERS_ANNOTATION]),
        phase,
        progress.get(sweep.spec.objective.field_of_the_result),
        status.get("lastError", "") if phase == "Failed" else "",
        misses_target(phase, _reason_of(child, COMPLETE), stop.get("evaluationReturn")),
        progress.get("steps", 0),
        tuple(Score(*score) for score in scores),
        int(annotations[PARENT_ANNOTATION]) if PARENT_ANNOTATION in annotations else None,
    )
    if state.is_active:  # Its live counter would change the sweep's status at every look.
        return state._replace(steps=state.earlier_scores[-1].steps if scores else 0)
    return reopened(state, stop.get("steps"), sweep.spec) if is_reused_by(child, sweep) else state


def is_paused(child: Object) -> bool:
    status = child.get("status", {})
    return status.get("phase") == "Suspended" and pausing.is_paused(child, Status.model_validate(status))


def _was_ended_at_its_pause(child: Object) -> bool:
    stop = child["spec"]["stop"]
    return "pauseAtSteps" in stop and stop["pauseAtSteps"] == stop.get("steps")


def _reason_of(child: Object, kind: str) -> str | None:
    conditions = child.get("status", {}).get("conditions", ())
    return next((condition["reason"] for condition in conditions if condition["type"] == kind), None)


def has_ended(child: Object) -> bool:
    return child.get("status", {}).get("phase") in FINAL_PHASES


def is_queued(child: Object) -> bool:
    return bool(child.get("status", {}).get("phase") == QUEUED)


def is_admitted(child: Object) -> bool:
    """Whether the quota and the queue have let in the pods without which the run cannot train."""
    is_held_back = is_queued(child) or _reason_of(child, READY) == "QuotaExceeded"
    return "trainerPod" in child.get("status", {}) and not (_lacks_a_worker(child) or is_held_back)


def is_starved_by_the_quota(child: Object) -> bool:
    """Whether the run's trainer holds a part of the quota, and cannot use it."""
    has_a_trainer = "trainerPod" in child.get("status", {})
    return has_a_trainer and _lacks_a_worker(child) and _reason_of(child, READY) == "QuotaExceeded"


def _lacks_a_worker(child: Object) -> bool:
    needs_one = child["spec"]["workers"]["replicas"] and not names_an_offline_agent(child["spec"])
    return bool(needs_one and not child.get("status", {}).get("replicas"))


def has_own_claim(child: Object) -> bool:
    volume = child.get("status", {}).get("dataStore", {}).get("volume")
    return volume is not None and "claimName" not in volume
