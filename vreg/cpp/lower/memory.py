"""A C++ function's loads and stores. A pointer is a word that says at run time which memory it leads to.

The function's own variables are objects in the core's private memory (`vreg.runtime.private`), except
for registers, which have only a made-up address.
"""

from typing import NamedTuple

import numpy as np

from vreg.cpp.ir.layout import Layout
from vreg.cpp.ir.shaping import REGISTER_TYPE
from vreg.cpp.lower.flow import ARGUMENT, Flow
from vreg.cpp.lower.numbers import Number, Verbatim, Word, emit, joined
from vreg.dtypes import I64, U32, DType, unsigned
from vreg.emit.emitter import Emitter
from vreg.emit.pointer import Pointer, Space
from vreg.faults import KernelError, NotModelled, UninitializedRead
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, Words
from vreg.native.syntax import Function, Operand, source_name
from vreg.native.vec import IRValue, const
from vreg.runtime import private
from vreg.state.addresses import BIAS, MARGIN, TAG_SHIFT, private_word
from vreg.state.core import PRIVATE_BYTES


class Variable(NamedTuple):
    word: Word
    size: int
    start: int | None  # in the frame; None for registers


def pointer_from(word: Word, dtype: DType, space: Space) -> Pointer:
    """C++ holds a UB pointer without the margin, so that its low bits are the chip's address."""
    return Pointer(word + MARGIN if space is Space.UB else word, dtype, space)


def word_of(pointer: Pointer) -> IRValue:
    word = integer(pointer.normalized().word)
    return word - MARGIN if pointer.space is Space.UB else vec.where(pointer.is_null, 0, word)


def ub_word(m: Emitter, number: Word) -> IRValue:
    """A number as a UB pointer. One that has lost its tag is an address, in the buffer that is there."""
    is_bare = (number >> TAG_SHIFT == 0) & (number != 0)
    return vec.branch(
        is_bare, lambda: [integer(private.at_address(m.core, number))], lambda: [number], rare=True
    )[0]


def require_defined(m: Emitter, number: Number, how: str) -> None:
    """`how` completes "an uninitialised value ..."."""
    if flag := number.is_undefined():
        names = " or ".join(f"`{each}`" for each in number.origins)
        message = f"an uninitialised value {how}" + f"; it comes from {names}" * bool(names)
        m.rarely(Number(flag, 1).value, lambda: m.protest(UninitializedRead, message))


class Memory:
    def __init__(self, m: Emitter, function: Function, flow: Flow, layout: Layout) -> None:
        self.m, self.flow, self.layout = m, flow, layout
        self.in_loop = False  # whether the usual case is worth the code to have it in line
        self.variables: dict[str, Variable] = {}
        declared = [each for each in flow.definitions.values() if each.opcode == "alloca"]
        if any(each.operands for each in declared):
            raise NotModelled("vreg does not model an array whose length is not a constant")
        types = {each.result: each.type for each in declared} | function.copied
        registers = [name for name, type_ in types.items() if REGISTER_TYPE.search(layout.name(type_))]
        for number, name in enumerate(registers, 1):
            self.variables[name] = Variable(const(number << 32, I64), layout.size(types.pop(name)), None)
        self.first = self._open_frame({name: layout.size(type_) for name, type_ in types.items()})

    def _open_frame(self, sizes: dict[str, int]) -> Word:
        if not sizes:
            return None
        core, start = self.m.core, 0
        table = Words.at(vec.table(np.minimum([*sizes.values()], PRIVATE_BYTES).astype(U32)))
        first: Word = private.open_frame(core, table, len(sizes), self.m.site)
        self.frame = core.private + private.object_numbered(core, first).start
        for number, (name, size) in enumerate(sizes.items()):
            self.variables[name] = Variable((first << TAG_SHIFT) + private_word(number), size, start)
            start += private.room_for(size)
        return first

    def close_frame(self) -> None:
        if self.first is not None:
            private.close_frame(self.m.core, self.first)

    def _own(self, address: Operand, nbytes: int) -> Bytes | None:
        """The host address of an access that is known to lie inside one of the function's variables."""
        targets = self.flow.targets(address.text)
        variables = [self.variables[name] for name in targets if name in self.variables]
        if any(each.start is None for each in variables):
            raise KernelError("a register has no address; only instructions can reach its lanes")
        if len(targets) == len(variables) == 1:
            (at,), (_, size, start) = targets.values(), variables[0]
            if at is not None and start is not None and 0 <= at <= size - nbytes:
                return self.frame + (start + at)
        return None

    def _in_vector_scope(self, address: Operand, word: Word, nbytes: int) -> Pointer | None:
        """Inside a vector function, scalar accesses to the UB are ordered against its loads and stores."""
        if self.m.scope is None or not (
            address.type == "ubptr" or ARGUMENT in self.flow.targets(address.text)
        ):
            return None
        if nbytes not in (1, 2, 4, 8):
            raise NotModelled(f"vreg does not model a scalar access to {nbytes} bytes of the UB at once")
        return pointer_from(word, unsigned(nbytes), Space.UB)

    def _element(self, address: Operand, word: Word, nbytes: int, align: int) -> Pointer | None:
        """What a load reads, if that is known to be one element of the UB."""
        if address.type == "ubptr" and nbytes == align and nbytes in (1, 2, 4, 8):
            return pointer_from(word, unsigned(nbytes), Space.UB)
        return self._in_vector_scope(address, word, nbytes)

    def _private(self, word: Word, nbytes: int, field: str) -> tuple[IRValue, Bytes]:
        """Whether the access is outside every private object, and its host address if it is not."""
        found = private.object_of(self.m.core, word)
        offset = (word & 2 * BIAS - 1) - BIAS
        return (offset < 0) | (offset > getattr(found, field) - nbytes), self.m.core.private + (
            found.start + offset
        )

    def _checked(self, pointer: Number) -> Word:
        require_defined(self.m, pointer, "is used as an address")
        return pointer.word()

    def name_of(self, address: Operand) -> tuple[str, ...]:
        """The variable or member that an address leads into, as far as its own name tells."""
        while (step := self.flow.definitions.get(address.text)) and not source_name(address.text):
            if step.opcode != "getelementptr":
                return ()
            address = step.operands[0]
        return tuple(filter(None, [source_name(address.text)])) if address.text.startswith("%") else ()

    def load(self, address: Operand, pointer: Number, bits: int, align: int) -> Number:
        nbytes = (bits + 7) // 8
        if (host := self._own(address, nbytes)) is None:
            word = self._checked(pointer)
            if (element := self._element(address, word, nbytes, align)) is not None:
                return Number.of(integer(element.GetValue(0))).resized(bits)
            host = self._reach(address, word, nbytes, align)
        return self._get(host, address, bits)

    def load_for_copy(self, address: Operand, pointer: Number, bits: int, align: int) -> Number:
        """A load from the UB whose value is only stored. It may be tiling data that was never set."""
        if not self.m.checks or bits > 64:
            return self.load(address, pointer, bits, align)

        def words(value: Number) -> list[IRValue]:
            return [value.word(), Number(value.shadow or "0", bits).word()]

        def with_shadow() -> list[IRValue]:
            host = self._reach(address, self._checked(pointer), (bits + 7) // 8, align)
            return words(self._get(host, address, bits))

        holds_unset = integer(self.m.core.holds_unset) != 0
        found = vec.branch(
            holds_unset, with_shadow, lambda: words(self.load(address, pointer, bits, align)), rare=True
        )
        value, shadow = (Number.of(each).resized(bits) for each in found)
        return value._replace(shadow=shadow.text)

    def _get(self, host: Bytes, address: Operand, bits: int) -> Number:
        shadow = emit(f"load i{bits}, ptr {_text(host + PRIVATE_BYTES)}, align 1") if self.m.checks else None
        return Number(emit(f"load i{bits}, ptr {_text(host)}, align 1"), bits, shadow, self.name_of(address))

    def _reach(self, address: Operand, word: Word, nbytes: int, align: int) -> Bytes:
        if nbytes > private.STAGING_BYTES:
            raise NotModelled(f"vreg does not model a scalar load of {nbytes} bytes at once")

        def slowly() -> list[IRValue]:
            return [integer(private.read(self.m.core, word, nbytes, align, self.m.site).address)]

        if not self.in_loop or address.type == "ubptr":
            return Bytes(*slowly())
        outside, host = self._private(word, nbytes, "size")
        return Bytes(*vec.branch(outside, slowly, lambda: [integer(host.address)], odds=16))

    def store(self, address: Operand, pointer: Number, value: Number, align: int) -> None:
        nbytes = (value.bits + 7) // 8
        value = value.resized(8 * nbytes)
        if host := self._own(address, nbytes):
            return self._put(host, value)
        word, m = self._checked(pointer), self.m
        if (element := self._in_vector_scope(address, word, nbytes)) is not None:
            require_defined(m, value, "is stored in the UB")
            return element.SetValue(0, value.word())

        def slowly() -> None:
            for index, piece in enumerate(value.pieces()):
                shadow = Number(piece.shadow or "0", piece.bits).word()
                private.write(m.core, word + 8 * index, piece.bits // 8, align, piece.word(), shadow, m.site)

        if not self.in_loop or address.type == "ubptr":
            return slowly()
        outside, target = self._private(word, nbytes, "writable")
        vec.branch(outside, slowly, lambda: self._put(target, value), odds=16)

    def _put(self, host: Bytes, value: Number) -> None:
        Verbatim(f"store i{value.bits} {value.text}, ptr {_text(host)}, align 1", has_result=False)
        if self.m.checks:
            shadow = _text(host + PRIVATE_BYTES)
            Verbatim(f"store i{value.bits} {value.shadow or 0}, ptr {shadow}, align 1", has_result=False)

    def move(self, target: Number, source: Number, nbytes: Number) -> None:
        """memcpy and memmove, which is also how clang copies structs and arrays."""
        require_defined(self.m, nbytes, "is used as a length")
        private.move(self.m.core, self._checked(target), self._checked(source), nbytes.word(), self.m.site)

    def fill(self, target: Number, byte: Number, nbytes: Number) -> None:
        require_defined(self.m, nbytes, "is used as a length")
        shadow = Number(byte.shadow or "0", 8).word()
        private.fill_bytes(
            self.m.core, self._checked(target), byte.word(), shadow, nbytes.word(), self.m.site
        )


def _text(host: Bytes) -> str:
    return host.pointer.get_reference()


def to_words(memory: Bytes, numbers: list[Number], checks: bool) -> None:
    """Routines pass their arguments and results in memory: each word, then its shadow."""
    for index, piece in enumerate(piece for each in numbers for piece in each.pieces()):
        vec.store((memory + 16 * index).pointer, piece.word())
        if checks:
            vec.store((memory + (16 * index + 8)).pointer, Number(piece.shadow or "0", piece.bits).word())


def from_words(memory: Bytes, widths: list[int], checks: bool) -> list[Number]:
    numbers, at = [], 0
    for bits in widths:
        pieces = []
        for _ in range(0, bits, 64):
            text, shadow = (f"load i64, ptr {_text(memory + (at + half))}" for half in (0, 8))
            pieces.append(Number(emit(text), 64, emit(shadow) if checks else None))
            at += 16
        numbers.append(joined(pieces, bits))
    return numbers


def room_for_words(widths: list[int]) -> int:
    return 16 * sum(-(-bits // 64) for bits in widths)
