"""What an agent's weights are for, so that `initFrom` can load or reset them part by part."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from kuberl_trainer.core.arrays import Arrays
from kuberl_trainer.filters.learner_filters import WEIGHTS_PREFIX


class Part(StrEnum):
    """The values are the words that the log uses."""

    POLICY = "the policy"
    EXPLORATION = "the exploration noise"
    CRITIC = "the critic"
    MODEL = "the dynamics model"
    STATISTICS = "the observation statistics"


@dataclass(frozen=True)
class WeightRoles:
    """The defaults describe a custom agent whose `Network`s are named "policy" and "value"."""

    # The names of the `Torso` and of the head that choose actions.
    torso: str = "policy"
    head: str = "policy/head"
    # Regular expressions for the names of these parts' weights. Any other weight belongs to the policy.
    exploration: str = ".*/logStd"
    critic: str = "value/.*"
    model: str = ""
    # The head's outputs that decide how much the policy explores: the logits that come first, or the log standard
    # deviations that fill the second half.
    exploring_outputs: Literal["logits", "logStd"] | None = None
    # The critic's layer whose last inputs are the actions.
    reads_actions: str = ""

    def part_of(self, name: str) -> Part:
        patterns = {
            Part.STATISTICS: f"{WEIGHTS_PREFIX}.*",
            Part.EXPLORATION: self.exploration,
            Part.CRITIC: self.critic,
            Part.MODEL: self.model,
        }
        return next((part for part, pattern in patterns.items() if re.fullmatch(pattern, name)), Part.POLICY)

    def output_layer(self, weights: Arrays) -> tuple[str, ...]:
        """Returns the names of the kernel and the bias of the head's last layer, if `weights` has such a head."""
        depth = sum(bool(re.fullmatch(rf"{self.head}/\d+/kernel", name)) for name in weights)
        names = (f"{self.head}/{depth - 1}/kernel", f"{self.head}/{depth - 1}/bias")
        return tuple(name for name in names if name in weights)

    def translated(self, weights: Arrays, other: "WeightRoles") -> Arrays:
        """Returns the weights that another agent can use, with the policy named and laid out as it expects."""
        result = {
            new_name: array
            for name, array in weights.items()
            if other.part_of(new_name := self._name_for(other, name)) is self.part_of(name)
        }
        has_log_std, needs_log_std = (roles.exploring_outputs == "logStd" for roles in (self, other))
        for name in other.output_layer(result):
            if has_log_std and not needs_log_std:
                result[name] = np.split(result[name], 2, axis=-1)[0].copy()
            elif needs_log_std and not has_log_std:
                result[name] = np.concatenate([result[name], np.zeros_like(result[name])], axis=-1)
        return result

    def _name_for(self, other: "WeightRoles", name: str) -> str:
        if self.part_of(name) is Part.POLICY:
            for ours, theirs in ((self.head, other.head), (self.torso, other.torso)):
                if name.startswith(f"{ours}/"):
                    return theirs + name.removeprefix(ours)
        return name
