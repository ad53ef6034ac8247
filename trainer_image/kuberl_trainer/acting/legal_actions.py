"""Checks an action that the user's code has chosen, before the environment gets it."""

from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from kuberl_trainer.core.arrays import Array
from kuberl_trainer.core.spaces import Leaf, assemble, categories, in_short, leaves


class IllegalActionError(ValueError):
    """The message continues a sentence about the action, as in "is outside the action space"."""


class LegalActions:
    """Unlike `Space.contains`, this accepts what people write: a list or a number for a Box, or True for 1."""

    def __init__(self, space: Space[Any]) -> None:
        self._space, self._leaves = space, leaves(space, "action")

    def checked(self, action: Any, mask: Array | None) -> Any:
        """Returns the action with the space's own types. `mask` has the shape [choices, widest choice]."""
        values: list[Any] = []
        indices: list[int] = []
        for leaf in self._leaves:
            numbers = self._numbers(leaf, action)
            with np.errstate(all="ignore"):
                value = numbers.astype(leaf.space.dtype)
            if isinstance(leaf.space, spaces.Box):
                is_inside = (leaf.space.low <= value) & (value <= leaf.space.high) & np.isfinite(value)
            else:
                sizes, starts = categories(leaf.space)
                chosen = value.ravel() - starts
                is_inside = (chosen >= 0) & (chosen < sizes)
                indices += chosen.tolist()
            if not is_inside.all() or (value.dtype.kind != "f" and (value != numbers).any()):
                raise IllegalActionError(f"is outside the action space {in_short(self._space)}")
            values.append(int(value) if isinstance(leaf.space, spaces.Discrete) else value)
        if mask is not None and not mask[np.arange(len(indices)), indices].all():
            raise IllegalActionError("the action mask forbids. A rule gets the mask if it has a parameter action_mask")
        return assemble(self._space, iter(values))

    def _numbers(self, leaf: Leaf, action: Any) -> Array:
        with suppress(LookupError, TypeError, ValueError):
            numbers: Array = np.asarray(leaf.pick(action))
            if numbers.dtype.kind in "biuf" and (numbers.shape == leaf.shape or numbers.size == 1):
                return numbers.reshape(leaf.shape)
        raise IllegalActionError(f"does not have the shape and type of the action space {in_short(self._space)}")
