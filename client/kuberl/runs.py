"""Opens the RUN of a command."""

from pathlib import Path

from kuberl_api.errors import InputError, did_you_mean
from kuberl_api.experiment import RLExperiment
from kuberl_trainer.run_folder.description import read_experiment
from kuberl_trainer.stores import open_location
from kuberl_trainer.stores.base import Store


def open_run(run: str) -> tuple[Store, RLExperiment]:
    if Path(run).is_file():
        raise InputError(f"{run} is a file. Give the run folder that `kuberl run` printed.")
    store = open_location(run)
    experiment = read_experiment(store)
    if experiment is None:
        nearby = [str(path.parent) for folder in (Path(run).parent, Path(run)) for path in folder.glob("*/attempts")]
        raise InputError(f"{store.location} is not a run folder.{did_you_mean(run, nearby)}")
    return store, experiment
