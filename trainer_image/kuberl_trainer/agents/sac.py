"""Soft actor-critic, with a learned temperature (Haarnoja et al., 2018, arXiv:1812.05905).

The Q-networks are in critics.py. The replay, and the compiled loop that calls `gradient_step`, are in off_policy.py.
"""

import math

import numpy as np

from kuberl_api.agents import Sac
from kuberl_trainer.agents.base import Actor, Learner
from kuberl_trainer.agents.critics import Critics
from kuberl_trainer.agents.exploration import uniform_actions
from kuberl_trainer.agents.off_policy import OffPolicyAgent, OffPolicyLearner, StepResult, TrainingState
from kuberl_trainer.core.arrays import Arrays, unprefixed
from kuberl_trainer.core.ops import NUMPY, Ops, Tensor, Tensors, tensorflow_ops
from kuberl_trainer.interfaces import Problem
from kuberl_trainer.networks.distributions import squashed_std
from kuberl_trainer.networks.layers import uniform
from kuberl_trainer.networks.network import Torso
from kuberl_trainer.networks.weight_roles import WeightRoles
from kuberl_trainer.system.lazy_tensorflow import tf

_LOG_STD_RANGE = (-20.0, 2.0)


class SacAgent(OffPolicyAgent):
    settings: Sac
    weight_roles = WeightRoles(
        "policy/torso", exploration="temperature/log", exploring_outputs="logStd", reads_actions="value/heads/0"
    )

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.require_bounded_box_actions()
        self.action_size = problem.actions.continuous_size
        self.torso = Torso(problem, "policy/torso", uniform)
        self._head = self.torso.head("policy/head", 2 * self.action_size, uniform)
        self.critics = Critics(problem, 2)

    def initial_groups(self, random: np.random.Generator) -> dict[str, Arrays]:
        policy = self.torso.initial_weights(random) | self._head.initial_weights(random)
        temperature = {"temperature/log": np.array([math.log(self.settings.temperature)], np.float32)}
        return {"policy": policy, "value": self.critics.initial_weights(random), "temperature": temperature}

    def gaussian(self, ops: Ops, weights: Tensors, observations: Tensors) -> tuple[Tensor, Tensor]:
        """Returns the mean and log standard deviation of the Gaussian whose samples tanh squashes into [-1, 1]."""
        outputs = self._head(ops, weights, self.torso(ops, weights, observations))
        return outputs[:, : self.action_size], ops.clip(outputs[:, self.action_size :], *_LOG_STD_RANGE)

    def actor(self, random: np.random.Generator, evaluating: bool = False) -> Actor:
        return SacActor(self, None if evaluating and self.spec.evaluation.deterministic else random)

    def learner(self, weights: Arrays) -> Learner:
        return SacLearner(self, weights)

    def best_action(self, weights: Tensors, observations: Tensors) -> Tensors:
        return {"continuous": tf.tanh(self.gaussian(tensorflow_ops(), weights, observations)[0])}

    def policy_outputs(self, ops: Ops, weights: Tensors, observations: Tensors) -> Tensors:
        mean, log_std = self.gaussian(ops, weights, observations)
        action, std = ops.tanh(mean), squashed_std(ops, mean, log_std)
        return {"mean": action, "std": std, "value": self.action_value(ops, weights, observations, action)}

    def action_value(self, ops: Ops, weights: Tensors, observations: Tensors, actions: Tensor) -> Tensor:
        return self.critics.lowest(ops, weights, observations, actions)


class SacActor(Actor):
    def __init__(self, agent: SacAgent, random: np.random.Generator | None) -> None:
        self._agent, self._random = agent, random

    def act(self, weights: Arrays, observations: Arrays) -> tuple[Arrays, Arrays]:
        mean, log_std = self._agent.gaussian(NUMPY, weights, observations)
        if self._random is None:
            return {"continuous": np.tanh(mean)}, {}
        if self.settings.get("warmingUp"):
            return {"continuous": uniform_actions(mean.shape, self._random)}, {}
        normal = self._random.standard_normal(mean.shape, np.float32)
        return {"continuous": np.tanh(mean + np.exp(log_std) * normal)}, {}


def squashed_sample(mean: Tensor, log_std: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
    """Returns a reparameterized action for each row, and its log density (appendix C). `normal` is the noise."""
    unsquashed = mean + tf.exp(log_std) * normal
    log_density = -0.5 * tf.square(normal) - log_std - 0.5 * math.log(2 * math.pi)
    # This is log(1 - tanh(x)^2), in a form that stays finite for large x.
    log_slope = 2 * (math.log(2) - unsquashed - tf.nn.softplus(-2 * unsquashed))
    return tf.tanh(unsquashed), tf.reduce_sum(log_density - log_slope, 1)


class SacLearner(OffPolicyLearner):
    metric_names = ("loss/q", "meanQ", "loss/policy", "entropy", "temperature")
    target_groups = ("value",)
    agent: SacAgent
    settings: Sac

    def noise_shape(self) -> tuple[int, ...]:
        return 2, self.agent.minibatch_rows, self.agent.action_size

    def gradient_step(self, state: TrainingState, batch: Tensors, learning_rate: Tensor) -> StepResult:
        """Algorithm 1: a step for the critics, then for the policy, then for the temperature."""
        agent, ops = self.agent, tensorflow_ops()
        policy, critics, log_temperature = (state.online[group] for group in ("policy", "value", "temperature"))
        observations, next_observations = unprefixed("observation", batch), unprefixed("next", batch)
        temperature = tf.exp(log_temperature.weights[0])

        def soft_value(policy: Tensor, critics: Tensor, inputs: Tensors, normal: Tensor) -> tuple[Tensor, Tensor]:
            """Equation 3, from one sampled action and the lower of the two critics. Also returns the log density."""
            action, log_density = squashed_sample(*agent.gaussian(ops, self.tensors("policy", policy), inputs), normal)
            lowest = tf.reduce_min(agent.critics(self.tensors("value", critics), inputs, action), 0)
            return lowest - temperature * log_density, log_density

        # Equation 5: the critics learn the reward plus the next state's soft value, which the target critics give.
        next_value, _ = soft_value(policy.weights, state.targets["value"], next_observations, batch["noise"][0])
        with tf.GradientTape() as tape:
            tape.watch(critics.weights)
            critic_loss, mean_q, errors = agent.critics.loss(self.tensors("value", critics.weights), batch, next_value)
        critics, _ = self.optimizer.apply(critics, tape.gradient(critic_loss, critics.weights), learning_rate)

        # Equation 9: the policy maximises the soft value.
        with tf.GradientTape() as tape:
            tape.watch(policy.weights)
            value, log_density = soft_value(policy.weights, critics.weights, observations, batch["noise"][1])
            policy_loss = -tf.reduce_mean(batch["weight"] * value)
        policy, _ = self.optimizer.apply(policy, tape.gradient(policy_loss, policy.weights), learning_rate)

        # Equation 18: the temperature falls while the entropy is above its target, and rises while it is below.
        entropy = -tf.reduce_mean(log_density)
        if self.settings.learn_temperature:
            target = -agent.action_size if self.settings.target_entropy is None else self.settings.target_entropy
            log_temperature, _ = self.optimizer.apply(log_temperature, (entropy - target)[None], learning_rate)

        state = state.stepped({"policy": policy, "value": critics, "temperature": log_temperature}, batch["targetRate"])
        return StepResult(state, [critic_loss, mean_q, policy_loss, entropy, temperature], errors)
