"""Tells whether the operator that writes a status still runs, by the Lease that the status names."""

import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from kuberl.cluster.api import Api, RefusedError
from kuberl.cluster.experiments import Experiment
from kuberl_api.kubernetes_api import resource_path
from kuberl_operator.objects import Object

E = TypeVar("E", bound=Experiment)

# A standby takes over well within this time.
_LONGEST_GAP = timedelta(seconds=30)
# This machine's clock may be wrong, so an old Lease is read again after this long. A leader renews it more often.
_RECHECK_SECONDS = 3
_CONSEQUENCE = "Runs go on training, but lost pods are not replaced. Tell an administrator."


def with_staleness(api: Api, resources: Iterable[E]) -> list[E]:
    leases = [(one, None if one.is_finished else one.status.get("operatorLease")) for one in resources]
    causes = {lease: _why_stale(api, lease) for lease in {lease for _, lease in leases if lease}}
    return [replace(one, staleness=causes.get(lease, "")) for one, lease in leases]


def _why_stale(api: Api, lease: str) -> str:
    namespace, _, name = lease.partition("/")

    def read() -> Object:
        return dict(api.request("GET", resource_path("Lease", namespace, name))["spec"])

    try:
        first = read()
        renewed = datetime.fromisoformat(first["renewTime"]) if first.get("renewTime") else None
        if renewed and datetime.now(UTC) - renewed < _LONGEST_GAP:
            return ""
        time.sleep(_RECHECK_SECONDS)
        if read() != first:
            return ""
    except RefusedError:  # An uninstall removes the right to read the Lease.
        return (
            f"The status may be stale: you cannot read the operator's Lease {lease}. Either KubeRL was uninstalled, "
            "or the chart's operator.leaseReaderGroups has none of your groups."
        )
    since = f" since {renewed.astimezone():%Y-%m-%d %H:%M:%S}" if renewed else ""
    return f"The status is stale: no operator has run{since}. {_CONSEQUENCE}"
