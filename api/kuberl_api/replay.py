"""The settings that off-policy agents share."""

from typing import Annotated

from pydantic import Field

from kuberl_api.schema import MAX_COUNT, Choice, Count, Fraction, Model, NonNegative, Positive

Capacity = Annotated[
    int, Field(ge=4, le=2**31, description="Rows: one for each step, and one for each episode's final observation.")
]


class Prioritized(Model):
    alpha: Fraction = Field(0.6, description="A step's priority is its error to this power; 0 is uniform.")
    beta: Fraction = Field(0.4, description="The strength of the importance weights. It rises to 1 over stop.steps.")


class ReplaySettings(Model):
    capacity: Capacity = 1_000_000
    chunk_length: int | None = Field(
        None, ge=1, le=1024, description="Consecutive rows in each sample. Default: 1, or 16 for a recurrent network."
    )
    burn_in: int | None = Field(
        None, ge=0, le=1024, description="For a recurrent network: earlier rows that refresh its memory. Default: 8."
    )
    prioritized: Prioritized | None = Field(None, description="Samples steps with large errors more often.")
    checkpoint: bool = Field(
        False, description="Saves the replay in checkpoints. Otherwise a resumed run refills it before it learns."
    )


class TargetCadence(Choice):
    steps: Count | None = Field(None, description="After the gradient steps that so many steps earn.")
    updates: Count | None = Field(None, description="After so many updates.")


class TargetUpdate(Choice):
    every: TargetCadence | None = Field(None, description="Copies the weights to the target network.")
    rate: float | None = Field(None, gt=0, le=1, description="Moves the target by this share each gradient step (tau).")


class EpsilonGreedy(Model):
    start: Fraction = Field(1.0, description="The chance of a random action at first.")
    end: Fraction = Field(0.05, description="The chance at the end of the linear fall.")
    over_steps: int | None = Field(
        None, ge=1, le=MAX_COUNT, description="The length of the fall. Default: a tenth of stop.steps, or else 10000."
    )


class EpsilonPerActor(Model):
    base: Fraction = Field(0.4, description="The first environment's epsilon.")
    spread: NonNegative = Field(7.0, description="Environment i of N has base ^ (1 + spread * i / (N - 1)).")


class Boltzmann(Model):
    temperature: Positive = Field(1.0, description="Actions are drawn by the softmax of their values over this.")


class DiscreteExploration(Choice):
    epsilon_greedy: EpsilonGreedy | None = Field(None, description="A random action, with a chance that falls.")
    epsilon_per_actor: EpsilonPerActor | None = Field(None, description="A fixed chance for each environment (Ape-X).")
    boltzmann: Boltzmann | None = Field(None, description="Better actions more often.")


class Gaussian(Model):
    deviation: NonNegative = Field(0.1, description="In half ranges of each element of the action.")


class OrnsteinUhlenbeck(Model):
    deviation: NonNegative = Field(0.2, description="Of each step's change, in half ranges.")
    theta: Fraction = Field(0.15, description="The share by which the noise returns towards 0 each step.")


class ContinuousExploration(Choice):
    gaussian: Gaussian | None = Field(None, description="New noise each step.")
    ornstein_uhlenbeck: OrnsteinUhlenbeck | None = Field(None, description="Noise that drifts during an episode.")
