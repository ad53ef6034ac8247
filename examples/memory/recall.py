"""A cue is shown once, and asked for several steps later."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Recall(gymnasium.Env):
    """The observation is the cue (-1 or 1, at first only) and whether the answer is due. It earns 1 or -1."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, longest_wait: int = 8) -> None:
        self.longest_wait = longest_wait

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.wait = int(self.np_random.integers(self.longest_wait // 2, self.longest_wait + 1))
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.wait -= 1
        answered = self.wait < 0
        reward = (1.0 if action == self.cue else -1.0) if answered else 0.0
        return np.float32([0, self.wait == 0]), reward, answered, False, {}
