"""The code that a profiled variant adds to each instruction."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I64, U8, U32
from vreg.emit.costs import Costing, Form
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.pointer import Pointer
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import lane_starts
from vreg.emit.storage import RegisterStorage
from vreg.emit.traced import INDEXED, Traced, TracedRegister, traced_register
from vreg.native import vec
from vreg.native.values import leaves
from vreg.state import trace
from vreg.state.addresses import ARENA_MASK


def emit(
    family: str, define: Callable[..., Any], operands: Mapping[str, Any], costing: Costing | None = None
) -> Any:
    """Emit an instruction, and in a profiled variant its record. One that others are made of has none."""
    m = emitter()
    if not m.traces or m.touched is not None:
        return define(**operands)
    options = tuple(_option_names(operands))
    width = _lane_width(family, operands, options)
    active = _count(operands["mask"].read(), width) if width else 0
    indices = _indices(operands, width) if family in INDEXED else None
    touched: dict[Any, Any] = {}
    m.touched = touched
    try:
        result = define(**operands)
    finally:
        m.touched = None
    reads, writes = _registers(touched, operands, result, "MERGING" in options and family != "Move")
    typed = [each.dtype for each in operands.values() if isinstance(each, RegTensor)]
    typed = typed or [each.dtype for each in operands.values() if isinstance(each, Pointer)] or [U8]
    source = typed[-1] if family in ("Cast", "ExpSub", "MulsCast") or "Reduce" in family else typed[0]
    cost = costing(Form(source, typed[0], options)) if callable(costing) else costing
    reaches_ub = any(isinstance(each, Pointer) for each in operands.values())
    lanes = width and REGISTER_BYTES // width
    traced = Traced(family, source, reads, writes, options, typed[0], lanes, cost, reaches_ub)
    head = trace.INSTRUCTION | active << 16
    record = m.core, head, m.site_of(traced), *_addresses(family, operands, result)
    if indices is None:
        trace.append(*record)
    else:
        m.core.transfer.store(0, indices.view(U32))
        trace.append_indexed(*record)
    return result


def _option_names(operands: Mapping[str, Any]) -> Iterator[str]:
    for value in operands.values():
        choices = value if isinstance(value, tuple) else (value,)
        yield from (each.name for each in choices if isinstance(each, Enum))
        if getattr(value, "precisionMode", False):
            yield "precisionMode"


def _lane_width(family: str, operands: Mapping[str, Any], options: tuple[str, ...]) -> int:
    """The mask bits for each of the instruction's widest lanes; 0 if its mask does not switch lanes off."""
    widths = [each.itemsize // len(each.slots) for each in operands.values() if isinstance(each, RegTensor)]
    dist = next((option for option in options if option.startswith("DIST_")), "")
    if not widths or not isinstance(operands.get("mask"), MaskReg):
        return 0
    if family in ("Select", "Unsqueeze", "GatherB") or re.search("FIRST|INTLV", dist):
        return 0
    named = re.search(r"_B(\d+)$", dist)
    return int(named[1]) // 8 if named else max(widths)


def _count(mask: Mask, width: int) -> Any:
    ones = vec.call("ctpop", (mask.bits() & lane_starts(width)).view(I64))
    return ones[0] + ones[1] + ones[2] + ones[3]


def _indices(operands: Mapping[str, Any], width: int) -> Any:
    """The index register, with 0 in inactive lanes."""
    index = [each for each in operands.values() if isinstance(each, RegTensor)][-1]
    values = index.slots[0].read().data().view(U8)
    return values & operands["mask"].read().lanes(width).view(U8) if width else values


def _registers(
    touched: dict[RegisterStorage, set[str]],
    operands: Mapping[str, Any],
    result: Any,
    merges: bool,
) -> tuple[tuple[TracedRegister, ...], tuple[TracedRegister, ...]]:
    """The operands that the definition read before it wrote them, and those that it wrote."""
    slots = [leaf for leaf in leaves((*operands.values(), result)) if isinstance(leaf, RegisterStorage)]
    # A merging instruction needs the old value of its destination only in a last step of its own.
    reads = [slot for slot in slots[merges:] if "read" in touched.get(slot, ())]
    writes = [slot for slot in slots if "write" in touched.get(slot, ())]

    def distinct(group: list[RegisterStorage]) -> tuple[TracedRegister, ...]:
        return tuple(dict.fromkeys(traced_register(slot.holds, slot.identity) for slot in group))

    return distinct(reads), distinct(writes)


def _addresses(family: str, operands: Mapping[str, Any], result: Any) -> tuple[Any, Any]:
    pointer = next((each for each in operands.values() if isinstance(each, Pointer)), None)
    if pointer is None:
        return 0, 0
    offsets = [each.displacement() for each in operands.values() if hasattr(each, "displacement")]
    position = sum(offsets if not family.endswith(".areg") else [], pointer.word) & ARENA_MASK
    if family.endswith(".block"):
        return position, next(each for each in operands.values() if isinstance(each, vec.IRValue))
    return position, result.word & ARENA_MASK if isinstance(result, Pointer) else -1
