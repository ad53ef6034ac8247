"""How to train on this machine, and how that training ended."""

from dataclasses import dataclass, field
from pathlib import Path

from kuberl.terminal.display import Display, TerminalDisplay
from kuberl_api import pod_contract
from kuberl_trainer.system.interruption import Interruption


@dataclass(frozen=True)
class Job:
    # The manifest's path. The user's code and the manifest's relative paths are looked for beside it.
    file: Path
    out: Path | None = None
    fresh: bool = False
    resume: bool = False
    debug: bool = False
    metrics_port: int | None = None
    display: Display = field(default_factory=TerminalDisplay)
    interruption: Interruption = field(default_factory=Interruption)


@dataclass(frozen=True)
class Finish:
    phase: str
    message: str
    # The folder of the run or the sweep: a path, or a store's URL.
    location: str
    # The lines that describe the result, and the lines that suggest which command to run next.
    summary: str
    advice: str

    def exit_status(self, job: Job) -> int:
        if self.phase == "Suspended":
            return 128 + job.interruption.signal_number
        return pod_contract.EXIT_DONE if self.phase == "Succeeded" else pod_contract.EXIT_FAILED
