"""Lanewise work as a short loop.

LLVM unrolls an operation on a whole register into eight or more host vectors, and compile time
follows the unrolled size. Long or seldom-run formulas therefore go through memory, a piece at a time.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir

from vreg.dtypes import I64, DType
from vreg.native.vec import IRValue, load, offset, repeat, scratch, store, table


def piecewise(formula: Callable[..., IRValue], *operands: IRValue, width: int | None = 16) -> IRValue:
    """`formula(*operands)`, emitted once for `width` lanes (None: a scalar) and run over all of them."""
    n, step = operands[0].n, width or 1
    if n is None or n == width or n % step:
        return formula(*operands)
    slots = [scratch(n * x.dtype.itemsize) for x in operands]
    for slot, x in zip(slots, operands, strict=True):
        store(slot, x)
    made = []

    def piece(i: IRValue) -> None:
        pieces = [
            load(offset(slot, i * (step * x.dtype.itemsize)), x.dtype, width)
            for slot, x in zip(slots, operands, strict=True)
        ]
        y = formula(*pieces)
        made.append((scratch(n * y.dtype.itemsize), y.dtype))
        store(offset(made[0][0], i * (step * y.dtype.itemsize)), y)

    repeat(n // step, piece)
    return load(*made[0], n)


def lookup(values: np.ndarray, index: IRValue) -> IRValue:
    """`values[index]` for each lane of an index that is known to be in range."""
    return lookup_at(table(values), values.dtype, index)


def lookup_at(address: ir.Value, dtype: DType, index: IRValue) -> IRValue:
    """`lookup` in the array of `dtype` at `address`."""

    def entry(i: IRValue) -> IRValue:
        return load(offset(address, i.astype(I64) * dtype.itemsize), dtype)

    def entries(piece: IRValue) -> IRValue:
        if piece.n is None:
            return entry(piece)
        found = entry(piece[0]).splat(piece.n)
        for lane in range(1, piece.n):
            found = found.insert(lane, entry(piece[lane]))
        return found

    return piecewise(entries, index, width=8)
