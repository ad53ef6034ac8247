"""Copies a run to an experiment tracker. It reads only the run folder, so the training loop never waits for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from threading import Event

from kuberl_api.experiment import RLExperiment
from kuberl_trainer.stores.base import Store
from kuberl_trainer.tracking.mlflow_api import MlflowApi
from kuberl_trainer.tracking.mlflow_tracker import MlflowTracker
from kuberl_trainer.tracking.sender import Sender


def tracking_of(
    experiment: RLExperiment, store: Store, interruption: Event, on_wait: Callable[[], None], is_complete: bool
) -> AbstractContextManager[Sender | None]:
    """Checks the settings now. Enter the result once the run folder has its manifest, and leave it after the result."""
    settings = experiment.spec.tracking and experiment.spec.tracking.mlflow
    if not settings:
        return nullcontext()
    tracker = MlflowTracker(MlflowApi(settings.uri), settings, experiment.metadata, store)
    return Sender(tracker, interruption, on_wait, is_complete)


def send_ended_run(experiment: RLExperiment, store: Store, interruption: Event) -> bool:
    """Sends what the tracker lacks of a run that no trainer is working on. Returns False after a warning."""
    with tracking_of(experiment, store, interruption, lambda: None, is_complete=True) as sender:
        pass
    return sender is None or not sender.has_warned
