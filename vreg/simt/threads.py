"""SIMT threads: indices, barriers, fences, votes, shuffles and reductions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vreg.dtypes import BOOL, F32, I32, I64, U32, carrier, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Scalar, Type
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError
from vreg.native.context import intrinsic
from vreg.native.scalars import integer
from vreg.native.values import Record, number
from vreg.native.vec import IRValue, where
from vreg.numerics.elements import element_bits, scalar_of, static_cast
from vreg.simt.operands import type_of
from vreg.simt.table import enter, simt_call
from vreg.simt.thread import Thread, current, mark
from vreg.state.simt import LANES

AXIS = "uint32_t <int32_t dim = 0>()"


def _axis(dim: int) -> int:
    if dim not in (0, 1, 2):
        raise KernelError(f"dim is 0 for x, 1 for y or 2 for z, not {dim}")
    return dim


def _outer() -> Thread | None:
    """The block's numbers are also known around a SIMT function."""
    scope = emitter().scope
    return current("this") if scope and scope.thread else None


@simt_call(AXIS)
def GetThreadIdx(*, dim: int = 0) -> int:
    """`threadIdx.x`, `.y` or `.z`."""
    current("threadIdx")
    return mark("index", U32, _axis(dim)).astype(I64)


@simt_call(AXIS)
def GetThreadNum(*, dim: int = 0) -> int:
    """`blockDim.x`, `.y` or `.z`."""
    return current("blockDim").block_shape[_axis(dim)]


@simt_call(AXIS)
def GetBlockIdx(*, dim: int = 0) -> int:
    """`blockIdx.x`, `.y` or `.z`. Outside a pure SIMT kernel, x is the core's number."""
    thread = _outer()
    return (thread.block if thread else (emitter().core.block, 0, 0))[_axis(dim)]


@simt_call(AXIS)
def GetBlockNum(*, dim: int = 0) -> int:
    """`gridDim.x`, `.y` or `.z`."""
    thread = _outer()
    return (thread.grid if thread else (emitter().core.launch.blocks, 1, 1))[_axis(dim)]


@dataclass(frozen=True, eq=False)
class Axes(Record):
    """`threadIdx` and its like."""

    which: int

    def _along(self, dim: int) -> Any:
        return _along(self.which, dim)

    x = property(lambda self: self._along(0))
    y = property(lambda self: self._along(1))
    z = property(lambda self: self._along(2))


@intrinsic
def _along(which: int, dim: int) -> int:
    return (GetThreadIdx, GetThreadNum, GetBlockIdx, GetBlockNum)[which](dim=dim)


@simt_call("int32_t ()")
def GetWarpSize() -> int:
    """32."""
    return LANES


@simt_call("int32_t ()")
def laneid() -> int:
    """This thread's place in its warp."""
    current("laneid")
    return (mark("thread", U32) & LANES - 1).astype(I64)


@simt_call("void ()", "asc_syncthreads", "__syncthreads")
def ThreadBarrier() -> None:
    """Wait for the block's other threads. One that has finished counts as arrived."""
    mark("barrier", None, current("a barrier").m.site)


@simt_call("void ()", "asc_threadfence", "asc_threadfence_block", "__threadfence", "__threadfence_block")
def ThreadFence() -> None:
    """Order this thread's accesses so far before its later ones, such as the store of a flag."""
    mark("fence", None, current("a fence").m.site)


@simt_call(("T <T>(T* address)", "T <T>(__ubuf__ T* address)"))
def asc_ldcg(address: Pointer) -> Scalar:
    """Read past the cache, as through a `volatile` pointer. It is how Python code polls a flag."""
    return current("asc_ldcg").read(address, is_volatile=True)


# Votes


def _ballot(predicate: Any) -> IRValue:
    current("a vote")
    return mark("ballot", U32, number(predicate).astype(BOOL))


@simt_call("uint32_t (int32_t predicate)", "asc_ballot")
def WarpBallotSync(predicate: Scalar) -> int:
    """A bit for each active lane in which `predicate` holds."""
    return integer(_ballot(predicate))  # type: ignore[return-value]


@simt_call("uint32_t ()", "asc_activemask")
def WarpActiveMask() -> int:
    """A bit for each active lane."""
    return WarpBallotSync(True)


@simt_call("int32_t (int32_t predicate)", "asc_any")
def WarpAnySync(predicate: Scalar) -> int:
    """1 if `predicate` holds in any active lane."""
    return integer(_ballot(predicate) != 0)  # type: ignore[return-value]


@simt_call("int32_t (int32_t predicate)", "asc_all")
def WarpAllSync(predicate: Scalar) -> int:
    """1 if `predicate` holds in all active lanes."""
    return integer(_ballot(number(predicate) == 0) == 0)  # type: ignore[return-value]


# Shuffles and reductions

Source = Callable[[IRValue, IRValue, IRValue], IRValue]


def _within(wanted: IRValue, lane: IRValue, width: IRValue) -> IRValue:
    return where(wanted & -width == lane & -width, wanted, lane)


SHUFFLES: dict[tuple[str, str], tuple[Source, str]] = {
    ("WarpShflSync", "asc_shfl"): (
        lambda lane, other, width: lane & -width | other & width - 1,
        "`var` of the lane `other`, modulo `width`, in this lane's group of `width`.",
    ),
    ("WarpShflUpSync", "asc_shfl_up"): (
        lambda lane, other, width: _within(lane - other, lane, width),
        "`var` of the lane that is `other` lower, or this lane's own past the edge of its group.",
    ),
    ("WarpShflDownSync", "asc_shfl_down"): (
        lambda lane, other, width: _within(lane + other, lane, width),
        "`var` of the lane that is `other` higher, or this lane's own past the edge of its group.",
    ),
    ("WarpShflXorSync", "asc_shfl_xor"): (
        lambda lane, other, width: where(lane ^ other <= lane | width - 1, lane ^ other & 0xFFFFFFFF, lane),
        "`var` of the lane `lane ^ other`, or this lane's own if that is in a later group.",
    ),
}


def _builtin(name: str) -> str:
    return name.replace("asc_", "__")


def _enter_shuffle(names: tuple[str, str], source: Source, meaning: str) -> None:
    def shuffle(var: Scalar, other: Scalar, width: Scalar = LANES, *, dtype: Type = None) -> Scalar:  # type: ignore[assignment]
        dtype, group = type_of(dtype, var), integer(width)
        is_power = (group > 0) & (group <= LANES) & (group & group - 1 == 0)
        current(names[1]).m.require(is_power, KernelError, "a shuffle's width is 1, 2, 4, 8, 16 or 32")
        lane = source(integer(laneid()), integer(other), group).astype(I32)
        bits = element_bits(var, dtype).view(unsigned(dtype.itemsize))
        return scalar_of(mark("shuffle", bits.dtype, bits, lane).view(carrier(dtype)), dtype)

    shuffle.__doc__ = f"{meaning} An inactive lane gives an undefined value."
    enter(shuffle, "T <T>(T var, int64_t other, int32_t width = 32)", *names, _builtin(names[1]))


def _enter_reduction(operation: str) -> None:
    def reduce(value: Scalar, *, dtype: Type = None) -> Scalar:  # type: ignore[assignment]
        current("a reduction")
        dtype = type_of(dtype, value)
        wide = number(static_cast(value, dtype)).astype(I64 if dtype.kind in "iu" else F32)
        return static_cast(mark("reduce", wide.dtype, wide, variant=operation), dtype)

    reduce.__doc__ = f"The {'sum' if operation == 'add' else operation + 'imum'} over the active lanes."
    enter(reduce, "T <T>(T value)", f"WarpReduce{operation.title()}Sync", f"asc_reduce_{operation}")


for _names, _details in SHUFFLES.items():
    _enter_shuffle(_names, *_details)
for _operation in ("add", "max", "min"):
    _enter_reduction(_operation)
