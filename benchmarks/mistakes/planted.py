"""Wrappers that plant mistakes in an environment, and two small tasks."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation, TransformReward


def scaled_rewards(env, factor):
    return TransformReward(env, lambda reward: reward * factor)


def scaled_observations(env, factor, offset=0):
    unbounded = spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    return TransformObservation(env, lambda observation: np.float32(observation * factor + offset), unbounded)


def without_time_limit(env):
    return env.unwrapped


class LateReward(gymnasium.Env):
    """The first action decides the reward, which comes 30 steps later. The observation shows whether it was right."""

    observation_space, action_space = spaces.Box(-1, 1, (6,)), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps, self.verdict = int(self.np_random.integers(4)), 0, 0
        return self.show(), {}

    def step(self, action):
        self.steps, self.verdict = self.steps + 1, self.verdict or (1 if action == self.cue else -1)
        is_over = self.steps == 30
        return self.show(), float(is_over and self.verdict > 0), is_over, False, {}

    def show(self):
        return np.float32([*np.eye(4)[self.cue], self.steps / 30, self.verdict])


class Reach(gymnasium.Env):
    """Steer a point to the origin. Each step costs its distance from there."""

    observation_space, action_space = spaces.Box(-2, 2, (2,)), spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2)
        return np.float32(self.place), {}

    def step(self, action):
        self.place = np.clip(self.place + 0.3 * action, -2, 2)
        return np.float32(self.place), -float(np.linalg.norm(self.place)), False, False, {}


class Cue(gymnasium.Env):
    """Repeat the cue of the step before. Without that earlier observation, one can only guess."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cues = [int(cue) for cue in self.np_random.integers(2, size=2)]
        return np.float32(self.cues[1:]), {}

    def step(self, action):
        reward, self.cues = float(action == self.cues[0]), [self.cues[1], int(self.np_random.integers(2))]
        return np.float32(self.cues[1:]), reward, False, False, {}
