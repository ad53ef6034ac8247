"""`kuberl validate --smoke`: a very short run in a temporary folder."""

import logging
import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from kuberl.local.run import local_launch
from kuberl_api.experiment import RLExperiment, Spec
from kuberl_api.sweep import RLSweep
from kuberl_api.trials import Space
from kuberl_operator.sweeps.sampling import propose
from kuberl_trainer.roles.trainer import train
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system import logs
from kuberl_trainer.system.user_code import UserCodeError
from kuberl_trainer.training.hooks.base import Run
from kuberl_trainer.training.monitor import Monitor

_LONGEST_EPISODE = 200


def smoke_test(manifest: RLExperiment | RLSweep, file: Path) -> list[str]:
    """Returns the lines of network.txt. The data store is not used: its credentials may exist only on the cluster."""
    logs.log_to(logs.plain_lines(), logging.WARNING)
    experiment = manifest if isinstance(manifest, RLExperiment) else _first_run(manifest)
    short_run = experiment.model_copy(update={"spec": Spec.model_validate(_shortened(experiment.spec))})
    with tempfile.TemporaryDirectory() as scratch:
        store = FolderStore(Path(scratch))
        launch = replace(local_launch(short_run, file, store), longest_evaluation_episode=_LONGEST_EPISODE)
        result = train(launch, Monitor(Run(experiment.metadata.name, scratch)))
        if result.phase != "Succeeded":
            raise UserCodeError(result.message)
        return Path(scratch, "network.txt").read_text().splitlines()


def _first_run(sweep: RLSweep) -> RLExperiment:
    space = Space(sweep.spec)
    spec = space.spec_of(propose(space, 0, []), sweep.spec.every_seed[0])
    return RLExperiment(apiVersion=sweep.api_version, kind="RLExperiment", metadata=sweep.metadata, spec=spec)


def _shortened(spec: Spec) -> dict[str, Any]:
    fields = spec.to_json()
    fields.pop("tracking", None)
    settings = fields["agent"][spec.agent.chosen[0]]
    if "warmupSteps" in settings:
        settings["warmupSteps"] = 0
    if "initFrom" in fields:
        fields["initFrom"]["restore"] = "Weights"
    return fields | {
        "workers": fields["workers"] | {"replicas": 1},
        "evaluation": {name: value for name, value in fields["evaluation"].items() if name != "every"}
        | {"episodes": 1},
        "failurePolicy": fields["failurePolicy"] | {"maxEnvironmentErrors": 0, "onNaN": "Fail"},
        "stop": {"steps": math.ceil(1 / settings.get("replayRatio", 1))},
    }
