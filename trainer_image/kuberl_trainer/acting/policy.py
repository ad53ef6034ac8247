"""Wraps an actor with what it needs around it: frame stacks, normalisation and each slot's LSTM state."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from kuberl_trainer.agents.base import Agent
from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.observations import LSTM_STATE
from kuberl_trainer.core.ops import NUMPY
from kuberl_trainer.filters.stack import ActingStack
from kuberl_trainer.system.user_code import USER_ERRORS, blaming_agent


class Policy:
    def __init__(
        self, agent: Agent, streams: Sequence[Any], random: np.random.Generator, evaluating: bool = False
    ) -> None:
        """`streams` has an entry for each slot, and is passed to `Actor.attach`."""
        self.actor, self.slot_capacity = agent.actor(random, evaluating), len(streams)
        self.actor.attach(streams)
        # The caller must set the weights before the first `act`.
        self.weights: Arrays = {}
        self._spec, self._filters, self._actions = agent.spec, agent.problem.learner_filters, agent.problem.actions
        self._stack = ActingStack(self._filters.stacked, len(streams)) if self._filters.stacked else None
        self._lstm_states = np.zeros((len(streams), agent.memory_size), np.float32) if agent.memory_size else None
        self.has_lstm = self._lstm_states is not None

    def with_lstm_state(self, frames: Arrays, slots: Array, first: Array) -> Arrays:
        """Adds the LSTM state that each row starts from, so that the learner receives it with the frame."""
        if self._lstm_states is None:
            return frames
        return frames | {LSTM_STATE: np.where(first[:, None], np.float32(0), self._lstm_states[slots])}

    def act(self, frames: Arrays, slots: Array) -> tuple[Arrays, Arrays]:
        """Returns an action for each slot, and the actor's extra columns. `frames` comes from `with_lstm_state`."""
        self.actor.deciding = slots
        observations = self._stack.push(frames, _as_slice_if_possible(slots)) if self._stack else frames
        if self._filters.normalized and not self.actor.normalizes_itself:
            observations = self._filters.normalize(NUMPY, self.weights, observations)
        try:
            actions, extras = self.actor.act(self.weights, observations)
            if self._spec.agent.custom is not None:
                self._check(actions, len(slots))
        except USER_ERRORS:
            # `blaming_agent` is entered only after an error, because entering it would slow down every fast step.
            with blaming_agent(self._spec):
                raise
        if self._lstm_states is not None:
            self._lstm_states[slots] = extras.pop(LSTM_STATE)
        return actions, extras

    def preview(self, frames: Arrays, slots: Array, first: Array) -> Arrays:
        """Returns the observations that the network would get for these frames, and changes no slot's state."""
        observations = self.with_lstm_state(frames, slots, first)
        if stack := copy.deepcopy(self._stack):
            stack.reset(slots[first])
            observations = stack.push(observations, slots)
        return self._filters.normalize(NUMPY, self.weights, observations)

    def reset(self, slots: Array) -> None:
        """Clears the per-episode state of these slots, whose episodes have ended."""
        try:
            self.actor.reset_streams(slots)
        except USER_ERRORS:
            with blaming_agent(self._spec):
                raise
        if self._stack:
            self._stack.reset(slots)
        if self._lstm_states is not None:
            self._lstm_states[slots] = 0

    def _check(self, actions: Arrays, rows: int) -> None:
        sizes = {"discrete": len(self._actions.choice_sizes), "continuous": self._actions.continuous_size}
        for name, size in sizes.items():
            if size and (shape := getattr(actions.get(name), "shape", None)) != (rows, size):
                raise ValueError(f"act must return {name} with the shape {rows, size}, but returned the shape {shape}")


def _as_slice_if_possible(slots: Array) -> Array | slice:
    """Indexing with a slice gives a view, so the frame stack is updated in place instead of being copied twice."""
    return slice(len(slots)) if (slots == np.arange(len(slots))).all() else slots
