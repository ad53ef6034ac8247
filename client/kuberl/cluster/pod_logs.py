"""The logs of an experiment's pods, each line under its pod's name."""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from kuberl.cluster import experiments
from kuberl.cluster.api import Api, RefusedError, UnreachableError
from kuberl.cluster.experiments import Experiment
from kuberl_api.errors import InputError
from kuberl_operator.objects import ROLE_LABEL, Object, label_of, name_of

_LOOK_SECONDS = 2.0
_LAST_LINES_SECONDS = 5.0


class Line(NamedTuple):
    # The kubelet's stamps have one width, so they sort as text.
    stamp: str
    source: str
    text: str


def so_far(api: Api, experiment: Experiment, pods: list[Object], tail: int | None) -> list[Line]:
    with ThreadPoolExecutor(8) as pool:
        logs = pool.map(lambda pod: list(_read(api, experiment, pod, **_tail(tail))), pods)
        return sorted((line for log in logs for line in log), key=lambda line: line.stamp)


def following(api: Api, experiment: Experiment, role: str | None, tail: int | None) -> Iterator[Line]:
    """Until the run has ended, with the pods that join it and the containers that restart."""
    arrivals: queue.SimpleQueue[Line | InputError] = queue.SimpleQueue()
    readers: dict[str, threading.Thread] = {}
    last_stamps: dict[str, str] = {}

    def read(pod: Object, first_query: dict[str, str], follow: bool) -> None:
        uid = pod["metadata"]["uid"]
        seen = last_stamps.get(uid, "")
        query = {"sinceTime": f"{seen[:19]}Z"} if seen else first_query
        try:
            for line in _read(api, experiment, pod, follow=str(follow).lower(), **query):
                if line.stamp > seen:  # The server takes only whole seconds.
                    last_stamps[uid] = max(line.stamp, last_stamps.get(uid, ""))
                    arrivals.put(line)
        except UnreachableError:
            pass  # Or the pod was silent for long. The next look goes on from its last line.
        except InputError as error:
            arrivals.put(error)

    def arrived(seconds: float) -> Iterator[Line]:
        deadline = time.monotonic() + seconds
        with suppress(queue.Empty):
            while True:
                arrival = arrivals.get(timeout=max(0, deadline - time.monotonic()))
                if isinstance(arrival, InputError):
                    raise arrival
                yield arrival

    def start_readers(follow: bool) -> None:
        for pod in pods:
            uid = pod["metadata"]["uid"]
            if uid not in readers or not readers[uid].is_alive():
                readers[uid] = threading.Thread(target=read, args=(pod, queries.get(uid, {}), follow), daemon=True)
                readers[uid].start()

    def let_readers_end() -> None:
        deadline = time.monotonic() + _LAST_LINES_SECONDS
        for thread in readers.values():
            thread.join(max(0, deadline - time.monotonic()))

    pods = experiment.pods(api, role)
    queries = {pod["metadata"]["uid"]: _tail(tail) for pod in pods}
    has_ended = False
    while not has_ended:
        start_readers(follow=True)
        yield from arrived(_LOOK_SECONDS)
        with suppress(UnreachableError):
            now = experiments.find(api, experiment.name)
            pods = experiment.pods(api, role)
            has_ended = now is None or now.uid != experiment.uid or now.is_finished
    let_readers_end()
    start_readers(follow=False)  # For what a pod wrote while nobody was connected.
    let_readers_end()
    yield from arrived(0)


def _tail(tail: int | None) -> dict[str, str]:
    return {} if tail is None else {"tailLines": str(tail)}


def _read(api: Api, experiment: Experiment, pod: Object, **query: str) -> Iterator[Line]:
    source, path = name_of(pod).removeprefix(f"{experiment.name}-"), api.path("pods", name_of(pod), "log")
    try:
        for line in api.lines(path, container=label_of(pod, ROLE_LABEL), timestamps="true", **query):
            stamp, _, text = line.decode(errors="replace").partition(" ")
            if stamp[:4].isdigit():  # Otherwise it is the kubelet's own word that a container is gone.
                yield Line(stamp, source, text.removesuffix("\r"))
    except RefusedError as error:
        if error.code not in (400, 404):  # The container has not started, or the pod is gone.
            raise
    except UnreachableError as error:
        if "follow" in query:
            raise
        yield Line("~", source, f"Its log cannot be read: {error}")  # A lost node must not hide the others' logs.
