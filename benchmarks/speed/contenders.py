"""The libraries, and the ways in which each can use the cores."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import ROOT, run_command
from benchmarks.speed.lines import Line
from benchmarks.speed.meter import Metered, meter
from kuberl_trainer.cpus import cpu_limit
from kuberl_trainer.run_folder.history import Row, read_history
from kuberl_trainer.stores.folder import FolderStore

PEERS = ROOT / "benchmarks/peers"
BASELINES = ("Stable-Baselines3", "SBX")  # With any processes at all, these start one for each environment.
PEER_PYTHON = ROOT / "benchmarks/.peers/bin/python"


def install_peers() -> None:
    if not PEER_PYTHON.exists():
        subprocess.check_call([sys.executable, "-m", "venv", PEER_PYTHON.parents[1]])
    install, lock = [PEER_PYTHON, "-m", "pip", "install", "-qq"], PEERS / "requirements.txt"
    subprocess.check_call([*install, "--constraint", lock, "torch"])  # What it needs depends on its build.
    # Without dependencies, because RLlib asks for an older Gymnasium than the one that all are to share.
    subprocess.check_call([*install, "--no-deps", "--requirement", lock])


def run_kuberl(manifest: str, settings: Sequence[str], family_too: bool = True) -> tuple[Metered, list[Row], dict]:
    with tempfile.TemporaryDirectory() as folder:
        metered = meter(run_command(manifest, folder, settings), family_too=family_too)
        return metered, read_history(FolderStore(Path(folder))), json.loads(Path(folder, "result.json").read_text())


@dataclass(frozen=True)
class Contender:
    library: str
    processes: int  # That step environments beside the learner's.
    threads: int = 0  # Of a peer's learner.
    mode: str = ""  # KubeRL's.

    @property
    def name(self) -> str:
        return f"{self.library}, {self.mode}" if self.mode else self.library

    def steps(self, line: Line, trial: bool = False) -> int:
        lags = self.library in line.laggards
        part = 1 if self.mode else (8 if trial else 1) * (5 if lags and (trial or not line.to_the_end) else 1)
        return max(2 * line.settled, line.steps // part)

    def run(self, line: Line, steps: int, seed: int) -> dict[str, float]:
        if self.mode:
            return self._run_ours(line, steps, seed)
        with tempfile.TemporaryDirectory() as scratch:
            return self._run_peer(line, steps, seed, Path(scratch))

    def _run_ours(self, line: Line, steps: int, seed: int) -> dict[str, float]:
        workers = f"workers={{replicas: {self.processes}, envsPerWorker: {line.environments // self.processes}}}"
        settings = (*line.overrides(steps), workers, f"rollouts.mode={self.mode}", f"seed={seed}")
        metered, history, result = run_kuberl(line.manifest, settings)
        figures = metered.figures([(row["time"], row["steps"]) for row in history], line.settled)
        return figures | ({"return": result["evaluationReturn"]} if line.to_the_end else {})

    def _run_peer(self, line: Line, steps: int, seed: int, folder: Path) -> dict[str, float]:
        own = {"library": self.library, "processes": self.processes, "threads": self.threads}
        work = json.dumps(line.for_peers(steps) | own | {"seed": seed, "folder": str(folder)})
        script = PEERS / ("rllib.py" if self.library == "RLlib" else "baselines.py")
        variables = {"RAY_USAGE_STATS_ENABLED": "0", "OMP_NUM_THREADS": str(self.threads), "HOME": str(folder)}
        metered = meter([PEER_PYTHON, script, work], variables)
        told = json.loads((folder / "told.json").read_text())
        return metered.figures(told.pop("marks"), line.settled) | told


def candidates(line: Line) -> list[list[Contender]]:
    """For each contender, its ways of using the cores."""
    cores = cpu_limit()
    several = max(count for count in range(1, cores + 1) if line.environments % count == 0)
    ours = [[Contender("KubeRL", count, mode=mode) for count in sorted({1, several})] for mode in line.targets]
    ways = sorted({(0, 1), (0, cores), (several, cores)})
    beside_runners = cores if line.spec().environment.atari else 1
    return [
        *ours,
        *([Contender(library, *way) for way in ways] for library in BASELINES),
        [Contender("RLlib", *way) for way in sorted({(0, 1), (0, cores), (several, beside_runners)})],
    ]
