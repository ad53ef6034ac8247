"""Opens one checkpoint of a run, for whatever plays or ships its policy."""

import sys
import warnings
from pathlib import Path

from kuberl.local_context import adopt_variables
from kuberl.runs import open_run
from kuberl_api.errors import InputError
from kuberl_api.experiment import Spec
from kuberl_trainer import building
from kuberl_trainer.agents import make_agent
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.code.bundle import Bundle, named_modules
from kuberl_trainer.code.install import install
from kuberl_trainer.environments.stored_spaces import read_spaces
from kuberl_trainer.environments.stream import Stream
from kuberl_trainer.problem import Problem
from kuberl_trainer.run_folder.checkpoints import load_checkpoint
from kuberl_trainer.run_folder.code import read_code
from kuberl_trainer.training.start import check_fit


class Trained:
    def __init__(self, run: str, checkpoint: str) -> None:
        self._store, experiment = open_run(run)
        found = load_checkpoint(self._store, checkpoint, policy_only=True)
        if found is None:
            raise InputError(f"{run} has no checkpoint yet. A run writes one each checkpoints.every, and at its end.")
        self.checkpoint, self._snapshot, _ = found
        self.name, self.spec, self.weights = experiment.metadata.name, experiment.spec, self._snapshot.weights

    def evaluate_with(self, **changes: object) -> None:
        self.spec = self.spec.model_copy(update={"evaluation": self.spec.evaluation.model_copy(update=changes)})

    def agent_with_environment(self) -> Agent:
        self._load_code()
        return self._fitting_agent(building.probe_problem(self.spec))

    def agent(self) -> Agent:
        """From the stored spaces, and with the run's code only if the policy has a part in it."""
        spaces = self._snapshot.components.get("spaces")
        if not spaces:
            return self.agent_with_environment()
        if _acts_with_users_code(self.spec):
            self._load_code()
        return self._fitting_agent(Problem(self.spec, Stream(read_spaces(spaces), self.spec)))

    def _fitting_agent(self, problem: Problem) -> Agent:
        agent = make_agent(problem)
        check_fit(self._snapshot, agent, f"Checkpoint {self.checkpoint.name} in {self._store.location}")
        return agent

    def _load_code(self) -> None:
        adopt_variables(self.spec)
        if (code := read_code(self._store)) is not None:
            _warn_of_namesakes(code, self.spec)
            install(code, self.spec)
        building.set_up(self.spec)


def _acts_with_users_code(spec: Spec) -> bool:
    filters = (*spec.filters.observation, *spec.filters.reward, *spec.filters.action)
    model = getattr(spec.agent.chosen[1], "model", None)
    others = (spec.agent.custom, spec.network.custom, model and not model.learned)
    return any(others) or any(item.chosen[0] == "custom" for item in filters)


def _warn_of_namesakes(code: Bundle, spec: Spec) -> None:
    for name in named_modules(spec):
        file, stored = getattr(sys.modules.get(name), "__file__", None), code.get(f"{name}.py")
        if file and stored is not None and Path(file).read_bytes() != stored:
            warnings.warn(f"{name} is already imported from {file}, which differs from the run's copy", stacklevel=5)
