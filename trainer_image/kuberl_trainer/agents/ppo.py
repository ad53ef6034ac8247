"""Proximal policy optimization (Schulman et al., 2017), with generalized advantage estimation."""

import numpy as np

from kuberl_api.agents import Network, Ppo
from kuberl_api.experiment import Spec
from kuberl_trainer import seeds
from kuberl_trainer.agents import on_policy
from kuberl_trainer.agents.base import Actor, Agent, Learner
from kuberl_trainer.agents.schedules import Schedules
from kuberl_trainer.arrays import Arrays, below
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.environments.actions import Actions
from kuberl_trainer.environments.observations import Observations
from kuberl_trainer.networks.actor_critic import ActorCritic
from kuberl_trainer.networks.distributions import log_probability_and_entropy, sample
from kuberl_trainer.networks.lazy_tensorflow import tf
from kuberl_trainer.networks.ops import NUMPY, Tensor, Tensors, tensorflow_ops
from kuberl_trainer.networks.optimizer import Adam, FlatLayout, clip_by_norm
from kuberl_trainer.state import State

_ADAM_EPSILON = 1e-5
_METRICS = ("loss/policy", "loss/value", "entropy", "approxKl", "clipFraction", "gradientNorm", "explainedVariance")


class PpoAgent(Agent):
    default_network = Network(hidden=[64, 64], activation="tanh")

    def __init__(self, spec: Spec, observations: Observations, actions: Actions) -> None:
        super().__init__(spec, observations, actions)
        self.settings: Ppo = spec.agent.chosen[1]
        self.steps_per_update = self.settings.steps_per_update
        self.network = ActorCritic(spec.network, observations, actions, self.settings.initial_log_std)

    def initial_weights(self, random: np.random.Generator) -> Arrays:
        return self.network.initial_weights(random)

    def actor(self, random: np.random.Generator, deterministic: bool = False) -> Actor:
        return PpoActor(self.network, None if deterministic else random)

    def learner(self, weights: Arrays) -> Learner:
        return PpoLearner(self, weights)


class PpoActor(Actor):
    """It only samples. Values and probabilities are cheaper for the learner, which has all rows at once."""

    def __init__(self, network: ActorCritic, random: np.random.Generator | None) -> None:
        self._network, self._random = network, random

    def act(self, weights: Arrays, observations: Arrays) -> tuple[Arrays, Arrays]:
        distribution = self._network.policy(NUMPY, weights, self._network.features(NUMPY, weights, observations))
        return sample(distribution, self._random), distribution


def advantages(batch: Tensors, values: Tensor, discount: float, gae_lambda: float) -> Tensor:
    """Only a termination stops the bootstrap. After a time-out, the next row holds the final observation."""
    goes_on = discount * tf.cast(batch["acted"] & ~batch["terminated"], tf.float32)
    errors = tf.where(batch["acted"], batch["reward"] + goes_on * on_policy.shifted(values) - values, 0.0)
    return on_policy.discounted_sums(errors, gae_lambda * goes_on)


class PpoLearner(Learner):
    def __init__(self, agent: PpoAgent, weights: Arrays) -> None:
        self._settings, self._network, self._seed = agent.settings, agent.network, agent.spec.seed
        self._schedules = Schedules(agent.settings, agent.spec.stop.steps)
        self._layout = FlatLayout(weights)
        self._adam = Adam.start(self._layout.flatten(weights))
        self.compiled_update = tf.function(self._update, jit_compile=True, autograph=False)

    def update(self, chunk: Chunk, steps: int, updates: int) -> dict[str, float]:
        batch = on_policy.fixed_batch(chunk)
        random = seeds.generator(self._seed, seeds.Purpose.LEARNING, updates)
        rows = on_policy.minibatch_rows(batch["acted"], self._settings.minibatch_size, self._settings.epochs, random)
        now = self._schedules.at(steps)
        scheduled = np.array([now["learning_rate"], now["clip_range"], now["entropy_coefficient"]], np.float32)
        adam, metrics = self.compiled_update(self._adam, batch, rows, scheduled)
        self._adam = Adam(*(np.asarray(tensor) for tensor in adam))
        return dict(zip(_METRICS, metrics.numpy().tolist(), strict=True)) | {"learningRate": now["learning_rate"]}

    def _update(self, adam: Adam, batch: Tensors, rows: Tensor, scheduled: Tensor) -> tuple[Adam, Tensor]:
        settings, network, ops = self._settings, self._network, tensorflow_ops()
        learning_rate, clip_range, entropy_coefficient = tf.unstack(scheduled)
        observations, actions = below("observation", batch), below("action", batch)

        before = self._layout.tensors(adam.weights)
        values = on_policy.for_each_row(
            lambda block: network.value(ops, before, network.features(ops, before, block)), observations, batch["acted"]
        )
        advantage = advantages(batch, values, settings.discount, settings.gae_lambda)
        returns = advantage + values
        old_log_probability, _ = log_probability_and_entropy(below("extra", batch), actions)

        # Each row's share of its minibatch's mean: none for the rows that fill a short one.
        real = tf.cast(rows >= 0, tf.float32)
        shares, rows = real / tf.reduce_sum(real, 1, keepdims=True), tf.maximum(rows, 0)
        minibatch_advantages = tf.gather(advantage, rows)
        if settings.normalize_advantages:
            minibatch_advantages = _standardise(minibatch_advantages, real)

        def gradient_step(index: Tensor, adam: Adam, totals: Tensor) -> tuple[Tensor, Adam, Tensor]:
            these, share, gain = (tf.gather(table, index) for table in (rows, shares, minibatch_advantages))
            seen, taken = tf.nest.map_structure(lambda column: tf.gather(column, these), (observations, actions))
            with tf.GradientTape() as tape:
                tape.watch(adam.weights)
                weights = self._layout.tensors(adam.weights)
                features = network.features(ops, weights, seen)
                log_probability, entropy = log_probability_and_entropy(network.policy(ops, weights, features), taken)
                log_ratio = log_probability - tf.gather(old_log_probability, these)
                ratio = tf.exp(log_ratio)
                policy_loss = -tf.minimum(gain * ratio, gain * tf.clip_by_value(ratio, 1 - clip_range, 1 + clip_range))
                value_loss = tf.square(network.value(ops, weights, features) - tf.gather(returns, these))
                loss = policy_loss + settings.value_coefficient * value_loss - entropy_coefficient * entropy
                loss = tf.reduce_sum(share * loss)
            gradient, norm = clip_by_norm(tape.gradient(loss, adam.weights), settings.max_gradient_norm)
            clipped = tf.cast(tf.abs(ratio - 1) > clip_range, tf.float32)
            kl = ratio - 1 - log_ratio
            totals += share * tf.stack([policy_loss, value_loss, entropy, kl, clipped, norm * tf.ones_like(kl)])
            return index + 1, adam.step(gradient, learning_rate, _ADAM_EPSILON), totals

        count, size = rows.shape
        _, adam, totals = tf.while_loop(lambda index, *_: index < count, gradient_step, (0, adam, tf.zeros((6, size))))
        explained = _explained_variance(returns, advantage, tf.cast(batch["acted"], tf.float32))
        return adam, tf.concat([tf.reduce_sum(totals, 1) / count, [explained]], 0)

    def weights(self) -> Arrays:
        return self._layout.arrays(self._adam.weights)

    def load(self, weights: Arrays) -> None:
        self._adam = self._adam._replace(weights=self._layout.flatten(weights))

    def state(self) -> State:
        _, mean, variance, taken = self._adam
        return {"adam": {"mean": mean, "variance": variance, "taken": taken}, "schedules": self._schedules.state()}

    def restore(self, state: State) -> None:
        self._adam = self._adam._replace(**state["adam"])
        self._schedules.restore(state["schedules"])


def _standardise(values: Tensor, real: Tensor) -> Tensor:
    """Along each row, over its real entries, with the sample's deviation. A single entry is left as it is."""
    count = tf.reduce_sum(real, 1, keepdims=True)
    centred = values - tf.reduce_sum(values * real, 1, keepdims=True) / count
    variance = tf.reduce_sum(tf.square(centred) * real, 1, keepdims=True) / tf.maximum(count - 1, 1)
    return tf.where(count > 1, centred / (tf.sqrt(variance) + 1e-8), values)


def _explained_variance(returns: Tensor, errors: Tensor, real: Tensor) -> Tensor:
    total, unexplained = (tf.nn.weighted_moments(values, [0], real)[1] for values in (returns, errors))
    return tf.math.divide_no_nan(total - unexplained, total)
