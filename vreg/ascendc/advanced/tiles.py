"""Operands of the high-level calls, and loops over them. All of this runs while compiling, and emits IR."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from llvmlite import ir

from vreg import dtypes
from vreg.checks import carrying, overlap
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import F32, FLOATS, I32, U32, DType, carrier
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.pointer import Pointer
from vreg.emit.table import names
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const, minimum, where
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import NAN, narrow, widen
from vreg.runtime.advanced import operands
from vreg.state.addresses import BIAS
from vreg.state.codes import Quantity, Use

F = TypeVar("F", bound=Callable[..., Any])
Count = IRValue | int
LANES = 16  # in a trip of a loop; more would only take longer to compile
SCRATCH = "const LocalTensor<uint8_t>& sharedTmpBuffer"


def long(define: F) -> F:
    """Mark a definition whose code C++ kernels share, as they share that of an `@inline` one."""
    vars(define)["is_inlined"] = True
    return define


def length(value: Any) -> IRValue:
    """A uint32 field of a struct, or a length in a shape."""
    return integer(narrowed(value, U32, Quantity.LENGTH))


def product(*factors: Count) -> IRValue:
    """Of lengths. It stops at more than the UB holds of anything, so it never wraps."""
    return functools.reduce(lambda x, y: minimum(x * integer(y), operands.TOO_MANY), factors, integer(1))


def require(condition: IRValue, message: str, *numbers: Count) -> None:
    """A KernelError unless `condition` holds. Each `{}` of the message shows one of the numbers."""
    m = emitter()
    m.rarely(~condition, lambda: m.report(KernelError, message, *map(integer, numbers)))


def require_type(what: str, allowed: Collection[DType], *tensors: Pointer | None) -> None:
    for each in tensors:
        if each is not None and each.dtype not in allowed:
            raise KernelError(f"{what} must be of {names(allowed)}, not {dtypes.name(each.dtype)}")


def first_lanes(count: Count, lanes: int) -> IRValue:
    return const(range(lanes), I32) < minimum(integer(count), lanes).astype(I32)


def either(*flaws: IRValue) -> IRValue:
    return functools.reduce(lambda a, b: where(a != 0, a, b), flaws)


@dataclass(frozen=True)
class Tile:
    """A tensor whose range has been checked. A load may pass its end by 1024 bytes. Floats are float32."""

    word: IRValue
    dtype: DType

    def __add__(self, count: Count) -> Tile:
        return Tile(self.word + integer(count) * self.size, self.dtype)

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def position(self) -> IRValue:
        return (self.word & 2 * BIAS - 1) - BIAS

    @property
    def address(self) -> ir.Value:
        return vec.offset(emitter().core.ub.pointer, self.position)

    def bits(self, lanes: int | None) -> IRValue:
        return vec.load(self.address, carrier(self.dtype), lanes)

    def get(self, lanes: int | None) -> IRValue:
        if self.dtype not in FLOATS:
            return self.bits(lanes)
        return widen(self.bits(lanes), self.dtype) if lanes else widen(self.bits(4), self.dtype)[0]

    def put_bits(self, bits: IRValue, count: Count | None = None) -> None:
        """Store the first `count` lanes, or all."""
        address, lanes = self.address, bits.n
        if count is None or lanes is None:
            return vec.store(address, bits)
        vec.branch(
            integer(count) < lanes,
            lambda: vec.store(address, where(first_lanes(count, lanes), bits, self.bits(lanes))),
            lambda: vec.store(address, bits),
        )

    def put(self, values: IRValue, count: Count | None = None) -> None:
        if self.dtype not in FLOATS:
            return self.put_bits(values.astype(carrier(self.dtype)), count)
        wide = values.astype(F32) if values.n else values.astype(F32).splat(4)
        bits = narrow(where(wide == wide, wide.view(I32), NAN).view(F32), self.dtype)
        self.put_bits(bits if values.n else bits[0], count)

    def flaw(self, count: Count) -> IRValue:
        """The origin of an undefined byte among the first `count` elements, or 0."""
        m = emitter()
        return integer(
            carrying.flaw_in(m.core, *words(self.word, count * self.size, m.site)) if m.checks else 0
        )

    def settle(self, count: Count, flaw: Count = 0) -> None:
        if emitter().checks:
            carrying.settle(emitter().core, *words(self.word, count * self.size, flaw))

    def inherit(self, source: Tile, count: Count) -> None:
        """Each element becomes undefined if its source is."""
        if (m := emitter()).checks:
            carrying.carry(m.core, *words(self.word, self.size, source.word, source.size, count, m.site))

    def derive(self, sources: Sequence[Tile], count: Count) -> None:
        """Each element is defined unless one of its sources is not. This tile may itself be a source."""
        is_source = const(0, dtypes.BOOL)
        for each in sources:
            is_source |= (each.position == self.position) & int(each.size == self.size)
        self.settle(where(is_source, 0, integer(count)))
        for each in sources:
            self.inherit(each, count)

    def consume(self, count: Count) -> None:
        operands.consume(emitter().core, *words(self.word, count * self.size, emitter().site))


def words(*values: Any) -> tuple[Any, ...]:
    """For the parameters of a native function, which are annotated as they are inside it."""
    return values


def _claimed(
    use: Use, tensor: Pointer, count: Count, rows: Count = 1, pitch: Count = 0, align: Count = 32
) -> Tile:
    m, size = emitter(), tensor.itemsize
    core = m.outside("a high-level call")
    operands.claim(core, *words(tensor.word, count * size, pitch * size, rows, align, use.value, m.site))
    return Tile(integer(tensor.word), tensor.dtype)


# Each takes `rows` rows of `count` elements, `pitch` elements apart.
reading, writing = (functools.partial(_claimed, use) for use in (Use.V_READ, Use.V_WRITE))


def _claimed_rows(
    use: Use, tensor: Pointer, count: Count, rows: Count, pitch: Count, align: int = 32
) -> Tile:
    tile = _claimed(use, tensor, count, rows, pitch, align)
    _claimed(
        use, tensor + integer(pitch), where(integer(rows) > 1, minimum(integer(count), 1), 0), align=align
    )
    return tile


# The same, where each row must be aligned.
reading_rows, writing_rows = (functools.partial(_claimed_rows, use) for use in (Use.V_READ, Use.V_WRITE))


def require_apart(target: Tile, source: Tile, count: Count, widest: int) -> None:
    """For a loop over `count` elements that takes a register of the `widest` operand in each trip."""
    if (m := emitter()).checks:
        walks = [(x.word, REGISTER_BYTES // widest * x.size, count * x.size) for x in (target, source)]
        overlap.require_apart(m.core, *words(*walks[0], *walks[1], m.site))


def charge(passes: int, nbytes: Count) -> None:
    operands.charge(emitter().core, *words(passes, nbytes, emitter().site))


def spoil(scratch: Pointer | Tile | None, nbytes: Count, result: Tile, count: Count) -> None:
    """Overwrite scratch, or with None the UB above all buffers. `count` elements of `result` are kept."""
    m = emitter()
    if scratch is None:
        operands.spoil_stack(m.core, *words(nbytes, m.site))
    else:
        operands.spoil(m.core, *words(scratch.word, nbytes, result.word, count * result.size, m.site))


def sweep(count: Count, body: Callable[[IRValue, IRValue], None], lanes: int = LANES) -> None:
    """`body(start, left)` for each `lanes` of `count` elements, of which `left` are still to do."""
    total = integer(count)
    vec.repeat((total + (lanes - 1)).quotient(lanes), lambda i: body(i * lanes, total - i * lanes))


def rounded_up(count: Count, unit: int) -> IRValue:
    return integer(count) + (unit - 1) & -unit


def scalar(value: Any, dtype: DType) -> IRValue:
    """A scalar as `Tile.get` would give an element of that type."""
    bits = element_bits(value, dtype)
    return widen(bits.splat(4), dtype)[0] if dtype in FLOATS else bits


def write_one(target: Tile, value: IRValue, flaw: IRValue) -> None:
    target.put(value)
    target.settle(1, flaw)


def write_row(
    target: Tile, sources: Sequence[Tile], count: Count, flaw: IRValue, formula: Callable[..., IRValue]
) -> None:
    """target = formula(*sources), which also depends on values with `flaw`."""
    target.derive(sources, count)
    target.settle(where(flaw != 0, integer(count), 0), flaw)
    sweep(count, lambda at, left: (target + at).put(formula(*((x + at).get(LANES) for x in sources)), left))


def elementwise(
    formula: Callable[..., IRValue | Sequence[IRValue]],
    results: Sequence[Pointer],
    sources: Sequence[Pointer | IRValue],
    count: Count,
    passes: int = 1,
) -> list[Tile]:
    """results = formula(*sources), each source being a tensor or a scalar."""
    given = [reading(each, count) if isinstance(each, Pointer) else each for each in sources]
    targets, tiles = [writing(each, count) for each in results], [x for x in given if isinstance(x, Tile)]
    widest = max(each.size for each in (*targets, *tiles))
    for target in targets:
        for tile in tiles:
            require_apart(target, tile, count, widest)
        target.derive(tiles, count)

    def trip(start: IRValue, left: IRValue) -> None:
        made = formula(*((x + start).get(LANES) if isinstance(x, Tile) else x.splat(LANES) for x in given))
        for target, values in zip(targets, [made] if isinstance(made, IRValue) else made, strict=True):
            (target + start).put(values, left)

    sweep(count, trip)
    charge(passes, count * widest)
    return targets


def order_pipes(first: int, second: int) -> None:
    operands.order_pipes(emitter().core, first, second, emitter().site)
