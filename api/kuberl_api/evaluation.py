"""`spec.evaluation`: how a policy is scored."""

from pydantic import Field

from kuberl_api.common import Cadence
from kuberl_api.environment import EnvironmentOverrides
from kuberl_api.schema import Model


class Evaluation(Model):
    every: Cadence | None = Field(
        None,
        description="How often to evaluate during training. The policy is also evaluated at the end. Default: "
        "{seconds: 60}, or {steps: 10000} if stop.evaluationReturn is set.",
    )
    episodes: int = Field(
        10,
        ge=1,
        le=10000,
        description="The number of episodes in each evaluation (n_eval_episodes in Stable-Baselines3).",
    )
    deterministic: bool = Field(
        True, description="Whether to take the most likely action instead of sampling an action."
    )
    environment: EnvironmentOverrides | None = Field(
        None, description="Settings of the environment that differ between evaluation and training."
    )
