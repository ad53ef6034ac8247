"""What a checkpoint every 5 seconds costs, in Pipelined mode, where no core is idle. Run it on an idle machine.

Whole runs differ by more than that cost. So within one run, the second that starts with each checkpoint is compared
with the second before it.
"""

import statistics

import numpy as np

from benchmarks.common import print_table, trained
from kuberl_trainer.run_folder.checkpoints import MANIFEST, list_checkpoints
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore

PERIOD, WINDOW = 5, 1.0
SETTINGS = (
    "rollouts.mode=Pipelined",
    "stop.steps=6000000",
    "evaluation.every.seconds=1e6",
    f"checkpoints={{every: {{seconds: {PERIOD}}}, keep: 1000}}",
)


def main() -> None:
    with trained("examples/smallest.yaml", *SETTINGS) as run:
        store = FolderStore(run.folder)
        seconds, steps, times = ([row[name] for row in read_history(store)] for name in ("seconds", "steps", "time"))
        costs, delays = [], []
        for checkpoint in list_checkpoints(store):
            start = checkpoint.progress.seconds
            if start + WINDOW < seconds[-1]:
                before, after = np.diff(np.interp([start - WINDOW, start, start + WINDOW], seconds, steps))
                costs.append((before - after) / (PERIOD * run.result["stepsPerSecond"]))
                delays.append(
                    (run.folder / checkpoint.key(MANIFEST)).stat().st_mtime - np.interp(start, seconds, times)
                )
    cost = f"{statistics.fmean(costs):.1%} ± {2 * statistics.stdev(costs) / len(costs) ** 0.5:.1%}"
    row = [len(costs), f"{run.result['stepsPerSecond']:,.0f}", cost, f"{max(delays):.2f} s"]
    print_table(["Checkpoints", "Steps per second", "Cost ± 2 standard errors", "The longest write"], [row])


if __name__ == "__main__":
    main()
