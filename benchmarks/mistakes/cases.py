"""The planted mistakes. A cure is what the warning's message advises, written as settings."""

from typing import NamedTuple

_PLANTED = "benchmarks.mistakes.planted"


class Task(NamedTuple):
    spec: str
    # A policy has learned if its last three evaluations average this return, in the environment's true rewards.
    learned: float


class Case(NamedTuple):
    name: str
    task: Task
    reason: str
    mistake: list[str]
    cure: list[str]
    reward_factor: float = 1


def _task(environment: str, agent: str, steps: int, learned: float) -> Task:
    evaluation = f"{{episodes: 20, every: {{steps: {steps // 5}}}}}"
    fields = f"environment: {environment}, agent: {agent}, evaluation: {evaluation}, stop: {{steps: {steps}}}"
    return Task(f"{{{fields}}}", learned)


def _wrapped(name: str, **kwargs: float) -> str:
    return f"environment.wrappers=[{{entryPoint: '{_PLANTED}:{name}', kwargs: {kwargs}}}]"


_CART_POLE, _PENDULUM = "{id: CartPole-v1}", "{id: Pendulum-v1}"
_REACH = f"{{entryPoint: '{_PLANTED}:Reach', maxEpisodeSteps: 20}}"
_LATE, _CUE = f"{{entryPoint: '{_PLANTED}:LateReward'}}", f"{{entryPoint: '{_PLANTED}:Cue', maxEpisodeSteps: 20}}"
_SMALL_SAC = "{sac: {learningRate: 1e-3, batchSize: 128}}, network: {hidden: [64, 64]}"
_DQN = "{dqn: {learningRate: 1e-3, stepsPerUpdate: 256, replayRatio: 0.5, targetUpdate: {every: {updates: 1}}}}"

PPO = _task(_CART_POLE, "{ppo: {}}", 100_000, 450)
PPO_REACH, PPO_CUE = _task(_REACH, "{ppo: {}}", 100_000, -3), _task(_CUE, "{ppo: {}}", 100_000, 18)
DQN = _task(_CART_POLE, _DQN, 50_000, 150)
DQN_LATE = _task(_LATE, "{dqn: {}}, network: {hidden: [64, 64]}", 30_000, 0.9)
SAC = _task(_PENDULUM, _SMALL_SAC, 20_000, -250)
SAC_REACH = _task(_REACH, _SMALL_SAC, 12_000, -3)

_NORMALIZE, _MENDED = "filters.observation=[{normalize: {}}]", "environment.wrappers=[]"
_HUGE_OBSERVATIONS = _wrapped("scaled_observations", factor=1e6, offset=2e6)


def _rescaled(factor: float) -> str:
    return f"filters.reward=[{{rescale: {{factor: {factor}}}}}]"


def _rewards(name: str, task: Task, factor: float, advised: float) -> Case:
    return Case(name, task, "RewardScale", [_wrapped("scaled_rewards", factor=factor)], [_rescaled(advised)], factor)


def _setting(name: str, task: Task, reason: str, field: str, wrong: object, advised: object) -> Case:
    return Case(name, task, reason, [f"agent.{field}={wrong}"], [f"agent.{field}={advised}"])


CASES = [
    _rewards("PPO: rewards times 10,000", PPO, 1e4, 1e-4),
    Case("PPO: observations up to 4 million", PPO, "ObservationScale", [_HUGE_OBSERVATIONS], [_NORMALIZE]),
    Case(
        "PPO: a constant observation",
        PPO,
        "ConstantObservation",
        [_wrapped("scaled_observations", factor=0)],
        [_MENDED],
    ),
    Case("PPO: no reward ever", PPO, "ConstantReward", [_wrapped("scaled_rewards", factor=0)], [_MENDED]),
    _setting("PPO: a learning rate of 0.3", PPO, "UpdatesTooLarge", "ppo.learningRate", 0.3, 1e-3),
    _setting("PPO: a learning rate of 1e-7", PPO, "UpdatesTooSmall", "ppo.learningRate", 1e-7, 3e-4),
    _setting("PPO: far too much action noise", PPO_REACH, "SaturatedActions", "ppo.initialLogStd", 2, 0),
    _setting("PPO: almost no action noise", PPO_REACH, "CollapsedEntropy", "ppo.initialLogStd", -9, 0),
    Case(
        "PPO: a cue that has left the observation",
        PPO_CUE,
        "CriticExplainsNothing",
        [],
        ["filters.observation=[{stack: {}}]"],
    ),
    _rewards("DQN: rewards times 0.00001", DQN_LATE, 1e-5, 1e5),
    Case(
        "DQN: observations times 0.0001",
        DQN,
        "ObservationScale",
        [_wrapped("scaled_observations", factor=1e-4)],
        [_NORMALIZE],
    ),
    _setting("DQN: a discount of 0.5, and a late reward", DQN_LATE, "DiscountTooShort", "dqn.discount", 0.5, 0.98),
    _setting("DQN: a learning rate of 1e-8", DQN, "UpdatesTooSmall", "dqn.learningRate", 1e-8, 3e-4),
    Case(
        "DQN: no target network, and a discount of 1",
        DQN,
        "ExplodingQValues",
        ["agent.dqn.discount=1", "agent.dqn.targetUpdate={rate: 1}"],
        ["agent.dqn.discount=0.99", "agent.dqn.targetUpdate={rate: 0.005}", "agent.dqn.learningRate=5e-4"],
    ),
    Case("SAC: observations up to 4 million", SAC_REACH, "ObservationScale", [_HUGE_OBSERVATIONS], [_NORMALIZE]),
    _rewards("SAC: rewards times 0.00001", SAC_REACH, 1e-5, 4e4),
    _setting("SAC: a learning rate of 0.5", SAC_REACH, "UpdatesTooLarge", "sac.learningRate", 0.5, 1e-3),
    Case(
        "SAC: no time limit",
        SAC,
        "EpisodesNeverEnd",
        [_wrapped("without_time_limit"), "workers.envsPerWorker=1", "evaluation.environment={maxEpisodeSteps: 200}"],
        [_MENDED, "environment.maxEpisodeSteps=200"],
    ),
]
