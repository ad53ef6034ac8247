"""One trainer's work on a run, from finding out where it stands to its committed result."""

import logging
from collections import deque
from contextlib import closing

from kuberl_api.errors import InputError
from kuberl_api.report import Result
from kuberl_trainer import logs, problem, run_folder
from kuberl_trainer.defaults import with_defaults
from kuberl_trainer.hooks.user import user_hooks
from kuberl_trainer.networks.lazy_tensorflow import load_tensorflow
from kuberl_trainer.run_folder import description
from kuberl_trainer.run_folder.attempts import Attempt
from kuberl_trainer.run_folder.writer import Writer
from kuberl_trainer.stores.base import StoreRefusedError
from kuberl_trainer.training.crew import Crew
from kuberl_trainer.training.faults import Faults
from kuberl_trainer.training.launch import Launch
from kuberl_trainer.training.monitor import Monitor
from kuberl_trainer.training.recorder import Recorder
from kuberl_trainer.training.start import final_result, find_start
from kuberl_trainer.training.tally import Tally
from kuberl_trainer.training.trainer import Trainer

log = logging.getLogger(__name__)


def train(launch: Launch, monitor: Monitor) -> Result:
    """Raises InputError or UserCodeError if it cannot start, StoreError if the store is away, and SupersededError."""
    try:
        with logs.captured() as log_lines:
            return _train(launch, monitor, log_lines)
    except StoreRefusedError as error:
        raise InputError(f"the data store refused: {error}") from None


def _train(launch: Launch, monitor: Monitor, log_lines: deque[str]) -> Result:
    spec = with_defaults(launch.experiment.spec)
    result = final_result(launch.store, spec)
    if result is not None:
        log.info("This run is already complete")
        return result
    problem.set_up(spec)
    agent = problem.probe_agent(spec)
    hooks = user_hooks(spec.hooks)
    start = find_start(launch, agent)
    tally = Tally(monitor.run, start.snapshot.progress)

    attempt = Attempt(launch.store, start.origin)
    attempt.publish(
        run_folder.EXPERIMENT, description.experiment_text(launch.experiment.model_copy(update={"spec": spec}))
    )
    attempt.publish(run_folder.NETWORK, description.network_text(agent, start.snapshot.weights))
    log.info("Attempt %d of %s, in %s", attempt.number, monitor.run.name, launch.store.location)
    with closing(Writer(attempt, spec.checkpoints, start.checkpoints, log_lines)) as writer:
        recorder = Recorder(writer, attempt.number, monitor)
        recorder.flush()
        faults = Faults(monitor, recorder.keep_error, spec.failure_policy.max_environment_errors)
        with closing(Crew(launch, spec, monitor.run.updates, monitor, faults)) as crew:
            monitor.stage = "Loading TensorFlow"  # The workers build their environments meanwhile.
            load_tensorflow()
            return Trainer(agent, start.snapshot, hooks, tally, monitor, recorder, crew, launch.interruption).train()
