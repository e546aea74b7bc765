"""32-bit arithmetic that keeps what overflows: carries in a mask, and the high half of a product."""

from __future__ import annotations

from vreg.dtypes import I32, U32
from vreg.emit.costs import ADDITION, MULTIPLICATION
from vreg.emit.lanewise import deliver, operands
from vreg.emit.masks import LaneMask
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.table import instruction
from vreg.isa.compute.arithmetic import Add, Sub
from vreg.numerics.reals import high_product

WORDS = (I32, U32)


def _add_with_carry(
    carry: MaskReg,
    dst: RegTensor,
    sources: tuple[RegTensor, RegTensor],
    carry_in: MaskReg | None,
    mask: MaskReg,
    subtract: bool,
) -> None:
    active = mask.read()
    lanes, shadow = operands(sources, active)
    x, y = (each.view(U32) for each in lanes)
    if carry_in is None:
        total, out = (x - y, x >= y) if subtract else (x + y, x + y < x)
    else:
        incoming = carry_in.read()
        partial = x + (~y if subtract else y)
        total = partial - incoming.lanes_under(active, 4).view(U32)  # an active lane is -1
        out, shadow = (partial < x) | (total < partial), shadow | incoming.lane_shadow(4)
    deliver(dst, total, shadow, active, 4)
    carry.write(LaneMask(out, active, shadow))


@Add.overload(family="Add.carry", dtypes=WORDS, aliases=["AddCarryOut"], cost=ADDITION)
def _add_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 + src1, and carry is set where the unsigned sum overflows."""
    _add_with_carry(carry, dst, (src0, src1), None, mask, subtract=False)


@Sub.overload(family="Sub.carry", dtypes=WORDS, aliases=["SubCarryOut"], cost=ADDITION)
def _sub_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 - src1, and carry is set where there is no borrow."""
    _add_with_carry(carry, dst, (src0, src1), None, mask, subtract=True)


@instruction(dtypes=WORDS, aliases=["AddCarryOuts"], cost=ADDITION)
def AddC(
    carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg
) -> None:
    """dst = src0 + src1 + carrySrc, and carry is set where the unsigned sum overflows."""
    _add_with_carry(carry, dst, (src0, src1), carrySrc, mask, subtract=False)


@instruction(dtypes=WORDS, aliases=["SubCarryOuts"], cost=ADDITION)
def SubC(
    carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carrySrc: MaskReg, mask: MaskReg
) -> None:
    """dst = src0 + ~src1 + carrySrc. A set carry, in or out, means no borrow."""
    _add_with_carry(carry, dst, (src0, src1), carrySrc, mask, subtract=True)


@instruction(dtypes=WORDS, cost=MULTIPLICATION)
def Mull(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """The 64-bit product: its low half in dst0 and its high half in dst1."""
    active = mask.read()
    (x, y), shadow = operands((src0, src1), active)
    deliver(dst0, x * y, shadow, active, 4)
    deliver(dst1, high_product(x, y), shadow, active, 4)
