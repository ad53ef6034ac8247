"""What a checkpoint every 5 seconds costs, in Pipelined mode, where no core is idle. Run it on an idle machine.

A cost of a few percent would drown in the noise between runs, so a hundred times as many are also measured.
"""

import statistics
from collections import defaultdict

from common import print_table, spread, trained

ROUNDS = 5
NEVER = 1e6
SETTINGS = ("rollouts.mode=Pipelined", "stop.steps=1500000", f"evaluation.every.seconds={NEVER}")


def main() -> None:
    speeds: dict[float, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for seconds in (NEVER, 5, 0.05):
            with trained("examples/smallest.yaml", *SETTINGS, f"checkpoints.every.seconds={seconds}") as run:
                speeds[seconds].append(run.result["stepsPerSecond"])
    rows = []
    for seconds, values in speeds.items():
        cost = 1 - statistics.median(values) / statistics.median(speeds[NEVER])
        rows.append(["Only at the end" if seconds == NEVER else f"Every {seconds} s", spread(values), f"{cost:.1%}"])
    print_table(["Checkpoints", "Steps per second: median (range)", "Cost"], rows)


if __name__ == "__main__":
    main()
