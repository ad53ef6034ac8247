"""The libraries, and the ways in which each can use the cores."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.common import ROOT, run_command
from benchmarks.speed.lines import Line
from benchmarks.speed.meter import Metered, meter
from kuberl_trainer.run_folder.history import Row, read_history
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system.cpus import cpu_limit

PEERS = ROOT / "benchmarks/peers"
BASELINES = ("Stable-Baselines3", "SBX")  # With any processes at all, these start one for each environment.
SCRIPTS = {"RLlib": "rllib.py", "rejax": "jax_only.py", "rl-tools": "rl_tools.py"}
PEER_PYTHON = ROOT / "benchmarks/.peers/bin/python"


def install_peers() -> None:
    if not PEER_PYTHON.exists():
        subprocess.check_call([sys.executable, "-m", "venv", PEER_PYTHON.parents[1]])
    install, lock = [PEER_PYTHON, "-m", "pip", "install", "-qq"], PEERS / "requirements.txt"
    subprocess.check_call([*install, "--constraint", lock, "torch"])  # What it needs depends on its build.
    # Without dependencies, because RLlib asks for an older Gymnasium than the one that all are to share.
    subprocess.check_call([*install, "--no-deps", "--requirement", lock])


def run_kuberl(manifest: str, settings: Sequence[str], family_too: bool = True) -> tuple[Metered, list[Row], dict]:
    """The compilation cache is on, as by default. So a whole command is timed as a user's second run would be."""
    with tempfile.TemporaryDirectory() as folder:
        metered = meter(run_command(manifest, folder, settings), family_too=family_too)
        return metered, read_history(FolderStore(Path(folder))), json.loads(Path(folder, "result.json").read_text())


@dataclass(frozen=True)
class KubeRL:
    mode: str
    processes: int

    library = "KubeRL"

    @property
    def name(self) -> str:
        return f"KubeRL, {self.mode}"

    def cores(self, line: Line) -> str:
        return str(self.processes)

    def steps(self, line: Line, trial: bool = False) -> int:
        return line.steps

    def run(self, line: Line, steps: int, seed: int) -> dict[str, float]:
        workers = f"workers={{replicas: {self.processes}, envsPerWorker: {line.environments // self.processes}}}"
        settings = (*line.overrides(steps), workers, f"rollouts.mode={self.mode}", f"seed={seed}")
        metered, history, result = run_kuberl(line.manifest, settings)
        figures = metered.figures([(row["time"], row["steps"]) for row in history], line.settled)
        return figures | ({"return": result["evaluationReturn"]} if line.to_the_end else {})


@dataclass(frozen=True)
class Peer:
    library: str
    processes: int  # That step environments beside the learner's.
    threads: int  # The learner's.
    precision: str = "float32"

    @property
    def name(self) -> str:
        return self.library

    def cores(self, line: Line) -> str:
        processes = line.environments if self.processes and self.library in BASELINES else self.processes
        return f"{processes}, {self.threads}" + (", bfloat16" if self.precision == "bfloat16" else "")

    def steps(self, line: Line, trial: bool = False) -> int:
        lags = self.library in line.laggards
        part = (8 if trial else 1) * (5 if lags and (trial or not line.to_the_end) else 1)
        return max(2 * line.settled, line.steps // part)

    def run(self, line: Line, steps: int, seed: int) -> dict[str, float]:
        script = PEERS / SCRIPTS.get(self.library, "baselines.py")
        with tempfile.TemporaryDirectory() as folder:
            work = json.dumps(line.for_peers(steps) | asdict(self) | {"seed": seed, "folder": folder})
            variables = {"RAY_USAGE_STATS_ENABLED": "0", "HOME": folder}
            variables |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self.threads))
            metered = meter([PEER_PYTHON, script, work], variables)
            told = json.loads(Path(folder, "told.json").read_text())
        return metered.figures(told.pop("marks"), line.settled) | told


Contender = KubeRL | Peer


def stored_way(entry: dict) -> Contender:
    return (KubeRL if "mode" in entry["way"] else Peer)(**entry["way"])


def candidates(line: Line) -> list[list[Contender]]:
    """For each contender, its ways of using the cores."""
    cores = cpu_limit()
    several = max(count for count in range(1, cores + 1) if line.environments % count == 0)
    ours = [[KubeRL(mode, count) for count in sorted({1, several})] for mode in line.targets]
    ways = sorted({(0, 1), (0, cores), (several, cores)})
    beside_runners = cores if line.spec().environment.atari else 1
    precisions = ("float32", "bfloat16") if line.is_in_bfloat16 else ("float32",)
    peers = [
        *([Peer(library, *way, precision) for way in ways for precision in precisions] for library in BASELINES),
        [Peer("RLlib", *way) for way in sorted({(0, 1), (0, cores), (several, beside_runners)})],
        *([Peer(library, 0, threads) for threads in sorted({1, cores})] for library in ("rejax", "rl-tools")),
    ]
    return ours + [ways for ways in peers if ways[0].library in (*line.peers, *line.specialists)]
