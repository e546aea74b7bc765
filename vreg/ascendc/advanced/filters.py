"""DropOut, and Select by a mask of whole elements. Where a mask drops an element, it need not be defined."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

from vreg.ascendc.advanced.families import Scratch, high_level, tensors
from vreg.ascendc.advanced.tiles import (
    LANES,
    Count,
    Tile,
    charge,
    either,
    length,
    product,
    reading_rows,
    require,
    require_apart,
    require_type,
    scalar,
    sweep,
    writing_rows,
)
from vreg.ascendc.table import option
from vreg.ascendc.vector import choices  # noqa: F401 (its forms of Select come first)
from vreg.ascendc.vector.forms import require_one_type
from vreg.dtypes import BOOL, F16, F32, FLOATS, I8, I16, I32, U8, U16, U32
from vreg.emit.emitter import emitter
from vreg.emit.operands import Local, Scalar
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const, where
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import narrow
from vreg.numerics.reals import Real

BYTE_ROWS, BYTES, BITS, BIT_ROWS = 1, 2, 3, 4  # the values of dropOutMode


@option(aliases=("SelectWithBytesMaskShapeInfo",))
class DropOutShapeInfo(NamedTuple):
    """`firstAxis` rows, of `srcLastAxis` elements in the source and `maskLastAxis` in the mask."""

    firstAxis: Annotated[int, U32] = 0
    srcLastAxis: Annotated[int, U32] = 0
    maskLastAxis: Annotated[int, U32] = 0


def _settle_chosen(
    target: Tile, source: Tile, count: IRValue, mask_flaw: IRValue,
    choice: Callable[[IRValue], tuple[IRValue, IRValue]],
) -> None:  # fmt: skip
    """`choice(i)` tells whether element i is taken from the source, and gives the flaw of that answer."""

    def one(i: IRValue) -> None:
        is_taken, flaw = choice(i)
        (target + i).settle(1, either(flaw, where(is_taken, (source + i).flaw(1), 0)))

    if emitter().checks:
        is_flawed = either(mask_flaw, source.flaw(count)) != 0
        vec.branch(is_flawed, lambda: vec.repeat(count, one), lambda: target.settle(count), rare=True)


def _each_row(
    given: tuple[Pointer, Pointer, Pointer], rows: IRValue, count: IRValue, used: Count, pitch: IRValue,
    align: int, body: Callable[[Tile, Tile, Tile], None],
) -> None:  # fmt: skip
    """`body` gets a row of dst, src and mask. Rows of the mask have `used` elements, `pitch` apart."""
    (dst, src, mask), rows = given, where(count > 0, rows, 0)
    source, masks = reading_rows(src, count, rows, count), reading_rows(mask, used, rows, pitch, align)
    result = writing_rows(dst, count, rows, count)
    require_apart(result, source, rows * count, result.size)
    vec.repeat(rows, lambda i: body(result + i * count, source + i * count, masks + i * pitch))
    charge(3, rows * count * result.size)


@high_level(
    "<T, bool isInitBitMode = false, uint32_t dropOutMode = 0>"
    f"(dst, src, {tensors('uint8_t', 'mask')}, sharedTmpBuffer, keepProb, info)",
    dtypes=FLOATS,
)
def DropOut(
    dst: Local, src: Local, mask: Local, sharedTmpBuffer: Local, keepProb: float, info: DropOutShapeInfo,
    *, dropOutMode: int = 0,
) -> None:  # fmt: skip
    """dst = mask * src / keepProb.

    The mask has a byte for each element in modes 1 and 2, and a bit in modes 3 and 4. Its rows are padded in
    modes 1 and 4. Mode 0 chooses by the two lengths in `info`.
    """
    require_one_type("DropOut", dst, src)
    require_type("the mask", [U8], mask)
    if not isinstance(dropOutMode, int) or not 0 <= dropOutMode <= BIT_ROWS:
        raise KernelError("dropOutMode must be from 0 to 4, and known when compiling")
    chance, real = scalar(keepProb, F32), Real(dst.dtype, emitter().core.ctrl)
    require((chance > 0) & (chance <= 1), "the keepProb of DropOut must be above 0 and at most 1")
    scale, (rows, count, pitch) = element_bits(1 / chance, dst.dtype).splat(LANES), map(length, info)
    mode = where(
        count <= pitch, where(count < pitch, BYTE_ROWS, BYTES), where(count == 8 * pitch, BITS, BIT_ROWS)
    )
    mode = integer(dropOutMode) if dropOutMode else mode
    is_flat, of_bytes = (mode == BYTES) | (mode == BITS), mode <= BYTES
    rows, count = where(is_flat, 1, rows), where(is_flat, product(rows, count), count)
    used = where(of_bytes, count, count + 7 >> 3)
    message = "the mask of DropOut needs {} bytes in each row, but maskLastAxis is {}"
    require(is_flat | (used <= pitch), message, used, pitch)

    def by_bytes(target: Tile, source: Tile, masks: Tile) -> None:
        def trip(at: IRValue, left: IRValue) -> None:
            weights = narrow((masks + at).bits(LANES).astype(F32), dst.dtype)
            (target + at).put_bits(
                real.multiply(scale, real.multiply(weights, (source + at).bits(LANES))), left
            )

        target.derive([source, masks], count)
        sweep(count, trip)

    def by_bits(target: Tile, source: Tile, masks: Tile) -> None:
        def choice(i: IRValue) -> tuple[IRValue, IRValue]:
            return integer((masks + (i >> 3)).bits(None)) >> (i & 7) & 1 != 0, (masks + (i >> 3)).flaw(1)

        def trip(at: IRValue, left: IRValue) -> None:
            bits = vec.load((masks + (at >> 3)).address, U16) & const([1 << i for i in range(LANES)], U16)
            (target + at).put_bits(where(bits != 0, real.multiply((source + at).bits(LANES), scale), 0), left)

        _settle_chosen(target, source, count, masks.flaw(used), choice)
        sweep(count, trip)

    def drop(of_bytes: bool) -> None:
        _each_row(
            (dst, src, mask), rows, count, used, pitch, *((32, by_bytes) if of_bytes else (16, by_bits))
        )

    if dropOutMode:
        return drop(dropOutMode <= BYTES)
    vec.branch(of_bytes, lambda: drop(True), lambda: drop(False))


@high_level(
    tuple(
        f"<T, U, bool isReuseMask = true>(dst, {sources}, {tensors('U', 'mask')}, sharedTmpBuffer, info)"
        for sources in ("src0, T src1", "T src0, src1")
    ),
    "Select",
    scratch=Scratch.REQUIRED,
    dtypes=(F16, F32),
    aliases=["SelectWithBytesMask"],
)
def _select(
    dst: Local, src0: Local | Scalar, src1: Local | Scalar, mask: Local, sharedTmpBuffer: Local,
    info: DropOutShapeInfo,
) -> None:  # fmt: skip
    """dst = src0 where the mask's element is 0, and src1 elsewhere. One of the two is a scalar."""
    is_first = isinstance(src0, Pointer)
    if is_first == isinstance(src1, Pointer):
        raise KernelError("this form of Select takes one tensor and one scalar")
    src, other = (src0, src1) if is_first else (src1, src0)
    require_one_type("Select", dst, src)
    require_type("the mask", (BOOL, I8, U8, I16, U16, I32, U32), mask)
    (rows, count, pitch), filler = map(length, info), element_bits(other, dst.dtype)
    require(count <= pitch, "the mask of Select needs {} elements in each row, but has {}", count, pitch)

    def row(target: Tile, source: Tile, masks: Tile) -> None:
        def is_taken(at: IRValue, lanes: int | None = None) -> IRValue:
            return (masks + at).bits(lanes) == 0 if is_first else (masks + at).bits(lanes) != 0

        def trip(at: IRValue, left: IRValue) -> None:
            (target + at).put_bits(where(is_taken(at, LANES), (source + at).bits(LANES), filler), left)

        _settle_chosen(target, source, count, masks.flaw(count), lambda i: (is_taken(i), (masks + i).flaw(1)))
        sweep(count, trip)

    _each_row((dst, src, mask), rows, count, count, pitch, 32, row)
