"""Counts, lengths and strides that must keep their value in a parameter's C type."""

from typing import Any

from vreg.dtypes import I64, DType
from vreg.emit.emitter import emitter
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue
from vreg.state.codes import Problem, Quantity


def narrowed(value: Any, dtype: DType, quantity: Quantity, matters: IRValue | bool = True) -> Any:
    """An integer converted to `dtype`, as an int64. With checks on, a change that `matters` is a fault.

    A 32-bit stride may have either sign, since addresses in the UB wrap at 32 bits.
    """
    m, given = emitter(), integer(value % 2**64 if isinstance(value, int) else value)
    result = given.astype(dtype).astype(I64)
    if not m.checks or matters is False or dtype.itemsize == 8:
        return result
    either_sign = quantity is Quantity.STRIDE and dtype.itemsize == 4
    changed = (given < -(2**31)) | (given >= 2**32) if either_sign else given != result

    def fault() -> None:
        m.complain(Problem.OVERFLOW, quantity, given, result, dtype.itemsize, dtype.kind == "i")

    if not (isinstance(value, int) and 0 <= value < 1 << 8 * dtype.itemsize - 1):
        vec.aside(changed & matters, fault)
    return result
