"""Broadcasts, progressions and random numbers."""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np

from vreg.ascendc.advanced.families import high_level
from vreg.ascendc.advanced.row_options import PhiloxRandomParams
from vreg.ascendc.advanced.tiles import LANES, charge, length, sweep, writing
from vreg.ascendc.table import call, option
from vreg.chip import REGISTER_BYTES, Chip
from vreg.dtypes import F16, F32, I16, I32, I64, U32, U64, carrier
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Items, Local, Scalar, UInt16, UInt32
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import Ints
from vreg.native.vec import IRValue, const
from vreg.numerics.elements import element_bits
from vreg.numerics.functions.philox import advanced, philox, uniform
from vreg.numerics.reals import Real
from vreg.runtime.advanced.broadcasts import broadcast

MAX_RANK = 9
Shape = Annotated[tuple[Any, ...], Items(UInt32, MAX_RANK)]
Key = Annotated[tuple[Any, ...], Items(UInt32, 2)]
Counter = Annotated[tuple[Any, ...], Items(UInt32, 4)]


@option()
class BroadcastTiling(NamedTuple):
    """Broadcast reads only the two original shapes."""

    oriRank: Annotated[int, U32] = 0
    rank: Annotated[int, U32] = 0
    dstSize: Annotated[int, U32] = 0
    srcSize: Annotated[int, U32] = 0
    loopNum: Annotated[int, U32] = 0
    oriSrcShape: Shape = ()
    oriDstShape: Shape = ()
    dstShape: Shape = ()
    dstStride: Shape = ()
    srcStride: Annotated[tuple[Any, ...], Items(UInt32, MAX_RANK + 1)] = ()


@high_level("<T>(dst, src, dstShape, srcShape)", mixed=False)
def Broadcast(dst: Local, src: Local, dstShape: Shape, srcShape: Shape) -> None:
    """Repeat src along each axis where its length is 1. Neither tensor has gaps."""
    m, rank = emitter(), len(dstShape)
    if not 0 < rank == len(srcShape) <= MAX_RANK:
        raise KernelError(f"Broadcast takes two shapes of one rank, from 1 to {MAX_RANK}")
    core, shapes = m.outside("Broadcast"), Ints.at(vec.scratch(16 * rank))
    for axis, (wide, narrow) in enumerate(zip(map(integer, dstShape), map(integer, srcShape), strict=True)):
        message = f"Broadcast cannot make a length of {{}} from one of {{}}, on axis {axis}"
        m.rarely(
            (narrow != 1) & (narrow != wide), functools.partial(m.report, KernelError, message, wide, narrow)
        )
        shapes.store(axis, wide)
        shapes.store(rank + axis, narrow)
    broadcast(core, dst.word, src.word, shapes, shapes + rank, rank, dst.itemsize, m.site)


@Broadcast.overload(cpp=(), mixed=False)
def _by_tiling(dst: Local, src: Local, dstShape: Shape, srcShape: Shape, tiling: BroadcastTiling) -> None:
    """The same, for the shapes that GetBroadcastTilingInfo was given."""
    Broadcast(dst, src, tiling.oriDstShape, tiling.oriSrcShape)


@call(cpp=())
def GetBroadcastTilingInfo(rank: int, dstShape: Shape, srcShape: Shape, srcInnerPad: bool) -> BroadcastTiling:
    """The shapes, for Broadcast. In C++ it fills a last parameter. `srcInnerPad` has no effect."""
    return BroadcastTiling(rank, rank, oriSrcShape=srcShape, oriDstShape=dstShape)


@high_level(
    "<T>(dst, firstValue, diffValue, count)", dtypes=(F16, F32, I16, I32, I64), aliases=["ArithProgression"]
)
def Arange(dst: Local, firstValue: Scalar, diffValue: Scalar, count: Int32) -> None:
    """dst[i] = firstValue + i * diffValue. Each register is the one before plus a step, rounded."""
    lanes, result = max(REGISTER_BYTES // dst.itemsize, 64), writing(dst, count)
    real, held = Real(dst.dtype, Chip.ctrl), vec.scratch(lanes * dst.itemsize)
    first, difference, width = (
        element_bits(x, dst.dtype).splat(lanes) for x in (firstValue, diffValue, lanes)
    )
    numbers = const(np.arange(lanes).astype(dst.dtype).view(carrier(dst.dtype)), carrier(dst.dtype))
    vec.store(held, real.add(real.multiply(numbers, difference), first))
    step = real.multiply(width, difference)

    def trip(start: IRValue, left: IRValue) -> None:
        (result + start).put_bits(values := vec.load(held, step.dtype, lanes), left)
        vec.store(held, real.add(values, step))

    sweep(count, trip, lanes)
    result.settle(count)
    charge(1, count * dst.itemsize)


@high_level("<uint16_t Rounds = 7, T>(dst, philoxKey, philoxCounter, params)", dtypes=(U32, I32, F32))
def PhiloxRandom(
    dst: Local, philoxKey: Key, philoxCounter: Counter, params: PhiloxRandomParams, *, Rounds: int = 7
) -> None:
    """Rows of Philox 4x32 numbers, without gaps. Each counter gives four. Floats are in [0, 1)."""
    if Rounds not in (7, 10) or (len(philoxKey), len(philoxCounter)) != (2, 4):
        raise KernelError("PhiloxRandom takes 7 or 10 rounds, a key of 2 words and a counter of 4")
    stride, rows, columns = map(length, params)
    key, counter = ([integer(each).astype(U32) for each in words] for words in (philoxKey, philoxCounter))
    result = writing(dst, columns, rows, columns)

    def trip(row: IRValue, start: IRValue, left: IRValue) -> None:
        steps = const(range(LANES), U64) + (row * (stride >> 2) + (start >> 2)).astype(U64)
        words = vec.concat(*philox(advanced(counter, steps), key, Rounds))
        words = words.take(i % 4 * LANES + i // 4 for i in range(4 * LANES))
        (result + row * columns + start).put_bits(
            uniform(words) if dst.dtype == F32 else words.view(dst.dtype), left
        )

    vec.repeat(
        vec.where(columns > 0, rows, 0), lambda row: sweep(columns, functools.partial(trip, row), 4 * LANES)
    )
    result.settle(rows * columns)
    charge(2 * Rounds, 4 * rows * columns)


@high_level(
    "<uint16_t Rounds = 7, T>(dst, philoxKey, philoxCounter, count)", "PhiloxRandom", dtypes=(U32, I32, F32)
)
def _philox_row(
    dst: Local, philoxKey: Key, philoxCounter: Counter, count: UInt16, *, Rounds: int = 7
) -> None:
    """`count` such numbers."""
    PhiloxRandom(dst, philoxKey, philoxCounter, PhiloxRandomParams(count, 1, count), Rounds=Rounds)
