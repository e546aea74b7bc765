"""The `vreg` command. Each subcommand is a module that imports NumPy and the compiler only when it runs."""

import io
import sys
from typing import Any

import click

from vreg.cli.bench import bench
from vreg.cli.bugs import bugs
from vreg.cli.folders import test
from vreg.cli.program import is_program, program
from vreg.cli.run import run
from vreg.cli.sweep import sweep


class Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """`run` has other options for a program than for an operator."""
        name, command, rest = super().resolve_command(ctx, args)
        return name, program if command is run and is_program(rest) else command, rest

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        """Text that the terminal cannot encode is escaped, and a full disk is an error like any other."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().main(*arguments, **keywords)
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
            sys.stdout = io.StringIO()  # Python would otherwise try the failed write again as it exits
            sys.exit(2)


@click.group(
    cls=Commands,
    commands=[test, run, sweep, bugs, bench],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="vreg-ascend", prog_name="vreg")
def main() -> None:
    """Run and check Ascend 950 vector kernels on any CPU.

    Start with: vreg run arg_max_grad
    """
