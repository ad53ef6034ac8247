"""Which share of a run's training time goes into the statistics and the checks?

They are timed inside one run, because two runs differ by more than the cost.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.common import ROOT, print_table
from kuberl.local.run import local_launch
from kuberl_api.manifest import load_manifest
from kuberl_trainer.diagnostics.diagnosis import Diagnosis
from kuberl_trainer.roles.trainer import train
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.training.hooks.base import Run
from kuberl_trainer.training.monitor import Monitor

STEPS = {"smallest": 200_000, "cartpole": 100_000, "vectorized": 2_000_000, "dqn": 20_000, "sac": 2000, "pong": 6000}


def share(example: str, steps: int) -> float:
    file, untimed, spent = ROOT / f"examples/{example}.yaml", Diagnosis.add_update, []

    def timed(*arguments: object) -> None:
        start = time.perf_counter()
        untimed(*arguments)
        spent.append(time.perf_counter() - start)

    Diagnosis.add_update = timed
    with tempfile.TemporaryDirectory() as out:
        experiment = load_manifest(file, [f"spec.stop.steps={steps}", "spec.evaluation={episodes: 1}"])
        result = train(local_launch(experiment, file, FolderStore(Path(out))), Monitor(Run(example, out)))
    Diagnosis.add_update = untimed
    return sum(spent) / sum(result.phase_seconds[phase] for phase in ("collect", "learn", "hooks"))


if __name__ == "__main__":
    print_table(
        ["Example", "Share of the time"], [[name, f"{share(name, steps):.2%}"] for name, steps in STEPS.items()]
    )
