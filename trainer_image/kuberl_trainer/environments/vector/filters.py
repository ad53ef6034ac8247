"""Applies a worker's filters to a vector's batches. Only custom filters need a loop over the environments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.ops import NUMPY
from kuberl_trainer.core.spaces import assemble
from kuberl_trainer.environments.stream import Stream
from kuberl_trainer.environments.vector.batches import batched, select_rows


class BatchFilters:
    """Applies the built-in filters, which keep no state and process all environments' values at once."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        self._streams, self._problem, self._masks = streams, streams[0].problem, streams[0].masks

    def observations(self, slots: Array, batch: Any, info: dict[str, Any], first: Array, terminated: Array) -> Arrays:
        masks = None
        if self._masks:
            batch, masks = self._masks.split_batch(batch, info, terminated)
        filtered = self._filtered(slots, batch, first)
        return self._problem.frames.from_batch((filtered, masks) if self._masks else filtered, len(slots))

    def _filtered(self, slots: Array, batch: Any, first: Array) -> Any:
        return self._problem.filters.observations_in(NUMPY, batch)

    def rewards(self, slots: Array, rewards: Array, first: Array) -> Array:
        return np.asarray(self._problem.filters.rewards_in(NUMPY, rewards))

    def actions(self, actions: Arrays, is_decided: Array) -> Any:
        space = self._problem.actions
        return self._problem.filters.actions_in(NUMPY, assemble(space.space, iter(space.parts(NUMPY, actions))))


class PerSlotFilters(BatchFilters):
    """With a custom filter, each environment has filters of its own, which get one value at a time."""

    def __init__(self, streams: Sequence[Stream]) -> None:
        super().__init__(streams)
        self._last_actions = [self._problem.environment_action_space.sample()] * len(streams)

    def _filtered(self, slots: Array, batch: Any, first: Array) -> Any:
        filtered = []
        for row, slot in enumerate(slots.tolist()):
            if first[row]:
                self._streams[slot].chain.reset()
            filtered.append(self._streams[slot].chain.observation(select_rows(batch, row)))
        return batched(self._problem.filters.frame_space, filtered)

    def rewards(self, slots: Array, rewards: Array, first: Array) -> Array:
        rows = zip(slots.tolist(), rewards.tolist(), first, strict=True)
        return np.array([0 if starts else self._streams[slot].chain.reward(one) for slot, one, starts in rows], float)

    def actions(self, actions: Arrays, is_decided: Array) -> Any:
        for slot, action in enumerate(self._problem.actions.for_environments(actions)):
            if is_decided[slot]:  # A stateful filter must not see an action that the agent did not choose.
                self._last_actions[slot] = self._streams[slot].chain.action(action)
        return batched(self._problem.environment_action_space, self._last_actions)
