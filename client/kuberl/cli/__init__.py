"""The `kuberl` command. Each subcommand imports what it needs when it runs, so that `--help` answers at once."""

from typing import Any

import click

from kuberl.cli import cluster_commands, local_commands, policy_commands, result_commands
from kuberl.cli.completion import completion
from kuberl.cluster.target import cluster_options
from kuberl.terminal.errors import reporting_errors
from kuberl.terminal.text import is_plugin


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        settings.setdefault("prog_name", "kubectl rl" if is_plugin() else None)
        return self.main(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        with reporting_errors():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=[
        *local_commands.COMMANDS,
        *policy_commands.COMMANDS,
        *result_commands.COMMANDS,
        *cluster_commands.COMMANDS,
        completion,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@cluster_options
@click.version_option(package_name="kuberl")
def main() -> None:
    """Trains reinforcement learning agents from a manifest, on a laptop or on Kubernetes.

    The exit status is 0 on success, 1 if the run failed, and 2 if the input is invalid.
    """
