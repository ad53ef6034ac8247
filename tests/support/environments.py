"""Tiny environments whose right answers are known. A manifest names one with `environment(...)`."""

import json
import os
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


def environment(name, limit=None, **kwargs):
    fields = {"id": f"{__name__}:{name}-v0", "kwargs": kwargs, "maxEpisodeSteps": limit}
    return json.dumps(fields)


class Constant(gymnasium.Env):
    """Reward 1 for ever, or with both flags set on the given step."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, both_flags_at=None, reward=1.0):
        self.both_flags_at, self.reward = both_flags_at, reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        ended = self.steps == self.both_flags_at
        return np.ones(1, np.float32), self.reward, ended, ended, {}


class Counting(gymnasium.Env):
    """The observation counts from 0 to `last`, in a buffer that is reused; the reward is the count reached."""

    observation_space = spaces.Box(0, 1000, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, last=3):
        self.last, self.buffer = last, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.buffer[0] = 0
        return self.buffer, {}

    def step(self, action):
        self.buffer += 1
        return self.buffer, self.buffer[0], self.buffer[0] == self.last, False, {}


class Aim(gymnasium.Env):
    """One step, whose best action lies off the centre of a tiny range and of a huge one."""

    observation_space = spaces.Discrete(1, start=5)
    action_space = spaces.Box(np.float32([1, -1000]), np.float32([1.001, 3000]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 5, {}

    def step(self, action):
        assert self.action_space.contains(action)
        position = (action - self.action_space.low) / (self.action_space.high - self.action_space.low)
        return 5, -float(np.abs(position - [0.7, 0.25]).sum()), True, False, {}


class Mirror(gymnasium.Env):
    """One step, with every kind of space. Each part of the action that repeats the observation earns 1, of 6."""

    def __init__(self):
        parts = {
            "choice": spaces.Discrete(3, start=-1),
            "grid": spaces.MultiDiscrete([[2], [3]], start=[[1], [0]]),
            "nested": spaces.Tuple([spaces.MultiBinary(2), spaces.Box(-2, 4, (1,), np.float64)]),
        }
        self.observation_space = spaces.Dict(list(parts.items()))
        self.action_space = spaces.Dict(list(reversed(parts.items())))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return dict(reversed(self.shown.items())), {}

    def step(self, action):
        assert self.action_space.contains(action)
        shown = self.shown
        reward = (action["choice"] == shown["choice"]) + (action["grid"] == shown["grid"]).sum()
        reward += (action["nested"][0] == shown["nested"][0]).sum()
        return shown, reward + 1 - abs(action["nested"][1] - shown["nested"][1])[0] / 6, True, False, {}


class Faulty(Constant):
    """Misbehaves in a step. With `once_in`, each of `faults` happens once, in whichever process claims it first."""

    def __init__(self, faults, once_in=None):
        super().__init__(both_flags_at=5)
        self.faults, self.once_in = faults, once_in

    def claim(self, fault):
        if fault not in self.faults:
            return False
        try:
            if self.once_in:
                Path(self.once_in, fault).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def reset(self, *, seed=None, options=None):
        if seed is None and self.claim("hang"):
            time.sleep(3600)
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        if self.claim("raise"):
            raise RuntimeError("the pump is jammed")
        if self.claim("exit"):
            os._exit(7)
        if self.claim("nan"):
            reward = np.nan
        if self.claim("shape"):
            observation = np.ones(3, np.float32)
        return (observation, reward, *rest)[: 4 if self.claim("old") else 5]


class Witness(Constant):
    """Leaves a file for each copy, with its process, whether TensorFlow is loaded there, and a random number."""

    def __init__(self, folder):
        super().__init__(both_flags_at=5)
        self.folder = folder

    def close(self):
        if self._np_random is not None:
            seen = {"pid": os.getpid(), "tensorflow": "tensorflow" in sys.modules, "role": sys.argv[-1]}
            seen |= {"seed": self.np_random_seed, "variable": os.environ.get("FROM_THE_MANIFEST")}
            Path(self.folder, f"{os.getpid()}-{id(self)}.json").write_text(json.dumps(seen))


for kind in (Constant, Counting, Aim, Mirror, Faulty, Witness):
    gymnasium.register(f"{kind.__name__}-v0", kind)
