"""The trainer's and the workers' pods. Both meet the `restricted` Pod Security level."""

import hashlib
import json

from kuberl_api import pod_contract
from kuberl_api.experiment import RLExperiment
from kuberl_api.pods import Resources
from kuberl_operator.builders import names, storage
from kuberl_operator.objects import SETTINGS_ANNOTATION, TRAINER, WORKER, WORKER_INDEX_LABEL, Object

USER_ID = 10001  # The Dockerfile's.
TRAINER_GRACE_SECONDS = 60  # For a last checkpoint.
WORKER_GRACE_SECONDS = 5
STARTUP_SECONDS = 300

_SETTINGS_OF_EVERY_POD = {"image", "env", "env_from", "service_account_name", "image_pull_secrets"}


def trainer(experiment: RLExperiment, attempt: int) -> Object:
    pod = _pod(
        experiment,
        TRAINER,
        names.trainer_pod(experiment, attempt),
        experiment.spec.trainer.resources,
        {pod_contract.EXPERIMENT_VARIABLE: pod_contract.encode_experiment(experiment)},
    )
    spec, container = pod["spec"], pod["spec"]["containers"][0]
    # The operator decides about each new attempt, not the kubelet.
    spec |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": TRAINER_GRACE_SECONDS}
    container |= {
        "command": list(pod_contract.TRAINER_COMMAND),
        "ports": [
            {"name": "grpc", "containerPort": pod_contract.GRPC_PORT},
            {"name": "metrics", "containerPort": pod_contract.METRICS_PORT},
        ],
        # The only probe: a trainer that is too busy to answer is doing its job.
        "startupProbe": {
            "httpGet": {"path": pod_contract.HEALTH_PATH, "port": "metrics"},
            "periodSeconds": 1,
            "failureThreshold": STARTUP_SECONDS,
        },
        "terminationMessagePath": pod_contract.TERMINATION_MESSAGE_PATH,
    }
    storage.attach(spec, container, experiment)
    return pod


def worker(experiment: RLExperiment, index: int, replacement: int) -> Object:
    address = f"{names.service(experiment)}.{experiment.metadata.namespace}.svc:{pod_contract.GRPC_PORT}"
    pod = _pod(
        experiment,
        WORKER,
        names.worker_pod(experiment, index, replacement),
        experiment.spec.workers.resources,
        {pod_contract.TRAINER_ADDRESS_VARIABLE: address, pod_contract.WORKER_INDEX_VARIABLE: str(index)},
    )
    pod["metadata"]["labels"][WORKER_INDEX_LABEL] = str(index)
    # A worker holds nothing that matters, so the kubelet may restart it, with its own back-off.
    pod["spec"] |= {"restartPolicy": "Always", "terminationGracePeriodSeconds": WORKER_GRACE_SECONDS}
    pod["spec"]["containers"][0]["command"] = list(pod_contract.WORKER_COMMAND)
    return pod


def is_outdated(pod: Object, experiment: RLExperiment, role: str) -> bool:
    """Whether the user has since edited something that this pod was made from."""
    made_from = pod["metadata"].get("annotations", {}).get(SETTINGS_ANNOTATION)
    return bool(made_from != _settings_digest(experiment, role))


def _settings_digest(experiment: RLExperiment, role: str) -> str:
    # Of the spec without its defaults, not of the pod, so that a newer operator leaves running pods alone.
    spec = experiment.spec
    if role == TRAINER:
        settings = spec.model_dump(mode="json", exclude_defaults=True, exclude={"workers", "backoff_limit"})
        workers = spec.workers.model_dump(mode="json", exclude_defaults=True, exclude={"replicas", "resources"})
        settings |= {"workers": workers, "holdsTheWorker": spec.workers.replicas == 0}
    else:
        settings = spec.model_dump(mode="json", exclude_defaults=True, include=_SETTINGS_OF_EVERY_POD)
        settings |= spec.workers.model_dump(mode="json", exclude_defaults=True, include={"resources"})
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


def _pod(
    experiment: RLExperiment, role: str, name: str, resources: Resources | None, variables: dict[str, str]
) -> Object:
    spec = experiment.spec
    container = {
        "name": role,
        "image": spec.image,
        "env": [variable.to_json() for variable in spec.env if variable.name not in variables]
        + [{"name": name, "value": value} for name, value in variables.items()],
        "envFrom": [source.to_json() for source in spec.env_from],
        "resources": resources.to_json() if resources else {},
        "volumeMounts": [
            {"name": "credential", "mountPath": pod_contract.CREDENTIAL_FOLDER, "readOnly": True},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
        # After a crash, the pod's status then holds the end of the log.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    pod_spec = {
        "containers": [container],
        "volumes": [
            {"name": "credential", "secret": {"secretName": names.credential(experiment), "defaultMode": 0o440}},
            {"name": "tmp", "emptyDir": {}},
        ],
        "imagePullSecrets": [secret.to_json() for secret in spec.image_pull_secrets],
        "automountServiceAccountToken": False,
        # Each experiment has a Service; their variables would pile up in every pod of the namespace.
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER_ID,
            "runAsGroup": USER_ID,
            "fsGroup": USER_ID,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    if spec.service_account_name:
        pod_spec["serviceAccountName"] = spec.service_account_name
    metadata = names.owned_metadata(experiment, name, role)
    metadata["annotations"] = {SETTINGS_ANNOTATION: _settings_digest(experiment, role)}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec}
