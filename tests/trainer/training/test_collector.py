import queue

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuberl_trainer.hooks.base import Run
from kuberl_trainer.training import collector as collector_module
from kuberl_trainer.training.collector import Collector, shares
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.transport.messages import Experience, Ready
from kuberl_trainer.transport.server import Link
from tests.support.environments import environment
from tests.support.training import Bench


class Scene:
    def __init__(self, expected):
        self.events, self.failures = queue.Queue(), []
        monitor = Monitor(Run("test", ""))
        self.collector = Collector(self.events, expected, monitor, lambda _, failure: self.failures.append(failure))

    def join(self, index):
        link = Link(index, "test")
        link.bench = Bench(2, environment=environment("Counting", last=1000))
        self.events.put((link, Ready(streams=2), {}))
        return link

    def credits(self, link):
        assert self.collector.next_batch(0) is None
        return [link.outbox.get()[0] for _ in range(link.outbox.qsize())]

    def deliver(self, link, batch, steps, **changes):
        chunk = link.bench.collect(steps)
        arrays = chunk.columns | {"lengths": chunk.lengths} | changes
        self.events.put((link, Experience(batch=batch, episodes=[(0, float(link.index), 1)]), arrays))

    def lose(self, link):
        self.events.put((link, None, {}))


@given(st.integers(1, 5000), st.lists(st.integers(1, 16), min_size=1, max_size=20))
def test_credit_is_split_evenly_over_streams_with_the_remainder_first(steps, streams):
    by_stream = [
        len(range(i, share, n)) for share, n in zip(shares(steps, streams), streams, strict=True) for i in range(n)
    ]
    assert sum(by_stream) == steps
    assert by_stream == sorted(by_stream, reverse=True)
    assert by_stream[0] - by_stream[-1] <= 1


def test_the_batch_does_not_depend_on_who_comes_first():
    scene = Scene(expected=2)
    scene.collector.order(10, {}, version=0)
    second = scene.join(1)
    assert scene.credits(second) == []
    first = scene.join(0)
    assert [credit.steps for link in (first, second) for credit in scene.credits(link)] == [6, 4]
    scene.deliver(second, 0, 4)
    scene.deliver(first, 0, 6)
    batch = scene.collector.next_batch(0)
    assert batch.chunk.lengths.tolist() == [4, 4, 3, 3]
    assert [episode.episode_return for episode in batch.episodes] == [0, 1]


def test_a_worker_that_never_comes_does_not_hold_up_the_start(monkeypatch):
    monkeypatch.setattr(collector_module, "START_PATIENCE_SECONDS", 0)
    scene = Scene(expected=2)
    scene.collector.order(10, {}, version=0)
    assert [credit.steps for credit in scene.credits(scene.join(0))] == [10]


def test_a_lost_workers_steps_go_to_the_others_and_no_gap_is_joined_over():
    scene = Scene(expected=2)
    survivor, lost = scene.join(0), scene.join(1)
    scene.collector.order(12, {}, version=0)
    scene.collector.order(12, {}, version=1)
    scene.credits(survivor)
    scene.deliver(survivor, 0, 6)
    scene.deliver(survivor, 1, 6)
    scene.deliver(lost, 0, 2)
    scene.lose(lost)
    assert [(credit.batch, credit.steps) for credit in scene.credits(survivor)] == [(0, 4), (1, 6)]
    scene.deliver(survivor, 0, 4)
    batch = scene.collector.next_batch(0)
    parts = np.split(batch.chunk.observations[""][:, 0], np.cumsum(batch.chunk.lengths)[:-1])
    assert [part.tolist() for part in parts] == [[0, 1, 2, 3]] * 2 + [[6, 7, 8]] * 2 + [[0, 1]] * 2
    assert (batch.chunk.steps, batch.version) == (12, 0)


@pytest.mark.parametrize(
    ("steps", "changes", "cause"),
    [
        (6, {}, "exceeds its credit"),
        (4, {"acted": np.ones(6, bool)}, "without its next observation"),
        (4, {"reward": np.zeros(5, np.float32)}, "differ in length"),
        (4, {"lengths": np.array([6])}, "one part for each stream"),
    ],
)
def test_a_worker_that_sends_nonsense_is_dropped(steps, changes, cause):
    scene = Scene(expected=1)
    link = scene.join(0)
    scene.collector.order(4, {}, version=0)
    scene.credits(link)
    scene.deliver(link, 0, steps, **changes)
    assert [credit.steps for credit in scene.credits(scene.join(0))] == [4]
    assert cause in scene.failures[0].summary
