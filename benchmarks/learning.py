"""Does it learn? Trains examples with three seeds each. Usage: learning.py [WORD], for the rows that hold WORD."""

import statistics
import sys
from typing import NamedTuple

from common import evaluate, print_table, trained


class Task(NamedTuple):
    name: str
    manifest: str
    target: object
    settings: tuple[str, ...] = ()
    checkpoint: str = "latest"


DENSE = ("network.recurrent=null",)
# Where a limit is set here, it is a whole number of updates, so that the run stays within the round figure.
TASKS = [
    Task("PPO CartPole, the zoo's settings", "cartpole", 475, ("stop.steps=99840",)),
    Task("PPO CartPole, the defaults", "smallest", 400),
    Task("PPO Pendulum", "pendulum", -250),
    Task("DQN CartPole, best checkpoint", "dqn", 475, ("stop.steps=49920",), "best"),
    Task("Rainbow CartPole, best checkpoint", "rainbow", 475, ("stop.steps=49984",), "best"),
    Task("IMPALA CartPole, Async", "impala", 475, ("stop.steps=499968",)),
    Task("Recall, PPO with LSTM", "memory/ppo", 1),
    Task("Recall, PPO without", "memory/ppo", "chance is 0", DENSE),
    Task("Recall, DQN with LSTM", "memory/dqn", 1),
    Task("Recall, DQN without", "memory/dqn", "chance is 0", DENSE),
    Task("SAC Pendulum", "sac", -200),
    Task("TD3 Pendulum", "td3", -200),
]


def main(word: str = "") -> None:
    rows = []
    for task in (task for task in TASKS if word in task.name):
        returns = []
        for seed in range(3):
            with trained(f"examples/{task.manifest}.yaml", f"seed={seed}", *task.settings) as run:
                returns.append(evaluate(run.folder, f"--checkpoint={task.checkpoint}"))
                print(task.name, seed, returns[-1], file=sys.stderr)
        by_seed = ", ".join(f"{value:.4g}" for value in returns)
        rows.append([task.name, f"{run.result['steps']:,}", task.target, f"{statistics.median(returns):.4g}", by_seed])
    print_table(["Task", "Steps", "Target", "Median", "Seeds 0, 1, 2"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
