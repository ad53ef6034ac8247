"""Puts the filters that have statistics in front of an agent's learner, which then need not know of them."""

from kuberl_trainer import user_code
from kuberl_trainer.agents.base import Agent, Learner
from kuberl_trainer.arrays import Arrays, prefixed
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.filters.late import WEIGHTS_PREFIX
from kuberl_trainer.state import State


class FilteredLearner(Learner):
    def __init__(self, agent: Agent, weights: Arrays) -> None:
        self._agent, self._statistics = agent, agent.problem.statistics
        self._statistics.load(weights)
        with user_code.blaming_agent(agent.spec):
            self.inner = agent.learner(_without_statistics(weights))
        self.replay = self.inner.replay

    def update(self, chunk: Chunk, steps: int, updates: int) -> dict[str, float]:
        # Before learning, so that the policy which acts next is the very one that was optimised.
        self._statistics.observe(chunk)
        if self._agent.replay_settings is None:
            filtered = prefixed("observation", self._statistics.observations(chunk.observations))
            filtered["reward"] = self._statistics.rewards(chunk.columns["reward"])
            chunk = Chunk(chunk.columns | filtered, chunk.lengths, chunk.streams)
        with user_code.blaming_agent(self._agent.spec):
            return {str(name): float(value) for name, value in self.inner.update(chunk, steps, updates).items()}

    def weights(self) -> Arrays:
        return self.inner.weights() | self._statistics.weights()

    def load(self, weights: Arrays) -> None:
        self._statistics.load(weights)
        self.inner.load(_without_statistics(weights))

    def state(self) -> State:
        return self.inner.state() | {"@filters": self._statistics.state()}

    def restore(self, state: State) -> None:
        self._statistics.restore(state["@filters"])
        self.inner.restore({name: value for name, value in state.items() if name != "@filters"})

    def acting_settings(self, steps: int) -> dict[str, float]:
        return self.inner.acting_settings(steps)


def _without_statistics(weights: Arrays) -> Arrays:
    return {name: array for name, array in weights.items() if not name.startswith(WEIGHTS_PREFIX)}
