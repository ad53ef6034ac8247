"""Action filters. `output_space` gives the agent's space, and a call turns its action into the environment's."""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from kuberl_api import filters
from kuberl_trainer.core.actions import bounded_elements
from kuberl_trainer.core.arrays import Array
from kuberl_trainer.core.ops import NUMPY, Ops, Tensor
from kuberl_trainer.core.spaces import assemble, leaves
from kuberl_trainer.filters.base import Filter

MAX_GRID = 65_536


class _BoxFilter(Filter):
    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def require_box(self, space: Space[Any], bounded: bool = True) -> spaces.Box:
        if not isinstance(space, spaces.Box) or (bounded and not bounded_elements(space).all()):
            raise ValueError("it needs a bounded Box; `restrict` gives one" if bounded else "it needs a Box")
        self.box = space
        return space

    def clip_to_box(self, values: Tensor, ops: Ops = NUMPY) -> Tensor:
        box, values = self.box, ops.cast(values, np.float64)
        values = values if box.low.dtype.kind == "f" else ops.round(values)
        return ops.cast(ops.clip(values, box.low.astype(np.float64), box.high.astype(np.float64)), box.dtype)


class BoxToBox(_BoxFilter):
    """An action filter from Box to Box. It is written with `ops`, so it can also run in an exported model."""

    # Apart from clipping and rounding, the environment's action is `offset` plus `slope` times the agent's.
    offset: Array | float = 0.0
    slope: Array | float = 1.0

    def __call__(self, value: Any) -> Any:
        return self.apply(NUMPY, value)

    @abstractmethod
    def apply(self, ops: Ops, x: Tensor) -> Tensor: ...


def _broadcast(numbers: Any, shape: tuple[int, ...], name: str) -> Array:
    if np.size(numbers) not in (1, math.prod(shape)):
        raise ValueError(f"it needs {name} to be one number, or a list of {math.prod(shape)}")
    return np.resize(np.array(numbers, np.float64), shape)


class FromChoice(Filter):
    """The agent chooses one of a fixed number of actions, so a batch of choices is a look-up in a table."""

    environment_space: Space[Any]
    count: int

    def apply(self, ops: Ops, choices: Tensor) -> Any:
        return assemble(self.environment_space, (ops.take(column, choices, 0) for column in self._columns))

    @cached_property
    def _columns(self) -> list[Array]:
        table, parts = [self(choice) for choice in range(self.count)], leaves(self.environment_space, "action")
        return [np.array([part.pick(action) for action in table], part.space.dtype) for part in parts]


class _Grid(_BoxFilter, FromChoice):
    def grid_space(self, dimensions: int, min_bins: int) -> spaces.Discrete[np.int64]:
        bins = _broadcast(self.settings.bins, (dimensions,), "bins")
        if (bins % 1).any() or bins.min() < min_bins or bins.prod() > MAX_GRID:
            raise ValueError(f"it needs whole bins of at least {min_bins}, which make at most {MAX_GRID:,} actions")
        self.bins = bins.astype(int)
        self.environment_space, self.count = self.box, int(self.bins.prod())
        return spaces.Discrete(self.count)

    def cell(self, action: int) -> Array:
        return np.array(np.unravel_index(action, self.bins))


class Discretize(_Grid):
    def output_space(self, space: Space[Any]) -> Space[Any]:
        return self.grid_space(self.require_box(space).low.size, min_bins=2)

    def __call__(self, value: Any) -> Any:
        fraction = (self.cell(value) / (self.bins - 1)).reshape(self.box.shape)
        return self.clip_to_box((1 - fraction) * self.box.low + fraction * self.box.high)


class AttentionGrid(_Grid):
    def output_space(self, space: Space[Any]) -> Space[Any]:
        box = self.require_box(space)
        if len(box.shape) != 2 or box.shape[0] != 2:
            raise ValueError("it needs a Box of the shape (2, dimensions): a low corner and a high one")
        return self.grid_space(box.shape[1], min_bins=1)

    def __call__(self, value: Any) -> Any:
        fractions = (self.cell(value) + np.array([[0], [1]])) / self.bins
        return self.clip_to_box((1 - fractions) * self.box.low[0] + fractions * self.box.high[1])


class Restrict(BoxToBox):
    def output_space(self, space: Space[Any]) -> Space[Any]:
        box = self.require_box(space, bounded=False)
        low, high = (_broadcast(getattr(self.settings, name), box.shape, name) for name in ("low", "high"))
        # Compare in the space's own dtype, because 0.1 in float64 differs from 0.1 in float32.
        if box.low.dtype.kind == "f":
            low, high = low.astype(box.dtype), high.astype(box.dtype)
        if not ((box.low <= low) & (low <= high) & (high <= box.high)).all():
            raise ValueError(f"it needs a Box that holds {self.settings.low}..{self.settings.high}")
        self.box = spaces.Box(low.astype(box.dtype), high.astype(box.dtype), box.shape, box.low.dtype)
        return self.box

    def apply(self, ops: Ops, x: Tensor) -> Tensor:
        return self.clip_to_box(x, ops)


class Rescale(BoxToBox):
    def output_space(self, space: Space[Any]) -> Space[Any]:
        box = self.require_box(space)
        self._low, self._high = (_broadcast(getattr(self.settings, name), box.shape, name) for name in ("low", "high"))
        if (self._low >= self._high).any():
            raise ValueError("it needs low below high")
        self.slope = (box.high.astype(np.float64) - box.low) / (self._high - self._low)
        self.offset = box.low - self.slope * self._low
        return spaces.Box(self._low.astype(np.float32), self._high.astype(np.float32))

    def apply(self, ops: Ops, x: Tensor) -> Tensor:
        fraction = (ops.cast(x, np.float64) - self._low) / (self._high - self._low)
        return self.clip_to_box((1 - fraction) * self.box.low + fraction * self.box.high, ops)


class Map(FromChoice):
    def __init__(self, settings: filters.Map) -> None:
        self._written = settings.actions

    def output_space(self, space: Space[Any]) -> Space[Any]:
        self._table = [_action_of(space, written) for written in self._written]
        self.environment_space, self.count = space, len(self._table)
        return spaces.Discrete(self.count)

    def __call__(self, value: Any) -> Any:
        return copy.deepcopy(self._table[value])


def _action_of(space: Space[Any], written: Any) -> Any:
    try:
        parts = []
        for leaf in leaves(space, "action"):
            part = np.array(leaf.pick(written), leaf.space.dtype).reshape(leaf.shape)
            if not np.allclose(part.ravel(), np.ravel(leaf.pick(written)), rtol=1e-3):
                raise ValueError("a fraction was cut off")
            parts.append(int(part) if isinstance(leaf.space, spaces.Discrete) else part)
        action = assemble(space, iter(parts))
        if space.contains(action):
            return action
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"it needs a space that holds {written}")
