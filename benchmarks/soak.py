"""Do memory, threads and file descriptors stay flat while workers come and go? Usage: [MINUTES], by default 30.

PPO and DQN train side by side. Every few seconds a worker of one of them is killed, asked to end, or frozen until its
trainer has given up on it. It writes benchmarks/results/soak.json, and exits with 1 if a trainer grew or slowed.
"""

import contextlib
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import psutil
import yaml

from benchmarks.common import print_table, run_command, write_results
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from tests.cluster.manifests import experiment
from tests.support import slow_cart_pole

AGENTS = {"ppo": {}, "dqn": {"replayRatio": 0.25, "replay": {"capacity": 10_000, "checkpoint": True}}}
SIGNALS = [signal.SIGKILL, signal.SIGTERM] * 3 + [signal.SIGSTOP]
SECONDS_BETWEEN_FAULTS, FROZEN_SECONDS, SPANS = 4, 15, 6
# From the second span to the last. The first holds the start, and the filling of the replay.
MOST_GROWTH = {"MB": 10, "Threads": 2, "File descriptors": 2}


def start(agent: str, folder: Path) -> psutil.Popen:
    folder.mkdir()
    (folder / "slow.py").write_text(Path(slow_cart_pole.__file__).read_text())
    spec = {
        "environment": {"entryPoint": "slow:SlowCartPole"},
        "agent": {agent: AGENTS[agent] | {"stepsPerUpdate": 256}},
        "network": {"hidden": [64, 64]},
        "workers": {"replicas": 3, "envsPerWorker": 2},
        "evaluation": {"episodes": 1, "every": {"seconds": 10}},
        "checkpoints": {"every": {"seconds": 5}},
        "stop": {"steps": 10**9},
    }
    (folder / "experiment.yaml").write_text(yaml.safe_dump(experiment(agent, **spec)))
    command = run_command(str(folder / "experiment.yaml"), f"{folder}-run", ())
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def disturb(trainers: list[psutil.Popen], minutes: float) -> tuple[list[list[tuple[float, ...]]], int]:
    """Gives each trainer's samples, and the number of faults."""
    random, end = Random(0), time.monotonic() + 60 * minutes
    samples, faults, frozen = [[] for _ in trainers], 0, {}
    while time.monotonic() < end:
        time.sleep(SECONDS_BETWEEN_FAULTS)
        for trainer, own in zip(trainers, samples, strict=True):
            memory = trainer.memory_info()  # Without mapped files, whose eviction would hide a leak.
            own.append(((memory.rss - memory.shared) / 1e6, trainer.num_threads(), trainer.num_fds()))
        with contextlib.suppress(psutil.NoSuchProcess):
            for worker in [worker for worker, until in frozen.items() if until < time.monotonic()]:
                del frozen[worker]
                worker.resume()
            children = random.choice(trainers).children()
            if workers := [child for child in children if child.cmdline()[-1:] == ["worker"] and child not in frozen]:
                worker, how = (
                    random.choice(workers),
                    random.choice(SIGNALS),
                )
                worker.send_signal(how)
                faults += 1
                if how == signal.SIGSTOP:
                    frozen[worker] = time.monotonic() + FROZEN_SECONDS
    return samples, faults


def main(minutes: float = 30) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.ExitStack() as running:
            trainers = [running.enter_context(start(agent, Path(scratch, agent))) for agent in AGENTS]
            for trainer in trainers:
                running.callback(trainer.terminate)
            began = time.time()
            samples, faults = disturb(trainers, minutes)
        histories = [read_history(FolderStore(Path(scratch, f"{agent}-run"))) for agent in AGENTS]

    results, rows = {"minutes": minutes, "faults": faults}, []
    holds = faults >= 0.5 * 60 * minutes / SECONDS_BETWEEN_FAULTS
    for agent, own, history in zip(AGENTS, samples, histories, strict=True):
        figures, size = {}, len(own) // SPANS
        for (what, most), values in zip(MOST_GROWTH.items(), zip(*own, strict=True), strict=True):
            figures[what] = medians = [statistics.median(values[span * size :][:size]) for span in range(SPANS)]
            holds &= medians[-1] - medians[1] <= most
        spans = Counter(int((row["time"] - began) * SPANS / (60 * minutes)) for row in history)
        figures["Thousands of steps"] = work = [spans[span] for span in range(SPANS)]  # A row stands for a thousand.
        holds &= min(work) > max(work) / 2
        results[agent] = figures
        rows += [[agent.upper(), what, *(f"{value:.0f}" for value in values)] for what, values in figures.items()]
    write_results("soak", results)
    print_table([f"{faults} faults", "", *(f"To minute {(n + 1) * minutes / SPANS:g}" for n in range(SPANS))], rows)
    sys.exit(not holds)


main(*map(float, sys.argv[1:]))
