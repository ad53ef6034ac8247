"""Tells the trainer what the pod of a worker or a learner costs, whether it works or waits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import grpc

from kuberl_trainer.system.cost import OwnCost
from kuberl_trainer.transport import channel
from kuberl_trainer.transport.client import headers_of, open_channel
from kuberl_trainer.transport.credential import Credential
from kuberl_trainer.transport.messages import Cost

# What a pod costs after its last report is lost. So the pause between reports is at most this share of the pod's age.
_PAUSE_SHARE = 0.02
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 30.0


@contextmanager
def reporting_cost(address: str, credential: Credential) -> Iterator[None]:
    ended = threading.Event()
    threading.Thread(target=_report, args=(address, credential, ended), name="cost", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _report(address: str, credential: Credential, ended: threading.Event) -> None:
    cost, reported = OwnCost(), dict[str, float]()
    with open_channel(address, credential) as connection:
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        send = connection.unary_unary(f"/{channel.SERVICE}/{channel.COST_METHOD}")
        while not ended.wait(
            min(max(_SHORTEST_PAUSE_SECONDS, _PAUSE_SHARE * cost.age_seconds), _LONGEST_PAUSE_SECONDS)
        ):
            now = cost.so_far()
            message = Cost(amounts={field: amount - reported.get(field, 0) for field, amount in now.items()})
            with suppress(grpc.RpcError):  # The next report includes this one, so a new trainer gets it.
                send(message.encode(), metadata=headers_of(credential))
                reported = now
