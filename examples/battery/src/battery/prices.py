"""The price history, split by time into a period for training and a later one for testing."""

import functools
from pathlib import Path

import numpy as np

# A path from this file works wherever the code runs, whatever the working folder is.
PRICES = Path(__file__).parents[2] / "data" / "prices.csv"
TRAINING_HOURS = 8 * 365 * 24


@functools.cache  # All the environments of a process share one copy.
def load_prices(period: str) -> np.ndarray:
    """Euros per MWh, with a row for each hour and a column for each grid node."""
    prices = np.loadtxt(PRICES, dtype=np.float32, delimiter=",", skiprows=1)
    return {"train": prices[:TRAINING_HOURS], "test": prices[TRAINING_HOURS:]}[period]
