"""A rule that shops use, to compare the trained policy with."""

import numpy as np
from inventory import PALLET


def order_up_to(observation: dict, action_mask: np.ndarray, reorder_at: int = 40, target: int = 100) -> int:
    """When the stock and the open orders fall to `reorder_at` units, orders enough pallets to reach `target`."""
    position = observation["stock"][0] + observation["on_order"].sum()
    wanted = int((target - position) // PALLET) if position <= reorder_at else 0
    return min(wanted, np.flatnonzero(action_mask).max())
