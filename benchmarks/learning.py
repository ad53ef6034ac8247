"""Does it learn? Trains examples with three seeds each. Usage: learning.py [WORD], for the rows that hold WORD."""

import statistics
import sys
from typing import NamedTuple

from common import evaluate, print_table, trained


class Task(NamedTuple):
    name: str
    manifest: str
    target: float
    settings: tuple[str, ...] = ()


TASKS = [
    # Whole updates, so that the runs stay within 100,000 steps.
    Task("PPO CartPole, the zoo's settings", "examples/cartpole.yaml", 475, ("stop.steps=99840",)),
    Task("PPO CartPole, the defaults", "examples/smallest.yaml", 400),
    Task("PPO Pendulum", "examples/pendulum.yaml", -250),
]


def main(word: str = "") -> None:
    rows = []
    for task in (task for task in TASKS if word in task.name):
        own, fresh, seconds = [], [], []
        for seed in range(3):
            with trained(task.manifest, f"seed={seed}", *task.settings) as run:
                own.append(run.result["evaluationReturn"])
                fresh.append(evaluate(run.folder))
                seconds.append(run.command_seconds)
                print(task.name, seed, own[-1], fresh[-1], file=sys.stderr)
        returns = [", ".join(f"{value:.4g}" for value in values) for values in (own, fresh)]
        rows.append([task.name, f"{run.result['steps']:,}", task.target, *returns, f"{statistics.median(seconds):.0f}"])
    print_table(["Task", "Steps", "Target", "evaluationReturn", "100 fresh episodes", "Command, s"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
