"""Steps per second beside Stable-Baselines3, with the same settings. Usage: speed.py [PPO|DQN|SAC]...

The peer is installed into benchmarks/.peers on the first run. Run it on an idle machine.
"""

import contextlib
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import psutil
from common import print_table, spread, trained

HERE = Path(__file__).parent
PEER_PYTHON = HERE / ".peers/bin/python"
ROUNDS = 3


class Work(NamedTuple):
    manifest: str
    # Each side takes about as long over its steps as the other.
    our_steps: int
    peer_steps: int


WORK = {
    "PPO": Work("examples/smallest.yaml", 204_800, 20_480),
    "DQN": Work("examples/dqn.yaml", 20_480, 5120),
    "SAC": Work("examples/sac.yaml", 1280, 512),
}


def install_peers() -> None:
    if not PEER_PYTHON.exists():
        subprocess.check_call([sys.executable, "-m", "venv", HERE / ".peers"])
    subprocess.check_call([PEER_PYTHON, "-m", "pip", "install", "--quiet", "-r", HERE / "peers/requirements.txt"])


class WorkerWatch:
    def __init__(self) -> None:
        self.peak_bytes, self.saw_tensorflow = 0, False

    def __call__(self, pid: int) -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(pid).children():
                if child.cmdline()[-1:] == ["worker"]:
                    self.peak_bytes = max(self.peak_bytes, child.memory_info().rss)
                    self.saw_tensorflow |= any("tensorflow" in mapped.path for mapped in child.memory_maps())


def compare(agent: str) -> list[list[str]]:
    work, speeds = WORK[agent], defaultdict(list)
    for _ in range(ROUNDS):
        for threads in ("1", "2"):
            printed = subprocess.check_output(
                [PEER_PYTHON, HERE / "peers/sb3.py", agent, str(work.peer_steps), threads]
            )
            speeds[f"Stable-Baselines3, {threads} thread{'s' * (threads != '1')}"].append(float(printed))
        for mode in ("Sync", "Pipelined") if agent == "PPO" else ("Sync",):
            settings = (f"rollouts.mode={mode}", f"stop.steps={work.our_steps}", "evaluation={episodes: 1}")
            with trained(work.manifest, *settings) as run:
                speeds[f"KubeRL, {mode}"].append(run.result["stepsPerSecond"])
    peer = max(statistics.median(values) for name, values in speeds.items() if not name.startswith("KubeRL"))
    return [[agent, name, spread(values), f"{statistics.median(values) / peer:.1f}"] for name, values in speeds.items()]


def main(*agents: str) -> None:
    install_peers()
    rows = [row for agent in agents or WORK for row in compare(agent)]
    print_table(["Agent", "Library", "Steps per second: median (range)", "Times the peer's best"], rows)
    watch = WorkerWatch()
    with trained(WORK["PPO"].manifest, watch=watch):
        loaded = "loaded" if watch.saw_tensorflow else "not loaded"
        print(f"\nA worker's peak resident memory: {watch.peak_bytes / 1e6:.0f} MB. TensorFlow: {loaded}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
