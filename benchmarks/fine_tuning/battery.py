"""A battery that trades electricity for one day, an hour at a time."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

HOURS = 24
# The share of its capacity that the battery can charge or discharge in an hour, and the share that survives a sale.
POWER, EFFICIENCY = 0.5, 0.9
# Each price curve has a base price, and bumps as (hour, width in hours, height).
PRICES = {
    "evening": (4.0, [(3, 2.5, -2.0), (18, 3.0, 5.0)]),
    "solar": (6.0, [(7, 1.5, 5.0), (13, 2.0, -5.0), (20, 1.5, 5.0)]),
}

Floats = NDArray[np.float32]


class Battery(gymnasium.Env[Floats, Floats]):
    """It sees the time of day, the price and its charge. An action of 1 buys at full power, and -1 sells."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), np.float32)
    action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, prices: str) -> None:
        base, bumps = PRICES[prices]
        hours = np.arange(HOURS + 1)
        self._curve = base + sum(height * np.exp(-0.5 * ((hours - at) / width) ** 2) for at, width, height in bumps)
        self._clock = [(np.sin(angle), np.cos(angle)) for angle in 2 * np.pi * hours / HOURS]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._prices = (self._curve + self.np_random.normal(0, 0.2, HOURS + 1)).tolist()
        self._hour, self._charge = 0, 0.0
        return self._observe(), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        bought = min(max(POWER * float(action[0]), -self._charge), 1 - self._charge)
        reward = -bought * self._prices[self._hour] * (1 if bought > 0 else EFFICIENCY)
        self._charge += bought
        self._hour += 1
        return self._observe(), reward, self._hour == HOURS, False, {}

    def _observe(self) -> Floats:
        return np.array([*self._clock[self._hour], self._prices[self._hour], self._charge], np.float32)
