"""Lost lives in ale-py's vector."""

from typing import Any

import numpy as np

from kuberl_api.environment import Atari
from kuberl_trainer.core.arrays import Array
from kuberl_trainer.environments import atari


class AtariLives:
    """Handles lost lives in ale-py's vector, as the Atari preset's wrappers do for a single game.

    The vector's own `episodic_life` cannot be used, because it starts a new game at each lost life.
    """

    def __init__(self, preset: Atari, env: Any, ends_episodes: bool) -> None:
        self._presses_fire = preset.fire and env.unwrapped.ale.get_action_set()[atari.FIRE].name == "FIRE"
        self._ends_episodes = ends_episodes and preset.episodic_life

    def reset(self, info: dict[str, Any]) -> None:
        self._lives = np.array(info["lives"])
        self._held_rewards, self._held = np.zeros(len(self._lives)), np.zeros(len(self._lives), bool)

    def step(self, info: dict[str, Any], rewards: Array, ended: Array) -> tuple[Array, Array, Array]:
        """Returns the rewards, which games need a press of FIRE, and which have ended for the learner only.

        If a game needs FIRE, its outcome is held back, and is reported together with the step that presses FIRE.
        """
        lost = (info["lives"] < self._lives) & ~ended
        self._lives = np.array(info["lives"])
        if self._presses_fire:
            rewards, lost, self._held = rewards + self._held_rewards, self._held & ~lost & ~ended, lost
            self._held_rewards = rewards * self._held
        return rewards, self._held, lost & self._ends_episodes
