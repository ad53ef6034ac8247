"""Do memory, threads and file descriptors stay flat while workers come and go? Usage: [MINUTES], by default 30.

PPO and DQN train side by side. Every few seconds a worker of one of them is killed, asked to end, or frozen until its
trainer has given up on it. It exits with 1 if a trainer grew.
"""

import contextlib
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import psutil
import yaml

from benchmarks.common import print_table, run_command
from kuberl_trainer.run_folder.attempts import read_result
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
    rows, grew = [], False
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:
        trainers = [running.enter_context(start(agent, Path(scratch, agent))) for agent in AGENTS]
        for trainer in trainers:
            running.callback(trainer.terminate)
        samples, faults = disturb(trainers, minutes)
        running.close()
        for agent, own in zip(AGENTS, samples, strict=True):
            result, size = read_result(FolderStore(Path(scratch, f"{agent}-run"))), len(own) // SPANS
            print(f"{agent}: {result.steps:,} steps, {result.phase}, best evaluation {result.best_evaluation_return}")
            for (what, most), values in zip(MOST_GROWTH.items(), zip(*own, strict=True), strict=True):
                medians = [statistics.median(values[span * size :][:size]) for span in range(SPANS)]
                grew |= medians[-1] - medians[1] > most or result.phase != "Suspended"
                rows.append([agent.upper(), what, *(f"{median:.0f}" for median in medians)])
    print_table([f"{faults} faults", "", *(f"To minute {(n + 1) * minutes / SPANS:g}" for n in range(SPANS))], rows)
    sys.exit(grew)


main(*map(float, sys.argv[1:]))
