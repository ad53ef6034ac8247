"""`kuberl logs`."""

from collections.abc import Iterable, Iterator

import click

from kuberl import runs
from kuberl.cluster import experiments, pod_logs
from kuberl.cluster.store import open_experiment
from kuberl.text import printable
from kuberl_api.errors import InputError
from kuberl_operator.objects import TRAINER, WORKER
from kuberl_trainer.stores.base import Store, StoreError


def log_lines(run: str, follow: bool, tail: int | None, role: str | None) -> Iterator[str]:
    if not runs.is_on_a_cluster(run):
        yield from _stored(runs.open_folder_of(run), tail, role, run)
        return
    with runs.perhaps_a_mistyped_folder(run):
        api, address = experiments.connect(run)
        experiment = experiments.find(api, address.name)
        if experiment is None or address.run_id:
            store = open_experiment(api, address, experiment)
    if experiment is None or address.run_id:
        yield from _stored(store, tail, role, run)
    elif follow and not experiment.is_finished:
        yield from _under_their_names(pod_logs.following(api, experiment, role, tail))
    elif not experiment.is_finished and (pods := experiment.pods(api, role)):
        lines = pod_logs.so_far(api, experiment, pods, tail)
        if not lines and tail != 0:
            _remark(f"No pod has written anything yet. {experiment.cause[1]}")
        yield from _under_their_names(lines)
    else:
        try:
            yield from _stored(open_experiment(api, address, experiment), tail, role, run)
        except (InputError, StoreError) as error:
            # A trainer that could not start has stored nothing, and the role `view` may not read the folder.
            if not (lines := pod_logs.so_far(api, experiment, experiment.pods(api, TRAINER), tail)):
                raise
            _remark(f"This is the log of the last trainer's pod, not the run folder's: {error}")
            yield from (line.text for line in lines)
        if experiment.phase == "Failed":  # A trainer that crashed could not store why.
            _remark("{}: {}".format(*experiment.cause))


def _stored(store: Store, tail: int | None, role: str | None, run: str) -> Iterator[str]:
    """Whole, before any of it is shown, so that a pager keeps no pod waiting."""
    if not store.list("attempts/"):
        raise runs.nothing_there(run, store)
    lines = [] if role == WORKER else [line for _, text in _texts(store, "logs/") for line in text.split("\n")]
    lines = lines if tail is None else lines[max(0, len(lines) - tail) :]
    for key, text in [] if role == TRAINER else _texts(store, "errors/"):
        lines += ["", f"--- {key}", text]
    return iter(lines)


def _texts(store: Store, folder: str) -> list[tuple[str, str]]:
    return [(key, (store.get(key) or b"").decode(errors="replace").rstrip("\n")) for key in store.list(folder)]


def _under_their_names(lines: Iterable[pod_logs.Line]) -> Iterator[str]:
    return (f"{f'[{line.source}]':12} {line.text}" for line in lines)


def _remark(words: str) -> None:
    click.echo(printable(words), err=True)
