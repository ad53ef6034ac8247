"""Which of an experiment's own labels reach its pods and claims, so that costs can be attributed by them."""

from collections.abc import Mapping

from kuberl_api import GROUP
from kuberl_operator.objects import SEED_INDEX_LABEL, SWEEP_LABEL, TRIAL_LABEL, Object

# A GitOps tool takes whatever has such a label for its own, and prunes it if its repository does not hold it.
_GITOPS_KEYS = ("app.kubernetes.io/instance", "app.kubernetes.io/managed-by")
_GITOPS_DOMAINS = (
    "applyset.kubernetes.io",
    "argocd.argoproj.io",
    "configmanagement.gke.io",
    "configsync.gke.io",
    "kapp.k14s.io",
    "objectset.rio.cattle.io",
    "toolkit.fluxcd.io",
)
# Kueue's labels reach only the pods that are to wait in a queue, and ours tell the operator what an object is.
_RESERVED_DOMAINS = ("kueue.x-k8s.io", GROUP)
_OF_A_SWEEP = (SWEEP_LABEL, TRIAL_LABEL, SEED_INDEX_LABEL)


def without_those_of_gitops(labels: Mapping[str, str] | None) -> dict[str, str]:
    return {key: value for key, value in (labels or {}).items() if not _is_of_gitops(key)}


def passed_on(labels: Mapping[str, str] | None) -> dict[str, str]:
    allowed = without_those_of_gitops(labels).items()
    return {key: value for key, value in allowed if key in _OF_A_SWEEP or not _is_in(key, _RESERVED_DOMAINS)}


def is_managed_by_gitops(resource: Object) -> bool:
    """Argo CD 3 marks what it manages with an annotation."""
    metadata = resource["metadata"]
    return any(map(_is_of_gitops, [*metadata.get("labels", ()), *metadata.get("annotations", ())]))


def _is_of_gitops(key: str) -> bool:
    return key in _GITOPS_KEYS or _is_in(key, _GITOPS_DOMAINS)


def _is_in(key: str, domains: tuple[str, ...]) -> bool:
    prefix = key.rpartition("/")[0]
    return any(prefix == domain or prefix.endswith(f".{domain}") for domain in domains)
