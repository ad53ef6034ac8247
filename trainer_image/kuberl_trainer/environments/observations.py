"""Turns the environment's observations into one array for each leaf of the space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from kuberl_trainer.arrays import Arrays
from kuberl_trainer.environments.spaces import leaves
from kuberl_trainer.user_code import UserCodeError


class Observations:
    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.leaves = leaves(space, "observation")
        self._layout = [(leaf, leaf.name, leaf.space.dtype, leaf.shape) for leaf in self.leaves]

    def batch(self, observations: Sequence[Any]) -> Arrays:
        """Copies, because an environment may reuse its buffer."""
        arrays = {}
        try:
            for leaf, name, dtype, shape in self._layout:
                values = [leaf.pick(observation) for observation in observations] if leaf.path else observations
                arrays[name] = array = np.array(values, dtype)
                if array.shape[1:] != shape:
                    raise ValueError(f"{name or 'it'} has the shape {array.shape[1:]}")
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
            raise UserCodeError(f"An observation does not fit the space {self.space}: {cause}") from None
        return arrays
