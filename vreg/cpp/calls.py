"""What each of the undefined functions in vreg's C++ headers means."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from vreg import dtypes
from vreg.ascendc import control, flags, pipes, system
from vreg.ascendc.vector_mask import SetVectorMask
from vreg.cpp.header import ELEMENTS, OPTIONS, REGISTERS, forms
from vreg.cpp.listing import typed
from vreg.cpp.scalars import vec_of
from vreg.dtypes import F32, F64, I64, U8, U64, DType, carrier, unsigned
from vreg.emit.pointer import Pointer
from vreg.emit.registers import RegTensor
from vreg.emit.table import TABLE
from vreg.enums import HardEvent, MaskMode, Pipe
from vreg.faults import KernelError
from vreg.native.scalars import integer
from vreg.native.values import is_number
from vreg.native.vec import IRValue, const
from vreg.numerics.elements import element_bits, scalar_of
from vreg.numerics.formats import narrow, widen

# The calls that scalar code makes round its vector scopes, numbered as in include/scalar_calls.h.
SCALAR_CALLS: tuple[Callable[..., Any], ...] = (
    lambda event, _, value, __: flags.SetFlag(HardEvent(event), value),
    lambda event, _, value, __: flags.WaitFlag(HardEvent(event), value),
    lambda pipe, *_: flags.PipeBarrier(Pipe(pipe)),
    lambda event, *_: pipes.GetTPipePtr().FetchEventID(HardEvent(event)),
    lambda start, end, value, _: control.SetCtrlSpr(value, startBit=start, endBit=end),
    lambda start, end, *_: control.GetCtrlSpr(startBit=start, endBit=end),
    lambda *_: system.GetBlockIdx(),
    lambda *_: system.GetBlockNum(),
    lambda type_, mode, high, low: SetVectorMask(ELEMENTS[type_], high, low, mode=MaskMode(mode)),
    lambda type_, mode, count, _: SetVectorMask(ELEMENTS[type_], count, mode=MaskMode(mode)),
)


def constant(argument: str) -> int:
    try:
        return int(typed(argument)[1])
    except ValueError:
        raise KernelError("an instruction's options must be constexpr") from None


def _leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, tuple) else [value]


def _option(kind: Any, values: Iterator[int]) -> Any:
    if issubclass(kind, tuple):
        return kind(*(_option(field, values) for field in typing.get_type_hints(kind).values()))
    return kind(next(values))


class Calls:
    """Each method takes the arguments of the C++ function `vreg_<its name>`, as text."""

    def __init__(self, replay: Any, arguments: dict[str, Any]) -> None:
        self.replay, self.registers = replay, replay.registers
        self.names = list(arguments)
        self.leaves = [_leaves(value) for value in arguments.values()]
        self.operands: list[Any] = []
        self.options: list[Any] = []
        self.results: Iterator[Any] = iter(())

    def require_all_arguments_taken(self) -> None:
        for name, left in zip(self.names, self.leaves, strict=True):
            if left:
                raise KernelError(f"`{name}` was given {len(left)} more values than its C++ type holds")

    def argument(self, parameter: str, type_: str, is_pointer: str) -> IRValue:
        name, left = self.names[constant(parameter)], self.leaves[constant(parameter)]
        if not left:
            raise KernelError(f"`{name}` is a struct with more fields; pass a tuple with a value for each")
        value = left.pop(0)
        dtype = None if constant(type_) < 0 else ELEMENTS[constant(type_)]
        spelling = "void" if dtype is None else dtypes.VENDOR_NAMES.get(dtype, "double")
        if constant(is_pointer):
            if value is None:
                return const(0, I64)
            if isinstance(value, Pointer) and (dtype is None or value.dtype == dtype):
                return integer(value.normalized().word)
            given = "a number" if is_number(value) else value
            raise KernelError(f"`{name}` takes an array of, or a UB pointer to, {spelling}; not {given}")
        value = value.value if isinstance(value, Enum) else value
        if dtype is None or not is_number(value):
            raise KernelError(f"`{name}` takes a number of type {spelling}, not {value}")
        bits = self.replay.machine.convert(value, F64) if dtype == F64 else element_bits(value, dtype)
        return bits.view(unsigned(dtype.itemsize)).astype(U64)

    def scalar_call(self, name: str, option: str, other: str, *values: str) -> IRValue:
        numbers = [self._value(each).view(I64) for each in values]
        result = SCALAR_CALLS[constant(name)](constant(option), constant(other), *numbers)
        return integer(0 if result is None else result)

    def this(self) -> IRValue:
        return const(0, I64)

    def widen(self, type_: str, bits: str) -> IRValue:
        return widen(self._value(bits), ELEMENTS[constant(type_)])

    def narrow(self, type_: str, value: str) -> IRValue:
        return narrow(self._value(value), ELEMENTS[constant(type_)]).astype(U8)

    def _value(self, argument: str) -> IRValue:
        return self.replay.scalars.value(*typed(argument))

    def _slot(self, kind: str, argument: str, plane: int = 0) -> Any:
        operand = typed(argument)[1]
        return self.registers.find(constant(kind), operand, self.replay.address(operand), plane)

    def declare(self, kind: str, target: str) -> None:
        operand = typed(target)[1]
        self.registers.declare(constant(kind), operand, self.replay.address(operand))

    def assign(self, kind: str, target: str, source: str) -> None:
        if self.replay.machine.scope is not None:  # outside one, registers hold nothing
            self.registers.copy(self._slot(kind, target), self._slot(kind, source))

    def register(self, kind: str, source: str, type_: str, count: str) -> None:
        self.replay.machine.inside("a register instruction")
        cls = REGISTERS[constant(kind)]
        fields = {"dtype": ELEMENTS[constant(type_)]} if cls is RegTensor else {}
        self.operands.append(cls.of(*(self._slot(kind, source, i) for i in range(constant(count))), **fields))

    def pointer(self, type_: str, address: str) -> None:
        operand = typed(address)[1]
        if not self.replay.storage.in_ub(operand):
            raise KernelError("an instruction's pointer must be to the UB, not to a local or global variable")
        self.operands.append(self.replay.pointer(operand).ReinterpretCast(ELEMENTS[constant(type_)]))

    def scalar(self, type_: str, bits: str) -> None:
        dtype: DType = ELEMENTS[constant(type_)]
        text = self.replay.scalars.translate(typed(bits)[1])
        if dtype.kind in "iu" and text.lstrip("-").isdigit():
            whole = int(text) % 256**dtype.itemsize
            self.operands.append(int.from_bytes(whole.to_bytes(dtype.itemsize), signed=dtype.kind == "i"))
            return
        value = vec_of(text, U64).astype(unsigned(dtype.itemsize)).view(carrier(dtype))
        self.operands.append(value if dtype in (F32, F64) else scalar_of(value, dtype))

    def type(self, type_: str) -> None:
        self.operands.append(ELEMENTS[constant(type_)])

    def option(self, kind: str, *values: str) -> None:
        self.options.append(_option(OPTIONS[constant(kind)], map(constant, values)))

    def issue(self, number: str) -> None:
        form = forms()[constant(number)]
        result = TABLE[form.name](*self.operands, **dict(zip(form.options, self.options, strict=True)))
        self.results = iter(result if isinstance(result, tuple) else [result])
        self.operands, self.options = [], []
        self.registers.finish()

    def take_register(self, kind: str, target: str) -> None:
        made = next(self.results).slot
        self.registers.copy(self._slot(kind, target), made)
        made.dirty = False  # nothing else can name it

    def take_pointer(self) -> Pointer:
        return next(self.results)

    def take_integer(self) -> IRValue:
        return integer(next(self.results))
