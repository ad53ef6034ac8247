"""Writes data/prices.csv: ten years of made-up hourly electricity prices, with a column for each of 76 grid nodes."""

from pathlib import Path

import numpy as np

HOURS, NODES = 10 * 365 * 24, 76


def make_prices() -> np.ndarray:
    random = np.random.default_rng(0)
    hour = np.arange(HOURS)[:, None] % 24

    def peak(at: int, width: float) -> np.ndarray:
        return np.exp(-(((hour - at) / width) ** 2))

    sunshine = random.uniform(0, 1, (HOURS // 24, NODES)).repeat(24, axis=0)
    daily = 50 - 14 * peak(3, 3) + 18 * peak(8, 1.5) - 35 * sunshine * peak(13, 2.5) + 35 * peak(19, 2)
    weather = random.normal(0, 3, (HOURS, NODES))
    for row in range(1, HOURS):
        weather[row] += 0.9 * weather[row - 1]
    spikes = random.exponential(80, (HOURS, NODES)) * (random.random((HOURS, NODES)) < 0.01)
    return daily + weather + spikes


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "data" / "prices.csv"
    path.parent.mkdir(exist_ok=True)
    header = ",".join(f"node_{number}" for number in range(NODES))
    np.savetxt(path, make_prices(), fmt="%.2f", delimiter=",", header=header, comments="")
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.0f} MB)")
