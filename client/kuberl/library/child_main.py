"""The process that `call_in_child` starts."""

import contextlib
import importlib
import json
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from kuberl.terminal.errors import explaining_errors
from kuberl.terminal.process_setup import prepared_process
from kuberl_api.errors import InputError, KubeRLError, RunFailedError
from kuberl_trainer.stores.base import StoreError
from kuberl_trainer.system import notebook_objects, termination
from kuberl_trainer.system.child_process import when_the_lifeline_closes
from kuberl_trainer.system.user_code import USER_ERRORS, UserCodeError, blaming, failure_of

# The caller raises the same error again.
ERRORS = (InputError, RunFailedError, StoreError, UserCodeError)


class Link:
    """The child's connection to the process that called it."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor, self._lock = descriptor, threading.Lock()
        # Is called on another thread when the caller is interrupted or dies. By default, it unwinds the main thread.
        self.on_interruption: Callable[[], None] = lambda: os.kill(os.getpid(), signal.SIGTERM)

    def send(self, **message: Any) -> None:
        data = json.dumps(message).encode() + b"\n"
        with self._lock, contextlib.suppress(BrokenPipeError):  # If the caller has died, the checkpoint still matters.
            while data:
                data = data[os.write(self._descriptor, data) :]


def _main(call_descriptor: int, link: Link) -> None:
    termination.unwind_on_sigterm()
    when_the_lifeline_closes(lambda: link.on_interruption())
    notebook_objects.inherited_file()  # This hides the variable from any program that the user's code starts.
    try:
        with explaining_errors(), prepared_process():
            with os.fdopen(call_descriptor, "rb") as file:
                module, function, pickled = pickle.load(file)
            with blaming("Loading the arguments in a new process"):
                arguments = {name: pickle.loads(data) for name, data in pickled.items()}
            link.send(result=getattr(importlib.import_module(module), function)(link, **arguments))
    except USER_ERRORS as error:
        kind = next((kind for kind in ERRORS if isinstance(error, kind)), KubeRLError)
        message, details = (str(error), "") if kind in (RunFailedError, StoreError) else failure_of(error)
        link.send(error=kind.__name__, message=message, details=details)


if __name__ == "__main__":
    with contextlib.suppress(termination.Terminated):
        _main(int(sys.argv[1]), Link(int(sys.argv[2])))
