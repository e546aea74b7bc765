"""Host speed and memory: `python -m bench [PART ...]`. Modelled cycles are measured apart."""

import importlib
from typing import Any

import click
from rich.console import Console
from rich.table import Table

import vreg

PARTS = (
    "vector_functions",
    "layouts",
    "held_back",
    "peers",
    "arg_max_grad",
    "operators",
    "waiting",
    "scaling",
    "profiling",
)


def cell(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    console = Console(markup=False, width=160)
    for part in parts or PARTS:
        module = importlib.import_module(f"bench.{part}")
        with vreg.options(tier="auto" if part == "waiting" else "hot"):
            rows = list(module.rows())
        table = Table(box=None)
        for name, value in rows[0]._asdict().items():
            table.add_column(name.replace("_", " "), justify="right" if isinstance(value, float) else "left")
        for row in rows:
            table.add_row(*map(cell, row))
        console.print(f"\n{module.__doc__.splitlines()[0]}\n", table)


if __name__ == "__main__":
    main()
