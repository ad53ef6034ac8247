"""One run of a local sweep, as a process of its own. It stops with a checkpoint when the sweep's process ends."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kuberl_api.experiment import RLExperiment
from kuberl_operator.sweeps.schedule import RunState, misses_target
from kuberl_trainer.system.child_process import ChildProcess, python_module, when_the_lifeline_closes
from kuberl_trainer.system.cpus import SHARE_VARIABLE

_STDERR_TAIL_BYTES = 4000


class TrialProcess:
    def __init__(self, experiment: RLExperiment, file: Path, code: Path, out: Path, lock: int, at_once: int) -> None:
        """The process holds the sweep's `lock` too, so that a second sweep cannot start while it still writes."""
        self._out, self._errors = out, tempfile.TemporaryFile()  # noqa: SIM115
        self._target = experiment.spec.stop.evaluation_return
        self._process = ChildProcess(
            "trial",
            {SHARE_VARIABLE: str(at_once)},
            [lock],
            command=python_module(__name__, file, code, out),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,  # A pipe would break if the sweep died while the run is writing its checkpoint.
        )
        assert self._process.stdin
        with self._process.stdin as manifest:
            manifest.write(experiment.model_dump_json(exclude_unset=True).encode())

    def final_state(self, run: RunState, figure: str) -> RunState | None:
        """The run's final state, or None while its process still runs."""
        from kuberl_trainer.run_folder.attempts import read_result
        from kuberl_trainer.stores.folder import FolderStore

        if (code := self._process.exit_code()) is None:
            return None
        self._process.close_lifeline()
        with self._errors as errors:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
            text = errors.read().decode(errors="replace")
        result = read_result(FolderStore(self._out))
        if result and (result.phase, code) in (("Succeeded", 0), ("Failed", 1)):
            failure = result.message if result.phase == "Failed" else ""
            missed = misses_target(result.phase, result.reason, self._target)
            return RunState(run.parameters, result.phase, result.to_json().get(figure), failure, missed)
        cause = f"its process was ended by signal {-code}" if code < 0 else text.rpartition("\nError: ")[2][-1000:]
        return RunState(run.parameters, "Failed", None, cause.strip())

    def interrupt(self) -> None:
        self._process.close_lifeline()

    def wait(self) -> None:
        self._process.exit_code(wait=None)
        self._errors.close()


def _main(file: str, code: str, out: str) -> None:
    from kuberl.terminal.errors import reporting_errors

    manifest = sys.stdin.buffer.read()
    print(file=sys.stderr)  # `final_state` looks for a line break before "Error: ".
    with reporting_errors():
        from kuberl.local.job import Job
        from kuberl.local.run import run_locally

        job, experiment = Job(Path(file), Path(out), resume=True), RLExperiment.model_validate_json(manifest)
        # The sweep sends no signal: a batch system may have sent one already, and a second would skip the checkpoint.
        when_the_lifeline_closes(job.interruption.set)
        sys.exit(run_locally(experiment, job, Path(code)).exit_status(job))


if __name__ == "__main__":
    _main(*sys.argv[1:])
