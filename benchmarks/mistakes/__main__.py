"""Does each planted mistake get the right warning early, and does its advice make the run learn?

Usage: [WORD ...], for the cases whose names hold one of the words. It writes benchmarks/results/mistakes.json.
"""

import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import ROOT, print_table, read_results, trained, write_results
from benchmarks.mistakes.cases import CASES, Case
from kuberl_trainer.run_folder.history import read_history
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system.cpus import SHARE_VARIABLE, cpu_limit


def train(case: Case, settings: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "planted.yaml")
        header = "apiVersion: kuberl.dev/v1alpha1\nkind: RLExperiment\nmetadata: {name: planted}\n"
        manifest.write_text(f"{header}spec: {case.task.spec}\n")
        with trained(str(manifest), *settings, may_fail=True) as run:
            returns = [row["meanReturn"] for row in read_history(FolderStore(run.folder), "evaluation")][-3:]
            return {
                "warnings": run.first_warnings(),
                "messages": [warning["message"] for warning in run.result["warnings"]],
                "return": statistics.fmean(returns) / case.reward_factor if returns else None,
                "steps": run.planned_steps,
            }


def measure(case: Case) -> dict:
    figures = {"mistake": train(case, case.mistake), "cured": train(case, case.mistake + case.cure)}
    print(case.name, figures, file=sys.stderr, flush=True)
    return figures


def table_row(case: Case, mistake: dict, cured: dict) -> list[object]:
    steps = mistake["warnings"].get(case.reason)
    returns = ("none" if run["return"] is None else f"{run['return']:.4g}" for run in (mistake, cured))
    holds = steps and steps <= mistake["steps"] / 5 and cured["return"] >= case.task.learned
    when = f"{steps / mistake['steps']:.0%}" if steps else "never"
    return [case.name, f"`{case.reason}`", when, *returns, "yes" if holds else "NO"]


def main(*words: str) -> None:
    results = read_results("mistakes")
    cases = [case for case in CASES if not words or any(word in case.name for word in words)]
    # Nothing is timed here, so runs may share the cores.
    os.environ |= {SHARE_VARIABLE: str(cpu_limit()), "PYTHONPATH": str(ROOT)}
    with ThreadPoolExecutor(cpu_limit()) as pool:
        results |= zip((case.name for case in cases), pool.map(measure, cases), strict=True)
    write_results("mistakes", {case.name: results[case.name] for case in CASES if case.name in results})
    rows = [table_row(case, **results[case.name]) for case in CASES if case.name in results]
    print_table(["Mistake", "Warning", "Share of the run", "Return", "With the advice", "Holds"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
