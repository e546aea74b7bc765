"""Instructions that move lanes within and between registers."""

from __future__ import annotations

from collections.abc import Callable

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I8, I16, I32, I64, U8, U16, U32, U64, UP_TO_32_BITS, DType, name, unsigned
from vreg.emit.costs import CROSS_LANE, Cost
from vreg.emit.lanewise import lane_width
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import Register, RegTensor
from vreg.emit.shadow import carry
from vreg.emit.shuffles import (
    HALVES,
    deinterleaved,
    even_groups,
    half_of,
    interleaved,
    into_half,
    moved_shadow,
    spaced_groups,
)
from vreg.emit.table import instruction, require_option
from vreg.enums import HighLowPart
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.loops import lookup_at
from vreg.native.vec import IRValue

LOWEST = HighLowPart.LOWEST
PACKED = {I16: U8, U16: U8, I32: U16, U32: U16, I64: U32, U64: U32}
UNPACKED = {I8: I16, U8: U16, I16: I32, U16: U32, I32: I64, U32: U64}


def require_distinct(who: str, dst0: Register, dst1: Register) -> None:
    if dst0.slots[0] is dst1.slots[0]:
        raise KernelError(f"Reg.{who} needs two different destinations")


def _shuffle_two(
    who: str,
    shuffle: Callable[[RegisterValue, RegisterValue, int, int], RegisterValue],
    *registers: RegTensor,
) -> None:
    dst0, dst1, src0, src1 = registers
    width = lane_width(*registers)
    if width == 8:
        raise KernelError(f"Reg.{who} takes {name(dst0.dtype)} only in RegTraitNumTwo registers")
    require_distinct(who, dst0, dst1)
    for plane, (first, second) in enumerate(zip(src0.slots, src1.slots, strict=True)):
        x, y = first.read(), second.read()
        for half, dst in zip(HALVES, (dst0, dst1), strict=True):
            dst.slots[plane].write(shuffle(x, y, width, half))


@instruction(cost=Cost(11, 2, CROSS_LANE))
def Interleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    """dst0 and then dst1 hold src0[0], src1[0], src0[1], src1[1] and so on. 64-bit types need pairs."""
    _shuffle_two("Interleave", interleaved, dst0, dst1, src0, src1)


@instruction(cost=Cost(11, 2, CROSS_LANE))
def DeInterleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None:
    """The even lanes of src0 and then src1 go to dst0, and the odd to dst1. 64-bit types need pairs."""
    _shuffle_two("DeInterleave", deinterleaved, dst0, dst1, src0, src1)


def _require_pair(
    who: str, table: dict[DType, DType], dst: RegTensor, src: RegTensor, part: HighLowPart
) -> None:
    if table.get(src.dtype) != dst.dtype:
        forms = ", ".join(f"{name(source)} to {name(target)}" for source, target in table.items())
        raise KernelError(f"Reg.{who} has no {name(src.dtype)} to {name(dst.dtype)} form; it has {forms}")
    if len(dst.slots) + len(src.slots) > 2:
        require_option(who, "part", part, [LOWEST])


@instruction(
    dtypes=(U8, U16, U32),
    mixed=True,
    cpp="<T = DefaultType, U = DefaultType, part, S, V>(S& dst, V& src)",
    cost=Cost(11, 1, CROSS_LANE),
)
def Pack(dst: RegTensor, src: RegTensor, *, part: HighLowPart = LOWEST) -> None:
    """The low half of each lane of src, in one half of dst, and zeros in the other. A pair fills dst."""
    _require_pair("Pack", PACKED, dst, src, part)
    value, size = src.slots[0].read(), dst.itemsize
    if len(src.slots) == 2:
        return dst.write(value)
    shadow = moved_shadow(lambda bits: into_half(even_groups(bits, size), part.value), value.shadow)
    dst.write(RegisterValue(into_half(value.data(src.dtype).astype(dst.dtype), part.value), shadow))


@instruction(
    dtypes=tuple(UNPACKED.values()),
    mixed=True,
    cpp="<T = DefaultType, U = DefaultType, part, S, V>(S& dst, V& src)",
    cost=Cost(11, 1, CROSS_LANE),
)
def UnPack(dst: RegTensor, src: RegTensor, *, part: HighLowPart = LOWEST) -> None:
    """One half of src at twice the width, sign-extended if it is signed. A pair takes all of src."""
    _require_pair("UnPack", UNPACKED, dst, src, part)
    value, signed = src.read(), src.dtype.kind == "i"
    x = value.data(src.dtype)
    if len(dst.slots) == 2:
        dst.slots[0].write(value)
        return dst.slots[1].write(
            RegisterValue(x >> 31, value.shadow.spread(4)) if signed else RegisterValue(x.like(0))
        )
    shadow = moved_shadow(lambda bits: spaced_groups(half_of(bits, part.value), src.itemsize), value.shadow)
    dst.write(
        RegisterValue(
            half_of(x, part.value).astype(dst.dtype), shadow.extended(src.itemsize, dst.itemsize, signed)
        )
    )


@instruction(
    family="Gather.reg",
    dtypes=UP_TO_32_BITS,
    mixed=True,
    cpp="<T = DefaultType, U = DefaultType, S, V>(S& dst, S& src, V& index)",
    cost=Cost(16, 4, CROSS_LANE),
)
def Gather(dst: RegTensor, src: RegTensor, index: RegTensor) -> None:
    """dst[i] = src[index[i] % lanes]. The index is unsigned, and as wide as the data."""
    word = unsigned(dst.itemsize)
    if src.dtype != dst.dtype or index.dtype != word:
        raise KernelError(
            f"Reg.Gather into {name(dst.dtype)} takes a source of that type and an index of {name(word)}, "
            f"not {name(src.dtype)} and {name(index.dtype)}"
        )
    value, chosen = src.read(), index.read()

    def move(data: IRValue) -> IRValue:
        memory = vec.scratch(REGISTER_BYTES)
        vec.store(memory, data)
        return lookup_at(memory, word, chosen.data(word) & REGISTER_BYTES // word.itemsize - 1)

    shadow = carry(move, value.shadow).pinned() | chosen.shadow.spread(word.itemsize)
    dst.write(RegisterValue(move(value.data()), shadow))
