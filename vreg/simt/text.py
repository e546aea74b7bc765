"""Writing a warp's function as LLVM text, with values that are uniform or have a lane for each thread."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from vreg.faults import NotModelled
from vreg.native.functions import symbol
from vreg.native.structs import ctype
from vreg.state.simt import LANES, Threads

NUMBERS = f"<{', '.join(f'i32 {lane}' for lane in range(LANES))}>"
LITERAL = re.compile(r"-?\d[\w.+-]*|true|false")
BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8}


class Value(NamedTuple):
    """`type` is that of one lane. Varying bools are the bits of an i32, as LLVM handles wide ones badly."""

    text: str
    type: str
    varies: bool = False

    @property
    def held(self) -> str:
        return self.type if not self.varies else "i32" if self.type == "i1" else lanes_of(self.type)

    def __str__(self) -> str:
        return f"{self.held} {self.text}"


def lanes_of(type_: str) -> str:
    if type_[0] in "<[{":
        raise NotModelled(f"vreg does not model a value of LLVM's type {type_} in a SIMT function")
    return f"<{LANES} x {type_}>"


def size_of(type_: str) -> int:
    return BYTES.get(type_) or 1 << ((int(type_[1:]) - 1) // 8).bit_length()


class Text:
    """`mask` has a bit for each active lane, and is never 0. `%simt` points to the launch's `Threads`."""

    def __init__(self) -> None:
        self.allocas: dict[str, str] = {}
        self.lines: list[str] = []
        self.natives: dict[str, int] = {}  # the number of parameters of each that is called
        self.helpers: dict[str, str] = {}
        self.remembered: list[str] = []  # the slots that hold a view: see `vreg.simt.runs`
        self.in_loop = self.reads_flaws = False
        self.mask = "-1"
        self._numbers = itertools.count()

    def name(self) -> str:
        return f"%w{next(self._numbers)}"

    def do(self, text: str) -> None:
        self.lines.append(text)

    def let(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def start(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")

    def go(self, label: str) -> str:
        self.do(f"br label {label}")
        self.start(label)
        return label

    @contextmanager
    def when(self, condition: str, is_rare: bool = False) -> Iterator[None]:
        inside, after = self.name(), self.name()
        if is_rare:
            condition = self.let(f"call i1 @llvm.expect(i1 {condition}, i1 false)")
        self.do(f"br i1 {condition}, label {inside}, label {after}")
        self.start(inside)
        yield
        if not self.lines[-1].startswith(("unreachable", "br ")):
            self.do(f"br label {after}")
        self.start(after)

    def slot(self, type_: str) -> str:
        self.allocas[name := self.name()] = type_
        return name

    def field(self, name: str) -> str:
        return self.let(f"getelementptr i8, ptr %simt, i64 {getattr(ctype(Threads), name).offset}")

    def native(self, function: Callable[..., object], *words: object) -> str:
        """Call a `@native` function of the core and `words`."""
        self.natives[symbol(function)] = len(words) + 1
        return self.let(f"call i64 @{symbol(function)}({', '.join(f'i64 {x}' for x in ('%core', *words))})")

    def mask_word(self) -> str:
        return self.let(f"zext i32 {self.mask} to i64")

    def any(self, mask: str) -> str:
        return self.let(f"icmp ne i32 {mask}, 0")

    def bools(self, mask: str) -> str:
        return self.let(f"bitcast i32 {mask} to {lanes_of('i1')}")

    def wide(self, value: Value) -> str:
        """As an LLVM vector, with its type."""
        type_ = lanes_of(value.type)
        if value.varies:
            return f"{type_} {self.bools(value.text) if value.type == 'i1' else value.text}"
        if LITERAL.fullmatch(value.text):
            return f"{type_} splat ({value})"
        one = self.let(f"insertelement {type_} poison, {value}, i32 0")
        return f"{type_} " + self.let(
            f"shufflevector {type_} {one}, {type_} poison, {lanes_of('i32')} zeroinitializer"
        )

    def varying(self, vector: str, type_: str) -> Value:
        """The inverse of `wide`. An inactive lane may be poison, which must not spread to a whole mask."""
        if type_ == "i1":
            bools = lanes_of("i1")
            vector = self.let(f"bitcast {bools} {self.let(f'freeze {bools} {vector}')} to i32")
        return Value(vector, type_, True)

    def spread(self, value: Value) -> Value:
        if value.varies:
            return value
        if value.type == "i1":
            return Value(self.let(f"sext {value} to i32"), "i1", True)
        return Value(self.wide(value).partition("> ")[2], value.type, True)

    def lane(self, value: Value, lane: str) -> Value:
        if not value.varies:
            return value
        return Value(self.let(f"extractelement {self.wide(value)}, i32 {lane}"), value.type)

    def first_lane(self, mask: str) -> str:
        return self.let(f"call i32 @llvm.cttz(i32 {mask}, i1 true)")

    def blend(self, mask: str, new: Value, old: Value) -> Value:
        """`new` in the lanes of `mask`."""
        if not old.varies:
            return old._replace(text=self.let(f"select i1 {self.any(mask)}, {new}, {old}"))
        if old.type == "i1":
            changed = self.let(f"and i32 {mask}, {self.let(f'xor {old}, {self.spread(new).text}')}")
            return old._replace(text=self.let(f"xor {old}, {changed}"))
        chosen = f"select {lanes_of('i1')} {self.bools(mask)}, {self.wide(new)}, {old}"
        return old._replace(text=self.let(chosen))

    def each_lane(self, callee: str, type_: str, arguments: list[Value]) -> Value:
        """Call a scalar function for the active lanes, the lowest first."""
        slots, result, left = [], self.slot(lanes_of(type_)), self.slot("i32")
        for each in arguments:
            slots.append(self.slot(lanes_of(each.type)) if each.varies else "")
            if each.varies:
                self.do(f"store {self.wide(each)}, ptr {slots[-1]}")
        self.do(f"store i32 {self.mask}, ptr {left}")
        head, after = self.go(self.name()), self.name()
        lane = self.first_lane(mask := self.let(f"load i32, ptr {left}"))

        def item(slot: str, type_: str) -> str:
            return self.let(f"getelementptr {type_}, ptr {slot}, i32 {lane}")

        passed = [
            Value(self.let(f"load {each.type}, ptr {item(slot, each.type)}"), each.type) if slot else each
            for each, slot in zip(arguments, slots, strict=True)
        ]
        returned = self.let(f"call {type_} {callee}({', '.join(map(str, passed))})")
        self.do(f"store {type_} {returned}, ptr {item(result, type_)}")
        rest = self.let(f"and i32 {mask}, {self.let(f'add i32 {mask}, -1')}")
        self.do(f"store i32 {rest}, ptr {left}")
        self.do(f"br i1 {self.any(rest)}, label {head}, label {after}")
        self.start(after)
        return Value(self.let(f"load {lanes_of(type_)}, ptr {result}"), type_, True)
