"""`kuberl evaluate`."""

import contextlib
import json
import logging
import statistics
import sys
from dataclasses import dataclass

from kuberl.local_context import adopt_variables
from kuberl.runs import open_run
from kuberl_api.errors import InputError
from kuberl_trainer import building, logs
from kuberl_trainer.agents import make_agent
from kuberl_trainer.code.install import install
from kuberl_trainer.evaluation.play import play
from kuberl_trainer.run_folder.checkpoints import Checkpoint, load_checkpoint
from kuberl_trainer.run_folder.code import read_code
from kuberl_trainer.training.start import check_fit
from kuberl_trainer.transport.messages import Evaluated


@dataclass(frozen=True)
class Scores:
    checkpoint: Checkpoint
    played: Evaluated

    def as_json(self) -> str:
        scores = {
            "meanReturn": statistics.fmean(self.played.returns),
            "returns": self.played.returns,
            "lengths": self.played.lengths,
        }
        return json.dumps(
            scores
            | {"info": self.played.info, "checkpoint": self.checkpoint.name, "steps": self.checkpoint.progress.steps}
        )

    def as_text(self) -> str:
        returns = self.played.returns
        return (
            f"Mean return {statistics.fmean(returns):.5g} over {len(returns)} episodes "
            f"(deviation {statistics.pstdev(returns):.3g}, from {min(returns):.5g} to {max(returns):.5g}), "
            f"with the policy at {self.checkpoint.progress.steps:,} steps"
        ) + "".join(f"\n{key}: {value:.5g}" for key, value in self.played.info.items())


def evaluate_run(run: str, episodes: int | None, checkpoint: str, seed: int | None) -> Scores:
    logs.log_to(logs.plain_lines(), logging.WARNING)
    store, experiment = open_run(run)
    found = load_checkpoint(store, checkpoint)
    if found is None:
        raise InputError(f"{store.location} has no checkpoint yet")
    chosen, snapshot, _ = found
    spec = experiment.spec
    evaluation = spec.evaluation.model_copy(update={"episodes": episodes or spec.evaluation.episodes})
    spec = spec.model_copy(update={"evaluation": evaluation})
    adopt_variables(spec)
    if (code := read_code(store)) is not None:
        install(code, spec)
    with contextlib.redirect_stdout(sys.stderr):  # What the environment prints must not spoil the JSON.
        building.set_up(spec)
        check_fit(snapshot, make_agent(building.probe_problem(spec)), f"Checkpoint {chosen.name} in {store.location}")
        played = play(spec, snapshot.weights, other_seed=seed)
    return Scores(chosen, played)
