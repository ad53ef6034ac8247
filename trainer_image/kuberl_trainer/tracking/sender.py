"""Calls a tracker from a thread of its own, so that a slow or absent server never holds up or fails training.

Nothing is queued in memory. What the server has not taken yet stays in the run folder, and is read from there later.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from kuberl_api.errors import InputError
from kuberl_trainer.run_folder import SupersededError
from kuberl_trainer.stores.base import StoreError
from kuberl_trainer.tracking.base import Tracker, TrackingError

log = logging.getLogger(__name__)

POLL_SECONDS = 10.0
RETRY_SECONDS = 1.0
FINAL_WAIT_SECONDS = 60.0
# Together with the last checkpoint, this fits into a pod's termination grace period.
FINAL_WAIT_SECONDS_WHEN_INTERRUPTED = 5.0


class Sender:
    def __init__(
        self, tracker: Tracker, interruption: threading.Event, on_wait: Callable[[], None], is_complete: bool = False
    ) -> None:
        """`on_wait` is called again and again while the end of the run waits for the tracker."""
        self._tracker, self._interruption, self._on_wait = tracker, interruption, on_wait
        self._thread = threading.Thread(target=self._work, name="tracking", daemon=True)
        self._has_ended = threading.Event()
        if is_complete:
            self._has_ended.set()
        self._has_crashed = self._is_closed = self.has_warned = self._is_failing = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # A superseded trainer must leave the run to its successor, and a second Ctrl-C must end the process at once.
        may_finish = error is None or (isinstance(error, Exception) and not isinstance(error, SupersededError))
        self._has_crashed, self._is_closed = error is not None, not may_finish
        self._has_ended.set()
        try:
            if may_finish:
                self._wait_for_the_thread()
        finally:
            self._is_closed = True
            self._tracker.close()

    def _wait_for_the_thread(self) -> None:
        start = time.monotonic()
        while self._thread.is_alive():
            limit = FINAL_WAIT_SECONDS_WHEN_INTERRUPTED if self._interruption.is_set() else FINAL_WAIT_SECONDS
            if time.monotonic() - start > limit:
                self._warn(f"it had not taken everything {limit:g} seconds after the run ended")
                return
            self._on_wait()
            self._thread.join(0.1)

    def _work(self) -> None:
        while not self._has_ended.is_set():
            self._send(self._tracker.catch_up, is_last=False)
            self._has_ended.wait(POLL_SECONDS)
        if not self._is_closed:
            self._send(lambda: self._tracker.finish(self._has_crashed), is_last=True)
            if self.has_warned and not self._is_failing:
                log.info("%s has caught up", self._tracker.name)

    def _send(self, call: Callable[[], None], is_last: bool) -> None:
        """One failed request deserves no warning, so it is tried again, unless the server is known to be away."""
        problem = _problem_of(call)
        if problem and not self._is_failing:
            if self._has_ended.is_set() and not is_last:
                return  # The last call comes next, and sends the same.
            time.sleep(RETRY_SECONDS)
            # A server that comes and goes gets one warning, and a second only if the end of the run is lost.
            if (problem := _problem_of(call)) and (is_last or not self.has_warned):
                self._warn(problem)
        self._is_failing = problem is not None

    def _warn(self, problem: str) -> None:
        if not self._is_closed:
            self.has_warned = True
            log.warning(
                "Cannot log to %s: %s. The run is not affected, and KubeRL keeps trying until it ends. To send the "
                "rest after that, repeat `kuberl run` on the same run folder.",
                *(self._tracker.name, problem),
            )


def _problem_of(send: Callable[[], None]) -> str | None:
    try:
        send()
    except (TrackingError, StoreError, InputError) as error:
        return str(error).rstrip(".")
    except Exception as error:  # The server may answer anything. Such an error's text could quote a credential.
        return f"its answer could not be used ({type(error).__name__})"
    return None
