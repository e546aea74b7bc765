"""Showing values. None of these calls is an access, so none can fault or race. See debugging.md."""

from typing import Annotated, Any

from vreg import dtypes
from vreg.ascendc.table import HIDDEN, call
from vreg.emit import printing
from vreg.emit.emitter import emitter
from vreg.emit.operands import Global, Items, Local, Type
from vreg.emit.pointer import Pointer
from vreg.emit.registers import MaskReg, RegTensor
from vreg.faults import KernelError
from vreg.native import scalars
from vreg.native.context import intrinsic
from vreg.native.python.texts import Text
from vreg.native.vec import IRValue, const
from vreg.reports.printed import TYPES

Shape = Annotated[tuple, Items(int, 8)]
TENSORS = tuple(f"<T>(const {kind}Tensor<T>& tensor, {{}})" for kind in ("Local", "Global"))
IN_UB, IN_GM = "<T>(__ubuf__ T* source, desc, dumpSize)", "<T>(T* source, desc, dumpSize)"


def _values(message: printing.Message, values: tuple[Any, ...]) -> list[printing.Description]:
    if values and not isinstance(values[0], str | Text):
        raise KernelError(f"a format is a string, not {values[0]}")
    return [message.value(each) for each in values]


@intrinsic
def printf(format: str, *values: Any) -> None:
    """Print numbers, strings, pointers and registers under one of C's formats."""
    message = printing.Message()
    printing.printf(message, _values(message, (format, *values)))


@intrinsic
def ascendc_assert(condition: Any, *message: Any) -> None:
    """Unless `condition` holds, stop with an AssertionError. `message` is a format and its values."""
    holds, said = scalars.truth(condition), printing.Message()
    values = _values(said, message)
    fails = ~holds if isinstance(holds, IRValue) else const(not holds, dtypes.BOOL)
    emitter().rarely(fails, lambda: printing.fail_assertion(said, None, values))


def _dump(source: Pointer | RegTensor | MaskReg, desc: Any, count: Any, rank: Any = 0, *shape: Any) -> None:
    if getattr(emitter().scope, "thread", None):
        raise KernelError("a SIMT function cannot dump; use printf")
    message = printing.Message()
    elements = message.memory(source, count) if isinstance(source, Pointer) else message.lanes(source)
    numbers = map(message.integer, (getattr(source, "word", 0), desc, count, rank, *shape))
    dtype = dtypes.BOOL if isinstance(source, MaskReg) else source.dtype
    message.emit(["dump", TYPES.index(dtype), elements, *numbers], None, True)


@call(cpp=tuple(each.format("desc, dumpSize") for each in TENSORS))
def DumpTensor(tensor: Local | Global, desc: int, dumpSize: int, shape: Shape = ()) -> None:
    """Print `dumpSize` elements under the label `desc`, in rows if there is a `shape`."""
    _dump(tensor, desc, dumpSize, len(shape), *shape)


@call(HIDDEN, cpp=tuple(each.format("desc, dumpSize, rank, const uint32_t (&shape)[8]") for each in TENSORS))
def DumpInRows(tensor: Local | Global, desc: int, dumpSize: int, rank: int, shape: Shape) -> None:
    _dump(tensor, desc, dumpSize, rank, *shape)


@call(cpp=tuple(each.format("index, countOff, dumpSize") for each in TENSORS))
def DumpAccChkPoint(tensor: Local | Global, index: int, countOff: int, dumpSize: int) -> None:
    """DumpTensor, from the element `countOff`."""
    _dump(tensor + countOff, index, dumpSize)


@call(aliases=["asc_dump_ubuf", "asc_dump_gm"], cpp=(IN_UB, IN_GM))
def asc_dump(source: Pointer, desc: int, dumpSize: int) -> None:
    """DumpTensor, of a pointer."""
    _dump(source, desc, dumpSize)


@asc_dump.overload(aliases=["asc_dump_reg"], cpp="<T, U>(source, desc, dumpSize)")
def _dump_register(source: RegTensor, desc: int, dumpSize: int, *, dtype: Type = None) -> None:  # type: ignore[assignment]
    """Print the first `dumpSize` lanes of a register."""
    _dump(source if dtype is None else source.view(dtype), desc, dumpSize)


@asc_dump.overload(aliases=["asc_dump_reg"], cpp="<T = bool>(const Reg::MaskReg& source, desc, dumpSize)")
def _dump_mask(source: MaskReg, desc: int, dumpSize: int) -> None:
    """Print the first `dumpSize` bits of a mask."""
    _dump(source, desc, dumpSize)


@call()
def PrintTimeStamp(descId: int) -> None:
    """Print `descId` alone, as a run has no time. `vreg.profile` gives modelled cycles."""
    message = printing.Message()
    printing.printf(message, _values(message, ("desc_id is %d\n", descId)))
