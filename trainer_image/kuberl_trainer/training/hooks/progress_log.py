"""Logs a line of progress."""

import logging

from kuberl_api.report import Progress
from kuberl_trainer.training.hooks.base import Hook, Run

# A display that shows the progress itself leaves this logger's lines out.
PROGRESS_LOGGER = "kuberl_trainer.progress"
# The metrics that tell most about a learner's health. An agent reports some of them.
_KEY_METRICS = ("entropy", "approxKl", "explainedVariance", "meanQ", "epsilon", "temperature")


def describe_figures(run: Run) -> str:
    """The learner's key metrics under their names in the history, and the curriculum's stage."""
    metrics = run.metrics.copy()
    figures = [f"{name} {metrics[name]:.3g}" for name in _KEY_METRICS if name in metrics]
    if (passed := run.curriculum_stage) is not None:
        stages = len(run.manifest["spec"]["curriculum"])
        figures.append(f"stage {passed + 1} of {stages}" if passed < stages else "curriculum done")
    return ", ".join(figures)


def describe(progress: Progress) -> str:
    parts = [f"{progress.steps:,} steps", f"{progress.episodes:,} episodes"]
    if progress.mean_return is not None:
        parts.append(f"return {progress.mean_return:.5g}")
    if progress.evaluation_return is not None:
        parts.append(f"evaluation {progress.evaluation_return:.5g}")
    if progress.steps_per_second is not None:
        parts.append(f"{progress.steps_per_second:,.0f} steps/s")
    return ", ".join(parts)


class ProgressLog(Hook):
    def on_fire(self, run: Run) -> None:
        logging.getLogger(PROGRESS_LOGGER).info(
            ", ".join(filter(None, [describe(run.progress()), describe_figures(run)]))
        )

    def on_end(self, run: Run) -> None:
        self.on_fire(run)
