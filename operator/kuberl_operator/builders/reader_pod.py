"""A pod that has the same access to a data store as a trainer has, for the `kuberl` command to read through."""

from collections.abc import Sequence

from kuberl_api import API_VERSION, pod_contract
from kuberl_api.errors import InputError
from kuberl_api.experiment import KIND, RLExperiment
from kuberl_api.manifest import parse_experiment
from kuberl_api.status import PodAdjustments
from kuberl_operator.builders import pods, queue_labels, reader_scheduling
from kuberl_operator.builders.resources import Defaults
from kuberl_operator.objects import EXPERIMENT_LABEL, READER, ROLE_LABEL, SETTINGS_ANNOTATION, UID_LABEL, Object

# The fields of a spec that decide how a trainer reaches its store. `_UNUSED` fills in the other required fields.
ACCESS_FIELDS = ("image", "dataStore", "env", "envFrom", "serviceAccountName", "imagePullSecrets", "trainer")
_UNUSED = {"environment": {"id": "none"}, "agent": {"ppo": {}}, "stop": {"steps": 1}}
_ONLY_FOR_TRAINING = ("initContainers", "resourceClaims", "resources")
_TRAINERS_VARIABLES = (pod_contract.EXPERIMENT_VARIABLE, *pod_contract.REQUEST_VARIABLES)
_TRAINERS_METADATA = (EXPERIMENT_LABEL, UID_LABEL, ROLE_LABEL, SETTINGS_ANNOTATION, queue_labels.DIGEST_ANNOTATION)


def experiment_with_same_access(metadata: Object, spec: Object) -> RLExperiment:
    """A minimal experiment whose trainer would have the same access to the store."""
    access = {field: spec[field] for field in ACCESS_FIELDS if field in spec}
    return parse_experiment({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": _UNUSED | access})


def reader_template(
    experiment: RLExperiment,
    command: Sequence[str],
    limit_ranges: Sequence[Object],
    adjustments: PodAdjustments | None,
    may_write: bool = False,
) -> Object:
    """The trainer's pod without what training needs: its GPU, ports, credential, sidecars and other claims."""
    pod = pods.trainer(experiment, 1, Defaults(), adjustments=adjustments)
    spec, trainer = pod["spec"], pod["spec"]["containers"][0]
    volumes = [
        volume
        for volume in spec["volumes"]
        if volume["name"] == "data"
        or not (volume["name"] in ("credential", "code") or volume.keys() & {"persistentVolumeClaim", "ephemeral"})
    ]
    try:
        resources = reader_scheduling.resources(trainer["resources"], limit_ranges)
        spec = reader_scheduling.with_relaxed_placement(spec)
    except (ValueError, TypeError, AttributeError) as error:  # The CRD does not check a template's contents.
        raise InputError(
            f"spec.trainer.podTemplate: its resources or its choice of nodes are malformed ({error}). "
            "Correct them, since the pod that reads the run's store is made from this template."
        ) from None
    kept = {volume["name"] for volume in volumes}
    container = {
        **{field: trainer[field] for field in trainer.keys() & {"image", "imagePullPolicy", "securityContext"}},
        "name": READER,
        "command": list(command),
        "env": [variable for variable in trainer["env"] if variable["name"] not in _TRAINERS_VARIABLES],
        "envFrom": trainer["envFrom"],
        "volumeMounts": [
            mount | {"readOnly": not may_write} if mount["name"] == "data" else mount
            for mount in trainer["volumeMounts"]
            if mount["name"] in kept
        ],
        "resources": resources,
    }
    spec = {field: value for field, value in spec.items() if field not in _ONLY_FOR_TRAINING}
    spec |= {"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 1}
    metadata = {
        field: {key: value for key, value in pod["metadata"][field].items() if key not in _TRAINERS_METADATA}
        for field in ("labels", "annotations")
    }
    return {"metadata": metadata, "spec": spec}
