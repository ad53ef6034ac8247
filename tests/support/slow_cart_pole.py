"""CartPole that takes its time, so that a long run leaves the cores to whatever disturbs it. It travels alone."""

import time

import gymnasium


class SlowCartPole(gymnasium.Wrapper):
    def __init__(self, seconds=0.004):
        super().__init__(gymnasium.make("CartPole-v1"))
        self._seconds = seconds

    def step(self, action):
        time.sleep(self._seconds)
        return super().step(action)
