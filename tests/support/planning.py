"""Tiny problems for planners, whose best moves are known."""

import contextlib
import copy
from unittest import mock

import gymnasium
import numpy as np
from gymnasium import spaces

import kuberl
from kuberl_trainer.networks.layers import Mlp


@contextlib.contextmanager
def counting_passes():
    """Gives a list with an entry for each forward pass of the agent's network or the model's."""
    passes, forward = [], Mlp.__call__

    def counted(layers, *arguments):
        if not layers.layers[0][0].startswith("agent/prior"):  # It shares the value's pass.
            passes.append(layers)
        return forward(layers, *arguments)

    with mock.patch.object(Mlp, "__call__", counted):
        yield passes


class Graph(gymnasium.Env):
    """`edges[state][action]` is a list of equally likely (next state, reward). A state without edges is an end."""

    action_space = spaces.Discrete(3, start=1)
    observation_space = spaces.Box(0, 99, (1,))

    def __init__(self, edges):
        self.edges = edges

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return np.float32([0]), {}

    def step(self, action):
        outcomes = self.edges[self.state][action - 1]
        self.state, reward = outcomes[self.np_random.integers(len(outcomes))]
        return np.float32([self.state]), reward, not self.edges[self.state], False, {}

    def allowed(self):
        return np.arange(3) < len(self.edges[self.state])

    def clone_state(self):
        return self.state

    def restore_state(self, state):
        self.state = state


class GraphModel(kuberl.Model):
    def __init__(self, problem, edges):
        super().__init__(problem)
        self.edges = edges

    def step(self, state, action, random):
        outcomes = self.edges[int(state[0])][action - 1]
        reached, reward = outcomes[random.integers(len(outcomes))]
        return [reached], [reached], reward, not self.edges[reached]

    def action_mask(self, state):
        return np.arange(3) < len(self.edges[state[0]])


class Coin(gymnasium.Env):
    """Call the next toss. Its saved state holds the generator, in one of the ways that people save it."""

    action_space = observation_space = spaces.Discrete(2)

    def __init__(self, keeps):
        self.keeps = keeps

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.table = type("Table", (), {})()
            self.table.dice = np.random.RandomState(seed % 2**32)
        return 0, {}

    def step(self, action):
        toss = self.table.dice.randint(2) if self.keeps == "nested" else self.np_random.integers(2)
        return int(toss), float(action == toss), False, False, {}

    def clone_state(self):
        return copy.deepcopy(self.table), self.np_random, self.np_random.bit_generator.state

    def restore_state(self, state):
        self.table = copy.deepcopy(state[0])
        if self.keeps == "reference":
            self.np_random = state[1]
        else:
            self.np_random.bit_generator.state = state[2]


class CopiedCoin(Coin):
    """Saves all its attributes. Unless `deeply`, the copy shares their contents. Its reward is an array."""

    def __init__(self, keeps, deeply=True):
        self.keeps, self.action_space, self.copied = keeps, spaces.Discrete(2, seed=1), deeply
        self.dice = {"tosses": [np.random.default_rng(1)]}

    def step(self, action):
        toss = self.action_space.sample() if self.keeps == "space" else self.dice["tosses"][0].integers(2)
        return int(toss), np.float32([action == toss]), False, False, {}

    def clone_state(self):
        return (copy.deepcopy if self.copied else dict)(vars(self))

    def restore_state(self, state):
        vars(self).update(copy.deepcopy(state) if self.copied else state)


class Careless(gymnasium.Env):
    """A walk towards a goal, whose state is saved with one mistake."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-1000, 1000, (1,))

    def __init__(self, mistake):
        self.mistake = mistake

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = np.zeros(1, np.float32), self.np_random.normal()
        return self.place.copy(), {}

    def step(self, action):
        self.place += action + (np.random.normal() if self.mistake == "none" else 0)
        luck = np.random.default_rng().random() if self.mistake == "entropy" else 0
        return self.place.copy(), luck - abs(self.place[0] - self.goal), False, False, {}

    def clone_state(self):
        return self.place if self.mistake == "shares on saving" else self.place.copy(), self.goal

    def restore_state(self, state):
        self.place = state[0] if self.mistake == "shares on restoring" else state[0].copy()
        self.goal = self.goal if self.mistake == "forgets" else state[1]


class Drifting(gymnasium.RewardWrapper):
    steps = 0

    def reward(self, reward):
        self.steps += 1
        return reward + self.steps
