"""The settings of each agent."""

from typing import Annotated

from pydantic import Field

from kuberl_api.replay import ContinuousExploration, DiscreteExploration, ReplaySettings, TargetUpdate
from kuberl_api.schema import MAX_COUNT, Count, Fraction, Model, NonNegative, Positive, Rule

MAX_STEPS_PER_UPDATE = 2**22


class Schedule(Model):
    to: NonNegative = Field(description="The value at the end. The start is the setting's own value.")
    over_steps: Count | None = Field(
        None, description="The length in steps. Default: stop.steps as it is when the run first starts."
    )


class Schedules(Model):
    learning_rate: Schedule | None = Field(None, description="Moves learningRate.")


class ImpalaSchedules(Schedules):
    entropy_coefficient: Schedule | None = Field(None, description="Moves entropyCoefficient.")


class PpoSchedules(ImpalaSchedules):
    clip_range: Schedule | None = Field(None, description="Moves clipRange.")


# Settings that several agents have, each with its own default.
StepsPerUpdate = Annotated[
    int,
    Field(
        ge=1, le=MAX_STEPS_PER_UPDATE, description="Steps collected for each update, over all workers, however many."
    ),
]
LearningRate = Annotated[Positive, Field(description="Adam's step size.")]
Discount = Annotated[Fraction, Field(description="The weight of a reward one step later (gamma).")]
EntropyCoefficient = Annotated[NonNegative, Field(description="The weight of the entropy bonus in the loss.")]
ValueCoefficient = Annotated[NonNegative, Field(description="The weight of the value error in the loss.")]
MaxGradientNorm = Annotated[Positive, Field(description="Longer gradients are scaled down to this norm.")]
InitialLogStd = Annotated[
    float, Field(ge=-20, le=2, description="For Box actions: the logarithm of the noise's deviation at the start.")
]
SequenceLength = Annotated[
    int | None,
    Field(ge=1, le=1024, description="For a recurrent network: the steps that a gradient flows through. Default: 16."),
]
BatchSize = Annotated[int, Field(ge=1, le=65536, description="Samples from the replay in each gradient step.")]
WarmupSteps = Annotated[int, Field(ge=0, le=MAX_COUNT, description="Steps of random actions before learning starts.")]
ReplayRatio = Annotated[float, Field(gt=0, le=1024, description="Gradient steps for each step.")]
NStep = Annotated[int, Field(ge=1, le=64, description="Rewards that are summed before a value is bootstrapped.")]
_MOVING = "Settings that move linearly during the run."


class Ppo(Model):
    steps_per_update: StepsPerUpdate = 2048
    minibatch_size: int = Field(64, ge=2, le=MAX_STEPS_PER_UPDATE, description="Steps in each gradient step.")
    epochs: int = Field(10, ge=1, le=1000, description="Passes over the collected steps in each update.")
    learning_rate: LearningRate = 3e-4
    discount: Discount = 0.99
    gae_lambda: Fraction = Field(0.95, description="Trades bias (0) against variance (1) in the advantages.")
    clip_range: Positive = Field(0.2, description="How far an action's probability ratio may move from 1.")
    entropy_coefficient: EntropyCoefficient = 0.0
    value_coefficient: ValueCoefficient = 0.5
    max_gradient_norm: MaxGradientNorm = 0.5
    normalize_advantages: bool = Field(True, description="Standardises the advantages of each minibatch.")
    initial_log_std: InitialLogStd = 0.0
    sequence_length: SequenceLength = None
    schedules: PpoSchedules = Field(default_factory=PpoSchedules, description=_MOVING)

    rules = (
        Rule(
            "minibatchSize cannot be larger than stepsPerUpdate",
            "self.minibatchSize <= self.stepsPerUpdate",
            lambda ppo: ppo.minibatch_size <= ppo.steps_per_update,
        ),
    )


class Impala(Model):
    steps_per_update: StepsPerUpdate = 256
    learning_rate: LearningRate = 1e-3
    discount: Discount = 0.99
    rho_clip: Positive = Field(1.0, description="V-trace's limit on the importance weight of an error.")
    trace_clip: Positive = Field(1.0, description="V-trace's limit on the weight that carries later errors back.")
    entropy_coefficient: EntropyCoefficient = 0.01
    value_coefficient: ValueCoefficient = 0.25
    max_gradient_norm: MaxGradientNorm = 0.5
    initial_log_std: InitialLogStd = 0.0
    sequence_length: SequenceLength = None
    schedules: ImpalaSchedules = Field(default_factory=ImpalaSchedules, description=_MOVING)


class OffPolicy(Model):
    steps_per_update: StepsPerUpdate = 32
    learning_rate: LearningRate = 3e-4
    discount: Discount = 0.99
    batch_size: BatchSize = 256
    warmup_steps: WarmupSteps = 100
    replay_ratio: ReplayRatio = 1.0
    n_step: NStep = 1
    target_update: TargetUpdate | None = Field(
        None,
        description="How the target network follows. Default: {rate: 0.005}; planners 0.05; dqn every 256 steps.",
    )
    replay: ReplaySettings = Field(default_factory=ReplaySettings, description="The memory of past steps.")
    schedules: Schedules = Field(default_factory=Schedules, description=_MOVING)

    rules = (
        Rule(
            "replay.capacity must hold at least two batches, since episodes' ends take rows too",
            "self.replay.capacity >= 2 * self.batchSize",
            lambda agent: agent.replay.capacity >= 2 * agent.batch_size,
        ),
    )


class Categorical(Model):
    atoms: int = Field(51, ge=2, le=1001, description="The returns that the distribution can take.")
    low: float = Field(-10.0, description="The lowest of them. The range must cover the discounted returns.")
    high: float = Field(10.0, description="The highest of them.")

    rules = (Rule("low must be below high", "self.low < self.high", lambda support: support.low < support.high),)


class Noisy(Model):
    deviation: Positive = Field(0.5, description="The noise's scale at the start, over the root of a layer's inputs.")


class Dqn(OffPolicy):
    steps_per_update: StepsPerUpdate = 64
    learning_rate: LearningRate = 5e-4
    batch_size: BatchSize = 64
    warmup_steps: WarmupSteps = 1000
    replay_ratio: ReplayRatio = 0.25
    max_gradient_norm: MaxGradientNorm = 10.0
    exploration: DiscreteExploration | None = Field(
        None, description="Default: {epsilonGreedy: {}}, or with noisy, the noise alone."
    )
    double: bool = Field(False, description="The online network picks the next action, and the target values it.")
    dueling: bool = Field(False, description="Separate heads for the state's value and the actions' advantages.")
    categorical: Categorical | None = Field(None, description="Learns each return's distribution, as C51 does.")
    noisy: Noisy | None = Field(None, description="Explores with learned noise on the heads' weights.")


class Sac(OffPolicy):
    temperature: Positive = Field(1.0, description="The weight of the entropy, at the start.")
    learn_temperature: bool = Field(True, description="Moves the temperature so that the entropy meets its target.")
    target_entropy: float | None = Field(None, description="Default: minus the number of the action's elements.")


class Td3(OffPolicy):
    learning_rate: LearningRate = 1e-3
    exploration: ContinuousExploration | None = Field(None, description="Default: {gaussian: {}}.")
    critics: int = Field(2, ge=1, le=16, description="The lowest of their values is the target.")
    policy_delay: int = Field(2, ge=1, le=1000, description="Gradient steps of the critics for each of the policy.")
    target_noise: NonNegative = Field(0.2, description="The deviation of the noise on the target's action.")
    target_noise_clip: NonNegative = Field(0.5, description="That noise's limit.")
