"""Applies a role's `podTemplate` to the pod that we built, by the rules of a strategic merge patch."""

from typing import Any

from kuberl_api.errors import InputError
from kuberl_api.pods import PodTemplate
from kuberl_operator.objects import Object

# The lists that Kubernetes merges item by item, with their keys. It replaces any other as a whole.
_MERGE_KEYS = {
    "containers": "name",
    "initContainers": "name",
    "volumes": "name",
    "imagePullSecrets": "name",
    "env": "name",
    "ports": "containerPort",
    "volumeMounts": "mountPath",
}
_DIRECTIVE = "$patch"


def apply_template(pod: Object, template: PodTemplate, path: str) -> Object:
    """Raises InputError if the template takes away what the operator relies on."""
    metadata = dict(pod["metadata"])
    for field, theirs in (template.metadata.to_json() if template.metadata else {}).items():
        if clash := sorted(theirs.keys() & metadata[field].keys()):
            raise InputError(f"{path}.metadata.{field}: {clash[0]} is set by the operator.")
        metadata[field] = theirs | metadata[field]

    ours, spec = pod["spec"], merge(pod["spec"], template.spec or {}, f"{path}.spec")
    if spec.get("restartPolicy") != ours["restartPolicy"]:
        raise InputError(f"{path}.spec.restartPolicy: is set by the operator.")
    name, containers = ours["containers"][0]["name"], spec.get("containers")
    if not containers or containers[0].get("name") != name:
        raise InputError(f"{path}.spec.containers: must keep {name} as the first container.")
    return pod | {"metadata": metadata, "spec": spec}


def merge(base: Object, patch: Object, path: str) -> Object:
    if patch.get(_DIRECTIVE) == "replace":
        return {field: value for field, value in patch.items() if field != _DIRECTIVE}
    merged = dict(base)
    for field, value in patch.items():
        old, here = base.get(field), f"{path}.{field}"
        if value is None or value == {_DIRECTIVE: "delete"}:
            merged.pop(field, None)
        elif isinstance(old, dict | list) and not isinstance(value, type(old)):
            raise InputError(f"{here}: must be a {'map' if isinstance(old, dict) else 'list'}.")
        elif isinstance(value, dict):
            merged[field] = merge(old if isinstance(old, dict) else {}, value, here)
        elif isinstance(old, list) and field in _MERGE_KEYS:
            merged[field] = _merge_items(old, value, _MERGE_KEYS[field], here)
        else:
            merged[field] = value
    return merged


def _merge_items(base: list[Object], patch: list[Any], key: str, path: str) -> list[Object]:
    """Our items keep their positions, so `kubectl logs` picks our container, and `$(NAME)` sees our variables."""
    merged = {item[key]: item for item in base}
    for position, item in enumerate(patch):
        if not isinstance(item, dict) or not isinstance(item.get(key), str | int):
            raise InputError(f"{path}[{position}]: needs a {key}.")
        if item.get(_DIRECTIVE) == "delete":
            merged.pop(item[key], None)
        else:
            merged[item[key]] = merge(merged.get(item[key], {}), item, f"{path}[{position}]")
    return list(merged.values())


def apply_templates(pod: Object, default: PodTemplate | None, own: PodTemplate | None, path: str) -> Object:
    """The experiment's own settings win over the chart's. `path` names its own template."""
    default = default or PodTemplate()
    settings = dict(default.spec or {})
    tolerations = settings.pop("tolerations", [])
    if "serviceAccountName" in pod["spec"]:
        settings.pop("serviceAccountName", None)
    pod = pod | {"spec": merge(pod["spec"], settings, "the chart's defaults.podTemplate.spec")}
    if own:
        pod = apply_template(pod, own, path)
    for field, entries in (default.metadata.to_json() if default.metadata else {}).items():
        pod["metadata"][field] = entries | pod["metadata"][field]
    # A merge would replace the whole list, and a run that tolerates a GPU's taint would lose the chart's tolerations.
    given = pod["spec"].get("tolerations", [])
    if tolerations and isinstance(given, list):
        keys = [one.get("key") for one in given if isinstance(one, dict)]
        pod["spec"]["tolerations"] = given + [one for one in tolerations if one.get("key") not in keys]
    return pod
