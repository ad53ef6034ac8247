"""Labels the runs of a local sweep, so that an experiment tracker shows them under one parent."""

import secrets
from pathlib import Path

from kuberl_api.experiment import RLExperiment
from kuberl_api.sweep import RLSweep
from kuberl_api.tracking import parent_labels
from kuberl_trainer.stores.folder import FolderStore

# This file in the sweep's folder does what the RLSweep's uid does on a cluster.
TRACKING_ID = "tracking-id"


def as_child_of_the_sweep(experiment: RLExperiment, sweep: RLSweep, folder: Path) -> RLExperiment:
    if experiment.spec.tracking is None:
        return experiment
    store = FolderStore(folder)
    if not (sweep_id := store.get(TRACKING_ID)):
        store.put(TRACKING_ID, sweep_id := secrets.token_hex(16).encode())
    labels = (experiment.metadata.labels or {}) | parent_labels(sweep.metadata.name, sweep_id.hex())
    return experiment.model_copy(update={"metadata": experiment.metadata.model_copy(update={"labels": labels})})
