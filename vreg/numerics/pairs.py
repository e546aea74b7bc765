"""Elements and their low and high halves."""

from vreg.dtypes import unsigned
from vreg.native.vec import IRValue


def join_halves(low: IRValue, high: IRValue) -> IRValue:
    n = low.n or 1
    return low.take([i // 2 + i % 2 * n for i in range(2 * n)], high).view(unsigned(2 * low.dtype.itemsize))


def split_halves(whole: IRValue) -> tuple[IRValue, IRValue]:
    halves = whole.view(unsigned(whole.dtype.itemsize // 2))
    return halves[::2], halves[1::2]
