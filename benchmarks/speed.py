"""PPO on CartPole beside Stable-Baselines3: 8 environments, 2048 steps an update, minibatch 64, 10 epochs, 64-64.

The peer is installed into benchmarks/.peers on the first run. Run it on an idle machine.
"""

import contextlib
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import psutil
from common import print_table, spread, trained

HERE = Path(__file__).parent
PEER_PYTHON = HERE / ".peers/bin/python"
ROUNDS = 3
STEPS = 102_400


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


def main() -> None:
    install_peers()
    speeds: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for threads in ("1", "2"):
            printed = subprocess.check_output([PEER_PYTHON, HERE / "peers/sb3_ppo.py", str(STEPS // 2), threads])
            speeds[f"Stable-Baselines3, {threads} thread{'s' * (threads != '1')}"].append(float(printed))
        for mode in ("Sync", "Pipelined"):
            with trained("examples/smallest.yaml", f"rollouts.mode={mode}", f"stop.steps={3 * STEPS}") as run:
                speeds[f"KubeRL, {mode}"].append(run.result["stepsPerSecond"])
    peer = max(statistics.median(values) for name, values in speeds.items() if not name.startswith("KubeRL"))
    rows = [[name, spread(values), f"{statistics.median(values) / peer:.1f}"] for name, values in speeds.items()]
    print_table(["", "Steps per second: median (range)", "Times the peer's best"], rows)

    watch = WorkerWatch()
    with trained("examples/smallest.yaml", f"stop.steps={3 * STEPS}", watch=watch):
        loaded = "loaded" if watch.saw_tensorflow else "not loaded"
        print(f"\nA worker's peak resident memory: {watch.peak_bytes / 1e6:.0f} MB. TensorFlow: {loaded}.")


if __name__ == "__main__":
    main()
