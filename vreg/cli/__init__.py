"""The `vreg` command. Each subcommand is a module that imports NumPy and the compiler only when it runs."""

import click

from vreg.cli.bench import bench
from vreg.cli.bugs import bugs
from vreg.cli.run import run
from vreg.cli.sweep import sweep


@click.group(commands=[run, sweep, bugs, bench], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vreg-ascend", prog_name="vreg")
def main() -> None:
    """Run and check Ascend 950 vector kernels on any CPU.

    Start with: vreg run arg_max_grad
    """
