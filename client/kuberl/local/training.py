"""The one function behind `kuberl run` and `kuberl.train`."""

from kuberl.local.job import Finish, Job
from kuberl_api.errors import InputError
from kuberl_api.experiment import RLExperiment
from kuberl_api.sweep import RLSweep
from kuberl_trainer.system.quick_exit import exit_without_unloading_libraries


def train_here(manifest: RLExperiment | RLSweep, job: Job) -> Finish:
    """Trains until the end or an interruption.

    It takes over this process: its signals, logging, environment variables, random seeds and TensorFlow's settings.
    That is why `kuberl.train` calls it in a child process.
    """
    if job.fresh and job.resume:
        raise InputError("--fresh starts from scratch and --resume continues the run; choose one")
    exit_without_unloading_libraries()
    # A run loads nothing that only a sweep needs, such as Optuna, and the other way round.
    if isinstance(manifest, RLExperiment):
        from kuberl.local.run import run_locally

        finish = run_locally(manifest, job)
    elif job.debug or job.metrics_port:
        raise InputError("--debug and --metrics-port are for one experiment, such as a trial's experiment.yaml")
    else:
        from kuberl.local.sweep import run_sweep

        finish = run_sweep(manifest, job)
    job.display.show_finish(finish.phase, finish.summary)
    return finish
