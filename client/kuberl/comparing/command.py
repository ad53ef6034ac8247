"""Finds the candidates, plays them, and compares their returns."""

from collections.abc import Sequence

from kuberl.comparing.candidates import CandidateFinder
from kuberl.comparing.comparison import Comparison
from kuberl.comparing.fairness import differences_in_the_task
from kuberl.comparing.playing import Episodes
from kuberl.policies.settings import with_settings
from kuberl.terminal.text import one_line, say


def compare_runs(
    names: Sequence[str], episodes: int, seed: int, checkpoint: str, settings: Sequence[str], trials: int
) -> Comparison:
    finder = CandidateFinder(checkpoint, trials)
    candidates = finder.find(names)
    runs = [run for candidate in candidates for run in candidate.runs]
    specs = {run: with_settings(run.experiment, settings, for_the_policy=True) for run in runs}
    notes = [*differences_in_the_task(specs), *finder.notes]
    # In a native vector, or with global random generators, the episodes depend on how many are played side by side.
    if len(widths := {spec.workers.envs_per_worker for spec in specs.values()}) > 1:
        settings = [*settings, f"spec.workers.envsPerWorker={min(widths)}"]
    played, returns = Episodes(episodes, seed, checkpoint, settings), {}
    for number, run in enumerate(runs, 1):
        say(one_line(f"Playing {run.name} ({number} of {len(runs)})"), err=True)
        returns[run] = played.play(finder.locations[run], run.name)
    return Comparison(candidates, played, returns, notes)
