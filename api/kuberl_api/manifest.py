"""Loads an RLExperiment in layers: the defaults, then the file, then `--set`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kuberl_api import kubectl_yaml
from kuberl_api.errors import InputError, did_you_mean
from kuberl_api.experiment import KIND, RLExperiment
from kuberl_api.explain import explain

_SETTING = re.compile(r"(?P<path>[^.\[\]=]+(\.[^.\[\]=]+|\[[0-9]{1,9}\])*)=(?P<value>.*)", re.DOTALL)


def load_experiment(path: Path, settings: Sequence[str] = ()) -> RLExperiment:
    try:
        document = read_document(_read(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for setting in settings:
        apply_setting(document, setting)
    try:
        return parse_experiment(document)
    except InputError as error:
        raise InputError(f"{path}{' with --set' if settings else ''}: {error}") from None


def parse_experiment(document: Any) -> RLExperiment:
    try:
        return RLExperiment.model_validate(document)
    except ValidationError as error:
        raise InputError(explain(error, RLExperiment)) from None


def read_document(data: bytes) -> dict[str, Any]:
    """The one experiment in a file, which may hold other objects too."""
    documents = kubectl_yaml.load_all(kubectl_yaml.decode(data))
    objects = _objects(documents)
    experiments = [found for found in objects if found.get("kind") == KIND]
    if len(experiments) > 1:
        raise InputError(f"holds {len(experiments)} experiments; keep one in each file")
    if experiments:
        return experiments[0]
    if len(objects) == 1 and ("kind" not in objects[0] or did_you_mean(str(objects[0]["kind"]), [KIND])):
        return objects[0]  # Validation says best what is wrong with it.
    raise InputError(f"holds no object of kind {KIND}" if documents else "is empty")


def other_objects(path: Path) -> list[str]:
    """The kinds of what stands beside the experiment, in a file that `load_experiment` has taken."""
    if not path.is_file():  # A pipe can be read only once.
        return []
    objects = _objects(kubectl_yaml.load_all(kubectl_yaml.decode(_read(path))))
    return [str(found["kind"]) for found in objects if found.get("kind", KIND) != KIND]


def _objects(documents: list[Any]) -> list[dict[str, Any]]:
    objects = []
    for document in documents:
        if isinstance(document, dict):
            listed = document.get("items") if document.get("kind") == "List" else None
            objects += [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else [document]
    return objects


def apply_setting(document: dict[str, Any], setting: str) -> None:
    """Applies one `path=value`. The value is YAML; `null` removes the field."""
    match = _SETTING.fullmatch(setting)
    if match is None:
        raise InputError(f"--set {setting}: expected PATH=VALUE, such as spec.seed=3")
    try:
        value = next(iter(kubectl_yaml.load_all(match["value"])), None)
    except InputError as error:
        raise InputError(f"--set {match['path']}: {error}") from None
    steps = [int(index) if index else key for key, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", match["path"])]
    if steps[0] not in RLExperiment.field_names():
        raise InputError(f"--set {match['path']}: a path starts at the top. Did you mean spec.{match['path']}?")
    parent: Any = document
    for position, step in enumerate(steps, start=1):
        fits = isinstance(parent, list) and step < len(parent) if isinstance(step, int) else isinstance(parent, dict)
        if not fits:
            wanted = f"an item {step}" if isinstance(step, int) else f"a field {step}"
            raise InputError(f"--set {match['path']}: the manifest has nothing there that could hold {wanted}")
        if position == len(steps):
            parent[step] = value
        else:
            if isinstance(parent, dict) and parent.get(step) is None:
                parent[step] = {}
            parent = parent[step]


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(kubectl_yaml.MAX_BYTES + 1)
    except FileNotFoundError:
        beside = [str(other) for other in path.parent.glob("*.y*ml")]
        raise InputError(f"no such file.{did_you_mean(str(path), beside)}") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
