"""How LLVM lays out types in memory on a 64-bit target, and the bytes of its constants."""

import re
import struct
from collections.abc import Callable, Sequence

from vreg.faults import NotModelled
from vreg.native.syntax import Operand, Operation, split, typed

SIZES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8, "ubptr": 8, "x86_fp80": 16, "fp128": 16}
SEQUENCE = re.compile(r"[\[<](\d+) x (.*)[\]>]")
NAMED = re.compile(r'%(?:(?:struct|class|union)\.[-\w.$]+|"(?:struct|class|union)\.[^"]*")')
NOTHING = ("zeroinitializer", "undef", "poison", "null", "false")


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


def is_integer(type_: str) -> bool:
    return type_[0] == "i"


class Layout:
    """The types of one module. A named struct is spelled `$7`, after its place in `names`."""

    def __init__(self, module: str) -> None:
        found = re.findall(rf"^({NAMED.pattern}) = type (.*)$", module, re.MULTILINE)
        self.names = [name for name, _ in found]
        self.short = {name: f"${number}" for number, name in enumerate(self.names)}
        self.bodies = {self.short[name]: body for name, body in found}
        self._fields: dict[str, list[tuple[int, str]]] = {}
        self._alignments: dict[str, int] = {}

    def shortened(self, text: str) -> str:
        return NAMED.sub(lambda name: self.short.get(name[0], name[0]), text)

    def name(self, type_: str) -> str:
        """What C++ calls a struct, or the items of an array of structs."""
        number = re.search(r"^(?:\[\d+ x )*\$(\d+)", type_)
        return self.names[int(number[1])] if number else ""

    def fields(self, type_: str) -> list[tuple[int, str]]:
        """A struct's fields with their offsets, and then its end."""
        if type_ not in self._fields:
            body = self._body(type_)
            packed, end, placed = body.startswith("<"), 0, []
            for each in split(body[1 + packed : -1 - packed]):
                start = end if packed else _round_up(end, self.alignment(each))
                placed.append((start, each))
                end = start + self.size(each)
            self._fields[type_] = [*placed, (end, "i8")]
        return self._fields[type_]

    def _body(self, type_: str) -> str:
        body = self.shortened(self.bodies[type_]) if type_ in self.bodies else type_
        return re.sub(r"ptr addrspace\(\d+\)", "ptr", body)

    def alignment(self, type_: str) -> int:
        if type_ not in self._alignments:
            body = self._body(type_)
            if body.startswith("["):
                self._alignments[type_] = self.alignment(self.part(body, 0)[1])
            elif body.startswith("{"):
                self._alignments[type_] = max(self.alignment(each) for _, each in self.fields(type_))
            else:
                self._alignments[type_] = 1 if body.startswith("<{") else self.size(body)
        return self._alignments[type_]

    def size(self, type_: str) -> int:
        if type_ in SIZES:
            return SIZES[type_]
        if is_integer(type_):
            return 1 << ((int(type_[1:]) - 1) // 8).bit_length()
        if sequence := SEQUENCE.fullmatch(type_):
            return int(sequence[1]) * self.size(sequence[2])
        if type_.endswith(("}", "}>")) or type_ in self.bodies:
            return _round_up(self.fields(type_)[-1][0], self.alignment(type_))
        raise NotModelled(f"vreg does not model the type that LLVM calls {type_}")

    def bits(self, type_: str) -> int:
        """The width of the integer that holds a value of any type, laid out as in memory."""
        return int(type_[1:]) if is_integer(type_) else 8 * self.size(type_)

    def part(self, type_: str, index: int) -> tuple[int, str]:
        """The offset and the type of an item or a field."""
        if sequence := SEQUENCE.fullmatch(type_):
            return index * self.size(sequence[2]), sequence[2]
        return self.fields(type_)[index]

    def nested_part(self, type_: str, indices: Sequence[Operand]) -> tuple[int, str]:
        offset = 0
        for index in indices:
            start, type_ = self.part(type_, int(index.text))
            offset += start
        return offset, type_

    def steps(self, step: Operation) -> tuple[int, list[tuple[Operand, int]]]:
        """A getelementptr's constant bytes, and each variable index with its stride."""
        type_, constant, variable = f"[0 x {step.detail}]", 0, []
        for index in step.operands[1:]:
            is_constant = index.text.lstrip("-").isdigit()
            offset, type_ = self.part(type_, int(index.text) if is_constant else 1)
            if is_constant:
                constant += offset
            else:
                variable.append((index, offset))
        return constant, variable

    def encode(self, constant: Operand, address_of: Callable[[str], int]) -> bytes:
        """`address_of` gives the number for a global's name or a constant expression."""
        type_, text = constant
        nbytes = self.size(type_)
        if text in NOTHING:
            return bytes(nbytes)
        if text.startswith('c"'):
            escapes = re.compile(rb"\\(?:\\|(\w\w))")
            return escapes.sub(lambda m: bytes.fromhex(m[1].decode()) if m[1] else b"\\", text[2:-1].encode())
        if text.startswith("splat ("):
            item = self.encode(typed(text[7:-1]), address_of)
            return item * (nbytes // len(item))
        if text[0] in "[<{":
            depth, data = 1 + text.startswith("<{"), bytearray(nbytes)
            for i, part in enumerate(split(text[depth:-depth])):
                start, item = self.part(type_, i)[0], self.encode(typed(part), address_of)
                data[start : start + len(item)] = item
            return bytes(data)
        if text[0] == "@" or text.endswith(")"):
            whole = address_of(text)
        elif type_ in ("float", "double"):
            return _float_bytes(type_, text)
        else:
            whole = 1 if text == "true" else int(text[3:], 16) if text.startswith("0x") else int(text)
        return (whole % 256**nbytes).to_bytes(nbytes, "little")


def _float_bytes(type_: str, text: str) -> bytes:
    """LLVM writes a float as the double of the same value."""
    double = int(text, 16).to_bytes(8, "little") if "x" in text else struct.pack("<d", float(text))
    bits = int.from_bytes(double, "little")
    if type_ == "double":
        return double
    if bits >> 52 & 0x7FF == 0x7FF:  # a conversion would make a signalling NaN quiet
        return struct.pack("<I", bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7FFFFF)
    return struct.pack("<f", *struct.unpack("<d", double))
