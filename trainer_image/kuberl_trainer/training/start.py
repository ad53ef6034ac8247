"""Finds out where a run stands. All that can be refused is refused here, before anything is written."""

import contextlib
import logging
from dataclasses import dataclass, field, replace

from kuberl_api.errors import InputError
from kuberl_api.experiment import InitFrom, Spec
from kuberl_api.report import Progress, Result
from kuberl_trainer import building, seeds
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.agents.schedules import SCHEDULE_LENGTH
from kuberl_trainer.arrays import MalformedError
from kuberl_trainer.hooks.stop import still_complete
from kuberl_trainer.run_folder import description
from kuberl_trainer.run_folder.attempts import Origin, read_result
from kuberl_trainer.run_folder.checkpoints import Checkpoint, best_first, load_checkpoint, read_snapshot
from kuberl_trainer.state import REPLAY, Snapshot, State
from kuberl_trainer.stores.base import Store
from kuberl_trainer.training.launch import Launch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    snapshot: Snapshot
    origin: Origin | None = None
    checkpoints: list[Checkpoint] = field(default_factory=list)


def final_result(store: Store, spec: Spec) -> Result | None:
    """The result of a run that has nothing left to do. A folder of another run is refused."""
    stored = description.read_experiment(store)
    if stored is None:
        return None
    changes = description.differences(
        description.defining_fields(stored.spec), description.defining_fields(spec), "spec"
    )
    if changes:
        raise InputError(
            f"{store.location} holds another run: {'; '.join(changes[:5])}. "
            "Choose another runId, or locally another --out, or --fresh to move the old run aside."
        )
    result = read_result(store)
    return result if result is not None and still_complete(result, stored.spec.stop, spec.stop) else None


def model_of(agent: Agent) -> State:
    """What gives a checkpoint's weights their meaning, beyond their shapes."""
    return {"agent": agent.spec.agent.chosen[0], "network": agent.spec.network.to_json()}


def find_start(launch: Launch, agent: Agent) -> Start:
    found = load_checkpoint(launch.store)
    if found is None:
        init_from = agent.spec.init_from
        return Start(_fresh(agent) if init_from is None else _from_other_run(launch, init_from, agent))
    checkpoint, snapshot, usable = found
    check_fit(snapshot, agent, f"Checkpoint {checkpoint.name} in {launch.store.location}")
    log.info("Resuming at %s steps, from checkpoint %s", f"{checkpoint.progress.steps:,}", checkpoint.name)
    # The best is the best that the folder holds, whatever this checkpoint knew of it.
    figures = {"best_evaluation_return": next((best.evaluation_return for best in best_first(usable)), None)}
    if checkpoint.evaluation_return is not None:
        figures["evaluation_return"] = checkpoint.evaluation_return
    snapshot = replace(snapshot, progress=snapshot.progress.model_copy(update=figures))
    if not snapshot.has_replay:
        snapshot.components.update(_newest_replay(launch.store, usable))
    return Start(snapshot, Origin(checkpoint.attempt, checkpoint.progress.steps), usable)


def _newest_replay(store: Store, checkpoints: list[Checkpoint]) -> dict[str, State]:
    """A somewhat older replay serves newer weights well."""
    for checkpoint in reversed(checkpoints):
        if checkpoint.has_replay:
            with contextlib.suppress(MalformedError):
                return {REPLAY: read_snapshot(store, checkpoint).components[REPLAY]}
    return {}


def _fresh(agent: Agent) -> Snapshot:
    return Snapshot(
        Progress(), building.initial_weights(agent, seeds.generator(agent.spec.seed, seeds.Purpose.WEIGHTS)), {}
    )


def _from_other_run(launch: Launch, init_from: InitFrom, agent: Agent) -> Snapshot:
    try:
        store = launch.open_other_run(init_from)
        found = load_checkpoint(store, init_from.checkpoint)
        if found is None:
            raise InputError(f"{store.location} holds no checkpoint")
        checkpoint, snapshot, _ = found
        check_fit(snapshot, agent, f"checkpoint {checkpoint.name} in {store.location}")
    except InputError as error:
        raise InputError(f"spec.initFrom: {error}") from None
    log.info("Starting from checkpoint %s in %s", checkpoint.name, store.location)
    if init_from.restore == "Weights":
        return Snapshot(Progress(), snapshot.weights, {})
    # The other run's evaluations are its own, and so is the length of its schedules.
    snapshot.components["learner"].pop(SCHEDULE_LENGTH, None)
    progress = snapshot.progress.model_copy(update={"evaluation_return": None, "best_evaluation_return": None})
    return Snapshot(progress, snapshot.weights, {k: v for k, v in snapshot.components.items() if k != "evaluations"})


def check_fit(snapshot: Snapshot, agent: Agent, what: str) -> None:
    there, here = ({name: array.shape for name, array in s.weights.items()} for s in (snapshot, _fresh(agent)))
    changes = description.differences(snapshot.components["model"], model_of(agent), "spec")
    changes = changes or [
        f"{name} has the shape {there.get(name)} there and {here.get(name)} here"
        for name in sorted(there | here)
        if there.get(name) != here.get(name)
    ]
    if changes:
        raise InputError(f"{what} is of another network: {'; '.join(changes[:3])}.")
