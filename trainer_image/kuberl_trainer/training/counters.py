"""Keeps the run's counters and the figures that follow from them."""

import logging
import statistics
import time
from collections import deque
from collections.abc import Sequence

from kuberl_api.report import Progress
from kuberl_trainer.core.episodes import Episode, mean_info
from kuberl_trainer.core.readings import Reading, Readings
from kuberl_trainer.core.state import State
from kuberl_trainer.interfaces import Batch
from kuberl_trainer.training.hooks.base import Run

log = logging.getLogger(__name__)

_RECENT_EPISODES = 100


class RunCounters:
    def __init__(self, run: Run, start: Progress, info_keys: Sequence[str] = ()) -> None:
        self._run = run
        self._set_counters(start)
        self._unseen_info_keys = list(info_keys)
        run.metrics = start.model_dump(exclude={"steps", "episodes", "updates", "seconds"}, exclude_none=True)
        self._recent: deque[Episode] = deque(maxlen=_RECENT_EPISODES)
        self._readings = Readings()
        self._last_tick: float | None = None
        # The speed is measured from the steps and seconds at this trainer's first update with a loss, so that it leaves
        # out the warm-up and the compilation.
        self._has_learned = False
        self._speed_baseline: tuple[int, float] | None = None

    def _set_counters(self, progress: Progress) -> None:
        run = self._run
        run.steps, run.episodes, run.updates = progress.steps, progress.episodes, progress.updates
        run.seconds = progress.seconds

    def rewind(self, progress: Progress, state: State) -> None:
        """Goes back to an earlier moment of this run."""
        self._set_counters(progress)
        self._run.metrics.pop("meanReturn", None)
        self._run.metrics.update(progress.model_dump(include={"mean_return"}, exclude_none=True))
        self._recent.clear()
        self._readings.take()
        self.restore(state)

    def warn_of_unseen_info_keys(self) -> None:
        """Warns once about each of `infoKeys` that no episode has reported. Does nothing until an episode has ended."""
        if self._recent:
            for key in self._unseen_info_keys:
                if f"info/{key}" not in self._run.metrics and key not in mean_info(self._recent):
                    log.warning(
                        "spec.environment.infoKeys names %s, but none of %d episodes had a number under that key in "
                        "the info of its last step. Check the spelling.",
                        *(key, len(self._recent)),
                    )
            self._unseen_info_keys = []

    def update_clock(self) -> None:
        now = time.monotonic()
        self._run.seconds += now - (self._last_tick or now)
        self._last_tick = now

    def count(self, batch: Batch, metrics: dict[str, float]) -> None:
        run = self._run
        self.update_clock()
        if metrics.get("learningRate") == 0 and run.metrics.get("learningRate") != 0:
            log.warning(
                "The schedule has brought the learning rate to 0, so nothing more is learned. To keep learning, start "
                "a new run from this one with initFrom and restore: All, and a schedule that lasts until its end."
            )
        run.metrics.update(metrics, policyLag=run.updates - batch.version)
        run.steps += batch.chunk.steps
        run.episodes += len(batch.episodes)
        run.updates += 1
        if batch.episodes:
            self._recent.extend(batch.episodes)
            returns, lengths, *_ = zip(*self._recent, strict=True)
            run.metrics.update(meanReturn=statistics.fmean(returns), meanLength=statistics.fmean(lengths))
            run.metrics.update({f"info/{key}": value for key, value in mean_info(self._recent).items()})
        if len(self._recent) == _RECENT_EPISODES:
            self.warn_of_unseen_info_keys()
        if any(batch.readings):
            self._readings.fade()
            for readings in batch.readings:
                self._readings.add_all(readings)
            run.metrics.update({f"info/{name}": value for name, value in self._readings.values().items()})
        steps, seconds = self._speed_baseline or (0, 0.0)
        run.metrics["stepsPerSecond"] = (run.steps - steps) / (run.seconds - seconds)
        if self._speed_baseline is None or (
            not self._has_learned and any(name.startswith("loss/") for name in metrics)
        ):
            self._speed_baseline = (run.steps, run.seconds)
            self._has_learned = any(name.startswith("loss/") for name in metrics)

    @property
    def is_startup_update(self) -> bool:
        """Whether the latest update was this trainer's first, or its first with a loss."""
        return self._speed_baseline is not None and self._speed_baseline[0] == self._run.steps

    def state(self) -> State:
        return {"recent": [episode[:3] for episode in self._recent], "readings": list(self._readings.by_name.items())}

    def restore(self, state: State) -> None:
        self._recent.extend(Episode(*episode) for episode in state["recent"])
        self._readings.add_all({name: Reading(*reading) for name, reading in state.get("readings", ())})
