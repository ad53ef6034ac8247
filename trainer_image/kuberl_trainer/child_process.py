"""Starts one of our roles as a process that cannot outlive this one, even a SIGKILL of it."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence

_LIFELINE_VARIABLE = "KUBERL_LIFELINE"
_GRACE_SECONDS = 3


class ChildProcess:
    def __init__(self, role: str, variables: Mapping[str, str], pass_fds: Sequence[int] = ()) -> None:
        theirs, self._lifeline = os.pipe()
        ours = {
            _LIFELINE_VARIABLE: str(theirs),
            "PYTHONPATH": os.pathsep.join(sys.path),  # It holds the user's code.
            "PYTHONBREAKPOINT": "0",  # It has no terminal to read from.
        }
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kuberl_trainer", role],
                env={**os.environ, **ours, **variables},
                stdin=subprocess.DEVNULL,
                pass_fds=(theirs, *pass_fds),
                start_new_session=True,  # Ctrl-C is for the trainer, which has a checkpoint to write first.
            )
        finally:
            os.close(theirs)

    @property
    def pid(self) -> int:
        return self._process.pid

    def how_it_ended(self, wait: float = 0) -> str | None:
        return how_it_ended(self._process, wait)

    def ask_to_end(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        """Waits a moment for it to end, and then makes sure."""
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)  # A simulator that its environment left behind.
        os.close(self._lifeline)


def how_it_ended(process: subprocess.Popen[bytes], wait: float) -> str | None:
    try:
        code = process.wait(wait)
    except subprocess.TimeoutExpired:
        return None
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def end_with_the_parent() -> bool:
    """Called in the child. Says whether there is a parent of ours."""
    lifeline = os.environ.pop(_LIFELINE_VARIABLE, None)
    if lifeline is None:
        return False

    def wait() -> None:
        os.read(int(lifeline), 1)  # Returns when the parent's end is closed, which its death does.
        # Our own group, so that a simulator which the environment started goes too.
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
    return True
