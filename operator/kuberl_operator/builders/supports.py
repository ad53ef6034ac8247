"""What the pods rest on: the trainer's Service, its NetworkPolicy and the credential."""

from kuberl_api import pod_contract
from kuberl_api.experiment import RLExperiment
from kuberl_operator.builders import names
from kuberl_operator.objects import POLICY, TRAINER, WORKER, Object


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


def network_policy(experiment: RLExperiment) -> Object:
    """A policy can only allow. So to close one port to strangers, it opens all the others to everyone."""
    port = pod_contract.GRPC_PORT
    other_ports = [{"port": 1, "endPort": port - 1}, {"port": port + 1, "endPort": 65535}]
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": POLICY,
        "metadata": names.owned_metadata(experiment, names.service(experiment)),
        "spec": {
            "podSelector": {"matchLabels": names.labels(experiment, TRAINER)},
            "policyTypes": ["Ingress"],
            "ingress": [
                {
                    "from": [{"podSelector": {"matchLabels": names.labels(experiment, WORKER)}}],
                    "ports": [{"port": port}],
                },
                {"ports": [*other_ports, {"protocol": "UDP"}]},
            ],
        },
    }


def credential(experiment: RLExperiment) -> Object:
    """Without its content, which is random, and is put in as the Secret is sent."""
    metadata = names.owned_metadata(experiment, names.credential(experiment))
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "immutable": True}
