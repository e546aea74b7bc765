"""The calls of vreg's C++ headers. Each hands its operands over one by one, is issued, and takes its results.

    vreg_register(...); vreg_scalar(...); vreg_issue(17); vreg_take();

`vreg.cpp.declarations` writes that side. This side gathers the operands, and calls the table's entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple

from vreg.cpp.declarations import ELEMENTS, REGISTERS, SPACES, Form, forms, option_types
from vreg.cpp.lower.flow import Flow
from vreg.cpp.lower.memory import pointer_from, require_defined, word_of
from vreg.cpp.lower.numbers import Number
from vreg.cpp.lower.registers import Registers
from vreg.cpp.lower.traps import Traps
from vreg.dtypes import BOOL, F32, F64, I64, DType, carrier, unsigned
from vreg.emit import printing
from vreg.emit.emitter import Emitter, emitter
from vreg.emit.pointer import Pointer, Space
from vreg.emit.registers import Register, RegTensor
from vreg.emit.storage import RegisterStorage
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, Ints
from vreg.native.syntax import Operand
from vreg.native.values import assemble
from vreg.native.vec import IRValue, const
from vreg.numerics.conversions import byte_to_float32, float32_to_byte
from vreg.numerics.elements import element_bits, scalar_of


class Varying(NamedTuple):
    """An operand that is known only at run time: a scalar, a pointer, or a member of an enumeration."""

    number: int  # among the call's words
    kind: DType | type[Enum]
    space: Space | None = None


class Group(NamedTuple):
    cls: type
    items: tuple[object, ...]


def _value(operand: object, words: list[IRValue]) -> object:
    """An operand as the table takes it."""
    if isinstance(operand, Group):
        return assemble(operand.cls, [_value(item, words) for item in operand.items])
    if not isinstance(operand, Varying):
        return operand
    word, dtype = words[operand.number], operand.kind
    if isinstance(dtype, type):
        raise KernelError(f"this {dtype.__name__} must be constexpr")
    if operand.space:
        return pointer_from(word, dtype, operand.space)
    value = word.astype(unsigned(dtype.itemsize)).view(carrier(dtype))
    return value if dtype in (F32, F64) else scalar_of(value, dtype)


def _result_word(result: object, kind: DType | None) -> IRValue:
    if isinstance(result, Pointer):
        return word_of(result)
    if kind is None or kind == BOOL:
        return integer(result)
    return element_bits(result, kind).view(unsigned(kind.itemsize)).astype(I64)


class CallRoutine(NamedTuple):
    """One of the vendor's calls that has vector functions of its own. All kernels share its code."""

    form: int
    operands: tuple[object, ...]
    word_count: int
    result_types: tuple[DType | None, ...]

    def run(self, words: list[IRValue]) -> list[IRValue]:
        form = forms()[self.form]
        result = form.emit([_value(each, words) for each in self.operands])
        results = result if isinstance(result, tuple) else [result]
        return [_result_word(each, kind) for each, kind in zip(results, self.result_types, strict=False)]

    def emit(self, m: Emitter, memory: Bytes) -> None:
        held = Ints(memory.address)
        for index, word in enumerate(self.run([held.load(i, None) for i in range(self.word_count)])):
            held.store(index, word)


def _constant(operand: Operand) -> int:
    return int(operand.text)


class Calls:
    """Each public method but `abandon` takes the arguments of the C++ function `vreg_<its name>`."""

    def __init__(
        self, m: Emitter, number: Callable[[Operand], Number], flow: Flow, traps: Traps, registers: Registers
    ) -> None:
        self.m, self._number, self._flow, self._traps, self._registers = m, number, flow, traps, registers
        self.abandon()

    def abandon(self) -> None:
        """Forget the call that was begun, since its path has ended in a fault."""
        self._groups: list[list[object]] = [[]]
        self._words: list[Number] = []
        self._counts: list[Operand] = []
        self._result_types: list[DType | None] = []
        self._results: Iterator[object] = iter(())
        self._message = printing.Message()
        self._shown: list[printing.Description] = []

    def widen(self, type_: Operand, bits: Operand) -> Number:
        return Number.of(byte_to_float32(self._number(bits).value, ELEMENTS[_constant(type_)]))

    def narrow(self, type_: Operand, value: Operand) -> Number:
        return Number.of(float32_to_byte(self._number(value).value.view(F32), ELEMENTS[_constant(type_)]))

    # Registers

    def declare(self, kind: Operand, target: Operand) -> None:
        self._registers.declare(_constant(kind), target.text, self._number(target).word())

    def _storage(self, kind: Operand, address: Operand, plane: int = 0) -> RegisterStorage:
        return self._registers.find(_constant(kind), address.text, self._number(address).word(), plane)

    def assign(self, kind: Operand, target: Operand, source: Operand) -> None:
        if self.m.scope is not None:  # outside one, registers hold nothing
            self._registers.copy(self._storage(kind, target), self._storage(kind, source))

    # Operands

    def _add(self, operand: object) -> None:
        self._groups[-1].append(operand)

    def _add_word(self, value: Number, kind: DType | type[Enum], space: Space | None = None) -> None:
        self._add(Varying(len(self._words), kind, space))
        self._words.append(value)

    def register(self, kind: Operand, source: Operand, type_: Operand, count: Operand) -> None:
        self.m.inside("a register instruction")
        cls = REGISTERS[_constant(kind)]
        fields = {"dtype": ELEMENTS[_constant(type_)]} if cls is RegTensor else {}
        self._add(cls.of(*(self._storage(kind, source, i) for i in range(_constant(count))), **fields))

    def pointer(self, type_: Operand, space: Operand, address: Operand) -> None:
        if any(name.startswith("%") for name in self._flow.targets(address.text)):
            raise KernelError(
                f"this pointer must be to {SPACES[_constant(space)].value}, not to a local variable"
            )
        self._add_word(self._number(address), ELEMENTS[_constant(type_)], SPACES[_constant(space)])

    def scalar(self, type_: Operand, bits: Operand) -> None:
        dtype, value = ELEMENTS[_constant(type_)], self._number(bits)
        if value.constant is None or dtype.kind not in "iub":
            return self._add_word(value, dtype)
        raw = (value.constant % 256**dtype.itemsize).to_bytes(dtype.itemsize)
        whole = int.from_bytes(raw, signed=dtype.kind == "i")
        self._add(bool(whole) if dtype == BOOL else whole)

    def count(self, type_: Operand, bits: Operand) -> None:
        """A scalar that is a count, length, stride or repeat."""
        self._counts.append(bits)
        self.scalar(type_, bits)

    def type(self, type_: Operand) -> None:
        self._add(ELEMENTS[_constant(type_)])

    def choice(self, kind: Operand, value: Operand) -> None:
        cls, number = option_types()[_constant(kind)], self._number(value)
        if number.constant is None:
            return self._add_word(number.resized(64, "sext"), cls)
        try:
            self._add(cls(_constant(value)))
        except ValueError:
            raise KernelError(f"{value.text} is not a {cls.__name__}") from None

    def nothing(self) -> None:
        self._add(None)

    def begin(self) -> None:
        self._groups.append([])

    def end(self, kind: Operand) -> None:
        """Close a struct, or with -1 an array."""
        items = tuple(self._groups.pop())
        self._add(Group(tuple if _constant(kind) < 0 else option_types()[_constant(kind)], items))

    def expect(self, type_: Operand) -> None:
        """Announce a result: an element, or with -1 a pointer."""
        self._result_types.append(None if _constant(type_) < 0 else ELEMENTS[_constant(type_)])

    # Printing

    def _show(self, describe: Callable[[IRValue], printing.Description], value: Number) -> None:
        description = describe(value.word())
        flaws = Number(value.shadow, value.bits).word() if value.shadow else None
        self._shown.append(description if flaws is None else self._message.doubtful(description, flaws))

    def show(self, type_: Operand, bits: Operand) -> None:
        self._show(lambda word: self._message.bits(word, ELEMENTS[_constant(type_)]), self._number(bits))

    def show_pointer(self, is_text: Operand, word: Operand) -> None:
        self._show(self._message.text if _constant(is_text) else self._message.address, self._number(word))

    def say(self, is_assertion: Operand) -> None:
        message, shown, self._message, self._shown = self._message, self._shown, printing.Message(), []
        if _constant(is_assertion):
            printing.fail_assertion(message, shown[0], shown[1:])
        printing.printf(message, shown)

    # The call itself

    def issue(self, number: Operand) -> None:
        form, (operands,), numbers, counts = (
            forms()[_constant(number)],
            self._groups,
            self._words,
            self._counts,
        )
        result_types, self._groups, self._words = tuple(self._result_types), [[]], []
        self._counts, self._result_types = [], []
        for each in numbers:
            require_defined(self.m, each, f"is passed to {form.name}")
        words = [each.word() for each in numbers]
        if form.is_instruction:
            result = form.emit([_value(each, words) for each in operands])
            self._results = iter(result if isinstance(result, tuple) else [result])
            return self._registers.finish()
        for count in counts:
            self._traps.require_unchanged(count)
        self._results = iter(
            _choose(form, CallRoutine(_constant(number), tuple(operands), 0, result_types), words)
        )
        self._registers.finish()

    def take_register(self, kind: Operand, target: Operand) -> None:
        made = next(self._results)
        assert isinstance(made, Register)
        self._registers.copy(self._storage(kind, target), made.slot)
        made.slot.dirty = False  # nothing else can name it

    def take(self) -> Number:
        return Number.of(_result_word(next(self._results), None))


def _choose(form: Form, call: CallRoutine, words: list[IRValue]) -> list[IRValue]:
    """A definition takes an enumeration as a constant, so one that varies gets a branch for each member."""
    varying = [
        (i, x) for i, x in enumerate(call.operands) if isinstance(x, Varying) and isinstance(x.kind, type)
    ]
    if not varying:
        return _call(form, call, words)
    (place, choice), m = varying[0], emitter()
    assert isinstance(choice.kind, type)
    memory, found = Ints(m.allocate(8 * len(call.result_types) + 8).address), const(0, BOOL)
    for member in choice.kind:

        def call_with(member: Enum = member) -> None:
            operands = (*call.operands[:place], member, *call.operands[place + 1 :])
            for index, word in enumerate(_choose(form, call._replace(operands=operands), words)):
                memory.store(index, word)

        m.rarely(is_it := words[choice.number] == member.value, call_with)
        found |= is_it
    m.require(found, KernelError, f"this is not a {choice.kind.__name__}")
    return [memory.load(index, None) for index in range(len(call.result_types))]


def _call(form: Form, call: CallRoutine, words: list[IRValue]) -> list[IRValue]:
    m = emitter()
    if not form.overload.is_long or m.scope is not None:
        return call.run(words)
    words = list(words)

    def generalised(operand: object) -> object:
        """A number that happens to be a constant here must not make another copy of the code."""
        if type(operand) is not int or operand >= 2**63:
            return operand
        words.append(const(operand, I64))
        return Varying(len(words) - 1, I64)

    operands = [
        each if name in form.constants else generalised(each)
        for name, each in zip(form.passed, call.operands, strict=True)
    ]
    memory = m.allocate(8 * max(len(words), len(call.result_types), 1))
    held = Ints(memory.address)
    for index, word in enumerate(words):
        vec.store((memory + 8 * index).pointer, word)
    m.call_routine(
        call._replace(operands=tuple(operands), word_count=len(words)), memory, may_change_ctrl=False
    )
    return [held.load(index, None) for index in range(len(call.result_types))]
