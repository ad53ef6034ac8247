"""An environment that draws its start in each of the ways that people do."""

import random

import gymnasium
import numpy as np


class Start(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1000, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, source, scale=1):
        self._source, self._scale = source, scale
        self._generators = {"unseeded": np.random.default_rng(), "fixed": np.random.default_rng(0)}
        self._generators |= {"numpy": np.random, "python": random}

    def reset(self, *, seed=None, options=None):
        if self._source != "no-super":
            super().reset(seed=seed)
        self._shown = np.float32([self._scale * self._generators.get(self._source, self.np_random).random()])
        return self._shown, {}

    def step(self, action):
        return self._shown, 0.0, False, True, {}


def starts(num_envs, source):
    return gymnasium.vector.SyncVectorEnv([lambda: Start(source)] * num_envs)
