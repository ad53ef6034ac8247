"""Builds the environments and the agent of a spec, the same way in every process."""

from collections.abc import Sequence
from contextlib import closing

from gymnasium.wrappers import TimeLimit

from kuberl_api.experiment import Spec
from kuberl_trainer import user_code
from kuberl_trainer.agents import agent_class
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.environments.actions import Actions
from kuberl_trainer.environments.make import Env, make_environment
from kuberl_trainer.environments.observations import Observations
from kuberl_trainer.environments.vector import Environments

# A deterministic policy can walk into a wall for ever. This is Atari's half hour, and then some.
LONGEST_UNLIMITED_EVALUATION = 30_000

_set_up: set[str] = set()


def set_up(spec: Spec) -> None:
    """Runs each `setup` entry point, once in the life of the process."""
    for index, code in enumerate(spec.setup):
        if (key := f"{index} {code}") not in _set_up:
            user_code.call(code, f"spec.setup[{index}]")
            _set_up.add(key)


def build_environments(spec: Spec, seeds: Sequence[int]) -> Environments:
    return Environments(lambda: make_environment(spec.environment), seeds)


def build_evaluation_environments(spec: Spec, episode_seeds: Sequence[int], count: int) -> Environments:
    def make() -> Env:
        environment = make_environment(spec.environment)
        if environment.spec and environment.spec.max_episode_steps:
            return environment
        return TimeLimit(environment, LONGEST_UNLIMITED_EVALUATION)

    return Environments(make, episode_seeds, count)


def build_agent(spec: Spec, environments: Environments) -> Agent:
    return agent_class(spec)(spec, environments.observation_layout, environments.action_layout)


def probe_agent(spec: Spec) -> Agent:
    """The agent, for a process that needs the environment's spaces but never plays it."""
    environment = make_environment(spec.environment)
    with user_code.blaming("The environment"), closing(environment):
        observation_space, action_space = environment.observation_space, environment.action_space
    return agent_class(spec)(spec, Observations(observation_space), Actions(action_space))
