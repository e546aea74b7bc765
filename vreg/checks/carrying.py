"""Carrying undefined bytes from the operands of a high-level call to its results.

A range is named by the word of its first byte, and is known to lie in the UB. A flaw is the origin of an
undefined byte, or 0 for none.
"""

from vreg.checks import bits, definedness
from vreg.native.functions import native
from vreg.state.addresses import position_of
from vreg.state.core import Core, owner


@native
def flaw_in(core: Core, word: int, length: int, site: int) -> int:
    start = position_of(word)
    if not core.checks or length <= 0:
        return 0
    at = bits.first_set(core.undefined, start, start + length)
    return definedness.origin_at(core, owner(core, word), at, site) if at < start + length else 0


@native
def settle(core: Core, word: int, length: int, flaw: int) -> None:
    """A range was written, from values with this flaw."""
    start = position_of(word)
    if core.checks and length > 0:
        if flaw:
            definedness.undefine(core, start, start + length, flaw)
        else:
            definedness.define(core, owner(core, word), start, start + length)


@native
def carry(core: Core, to: int, to_size: int, source: int, size: int, count: int, site: int) -> None:
    """Undefine each of `count` elements whose source has a flaw. The sizes are those of an element."""
    start = position_of(source)
    at, end = start, start + count * size
    while core.checks and at < end:
        at = bits.first_set(core.undefined, at, end)
        if at < end:
            flaw = definedness.origin_at(core, owner(core, source), at, site)
            stop = min(bits.first_unlike(core.undefined, at, end, bits.FULL), end)
            first, last = (at - start) // size, (stop - start + size - 1) // size
            settle(core, to + first * to_size, (last - first) * to_size, flaw)
            at = start + last * size
