"""Plays a worker's environments and records the rows as chunks."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from kuberl_trainer.arrays import Array, Arrays, prefixed
from kuberl_trainer.chunk import Chunk
from kuberl_trainer.environments.vector import Environments, Episode, require_finite
from kuberl_trainer.policy import Policy

# A chunk is sent early once it is this large or this old, which bounds messages and what a lost worker loses.
CHUNK_BYTES = 8 * 1024 * 1024
CHUNK_SECONDS = 1.0

# Each with the tick of its credit on which it ended, which orders all workers' episodes the same way in every run.
Episodes = list[tuple[int, Episode]]


class Rollout:
    def __init__(self, environments: Environments, policy: Policy, clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` is read before each step."""
        self._environments, self.policy, self._clock = environments, policy, clock
        tick_bytes = sum(array.nbytes for array in environments.observations.values())
        self._ticks_per_chunk = max(1, CHUNK_BYTES // max(1, tick_bytes))
        self._at_an_episodes_start = np.ones(len(environments), bool)

    def collect(self, weights: Arrays, steps: int) -> Iterator[tuple[Chunk, Episodes]]:
        """Takes exactly so many steps, in equal shares; the first streams take the remainder."""
        environments, policy = self._environments, self.policy
        streams = len(environments)
        recording = _Recording(streams)
        for tick, left in enumerate(range(steps, 0, -streams)):
            late = self._clock() > recording.deadline
            frames = environments.observations | policy.memory
            if left < streams:
                frames = {name: rows[:left] for name, rows in frames.items()}
            actions, extras = policy.act(weights, frames)
            rewards, ends = environments.step(actions)
            recording.ticks.append((frames, actions, extras, rewards))
            for stream, terminated, final, episode in ends:
                memory = {name: rows[stream : stream + 1].copy() for name, rows in policy.memory.items()}
                recording.ends.append(((len(recording.ticks) - 1) * streams + stream, terminated, final | memory))
                if episode is not None:
                    recording.episodes.append((tick, episode))
                policy.reset(stream)
            if late or left <= streams or len(recording.ticks) >= self._ticks_per_chunk:
                chunk = recording.chunk(environments.observations | policy.memory, self._at_an_episodes_start)
                self._at_an_episodes_start = chunk.columns["first"][chunk.last_rows]
                yield chunk, recording.episodes
                recording = _Recording(streams)


class _Recording:
    """Keeps what each tick gave, untouched, and sorts it into rows once at the end."""

    def __init__(self, streams: int) -> None:
        self.ticks: list[tuple[Arrays, Arrays, Arrays, Array]] = []
        self.ends: list[tuple[int, bool, Arrays]] = []  # The step, whether it terminated, and the final observation.
        self.episodes: Episodes = []
        self.deadline = time.monotonic() + CHUNK_SECONDS
        self._streams = streams

    def chunk(self, next_frames: Arrays, began_with_an_episode: Array) -> Chunk:
        frames, actions, extras, rewards = zip(*self.ticks, strict=True)
        reward = np.concatenate(rewards).astype(np.float32)
        steps, end_steps = np.arange(len(reward)), np.array([step for step, _, _ in self.ends], int)
        terminated, truncated = np.zeros((2, len(steps)), bool)
        terminated[end_steps] = [flag for _, flag, _ in self.ends]
        truncated[end_steps] = ~terminated[end_steps]

        # Steps, then final observations, then next ones: a stable sort puts each masked row after its step.
        after_step = np.concatenate([steps, end_steps, np.full(self._streams, len(steps))])
        stream = np.concatenate([steps % self._streams, end_steps % self._streams, np.arange(self._streams)])
        row = np.empty_like(stream)
        row[np.lexsort((after_step, stream))] = np.arange(len(row))

        all_frames = (*frames, *(final for _, _, final in self.ends), next_frames)
        recorded = {"reward": reward} | prefixed("observation", _concatenate(all_frames))
        require_finite(recorded)
        recorded |= {"acted": np.ones(len(steps), bool), "terminated": terminated, "truncated": truncated}
        recorded |= prefixed("action", _concatenate(actions)) | prefixed("extra", _concatenate(extras))
        columns: Arrays = {}
        for name, values in recorded.items():
            columns[name] = np.zeros((len(row), *values.shape[1:]), values.dtype)
            columns[name][row[: len(values)]] = values
        chunk = Chunk(columns, np.bincount(stream), np.arange(self._streams))
        columns["first"] = np.roll(~columns["acted"], 1)
        columns["first"][chunk.first_rows] = began_with_an_episode
        return chunk


def _concatenate(blocks: tuple[Arrays, ...]) -> Arrays:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
