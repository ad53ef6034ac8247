"""Follows how a run's returns and weights change."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from kuberl_trainer.core.arrays import Array, Arrays
from kuberl_trainer.core.episodes import Episode
from kuberl_trainer.core.state import State
from kuberl_trainer.diagnostics.evidence import Returns, Trend
from kuberl_trainer.filters.learner_filters import WEIGHTS_PREFIX

_FEWEST_EPISODES, _FIRST_EPISODES, _RECENT_EPISODES = 5, 20, 100
_SAMPLED_WEIGHTS = 4096


class ReturnTrend:
    def __init__(self) -> None:
        self._episodes = 0
        self._first: list[float] = []
        self._recent: deque[float] = deque(maxlen=_RECENT_EPISODES)
        self._best: Returns | None = None

    def add(self, episodes: Sequence[Episode]) -> None:
        self._episodes += len(episodes)
        self._first += [episode.episode_return for episode in episodes[: _FIRST_EPISODES - len(self._first)]]
        self._recent.extend(episode.episode_return for episode in episodes[-_RECENT_EPISODES:])

    def trend(self, steps: int) -> Trend | None:
        """The best returns are the best among those that were recent at some call."""
        if self._episodes < 2 * _FEWEST_EPISODES:
            return None
        count = max(_FEWEST_EPISODES, self._episodes // 4)
        first, recent = Returns.of(0, self._first[:count]), Returns.of(steps, list(self._recent)[-count:])
        if self._best is None or recent.mean > self._best.mean or self._best.episodes < _FIRST_EPISODES:
            self._best = recent
        return Trend(first, self._best, recent)

    def state(self) -> State:
        return {"episodes": self._episodes, "first": [*self._first], "recent": [*self._recent], "best": self._best}

    def restore(self, state: State) -> None:
        self._episodes, self._first = state["episodes"], list(state["first"])
        self._recent = deque(state["recent"], _RECENT_EPISODES)
        self._best = state["best"] and Returns(*state["best"])


def sample_of_weights(weights: Arrays) -> Array:
    """Evenly spaced weights, which are the same ones at every call."""
    learned = [array.ravel() for name, array in sorted(weights.items()) if not name.startswith(WEIGHTS_PREFIX)]
    spacing = 1 + sum(map(len, learned)) // _SAMPLED_WEIGHTS
    return np.concatenate([np.zeros(0), *(array[::spacing] for array in learned)])


def relative_change(before: Array, after: Array) -> float | None:
    # The weights of a user's agent may start as zeros, or change their shape.
    if before.shape != after.shape or not before.any():
        return None
    return float(np.linalg.norm(after - before) / np.linalg.norm(before))
