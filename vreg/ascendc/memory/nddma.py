"""Copies in up to five dimensions. The names that start with MultiCopy are the older ones."""

from typing import Annotated, Any, NamedTuple

from vreg.ascendc.copies import INWARD, DataCopy, route
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call, option
from vreg.dtypes import U8, U16, U32, U64
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Global, Items, Local, Scalar, UInt8, UInt32, UInt64
from vreg.faults import KernelError
from vreg.native.scalars import truth
from vreg.numerics.elements import repeated
from vreg.runtime.transfers import nd_copies
from vreg.runtime.transfers.nd_copies import DIMENSIONS, LOOPS_BYTES, Loops
from vreg.state.codes import Quantity

UNSET_PAD = 0xFFFF


@option(aliases=("MultiCopyConfig",), is_declared=True)
class NdDmaConfig(NamedTuple):
    """Padding holds the nearest element or else the constant. A size here replaces every dimension's."""

    isNearestValueMode: bool = False
    loopLpSize: Annotated[int, U16] = UNSET_PAD
    loopRpSize: Annotated[int, U16] = UNSET_PAD
    ascOptimize: bool = False


@option(template="uint8_t dim", aliases=("NdDmaLoopInfo",))
class MultiCopyLoopInfo(NamedTuple):
    """A number of elements for each dimension, the innermost first. Strides run from start to start."""

    loopSrcStride: Annotated[tuple, Items(UInt64, "dim")]
    loopDstStride: Annotated[tuple, Items(UInt32, "dim")]
    loopSize: Annotated[tuple, Items(UInt32, "dim")]
    loopLpSize: Annotated[tuple, Items(UInt8, "dim")] = ()
    loopRpSize: Annotated[tuple, Items(UInt8, "dim")] = ()


@option(template="class T, uint8_t dim", aliases=("NdDmaParams",))
class MultiCopyParams(NamedTuple):
    loopInfo: MultiCopyLoopInfo
    constantValue: Scalar = 0


DEFAULT_CONFIG = NdDmaConfig()


def _dimensions(info: MultiCopyLoopInfo, config: NdDmaConfig) -> list[tuple[Any, ...]]:
    if not all(isinstance(each, tuple) for each in info) or not 1 <= len(info.loopSize) <= DIMENSIONS:
        raise KernelError(f"each field of NdDmaLoopInfo is a tuple of 1 to {DIMENSIONS} numbers")
    count = len(info.loopSize)
    pads = [
        (own or (0,) * count) if fixed == UNSET_PAD else (fixed,) * count
        for own, fixed in ((info.loopLpSize, config.loopLpSize), (info.loopRpSize, config.loopRpSize))
    ]
    if any(len(each) != count for each in (*info[:2], *pads)):
        raise KernelError(f"each field of this NdDmaLoopInfo needs {count} numbers, as loopSize has")
    return list(zip(*info[:3], *pads, strict=True))


@DataCopy.overload(cpp=f"<T, uint8_t dim, config>({INWARD}, const MultiCopyParams<T, dim>& params)")
def _copy_in_dimensions(
    dst: Local, src: Global, params: MultiCopyParams, *, config: NdDmaConfig = DEFAULT_CONFIG
) -> None:
    """Copy single elements by strides (NDDMA). A source stride of 0 broadcasts. It writes no filler."""
    m = emitter()
    core, loops = m.outside("DataCopy"), Loops(m.allocate(LOOPS_BYTES).address)
    route("DataCopy", dst, src)
    dimensions = _dimensions(expect(params.loopInfo, MultiCopyLoopInfo, "loopInfo"), config)
    for index, (source, target, size, left, right) in enumerate(dimensions):
        loops[index].set_field("source", narrowed(source, U64, Quantity.STRIDE))
        loops[index].set_field("target", narrowed(target, U32, Quantity.STRIDE))
        loops[index].set_field("size", narrowed(size, U32, Quantity.COUNT))
        loops[index].set_field("left", narrowed(left, U8, Quantity.COUNT))
        loops[index].set_field("right", narrowed(right, U8, Quantity.COUNT))
    pattern: Any = repeated(params.constantValue, dst.dtype)
    nearest = truth(config.isNearestValueMode)
    nd_copies.copy_in(
        core, dst.word, src.word, loops, len(dimensions), dst.itemsize, pattern, nearest, m.site
    )


@call()
def NdDmaDci() -> None:
    """Empty the cache that such copies read through, so that they see what was written since."""
    emitter().outside("NdDmaDci").set_field("nd_count", 0)
