"""A C++ value while it is translated: its bits as one integer, and which of them are undefined.

Every type is held so, floats, pointers and small structs included, and the IR is written as text.
"""

from typing import Any, NamedTuple

from llvmlite import ir

from vreg.dtypes import BOOL, I64, DType, unsigned
from vreg.native import vec
from vreg.native.vec import IRValue, Text

MAX_ORIGINS = 3
Word = Any  # an int64 IRValue, which the signatures of `@native` functions call `int`


class Verbatim(ir.Instruction):
    """An instruction as text, which can be completed later."""

    def __init__(self, text: str, has_result: bool = True) -> None:
        b = vec.builder()
        super().__init__(b.block, ir.IntType(1) if has_result else ir.VoidType(), "", [])
        self.text = text
        b._insert(self)

    def descr(self, buffer: list[str]) -> None:
        buffer.append(f"{self.text}\n")


def emit(text: str) -> str:
    return Verbatim(text).get_reference()


def text_of(value: IRValue) -> str:
    return value.ir.get_reference()


def value_of(text: str, dtype: DType) -> IRValue:
    return IRValue(Text(vec.llvm_type(dtype), text), dtype)


def resized(text: str, old: int, new: int, extend: str = "zext") -> str:
    return text if old == new else emit(f"{extend if old < new else 'trunc'} i{old} {text} to i{new}")


class Number(NamedTuple):
    """`shadow` has a 1 for each undefined bit. It is None where no bit can be."""

    text: str
    bits: int
    shadow: str | None = None
    origins: tuple[str, ...] = ()  # the variables that an undefined bit may come from

    @classmethod
    def of(cls, value: IRValue) -> "Number":
        bits = 1 if value.dtype == BOOL else 8 * value.dtype.itemsize
        return cls(text_of(value.view(unsigned(bits // 8)) if value.dtype.kind == "f" else value), bits)

    @property
    def constant(self) -> int | None:
        """Without a sign."""
        return int(self.text) % (1 << self.bits) if self.text.lstrip("-").isdigit() else None

    @property
    def value(self) -> IRValue:
        """As a bool or an unsigned integer, which its width must allow."""
        return value_of(self.text, BOOL if self.bits == 1 else unsigned(self.bits // 8))

    def word(self, extend: str = "zext") -> Word:
        return value_of(resized(self.text, self.bits, 64, extend), I64)

    def resized(self, bits: int, extend: str = "zext") -> "Number":
        shadow = self.shadow and resized(self.shadow, self.bits, bits, extend)
        return Number(resized(self.text, self.bits, bits, extend), bits, shadow, self.origins)

    def shifted(self, opcode: str, count: int | str) -> "Number":
        if not count:
            return self
        text, shadow = (
            each and emit(f"{opcode} i{self.bits} {each}, {count}") for each in (self.text, self.shadow)
        )
        return Number(str(text), self.bits, shadow, self.origins)

    def piece(self, start: int, bits: int) -> "Number":
        return self.shifted("lshr", start).resized(bits)

    def with_piece(self, start: int, piece: "Number") -> "Number":
        moved, kept = piece.resized(self.bits).shifted("shl", start), ~((1 << piece.bits) - 1 << start)

        def merge(old: str, new: str) -> str:
            return emit(
                f"or i{self.bits} {emit(f'and i{self.bits} {old}, {kept % (1 << self.bits)}')}, {new}"
            )

        shadow = (self.shadow or moved.shadow) and merge(self.shadow or "0", moved.shadow or "0")
        return Number(merge(self.text, moved.text), self.bits, shadow, origins_of(self, piece))

    def pieces(self) -> list["Number"]:
        """In words, the lowest first."""
        return [self.piece(start, min(self.bits - start, 64)) for start in range(0, self.bits, 64)]

    def is_undefined(self) -> str | None:
        """An i1 that says whether any bit is."""
        return (
            self.shadow if self.bits == 1 else self.shadow and emit(f"icmp ne i{self.bits} {self.shadow}, 0")
        )


def joined(pieces: list[Number], bits: int) -> Number:
    """The inverse of `Number.pieces`."""
    whole = pieces[0].resized(bits)
    for index, piece in enumerate(pieces[1:], 1):
        whole = whole.with_piece(64 * index, piece.resized(min(bits - 64 * index, 64)))
    return whole


def origins_of(*numbers: Number) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in numbers for name in each.origins))[:MAX_ORIGINS]


def either(bits: int, *shadows: str | None) -> str | None:
    union = None
    for each in filter(None, dict.fromkeys(shadows)):
        union = emit(f"or i{bits} {union}, {each}") if union else each
    return union


def any_undefined(*numbers: Number) -> str | None:
    if len({each.bits for each in numbers}) == 1:
        return (
            numbers[0]._replace(shadow=either(numbers[0].bits, *(x.shadow for x in numbers))).is_undefined()
        )
    return either(1, *(each.is_undefined() for each in numbers))


def spoiled(result: Number, *operands: Number) -> Number:
    """`result`, with every bit undefined if any bit of an operand is."""
    flag = any_undefined(*operands)
    if flag is None:
        return result
    shadow = either(result.bits, result.shadow, resized(flag, 1, result.bits, "sext"))
    return result._replace(shadow=shadow, origins=origins_of(result, *operands))
