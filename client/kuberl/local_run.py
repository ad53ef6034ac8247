"""`kuberl run`."""

import secrets
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from kuberl import local_code, local_folder
from kuberl.display import showing_progress
from kuberl.local_context import adopt_variables
from kuberl_api import pod_contract
from kuberl_api.experiment import RLExperiment
from kuberl_api.report import Result
from kuberl_trainer.code.install import is_installed
from kuberl_trainer.hooks.base import Run
from kuberl_trainer.stores.base import Store
from kuberl_trainer.training.endpoint import serving
from kuberl_trainer.training.launch import Launch
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.session import train
from kuberl_trainer.transport.credential import Credential


def local_launch(
    experiment: RLExperiment, file: Path, store: Store, debug: bool = False, resume: bool = False
) -> Launch:
    spec, folder = experiment.spec, file.parent
    adopt_variables(spec)
    code = local_code.folder_code(folder, spec)
    return Launch(
        experiment,
        store,
        lambda init_from: local_folder.open_other_run(init_from, spec, folder),
        credential=Credential(secrets.token_hex(32)),
        local_workers=1 if debug else max(1, spec.workers.replicas),
        debug=debug,
        choose_code=lambda stored: local_code.code_for_run(store, stored, code, resume),
        code_in_place=folder.resolve() if debug and code and (folder / next(iter(code))).exists() else None,
    )


def run_locally(
    experiment: RLExperiment,
    file: Path,
    out: Path | None,
    fresh: bool,
    resume: bool,
    debug: bool,
    metrics_port: int | None,
) -> int:
    spec = experiment.spec
    store = local_folder.choose_store(experiment, out)
    launch = local_launch(experiment, file, store, debug, resume)
    monitor = Monitor(Run(experiment.metadata.name, store.location))
    with ExitStack() as stack:
        stack.enter_context(local_folder.locked(store))
        local_folder.refuse_foreign_files(store)
        if metrics_port is not None:
            stack.enter_context(serving(monitor, experiment.metadata, "127.0.0.1", metrics_port))
        stack.enter_context(showing_progress(monitor, spec.stop, plain=debug))
        if fresh:
            local_folder.move_aside(store, experiment, out)
        launch.interruption.listen()
        result = train(launch, monitor)
    click.echo(_summary(result, store.location, None if is_installed() and not spec.code else file))
    if result.phase == "Suspended":
        return 128 + launch.interruption.signal_number
    return pod_contract.EXIT_DONE if result.phase == "Succeeded" else pod_contract.EXIT_FAILED


def _summary(result: Result, location: str, for_a_cluster: Path | None) -> str:
    speed = f", {result.steps_per_second:,.0f} steps/s" if result.steps_per_second else ""
    rows = {
        "Trained": f"{result.steps:,} steps and {result.episodes:,} episodes in {result.seconds:,.1f} s{speed}",
        "Training return": result.mean_return is not None and f"{result.mean_return:.5g} (last 100 episodes)",
        "Evaluation return": result.evaluation_return is not None and f"{result.evaluation_return:.5g}",
        "Results": location,
    }
    lines = [
        "",
        f"{result.phase}: {result.message}",
        *(f"  {name:18} {value}" for name, value in rows.items() if value),
    ]
    if result.phase != "Succeeded":
        return "\n".join([*lines, "", "The same command again resumes from the last checkpoint."])
    kuberl, folder = _how_to_call("kuberl"), shlex.quote(location)
    ideas = {f"{kuberl} evaluate {folder} --episodes 100": "play the policy"}
    if "://" not in location:
        ideas[f"{_how_to_call('tensorboard')} --logdir {folder}"] = "see the learning curves"
    if for_a_cluster is not None:
        ideas[f"kubectl apply -f {shlex.quote(str(for_a_cluster))}"] = "train on a cluster"
    width = max(map(len, ideas))
    return "\n".join([*lines, "", "Try next:", *(f"  {command:{width}}  # {why}" for command, why in ideas.items())])


def _how_to_call(program: str) -> str:
    """With its folder, if the environment that we run from is not active."""
    ours = Path(sys.executable).with_name(program)
    if not ours.exists() or shutil.which(program) == str(ours):
        return program
    return shlex.quote(str(ours.relative_to(Path.cwd()) if ours.is_relative_to(Path.cwd()) else ours))
