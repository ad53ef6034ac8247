"""Calls a function in a child process, and passes on its output, its progress, and its result or error.

Training and evaluation seed the global generators, set variables and signal handlers, configure TensorFlow once and
for all, and end the process if an environment hangs. None of that may happen to a notebook's kernel.
"""

import codecs
import functools
import json
import os
import pickle
import re
import selectors
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import IO, Any

from kuberl.library.child_main import ERRORS
from kuberl.library.objects import Objects, pickle_for_a_child
from kuberl.terminal.notebook import NotebookOutput
from kuberl_api.errors import InputError, KubeRLError
from kuberl_trainer.system.child_process import ChildProcess, python_module
from kuberl_trainer.system.notebook_objects import FILE_VARIABLE
from kuberl_trainer.system.user_code import UserCodeError

_POLL_SECONDS = 0.1
# One read of this size empties a pipe.
_READ_BYTES = 2**20
_ERRORS = {kind.__name__: kind for kind in ERRORS}
# The messages are written for the command. These are the arguments that take the place of its flags.
_ARGUMENTS = {
    "--fresh": "fresh=True",
    "--resume": "resume=True",
    "--out": "out=",
    "--set": "set=",
    "--player": "player=",
    "--checkpoint": "checkpoint=",
    "--video": "video=",
    "--include": "include=",
    "--filtered-rewards": "filtered_rewards=True",
}
_FLAG = re.compile(rf"(?<!kuberl run )({'|'.join(_ARGUMENTS)})\b(?!-)")


def call_in_child(function: Callable[..., Any], objects: Objects, **arguments: Any) -> Any:
    """Returns what `function(link, **arguments)` returns, which must be JSON. See `child_main.Link`.

    A KeyboardInterrupt asks the child to stop, and is raised once the child has ended. A second one kills the child.
    """
    with ExitStack() as stack:
        call = {name: pickle_for_a_child(value, name) for name, value in arguments.items()}
        call_file = stack.enter_context(_nameless_file((function.__module__, function.__name__, call)))
        objects_file = stack.enter_context(_nameless_file(objects.pickled))
        relay = stack.enter_context(closing(_Relay()))
        with ExitStack() as write_ends:
            messages, stdout, stderr = relay.open_pipes(write_ends)
            variables = {
                FILE_VARIABLE: str(objects_file.fileno()),
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                "PYTHONUNBUFFERED": "1",
                "PYTHONBREAKPOINT": "0",
            }
            process = ChildProcess(
                "trainer",
                variables,
                [call_file.fileno(), objects_file.fileno(), messages],
                command=python_module("kuberl.library.child_main", str(call_file.fileno()), str(messages)),
                stdout=stdout,
                stderr=stderr,
            )
            stack.callback(process.kill)
        try:
            relay.pass_on_until_the_end(process)
        except KeyboardInterrupt:
            process.close_lifeline()
            relay.pass_on_until_the_end(process)
            raise KeyboardInterrupt from None  # Its traceback then leaves out where we were waiting.
        match relay.answer:
            case {"result": result}:
                return result
            case {"error": str(kind), "message": str(message), "details": str(details)}:
                raise _error(kind, message, details)
        raise KubeRLError(f"KubeRL's process {process.how_it_ended()}. Any details are in the output above.")


def _nameless_file(value: Any) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    pickle.dump(value, file)
    file.seek(0)
    return file


def _error(kind: str, message: str, details: str) -> Exception:
    if kind == InputError.__name__:
        message = _FLAG.sub(lambda flag: _ARGUMENTS[flag[0]], message)
    error = (
        UserCodeError(message, details) if kind == UserCodeError.__name__ else _ERRORS.get(kind, KubeRLError)(message)
    )
    if details:
        error.add_note(details.rstrip("\n"))
    return error


class _Relay:
    """Reads the child's pipes on the caller's thread, so that a notebook shows the output under the right cell."""

    def __init__(self) -> None:
        self.answer: Any = None
        self._selector = selectors.DefaultSelector()
        self._output = NotebookOutput()
        self._unfinished_line = ""

    def open_pipes(self, write_ends: ExitStack) -> tuple[int, int | None, int | None]:
        """Returns the child's ends: for its messages, its stdout and its stderr.

        The child shares a terminal with us instead, so that it can show the same live panel as the command.
        """

        def pipe(receive: Callable[[str], None]) -> int:
            ours, theirs = os.pipe()
            write_ends.callback(os.close, theirs)
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            self._selector.register(ours, selectors.EVENT_READ, lambda data: receive(decoder.decode(data)))
            return theirs

        def stream(ours: Any, original: Any) -> int | None:
            if ours is None or (ours is original and ours.isatty()):
                return None
            return pipe(functools.partial(print, end="", file=ours, flush=True))

        return pipe(self._receive), stream(sys.stdout, sys.__stdout__), stream(sys.stderr, sys.__stderr__)

    def pass_on_until_the_end(self, process: ChildProcess) -> None:
        # A process that the user's code started may keep the pipes open, so the end of a pipe proves nothing.
        while process.exit_code() is None:
            self._read(_POLL_SECONDS)
        self._read(0)

    def _read(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, _READ_BYTES):
                key.data(data)
            else:
                self._selector.unregister(key.fd)
                os.close(key.fd)

    def _receive(self, text: str) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:  # A KeyboardInterrupt has cost us the start of this line.
                continue
            if "display" in message:
                self._output.show(message["display"])
            else:
                self.answer = message

    def close(self) -> None:
        for key in list(self._selector.get_map().values()):
            os.close(key.fd)
        self._selector.close()
