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


COMMANDS = (report,)
