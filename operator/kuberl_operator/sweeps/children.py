"""A sweep's runs as RLExperiments: builds them, and reads them back."""

import json

from kuberl_api import GROUP
from kuberl_api.experiment import KIND
from kuberl_api.sweep import RLSweep
from kuberl_operator.builders import names
from kuberl_operator.objects import SWEEP_LABEL, Object, label_of
from kuberl_operator.sweeps.schedule import RunKey, RunState, Start

TRIAL_LABEL = f"{GROUP}/trial"
SEED_PLACE_LABEL = f"{GROUP}/seed-index"
PARAMETERS_ANNOTATION = f"{GROUP}/parameters"


def experiment(sweep: RLSweep, start: Start) -> Object:
    # With a mark of the uid, a later namesake of the sweep never meets, or prunes, this one's claims.
    name = f"{sweep.metadata.name}-{str(sweep.metadata.uid)[:5]}-{start.key.trial}-{start.key.place}"
    ours = {SWEEP_LABEL: sweep.metadata.name, TRIAL_LABEL: str(start.key.trial), SEED_PLACE_LABEL: str(start.key.place)}
    metadata = {
        "name": name,
        "namespace": sweep.metadata.namespace,
        "labels": ours,
        "annotations": {PARAMETERS_ANNOTATION: json.dumps(start.parameters)},
        "ownerReferences": [names.owner_reference(sweep)],
    }
    return {"apiVersion": sweep.api_version, "kind": KIND, "metadata": metadata, "spec": start.spec.to_json()}


def key_of(child: Object) -> RunKey:
    return RunKey(int(label_of(child, TRIAL_LABEL)), int(label_of(child, SEED_PLACE_LABEL)))


def state_of(child: Object, figure: str) -> RunState:
    status = child.get("status", {})
    parameters = json.loads(child["metadata"]["annotations"][PARAMETERS_ANNOTATION])
    phase, value = status.get("phase", "Pending"), status.get("progress", {}).get(figure)
    return RunState(parameters, phase, value, status.get("lastError", "") if phase == "Failed" else "")


def has_own_claim(child: Object) -> bool:
    volume = child.get("status", {}).get("dataStore", {}).get("volume")
    return volume is not None and "claimName" not in volume
