"""Does a curriculum solve a maze that PPO cannot solve directly, also when the run is killed in mid-stage?"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_table, run_command, trained
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore

MANIFEST, SEEDS = "examples/curriculum/maze.yaml", range(3)
KILL_AFTER = "Passed spec.curriculum[4]"


def outcome(folder: Path) -> str:
    solved = [row["steps"] for row in read_history(FolderStore(folder), "evaluation") if row["meanReturn"] == 1]
    final = json.loads((folder / "result.json").read_text())["evaluationReturn"]
    return f"{final:g}" + (f" (first at {solved[0]:,} steps)" if solved else "")


def undisturbed(*settings: str) -> str:
    with trained(MANIFEST, *settings) as run:
        return outcome(run.folder)


def killed(seed: int) -> str:
    with tempfile.TemporaryDirectory() as out:
        command = run_command(MANIFEST, out, [f"seed={seed}", "checkpoints.every.updates=1"])
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            next(line for line in process.stderr if KILL_AFTER in line)
            process.kill()
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        print(*re.findall(r"Resuming at \S+ steps|Passed \S+ at \S+", log)[:2], file=sys.stderr)
        return outcome(Path(out))


def main() -> None:
    rows = [
        ["Without a curriculum", *(undisturbed(f"seed={seed}", "curriculum=null") for seed in SEEDS)],
        ["With it", *(undisturbed(f"seed={seed}") for seed in SEEDS)],
        ["With it, killed halfway through the stages", *map(killed, SEEDS)],
    ]
    print_table(["Final evaluation", *(f"Seed {seed}" for seed in SEEDS)], rows)


if __name__ == "__main__":
    main()
