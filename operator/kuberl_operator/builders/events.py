"""Events, as `kubectl describe` shows them under an experiment."""

from datetime import datetime

from kuberl_operator.objects import Object, name_of, timestamp

COMPONENT = "kuberl-operator"
MAX_MESSAGE_LENGTH = 1024


def event_object(experiment: Object, severity: str, reason: str, message: str, now: datetime) -> Object:
    namespace = experiment["metadata"]["namespace"]
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": f"{name_of(experiment)}-", "namespace": namespace},
        "involvedObject": {
            "apiVersion": experiment["apiVersion"],
            "kind": experiment["kind"],
            "namespace": namespace,
            "name": name_of(experiment),
            "uid": experiment["metadata"]["uid"],
        },
        "type": severity,
        "reason": reason,
        "message": message[:MAX_MESSAGE_LENGTH],
        "source": {"component": COMPONENT},
        "firstTimestamp": timestamp(now),
        "lastTimestamp": timestamp(now),
        "count": 1,
    }
