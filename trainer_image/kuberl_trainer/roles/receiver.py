"""Takes an upload from `kuberl submit`, on stdin or on a loopback port, in the pod of the trainer that waits for it.

Each message is a line of JSON. The first is {"has": [DIGEST, ...]}, the pieces that an earlier upload has stored.
Then {"size": N} and N bytes are answered with {"stored": DIGEST}. {"error": ..., "refused": ...} ends the conversation.
"""

import json
import signal
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from kuberl_api import pod_contract
from kuberl_trainer.roles.pod_settings import experiment_of_pod, upload_store
from kuberl_trainer.run_folder.data import PIECES, stored_pieces
from kuberl_trainer.stores.base import Store, StoreError, StoreFullError, StoreRefusedError
from kuberl_trainer.system.code.data import digest_of

# The receiver exits if a piece takes this long, so that it does not linger in the trainer's pod after its client died.
_IDLE_SECONDS = 600


def receive(store: Store, source: IO[bytes], answers: IO[bytes], on_answer: Callable[[], object]) -> None:
    def answer(**message: Any) -> None:
        on_answer()
        answers.write(json.dumps(message).encode() + b"\n")
        answers.flush()

    try:
        answer(has=sorted(stored_pieces(store)))
        for line in source:
            size = json.loads(line)["size"]
            if len(piece := source.read(size)) < size:
                return
            store.put(PIECES + (digest := digest_of(piece)), piece)
            answer(stored=digest)
    except StoreError as error:
        answer(error=str(error), refused=isinstance(error, StoreRefusedError | StoreFullError))
        # The client may be in the middle of a piece. If we exited now, it would see a broken connection, not the error.
        while source.read(2**20):
            pass


@contextmanager
def listening(store: Store) -> Iterator[None]:
    """Receives uploads through a port-forward, from users who may not run a command in the pod."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = _IDLE_SECONDS

        def handle(self) -> None:
            with suppress(OSError):  # The client has gone, and will repeat what is missing.
                receive(store, cast(IO[bytes], self.rfile), cast(IO[bytes], self.wfile), lambda: None)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = allow_reuse_address = True

    with Server(("127.0.0.1", pod_contract.LOOPBACK_PORT), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="receiver", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


if __name__ == "__main__":
    receive(upload_store(experiment_of_pod()), sys.stdin.buffer, sys.stdout.buffer, lambda: signal.alarm(_IDLE_SECONDS))
