"""Plays a worker's environments for a given number of steps, and returns the experience as chunks."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kuberl_trainer.acting.interaction import Interaction, Tick
from kuberl_trainer.acting.recording import Recording
from kuberl_trainer.core.chunk import Chunk
from kuberl_trainer.core.episodes import Episodes
from kuberl_trainer.system.user_code import UserCodeError

# A chunk is sent early once it is this large or this old. That limits the size of a message, and how much experience is
# lost if a worker dies.
CHUNK_BYTES = 8 * 1024 * 1024
CHUNK_SECONDS = 1.0


class Played(NamedTuple):
    chunk: Chunk
    episodes: Episodes


class Rollout:
    def __init__(self, interaction: Interaction, clock: Callable[[], float] = time.monotonic) -> None:
        """`clock` is called before each tick, so a watchdog can use it to see that the environments still respond."""
        self._interaction, self._clock = interaction, clock
        self._recordings = {name: Recording() for name in interaction.policies}
        self.restart()

    def restart(self) -> None:
        """Abandons the running episodes, and starts new ones."""
        self._clock()
        self._record(self._interaction.restart())

    def collect(self, policy: str, steps: int) -> Iterator[Played | UserCodeError]:
        """Yields exactly `steps` steps of the policy, and each error from which the environments recovered."""
        environments, recording = self._interaction.environments, self._recordings[policy]
        max_chunk_steps = max(1, CHUNK_BYTES // max(1, environments.problems[policy].frames.row_bytes))
        taken = 0
        while taken < steps:
            left, deadline = steps - taken, time.monotonic() + CHUNK_SECONDS
            while recording.steps < min(left, max_chunk_steps):
                is_late = self._clock() > deadline
                self._record(self._interaction.advance(at_most=left - recording.steps))
                if environments.errors:
                    yield _one_error(environments.errors)
                if is_late and recording.steps:
                    break
            count = min(left, recording.steps)
            chunk, episodes, last_steps = recording.take(count)
            ticks = (taken + last_steps) // environments.slot_count
            yield Played(chunk, list(zip(ticks.tolist(), episodes, strict=True)))
            taken += count

    def _record(self, ticks: dict[str, Tick]) -> None:
        for name, tick in ticks.items():
            self._recordings[name].add(tick)


def _one_error(errors: list[UserCodeError]) -> UserCodeError:
    """Environments that fail in the same tick nearly always have one cause, so they count as one error."""
    first, others = errors[0], len(errors) - 1
    errors.clear()
    if not others:
        return first
    return UserCodeError(str(first), f"{first.details.rstrip()}\n{others} more environments failed in the same step.")
