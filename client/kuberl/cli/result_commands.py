"""The subcommands that show the results of stored runs."""

from pathlib import Path

import click

from kuberl.cli.arguments import run_argument
from kuberl.cluster.target import cluster_options
from kuberl.terminal.text import say


@click.command()
@run_argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path, readable=False),
    default="report.html",
    metavar="FILE.html",
    help="The HTML file to write. [default: report.html]",
)
@cluster_options
def report(runs: tuple[str, ...], out: Path) -> None:
    """Compares runs on one HTML page that works offline.

    Each RUN is a run, a sweep, or a folder of runs such as runs/. Runs that differ only in their seed are
    drawn as one curve, with a band from the lowest to the highest value.
    """
    from kuberl.report.command import write_report

    say("\n".join(write_report(runs, out)))


@click.command()
@run_argument()
@click.option("--csv", "csv", is_flag=True, help="Prints CSV, with a column for every metric.")
@click.option("--episodes", is_flag=True, help="Prints the return and the length of each training episode instead.")
@cluster_options
def history(run: str, csv: bool, episodes: bool) -> None:
    """Prints a run's training and evaluation returns, step by step.

    RUN is a run folder, a data store's URL, or the NAME or NAMESPACE/NAME of an experiment on a cluster. It can also
    be a sweep.
    """
    from kuberl.runs.history_table import history_table
    from kuberl.runs.history_text import as_csv, as_text

    table = history_table(run, episodes)
    for lines in as_csv(table) if csv else as_text(table):
        say(lines)


COMMANDS = (report, history)
