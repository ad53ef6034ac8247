"""Builds and takes apart the nested batches of a vector."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from kuberl_trainer.core.arrays import Array
from kuberl_trainer.core.spaces import assemble, leaves


def batched(space: Space[Any], values: Sequence[Any] | Array) -> Any:
    """Stacks separate values of a space into one batched value."""
    parts = leaves(space, "observation", strict=False)
    if not len(values):
        return assemble(space, (np.zeros((0, *part.shape), part.space.dtype) for part in parts))
    return assemble(space, (np.array([part.pick(value) for value in values]) for part in parts))


def select_rows(batch: Any, rows: Array | int) -> Any:
    """Selects the given rows from each array in a nested observation or info."""
    if isinstance(batch, Mapping):
        return {key: select_rows(part, rows) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(select_rows(part, rows) for part in batch)
    return np.asarray(batch)[rows] if np.ndim(batch) else batch
