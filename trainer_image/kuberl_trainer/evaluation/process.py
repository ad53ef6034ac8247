"""The evaluator: a process beside the trainer, so that evaluation takes no time from training and cannot alter it."""

import contextlib
import os
import socket
import threading
from multiprocessing.connection import Connection

from kuberl_api.experiment import Spec
from kuberl_trainer import building
from kuberl_trainer.arrays import Arrays, to_bytes
from kuberl_trainer.child_process import ChildProcess
from kuberl_trainer.evaluation.play import play
from kuberl_trainer.transport.messages import Evaluate, Evaluated, Failure, Message, decode
from kuberl_trainer.user_code import failure_of
from kuberl_trainer.watchdog import Watchdog

_SOCKET_VARIABLE = "KUBERL_EVALUATOR_SOCKET"


class Evaluator:
    """The trainer's handle on it. It makes one evaluation at a time."""

    def __init__(self, spec: Spec) -> None:
        self._request = Evaluate(spec=spec.to_json())
        ours, theirs = socket.socketpair()
        self._process: ChildProcess | None = None
        if spec.environment.is_editor:  # This process holds the line to it.
            threading.Thread(target=_serve, args=(Connection(theirs.detach()), False), daemon=True).start()
        else:
            with theirs:
                self._process = ChildProcess("evaluator", {_SOCKET_VARIABLE: str(theirs.fileno())}, [theirs.fileno()])
        self._connection = Connection(ours.detach())

    def start(self, weights: Arrays) -> None:
        with contextlib.suppress(OSError):  # It has died, which `answer` reports.
            self._connection.send_bytes(self._request.encode(to_bytes(weights)))

    def answer(self, seconds: float) -> Evaluated | Failure | None:
        """After a failure, it must be replaced."""
        if not self._connection.poll(seconds):
            return None
        try:
            message, _ = decode(self._connection.recv_bytes())
        except (EOFError, OSError):
            how = self._process and self._process.how_it_ended(wait=1)
            return Failure.of(f"The process {how}" if how else "It closed its connection", "")
        assert isinstance(message, Evaluated | Failure)
        return message

    def close(self) -> None:
        if self._process is not None:
            self._process.ask_to_end()
            self._process.close()
        self._connection.close()


def serve() -> None:
    """The process itself."""
    _serve(Connection(int(os.environ.pop(_SOCKET_VARIABLE))), watched=True)


def _serve(connection: Connection, watched: bool) -> None:
    def send(message: Message) -> None:
        connection.send_bytes(message.encode())

    with connection, contextlib.suppress(EOFError, ConnectionError):
        while True:
            request, weights = decode(connection.recv_bytes())
            assert isinstance(request, Evaluate)
            spec = Spec.model_validate(request.spec)
            try:
                with Watchdog(spec.failure_policy.step_timeout_seconds if watched else None, send) as watchdog:
                    watchdog.busy()
                    building.set_up(spec)
                    answer: Message = play(spec, weights, watchdog.busy)
            except Exception as error:
                answer = Failure.of(*failure_of(error))
            send(answer)
