"""A policy's distribution over actions: categorical for each choice, Gaussian for each continuous element."""

import math

import numpy as np

from kuberl_trainer.core.actions import Actions
from kuberl_trainer.core.arrays import Arrays
from kuberl_trainer.core.observations import MASK
from kuberl_trainer.core.ops import NUMPY, Ops, Tensor, Tensors
from kuberl_trainer.system.lazy_tensorflow import tf

# The logit of a masked action. Minus infinity would give NaN when it is multiplied by a probability of 0.
IMPOSSIBLE = -1e9
_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


class ActionDistribution:
    """Its parameters are `logits` [rows, choices, widest choice], and `mean` and `logStd` [rows, elements]."""

    def __init__(self, actions: Actions, initial_log_std: float) -> None:
        self._logits_shape, self._logits_size = (-1, *actions.possible.shape), actions.possible.size
        self._possible = None if actions.possible.all() else actions.possible
        self._continuous_size = actions.continuous_size
        self._initial_log_std = initial_log_std
        self.input_size = self._logits_size + self._continuous_size

    def initial_weights(self) -> Arrays:
        size = self._continuous_size
        return {"policy/logStd": np.full(size, self._initial_log_std, np.float32)} if size else {}

    def parameters(self, ops: Ops, weights: Tensors, outputs: Tensor, observations: Tensors) -> dict[str, Tensor]:
        parameters = {}
        if self._continuous_size:
            parameters["mean"] = mean = outputs[:, self._logits_size :]
            # Adding 0 * mean broadcasts the weight to a row for each observation, in both NumPy and TensorFlow.
            parameters["logStd"] = weights["policy/logStd"] + 0 * mean
            outputs = outputs[:, : self._logits_size]
        if self._logits_size:
            logits = ops.reshape(outputs, self._logits_shape)
            allowed = observations.get(MASK, self._possible)
            parameters["logits"] = logits if allowed is None else ops.where(allowed, logits, IMPOSSIBLE)
        return parameters


def describe(ops: Ops, parameters: Tensors) -> dict[str, Tensor]:
    """Returns the `probabilities` of the choices, and the `mean` and `std` of the continuous elements."""
    described = {"probabilities": ops.softmax(parameters["logits"])} if "logits" in parameters else {}
    if "mean" in parameters:
        described |= {"mean": parameters["mean"], "std": ops.exp(parameters["logStd"])}
    return described


def squashed_std(ops: Ops, mean: Tensor, log_std: Tensor) -> Tensor:
    """Returns the standard deviation of tanh of a Gaussian. It has no closed form, so this integrates over a grid."""
    normal = np.linspace(-5, 5, 101, dtype=np.float32)
    shares = NUMPY.softmax(-0.5 * normal**2)
    actions = ops.tanh(mean[..., None] + ops.exp(log_std)[..., None] * normal)
    deviations = actions - ops.sum(actions * shares, -1)
    return ops.sum(deviations * deviations * shares, -1)[..., 0] ** 0.5


def sample(parameters: Arrays, random: np.random.Generator | None) -> Arrays:
    """Samples an action for each row. If `random` is None, it returns the most likely action."""
    actions = {}
    if "logits" in parameters:
        logits = parameters["logits"]
        # The largest logit after adding Gumbel noise is a sample from the softmax.
        actions["discrete"] = (logits if random is None else logits + random.gumbel(size=logits.shape)).argmax(-1)
    if "mean" in parameters:
        actions["continuous"] = mean = parameters["mean"]
        if random is not None:
            actions["continuous"] = mean + np.exp(parameters["logStd"]) * random.standard_normal(mean.shape, np.float32)
    return actions


def log_probability_and_entropy(parameters: Tensors, actions: Tensors) -> tuple[Tensor, Tensor]:
    """Returns each row's log probability of its action, and the entropy of its distribution, in TensorFlow."""
    log_probability = entropy = 0.0
    if "logits" in parameters:
        logs = tf.nn.log_softmax(parameters["logits"])
        log_probability += tf.reduce_sum(logs * tf.one_hot(actions["discrete"], logs.shape[-1]), [1, 2])
        entropy -= tf.reduce_sum(logs * tf.exp(logs), [1, 2])
    if "mean" in parameters:
        log_std = parameters["logStd"]
        standardised = (actions["continuous"] - parameters["mean"]) * tf.exp(-log_std)
        log_probability -= tf.reduce_sum(0.5 * tf.square(standardised) + log_std + _HALF_LOG_2PI, 1)
        entropy += tf.reduce_sum(log_std + 0.5 + _HALF_LOG_2PI, 1)
    return log_probability, entropy
