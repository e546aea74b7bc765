"""`vreg bench`: variants of a kernel, compared by their modelled cycles."""

from __future__ import annotations

import csv
import importlib.util
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from vreg.cli import options
from vreg.cli.output import print_json, print_table, progress_bar, say

INNERS = "2,3,5,8,12,16,20,24,32,40,48,63,64,100,128,250,256"
DTYPES = "float32,float16,int8"
MOST_ELEMENTS = 2**26
Row = dict[str, Any]


def _inners(text: str) -> tuple[int, ...]:
    try:
        sizes = options.parse_shape(text)
    except ValueError:
        sizes = ()
    if not sizes or not all(1 <= size <= MOST_ELEMENTS for size in sizes):
        raise ValueError(f"{text!r} is not a list of sizes from 1 to {MOST_ELEMENTS}, such as 8,16,33")
    return sizes


def _dtypes(text: str) -> list[Any]:
    from vreg.sweep.literals import parse_dtype

    return [parse_dtype(name.strip()) for name in text.split(",")]


@click.group()
def bench() -> None:
    """Compare variants of a kernel by their modelled cycles on the chip."""


@bench.command("merge-modes")
@click.option(
    "--inner", "inners", type=options.Parsed("sizes", _inners), multiple=True, default=[INNERS],
    help=f"The row lengths.  [default: {INNERS}]",
)  # fmt: skip
@click.option(
    "--dtype", "dtypes", type=options.Parsed("dtypes", _dtypes), multiple=True, default=[DTYPES],
    help=f"The types.  [default: {DTYPES}]",
)  # fmt: skip
@click.option(
    "--elements", type=click.IntRange(1, MOST_ELEMENTS), metavar="N", default=2**21, show_default=True,
    help="About how many elements each case has.",
)  # fmt: skip
@click.option(
    "--rows", type=click.IntRange(1), metavar="N", help="The axis length. By default each core has one outer."
)
@click.option("--others/--no-others", default=True, help="Also compare buffering, indices and masks.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--plot", type=options.WRITABLE, help="Draw the modes into this file: .png, .svg or .pdf.")
def merge_modes(
    inners: tuple[tuple[int, ...], ...],
    dtypes: tuple[list[Any], ...],
    elements: int,
    rows: int | None,
    others: bool,
    as_json: bool,
    as_csv: bool,
    plot: Path | None,
) -> None:
    """Time every usable merge mode of ArgMaxGrad, and mark the one that upstream chooses."""
    from vreg.kernels.arg_max_grad import comparisons, compute_tiling

    if as_json and as_csv:
        raise options.BadInput("choose one of --json and --csv")
    if plot:
        _check_plot(plot)
    shapes = [comparisons.shape_for(inner, elements, rows) for inner in sorted(set(itertools.chain(*inners)))]
    if (rows or 1) * max(shapes[-1][2], 64 * others) > MOST_ELEMENTS:
        raise options.BadInput(f"--rows times the longest row may be at most {MOST_ELEMENTS} elements")
    with options.refusals():
        cases = list(itertools.product(dict.fromkeys(itertools.chain(*dtypes)), shapes))
        for dtype, shape in cases:
            compute_tiling(shape, dtype, 1)
        groups = [comparisons.merge_modes(shape, dtype) for dtype, shape in cases]
        groups += [comparisons.other_choices(elements, rows)] if others else []
        results = list(_ranked(_measured(groups)))
    if as_json:
        print_json(results)
    elif as_csv:
        _print_csv(results)
    else:
        _print_tables(results, comparisons.SHORT_BURST_RANGE)
    if plot:
        from vreg.cli.bench_plot import draw

        figure = draw(
            [row for row in results if row["comparison"] == "merge mode"], comparisons.SHORT_BURST_RANGE
        )
        options.write_file(plot, lambda file: figure.savefig(file, format=plot.suffix[1:].lower(), dpi=110))


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise options.BadInput(f"--plot {path} must end in .png, .svg or .pdf")
    if not importlib.util.find_spec("matplotlib"):
        raise options.BadInput('--plot needs matplotlib. Run `pip install ".[plot]"` in a clone of vreg')


def _measured(groups: list[Iterator[Any]]) -> list[Row]:
    results: list[Row] = []
    with progress_bar("merge-modes") as update:
        for done, variants in enumerate(groups):
            update(done, len(groups))
            results += [variant.measure()._asdict() for variant in variants]
        update(len(groups), len(groups))
    return results


def _ranked(results: list[Row]) -> Iterator[Row]:
    """Marks the fastest variants of each case."""
    for _, group in itertools.groupby(results, lambda row: (row["comparison"], row["dtype"], row["shape"])):
        rivals = list(group)
        least = min(row["cycles"] for row in rivals)
        yield from ({**row, "inner": row["shape"][-1], "fastest": row["cycles"] == least} for row in rivals)


def _spelled(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _print_csv(results: list[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(results[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({**row, "shape": _spelled(row["shape"])} for row in results)
    click.echo(text.getvalue(), nl=False)


def _print_tables(results: list[Row], short_burst_range: tuple[int, int]) -> None:
    for comparison, group in itertools.groupby(results, lambda row: row["comparison"]):
        headings = ("dtype", "shape", comparison, "cycles", "range", "V", "instr.", "bursts", "host ms", "")
        print_table(headings, map(_cells, group))
        say()
    say("cycles   modelled time on the chip; V is the vector pipe's busy time on a mean core")
    say(
        "range    the cycles if a burst under 128 bytes takes {} or {}: no cost is published".format(
            *short_burst_range
        )
    )
    say("host ms  the emulator's own time, with every check on; it says nothing about the chip")


def _cells(row: Row) -> list[str]:
    return [
        row["dtype"],
        _spelled(row["shape"]),
        row["variant"],
        f"{row['cycles']:,}",
        f"{row['low']:,}-{row['high']:,}" if row["low"] != row["high"] else "",
        *(f"{row[key]:,}" for key in ("vector_cycles", "instructions", "bursts")),
        f"{1000 * row['host_seconds']:.2f}",
        " ".join(mark for mark in ("upstream", "fastest") if row[mark]),
    ]
