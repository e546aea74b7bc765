"""Count-based calls. As on the chip, each is a library vector function: a loop over registers."""

from typing import Any

from vreg import Reg, dtypes
from vreg.ascendc.operands import whole
from vreg.dtypes import I32
from vreg.isa.aligned import load_active
from vreg.isa.pointer import Pointer
from vreg.jit.vector_function import vf
from vreg.native.context import direct, inline


@direct
def _count(count: Any) -> Any:
    return whole(count, I32)


@vf
def _duplicate(dst: Pointer, scalar: Any, count: int) -> None:
    lanes, values = dtypes.lanes(dst.dtype), Reg.RegTensor(dst.dtype)
    Reg.Duplicate(values, scalar)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        Reg.StoreAlign(dst + start, values, mask)


@vf
def _with_scalar(dst: Pointer, src: Pointer, scalar: Any, count: int, *, instruction: Any) -> None:
    lanes, values = dtypes.lanes(dst.dtype), Reg.RegTensor(dst.dtype)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        load_active(values, src + start, mask)
        instruction(values, values, scalar, mask)
        Reg.StoreAlign(dst + start, values, mask)


@inline
def Duplicate(dst: Pointer, scalar: Any, count: int) -> None:
    """dst[:count] = scalar."""
    _duplicate(dst, scalar, _count(count))


@inline
def Adds(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst[:count] = src[:count] + scalar."""
    _with_scalar(dst, src, scalar, _count(count), instruction=Reg.Adds)
