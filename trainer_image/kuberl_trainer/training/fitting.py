"""Decides which weights of a checkpoint fit this run's network, and fits in the rest for `initFrom.partial`."""

import re

from gymnasium import spaces

from kuberl_trainer.agents.base import Agent
from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.state import State
from kuberl_trainer.core.stored_spaces import read_spaces
from kuberl_trainer.filters.learner_filters import WEIGHTS_PREFIX
from kuberl_trainer.networks.overlap import equal_sections, with_overlap
from kuberl_trainer.networks.weight_roles import Part

_DENSE = re.compile(r"(?P<stack>.+)/(?P<index>\d+)/(?P<kind>kernel|bias)(Noise)?")
_LSTM = re.compile(r".+/lstm/(?P<kind>kernel|recurrent|bias)")
_LSTM_GATES = 4


def mismatches(stored: Arrays, new: Arrays) -> list[str]:
    """Returns a phrase for each weight that only one side has, or whose shapes differ."""
    there, here = ({name: array.shape for name, array in weights.items()} for weights in (stored, new))
    names = [name for name in sorted(there | here) if there.get(name) != here.get(name)]
    return list(dict.fromkeys(_describe_mismatch(name, there.get(name), here.get(name)) for name in names))


def _describe_mismatch(name: str, there: tuple[int, ...] | None, here: tuple[int, ...] | None) -> str:
    if there is not None and here is not None:
        return f"{name} has the shape {there} in the checkpoint and {here} in this run"
    what = "a `normalize` filter" if name.startswith(WEIGHTS_PREFIX) else f"the weight {name}"
    return f"only {'the checkpoint' if here is None else 'this run'} has {what}"


class PartialFit:
    """Pairs the weights by name. A layer of another size is used only if the inputs and outputs that both layers have
    are known to come first."""

    def __init__(self, agent: Agent, stored: Arrays, new: Arrays, stored_spaces: State | None) -> None:
        self._roles, self._stored, self._new = agent.weight_roles, stored, new
        problem = agent.problem
        leaves = problem.observations.leaves
        self._observation_is_a_vector = (
            len(leaves) == 1
            and len(leaves[0].shape) <= 1
            and not isinstance(leaves[0].space, spaces.MultiDiscrete)
            and not problem.learner_filters.stacked
        )
        there, here = read_spaces(stored_spaces)[1] if stored_spaces else None, problem.environment_action_space
        self._actions_were_appended = not agent.spec.filters.action and _differ_only_in_length(there, here)
        self._action_size = problem.actions.continuous_size

    def weights(self) -> Arrays:
        """Returns the weights that fit, in this run's shapes."""
        fitted = {name: self._fitted(name) for name in self._stored if name in self._new}
        return {name: array for name, array in fitted.items() if array is not None}

    def _fitted(self, name: str) -> Array | None:
        stored, new = self._stored[name], self._new[name]
        part = self._roles.part_of(name)
        dense = None if "/convolution/" in name or part is Part.MODEL else _DENSE.fullmatch(name)
        if dense and _is_an_output_layer(dense, self._stored) != _is_an_output_layer(dense, self._new):
            return None
        if stored.shape == new.shape and not (dense and self._reads_actions(dense)):
            return stored
        if stored.ndim != new.ndim:
            return None
        if dense:
            return self._fitted_dense(dense)
        axes = list(map(equal_sections, stored.shape, new.shape))
        if lstm := _LSTM.fullmatch(name):
            if lstm["kind"] == "kernel" and len(stored) != len(new) and not self._observation_is_a_vector:
                return None
            axes[-1] = equal_sections(stored.shape[-1], new.shape[-1], _LSTM_GATES)
            return with_overlap(new, stored, axes, is_kernel=lstm["kind"] != "bias")
        can_grow = {Part.STATISTICS: self._observation_is_a_vector, Part.EXPLORATION: self._actions_were_appended}
        return with_overlap(new, stored, axes, is_kernel=False) if can_grow.get(part) else None

    def _fitted_dense(self, layer: re.Match[str]) -> Array | None:
        stored, new = self._stored[layer[0]], self._new[layer[0]]
        axes = list(map(equal_sections, stored.shape, new.shape))
        if stored.shape[-1] != new.shape[-1] and _is_an_output_layer(layer, self._new):
            if not self._actions_were_appended:
                return None
            halves = 2 if self._roles.exploring_outputs == "logStd" else 1
            axes[-1] = equal_sections(stored.shape[-1], new.shape[-1], halves)
        if layer["kind"] == "kernel" and layer["index"] == "0":
            actions = self._action_sizes() if self._reads_actions(layer) else (0, 0)
            features = (stored.shape[-2] - actions[0], new.shape[-2] - actions[1])
            if features[0] != features[1] and not self._observation_is_a_vector:
                return None
            axes[-2] = [features, actions]
        return with_overlap(new, stored, axes, is_kernel=layer[0].endswith("kernel"))

    def _reads_actions(self, layer: re.Match[str]) -> bool:
        return layer[0] == f"{self._roles.reads_actions}/kernel"

    def _action_sizes(self) -> tuple[int, int]:
        """Returns the length of a continuous action in the checkpoint and in this run."""
        there, here = (weights[self._roles.output_layer(weights)[0]].shape[-1] for weights in (self._stored, self._new))
        return self._action_size * there // here, self._action_size


def _is_an_output_layer(layer: re.Match[str], weights: Arrays) -> bool:
    """The last of an encoder's layers, which are named "dense", is a hidden layer."""
    return not layer["stack"].endswith("/dense") and f"{layer['stack']}/{int(layer['index']) + 1}/kernel" not in weights


def _differ_only_in_length(there: object, here: object) -> bool:
    if isinstance(there, spaces.Discrete) and isinstance(here, spaces.Discrete):
        return bool(there.start == here.start and there.n != here.n)
    if isinstance(there, spaces.Box) and isinstance(here, spaces.Box):
        return there.shape[1:] == here.shape[1:] and there.shape != here.shape
    return False
