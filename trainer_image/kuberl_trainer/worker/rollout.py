"""Plays a worker's environments and records the rows as chunks."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kuberl_trainer.agents.base import Actor
from kuberl_trainer.arrays import Arrays, prefixed
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.environments.vector import End, Environments, require_finite

# A chunk is sent early once it is this large or this old, which bounds messages and what a lost worker loses.
CHUNK_BYTES = 2 * 1024 * 1024
CHUNK_SECONDS = 1.0


class Episode(NamedTuple):
    tick: int  # Of the credit on which it ended; it orders the episodes of all workers the same way in every run.
    episode_return: float
    length: int


class Rollout:
    def __init__(self, environments: Environments, actor: Actor, clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` is read before each step."""
        self._environments, self._actor, self._clock = environments, actor, clock
        tick_bytes = sum(array.nbytes for array in environments.observations.values())
        self._ticks_per_chunk = max(1, CHUNK_BYTES // max(1, tick_bytes))

    def collect(self, weights: Arrays, steps: int) -> Iterator[tuple[Chunk, list[Episode]]]:
        """Takes exactly so many steps, in equal shares; the first streams take the remainder."""
        environments, act = self._environments, self._actor.act
        streams = len(environments)
        recording = _Recording(streams)
        for tick, left in enumerate(range(steps, 0, -streams)):
            late = self._clock() > recording.deadline
            observations = environments.observations
            if left < streams:
                observations = {name: rows[:left] for name, rows in observations.items()}
            actions, extras = act(weights, observations)
            rewards, ends = environments.step(actions)
            recording.ticks.append((observations, actions, extras, rewards))
            for end in ends:
                recording.add_end(tick, end)
            if late or left <= streams or len(recording.ticks) >= self._ticks_per_chunk:
                yield recording.chunk(environments.observations), recording.episodes
                recording = _Recording(streams)


class _Recording:
    """Keeps what each tick gave, untouched, and sorts it into rows once at the end."""

    def __init__(self, streams: int) -> None:
        self.ticks: list[tuple[Arrays, Arrays, Arrays, np.ndarray]] = []
        self.episodes: list[Episode] = []
        self.deadline = time.monotonic() + CHUNK_SECONDS
        self._streams = streams
        self._ends: list[End] = []
        self._end_steps: list[int] = []

    def add_end(self, tick: int, end: End) -> None:
        self.episodes.append(Episode(tick, end.episode_return, end.length))
        self._ends.append(end)
        self._end_steps.append((len(self.ticks) - 1) * self._streams + end.stream)

    def chunk(self, next_observations: Arrays) -> Chunk:
        observations, actions, extras, rewards = zip(*self.ticks, strict=True)
        reward = np.concatenate(rewards).astype(np.float32)
        steps, end_steps = np.arange(len(reward)), np.array(self._end_steps, int)
        terminated, truncated = np.zeros((2, len(steps)), bool)
        terminated[end_steps] = [end.terminated for end in self._ends]
        truncated[end_steps] = ~terminated[end_steps]

        # Steps, then final observations, then next ones: a stable sort puts each masked row after its step.
        after_step = np.concatenate([steps, end_steps, np.full(self._streams, len(steps))])
        stream = np.concatenate([steps % self._streams, end_steps % self._streams, np.arange(self._streams)])
        row = np.empty_like(stream)
        row[np.lexsort((after_step, stream))] = np.arange(len(row))

        all_observations = (*observations, *(end.observation for end in self._ends), next_observations)
        recorded = {
            "reward": reward,
            "acted": np.ones(len(steps), bool),
            "terminated": terminated,
            "truncated": truncated,
        }
        for prefix, blocks in (("observation", all_observations), ("action", actions), ("extra", extras)):
            recorded |= prefixed(prefix, {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})
        require_finite({"reward": reward} | {k: v for k, v in recorded.items() if k.startswith("observation/")})
        columns = {}
        for name, values in recorded.items():
            columns[name] = np.zeros((len(row), *values.shape[1:]), values.dtype)
            columns[name][row[: len(values)]] = values
        return Chunk(columns, np.bincount(stream))
