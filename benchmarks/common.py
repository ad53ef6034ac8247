"""What the benchmarks share: running the real command, and printing a table."""

import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kuberl_api.manifest import load_manifest
from kuberl_trainer.system.cpus import cpu_limit

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results"
KUBERL = str(Path(sys.executable).with_name("kuberl"))
FRESH_EPISODES, FRESH_SEED = 100, 1000


@dataclass(frozen=True)
class Finished:
    folder: Path
    result: dict[str, Any]

    @property
    def planned_steps(self) -> int | None:
        return load_manifest(self.folder / "experiment.yaml").spec.stop.steps

    def first_warnings(self) -> dict[str, int]:
        """Each warning that the run ever logged, with the steps at which it first did."""
        log = "".join(file.read_text() for file in sorted(self.folder.glob("logs/*.log")))
        found = re.findall(r"WARNING +(\w+), at ([\d,]+) steps", log)
        return {reason: int(steps.replace(",", "")) for reason, steps in reversed(found)}


def run_command(manifest: str, out: str, settings: Sequence[str]) -> list[str]:
    return [KUBERL, "run", str(ROOT / manifest), "--out", out, *(f"--set=spec.{s}" for s in settings)]


@contextmanager
def trained(
    manifest: str,
    *settings: str,
    watch: Callable[[int], None] | None = None,
    options: Sequence[str] = (),
    may_fail: bool = False,
) -> Iterator[Finished]:
    """`watch` is given the command's process id, a few times a second."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as output:
        command = run_command(manifest, scratch, settings)
        with subprocess.Popen([*command, *options], stdout=output, stderr=output) as process:
            while watch and process.poll() is None:
                watch(process.pid)
                time.sleep(0.5)
        if process.returncode and not (may_fail and Path(scratch, "result.json").exists()):
            output.seek(0)
            sys.exit(output.read())
        yield Finished(Path(scratch), json.loads(Path(scratch, "result.json").read_text()))


def evaluate(folder: Path, *options: str) -> float:
    """On episodes that the run has not seen."""
    command = [
        KUBERL,
        "evaluate",
        str(folder),
        "--json",
        f"--episodes={FRESH_EPISODES}",
        f"--seed={FRESH_SEED}",
        *options,
    ]
    return float(json.loads(subprocess.check_output(command))["meanReturn"])


def read_results(name: str) -> dict[str, Any]:
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def write_results(name: str, results: dict[str, Any]) -> None:
    """One line for each entry, with five digits of each number."""
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.5g}"))
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items())
    (RESULTS / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def spread(values: Sequence[float], decimals: int = 0) -> str:
    return "{} ({} to {})".format(*(f"{pick(values):,.{decimals}f}" for pick in (statistics.median, min, max)))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{cpu_limit()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
