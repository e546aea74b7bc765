"""Flaws of single bits, for the instructions that can keep some bits of a byte and drop the others.

A shadow has a bit for each byte. A value's *detail* says which bits of its flawed bytes are the flawed ones;
with none, they all are. It lasts while the value stays in registers and meets only logic and shifts.

    LoadAlign(v, p)               the high byte of a 16-bit lane is undefined    ???????? 01101001
    And(v, v, 0xAAAA, every)      that byte stays flawed, with the detail 0xAA   ?0?0?0?0 00101000
    ShiftRights(v, v, 1, every)   so the low byte takes a defined bit            0?0?0?0? 00010100
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I8, U8
from vreg.emit.masks import LaneMask, Mask
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import WORDS, Deferred, Shadow, compress, expand, twice
from vreg.emit.twins.notes import Among
from vreg.native import vec
from vreg.native.vec import IRValue, const

# From the flawed bits of each operand to those of the result. It is called later, on a rare path.
Rule = Callable[..., IRValue]
Flaws = tuple[Shadow, Deferred | None]


def _flawed_bits(bits: IRValue, detail: IRValue) -> IRValue:
    return expand(bits[:WORDS] | bits[WORDS:]).view(U8) & detail


def _parts(values: Sequence[RegisterValue]) -> list[Deferred | IRValue]:
    whole = const(0xFF, U8, REGISTER_BYTES)
    return [
        x for each in values for x in (each.shadow.all_bits, whole if each.detail is None else each.detail)
    ]


def _apply(rule: Rule, parts: Sequence[IRValue]) -> IRValue:
    return rule(*map(_flawed_bits, parts[::2], parts[1::2])).view(U8)


def _narrowed(bits: IRValue, detail: IRValue) -> IRValue:
    return bits & twice(compress((detail != 0).astype(I8) * -1))


def moved(rule: Rule, reach: Shadow, values: Sequence[RegisterValue], is_exact: bool = False) -> Flaws:
    """By a rule that needs no data. `reach` has each byte that may be flawed; if `is_exact`, no other."""
    if reach.bits is None:
        return reach, None
    detail = Deferred(lambda *parts: _apply(rule, parts), *_parts(values))
    narrowed = Deferred(_narrowed, reach.bits, detail, rule=Among(reach.bits))
    return reach if is_exact else reach._replace(bits=narrowed), detail


def decided(rule: Rule, reach: Shadow, values: Sequence[RegisterValue], mask: Mask, width: int) -> Flaws:
    """By a rule that looks at data. It is worked out now, so that the usual path need not keep the data.

    The rule runs only for a flaw in an active lane, as that keeps the call from being remembered.
    """
    if reach.bits is None:
        return reach, None
    outer, memory = mask.outer if isinstance(mask, LaneMask) else mask, vec.scratch(REGISTER_BYTES)

    def work_out(bits: IRValue, *parts: IRValue) -> IRValue:
        def by_rule() -> list[IRValue]:
            detail = _apply(rule, parts)
            vec.store(memory, detail)
            return [_narrowed(bits, detail)]

        return vec.branch(bits.any(), by_rule, lambda: [bits])[0]

    active = reach.only(lambda: outer.active_bytes(width))
    bits = Deferred(work_out, active.all_bits, *_parts(values), rule=Among(active.bits))
    shadow = reach._replace(bits=bits).pinned()
    return shadow, Deferred(lambda: vec.where(shadow.flag, vec.load(memory, U8, REGISTER_BYTES), 0))


def zeroed(raw: IRValue, flaws: Flaws, mask: Mask, width: int) -> RegisterValue:
    """`RegisterValue.zeroed`, with the detail. A flaw of the mask is one in every bit of its lane."""
    (shadow, detail), own = flaws, mask.lane_shadow(width)
    value = RegisterValue.zeroed(raw, shadow, mask, width)
    if detail is not None and own.bits is not None:
        detail = Deferred(lambda x, bits: x | _flawed_bits(bits, x.like(0xFF)), detail, own.all_bits)
    value.detail = detail
    return value
