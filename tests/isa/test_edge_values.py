"""The vendor's tables of results at the edges of each type, for the lanewise instructions and Cast."""

import csv
import functools

import cast_cases
import cast_reference
import numpy as np
import pytest
from lane_cases import KINDS, rig
from lane_rig import SATURATING, WRAPPING

KIND_OF = {
    name: kind
    for name, dtype in cast_reference.NUMPY.items()
    for kind in KINDS
    if KINDS[kind].dtype == dtype and "x2" not in kind
}
CASES = {
    "ExpSub": "ExpSub.ZERO",
    "MulsCast": "MulsCast.ZERO",
    "Truncate": "Truncate.CAST_NONE",
    "Arange": "Arange.INCREASE_ORDER",
}
CTRL = {"ieee": WRAPPING, "saturate": SATURATING}


def number(text, type_name):
    return int(text or 0) if "int" in type_name or type_name == "mask" else float(text or 0)


@functools.cache
def every_value(name):
    return cast_reference.values(np.arange(2 ** cast_reference.bits_of(name), dtype=np.uint8), name)


def run_cast(row):
    source, target = row["dtype"], row["dst_dtype"]
    x = number(row["in0"], source)
    if "4x2" in source:
        code = np.uint8(np.argmax(every_value(source) == x))
    else:
        code = np.array(x).astype(cast_reference.NUMPY[source]).view(cast_reference.code_type(source))
    options = cast_cases.variants(source, target)[0]
    codes, _ = cast_cases.converted(np.full(128, code), source, target, options, ctrl=CTRL[row["mode"]])
    return cast_reference.values(codes, target)[0]


def run_lanewise(row):
    op, dtype = row["op"], cast_reference.NUMPY[row["dtype"]]
    x, y, old = (
        np.full(256 // dtype.itemsize, np.array(number(row[f"in{i}"], row["dtype"])).astype(dtype))
        for i in range(3)
    )
    scalar, lane = (x[0], int(row["in1"])) if op == "Arange" else (y[0], 0)
    got = rig(KIND_OF[row["dtype"]]).run(
        CASES.get(op, op), x, y, old, carry=row["in2"] == "1", scalar=scalar, ctrl=CTRL[row["mode"]]
    )
    return int(got.carry[0, 0]) if row["dst_dtype"] == "mask" else got.dst[lane].item()


def holds(row):
    got, want = (
        (run_cast if row["op"] == "Cast" else run_lanewise)(row),
        number(row["expected"], row["dst_dtype"]),
    )
    if "printed rounded" in row["note"]:
        return got == pytest.approx(want, rel=1e-4)
    if want != want or row["note"].startswith("zero_sign"):
        return got == want or (got != got and want != want)
    return got == want and np.signbit(got) == np.signbit(want)


def test_every_usable_row_holds(shared):
    """Rows noted as typos or as unclear are left out, and so are reductions."""
    with open(shared / "chip/edge_values.csv") as file:
        rows = [row for row in csv.DictReader(file) if not row["note"].startswith(("typo", "unclear"))]
    rows = [row for row in rows if "Reduce" not in row["op"]]
    assert [list(row.values()) for row in rows if not holds(row)] == []
    assert len(rows) == 8148
