"""What the pods rest on: the trainer's Service and the credential."""

from kuberl_api import pod_contract
from kuberl_api.experiment import RLExperiment
from kuberl_operator.builders import names
from kuberl_operator.objects import TRAINER, Object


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
