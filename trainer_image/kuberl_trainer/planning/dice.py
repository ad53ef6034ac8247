"""Finds an environment's random generators, and puts others in their place."""

import functools
import random as python_random
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from kuberl_trainer.environments.stream import Stream
from kuberl_trainer.planning.saving import layers

_KINDS: dict[type, Callable[[int], Any]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    python_random.Random: python_random.Random,
}
_DEEPEST = 3
_NOT_SEARCHED = (gymnasium.Env, gymnasium.Space, ModuleType, type)


class Dice:
    """New generators, for each one that an attribute of the environment leads to."""

    def __init__(self, stream: Stream, seed: int) -> None:
        found = [(layer, *place) for layer in layers(stream) for place in sorted(_places(layer, ()), key=str)]
        self._places = [
            (layer, path[:-1], path[-1], _KINDS[kind](seed + index)) for index, (layer, path, kind) in enumerate(found)
        ]

    def hand_in(self) -> None:
        for layer, path, name, generator in self._places:  # By path, since a restore may replace what lies between.
            setattr(functools.reduce(getattr, path, layer), name, generator)


def _places(holder: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], type]]:
    for name, value in getattr(holder, "__dict__", {}).items():
        if kind := next((kind for kind in _KINDS if isinstance(value, kind)), None):
            yield (*path, name), kind
        elif len(path) + 1 < _DEEPEST and not isinstance(value, _NOT_SEARCHED):
            yield from _places(value, (*path, name))
