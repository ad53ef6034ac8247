"""Sends credit (requests for steps) to the workers, and receives their chunks of experience.

The size of a batch stays the same when workers join or leave.
"""

import itertools
import logging
import queue
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kuberl_api.experiment import MAX_VECTORIZED_ENVS_PER_WORKER
from kuberl_trainer.agents.base import Agent
from kuberl_trainer.core import arrays
from kuberl_trainer.core.arrays import Array, Arrays, MalformedError
from kuberl_trainer.core.chunk import Chunk
from kuberl_trainer.core.stages import Stage
from kuberl_trainer.filters.stack import ChunkStack
from kuberl_trainer.interfaces import Batch
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.sources.credit import Account, Ledger
from kuberl_trainer.transport.messages import Credit, Experience, Failure, Message, Ready
from kuberl_trainer.transport.server import Event, Link

log = logging.getLogger(__name__)

# Training waits for all workers, so that a run is reproducible, but at most this long after the first is ready.
START_PATIENCE_SECONDS = 30.0


@dataclass
class _Worker:
    link: Link
    account: Account
    first_stream_id: int
    stack: ChunkStack
    weights_version: int | None = None
    stage: Stage | None = None
    has_delivered: bool = False


class Collector:
    def __init__(
        self,
        events: queue.Queue[Event],
        policy: str,
        agent: Agent,
        expected_workers: int,
        monitor: Monitor,
        report: Callable[[str, Failure], None],
    ) -> None:
        self._events, self._agent, self._monitor, self._report = events, agent, monitor, report
        self.policy = policy
        self._ledger = Ledger(policy, agent.steps_per_update, agent.spec.rollouts)
        self._workers: dict[Link, _Worker] = {}
        self._by_account: dict[Account, _Worker] = {}
        self._stream_ids = itertools.count(step=MAX_VECTORIZED_ENVS_PER_WORKER)
        self._expected = expected_workers
        self._first_ready: float | None = None
        self._weights = b""
        self._settings: dict[str, float] = {}
        self._stage: Stage | None = None
        self._layout: object = None
        # Advantage estimates need a few consecutive steps. A replay joins chunks together, so one step is enough there.
        self._min_steps_per_stream = 1 if agent.replay_settings else 4

    def publish(self, version: int, weights: Arrays, settings: dict[str, float], stage: Stage) -> None:
        """Sets the weights, settings and stage that workers act with for all credit from now on."""
        self._ledger.version, self._settings, self._stage = version, settings, stage
        self._weights = arrays.to_bytes(weights)

    def next_batch(self, seconds: float) -> Batch | None:
        """Returns the next batch, or None if it is not complete within `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            # Handle waiting events first, so that a worker which has left gets no more credit.
            if self._events.empty():
                self._send_credit()
                if batch := self._ledger.take_batch():
                    return batch
            try:
                self._handle(*self._events.get(timeout=max(0, deadline - time.monotonic())))
            except queue.Empty:
                return None

    def _send_credit(self) -> None:
        if not self._workers or not self._may_start() or not (grants := list(self._ledger.grants())):
            return
        accounts, version = self._ledger.accounts, self._ledger.version
        *places, streams = itertools.accumulate((account.streams for account in accounts), initial=0)
        first_stream = dict(zip(accounts, places, strict=True))
        for account, steps in grants:
            worker = self._by_account[account]
            settings = self._settings | {"firstStream": first_stream[account], "streams": streams}
            stage = None if worker.stage == self._stage else self._stage
            worker.link.send(
                Credit(policy=self.policy, steps=steps, settings=settings, stage=stage),
                b"" if worker.weights_version == version else self._weights,
            )
            worker.weights_version, worker.stage = version, self._stage
        if self._agent.steps_per_update < self._min_steps_per_stream * streams:
            log.warning(
                "With %d steps per update and %d environments, some environments take fewer than %d steps per update. "
                "Raise stepsPerUpdate, or use fewer environments.",
                *(self._agent.steps_per_update, streams, self._min_steps_per_stream),
            )
            self._min_steps_per_stream = 0

    def _may_start(self) -> bool:
        self._first_ready = self._first_ready or time.monotonic()
        if len(self._workers) < self._expected:
            if time.monotonic() - self._first_ready < START_PATIENCE_SECONDS:
                return False
            log.warning("Starting with %d of %d workers; the others can join later", len(self._workers), self._expected)
        self._expected = 0
        return True

    def _handle(self, link: Link, message: Message | None, contents: Arrays) -> None:
        if isinstance(message, Ready) and link not in self._workers:
            self._admit(link, message.streams)
        elif isinstance(message, Experience) and link in self._workers:
            try:
                self._accept(self._workers[link], message, contents)
            except MalformedError as error:
                summary = (
                    f"The worker sent a chunk that cannot be used: {error}. Check that it runs the trainer's image"
                )
                self._handle(link, Failure.of(summary, ""), {})
        elif isinstance(message, Failure) and message.has_recovered and link in self._workers:
            self._report(str(link), message)
        else:
            if isinstance(message, Failure):
                self._report(str(link), message)
            elif link in self._workers:
                log.warning("%s was lost; the others take over its steps", link)
            link.close()
            if worker := self._workers.pop(link, None):
                self._ledger.close(self._by_account.pop(worker.account).account)
        self._monitor.workers = len(self._workers)

    def _admit(self, link: Link, streams: int) -> None:
        # A replay keeps single frames, and stacks them as it samples.
        stack = ChunkStack({} if self._agent.replay_settings else self._agent.problem.learner_filters.stacked)
        worker = _Worker(link, self._ledger.open(link.index, streams), next(self._stream_ids), stack)
        self._workers[link] = self._by_account[worker.account] = worker

    def _accept(self, worker: _Worker, message: Experience, columns: Arrays) -> None:
        if message.policy != self.policy:
            raise MalformedError(f"it belongs to the policy {message.policy[:100]!r}, which this run does not train")
        lengths, streams = (columns.pop(name, np.zeros(0)) for name in ("lengths", "streams"))
        if not _are_valid_stream_indices(streams):
            raise MalformedError("a chunk's stream indices are out of range, repeated or out of order")
        chunk = Chunk(columns, lengths, worker.first_stream_id + streams)
        chunk.check()
        if not self._ledger.is_owed(worker.account, chunk.steps):
            raise MalformedError("a chunk has more steps than the trainer asked for")
        layout = chunk.layout()
        if layout != self._layout:
            self._check_first_layout(layout)
        if not worker.has_delivered:
            worker.has_delivered = True
            log.info("%s delivered its first chunk", worker.link)
        self._ledger.deliver(worker.account, worker.stack(chunk), message.episodes, message.readings)
        self._monitor.worker_steps[worker.link.index] += chunk.steps
        self._monitor.received_bytes += message.wire_bytes

    def _check_first_layout(self, layout: dict[str, tuple[np.dtype[np.generic], tuple[int, ...]]]) -> None:
        frames = self._agent.problem.frames.parts
        if self._layout or any(layout.get(f"observation/{f.name}") != (f.space.dtype, f.shape) for f in frames):
            raise MalformedError("a chunk's columns differ from the environment's spaces, or from other workers'")
        self._layout = layout


def _are_valid_stream_indices(streams: Array) -> bool:
    if streams.dtype != np.int64 or streams.ndim != 1 or not streams.size:
        return False
    return bool(
        streams.min() >= 0 and streams.max() < MAX_VECTORIZED_ENVS_PER_WORKER and (streams[1:] > streams[:-1]).all()
    )
