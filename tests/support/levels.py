"""Environments that pay their reset option `level` once in each episode, so a return shows what was played."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv


class Level(gymnasium.Env):
    observation_space = spaces.Box(0, 100, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=4):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.steps = options.pop("level"), 0
        return np.float32([self.level]), {}

    def step(self, action):
        self.steps += 1
        ended = self.steps == self.length
        return np.float32([self.level]), self.level * ended, ended, False, {"level": self.level}

    def clone_state(self):
        return self.level, self.steps

    def restore_state(self, state):
        self.level, self.steps = state


class Levels(VectorEnv):
    """Keeps the options of its last reset, and resets in the step after an end."""

    single_observation_space, single_action_space = Level.observation_space, Level.action_space

    def __init__(self, num_envs, length=4):
        self.num_envs, self.length = num_envs, length

    def reset(self, *, seed=None, options=None):
        self.level, self.steps = options["level"], 0
        return np.full((self.num_envs, 1), self.level, np.float32), {}

    def step(self, actions):
        self.steps = (self.steps + 1) % (self.length + 1)
        ended = np.full(self.num_envs, self.steps == self.length)
        observations = np.full((self.num_envs, 1), self.level, np.float32)
        return observations, self.level * ended, ended, np.zeros_like(ended), {"level": self.level * ended}


def raise_the_level(run):
    if run.updates == 1:
        run.set_reset_options({"level": np.int64(50)})
