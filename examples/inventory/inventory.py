"""A shop orders pallets each morning. Deliveries take days, and customers who find the shelf empty do not return."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from kuberl import Filter

PALLET = 10  # Units.
MOST_PALLETS = 10
CAPACITY = 150  # Of the stock and all open orders together.
MEAN_DEMAND = (8, 8, 10, 12, 20, 28, 4)  # Monday to Sunday.
HOLDING_COST, LOST_SALE_COST, DELIVERY_COST = 0.1, 2.0, 12.0


class Inventory(gymnasium.Env):
    """The action is the number of pallets to order, and the reward is minus the day's costs."""

    def __init__(self, lead_days: int = 2) -> None:
        self.lead_days = lead_days
        self.action_space = spaces.Discrete(MOST_PALLETS + 1)
        self.observation_space = spaces.Dict(
            stock=spaces.Box(0, CAPACITY, (1,)),
            on_order=spaces.Box(0, CAPACITY, (lead_days,)),  # The next delivery first.
            weekday=spaces.Discrete(7),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.stock, self.on_order, self.weekday = 40, [0] * self.lead_days, int(self.np_random.integers(7))
        self.demanded = self.sold = 0
        return self.observe(), {}

    def action_masks(self) -> np.ndarray:
        """An order must fit the warehouse."""
        return np.arange(MOST_PALLETS + 1) * PALLET <= CAPACITY - self.stock - sum(self.on_order)

    def step(self, action: int) -> tuple[dict, float, bool, bool, dict]:
        if not self.action_masks()[action]:
            raise ValueError(f"{action} more pallets do not fit the warehouse")
        self.on_order.append(action * PALLET)
        self.stock += self.on_order.pop(0)
        demand = self.np_random.poisson(MEAN_DEMAND[self.weekday])
        sold = min(demand, self.stock)
        self.stock, self.weekday = self.stock - sold, (self.weekday + 1) % 7
        self.demanded, self.sold = self.demanded + demand, self.sold + sold
        cost = HOLDING_COST * self.stock + LOST_SALE_COST * (demand - sold) + DELIVERY_COST * (action > 0)
        return self.observe(), -cost, False, False, {"fill_rate": self.sold / max(1, self.demanded)}

    def observe(self) -> dict:
        return {"stock": np.float32([self.stock]), "on_order": np.float32(self.on_order), "weekday": self.weekday}


class AddPosition(Filter):
    """Adds what planners look at first: the stock and all open orders together."""

    def output_space(self, space: spaces.Space) -> spaces.Space:
        if not isinstance(space, spaces.Dict) or not {"stock", "on_order"} <= space.keys():
            raise ValueError("it needs a Dict with stock and on_order")
        return spaces.Dict({**space, "position": space["stock"]})

    def __call__(self, value: dict) -> dict:
        return {**value, "position": value["stock"] + value["on_order"].sum()}
