"""Runs a sweep on this machine."""

import hashlib
import json
import logging
import shutil
import time
from pathlib import Path

from kuberl.folders import code_changes, output_folder, user_code
from kuberl.folders.markers import BEST_MANIFEST, SWEEP_MANIFEST, is_sweep_folder
from kuberl.folders.sweep_record import SweepRecord
from kuberl.local.job import Finish, Job
from kuberl.local.sweep_tracking import TRACKING_ID, as_child_of_the_sweep, send_the_rest
from kuberl.local.sweep_warnings import summary_with_warnings
from kuberl.local.trial_process import TrialProcess
from kuberl.terminal.display import Display
from kuberl.terminal.text import say
from kuberl_api.errors import InputError
from kuberl_api.status import FINAL_PHASES
from kuberl_api.sweep import RLSweep, SweepSpec, SweepStatus
from kuberl_api.trials import Space, describe
from kuberl_operator.sweeps.schedule import RunKey, RunState, Schedule
from kuberl_trainer.run_folder import RESULT
from kuberl_trainer.stores.folder import FolderStore
from kuberl_trainer.system import logs
from kuberl_trainer.system.code.bundle import Bundle
from kuberl_trainer.system.interruption import Interruption

_POLL_SECONDS = 0.1
_SWEEP_FILES = (SWEEP_MANIFEST, RESULT, BEST_MANIFEST, "code", "trials", TRACKING_ID)


def run_sweep(sweep: RLSweep, job: Job) -> Finish:
    logs.log_to(logs.plain_lines(), logging.WARNING)
    folder, file = job.out or default_folder(sweep), job.file
    code = user_code.folder_code(file.parent, user_code.spec_for_code(file.parent, sweep.spec))
    with output_folder.locked(FolderStore(folder)) as lock:
        record = _open_record(sweep, folder, job.fresh)
        may_change = job.resume or not any(folder.glob("trials/*/checkpoints/*"))
        _store_code(code, sweep.spec, job.file.parent, folder, may_change)
        job.interruption.listen()
        _Runner(record, file, folder, lock, job.display).run(job.interruption)
        send_the_rest(record, folder, job.interruption)
    summary = summary_with_warnings(record, folder)
    return Finish(str(record.status.phase), record.message, str(folder), summary, _advice(record, folder))


def _advice(record: SweepRecord, folder: Path) -> str:
    if record.status.phase == "Succeeded":
        return record.hints(folder)
    if record.status.phase == "Failed":
        return f"\nRepeat the command to retry the failed trials. The runs are in {folder / 'trials'}."
    return "\nRepeat the command to resume the sweep."


def default_folder(sweep: RLSweep) -> Path:
    return Path("runs", f"{sweep.metadata.name}-{_identity(sweep.spec)}")


def _identity(spec: SweepSpec) -> str:
    """The hash in the name of the sweep's folder.

    It includes `stop`, since trials of different lengths cannot be compared.
    """
    fields = spec.model_dump(mode="json", include=set(SweepSpec.immutable), exclude_defaults=True)
    parts = [fields, spec.template.stop.to_json(), output_folder.local_run_id(spec.template)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:8]


def _open_record(sweep: RLSweep, folder: Path, fresh: bool) -> SweepRecord:
    present = [name for name in _SWEEP_FILES if (folder / name).exists()]
    is_just_begun = present == ["trials"] and not any(folder.glob("trials/*"))
    if present and not is_sweep_folder(folder) and not is_just_begun:
        raise InputError(f"{folder} is not a sweep's folder, and already has {present[0]}. Choose another --out.")
    if present and fresh:
        aside = Path(f"{folder.resolve()}{output_folder.aside_suffix()}")
        aside.mkdir()
        for name in present:
            (folder / name).rename(aside / name)
        say(f"{time.strftime('%H:%M:%S')} Moved the earlier sweep to {aside}", err=True)
    if not is_sweep_folder(folder):
        record = SweepRecord(sweep, SweepStatus(), {})
        record.write(folder)
        return record
    record = SweepRecord.read(folder)
    if _identity(record.sweep.spec) != _identity(sweep.spec):
        raise InputError(f"{folder} holds another sweep. Choose another --out, or --fresh to move that one aside.")
    record.sweep, record.uid = sweep, None
    if record.status.phase == "Failed":
        retried = {key: RunState(run.parameters) for key, run in record.runs.items() if run.phase == "Failed"}
        record.status, record.runs = SweepStatus(), record.runs | retried
    return record


def _store_code(code: Bundle | None, spec: SweepSpec, project: Path, folder: Path, may_change: bool) -> None:
    """Stores a copy of the code, so that all trials run the same code even if the user edits it meanwhile."""
    store = FolderStore(folder / "code")
    stored = {key: store.get(key) or b"" for key in store.list()}
    if not may_change:
        runs = map(FolderStore, folder.glob("trials/*/"))
        code_changes.check_for_changes(stored, code, spec, project, str(folder), runs)
    if code is None or code == stored:
        return
    shutil.rmtree(folder / "code", ignore_errors=True)
    for name, data in code.items():
        store.put(name, data)


class _Runner:
    def __init__(self, record: SweepRecord, file: Path, folder: Path, lock: int, display: Display) -> None:
        self._record, self._file, self._folder, self._lock = record, file, folder, lock
        self._spec, self._space = record.sweep.spec, Space(record.sweep.spec)
        self._display, self._total = display, self._space.trials * len(self._spec.every_seed)
        self._processes: dict[RunKey, TrialProcess] = {}

    def run(self, interruption: Interruption) -> None:
        try:
            while not interruption.is_set() and self._advance():
                # Check for an interruption first: if the runs got the same signal, their ending is not a failure.
                while self._processes and not interruption.is_set() and not self._collect_ended_runs():
                    time.sleep(_POLL_SECONDS)
        finally:
            if self._processes:
                self._show("Stopping: the runs are writing their checkpoints")
            for process in self._processes.values():
                process.interrupt()
            for process in self._processes.values():
                process.wait()
        if self._record.status.phase not in FINAL_PHASES:
            self._save_record("Suspended", "Interrupted", "The sweep was interrupted, and can be resumed.")

    def _advance(self) -> bool:
        """Records the results so far and starts the next runs. Returns False once the sweep has ended."""
        record = self._record
        while True:
            schedule = Schedule(self._space, record.status, record.runs)
            starts = schedule.starts()
            record.status = record.status.model_copy(update=schedule.status_fields())
            record.runs |= {start.key: RunState(start.parameters) for start in starts}
            if not starts:
                break
        if outcome := schedule.outcome():
            self._save_record(outcome.phase, outcome.reason, outcome.message)
            return False
        self._save_record("Running", "Searching", "")
        waiting = [key for key, run in sorted(record.runs.items()) if not run.has_ended and key not in self._processes]
        for key in waiting[: self._spec.parallelism - len(self._processes)]:
            self._show(f"{self._name(key)} starts, with {describe(record.runs[key].parameters)}")
            code = self._folder / "code" if (self._folder / "code").is_dir() else self._file.parent
            out = self._folder / record.folder_of(key)
            experiment = as_child_of_the_sweep(record.experiment(key), record.sweep, self._folder)
            self._processes[key] = TrialProcess(experiment, self._file, code, out, self._lock, self._spec.parallelism)
        return True

    def _collect_ended_runs(self) -> bool:
        runs, figure, before = self._record.runs, self._spec.objective.figure, len(self._processes)
        for key, process in list(self._processes.items()):
            if run := process.final_state(runs[key], figure):
                runs[key] = run
                del self._processes[key]
                done = f"{sum(run.has_ended for run in runs.values())} of {self._total}"
                words = run.message or (f"{figure} {run.figure:.5g}" if run.figure is not None else f"no {figure}")
                self._show(f"{self._name(key)} {run.phase.lower()} ({done}): {words}")
        return len(self._processes) < before

    def _save_record(self, phase: str, reason: str, message: str) -> None:
        record = self._record
        record.status = record.status.model_copy(update={"phase": phase})
        record.reason, record.message = reason, message
        record.write(self._folder)

    def _name(self, key: RunKey) -> str:
        return f"Trial {key.trial}, seed {self._spec.every_seed[key.seed_index]}"

    def _show(self, news: str) -> None:
        self._display.show_sweep(news, sum(run.has_ended for run in self._record.runs.values()), self._total)
