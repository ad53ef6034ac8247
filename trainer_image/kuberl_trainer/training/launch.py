"""What differs between a trainer in a pod and one on a laptop."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

from kuberl_api.experiment import InitFrom, RLExperiment
from kuberl_trainer.code.bundle import Bundle
from kuberl_trainer.stores.base import Store
from kuberl_trainer.transport.credential import Credential


class Interruption(threading.Event):
    """Set by the first SIGTERM or Ctrl-C, which asks for a last checkpoint. A second one ends the process."""

    signal_number = 0

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.signal_number:
            raise SystemExit(128 + number)
        self.signal_number = number
        # The interrupted code may hold the event's lock.
        threading.Thread(target=self.set, daemon=True).start()


@dataclass(frozen=True)
class Launch:
    experiment: RLExperiment
    store: Store
    open_other_run: Callable[[InitFrom], Store]
    credential: Credential
    # Worker processes that the trainer starts itself.
    local_workers: int
    grpc_address: str = "127.0.0.1:0"
    # One worker, as a thread, so that a debugger reaches the environment.
    debug: bool = False
    # Given the run's copy of the user's code, if it has one: the code to run.
    choose_code: Callable[[Bundle | None], Bundle | None] = lambda stored: stored
    # A debugger knows the code by its own paths, and not by a copy's.
    code_in_place: Path | None = None
    # Told why, just before a hang ends the process.
    on_hang: Callable[[str], None] = lambda message: None
    works_in_code_folder: bool = False
    interruption: Interruption = field(default_factory=Interruption)

    @property
    def plays_in_this_process(self) -> bool:
        """Then nothing is timed: the environment may wait at a breakpoint, or for somebody to press Play."""
        return self.debug or self.experiment.spec.environment.is_editor

    @property
    def expected_workers(self) -> int:
        return self.local_workers or self.experiment.spec.workers.replicas
