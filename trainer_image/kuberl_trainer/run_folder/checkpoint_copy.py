"""One checkpoint as a small run folder of its own, which `load_policy`, `export`, `evaluate` and `initFrom` open."""

import json
from collections.abc import Iterator

from kuberl_api import kubectl_yaml
from kuberl_api.errors import InputError
from kuberl_trainer import run_folder
from kuberl_trainer.run_folder.attempts import attempts_with, read_newest
from kuberl_trainer.run_folder.checkpoints import list_checkpoints
from kuberl_trainer.run_folder.description import read_experiment
from kuberl_trainer.run_folder.redaction import redacted
from kuberl_trainer.stores.base import Store


def files_of_copy(store: Store, checkpoint_name: str) -> Iterator[tuple[str, bytes]]:
    """Yields each file's key and contents. The copy is meant to be shared, so its manifest is redacted."""
    experiment = read_experiment(store)
    checkpoint = next((found for found in list_checkpoints(store) if found.name == checkpoint_name), None)
    if experiment is None or checkpoint is None:
        raise InputError(f"{store.location} no longer has the checkpoint {checkpoint_name}. Raise checkpoints.keep.")
    manifest = kubectl_yaml.dump(experiment.to_json() | {"spec": redacted(experiment.spec.to_json())}).encode()
    yield f"attempts/{checkpoint.attempt}/start.json", json.dumps({"resumedFrom": None}).encode()
    yield f"attempts/{checkpoint.attempt}/{run_folder.EXPERIMENT}", manifest
    yield run_folder.EXPERIMENT, manifest
    yield run_folder.NETWORK, read_newest(store, run_folder.NETWORK) or b""
    keys = store.list(checkpoint.key(""))
    if checkpoint.has_replay:  # This file then holds the replay, which may have gigabytes. A policy acts without it.
        keys.remove(checkpoint.key("state.safetensors"))
    keys += store.list("code/")
    keys += [f"attempts/{attempt}/code.json" for attempt in attempts_with(store, "code.json")[-1:]]
    for key in keys:
        if (data := store.get(key)) is None:
            raise InputError(f"{store.location}/{key} was deleted while it was being copied. Raise checkpoints.keep.")
        yield key, data
