"""Steps several environments as one, with each episode's end and true final observation kept."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kuberl_trainer.arrays import Array, Arrays
from kuberl_trainer.environments.actions import Actions
from kuberl_trainer.environments.make import Env
from kuberl_trainer.environments.observations import Observations
from kuberl_trainer.user_code import UserCodeError, blaming


class End(NamedTuple):
    stream: int
    terminated: bool
    episode_return: float
    length: int
    observation: Arrays  # One row.


class Environments:
    """Each environment is one stream of experience. One that ends is reset at once, so every step is a real one."""

    def __init__(self, make: Callable[[], Env], seeds: Sequence[int], count: int | None = None) -> None:
        """With more seeds than `count`, stream i plays its episodes with seeds i, i + count and so on."""
        count = count or len(seeds)
        self._seeds = [iter(seeds[stream::count]) for stream in range(count)]
        self._envs: list[Env] = []
        try:
            self._envs.extend(make() for _ in range(count))
            self.observation_layout = Observations(self._envs[0].observation_space)
            self.action_layout = Actions(self._envs[0].action_space)
            firsts = [self._reset(stream) for stream in range(count)]
            # What each stream acts on next. The arrays are replaced, never changed.
            self.observations = self.observation_layout.batch(firsts)
        except BaseException:
            self.close()
            raise
        self._returns = np.zeros(count)
        self._ticks = 0
        self._start_ticks = [0] * count

    def __len__(self) -> int:
        return len(self._envs)

    def step(self, actions: Arrays) -> tuple[Array, list[End]]:
        """Steps as many of the first streams as `actions` has rows. Gives their rewards, and the episodes' ends."""
        values = self.action_layout.for_environments(actions)
        try:  # Not `blaming`, which would cost as much as a small environment's step.
            results = [env.step(value) for env, value in zip(self._envs, values, strict=False)]
        except Exception as error:
            raise UserCodeError.caught("The environment's step", error) from error
        count = len(results)
        try:
            raw, raw_rewards, terminated, truncated, _ = zip(*results, strict=True)
            rewards = np.array(raw_rewards, np.float64).reshape(count)
            any_ended = any(terminated) or any(truncated)
        except (TypeError, ValueError):
            raise UserCodeError(
                "The environment's step must return (observation, reward, terminated, truncated, info), "
                f"with one number as the reward. It returned {_outline(results[0])}."
            ) from None
        observations = self.observation_layout.batch(raw)

        self._ticks += 1
        if count == len(self._envs):
            self._returns += rewards
        else:
            self._returns[:count] += rewards
            self._start_ticks[count:] = [tick + 1 for tick in self._start_ticks[count:]]
            observations = {k: np.concatenate([v, self.observations[k][count:]]) for k, v in observations.items()}
        self.observations = observations
        if not any_ended:
            return rewards, []
        return rewards, [self._end(s, bool(terminated[s])) for s in range(count) if terminated[s] or truncated[s]]

    def close(self) -> None:
        for env in self._envs:
            with contextlib.suppress(Exception):  # One that has failed may fail again.
                env.close()

    def _end(self, stream: int, terminated: bool) -> End:
        final = {name: rows[stream : stream + 1].copy() for name, rows in self.observations.items()}
        end = End(stream, terminated, float(self._returns[stream]), self._ticks - self._start_ticks[stream], final)
        self._returns[stream], self._start_ticks[stream] = 0, self._ticks
        for name, rows in self.observation_layout.batch([self._reset(stream)]).items():
            self.observations[name][stream] = rows[0]
        return end

    def _reset(self, stream: int) -> Any:
        with blaming("The environment's reset"):
            result = self._envs[stream].reset(seed=next(self._seeds[stream], None))
        if not isinstance(result, tuple) or len(result) != 2:
            raise UserCodeError(f"The environment's reset must return (observation, info), not {_outline(result)}.")
        return result[0]


def require_finite(columns: Arrays) -> None:
    """Called on many steps at once, where it costs next to nothing."""
    for name, values in columns.items():
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise UserCodeError(f"The environment returned NaN or infinity in its {name.replace('/', ' ').strip()}")


def _outline(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(type(part).__name__ for part in value)})"
    return type(value).__name__
