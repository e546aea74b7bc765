"""Sorts, largest first. A record has 8 bytes: a float or half score, and a uint32 index in the upper four."""

from typing import Annotated, Any, NamedTuple

from vreg.ascendc.table import call, option
from vreg.ascendc.vector.forms import checked, routine
from vreg.dtypes import F16, F32, U8
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Int32, Items, Local, UInt8, UInt16
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.context import direct
from vreg.native.python.lower import inline
from vreg.native.scalars import integer
from vreg.native.structs import Ints
from vreg.runtime.transfers import reordering
from vreg.runtime.transfers.reordering import RECORD
from vreg.state.codes import Quantity

SCORES, LONGEST = (F16, F32), 4095


@option(cpp_name="MrgSort4Fields")
class MrgSort4Info(NamedTuple):
    """`validBit` has a bit for each list: 3, 7 or 15."""

    elementLengths: Annotated[tuple[Any, ...], Items(UInt16, 4)] = (0, 0, 0, 0)
    ifExhaustedSuspension: bool = False
    validBit: UInt16 = 0
    repeatTimes: UInt8 = 1


@option(template="class T", has_constructor=True)
class MrgSortSrcList(NamedTuple):
    src1: Local
    src2: Local
    src3: Local | None = None
    src4: Local | None = None


@call(dtypes=SCORES, cpp="<T>(dst, src0, const LocalTensor<uint32_t>& src1, repeatTime)")
def Sort32(dst: Local, src0: Local, src1: Local, repeatTime: Int32) -> None:
    """Make sorted records of each group of 32 scores in src0 and indices in src1. Ties keep their order."""
    m, groups = emitter(), narrowed(repeatTime, U8, Quantity.COUNT)
    reordering.sort_groups(m.outside("Sort32"), dst.word, src0.word, src1.word, groups, dst.itemsize, m.site)


@direct
def _merge(
    dst: Pointer, sources: tuple[Any, ...], lengths: tuple[Any, ...], skipped: Any, stops: Any
) -> None:
    """Every tensor starts `skipped` records further on."""
    m = emitter()
    for place, source in enumerate(sources):
        Ints(m.core.transfer.address)[place] = 0 if source is None else source.word + RECORD * skipped
    packed: Any = sum(integer(length) << 16 * place for place, length in enumerate(lengths))
    counts: Any = reordering.merge(m.core, dst.word + RECORD * skipped, packed, stops, dst.itemsize, m.site)
    m.require(
        counts != reordering.UNSORTED,
        KernelError,
        "errcode 343, a list of MrgSort is not in descending order",
    )
    m.core.set_field("merged_counts", vec.where(integer(stops) != 0, counts, 0))


@inline
def _merge_repeatedly(dst: Pointer, sources: Any, lengths: Any, times: int, stops: Any) -> None:
    for repeat in range(times):
        _merge(dst, sources, lengths, repeat * (lengths[0] + lengths[1] + lengths[2] + lengths[3]), stops)


@call(dtypes=SCORES)
@routine
def MrgSort(dst: Local, src: MrgSortSrcList, params: MrgSort4Info) -> None:
    """Merge two to four sorted lists; ties favour the earlier list. Each repeat takes the next four lists.

    With `ifExhaustedSuspension` it stops at the end of any list.
    """
    m, (given, stops, valid, times) = emitter(), checked(params)
    m.require((valid == 3) | (valid == 7) | (valid == 15), KernelError, "validBit is 3, 7 or 15")
    lengths = tuple(length * (valid >> place & 1) for place, length in enumerate(given))
    for length in lengths:
        m.require(length <= LONGEST, KernelError, f"a list of MrgSort has at most {LONGEST} records")
    _merge_repeatedly(dst, tuple(src), lengths, times, stops)


@call(cpp="void (uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth)")
def GetMrgSortResult() -> tuple[UInt16, UInt16, UInt16, UInt16]:
    """How many records the last MrgSort took from each list, if it had `ifExhaustedSuspension`."""
    counts = emitter().outside("GetMrgSortResult").merged_counts
    return counts & 0xFFFF, counts >> 16 & 0xFFFF, counts >> 32 & 0xFFFF, counts >> 48 & 0xFFFF
