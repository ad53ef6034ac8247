"""Takes apart the batches that a user passes to a loaded policy, and puts its actions together as a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from kuberl_trainer.core.arrays import Array
from kuberl_trainer.core.spaces import assemble, has_fixed_shape, leaves


def is_a_batch(space: Space[Any], value: Any) -> bool:
    """A batch has one more axis than the space. For a Dict or Tuple space, it may also be a list of values."""
    if isinstance(space, spaces.Dict | spaces.Tuple) and isinstance(value, list):
        return True
    for leaf in leaves(space, "observation", strict=False):
        try:
            if has_fixed_shape(leaf.space):
                return np.ndim(leaf.pick(value)) == len(leaf.shape) + 1
        except (LookupError, TypeError, ValueError):
            continue  # A filter may drop this part. If none does, filtering says what is wrong with the value.
    return False


def rows_of(space: Space[Any], batch: Any, argument: str) -> list[Any]:
    """Returns each environment's value, from a list of them or from a batch in a vector environment's format."""
    try:
        rows = _rows(space, batch)
    except (TypeError, ValueError):
        rows = []
    if not rows:
        raise ValueError(
            f"{argument} must have a row for each environment, at least one, and the same number in each of its parts."
        )
    return rows


def masks_of(masks: Any, count: int) -> list[Any]:
    if masks is None:
        return [None] * count
    # A vector environment gives the mask of a MultiDiscrete space as a tuple, with a batch for each choice.
    is_by_choice = isinstance(masks, tuple) and all(getattr(part, "ndim", 0) == 2 for part in masks)
    rows = rows_of(spaces.Tuple([Space()] * len(masks)) if is_by_choice else Space(), masks, "The action masks")
    if len(rows) != count:
        raise ValueError(f"There are {len(rows)} action masks for {count} observations. Pass one for each.")
    return rows


def starts_of(episode_starts: Any, count: int) -> Array:
    starts = np.asarray(False if episode_starts is None else episode_starts)
    if starts.shape not in ((), (count,)) or not np.isin(starts, (0, 1)).all():
        raise ValueError(f"episode_starts must hold true or false for each of the {count} observations.")
    return np.broadcast_to(starts.astype(bool), (count,))


def batch_of(space: Space[Any], rows: Sequence[Any]) -> Any:
    """Returns the actions in the format that a vector environment's `step` takes."""
    parts = leaves(space, "action", strict=False)
    return assemble(space, (np.array([part.pick(row) for row in rows], part.space.dtype) for part in parts))


def _rows(space: Space[Any], batch: Any) -> list[Any]:
    if isinstance(space, spaces.Dict) and isinstance(batch, Mapping):
        columns = {key: _rows(part, batch[key]) for key, part in space.items() if key in batch}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(space, spaces.Tuple) and isinstance(batch, tuple):
        return list(zip(*(_rows(part, column) for part, column in zip(space, batch, strict=True)), strict=True))
    # Iterating over a pandas DataFrame would give its column names.
    return list(np.asarray(batch) if hasattr(batch, "__array__") else batch)
