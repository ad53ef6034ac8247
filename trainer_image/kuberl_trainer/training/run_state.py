"""The state of a run: everything that a checkpoint holds."""

import math
from collections.abc import Mapping

from kuberl_trainer.agents.base import Agent
from kuberl_trainer.core.arrays import Arrays
from kuberl_trainer.core.state import REPLAY, SOLE_POLICY, Snapshot, State, Stateful, of_all_policies, of_policy
from kuberl_trainer.core.stored_spaces import describe_spaces
from kuberl_trainer.diagnostics.diagnosis import DIAGNOSIS, Diagnosis
from kuberl_trainer.filters.image_layouts import layout_record
from kuberl_trainer.interfaces import Batch
from kuberl_trainer.training.counters import RunCounters
from kuberl_trainer.training.curriculum import CURRICULUM, Curriculum
from kuberl_trainer.training.evaluations import Evaluations
from kuberl_trainer.training.filtered_learner import FilteredLearner
from kuberl_trainer.training.hooks.user import GuardedHook
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.start import model_of

# The names under which checkpoints keep these components.
_LEARNER, _COUNTERS = "learner", "tally"


class RunState:
    def __init__(
        self,
        start: Snapshot,
        agents: Mapping[str, Agent],
        counters: RunCounters,
        curriculum: Curriculum,
        user_hooks: Mapping[str, GuardedHook],
        evaluations: Evaluations,
        monitor: Monitor,
    ) -> None:
        self.run, self.counters, self.user_hooks, self.evaluations = monitor.run, counters, user_hooks, evaluations
        self.curriculum = curriculum
        self.learners = {name: FilteredLearner(agent, of_policy(name, start.weights)) for name, agent in agents.items()}
        self._descriptions = of_all_policies({name: _describe(agent) for name, agent in agents.items()})
        self._components: dict[str, Stateful] = {_COUNTERS: counters, CURRICULUM: curriculum, "phases": monitor}
        self._components |= user_hooks
        self._components |= of_all_policies({name: {_LEARNER: learner} for name, learner in self.learners.items()})
        self.diagnoses = {
            name: Diagnosis(agents[name].problem, learner.weights_for_actors) for name, learner in self.learners.items()
        }
        self._components |= of_all_policies({name: {DIAGNOSIS: one} for name, one in self.diagnoses.items()})
        monitor.diagnosis = self.diagnoses.get(SOLE_POLICY)
        # These are large, so they are left out of the snapshots that wait for an evaluation.
        self._large_components: dict[str, Stateful] = {"evaluations": evaluations}
        for name, learner in self.learners.items():
            if learner.replay is not None and learner.replay.settings.checkpoint:
                self._large_components |= of_all_policies({name: {REPLAY: learner.replay}})
        for name, component in (self._components | self._large_components).items():
            if name in start.components:
                component.restore(start.components[name])
        self._before_the_update = {name: learner.restore_point() for name, learner in self.learners.items()}

    def learn(self, batch: Batch) -> bool:
        """Makes one update and counts it. If it gave NaN or infinity, restores the learner and returns False."""
        learner = self.learners[batch.policy]
        metrics = learner.update(batch.chunk, self.run.steps, self.run.updates)
        self.counters.count(batch, metrics)
        stage = self.curriculum.stage
        self.curriculum.count(batch.episodes)
        after = learner.restore_point()
        losses = (value for name, value in metrics.items() if name.startswith("loss/"))
        if is_finite := after.is_finite and all(map(math.isfinite, losses)):
            self._before_the_update[batch.policy] = after
        else:
            self._before_the_update[batch.policy].restore()
        self.diagnoses[batch.policy].add_update(batch, metrics if is_finite else {}, stage, self.run.steps)
        return is_finite

    def weights(self) -> Arrays:
        return of_all_policies({name: learner.weights() for name, learner in self.learners.items()})

    def snapshot(self, for_resuming: bool) -> Snapshot:
        """Copies the state. Only a copy for resuming includes the replay and the pending evaluations."""
        components = self._components | self._large_components if for_resuming else self._components
        states = {name: component.state() for name, component in components.items()}
        return Snapshot(self.run.progress(), self.weights(), states | self._descriptions)

    def go_back_to(self, snapshot: Snapshot) -> None:
        """Restores the learners, counters and curriculum from a snapshot. Hooks keep their current state."""
        self.counters.rewind(snapshot.progress, snapshot.components[_COUNTERS])
        if CURRICULUM in snapshot.components:  # An evaluation that an older version left pending has none.
            self.curriculum.restore(snapshot.components[CURRICULUM])
        for name, learner in self.learners.items():
            learner.load(of_policy(name, snapshot.weights))
            learner.restore(of_policy(name, snapshot.components)[_LEARNER])
        self.evaluations.clear()


def _describe(agent: Agent) -> dict[str, State]:
    """What is needed to use a checkpoint's weights where the environment cannot be built."""
    problem = agent.problem
    spaces = describe_spaces(problem.environment_observation_space, problem.environment_action_space)
    return {"model": model_of(agent), "spaces": spaces} | layout_record(agent.spec)
