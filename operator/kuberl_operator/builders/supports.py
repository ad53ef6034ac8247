"""What the pods rest on: the trainer's Service, the credential and the claim."""

from kuberl_api import pod_contract
from kuberl_api.experiment import RLExperiment
from kuberl_api.stores import Volume
from kuberl_operator.builders import names
from kuberl_operator.objects import CLAIM, EXPERIMENT_LABEL, TRAINER, Object

DEFAULT_CLAIM_SIZE = "1Gi"


def service(experiment: RLExperiment) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": names.owned_metadata(experiment, names.service(experiment)),
        "spec": {
            "clusterIP": "None",
            # A worker that asks too early would have the missing name cached against it.
            "publishNotReadyAddresses": True,
            "selector": names.labels(experiment, TRAINER),
            "ports": [
                {"name": "grpc", "port": pod_contract.GRPC_PORT},
                {"name": "metrics", "port": pod_contract.METRICS_PORT},
            ],
        },
    }


def credential(experiment: RLExperiment, token: str) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": names.owned_metadata(experiment, names.credential(experiment)),
        "immutable": True,
        "stringData": {pod_contract.TOKEN_KEY: token},
    }


def claim(experiment: RLExperiment, volume: Volume) -> Object:
    spec: Object = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": DEFAULT_CLAIM_SIZE if volume.size is None else volume.size}},
    }
    if volume.storage_class_name:
        spec["storageClassName"] = volume.storage_class_name
    return {
        "apiVersion": "v1",
        "kind": CLAIM,
        # No owner: the results outlive the experiment.
        "metadata": {
            "name": names.claim(experiment),
            "namespace": experiment.metadata.namespace,
            "labels": {EXPERIMENT_LABEL: experiment.metadata.name},
        },
        "spec": spec,
    }
