"""Injects faults in a seeded order, each as soon as both experiments are whole again, and then audits them."""

import itertools
import time
from random import Random
from typing import NamedTuple

from tests.cluster.chaos.audit import audit, check_that_nothing_leaked
from tests.cluster.chaos.faults import Faults
from tests.cluster.chaos.runs import AGENTS, STORE_NODE, Run, wait_until_whole
from tests.cluster.minio.server import Minio


class Recovery(NamedTuple):
    fault: str
    # From the fault until both experiments have all their workers, and a new checkpoint.
    seconds: float
    # The longest gap that ends before the next fault, between two updates that a run kept. Work done again counts too.
    pause: float


def storm(namespace, release, minio_image, scratch, seed, kinds):
    random = Random(seed)
    minio = Minio(namespace, minio_image, scratch, STORE_NODE)
    on_minio, on_a_volume = sorted(AGENTS, reverse=seed % 2 == 0)
    runs = [Run(namespace, on_minio, minio), Run(namespace, on_a_volume, None)]
    for run in runs:
        run.start(seed)
    faults, spans = Faults(runs, release, minio, random), []
    wait_until_whole(runs)
    for kind in random.sample(kinds, len(kinds)):
        time.sleep(random.uniform(0, 3))  # Any moment between two checkpoints.
        for run in runs:
            run.seen.add(max(run.checkpoints_with("manifest.json")))
        start = time.time()
        print(f"Seed {seed}, fault {len(spans) + 1}: {kind.__name__}", end="", flush=True)
        kind(faults)
        wait_until_whole(runs)
        spans.append((kind.__name__, start, time.time()))
        print(f", whole after {time.time() - start:.0f} s", flush=True)

    for run in runs:
        run.finish()
    histories = [audit(run, scratch / run.name) for run in runs]
    check_that_nothing_leaked(namespace, runs)
    gaps = [gap for history in histories for gap in itertools.pairwise(row["time"] for row in history)]
    next_starts = [start for _, start, _ in spans[1:]] + [spans[-1][2]]
    return [
        Recovery(name, end - start, max(after - before for before, after in gaps if start < after <= next_start))
        for (name, start, end), next_start in zip(spans, next_starts, strict=True)
    ]
