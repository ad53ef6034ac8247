"""Calls hooks, each at its cadence."""

from collections.abc import Sequence
from typing import Literal

from kuberl_api.common import Cadence
from kuberl_trainer.core.episodes import EvaluationScores
from kuberl_trainer.training.hooks.base import FinishedEvaluation, Hook, Run

EVERY_UPDATE = Cadence(updates=1)


class Timer:
    """Becomes due each time a counter of the run passes a multiple of the cadence, and never without a cadence."""

    def __init__(self, run: Run, cadence: Cadence | None) -> None:
        self._run, self._cadence = run, cadence.chosen if cadence else None
        # The timer depends only on the counters, so it needs no saved state, and the cadence may change at a resume.
        self._interval = self._current_interval()

    def has_elapsed(self) -> bool:
        """Whether the counter has passed a multiple since the last call. So it is true only once for each."""
        earlier, self._interval = self._interval, max(self._interval, self._current_interval())
        return self._interval > earlier

    def _current_interval(self) -> float:
        if self._cadence is None:
            return 0
        counter, length = self._cadence
        return float(getattr(self._run, counter) // length)


class HookRunner:
    def __init__(self, run: Run, hooks: Sequence[tuple[Hook, Cadence | None]]) -> None:
        self._run = run
        self._hooks = [(hook, Timer(run, cadence)) for hook, cadence in hooks]

    def fire_due(self) -> None:
        for hook, timer in self._hooks:
            if timer.has_elapsed():
                hook.on_fire(self._run)

    def notify_of_evaluation(self, steps: int, scores: EvaluationScores) -> None:
        self._run.evaluation = FinishedEvaluation(steps, list(scores.returns), list(scores.lengths), list(scores.infos))
        self.notify("on_evaluation")

    def notify_of_checkpoints(self, names: Sequence[str], last_is_final: bool) -> None:
        for name in names:
            self._run.checkpoint, self._run.checkpoint_is_final = name, last_is_final and name == names[-1]
            self.notify("on_checkpoint")

    def notify(self, event: Literal["on_start", "on_evaluation", "on_checkpoint", "on_end"]) -> None:
        for hook, _ in self._hooks:
            getattr(hook, event)(self._run)
