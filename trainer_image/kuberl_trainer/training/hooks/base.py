"""The base class of hooks, and the `Run` object that they are given."""

import json
import math
import os
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic.alias_generators import to_snake

from kuberl_api.report import COST_FIELDS, HELD_OUT_LOSS, Progress
from kuberl_trainer.run_folder.checkpoint_copy import files_of_copy
from kuberl_trainer.stores.base import Store
from kuberl_trainer.stores.folder import FolderStore

# The reason of an attempt that has ended only so that the next one can start with a whole group of learners.
LEARNER_LOST = "LearnerLost"


class Ending(NamedTuple):
    phase: str
    reason: str
    message: str


@dataclass(frozen=True)
class FinishedEvaluation:
    """An evaluation as a hook sees it. Each list has one entry for each episode."""

    # The run's steps when the evaluated weights were copied. Training has usually gone on since then.
    steps: int
    returns: list[float]
    lengths: list[int]
    # The numbers under `environment.infoKeys` in the info of each episode's last step.
    infos: list[dict[str, float]]

    @property
    def mean_return(self) -> float:
        return statistics.fmean(self.returns)


# The cost is no part of the history, so a hook may use its names.
_RESERVED = frozenset({*Progress.field_names(), *Progress.model_fields, "time"}).difference(
    COST_FIELDS, map(to_snake, COST_FIELDS)
)


def check_metric_name(name: str) -> str:
    if not isinstance(name, str) or name in _RESERVED:
        raise ValueError(f"{name!r} cannot name a metric: it must be a string, and not one of the run's own")
    return name


def _as_plain_value(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"reset options can hold numbers, strings, lists and dicts, but no {type(value).__name__}")
    return value.tolist()


class Run:
    """The run so far. The counters carry on after a resume."""

    def __init__(self, name: str, folder: str) -> None:
        self.name = name
        # The run folder: a path, or a store's URL.
        self.folder = folder
        # The manifest as in the run folder's experiment.yaml. Changing it has no effect on the run.
        self.manifest: dict[str, Any] = {}
        self._store: Store | None = None
        self.steps = 0
        self.episodes = 0
        self.updates = 0
        self.seconds = 0.0
        # The latest value of each metric, by its name in the history.
        self.metrics: dict[str, float] = {}
        # The names in `metrics` that were set through `log`.
        self.logged: set[str] = set()
        # The name of the checkpoint that was written last.
        self.checkpoint: str | None = None
        # Whether `checkpoint` holds the final weights of a run that has succeeded.
        self.checkpoint_is_final = False
        # The evaluation that ended last, since this trainer started.
        self.evaluation: FinishedEvaluation | None = None
        self.ending: Ending | None = None
        # How many stages of the curriculum have been passed, or None if the run has no curriculum.
        self.curriculum_stage: int | None = None
        # What was last given to `set_reset_options`.
        self.reset_options: dict[str, Any] = {}

    def set_reset_options(self, options: Mapping[str, Any]) -> None:
        """Sets options for the training episodes that begin from now on. They override those of the manifest."""
        # The copy through JSON refuses, while the hook is still on the stack, what could not be sent or saved.
        self.reset_options = json.loads(json.dumps(dict(options), allow_nan=False, default=_as_plain_value))

    def attach(self, store: Store, manifest: dict[str, Any]) -> None:
        """The trainer calls this before it calls any hook."""
        self._store, self.manifest = store, manifest

    def copy_checkpoint(self, folder: str | os.PathLike[str]) -> Path:
        """Copies `checkpoint` from any data store into a new or empty folder, as a small run folder of its own."""
        path = Path(folder).resolve()
        if self._store is None or self.checkpoint is None:
            raise ValueError("There is no checkpoint to copy yet. Call copy_checkpoint in on_checkpoint.")
        if any(path.glob("*")):
            raise ValueError(f"{folder} is not empty. Give copy_checkpoint a new folder.")
        copy = FolderStore(path)
        for key, data in files_of_copy(self._store, self.checkpoint):
            copy.put(key, data)
        return path

    def log(self, name: str, value: float) -> None:
        """Sets a metric of your own, which enters the history, TensorBoard and Prometheus."""
        self.logged.add(check_metric_name(name))
        self.metrics[name] = float(value)

    def stop(self, message: str = "A hook stopped the run.") -> None:
        """Completes the run, with a final evaluation and checkpoint."""
        self.end("Succeeded", "StoppedByHook", str(message))

    def end(self, phase: str, reason: str, message: str) -> None:
        """Ends the run, unless it already has an ending."""
        if self.would_go_on:
            self.ending = Ending(phase, reason, message)

    @property
    def would_go_on(self) -> bool:
        """Whether training goes on unless something else ends it, in this attempt or after a lost learner."""
        return self.ending is None or self.ending[:2] == ("Suspended", LEARNER_LOST)

    def fail(self, reason: str, message: str) -> None:
        """Fails the run, even if it was about to succeed or be suspended. An earlier failure is kept."""
        if self.ending is None or self.ending.phase != "Failed":
            self.ending = Ending("Failed", reason, message)

    def progress(self) -> Progress:
        counters = {"steps": self.steps, "episodes": self.episodes, "updates": self.updates, "seconds": self.seconds}
        figures = {name: value for name, value in self.metrics.copy().items() if math.isfinite(value)}
        own = {name: figures[name] for name in figures.keys() & _RESERVED}
        return Progress.model_validate(own | counters | {"heldOutLoss": figures.get(HELD_OUT_LOSS)})


class Hook:
    """Override what you need. Every method runs in the trainer, between updates."""

    def on_start(self, run: Run) -> None:
        """Called before the first update, and again after each resume."""

    def on_fire(self, run: Run) -> None:
        """Called when the hook's `every` has passed. It is called once, even if an update spans several intervals."""

    def on_evaluation(self, run: Run) -> None:
        """Called after each evaluation, which is in `run.evaluation`."""

    def on_checkpoint(self, run: Run) -> None:
        """Called once the checkpoint `run.checkpoint` is completely stored. See also `run.checkpoint_is_final`."""

    def on_end(self, run: Run) -> None:
        """Called when this trainer stops, before its last checkpoint. The reason is in `run.ending`."""

    def state(self) -> dict[str, Any]:
        """Returns what to save in checkpoints, as JSON values and NumPy arrays."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Called on a resume, before `on_start`, with what `state` returned."""
