"""One week of trading with a 4 MWh battery, which buys or sells 1 MWh an hour. The reward is the profit in euros."""

import gymnasium
import numpy as np

from battery.prices import load_prices

SELL, HOLD, BUY = range(3)
CAPACITY, EFFICIENCY, WEEK = 4, 0.9, 7 * 24


class Battery(gymnasium.Env):
    def __init__(self, period="train"):
        self.prices = load_prices(period)
        # The price, the mean price of the last day, the charge, and the time of day as a point on a circle.
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (5,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        """The option `wear` is what each MWh that is sold costs in battery life, in euros."""
        super().reset(seed=seed)
        self.wear = (options or {}).get("wear", 0)
        hours, nodes = self.prices.shape
        self.node_prices = self.prices[:, self.np_random.integers(nodes)]
        self.hour = 24 * int(self.np_random.integers(1, (hours - WEEK) // 24))
        self.last_hour, self.charge = self.hour + WEEK, 0
        return self._observation(), {}

    def step(self, action):
        price, profit = float(self.node_prices[self.hour]), 0.0
        if action == BUY and self.charge < CAPACITY:
            self.charge, profit = self.charge + 1, -price
        elif action == SELL and self.charge > 0:
            self.charge, profit = self.charge - 1, EFFICIENCY * price - self.wear
        self.hour += 1
        return self._observation(), profit, False, self.hour == self.last_hour, {}

    def _observation(self):
        angle = 2 * np.pi * (self.hour % 24) / 24
        last_day = self.node_prices[self.hour - 24 : self.hour].mean()
        return np.array([self.node_prices[self.hour], last_day, self.charge, np.sin(angle), np.cos(angle)], np.float32)
