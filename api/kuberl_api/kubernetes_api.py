"""The paths and errors of the Kubernetes API server, which the command and the operator share. It sends no request."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kuberl_api import API_VERSION
from kuberl_api.experiment import KIND, PLURAL
from kuberl_api.store_session import SESSION_KIND, SESSION_PLURAL
from kuberl_api.sweep import SWEEP_KIND, SWEEP_PLURAL

CLAIM = "PersistentVolumeClaim"
VOLUME = "PersistentVolume"
POLICY = "NetworkPolicy"
CONFIG_MAP = "ConfigMap"

# For each kind, its apiVersion and its plural.
RESOURCES = {
    KIND: (API_VERSION, PLURAL),
    SWEEP_KIND: (API_VERSION, SWEEP_PLURAL),
    SESSION_KIND: (API_VERSION, SESSION_PLURAL),
    "SelfSubjectAccessReview": ("authorization.k8s.io/v1", "selfsubjectaccessreviews"),
    "Pod": ("v1", "pods"),
    "Service": ("v1", "services"),
    CLAIM: ("v1", "persistentvolumeclaims"),
    VOLUME: ("v1", "persistentvolumes"),
    "Secret": ("v1", "secrets"),
    CONFIG_MAP: ("v1", "configmaps"),
    "Event": ("v1", "events"),
    "LimitRange": ("v1", "limitranges"),
    "Job": ("batch/v1", "jobs"),
    POLICY: ("networking.k8s.io/v1", "networkpolicies"),
    "Lease": ("coordination.k8s.io/v1", "leases"),
}
# How many objects one page of a list holds.
PAGE_SIZE = 250


def resource_path(kind: str, namespace: str | None, *names: str) -> str:
    """The path of a collection, of an object in it, or of the object's subresource, such as `log`.

    Without a namespace, the path covers the whole cluster.
    """
    version, plural = RESOURCES[kind]
    root = "/apis" if "/" in version else "/api"
    scope = ["namespaces", namespace] if namespace else []
    return "/".join([root, version, *scope, plural, *names])


class ApiError(Exception):
    """The API server answered a request with an HTTP error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


@contextmanager
def ignoring_codes(*codes: int) -> Iterator[None]:
    """Like contextlib.suppress, for the ApiErrors that have one of these HTTP status codes."""
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise


class ErrorBody(NamedTuple):
    message: str
    # False if the body is no Kubernetes Status object, as when a proxy answers, or the path is unknown.
    is_status: bool = False
    names_an_object: bool = False


def read_error_body(data: bytes) -> ErrorBody:
    try:
        status = json.loads(data)
        return ErrorBody(str(status["message"]), is_status=True, names_an_object=bool(status.get("details")))
    except (ValueError, KeyError, TypeError):
        return ErrorBody(data[:200].decode(errors="replace"))
