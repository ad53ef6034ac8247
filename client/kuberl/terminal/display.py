"""Shows a run's progress: a live panel on a terminal, and plain log lines anywhere else."""

import logging
import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from kuberl.terminal.run_warnings import standing_warnings, warning_lines
from kuberl.terminal.text import say
from kuberl_api.experiment import Stop
from kuberl_api.report import Progress, Result, RunWarning
from kuberl_api.text import printable
from kuberl_trainer.system import logs
from kuberl_trainer.training.hooks.progress_log import PROGRESS_LOGGER, describe_figures
from kuberl_trainer.training.monitor import Monitor

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 30


def sparkline(values: Sequence[float], width: int) -> str:
    """Draws the whole series in at most `width` characters."""
    count = min(width, len(values))
    shown = [values[math.ceil((index + 1) * len(values) / count) - 1] for index in range(count)]
    low, high = min(shown, default=0), max(shown, default=0)
    return "".join(_BARS[round((value - low) / ((high - low) or 1) * (len(_BARS) - 1))] for value in shown)


def progress_table(
    title: str, stage: str, workers: int, progress: Progress, stop: Stop, returns: Sequence[float] = ()
) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(width=_WIDTH, no_wrap=True)
    table.add_column(no_wrap=True)
    worker_count = "1 worker" if workers == 1 else f"{workers} workers"
    speed = f", {progress.steps_per_second:,.0f} steps/s" if progress.steps_per_second else ""
    table.add_row(Text(printable(title), "bold not dim"), Text(stage), worker_count + speed)
    for name, done, limit in (
        ("Steps", progress.steps, stop.steps),
        ("Episodes", progress.episodes, stop.episodes),
    ):
        if limit is None:
            table.add_row(name, "", f"{done:,}")
        else:
            table.add_row(name, ProgressBar(limit, done, _WIDTH, complete_style="green"), f"{done:,} of {limit:,}")
    if progress.mean_return is not None:
        table.add_row("Return", Text(sparkline(returns, _WIDTH), "cyan"), f"{progress.mean_return:.5g}")
    if progress.evaluation_return is not None:
        table.add_row("Evaluation", "", f"{progress.evaluation_return:.5g}")
    if left := time_left(progress, stop):
        table.add_row("Time left", "", left)
    return table


def time_left(progress: Progress, stop: Stop) -> str | None:
    if not (stop.steps and progress.steps_per_second and progress.steps < stop.steps):
        return None
    minutes, seconds = divmod(round((stop.steps - progress.steps) / progress.steps_per_second), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def outcome(
    phase: str, message: str, progress: Progress, warnings: Sequence[RunWarning], location: str | None = None
) -> str:
    speed = progress.steps_per_second
    baselines = progress.baselines if isinstance(progress, Result) else {}
    rows = {
        "Trained": f"{progress.steps:,} steps and {progress.episodes:,} episodes in {progress.seconds:,.1f} s",
        "Speed": speed is not None and f"{speed:,.0f} steps/s, not counting start-up",
        "Training return": progress.mean_return is not None and f"{progress.mean_return:.5g} (last 100 episodes)",
        "Evaluation return": progress.evaluation_return is not None and f"{progress.evaluation_return:.5g}",
        **{f"Baseline {name}": f"{score.evaluation_return:.5g}" for name, score in baselines.items()},
        "Results": location,
    }
    width = max(map(len, rows)) + 1
    lines = (f"  {name:{width}} {value}" for name, value in rows.items() if value)
    return "\n".join(["", f"{phase}: {message}", *lines, *warning_lines(warnings)])


class _Panel:
    def __init__(self, monitor: Monitor, stop: Stop) -> None:
        self._monitor, self._stop = monitor, stop
        self._returns: list[float] = []
        self._steps = 0

    def __rich__(self) -> RenderableType:
        monitor, progress = self._monitor, self._monitor.run.progress()
        if progress.mean_return is not None and progress.steps > self._steps:
            self._steps = progress.steps
            self._returns.append(progress.mean_return)
        table = progress_table(monitor.run.name, monitor.stage, monitor.workers, progress, self._stop, self._returns)
        lines = [Text(describe_figures(monitor.run)), Text(standing_warnings(monitor.warnings), "yellow")]
        return Group(table, *filter(None, lines))


class _AbovePanel(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != PROGRESS_LOGGER:
            style = "yellow" if record.levelno >= logging.WARNING else ""
            line = Text.assemble((time.strftime("%H:%M:%S "), "dim"), (printable(record.getMessage()), style))
            with suppress(OSError):  # If the terminal has been closed, the run must still write its last checkpoint.
                self._console.print(line, soft_wrap=True)


class Display(Protocol):
    """Where local training shows its progress."""

    def showing_run(self, monitor: Monitor, stop: Stop) -> AbstractContextManager[None]:
        """Shows the run's progress and its log while the block lasts."""

    def show_sweep(self, news: str, ended_runs: int, runs: int) -> None: ...

    def show_finish(self, phase: str, summary: str) -> None: ...


@dataclass(frozen=True)
class TerminalDisplay:
    # Whether to print plain lines even on a terminal, as a debugger needs.
    plain: bool = False

    @contextmanager
    def showing_run(self, monitor: Monitor, stop: Stop) -> Iterator[None]:
        # Check for a terminal only once, because stderr is briefly redirected to a file while TensorFlow loads.
        console = Console(stderr=True, force_terminal=sys.stderr.isatty())
        if self.plain or not console.is_terminal or console.is_dumb_terminal:
            logs.log_to(logs.plain_lines())
            yield
            return
        logs.log_to(_AbovePanel(console))
        with Live(_Panel(monitor, stop), console=console, transient=True, redirect_stdout=sys.stdout.isatty()):
            yield

    def show_sweep(self, news: str, ended_runs: int, runs: int) -> None:
        say(f"{time.strftime('%H:%M:%S')} {news}", err=True)

    def show_finish(self, phase: str, summary: str) -> None:
        say(summary)
