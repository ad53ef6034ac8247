"""Does it learn? Trains examples with several seeds each, and writes benchmarks/results/learning.json.

Usage: [WORD], for the rows that hold WORD.
"""

import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from benchmarks.common import FRESH_EPISODES, evaluate, print_table, read_results, trained, write_results
from benchmarks.speed.contenders import Peer, install_peers
from benchmarks.speed.lines import LINES
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system.cpus import SHARE_VARIABLE, cpu_limit
from kuberl_trainer.system.devices import processor_has_bfloat16

CURVE_POINTS = 40
PEER_STEPS = 49_920


class Task(NamedTuple):
    name: str
    manifest: str
    # rl-baselines3-zoo's score for these settings, or else what we ask of it.
    score: float | str
    settings: tuple[str, ...] = ()
    checkpoint: str = "latest"
    seeds: int = 3
    peer: str = ""  # The library that trains it in KubeRL's place.


# Where a limit is set here, it is a whole number of updates, so that the run stays within the round figure.
PUBLISHED = [
    Task("PPO CartPole", "cartpole", 500, ("stop.steps=99840",)),
    Task("PPO LunarLander", "lunar-lander", 242, ("stop.steps=999424",)),
    Task("PPO Hopper", "hopper", 2410, ("stop.steps=999424",)),
    Task("DQN CartPole", "dqn", 500, ("stop.steps=49920",)),
    Task("DQN LunarLander", "lunar-lander-dqn", 154),
    Task("SAC Pendulum", "sac", -157),
    Task("TD3 Pendulum", "td3", -152),
]
DENSE = ("network.recurrent=null",)
OTHERS = [
    Task("DQN CartPole, more seeds", "dqn", 500, ("stop.steps=49920",), seeds=8),
    Task("The same in Stable-Baselines3", "dqn", 500, seeds=8, peer="Stable-Baselines3"),
    Task("PPO CartPole, the defaults", "smallest", 400),
    Task("PPO Pendulum", "pendulum", -250),
    Task("Rainbow CartPole, best checkpoint", "rainbow", 475, ("stop.steps=49984",), "best"),
    Task("IMPALA CartPole, Async", "impala", 475, ("stop.steps=499968",)),
    Task("Recall, PPO with LSTM", "memory/ppo", 1),
    Task("Recall, PPO without", "memory/ppo", "chance is 0", DENSE),
    Task("Recall, DQN with LSTM", "memory/dqn", 1),
    Task("Recall, DQN without", "memory/dqn", "chance is 0", DENSE),
]
if processor_has_bfloat16():
    OTHERS += [
        task._replace(name=f"{task.name}, bfloat16", settings=(*task.settings, "network.precision=bfloat16"))
        for task in PUBLISHED
        if task.name in ("SAC Pendulum", "DQN LunarLander", "PPO Hopper")
    ]


def train_peer(task: Task, seed: int) -> dict:
    line = replace(LINES[task.manifest], settings=(f"evaluation.episodes={FRESH_EPISODES}",), to_the_end=True)
    figures = {"steps": PEER_STEPS, "return": Peer(task.peer, 0, 1).run(line, PEER_STEPS, seed)["return"]}
    print(task.name, seed, figures, file=sys.stderr, flush=True)
    return figures


def train(task: Task, seed: int) -> dict:
    if task.peer:
        return train_peer(task, seed)
    with trained(f"examples/{task.manifest}.yaml", f"seed={seed}", *task.settings) as run:
        figures = {"steps": run.result["steps"], "return": evaluate(run.folder, f"--checkpoint={task.checkpoint}")}
        figures["warnings"] = run.first_warnings()
        print(task.name, seed, figures, file=sys.stderr, flush=True)
        if task not in PUBLISHED:
            return figures
        rows = [row for row in read_history(FolderStore(run.folder)) if "meanReturn" in row]
        kept = rows[:: -max(1, len(rows) // CURVE_POINTS)][::-1]
        return figures | {"curve": [(row["steps"], row["meanReturn"]) for row in kept]}


def table_row(task: Task, runs: list[dict]) -> list[object]:
    returns = [run["return"] for run in runs]
    by_seed = ", ".join(f"{value:.4g}" for value in returns)
    warnings = ", ".join(f"{name} (seed {seed})" for seed, run in enumerate(runs) for name in run.get("warnings", ()))
    return [task.name, f"{runs[0]['steps']:,}", task.score, f"{statistics.median(returns):.4g}", by_seed, warnings]


def main(word: str = "") -> None:
    results = read_results("learning")
    tasks = [task for task in PUBLISHED + OTHERS if word in task.name]
    if any(task.peer for task in tasks):
        install_peers()
    # Nothing is timed here, so runs may share the cores.
    os.environ[SHARE_VARIABLE] = str(cpu_limit())
    with ThreadPoolExecutor(cpu_limit()) as pool:
        for task, runs in [(task, [pool.submit(train, task, seed) for seed in range(task.seeds)]) for task in tasks]:
            results[task.name] = {"score": task.score, "runs": [run.result() for run in runs]}
            write_results("learning", results)
    for title, group in (("Published", PUBLISHED), ("Target", OTHERS)):
        rows = [table_row(task, results[task.name]["runs"]) for task in group if task.name in results]
        print_table(["Task", "Steps", title, "Median", "By seed, from 0", "Warnings"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
