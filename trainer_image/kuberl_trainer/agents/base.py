"""What an agent is. Loops, transport, stores and hooks know only this."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from kuberl_api.agents import Network
from kuberl_api.experiment import Spec
from kuberl_trainer.arrays import Arrays
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.environments.actions import Actions
from kuberl_trainer.environments.observations import Observations
from kuberl_trainer.state import State


class Actor(ABC):
    """The half that lives in workers and in the evaluator."""

    @abstractmethod
    def act(self, weights: Arrays, observations: Arrays) -> tuple[Arrays, Arrays]:
        """An action for each row, and any extra columns that the learner needs."""


class Learner(ABC):
    """The half that lives in the trainer."""

    @abstractmethod
    def update(self, chunk: Chunk, steps: int, updates: int) -> dict[str, float]:
        """Learns from the next `Agent.steps_per_update` steps, after so many steps and updates. Gives metrics."""

    @abstractmethod
    def weights(self) -> Arrays:
        """The current policy version. Later updates leave these arrays as they are."""

    @abstractmethod
    def load(self, weights: Arrays) -> None: ...

    @abstractmethod
    def state(self) -> State:
        """All else that it needs to carry on."""

    @abstractmethod
    def restore(self, state: State) -> None: ...


class Agent(ABC):
    """Makes both halves. It is built in every process, so it must not touch TensorFlow itself."""

    default_network: ClassVar[Network]
    steps_per_update: int

    def __init__(self, spec: Spec, observations: Observations, actions: Actions) -> None:
        self.spec, self.observations, self.actions = spec, observations, actions

    @abstractmethod
    def initial_weights(self, random: np.random.Generator) -> Arrays: ...

    @abstractmethod
    def actor(self, random: np.random.Generator, deterministic: bool = False) -> Actor: ...

    @abstractmethod
    def learner(self, weights: Arrays) -> Learner: ...
