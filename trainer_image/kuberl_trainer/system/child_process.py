"""The one way in which KubeRL starts a process: a worker, the evaluator, a sweep's run or a simulator.

No child outlives its parent, even if the parent gets SIGKILL. The parent holds the write end of a pipe, the lifeline,
which the system closes when the parent dies. The child, or a guard beside it, waits on the read end.
"""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from kuberl_trainer.system import crashes, notebook_objects
from kuberl_trainer.system.watchdog import EXIT_HANG_REPORTED

log = logging.getLogger(__name__)

_LIFELINE_VARIABLE = "KUBERL_LIFELINE"
_CRASH_FILE_VARIABLE = "KUBERL_CRASH_FILE"
# A wait for a process to end is mentioned in the log once it is longer than this.
_QUIET_SECONDS = 3
# The guard leads the child's process group, and kills that group when its input, the lifeline, closes.
_GUARD_COMMAND = ("/bin/sh", "-c", "read _; kill -9 0")


class ChildProcess:
    def __init__(
        self,
        role: str,
        variables: Mapping[str, str],
        pass_fds: Sequence[int] = (),
        *,
        command: Sequence[str | Path] | None = None,
        guarded: bool = False,
        stdin: int = subprocess.DEVNULL,
        stdout: int | None = None,
        stderr: int | IO[bytes] | None = None,
    ) -> None:
        """Starts `python -m kuberl_trainer ROLE`, or `command` if one is given.

        Our own programs watch the lifeline, with `end_with_the_parent` or `when_the_lifeline_closes`. Any other
        program must be `guarded`: a shell then watches the lifeline for it. The streams are as for subprocess.Popen.
        """
        self._role = role
        self._asked_to_end_at: float | None = None
        self._is_killed = False
        self._guard: subprocess.Popen[bytes] | None = None
        self._crash_file: IO[bytes] | None = None
        read_end, write_end = os.pipe()
        self._lifeline = os.fdopen(write_end, "wb")
        environment, descriptors = dict(os.environ), list(pass_fds)
        try:
            if command is None:
                command = python_module("kuberl_trainer", role)
                self._crash_file = tempfile.TemporaryFile()  # noqa: SIM115
                descriptors.append(self._crash_file.fileno())
                environment |= {
                    _CRASH_FILE_VARIABLE: str(self._crash_file.fileno()),
                    "PYTHONPATH": os.pathsep.join(sys.path),  # sys.path includes the user's code.
                    "PYTHONBREAKPOINT": "0",  # The child has no terminal for a debugger to read from.
                }
            if not guarded and (objects := notebook_objects.inherited_file()) is not None:
                descriptors.append(objects)
                environment[notebook_objects.FILE_VARIABLE] = str(objects)
            if guarded:
                self._guard = subprocess.Popen(_GUARD_COMMAND, stdin=read_end, process_group=0)
            else:
                descriptors.append(read_end)
                environment[_LIFELINE_VARIABLE] = str(read_end)
            # The child stays out of our process group, so Ctrl-C reaches only us, and we decide when the child ends.
            self._process = subprocess.Popen(
                command,
                env=environment | dict(variables),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=descriptors,
                start_new_session=self._guard is None,
                process_group=self._guard.pid if self._guard else None,
            )
        except BaseException:
            self._release()
            raise
        finally:
            os.close(read_end)
        self.stdin, self.stdout = self._process.stdin, self._process.stdout

    @property
    def pid(self) -> int:
        return self._process.pid

    def exit_code(self, wait: float | None = 0) -> int | None:
        """Waits that many seconds, or without a limit. None if the child still runs; negative if a signal ended it."""
        try:
            return self._process.wait(wait)
        except subprocess.TimeoutExpired:
            return None

    def how_it_ended(self, wait: float = 0) -> str | None:
        """Returns a phrase such as "exited with status 1", or None if the child still runs after `wait` seconds."""
        code = self.exit_code(wait)
        if code is None:
            return None
        if code >= 0:
            return f"exited with status {code}"
        verb = "crashed with" if -code in crashes.CRASH_SIGNALS else "was killed by"
        return f"{verb} signal {-code} ({signal.strsignal(-code)})"

    @property
    def has_crashed(self) -> bool:
        """Whether the child ended by its own, unreported fault. A kill from outside does not count as a crash."""
        code = self._process.returncode
        return code is not None and code != EXIT_HANG_REPORTED and (code > 0 or -code in crashes.CRASH_SIGNALS)

    def crash_traceback(self) -> str:
        """The Python stack at which a role crashed in native code. Empty if there was no such crash."""
        if self._crash_file is None:
            return ""
        self._crash_file.seek(0)
        return crashes.as_traceback(self._crash_file.read().decode(errors="replace"))

    def when_it_ends(self, callback: Callable[[], None]) -> None:
        """Calls the callback, on a separate thread, when the child has ended."""

        def wait() -> None:
            self._process.wait()
            callback()

        threading.Thread(target=wait, daemon=True).start()

    def ask_to_end(self) -> None:
        if self._asked_to_end_at is None:
            self._asked_to_end_at = time.monotonic()
            self._process.terminate()

    def close(self, seconds: float) -> None:
        """Gives the child `seconds`, counted from `ask_to_end`, to close its environments, and then kills it."""
        self.ask_to_end()
        if not self._ends_within(min(seconds, _QUIET_SECONDS)):
            log.info("Waiting up to %g seconds for the %s to close its environments", seconds, self._role)
            if not self._ends_within(seconds):
                log.warning(
                    "The %s did not close its environments within %g seconds, and is killed", self._role, seconds
                )
        self.kill()

    def kill(self) -> None:
        """Kills the child at once, with whatever it has started, such as an environment's simulator."""
        if self._is_killed:  # By now the group's id may belong to other processes.
            return
        self._is_killed = True
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg((self._guard or self._process).pid, signal.SIGKILL)
        self._process.kill()  # A guarded program may have left its group.
        self._process.wait()
        self._release()

    def close_lifeline(self) -> None:
        """Makes the child do what it would do if this process had died."""
        self._lifeline.close()

    def _release(self) -> None:
        self.close_lifeline()
        if self._guard:
            self._guard.wait()
        if self._crash_file:
            self._crash_file.close()

    def _ends_within(self, seconds: float) -> bool:
        assert self._asked_to_end_at is not None
        return self.exit_code(max(0, self._asked_to_end_at + seconds - time.monotonic())) is not None


def python_module(module: str, *arguments: str | Path) -> list[str | Path]:
    """The command that runs a module with this Python. With -P, no file in the working folder can shadow a module."""
    return [sys.executable, "-P", "-m", module, *arguments]


def when_the_lifeline_closes(callback: Callable[[], None]) -> bool:
    """Called in the child. The callback runs on a thread of its own. False if no ChildProcess started this process."""
    lifeline = os.environ.pop(_LIFELINE_VARIABLE, None)
    if lifeline is None:
        return False

    def wait() -> None:
        os.read(int(lifeline), 1)  # Nothing is ever written, so this returns only when the write end is closed.
        callback()

    threading.Thread(target=wait, daemon=True).start()
    return True


def end_with_the_parent() -> bool:
    """Called in a role's process. Returns whether a ChildProcess started it, as opposed to a pod's kubelet."""
    # The whole process group is killed, so that a simulator which the environment started ends too.
    is_child = when_the_lifeline_closes(lambda: os.killpg(os.getpid(), signal.SIGKILL))
    if is_child:
        crashes.write_stack_on_crash(int(os.environ.pop(_CRASH_FILE_VARIABLE)))
    return is_child
