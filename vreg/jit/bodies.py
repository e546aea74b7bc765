"""The bodies of instructions, which cold code calls instead of holding a copy at each site.

A body is an instruction's definition, emitted for one form: the instruction, and all that is constant in its
operands. It is compiled once, cached, and shared by all programs. Its registers are in the caller's memory:

    Reg.Adds(c, a, 1.5, mask)    ->    call Adds(core, site, records, results, &c, 0, &a, 0, 1.5, &mask, 0)

The number after a register is its set (`vreg.checks.vector.register_sets`), if the body needs that. A form
that needs more of its caller has no body, and is emitted in place.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, NoReturn

from llvmlite import ir

from vreg.dtypes import I64, DType
from vreg.emit.emitter import Emitter
from vreg.emit.storage import RegisterStorage
from vreg.jit.marshal import Composite, RegisterShape
from vreg.native import cache, engine, functions, vec
from vreg.native.builder import VOID, Builder
from vreg.native.descriptions import describe
from vreg.native.python.lower import until_typed
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, size_of
from vreg.native.values import NumPyScalar, Record, Static, assemble
from vreg.native.vec import IRValue
from vreg.state.accesses import Access
from vreg.state.core import Core

RESULT_BYTES = 8  # for each run-time value that an instruction returns


class Body(NamedTuple):
    """`numbered` and `written` are places among the operands' registers."""

    symbol: str
    code: bytes
    imports: tuple[str, ...]  # from the runtime library
    has_site: bool
    accesses: int
    numbered: tuple[int, ...]  # those whose sets it needs
    written: tuple[int, ...]
    result: Shape
    result_count: int


class Number(NamedTuple):
    dtype: DType
    numpy: DType | None


class Again(NamedTuple):
    """A register that is already among the operands, at `place`."""

    place: int


Shape = Static | Number | Again | RegisterShape | Composite
Leaf = IRValue | RegisterStorage


class Unshared(Exception):
    """This form has no body."""


def _registers(leaves: list[Leaf]) -> list[RegisterStorage]:
    return [each for each in leaves if isinstance(each, RegisterStorage)]


def _shape(value: object, leaves: list[Leaf]) -> Shape:
    """What is constant in a value. The rest is appended to `leaves`."""
    if isinstance(value, IRValue):
        if value.n:
            raise Unshared
        leaves.append(value)
        return Number(value.dtype, value.numpy if isinstance(value, NumPyScalar) else None)
    if isinstance(value, RegisterStorage):
        if value in (slots := _registers(leaves)):
            return Again(slots.index(value))
        leaves.append(value)
        return RegisterShape(value.holds)
    if isinstance(value, Record | tuple):
        items = value if isinstance(value, tuple) else vars(value).values()
        return Composite(type(value), tuple([_shape(item, leaves) for item in items]))
    return Static(value)


def _value(shape: Shape, leaf: Callable[[Number | Again | RegisterShape], Leaf]) -> object:
    if isinstance(shape, Static):
        return shape.value
    if isinstance(shape, Composite):
        return assemble(shape.cls, [_value(item, leaf) for item in shape.items])
    made = leaf(shape)
    if isinstance(shape, Number) and shape.numpy is not None and isinstance(made, IRValue):
        return NumPyScalar.of(made, shape.numpy)
    return made


def _parameters(shape: Shape) -> Iterator[DType]:
    if isinstance(shape, Composite):
        for item in shape.items:
            yield from _parameters(item)
    elif isinstance(shape, Number | RegisterShape):
        yield from (shape.dtype,) if isinstance(shape, Number) else (I64, I64)


class BodyEmitter(Emitter):
    is_hot = False

    def __init__(self, checks: bool, has_many_registers: bool) -> None:
        super().__init__(checks)
        self.many_registers = has_many_registers
        self.has_site, self.access_count = False, 0
        self.slots: list[RegisterStorage] = []
        self.numbered: dict[int, None] = {}

    @property
    def site(self) -> IRValue:
        if self.frames:  # the site would be named after a variable of the definition's
            raise Unshared
        self.has_site = True
        return self.given_site

    @property
    def has_many_registers(self) -> bool:
        return self.many_registers

    def number_error(self, index: int) -> NoReturn:
        raise Unshared

    def new_register(self) -> Callable[[], NoReturn]:
        def refuse() -> NoReturn:
            raise Unshared

        return refuse

    def new_access(self) -> Access:
        self.access_count += 1
        return Access(self.records + (self.access_count - 1) * size_of(Access))

    def _leaf(self, words: Iterator[IRValue], shape: Number | Again | RegisterShape) -> Leaf:
        if isinstance(shape, Number):
            return next(words)
        if isinstance(shape, Again):
            return self.slots[shape.place]
        memory, own, place = Bytes(next(words)), next(words), len(self.slots)

        def numbered() -> IRValue:
            self.numbered[place] = None
            return own

        self.slots.append(RegisterStorage(shape.holds, numbered, memory))
        return self.slots[-1]

    def define(
        self, symbol: str, define: Callable[..., object], names: tuple[str, ...], shape: Shape
    ) -> None:
        self.module, dtypes = ir.Module(), [*[I64] * 4, *_parameters(shape)]
        function = ir.Function(self.module, ir.FunctionType(VOID, map(vec.llvm_type, dtypes)), symbol)
        function.attributes.add("nounwind")
        core, self.given_site, self.records, memory, *words = map(IRValue, function.args, dtypes)
        self.core = Core(core)
        with vec.building(Builder.starting(function)), self.vector_function():
            operands = _value(shape, functools.partial(self._leaf, iter(words)))
            assert isinstance(operands, tuple)
            self.results: list[Leaf] = []
            self.result = _shape(define(**dict(zip(names, operands, strict=True))), self.results)
            for place, each in enumerate(self.results):
                if not isinstance(each, IRValue):
                    raise Unshared
                vec.store(vec.offset(Bytes(memory).pointer, place * RESULT_BYTES), each)
            self.settle()
            vec.builder().ret_void()
        for block in function.blocks:  # the joins of arms that all end in a fault
            if not block.is_terminated:
                ir.IRBuilder(block).unreachable()


class Form(NamedTuple):
    name: str  # of an overload
    operand_names: tuple[str, ...]
    shape: Shape
    checks: bool
    has_many_registers: bool

    def compile(self, symbol: str, define: Callable[..., object]) -> Body | None:
        try:
            m = until_typed(
                lambda: BodyEmitter(self.checks, self.has_many_registers),
                lambda m: m.define(symbol, define, self.operand_names, self.shape),
            )
        except Exception:  # if the operands are wrong, the caller says so at the user's line
            return None
        written = tuple(place for place, slot in enumerate(m.slots) if slot.rewritten)
        code = engine.object_code(str(m.module), is_hot=False)
        return Body(
            symbol,
            code,
            functions.imports(m.module),
            m.has_site,
            m.access_count,
            (*m.numbered,),
            written,
            m.result,
            len(m.results),
        )


_bodies: dict[Form, Body | None] = {}


def _find(form: Form, define: Callable[..., object]) -> Body | None:
    if form in _bodies:
        return _bodies[form]
    text, users_objects = describe(form)
    if users_objects:
        return None
    symbol = f"body_{cache.digest_of(text)}"
    make = functools.partial(contextvars.Context().run, form.compile, symbol, define)
    return _bodies.setdefault(form, cache.cached(symbol, make))


def call(
    m: Emitter,
    name: str,
    define: Callable[..., object],
    operands: Mapping[str, object],
    called: dict[str, Body],
) -> object:
    """Emit a call of the body of `define(**operands)`, and note it in `called`; or raise `Unshared`."""
    leaves: list[Leaf] = []
    shape = _shape(tuple(operands.values()), leaves)
    body = _find(Form(name, tuple(operands), shape, m.checks, m.has_many_registers), define)
    if body is None:
        raise Unshared
    slots = _registers(leaves)
    written = [slots[place] for place in body.written]
    if any(slot.frozen for slot in written):
        raise Unshared
    for slot in written:
        slot.rewritten = True
    m.settle()
    sets = {slots[place]: slots[place].bit for place in body.numbered}
    records = [m.new_access().address for _ in range(body.accesses)]
    results = Bytes.at(vec.scratch(RESULT_BYTES * body.result_count)) if body.result_count else Bytes(0)
    words = [m.core.address, m.site if body.has_site else 0, records[0] if records else 0, results.address]
    for each in leaves:
        words += (each.memory.address, sets.get(each, 0)) if isinstance(each, RegisterStorage) else (each,)
    arguments = [(each if isinstance(each, IRValue) else integer(each)).ir for each in words]
    vec.builder().call(vec.declare(body.symbol, VOID, [each.type for each in arguments]), arguments)
    called[body.symbol] = body
    places = iter(range(body.result_count))

    def returned(shape: Number | Again | RegisterShape) -> IRValue:
        assert isinstance(shape, Number)
        return vec.load(vec.offset(results.pointer, next(places) * RESULT_BYTES), shape.dtype)

    return _value(body.result, returned)
