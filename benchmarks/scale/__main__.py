"""`python -m benchmarks.scale`: the operator with 1,000 experiments of 4 workers, on an idle machine.

Each measurement gets a new control plane of the cluster tests, with no node. It needs what those tests need.
"""

import json
import subprocess
import sys

from benchmarks.common import ROOT, print_table
from tests.cluster import local_lab

MOST = 1000


def measure(what: str, count: int) -> dict[str, float]:
    with local_lab.running(keep=False, nodes=0):
        command = [str(local_lab.SCRIPTS / "in"), sys.executable, "-m", "benchmarks.scale.measure", what, str(count)]
        figures: dict[str, float] = json.loads(subprocess.check_output(command, cwd=ROOT))
    return figures


def main() -> None:
    rows = []
    for count, what in ((100, "operator"), (MOST, "load")):
        bare, figures = measure("bare", count)["seconds"], measure(what, count)
        seconds = figures.pop("seconds")
        rows.append([count, f"{bare:.1f}", f"{seconds:.1f}", f"{seconds / bare:.1f}", f"{1000 * seconds / count:.0f}"])
    print_table(["Experiments", "Bare script, s", "Operator, s", "Ratio", "Each, ms"], rows)
    print_table([f"With {MOST} running", ""], [[name, round(value, 2)] for name, value in figures.items()])


main()
