"""Takes nested spaces and their values apart into named leaves, and puts them together again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from kuberl_api.errors import InputError
from kuberl_trainer.arrays import Array

_SUPPORTED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Leaf:
    path: tuple[Any, ...]
    space: Space[Any]

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.space.shape or ()

    def pick(self, value: Any) -> Any:
        for key in self.path:
            value = value[key]
        return value


def leaves(space: Space[Any], role: str, path: tuple[Any, ...] = ()) -> list[Leaf]:
    """In an order that does not depend on the order of a Dict's keys."""
    if isinstance(space, spaces.Dict):
        return [leaf for key in sorted(space, key=str) for leaf in leaves(space[key], role, (*path, key))]
    if isinstance(space, spaces.Tuple):
        return [leaf for index, part in enumerate(space) for leaf in leaves(part, role, (*path, index))]
    if not isinstance(space, _SUPPORTED):
        raise InputError(
            f"spec.environment: the {role} space holds {space}, which has no fixed shape. "
            "Box, Discrete, MultiDiscrete and MultiBinary work, alone or in Tuples and Dicts."
        )
    return [Leaf(path, space)]


def assemble(space: Space[Any], values: Iterator[Any]) -> Any:
    """The space's value, from its leaves' values in the order of `leaves`."""
    if isinstance(space, spaces.Dict):
        return {key: assemble(space[key], values) for key in sorted(space, key=str)}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(part, values) for part in space)
    return next(values)


def categories(space: Space[Any]) -> tuple[Array, Array]:
    """For each element of a leaf that is no Box: how many values it can take, and the lowest of them."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.n], np.int64), np.array([space.start], np.int64)
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().astype(np.int64), space.start.ravel().astype(np.int64)
    size = int(np.prod(space.shape or ()))
    return np.full(size, 2), np.zeros(size, np.int64)
