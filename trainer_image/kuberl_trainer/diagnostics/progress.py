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
# A gain in a noisy task, such as a card game, shows only over this many episodes.
_MANY_EPISODES = 1000
_SAMPLED_WEIGHTS = 4096


class ReturnTrend:
    def __init__(self) -> None:
        self._episodes = 0
        self._first: list[float] = []
        self._recent: deque[float] = deque(maxlen=_MANY_EPISODES)
        self._best: Returns | None = None
        self._lowest: Returns | None = None
        self._has_risen = False

    def add(self, episodes: Sequence[Episode]) -> None:
        self._episodes += len(episodes)
        self._first += [episode.episode_return for episode in episodes[: _FIRST_EPISODES - len(self._first)]]
        self._recent.extend(episode.episode_return for episode in episodes[-_MANY_EPISODES:])

    def trend(self, steps: int) -> Trend | None:
        """The best returns are the best among those that were recent at some call."""
        if self._episodes < 2 * _FEWEST_EPISODES:
            return None
        count = max(_FEWEST_EPISODES, self._episodes // 4)
        latest = list(self._recent)[-count:]
        first, recent = Returns.of(0, self._first[:count]), Returns.of(steps, latest[-_RECENT_EPISODES:])
        if self._best is None or recent.mean > self._best.mean or self._best.episodes < _FIRST_EPISODES:
            self._best = recent
        # A rise is measured from the lowest point, because the first episodes to end are the shortest. With many
        # environments, those may all be lucky successes. But a return that stays far below the first has not risen.
        many = Returns.of(steps, latest)
        if self._lowest and many.is_above(self._lowest, 4):
            self._has_risen |= first.mean - many.mean < (first.mean - self._lowest.mean) / 4 or many.mean > first.mean
        if self._lowest is None or many.upper_limit < self._lowest.upper_limit:
            self._lowest = many
        return Trend(first, self._best, recent, self._has_risen)

    def state(self) -> State:
        return {
            "episodes": self._episodes,
            "first": list(self._first),
            "recent": list(self._recent),
            "best": self._best,
            "lowest": self._lowest,
            "hasRisen": self._has_risen,
        }

    def restore(self, state: State) -> None:
        self._episodes, self._first = state["episodes"], list(state["first"])
        self._recent = deque(state["recent"], _MANY_EPISODES)
        self._best, self._lowest = (state[name] and Returns(*state[name]) for name in ("best", "lowest"))
        self._has_risen = state["hasRisen"]


def sample_of_weights(weights: Arrays) -> Array:
    """Evenly spaced weights, which are the same ones at every call."""
    learned = [np.ravel(array) for name, array in sorted(weights.items()) if not name.startswith(WEIGHTS_PREFIX)]
    spacing = 1 + sum(map(len, learned)) // _SAMPLED_WEIGHTS
    return np.concatenate([np.zeros(0), *(array[::spacing] for array in learned)])


def relative_change(before: Array, after: Array) -> float | None:
    # The weights of a user's agent may start as zeros, or change their shape.
    if before.shape != after.shape or not before.any():
        return None
    return float(np.linalg.norm(after - before) / np.linalg.norm(before))
