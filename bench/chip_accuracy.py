"""Modelled times of whole kernels, beside Huawei's measurements on the chip.

python -m bench.chip_accuracy SILICON.csv
"""

import csv
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

import click
import numpy as np

import vreg
from bench import chip_kernels as kernels
from vreg.cli.output import print_table
from vreg.kernels.gelu import gelu
from vreg.kernels.softmax import softmax

Row = dict[str, str]
COLUMNS = {"task_us": None, "vec_us": "V", "mte2_us": "MTE2", "mte3_us": "MTE3"}


def data(row: Row) -> np.ndarray:
    """Untouched zeros, which take no host memory. Values do not change the modelled time."""
    return np.zeros([int(size) for size in row["shape"].split("x")], row["dtype"].replace("f", "float"))


def ported(row: Row, compute: Any, inputs: int = 1, buffers: int = 2) -> None:
    x = data(row)
    sources = tuple(data(row) for _ in range(inputs))
    launch = kernels.tiled[int(row["cores"])]
    launch(np.empty_like(x), sources, x.size, int(row["tile_elements"]), buffers, compute=compute)


def read(row: Row, bursts: int) -> None:
    x = data(row)
    kernels.reading[int(row["cores"])](x, x.size, bursts, int(row["tile_elements"]) // bursts)


# For each kernel and variant of the file, a port that takes the row's shape, cores and tile.
PORTS: dict[tuple[str, str], Callable[[Row], None]] = {
    ("gelu", "one memory-based call per op"): partial(ported, compute=kernels.gelu_in_memory),
    ("gelu", "one VF"): partial(ported, compute=kernels.gelu_in_registers(1)),
    ("gelu", "one VF, unroll 6"): partial(ported, compute=kernels.gelu_in_registers(6)),
    ("softmax", "VF"): partial(ported, compute=kernels.softmax(2048, 1, merged=False)),
    ("softmax", "VF, 2 rows at once"): partial(ported, compute=kernels.softmax(2048, 2, merged=False)),
    ("softmax", "VF, larger tile"): partial(ported, compute=kernels.softmax(2048, 2, merged=False)),
    ("softmax", "merged VF, called directly"): partial(ported, compute=kernels.softmax(2048, 2, merged=True)),
    ("add", "single buffer"): partial(ported, compute=kernels.add, inputs=2, buffers=1),
    ("add", "double buffer"): partial(ported, compute=kernels.add, inputs=2),
    ("GM to UB", "1 x 128 B a copy"): partial(read, bursts=1),
    ("GM to UB", "64 x 128 B a copy"): partial(read, bursts=64),
    ("GM to UB", "64 x 2048 B a copy"): partial(read, bursts=64),
}
# vreg's own operators, each beside the measured variant that is most like it.
OPERATORS: dict[tuple[str, str], Callable[[Row], Any]] = {
    ("gelu", "one VF"): lambda row: gelu(data(row), "tanh"),
    ("softmax", "masked"): lambda row: softmax(data(row)),
    ("softmax", "VF"): lambda row: softmax(data(row)),
}


def compare(row: Row, run: Callable[[Row], Any]) -> dict[str, tuple[float, float]]:
    """The modelled and the measured microseconds of each column that the row has."""
    # A whole UB, as the vendor's add keeps six tiles in it. No checks, as its copy benchmark races.
    chip = vreg.Chip(
        cores=int(row["cores"]), ub_size=256 * 1024 if row["kernel"] == "add" else vreg.Chip.ub_size
    )
    figures = {"fused_calls": 1} if row["kernel"] == "gelu" else {}  # its build turns fusion off
    with vreg.options(chip=chip, checks=row["record"] != "dma"), vreg.profile(**figures) as profile:
        run(row)
    busy = profile.summary.busy
    return {
        column: (profile.microseconds * (busy[pipe] if pipe else 1), float(row[column]))
        for column, pipe in COLUMNS.items()
        if row[column]
    }


def table(rows: list[Row], runs: dict[tuple[str, str], Callable[[Row], Any]]) -> Iterator[list[str]]:
    for row in rows:
        if run := runs.get((row["kernel"], row["variant"])):
            times = compare(row, run)
            pairs = (times.get(column, (math.nan,) * 2) for column in COLUMNS)
            cells = [
                f"{ours:.4g} / {chip:.4g} ({ours / chip - 1:+.0%})" if chip > 0 else ""
                for ours, chip in pairs
            ]
            yield [*(row[key] for key in ("kernel", "shape", "cores", "tile_elements", "variant")), *cells]


@click.command()
@click.argument("file", metavar="SILICON.csv", type=click.File(encoding="utf-8-sig"))
def main(file: IO[str]) -> None:
    """Prints modelled / measured microseconds: the whole task's, and each pipe's busy time on a mean core."""
    rows = list(csv.DictReader(file))
    for title, runs in (("port", PORTS), ("vreg's operator", OPERATORS)):
        print_table(
            (title, "shape", "cores", "tile", "variant", "task", "V", "MTE2", "MTE3"), table(rows, runs)
        )


if __name__ == "__main__":
    main()
