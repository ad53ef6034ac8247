"""Passes an experiment's Kueue labels on to its pods. Kueue then admits each pod as a Workload of its own."""

from collections.abc import Mapping

from kuberl_api import GROUP
from kuberl_operator.objects import Object, digest_of, label_of

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
# A pod's labels cannot tell what the experiment's were, since a pod template or Kueue itself may have set them.
DIGEST_ANNOTATION = f"{GROUP}/queue-digest"


def queue_of(resource: Object) -> str:
    """Empty for an experiment or a sweep that is in no queue."""
    return label_of(resource, QUEUE_LABEL)


def add(pod: Object, experiment_labels: Mapping[str, str] | None) -> None:
    """Labels from the pod template win, so that workers can have another queue or priority than the trainer."""
    if labels := _passed_on(experiment_labels or {}):
        pod["metadata"]["labels"] = labels | pod["metadata"]["labels"]
        pod["metadata"]["annotations"][DIGEST_ANNOTATION] = digest_of(labels)


def are_outdated(pod: Object, experiment: Object) -> bool:
    labels = _passed_on(experiment["metadata"].get("labels", {}))
    return bool(
        pod["metadata"].get("annotations", {}).get(DIGEST_ANNOTATION) != (digest_of(labels) if labels else None)
    )


def _passed_on(labels: Mapping[str, str]) -> dict[str, str]:
    keys = (QUEUE_LABEL, PRIORITY_LABEL) if labels.get(QUEUE_LABEL) else ()
    return {key: labels[key] for key in keys if key in labels}
