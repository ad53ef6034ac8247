"""A policy and a value function over the same observation."""

import numpy as np

from kuberl_api.agents import Network
from kuberl_trainer.arrays import Arrays
from kuberl_trainer.environments.actions import Actions
from kuberl_trainer.environments.observations import Observations
from kuberl_trainer.networks.distributions import ActionDistribution
from kuberl_trainer.networks.layers import Encoder, Mlp
from kuberl_trainer.networks.ops import Ops, Tensor, Tensors


class ActorCritic:
    def __init__(self, settings: Network, observations: Observations, actions: Actions, initial_log_std: float) -> None:
        assert settings.hidden is not None and settings.activation is not None, "the defaults are filled in"
        self._encoder = Encoder(observations.leaves)
        self._distribution = ActionDistribution(actions, initial_log_std)
        sizes = [self._encoder.size, *settings.hidden]
        # The small gain makes the first policy nearly uniform.
        self._policy = Mlp("policy", [*sizes, self._distribution.input_size], settings.activation, output_gain=0.01)
        self._value = Mlp("value", [*sizes, 1], settings.activation, output_gain=1)

    def initial_weights(self, random: np.random.Generator) -> Arrays:
        policy = self._policy.initial_weights(random) | self._distribution.initial_weights()
        return policy | self._value.initial_weights(random)

    def features(self, ops: Ops, weights: Tensors, observations: Tensors) -> Tensor:
        return self._encoder(ops, observations)

    def policy(self, ops: Ops, weights: Tensors, features: Tensor) -> dict[str, Tensor]:
        return self._distribution.parameters(ops, weights, self._policy(ops, weights, features))

    def value(self, ops: Ops, weights: Tensors, features: Tensor) -> Tensor:
        return ops.reshape(self._value(ops, weights, features), (-1,))
