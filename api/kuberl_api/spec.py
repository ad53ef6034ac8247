"""The spec of an RLExperiment, which is also the template of an RLSweep."""

from typing import Annotated, Literal

from pydantic import Field

from kuberl_api.agent_choice import Agent
from kuberl_api.agents import ImpalaSchedules, PpoSchedules, Schedules
from kuberl_api.code import Code
from kuberl_api.common import Cadence, UserCode
from kuberl_api.curriculum import MAX_STAGES, CurriculumStage
from kuberl_api.dataset import OFFLINE_AGENTS, Dataset
from kuberl_api.diagnostics import Diagnostics
from kuberl_api.environment import Environment
from kuberl_api.environment_rules import (
    CURRICULUM_RULES,
    MAX_ENVS_PER_WORKER,
    MAX_VECTORIZED_ENVS_PER_WORKER,
    UNITY_RULES,
    VECTOR_RULES,
)
from kuberl_api.evaluation import Evaluation
from kuberl_api.filters import Filters
from kuberl_api.init_from import InitFrom
from kuberl_api.network import Network
from kuberl_api.pods import EnvFrom, EnvVar, PodTemplate, Reference, Resources
from kuberl_api.policies import MAX_POLICIES, OWN_FIELDS, SOLE_POLICY, Policy, SelfPlay
from kuberl_api.schema import MAX_COUNT, Count, Model, ObjectName, Rule
from kuberl_api.stores import DataStore
from kuberl_api.tracking import Tracking

MAX_WORKERS = 1024
MAX_LEARNERS = 64
MAX_SECONDS = 2**31 - 1

RunId = Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]*$")]


class Rollouts(Model):
    mode: Literal["Sync", "Pipelined", "Async"] = Field(
        "Sync",
        description="Sync alternates between collecting steps and learning from them. Pipelined collects the next "
        "batch during learning, with a policy that is one update old. Async lets each worker collect at its own pace, "
        "within maxPolicyLag.",
    )
    max_policy_lag: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="The maximum number of updates by which a worker's policy may lag behind the trainer's. A slow "
        "worker's steps that come later are dropped. Requires mode Async. Default: 4.",
    )
    shares: Literal["Equal", "Adaptive"] | None = Field(
        None,
        description="How Sync and Pipelined divide a batch among the workers. With Equal, each environment gives the "
        "same number of steps, so the slowest worker sets the pace. With Adaptive, fast workers take over the steps "
        "of slow ones, as they always do in Async, and the run is not repeatable. Default: Equal.",
    )
    compression: Literal["none", "zstd", "lz4"] = Field(
        "none",
        description="How workers compress the data that they send to the trainer. Compression helps when image "
        "observations are sent over a network.",
    )

    rules = (
        Rule(
            "maxPolicyLag needs mode Async",
            "!has(self.maxPolicyLag) || self.mode == 'Async'",
            lambda rollouts: rollouts.max_policy_lag is None or rollouts.mode == "Async",
        ),
        Rule(
            "mode Async always has Adaptive shares; for Equal ones, use Sync or Pipelined",
            "!has(self.shares) || self.shares != 'Equal' || self.mode != 'Async'",
            lambda rollouts: rollouts.shares != "Equal" or rollouts.mode != "Async",
        ),
    )

    @property
    def is_adaptive(self) -> bool:
        return self.mode == "Async" or self.shares == "Adaptive"


class Autoscale(Model):
    min: int = Field(1, ge=1, le=MAX_WORKERS, description="The smallest number of workers.")
    max: int = Field(
        ge=1,
        le=MAX_WORKERS,
        description="The largest number of workers. A local run also stays within the machine's cores.",
    )

    rules = (Rule("min cannot be larger than max", "self.min <= self.max", lambda bounds: bounds.min <= bounds.max),)

    def clamp(self, workers: int) -> int:
        return max(self.min, min(workers, self.max))


class Workers(Model):
    replicas: int = Field(
        1,
        ge=0,
        le=MAX_WORKERS,
        description="The number of worker pods, or of worker processes in a local run. With 0, a single worker runs "
        "inside the trainer's pod. With autoscale, this is only the number to start with.",
    )
    autoscale: Autoscale | None = Field(
        None,
        description="Adds workers while the trainer waits for steps, and drains them while they wait for the trainer. "
        "The run is then not repeatable.",
    )
    envs_per_worker: int = Field(
        8,
        ge=1,
        le=MAX_VECTORIZED_ENVS_PER_WORKER,
        description="The number of environments in each worker (n_envs in Stable-Baselines3 is the total over all "
        f"workers). More than {MAX_ENVS_PER_WORKER} requires environment.vectorized. "
        "With Unity, this is the number of areas that a Training Area Replicator creates.",
    )
    resources: Resources | None = Field(None, description="The resource requests and limits of each worker pod.")
    pod_template: PodTemplate | None = Field(
        None, description="Changes to each worker pod, applied as a strategic merge patch."
    )

    rules = (
        Rule(
            "autoscale needs worker pods, so replicas cannot be 0; to stop the pods, set spec.suspend",
            "!has(self.autoscale) || self.replicas > 0",
            lambda workers: workers.autoscale is None or workers.replicas > 0,
        ),
    )

    @property
    def most(self) -> int:
        """The largest number of workers that the run may have."""
        return self.autoscale.max if self.autoscale else max(1, self.replicas)


class Trainer(Model):
    replicas: int | None = Field(
        None,
        ge=1,
        le=MAX_LEARNERS,
        description="The number of learners, which split each batch and average their gradients. The trainer is the "
        "first, and each of the others is a pod, or a process in a local run. Changing the number restarts the trainer "
        "from its checkpoint. Default: 1.",
    )
    resources: Resources | None = Field(
        None, description="The resource requests and limits of the trainer pod, and of each learner pod."
    )
    pod_template: PodTemplate | None = Field(
        None, description="Changes to the trainer pod and to each learner pod, applied as a strategic merge patch."
    )

    @property
    def learner_count(self) -> int:
        """The number of learners, including the trainer itself."""
        return self.replicas or 1


class Checkpoints(Model):
    every: Cadence | None = Field(
        None,
        description="How often to save a checkpoint. A checkpoint is also saved at the end of the run and on SIGTERM. "
        "Default: {seconds: 60}.",
    )
    keep: int = Field(
        3,
        ge=1,
        le=1000,
        description="The number of recent checkpoints to keep. The checkpoint with the best "
        "evaluation is always kept as well.",
    )
    keep_every: Cadence | None = Field(
        None,
        description="Also keeps the first checkpoint of each interval of this length, such as one for "
        "every million steps.",
    )


class Logging(Model):
    every: Cadence | None = Field(None, description="How often to log a line of progress. Default: {seconds: 5}.")


class Summaries(Model):
    every: Cadence | None = Field(
        None, description="How often to record metrics in the run folder and for TensorBoard. Default: {steps: 1000}."
    )


class Stop(Model):
    steps: Count | None = Field(
        None,
        description="Stops after the update that reaches this many environment steps, summed over all workers "
        "(total_timesteps in Stable-Baselines3).",
    )
    episodes: Count | None = Field(
        None, description="Stops after the update that reaches this many finished training episodes."
    )
    updates: Count | None = Field(None, description="Stops after this many updates. Use it to end bc and iql.")
    evaluation_return: float | None = Field(
        None,
        description="Stops when an evaluation reaches this mean return. The weights that were "
        "evaluated become the final policy.",
    )
    pause_at_steps: Count | None = Field(
        None,
        description="Pauses with an evaluation and a checkpoint after the update that reaches this many steps. "
        "Schedules keep their whole length. Raise or remove it to go on, on a cluster too.",
    )

    rules = (
        Rule(
            "needs at least one of: steps, episodes, updates, evaluationReturn",
            "has(self.steps) || has(self.episodes) || has(self.updates) || has(self.evaluationReturn)",
            lambda stop: bool(stop.to_json().keys() - {"pauseAtSteps"}),
        ),
    )

    def planned_steps(self, steps_per_update: int) -> int | None:
        """The steps at which the first of `steps` and `updates` is reached. This is the length of schedules."""
        return min(filter(None, [self.steps, self.updates and self.updates * steps_per_update]), default=None)


class FailurePolicy(Model):
    on_nan: Literal["Fail", "Stop"] = Field(
        "Fail",
        alias="onNaN",
        description="What to do when an update produces NaN. Fail marks the run as failed, and Stop completes it with "
        "the last valid weights.",
    )
    max_environment_errors: int = Field(
        3,
        ge=0,
        le=MAX_COUNT,
        description="The number of environment errors (exceptions, crashes, invalid values or timeouts) to tolerate "
        "by recreating the environment. One more error fails the run. Every ten minutes of training without an error "
        "lower the count by one.",
    )
    step_timeout_seconds: float = Field(
        300.0,
        gt=0,
        le=1e6,
        description="The timeout, in seconds, for a worker to create, step or close its environments.",
    )
    progress_deadline_seconds: int = Field(
        1800,
        ge=10,
        le=MAX_SECONDS,
        description="On a cluster, the trainer counts as crashed if it receives no steps and makes no "
        "update for this many seconds. Time spent waiting for an evaluation, for the data store or "
        "for workers to be scheduled does not count.",
    )


class Hook(UserCode):  # type: ignore[no-redef]
    every: Cadence | None = Field(
        None, description="How often to call the hook's on_fire method. Default: after every update."
    )


def _schedules_have_a_length() -> Rule:
    movable = {"ppo": PpoSchedules, "impala": ImpalaSchedules} | dict.fromkeys(
        ("dqn", "sac", "td3", "shooting", "mcts", *OFFLINE_AGENTS), Schedules
    )
    each = [
        f"(!has(self.agent.{agent}) || !has({path}) || has({path}.overSteps))"
        for agent, schedules in movable.items()
        for path in (f"self.agent.{agent}.schedules.{name}" for name in schedules.field_names())
    ]
    return Rule(
        "a schedule needs overSteps when neither stop.steps nor stop.updates is set",
        f"has(self.stop.steps) || has(self.stop.updates) || {' && '.join(each)}",
        lambda spec: (
            spec.stop.steps is not None
            or spec.stop.updates is not None
            or all(one is None or one.over_steps for _, one in getattr(spec.agent.chosen[1], "schedules", ()))
        ),
    )


class Spec(Model):
    seed: int = Field(
        0,
        ge=0,
        le=2**32 - 1,
        description="The random seed for the initial weights, the environments and the sampling of actions.",
    )
    environment: Environment = Field(
        default_factory=Environment,
        description="The environment to train in. With bc and iql it is only for evaluation, and may be left out.",
    )
    dataset: Dataset | None = Field(
        None,
        description="Recorded episodes to learn from. bc and iql learn from them alone, and dqn, sac and td3 mix them "
        "with their own steps.",
    )
    curriculum: list[CurriculumStage] | None = Field(
        None,
        min_length=1,
        max_length=MAX_STAGES,
        description="Easier versions of the task, to train on in order. After the last stage, training goes on with "
        "environment.resetOptions. Evaluation never plays a stage.",
    )
    filters: Filters = Field(
        default_factory=Filters,
        description="Preprocessing of observations, rewards and actions, such as normalization or frame stacking.",
    )
    agent: Agent = Field(description="The learning algorithm and its hyperparameters.")
    network: Network = Field(default_factory=Network, description="The architecture of the agent's neural network.")
    policies: list[Policy] | None = Field(
        None,
        min_length=1,
        max_length=MAX_POLICIES,
        description="In an environment with several agents, which policy controls which of them. Default: one policy "
        "that all agents share.",
    )
    self_play: SelfPlay | None = Field(
        None, description="Trains the policy of a competitive game against itself and against snapshots of its past."
    )
    rollouts: Rollouts = Field(
        default_factory=Rollouts, description="How collecting experience is coordinated with learning."
    )
    workers: Workers = Field(
        default_factory=Workers,
        description="The workers, which run the environments and send their experience to the trainer.",
    )
    trainer: Trainer = Field(
        default_factory=Trainer, description="The trainer, which updates the policy from the workers' experience."
    )
    data_store: DataStore | None = Field(
        None,
        description="Where to store the run folder, which holds the checkpoints, metrics and logs. Default: the data "
        "store set in the Helm chart, or else {volume: {}}.",
    )
    checkpoints: Checkpoints = Field(
        default_factory=Checkpoints,
        description="How often to save checkpoints, and how many to keep. An interrupted run resumes "
        "from its latest checkpoint.",
    )
    init_from: InitFrom | None = Field(
        None,
        description="Starts from a checkpoint of another run, to fine-tune its policy or to continue its training.",
    )
    run_id: RunId | None = Field(
        None,
        description="The ID in the run folder's name. If you set it, an experiment that you delete and create again "
        "resumes the same run. Default: the experiment's uid, or in a local run a hash of the immutable fields.",
    )
    evaluation: Evaluation = Field(
        default_factory=Evaluation,
        description="Periodic evaluation of a copy of the policy, which runs alongside training (like EvalCallback in "
        "Stable-Baselines3).",
    )
    logging: Logging = Field(default_factory=Logging, description="How often the trainer logs its progress.")
    summaries: Summaries = Field(default_factory=Summaries, description="How often training metrics are recorded.")
    tracking: Tracking | None = Field(
        None, description="An experiment tracker that gets a copy of the run's settings, metrics and final policy."
    )
    diagnostics: Diagnostics | None = Field(
        None, description="Settings of the checks that warn you when something keeps the run from learning."
    )
    hooks: list[Hook] = Field(
        default_factory=list,
        max_length=64,
        description="Your own code to call during training, like callbacks in Stable-Baselines3. Each hook is a "
        "subclass of kuberl.Hook, or a function that takes the run as its argument.",
    )
    stop: Stop = Field(
        description="When training stops. If you set several conditions, the first one that is met ends the run."
    )
    failure_policy: FailurePolicy = Field(
        default_factory=FailurePolicy, description="How the run handles NaN values, environment errors and timeouts."
    )
    code: Code | None = Field(
        None,
        description="Your own Python modules and the packages that they need. The run stores a copy of the code, and "
        "every pod uses that copy.",
    )
    setup: list[UserCode] = Field(
        default_factory=list,
        max_length=64,
        description="Functions that every process calls once when it starts, for example to register an environment.",
    )
    image: str | None = Field(
        None,
        max_length=512,
        pattern=r"^[!-~]+$",
        description="The container image of the trainer and the workers. Default: the image set in the Helm chart.",
    )
    env: list[EnvVar] = Field(
        default_factory=list, max_length=256, description="Environment variables for the trainer and the workers."
    )
    env_from: list[EnvFrom] = Field(
        default_factory=list,
        max_length=64,
        description="Secrets and ConfigMaps whose keys become environment variables of the trainer and the workers.",
    )
    service_account_name: ObjectName | None = Field(
        None, description="The service account of the trainer and worker pods."
    )
    image_pull_secrets: list[Reference] = Field(
        default_factory=list, max_length=64, description="The Secrets to use for pulling the container image."
    )
    backoff_limit: int = Field(
        3,
        ge=0,
        le=1000,
        description="The number of times that a crashed trainer is restarted before the run fails. "
        "Ten minutes of new progress reset the count. An eviction counts as a crash only if the "
        "trainer used more memory than it requested.",
    )
    suspend: bool = Field(
        False,
        description="On a cluster, set this to true to save a checkpoint and delete the run's pods. Set it back to "
        "false to resume.",
    )
    active_deadline_seconds: int | None = Field(
        None,
        ge=1,
        le=MAX_SECONDS,
        description="On a cluster, the run fails if it has not finished this many seconds after it "
        "was created or last resumed. Time in a Kueue queue does not count.",
    )
    ttl_seconds_after_finished: int | None = Field(
        None,
        ge=0,
        le=MAX_SECONDS,
        description="On a cluster, the experiment is deleted this many seconds after it succeeds or fails. "
        "Default: the value in the Helm chart, or else never.",
    )

    rules = (_schedules_have_a_length(), *UNITY_RULES, *VECTOR_RULES, *CURRICULUM_RULES)
    immutable = (
        "seed",
        "environment",
        "dataset",
        "curriculum",
        "filters",
        "agent",
        "network",
        "policies",
        "selfPlay",
        "rollouts",
        "code",
        "setup",
        "initFrom",
        "runId",
        "dataStore",
    )

    @property
    def info_keys(self) -> list[str]:
        """The keys to read from the info of each episode's last step: `infoKeys`, and those that other fields name."""
        named = [*(stage.info_key for stage in self.curriculum or ()), self.evaluation.info_key]
        return list(dict.fromkeys([*self.environment.info_keys, *filter(None, named)]))

    @property
    def step_info_keys(self) -> list[str]:
        """The keys to read from the info of every step, which the replay keeps."""
        return self.agent.hindsight.info_keys if self.agent.hindsight else []

    @property
    def is_offline(self) -> bool:
        """Whether the agent learns from the data set alone, so that the run has no workers."""
        return self.agent.chosen[0] in OFFLINE_AGENTS

    @property
    def names_several_agents(self) -> bool:
        """Whether the manifest itself shows that there are several agents. An entryPoint can also turn out to."""
        return bool(self.environment.petting_zoo or self.environment.open_spiel or self.policies or self.self_play)

    @property
    def all_policies(self) -> list[Policy]:
        return self.policies or [Policy(name=SOLE_POLICY, agents=["*"])]

    @property
    def trained_policies(self) -> list[str]:
        return [policy.name for policy in self.all_policies if policy.fixed is None]

    def of_policy(self, name: str) -> "Spec":
        """The spec with this policy's own agent, network and filters in place of the shared ones."""
        policy = next(policy for policy in self.all_policies if policy.name == name)
        own = {field: value for field in OWN_FIELDS if (value := getattr(policy, field))}
        return self.model_copy(update=own) if own else self

    def ignores(self, reason: str) -> bool:
        """Whether the warning with this reason is silenced."""
        return self.diagnostics is not None and reason in self.diagnostics.ignore
