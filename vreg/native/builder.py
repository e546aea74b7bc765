"""llvmlite's IR builder, with quicker forms of the common instructions.

llvmlite checks each instruction's types, finds it a unique name, and prints it through several layers. Here
an instruction is given the pattern of its line when it is made, and LLVM's parser checks the types.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from llvmlite import ir

BIT, VOID, LABEL, POINTER = ir.IntType(1), ir.VoidType(), ir.LabelType(), ir.PointerType()
PREDICATES = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

_numbers = itertools.count()


class Instruction(ir.Instruction):
    """`text` follows the `=`. It has a `%s` for the name of each of the `operands`."""

    def __init__(self, b: ir.IRBuilder, type_: ir.Type, opname: str, operands: Sequence[ir.Value], text: str):
        self.parent, self.type, self.opname = b._block, type_, opname
        self.operands, self.text = list(operands), text
        self.reference = "" if type_ is VOID else f"%v{next(_numbers)}"
        b._block.instructions.insert(b._anchor, self)
        b._anchor += 1

    def get_reference(self) -> str:
        return self.reference

    def __str__(self) -> str:
        names = tuple([each.get_reference() for each in self.operands])
        text = self.text % names if names else self.text
        return f"{self.reference} = {text}" if self.reference else text


class Call(Instruction):
    callee: ir.Function


class Phi(Instruction):
    incomings: list[tuple[ir.Value, ir.Block]]

    def add_incoming(self, value: ir.Value, block: ir.Block) -> None:
        self.incomings.append((value, block))

    def __str__(self) -> str:
        pairs = (f"[{value.get_reference()}, {block.get_reference()}]" for value, block in self.incomings)
        return f"{self.reference} = phi {self.type} {', '.join(pairs)}"


class Jump(Instruction):
    def set_weights(self, weights: Sequence[int]) -> None:
        self.text += f', !prof !{{!"branch_weights", {", ".join(f"i32 {each}" for each in weights)}}}'


class Block(ir.Block):
    def __init__(self, function: ir.Function, name: str) -> None:
        self.parent, self.type, self.scope, self._name = function, LABEL, function.scope, name
        self.instructions: list[ir.Instruction] = []
        self.terminator: ir.Instruction | None = None

    def get_reference(self) -> str:
        return f"%{self._name}"

    def descr(self, buf: list[str]) -> None:
        buf.append("\n".join([f"{self._name}:", *map(str, self.instructions), ""]))


def _typed(value: ir.Value) -> str:
    return f"{value.type} %s"


def _binary(opname: str) -> Callable[..., ir.Value]:
    def emit(
        b: ir.IRBuilder, x: ir.Value, y: ir.Value, name: str = "", flags: Sequence[str] = ()
    ) -> ir.Value:
        text = f"{opname} {' '.join(flags)} {x.type} %s, %s"
        return Instruction(b, x.type, opname, (x, y), text)

    return emit


def _cast(opname: str) -> Callable[..., ir.Value]:
    def emit(b: ir.IRBuilder, x: ir.Value, type_: ir.Type, name: str = "") -> ir.Value:
        if x.type is type_ or (old := str(x.type)) == (new := str(type_)):
            return x
        return Instruction(b, type_, opname, (x,), f"{opname} {old} %s to {new}")

    return emit


def _comparison(prefix: str) -> Callable[..., ir.Value]:
    def emit(b: ir.IRBuilder, symbol: str, x: ir.Value, y: ir.Value, name: str = "") -> ir.Value:
        predicate = PREDICATES[symbol] if symbol in ("==", "!=") else prefix + PREDICATES[symbol]
        type_ = ir.VectorType(BIT, x.type.count) if isinstance(x.type, ir.VectorType) else BIT
        return Instruction(b, type_, "icmp", (x, y), f"icmp {predicate} {x.type} %s, %s")

    return emit


class Builder(ir.IRBuilder):
    @classmethod
    def starting(cls, function: ir.Function) -> Builder:
        """At a new first block of `function`."""
        function.blocks.insert(0, Block(function, f"start{len(function.blocks)}"))
        return cls(function.blocks[0])

    add, sub, mul, and_, or_, xor = map(_binary, ("add", "sub", "mul", "and", "or", "xor"))
    shl, lshr, ashr, fadd, fsub, fmul = map(_binary, ("shl", "lshr", "ashr", "fadd", "fsub", "fmul"))
    bitcast, trunc, zext, sext = map(_cast, ("bitcast", "trunc", "zext", "sext"))
    inttoptr, ptrtoint = map(_cast, ("inttoptr", "ptrtoint"))
    icmp_signed, icmp_unsigned = map(_comparison, "su")

    def append_basic_block(self, name: str = "") -> ir.Block:
        function = self._block.parent
        function.blocks.append(Block(function, f"b{next(_numbers)}"))
        return function.blocks[-1]

    def _listing(self, type_: ir.Type, opname: str, *operands: ir.Value) -> ir.Value:
        return Instruction(self, type_, opname, operands, f"{opname} {', '.join(map(_typed, operands))}")

    def select(self, condition: ir.Value, yes: ir.Value, no: ir.Value) -> ir.Value:
        return self._listing(yes.type, "select", condition, yes, no)

    def extract_element(self, vector: ir.Value, index: ir.Value) -> ir.Value:
        return self._listing(vector.type.element, "extractelement", vector, index)

    def insert_element(self, vector: ir.Value, value: ir.Value, index: ir.Value) -> ir.Value:
        return self._listing(vector.type, "insertelement", vector, value, index)

    def shuffle_vector(self, first: ir.Value, second: ir.Value, order: ir.Value) -> ir.Value:
        type_ = ir.VectorType(first.type.element, order.type.count)
        return self._listing(type_, "shufflevector", first, second, order)

    def call(self, callee: ir.Value, arguments: Sequence[ir.Value], **details: object) -> ir.Value:
        if (
            details
            or not isinstance(callee, ir.Function)
            or callee.calling_convention
            or callee.ftype.var_arg
        ):
            return super().call(callee, arguments, **details)
        returns = VOID if isinstance(callee.ftype.return_type, ir.VoidType) else callee.ftype.return_type
        text = f"call {returns} %s({', '.join(map(_typed, arguments))})"
        made = Call(self, returns, "call", (callee, *arguments), text)
        made.callee = callee
        return made

    def phi(self, type_: ir.Type) -> Phi:
        made = Phi(self, type_, "phi", (), "")
        made.incomings = []
        return made

    def _jump(self, *operands: ir.Value) -> Jump:
        assert self._block.terminator is None
        self._block.terminator = Jump(self, VOID, "br", operands, f"br {', '.join(map(_typed, operands))}")
        return self._block.terminator

    branch = cbranch = _jump
