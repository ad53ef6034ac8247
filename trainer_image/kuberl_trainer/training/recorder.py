"""The training thread's side of the run folder: it hands work to the writer thread, and builds the result."""

import importlib.metadata
import logging
import platform
import time
from collections.abc import Iterator

from kuberl_api.report import Result
from kuberl_trainer.core.state import Snapshot
from kuberl_trainer.run_folder.writer import Writer
from kuberl_trainer.stores.base import StoreError
from kuberl_trainer.system.interruption import Interruption
from kuberl_trainer.training.baselines import Baselines
from kuberl_trainer.training.hooks.base import Ending
from kuberl_trainer.training.monitor import Monitor

log = logging.getLogger(__name__)

_RUNNING = Ending("Running", "Training", "The trainer is running, or was lost.")
_LIBRARIES = ("kuberl", "gymnasium", "numpy", "tensorflow", "tensorflow-cpu")
# How long an interrupted trainer waits for an unavailable store. This fits into a pod's termination grace period.
_STORE_WAIT_SECONDS_WHEN_INTERRUPTED = 20.0


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        for distribution in importlib.metadata.distributions(name=library):
            versions.setdefault(library.removesuffix("-cpu"), distribution.version)
    return versions


class Recorder:
    def __init__(self, writer: Writer, attempt_number: int, monitor: Monitor, baselines: Baselines) -> None:
        self.writer, self._attempt_number, self._monitor = writer, attempt_number, monitor
        self._baselines, self._versions = baselines, _versions()
        # The cost as it was last stored, so that the status and result.json agree.
        self._cost: dict[str, float] = {}

    def result(self, final_digest: str | None = None) -> Result:
        """Until the final weights are known, a run that is ending still counts as running."""
        run = self._monitor.run
        ending = run.ending if final_digest and run.ending else _RUNNING
        fields = {
            "attempts": self._attempt_number,
            "weightsDigest": final_digest,
            "curriculumStage": run.curriculum_stage,
            "baselines": self._baselines.scores,
            "policies": self._monitor.policies,
            "selfPlay": self._monitor.game_scores and self._monitor.game_scores.self_play(),
            "warnings": self._monitor.warnings,
            "phaseSeconds": dict(self._monitor.phase_seconds),
            "versions": self._versions,
            "device": self._monitor.device,
        }
        return Result.model_validate(run.progress().to_json() | self._cost | ending._asdict() | fields)

    def flush(self) -> None:
        self._cost = self._monitor.cost.total()
        self.writer.flush(self.result(), self._monitor.statistics)

    def save(self, snapshot: Snapshot, evaluation_return: float | None = None, is_final: bool = False) -> None:
        self.writer.add_checkpoint(snapshot, evaluation_return, is_final)
        self.flush()

    def keep_error(self, text: str) -> None:
        self.writer.add_error(text)
        self.flush()

    def new_checkpoints(self) -> Iterator[str]:
        """Yields the names of the checkpoints stored since the last call. Raises if the writer has failed."""
        self._wait(0)
        while not self.writer.written.empty():
            self._monitor.checkpoint_time = time.time()
            yield self.writer.written.get().name

    def commit(self, final_digest: str, interruption: Interruption) -> None:
        """Waits until the result is stored. Only an interrupted trainer gives up on an unavailable store."""
        self._monitor.stage, self._cost = "Saving", self._monitor.cost.total()
        result = self.result(final_digest)
        log.info("%s: %s", result.phase, result.message)
        self.writer.flush(result, self._monitor.statistics)
        deadline = None
        while not self._wait(0.1):
            self._monitor.pause_progress_deadline()
            if interruption.is_set() and self.writer.store_error is not None:
                deadline = deadline or time.monotonic() + _STORE_WAIT_SECONDS_WHEN_INTERRUPTED
                if time.monotonic() > deadline:
                    raise StoreError(f"the last checkpoint was not written: {self.writer.store_error}")

    def _wait(self, seconds: float) -> bool:
        done = self.writer.wait(seconds)
        self._monitor.store_error = self.writer.store_error
        return done
