"""Hands out credit and gathers the chunks. Workers that come or go change the speed, never a batch's size."""

import logging
import queue
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kuberl_trainer import arrays
from kuberl_trainer.arrays import Arrays, MalformedError
from kuberl_trainer.chunk import Chunk, join, side_by_side
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.transport.messages import Credit, Experience, Failure, Message, Ready
from kuberl_trainer.transport.server import Event, Link
from kuberl_trainer.worker.rollout import Episode

log = logging.getLogger(__name__)

# The first credit waits for all workers, so that a run repeats exactly, but no longer than this after one is ready.
START_PATIENCE_SECONDS = 30.0
_FEW_STEPS_PER_STREAM = 4


@dataclass(frozen=True)
class Batch:
    chunk: Chunk
    episodes: list[Episode]
    version: int  # Of the policy that collected it.


@dataclass
class _OpenBatch:
    version: int
    weights: bytes
    unassigned: int
    owed: Counter[Link] = field(default_factory=Counter)
    # For each worker, its runs of consecutive chunks.
    runs: defaultdict[Link, list[list[Chunk]]] = field(default_factory=lambda: defaultdict(list))
    episodes: list[tuple[int, int, Episode]] = field(default_factory=list)


@dataclass
class _Worker:
    streams: int
    last_batch: int | None = None


def shares(steps: int, streams: Sequence[int]) -> list[int]:
    """Each worker's steps: the same for every stream, and the remainder to the first streams."""
    each, remainder = divmod(steps, sum(streams))
    result = []
    for count in streams:
        extra = min(count, remainder)
        remainder -= extra
        result.append(each * count + extra)
    return result


class Collector:
    def __init__(
        self,
        events: queue.Queue[Event],
        expected_workers: int,
        monitor: Monitor,
        report: Callable[[str, Failure], None],
    ) -> None:
        self._events, self._expected, self._monitor, self._report = events, expected_workers, monitor, report
        self._workers: dict[Link, _Worker] = {}
        self._open: dict[int, _OpenBatch] = {}
        self._next_number = 0
        self._first_ready: float | None = None
        self._layout: object = None
        self._warned_of_few_steps = False

    @property
    def open_batches(self) -> int:
        return len(self._open)

    def order(self, steps: int, weights: Arrays, version: int) -> None:
        self._open[self._next_number] = _OpenBatch(version, arrays.to_bytes(weights), steps)
        self._next_number += 1
        self._hand_out()

    def next_batch(self, seconds: float) -> Batch | None:
        """The oldest open batch, if it is whole within that time."""
        deadline = time.monotonic() + seconds
        number, oldest = next(iter(self._open.items()))
        while oldest.unassigned or oldest.owed:
            self._hand_out()
            try:
                self._handle(*self._events.get(timeout=max(0, deadline - time.monotonic())))
            except queue.Empty:
                return None
        del self._open[number]
        runs = [run for link in sorted(oldest.runs, key=_index) for run in oldest.runs[link]]
        episodes = [episode for *_, episode in sorted(oldest.episodes, key=lambda entry: entry[:2])]
        return Batch(side_by_side([join(run) for run in runs]), episodes, oldest.version)

    def _hand_out(self) -> None:
        if not self._workers or not self._may_start():
            return
        for number, batch in self._open.items():
            if batch.unassigned:
                links = sorted(self._workers, key=_index)
                streams = [self._workers[link].streams for link in links]
                for link, steps in zip(links, shares(batch.unassigned, streams), strict=True):
                    if steps:
                        batch.owed[link] += steps
                        link.send(Credit(batch=number, steps=steps), batch.weights)
                if not batch.runs:
                    self._warn_of_few_steps(batch.owed.total(), sum(streams))
                batch.unassigned = 0

    def _may_start(self) -> bool:
        self._first_ready = self._first_ready or time.monotonic()
        if len(self._workers) < self._expected:
            if time.monotonic() - self._first_ready < START_PATIENCE_SECONDS:
                return False
            log.warning("Starting with %d of %d workers; the others can join later", len(self._workers), self._expected)
        self._expected = 0
        return True

    def _warn_of_few_steps(self, steps: int, streams: int) -> None:
        if steps < _FEW_STEPS_PER_STREAM * streams and not self._warned_of_few_steps:
            self._warned_of_few_steps = True
            log.warning(
                "%d steps an update over %d environments leave each fewer than %d, which shortens the advantages. "
                "Raise stepsPerUpdate, or use fewer environments.",
                *(steps, streams, _FEW_STEPS_PER_STREAM),
            )

    def _handle(self, link: Link, message: Message | None, contents: Arrays) -> None:
        if isinstance(message, Ready):
            self._workers.setdefault(link, _Worker(message.streams))
            self._monitor.workers = len(self._workers)
            log.debug("%s joined with %d environments", link, message.streams)
        elif isinstance(message, Experience) and link in self._workers:
            try:
                self._accept(link, message, contents)
            except MalformedError as error:
                self._handle(link, Failure.of(f"It sent nonsense: {error}", ""), {})
        else:
            if isinstance(message, Failure):
                self._report(str(link), message)
            elif link in self._workers:
                log.warning("%s was lost; the others take over its steps", link)
            self._drop(link)

    def _accept(self, link: Link, message: Experience, columns: Arrays) -> None:
        worker, batch, lengths = self._workers[link], self._open.get(message.batch), columns.pop("lengths", None)
        if lengths is None or lengths.shape != (worker.streams,):
            raise MalformedError("a chunk does not have one part for each stream")
        chunk = Chunk(columns, lengths)
        chunk.check()
        if batch is None or not 0 < chunk.steps <= batch.owed[link]:
            raise MalformedError("a chunk exceeds its credit")
        self._layout = self._layout or chunk.layout()
        if chunk.layout() != self._layout:
            raise MalformedError("a chunk's columns differ from those of the other workers")

        if worker.last_batch is None:
            log.info("%s delivered its first chunk", link)
        if worker.last_batch != message.batch:
            batch.runs[link].append([])
        worker.last_batch = message.batch
        batch.runs[link][-1].append(chunk)
        batch.episodes += [(episode[0], link.index, Episode(*episode)) for episode in message.episodes]
        batch.owed[link] -= chunk.steps
        if not batch.owed[link]:
            del batch.owed[link]
        self._monitor.worker_steps[link.index] += chunk.steps

    def _drop(self, link: Link) -> None:
        link.close()
        self._workers.pop(link, None)
        self._monitor.workers = len(self._workers)
        for batch in self._open.values():
            batch.unassigned += batch.owed.pop(link, 0)


def _index(link: Link) -> int:
    return link.index
