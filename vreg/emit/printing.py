"""Emitting a message: its description, which `vreg.reports.printed` reads, and its run-time words.

printf("%d of %s\\n", i, name)      ["printf", ["text"], ["number", int32], ["text"]]
"""

import json
from collections.abc import Sequence
from typing import Any

from vreg.dtypes import BOOL, F64, I64, U8, DType, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.pointer import Pointer, Space
from vreg.emit.registers import MaskReg, RegTensor
from vreg.faults import KernelError, NotModelled
from vreg.native import typed, vec
from vreg.native.python.texts import Text, formatted, joined
from vreg.native.scalars import integer
from vreg.native.structs import Ints
from vreg.native.values import Mixed, is_constant, is_number, lift
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits
from vreg.reports.printed import CONVERSIONS, TYPES
from vreg.runtime import printing
from vreg.state.addresses import MARGIN

Description = list[Any]


class Message:
    """Each method adds a value, and returns its description. They must be called in the order of those."""

    def __init__(self) -> None:
        self.words: list[IRValue] = []  # an int64, or a vector of them
        self.spans: list[IRValue] = []

    def bits(self, word: IRValue, dtype: DType, is_pythons: bool = False) -> Description:
        self.words.append(word)
        return ["number", TYPES.index(dtype), is_pythons]

    def integer(self, value: Any) -> Description:
        return self.bits(integer(value), I64, True)

    def doubtful(self, description: Description, flaws: IRValue) -> Description:
        self.words.append(flaws)
        return ["doubtful", description]

    def address(self, word: IRValue, kind: str = "", margin: int = 0) -> Description:
        self.words.append(word)
        return ["pointer", kind, margin]

    def text(self, word: IRValue) -> Description:
        self.spans += [word, integer(printing.TEXT)]
        return ["text"]

    def memory(self, pointer: Pointer, count: Any) -> Description:
        most = vec.minimum(vec.maximum(integer(count), 0), printing.MAX_SPAN)
        self.spans += [integer(pointer.word), most * pointer.itemsize]
        return ["memory", TYPES.index(pointer.dtype)]

    def lanes(self, register: RegTensor | MaskReg) -> Description:
        for slot in register.slots:
            value = slot.read()
            data = value.data(U8) if isinstance(register, RegTensor) else value.bits()
            self.words += [data.view(I64), value.shadow.emit_bits().view(I64)[:4]]
        if isinstance(register, MaskReg):
            return ["bits"]
        return ["lanes", TYPES.index(register.dtype), len(register.slots)]

    def value(self, value: Any) -> Description:
        """Any value of Python's."""
        if isinstance(value, str):
            return ["constant", value]
        if isinstance(value, Text):
            parts = (self.value(x) if isinstance(x, str) else self._field(*x) for x in value.parts)
            return ["joined", *parts]
        if isinstance(value, Mixed):
            self.words.append(value.which)
            return ["mixed", *map(self.value, value.options)]
        if isinstance(value, RegTensor | MaskReg):
            return ["register" if isinstance(value, RegTensor) else "mask", *self.lanes(value)[1:]]
        if isinstance(value, Pointer):
            kind = repr(value.replaced(word=integer(0)))
            return self.address(integer(value.word), kind, MARGIN * (value.space is Space.UB))
        if is_number(value):
            return self._number(lift(value))
        return self.value(formatted(value) if is_constant(value) or isinstance(value, tuple) else repr(value))

    def _number(self, value: Any) -> Description:
        numpy = typed.numpy_type(value)
        dtype = numpy or (value.dtype if value.dtype in (BOOL, F64) else I64)
        bits = value if dtype == F64 else element_bits(value, dtype)
        return self.bits(bits.view(unsigned(dtype.itemsize)).astype(I64), dtype, numpy is None)

    def _field(self, value: Any, conversion: str, spec: str) -> Description:
        description = self.value(value)
        if description[0] == "number":  # for the error that Python gives
            zero = TYPES[description[1]].type(0) if not TYPES[description[1]].names else 0
            format(CONVERSIONS[conversion](zero), spec)
        return ["formatted", description, conversion, spec]

    def emit(self, description: Description, error: type[BaseException] | None, is_labelled: bool) -> None:
        """Print it; or with `error`, stop the kernel with it."""
        m, words = emitter(), [*self.spans, *self.words]
        count, span_count = sum(each.n or 1 for each in words), len(self.spans) // 2
        if count > printing.MAX_WORDS or span_count > printing.MAX_SPANS:
            raise NotModelled(
                f"a call can print {8 * printing.MAX_WORDS} bytes of values and {printing.MAX_SPANS} strings"
            )
        m.errors.append((error or Warning, (json.dumps([is_labelled and m.scope is None, description]),)))
        number = m.number_error(len(m.errors) - 1)
        if m.scope and m.scope.thread:
            return m.scope.thread.say(number, words, span_count, error is not None)
        held, at = Ints.at(vec.scratch(8 * count + 8)), 0
        for each in words:
            held.store(at, each)
            at += each.n or 1
        if error:
            printing.stop(m.core, number, held, count, span_count, m.core.caller | m.site)
        printing.say(m.core, number, held, count, span_count)


def printf(message: Message, values: Sequence[Description]) -> None:
    """The first value is the format."""
    message.emit(["printf", *values], None, True)


def fail_assertion(message: Message, condition: Description | None, values: Sequence[Description]) -> None:
    """`condition` is its source text. The first value, if any, is a format."""
    head: list[Description] = [["constant", "an assertion failed"]]
    if condition:
        head = [["constant", "the assertion `"], ["formatted", condition, "", ""], ["constant", "` failed"]]
    tail = [["constant", ": "], ["printf", *values]] if values else []
    message.emit(["joined", *head, *tail], AssertionError, False)


def show(text: Text | str, error: type[BaseException] | None = None) -> None:
    message = Message()
    message.emit(message.value(text), error, False)


def python_print(values: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    separator, end = (
        usual if keywords.get(x) is None else keywords[x] for x, usual in (("sep", " "), ("end", "\n"))
    )
    if keywords.keys() - {"sep", "end", "flush"} or not isinstance(separator, str):
        raise KernelError("print() in compiled code takes only a constant `sep`, `end` and `flush`")
    show(joined([joined((formatted(each, "s") for each in values), separator), end]))
