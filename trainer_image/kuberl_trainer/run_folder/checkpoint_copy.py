"""One checkpoint as a small run folder of its own, which `load_policy`, `export`, `evaluate` and `initFrom` open."""

import json
from collections.abc import Iterator
from typing import Any

from kuberl_api import kubectl_yaml
from kuberl_api.errors import InputError
from kuberl_trainer import run_folder
from kuberl_trainer.run_folder.attempts import read_newest
from kuberl_trainer.run_folder.checkpoints import list_checkpoints
from kuberl_trainer.run_folder.code import CODE_LIST, read_code
from kuberl_trainer.run_folder.description import read_experiment
from kuberl_trainer.run_folder.redaction import redacted
from kuberl_trainer.stores.base import Store
from kuberl_trainer.system.code.bundle import Bundle
from kuberl_trainer.system.code.data import DATA_INDEX
from kuberl_trainer.system.code.usage import Usage


def files_of_copy(store: Store, checkpoint_name: str) -> Iterator[tuple[str, bytes]]:
    """Yields each file's key and contents. The copy is meant to be shared, so its manifest is redacted."""
    experiment = read_experiment(store)
    checkpoint = next((found for found in list_checkpoints(store) if found.name == checkpoint_name), None)
    if experiment is None or checkpoint is None:
        raise InputError(f"{store.location} no longer has the checkpoint {checkpoint_name}. Raise checkpoints.keep.")
    spec = redacted(experiment.spec.to_json())
    manifest = kubectl_yaml.dump(experiment.to_json() | {"spec": spec}).encode()
    yield f"attempts/{checkpoint.attempt}/start.json", json.dumps({"resumedFrom": None}).encode()
    yield f"attempts/{checkpoint.attempt}/{run_folder.EXPERIMENT}", manifest
    yield run_folder.EXPERIMENT, manifest
    yield run_folder.NETWORK, read_newest(store, run_folder.NETWORK) or b""
    keys = store.list(checkpoint.key(""))
    if checkpoint.has_replay:  # This file then holds the replay, which may have gigabytes. A policy acts without it.
        keys.remove(checkpoint.key("state.safetensors"))
    for key in keys:
        if (data := store.get(key)) is None:
            raise InputError(f"{store.location}/{key} was deleted while it was being copied. Raise checkpoints.keep.")
        yield key, data
    if (code := read_code(store)) is not None:
        names = _needed_files(code, spec)
        yield from ((f"code/{name}", code[name]) for name in names)
        yield f"attempts/{checkpoint.attempt}/{CODE_LIST}", json.dumps(names).encode()


def _needed_files(code: Bundle, spec: dict[str, Any]) -> list[str]:
    """The run's code is the whole project folder, which may also hold a file such as credentials.json."""
    usage = Usage(code, spec)

    def is_needed(name: str) -> bool:
        if name.endswith(".py"):
            return usage.can_use(name)
        # Usage does not follow an import of a compiled module.
        return usage.refers_to(name) or name == DATA_INDEX or name.startswith("wheels/") or name.endswith(".so")

    return sorted(filter(is_needed, code))
