"""The operator's settings, which come from the chart's values."""

from collections.abc import Sequence

from pydantic import Field, ValidationError

from kuberl_api.errors import InputError
from kuberl_api.explain import explain
from kuberl_api.pods import PodTemplate, Quantity
from kuberl_api.schema import Model, Rule
from kuberl_api.stores import DataStore, Nfs, Volume
from kuberl_operator.builders.resources import Defaults
from kuberl_operator.objects import WORKER, Object

_NOT_FOR_ALL_PODS = ("containers", "initContainers", "restartPolicy")


class Amounts(Model):
    """Default requests or limits, by role. Learners get the trainer's."""

    trainer: dict[str, Quantity] = Field(default_factory=dict)
    worker: dict[str, Quantity] = Field(default_factory=dict)


class Lease(Model):
    namespace: str = "default"
    name: str = "kuberl-operator"
    # Whether users may read the Lease, to learn whether an operator runs.
    is_readable: bool = False


class Settings(Model):
    lease: Lease = Field(default_factory=Lease)
    # An empty list means every namespace.
    namespaces: list[str] = Field(default_factory=list)
    network_policy: bool = True
    # Learners do not authenticate each other, so an administrator must accept that.
    allow_several_learners: bool = False
    scrape_annotations: bool = True
    requests: Amounts = Field(default_factory=Amounts)
    limits: Amounts = Field(default_factory=Amounts)
    pod_template: PodTemplate | None = None
    ttl_seconds_after_finished: int | None = Field(None, ge=0)
    # OpenShift gives each namespace its own range of user ids, and refuses a pod that asks for another.
    platform_assigns_user: bool = False
    # The image and the data store of experiments that name none.
    image: str
    data_store: DataStore = Field(default_factory=lambda: DataStore(volume=Volume()))
    # A node mounts an NFS share with its own rights, so a manifest may use only shares that an administrator allows.
    allowed_shares: list[Nfs] = Field(default_factory=list)

    rules = (
        Rule(
            f"defaults.podTemplate.spec applies to pods of every role, so it cannot set {', '.join(_NOT_FOR_ALL_PODS)}",
            None,
            lambda settings: (
                not (settings.pod_template and set(settings.pod_template.spec or ()) & {*_NOT_FOR_ALL_PODS})
            ),
        ),
    )

    @property
    def pod_adjustments(self) -> dict[str, object]:
        """The fields of `PodAdjustments` that come from the chart."""
        return {"platform_assigns_user": self.platform_assigns_user, "default_template": self.pod_template}

    def defaults_of(self, role: str, limit_ranges: Sequence[Object]) -> Defaults:
        if role == WORKER:
            return Defaults(self.requests.worker, self.limits.worker, limit_ranges)
        return Defaults(self.requests.trainer, self.limits.trainer, limit_ranges)

    def allows(self, share: Nfs) -> bool:
        """The path must match exactly. A folder below an allowed one could be a symbolic link that leads out of it."""
        return any(
            (allowed.server, allowed.path.rstrip("/")) == (share.server, share.path.rstrip("/"))
            for allowed in self.allowed_shares
        )


def parse_settings(text: str) -> Settings:
    try:
        return Settings.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"The chart's values are wrong: {explain(error, Settings)}") from None
