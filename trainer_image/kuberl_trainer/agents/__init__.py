"""The algorithms. Each is one file, and one entry here and in the schema."""

from kuberl_api.experiment import Spec
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.agents.ppo import PpoAgent

_AGENTS: dict[str, type[Agent]] = {"ppo": PpoAgent}


def agent_class(spec: Spec) -> type[Agent]:
    return _AGENTS[spec.agent.chosen[0]]
