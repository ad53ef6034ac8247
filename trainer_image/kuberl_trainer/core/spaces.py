"""Takes nested spaces and their values apart into named leaves, and puts them together again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space, spaces

from kuberl_api.errors import InputError
from kuberl_trainer.core.arrays import Array

_SUPPORTED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)

Env = gymnasium.Env[Any, Any]
Path = tuple[Any, ...]


@dataclass(frozen=True)
class Leaf:
    name: str
    path: Path
    space: Space[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.space.shape or ()

    def pick(self, value: Any) -> Any:
        return part_of(value, self.path)


def leaves(space: Space[Any], role: str, path: Path = (), strict: bool = True) -> list[Leaf]:
    """Returns the parts of a space that are not a Dict or Tuple, with a Dict's keys in sorted order.

    If `strict`, a part without a fixed shape is an error. `role` names the space in that error.
    """
    if isinstance(space, spaces.Dict | spaces.Tuple):
        keys = sorted(space.spaces, key=str) if isinstance(space, spaces.Dict) else range(len(space))
        return [leaf for key in keys for leaf in leaves(part_of(space, (key,)), role, (*path, key), strict)]
    if strict and not has_fixed_shape(space):
        raise InputError(
            f"spec.environment: the {role} space holds {space}, which has no fixed shape. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in Tuples and Dicts, "
            "or drop that part with a filter."
        )
    return [Leaf(".".join(map(str, path)), path, space)]


def is_pixels(leaf: Leaf) -> bool:
    """Whether a network divides this part by 255."""
    return isinstance(leaf.space, spaces.Box) and leaf.space.dtype == np.uint8 and leaf.space.high.max() == 255


def has_fixed_shape(space: Space[Any]) -> bool:
    return isinstance(space, _SUPPORTED)


def in_short(space: Space[Any]) -> str:
    """Describes a space on one line. For a Box, it shows only the lowest and the highest bound."""
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {in_short(part)}' for key, part in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(in_short, space))})"
    if isinstance(space, spaces.Box) and space.low.size:
        return f"Box({space.low.min():g}, {space.high.max():g}, {space.shape}, {space.dtype})"
    return " ".join(str(space).split())


def part_of(whole: Any, path: Path) -> Any:
    """Returns the part of a nested space or value that lies at this path."""
    for key in path:
        whole = whole[key]
    return whole


def with_part(whole: Any, path: Path, part: Any) -> Any:
    """Returns a copy of a nested space or value in which the part at this path is replaced."""
    if not path:
        return part
    changed = with_part(whole[path[0]], path[1:], part)
    if isinstance(whole, Mapping | spaces.Dict):
        parts = {**whole, path[0]: changed}
        return spaces.Dict(parts) if isinstance(whole, Space) else parts
    items = tuple(changed if index == path[0] else item for index, item in enumerate(whole))
    return spaces.Tuple(items) if isinstance(whole, Space) else items


def assemble(space: Space[Any], values: Iterator[Any]) -> Any:
    """Builds a value of the space from its leaves' values, which must come in the order of `leaves`."""
    if isinstance(space, spaces.Dict):
        return {key: assemble(space[key], values) for key in sorted(space, key=str)}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(part, values) for part in space)
    return next(values)


def categories(space: Space[Any]) -> tuple[Array, Array]:
    """Returns, for each element of a discrete leaf, the number of values that it can take and the lowest of them."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.n], np.int64), np.array([space.start], np.int64)
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().astype(np.int64), space.start.ravel().astype(np.int64)
    size = int(np.prod(space.shape or ()))
    return np.full(size, 2), np.zeros(size, np.int64)
