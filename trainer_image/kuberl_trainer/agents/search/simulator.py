"""Plans in a second copy of the environment, with random numbers of its own."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

from kuberl_trainer.agents.search.driver import Resumable
from kuberl_trainer.agents.search.reseeding import Reseeder
from kuberl_trainer.agents.search.saving import Saver, layers
from kuberl_trainer.agents.search.world import Position, World
from kuberl_trainer.core.arrays import Arrays
from kuberl_trainer.core.stages import stage_of
from kuberl_trainer.core.stored_spaces import SpacesOnly
from kuberl_trainer.environments.stream import FILTERED_REWARD, Stream
from kuberl_trainer.interfaces import Problem
from kuberl_trainer.system.user_code import USER_ERRORS, blaming

_DESCRIPTION = "The environment's copy for planning"


def as_number(reward: Any) -> float:
    """Converts a reward to a float. Like a real step, a simulated one may return an array of one element."""
    try:
        return float(reward)
    except TypeError:
        return float(np.asarray(reward).item())


class Simulator(World):
    """One copy serves all of a worker's searches: every step begins from a saved state."""

    def __init__(self, problem: Problem, copy: Stream, random: np.random.Generator) -> None:
        super().__init__(problem)
        self._copy = copy
        self._is_masked = problem.spec.environment.action_mask is not None
        with blaming(_DESCRIPTION):
            self._copy.reset(int(random.integers(2**31)), stage_of(problem.spec, 0).reset_options)
        self._saver = Saver(self._copy)
        for layer in layers(self._copy):
            # A time limit is not a termination, so a search looks past it.
            if isinstance(layer, TimeLimit):
                layer._max_episode_steps = sys.maxsize
        self._scratch_generators = Reseeder(self._copy, 0)
        self.reseed(int(random.integers(2**31)))

    def reseed(self, seed: int) -> None:
        self._generators = Reseeder(self._copy, seed)
        # The saved state that the copy is in now. A step from that state needs no restore.
        self._state: object = None

    def starts(self, streams: Sequence[Stream], frames: Arrays) -> list[Position]:
        if isinstance(streams[0].env, SpacesOnly):
            raise ValueError(
                "This policy plans in a copy of the environment, so call policy.reset(env) first. "
                "Before act_batch, pass it a list with an environment for each row."
            )
        # A new Saver is made each time, because a wrapper or `policy.reset(env)` may replace the environment.
        with blaming("clone_state"):
            return [Position(Saver(s).save(), *row) for s, row in zip(streams, self.rows(frames), strict=False)]

    def step(self, positions: Sequence[Position], actions: Sequence[int]) -> Resumable[list[Position]]:
        # The driver expects a generator, although the simulator needs no network.
        yield from ()
        try:
            return [self._step(position.state, action) for position, action in zip(positions, actions, strict=True)]
        except USER_ERRORS:
            # `blaming` is entered only after an error, because entering it would slow down every fast step.
            with blaming(_DESCRIPTION):
                raise

    def _step(self, state: Any, action: int) -> Position:
        if state is not self._state:
            # Restoring may bring back the real environment's generators, or overwrite a generator's state with theirs.
            # Scratch generators absorb that, so the search's own random numbers stay independent.
            self._scratch_generators.install()
            self._saver.restore(state)
            self._generators.install()
        observation, reward, terminated, truncated, info = self._copy.step(self._values[action])
        observation, mask = observation if self._is_masked else (observation, None)
        reward = as_number(reward if self._copy.is_plain else info[FILTERED_REWARD])
        self._state = self._saver.save()
        return Position(
            self._state, self.frame_of(observation), self.allowed_by(mask), reward, 1 - terminated, truncated
        )
