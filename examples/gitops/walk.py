"""A corridor whose exit is at its right end. Each step costs 1."""

import gymnasium

LENGTH = 8


class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(LENGTH)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action):
        self.place = max(0, self.place + (1 if action else -1))
        return self.place, -1.0, self.place == LENGTH - 1, False, {}
