"""Advantage actor-critic for a Discrete action, as an agent of your own."""

from collections.abc import Callable
from typing import Any

import numpy as np

import kuberl


class A2c(kuberl.Agent):
    steps_per_update = 128

    def __init__(self, problem: kuberl.Problem, learning_rate: float = 1e-3, discount: float = 0.99) -> None:
        super().__init__(problem)
        if len(problem.actions.choice_sizes) != 1 or problem.actions.continuous_size:
            raise ValueError(f"A2c needs one Discrete action, not {problem.actions.space}")
        self.learning_rate, self.discount = learning_rate, discount
        self.policy = kuberl.Network(problem, "policy", outputs=problem.actions.choice_sizes[0])
        self.value = kuberl.Network(problem, "value", outputs=1)  # Weights named value/ are not sent to workers.

    def initial_weights(self, random: np.random.Generator) -> dict:
        return self.policy.initial_weights(random) | self.value.initial_weights(random)

    def logits(self, weights: dict, observations: dict, where: Callable) -> Any:
        """A masked action gets a logit so low that it is never chosen. `where` is NumPy's or TensorFlow's."""
        logits = self.policy(weights, observations)
        return where(observations["@mask"][:, 0], logits, -1e9) if "@mask" in observations else logits

    def actor(self, random: np.random.Generator, evaluating: bool = False) -> kuberl.Actor:
        return Actor(self, random, greedy=evaluating and self.spec.evaluation.deterministic)

    def learner(self, weights: dict) -> kuberl.Learner:
        return Learner(self, weights)

    def best_action(self, weights: dict, observations: dict) -> dict:
        import tensorflow as tf  # Only `kuberl export` calls this.

        return {"discrete": tf.argmax(self.logits(weights, observations, tf.where), 1)[:, None]}

    def policy_outputs(self, ops: Any, weights: dict, observations: dict) -> dict:
        probabilities = ops.softmax(self.logits(weights, observations, ops.where))  # In NumPy or in TensorFlow.
        return {"probabilities": probabilities[:, None], "value": self.value(weights, observations)[:, 0]}


class Actor(kuberl.Actor):
    def __init__(self, agent: A2c, random: np.random.Generator, greedy: bool) -> None:
        self.agent, self.random, self.greedy = agent, random, greedy

    def act(self, weights: dict, observations: dict) -> tuple[dict, dict]:
        logits = self.agent.logits(weights, observations, np.where)
        noise = 0 if self.greedy else self.random.gumbel(size=logits.shape)
        return {"discrete": (logits + noise).argmax(1, keepdims=True)}, {}


class Learner(kuberl.Learner):
    def __init__(self, agent: A2c, weights: dict) -> None:
        import tensorflow as tf  # Only here, so that the workers stay small.

        self.agent = agent
        self.variables = {name: tf.Variable(array) for name, array in sorted(weights.items())}
        self.optimizer = tf.keras.optimizers.Adam(agent.learning_rate, global_clipnorm=0.5)
        self.optimizer.build(list(self.variables.values()))

        @tf.function(jit_compile=True)  # Its shapes never change, so it is compiled once.
        def step(observations: dict, actions: tf.Tensor, returns: tf.Tensor) -> tf.Tensor:
            with tf.GradientTape() as tape:
                advantages = returns - agent.value(self.variables, observations)[:, 0]
                logits = agent.logits(self.variables, observations, tf.where)
                surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(actions, logits)
                loss = tf.reduce_mean(surprise * tf.stop_gradient(advantages) + 0.5 * advantages**2)
            variables = list(self.variables.values())
            self.optimizer.apply(tape.gradient(loss, variables), variables)
            return loss

        self.step = step

    def update(self, chunk: kuberl.Chunk, steps: int, updates: int) -> dict[str, float]:
        # The row after a step is always its next observation. A row with no step keeps its value.
        returns = self.agent.value(self.weights(), chunk.observations)[:, 0]
        rows, columns = np.flatnonzero(chunk.columns["acted"]), chunk.columns
        for row in rows[::-1]:
            returns[row] = columns["reward"][row] + self.agent.discount * returns[row + 1] * ~columns["terminated"][row]
        observations = {name: column[rows] for name, column in chunk.observations.items()}
        return {"loss/total": float(self.step(observations, chunk.actions["discrete"][rows, 0], returns[rows]))}

    def weights(self) -> dict:
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def load(self, weights: dict) -> None:
        for name, variable in self.variables.items():
            variable.assign(weights[name])

    def state(self) -> dict:
        return {"optimizer": [np.asarray(variable.numpy()) for variable in self.optimizer.variables]}

    def restore(self, state: dict) -> None:
        self.optimizer.set_weights(state["optimizer"])
