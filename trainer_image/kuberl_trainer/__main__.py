"""`python -m kuberl_trainer trainer|learner|reducer|worker|evaluator`. Each role imports only what it needs."""

import logging
import os
import sys

from kuberl_trainer.system import crashes, devices, logs, termination
from kuberl_trainer.system.child_process import end_with_the_parent
from kuberl_trainer.system.cpus import ONE_THREAD, keep_numpy_on_one_thread
from kuberl_trainer.transport.credential import Credential


def main(role: str) -> int:
    crashes.write_stack_on_crash()
    is_child = end_with_the_parent()
    # A child's trainer reports for it.
    logs.log_to(logs.plain_lines(), logging.WARNING if is_child else logging.INFO)
    if role == "trainer":
        keep_numpy_on_one_thread()
        from kuberl_trainer.roles.trainer_pod import run_trainer

        return run_trainer(Credential.of_trainer_pod())
    if role == "learner":
        keep_numpy_on_one_thread()
        from kuberl_trainer.roles.learner import run_learner

        run_learner(is_child)
        return 0

    os.environ.update(ONE_THREAD)
    devices.keep_tensorflow_off_gpus()
    termination.unwind_on_sigterm()
    if role == "evaluator":
        from kuberl_trainer.roles.evaluator import run_evaluator

        run_evaluator()
    elif role == "reducer":
        from kuberl_trainer.transport.reducer import run_reducer

        run_reducer()
    else:
        from kuberl_trainer.roles.worker import run_worker

        run_worker(is_child)
    return 0


if __name__ == "__main__":
    if sys.argv[1:] not in (["trainer"], ["learner"], ["reducer"], ["worker"], ["evaluator"]):
        sys.exit(__doc__)
    try:
        sys.exit(main(sys.argv.pop()))  # The user's code finds an empty command line, should it parse one.
    except termination.Terminated as terminated:
        sys.exit(terminated.exit_status)
