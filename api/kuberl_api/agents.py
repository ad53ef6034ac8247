"""The settings of each agent, and of the network that it trains."""

from typing import Annotated, Literal

from pydantic import Field

from kuberl_api.schema import Choice, Count, Fraction, Model, NonNegative, Positive, Rule

MAX_STEPS_PER_UPDATE = 2**22


class Schedule(Model):
    to: NonNegative = Field(description="The value at the end. The start is the setting's own value.")
    over_steps: Count | None = Field(
        None, description="The length in steps. Default: stop.steps as it is when the run first starts."
    )


class PpoSchedules(Model):
    learning_rate: Schedule | None = Field(None, description="Moves learningRate.")
    clip_range: Schedule | None = Field(None, description="Moves clipRange.")
    entropy_coefficient: Schedule | None = Field(None, description="Moves entropyCoefficient.")


class Ppo(Model):
    steps_per_update: int = Field(
        2048,
        ge=2,
        le=MAX_STEPS_PER_UPDATE,
        description="Steps collected for each update, over all workers, however many are alive.",
    )
    minibatch_size: int = Field(64, ge=2, le=MAX_STEPS_PER_UPDATE, description="Steps in each gradient step.")
    epochs: int = Field(10, ge=1, le=1000, description="Passes over the collected steps in each update.")
    learning_rate: Positive = Field(3e-4, description="Adam's step size.")
    discount: Fraction = Field(0.99, description="The weight of a reward one step later (gamma).")
    gae_lambda: Fraction = Field(0.95, description="Trades bias (0) against variance (1) in the advantages.")
    clip_range: Positive = Field(0.2, description="How far an action's probability ratio may move from 1.")
    entropy_coefficient: NonNegative = Field(0.0, description="The weight of the entropy bonus in the loss.")
    value_coefficient: NonNegative = Field(0.5, description="The weight of the value error in the loss.")
    max_gradient_norm: Positive = Field(0.5, description="Longer gradients are scaled down to this norm.")
    normalize_advantages: bool = Field(True, description="Standardises the advantages of each minibatch.")
    initial_log_std: float = Field(
        0.0, ge=-20, le=2, description="For Box actions: the logarithm of the noise's deviation at the start."
    )
    schedules: PpoSchedules = Field(
        default_factory=PpoSchedules, description="Settings that move linearly during the run."
    )

    rules = (
        Rule(
            "minibatchSize cannot be larger than stepsPerUpdate",
            "self.minibatchSize <= self.stepsPerUpdate",
            lambda ppo: ppo.minibatch_size <= ppo.steps_per_update,
        ),
    )


class Agent(Choice):
    ppo: Ppo | None = Field(None, description="Proximal policy optimization, with a clipped objective.")


class Network(Model):
    hidden: list[Annotated[int, Field(ge=1, le=16384)]] | None = Field(
        None,
        max_length=32,
        description="The width of each dense layer. Default: the agent's; [64, 64] for PPO.",
    )
    activation: Literal["tanh", "relu"] | None = Field(
        None, description="The function after each dense layer. Default: the agent's; tanh for PPO."
    )
