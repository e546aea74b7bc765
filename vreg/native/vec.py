"""Typed LLVM scalars and vectors with NumPy-like operators.

Every operation emits IR at the current builder (`with building(b)`). Nothing is promoted: both
operands have one dtype, a Python number takes the other operand's, and a scalar is broadcast.
Integers wrap. Shifts by the width or more, division by zero and out-of-range float-to-integer
conversions are LLVM poison, so define those cases before asking for them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Union

import numpy as np
from llvmlite import ir

from vreg.dtypes import BOOL, F32, F64, I32, I64, DType, unsigned
from vreg.native import engine
from vreg.native.builder import POINTER as POINTER
from vreg.native.builder import VOID, Instruction
from vreg.native.lock import allow_interrupt

Operand = Union["IRValue", int, float]

_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def builder() -> ir.IRBuilder:
    allow_interrupt()  # all that emits IR comes through here, so Ctrl-C is never kept waiting
    return _builder.get()


@contextmanager
def building(b: ir.IRBuilder) -> Iterator[None]:
    token = _builder.set(b)
    try:
        yield
    finally:
        _builder.reset(token)


@functools.cache
def llvm_type(dtype: DType, n: int | None = None) -> ir.Type:
    if n is not None:
        return ir.VectorType(llvm_type(dtype), n)
    if dtype == F32:
        return ir.FloatType()
    if dtype == F64:
        return ir.DoubleType()
    return ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)


def _pair(x: IRValue, y: Operand) -> Sequence[IRValue]:
    """`match`, with its two common cases first."""
    if type(y) is int:
        return x, IRValue(_integer(y, x.dtype, x.n), x.dtype, x.n)
    return (x, y) if isinstance(y, IRValue) and x.dtype is y.dtype and x.n == y.n else match(x, y)


def _operator(signed: str, unsigned: str, floating: str = "") -> tuple[Callable[..., IRValue], ...]:
    opcodes = {"i": signed, "f": floating}

    def forward(x: IRValue, y: Operand) -> IRValue:
        x, y = _pair(x, y)
        opcode = opcodes.get(x.dtype.kind, unsigned)
        if not opcode:
            raise TypeError(f"{signed or floating} does not take {x.dtype}")
        return IRValue(getattr(builder(), opcode)(x.ir, y.ir), x.dtype, x.n)

    return forward, lambda x, y: forward(*match(y, x))


def _comparison(symbol: str) -> Callable[[IRValue, Any], IRValue]:
    methods = {"i": "icmp_signed", "f": "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"}

    def compare(x: IRValue, y: Any) -> IRValue:
        x, y = _pair(x, y)
        emit = getattr(builder(), methods.get(x.dtype.kind, "icmp_unsigned"))
        return IRValue(emit(symbol, x.ir, y.ir), BOOL, x.n)

    return compare


class IRValue:
    """A run-time value: `n` lanes of an integer, float32, float64 or bool dtype; a scalar if `n` is None."""

    __slots__ = ("dtype", "ir", "n")
    __array_ufunc__ = None

    def __init__(self, value: ir.Value, dtype: DType, n: int | None = None) -> None:
        self.ir, self.dtype, self.n = value, dtype, n

    __add__, __radd__ = _operator("add", "add", "fadd")
    __sub__, __rsub__ = _operator("sub", "sub", "fsub")
    __mul__, __rmul__ = _operator("mul", "mul", "fmul")
    __truediv__, __rtruediv__ = _operator("", "", "fdiv")
    __and__, __rand__ = _operator("and_", "and_")
    __or__, __ror__ = _operator("or_", "or_")
    __xor__, __rxor__ = _operator("xor", "xor")
    __lshift__, __rlshift__ = _operator("shl", "shl")
    __rshift__, __rrshift__ = _operator("ashr", "lshr")
    quotient = _operator("sdiv", "udiv")[0]  # toward zero, as in C
    remainder = _operator("srem", "urem", "frem")[0]
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError("a run-time value has no truth value while compiling; use where()")

    def __repr__(self) -> str:
        return self.dtype.name if self.n is None else f"{self.n} x {self.dtype.name}"

    def __neg__(self) -> IRValue:
        return IRValue(builder().fneg(self.ir), self.dtype, self.n) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> IRValue:
        return self ^ -1

    def __abs__(self) -> IRValue:
        return call("fabs", self) if self.dtype.kind == "f" else where(self < 0, -self, self)

    def __getitem__(self, index: int | slice | IRValue) -> IRValue:
        """One lane as a scalar, or a slice of lanes."""
        if isinstance(index, slice):
            return self.take(range(self.n or 1)[index])
        return IRValue(builder().extract_element(self.ir, match(index, dtype=I32)[0].ir), self.dtype)

    def like(self, value: Operand) -> IRValue:
        """`value` in this one's dtype and lane count."""
        return match(self, value)[1]

    def view(self, dtype: DType, scalar: bool = False) -> IRValue:
        """The same bits as lanes of `dtype`; as one scalar if this is one, or if `scalar`."""
        bits = (self.n or 1) * (1 if self.dtype == BOOL else 8 * self.dtype.itemsize)
        count = bits // (1 if dtype == BOOL else 8 * dtype.itemsize)
        n = None if count == 1 and (scalar or self.n is None) else count
        return IRValue(builder().bitcast(self.ir, llvm_type(dtype, n)), dtype, n)

    def astype(self, dtype: DType) -> IRValue:
        """Each lane converted as in C."""
        old, new = self.dtype, dtype
        if old is new:
            return IRValue(self.ir, new, self.n)
        if new == BOOL and old != BOOL:
            return self != 0
        if old.kind == "f" and new.kind == "f":
            opcode = "fpext" if new.itemsize > old.itemsize else "fptrunc"
        elif old.kind == "f":
            opcode = "fptosi" if new.kind == "i" else "fptoui"
        elif new.kind == "f":
            opcode = "sitofp" if old.kind == "i" else "uitofp"
        elif old != BOOL and new.itemsize < old.itemsize:
            opcode = "trunc"
        else:
            opcode = "sext" if old.kind == "i" else "zext"
        return IRValue(getattr(builder(), opcode)(self.ir, llvm_type(new, self.n)), new, self.n)

    def splat(self, n: int) -> IRValue:
        """A scalar in each of `n` lanes."""
        empty = ir.Constant(llvm_type(self.dtype, 1), ir.Undefined)
        return IRValue(builder().insert_element(empty, self.ir, const(0, I32).ir), self.dtype, 1).take(
            [0] * n
        )

    def take(self, indices: Iterable[int], other: IRValue | None = None) -> IRValue:
        """The lanes at constant `indices`. Index `n` and up is in `other`, by default all zeros."""
        order = tuple(map(int, indices))
        second = self.like(0) if other is None else other
        return IRValue(builder().shuffle_vector(self.ir, second.ir, _shuffle(order)), self.dtype, len(order))

    def insert(self, index: int | IRValue, value: Operand) -> IRValue:
        """These lanes with one replaced."""
        lane, position = match(value, dtype=self.dtype)[0], match(index, dtype=I32)[0]
        return IRValue(builder().insert_element(self.ir, lane.ir, position.ir), self.dtype, self.n)

    def reduce(self, operation: str) -> IRValue:
        """All integer lanes folded by an `llvm.vector.reduce` operation: "or", "add", "umax", ..."""
        return IRValue(
            intrinsic(f"vector.reduce.{operation}", llvm_type(self.dtype), [self.ir], 1), self.dtype
        )

    def any(self) -> IRValue:
        bits = 8 * self.dtype.itemsize * (self.n or 1)
        if self.dtype == BOOL:
            return self.reduce("or")
        if bits > 256 and self.n:
            return (self[: self.n // 2] | self[self.n // 2 :]).any()
        if bits == 256 and engine.has_feature("avx"):  # LLVM does not always find this instruction
            words = self.view(I64).ir
            return IRValue(intrinsic("x86.avx.ptestz.256", llvm_type(I32), [words, words]), I32) == 0
        whole = builder().bitcast(self.ir, ir.IntType(bits))
        return IRValue(builder().icmp_unsigned("!=", whole, whole.type(0)), BOOL)


class Text(ir.Value):
    """An operand given as IR text, which is far quicker to build than an `ir.Constant`."""

    def __init__(self, type_: ir.Type, text: str) -> None:
        self.type, self.text = type_, text

    def get_reference(self) -> str:
        return self.text

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


@functools.cache
def _shuffle(order: tuple[int, ...]) -> ir.Constant:
    return ir.Constant(llvm_type(I32, len(order)), order)


def _literal(value: Any, dtype: DType) -> str:
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return f"0x{np.float64(dtype.type(value)).view(np.uint64):016X}"
    return str(int(value) & (1 if dtype == BOOL else (1 << 8 * dtype.itemsize) - 1))


def _uniform(value: Any, dtype: DType, n: int | None) -> Text:
    text = _literal(value, dtype)
    return Text(llvm_type(dtype, n), text if n is None else f"splat ({llvm_type(dtype)} {text})")


_integer = functools.lru_cache(maxsize=4096)(_uniform)


def const(value: Any, dtype: DType, n: int | None = None) -> IRValue:
    """A constant: a scalar, a number in each of `n` lanes, or a sequence with one number a lane."""
    if type(value) is int:
        return IRValue(_integer(value, dtype, n), dtype, n)
    if not isinstance(value, Sequence | np.ndarray):
        return IRValue(_uniform(value, dtype, n), dtype, n)
    lane, n = str(llvm_type(dtype)), len(value)
    text = f"<{', '.join([f'{lane} {_literal(each, dtype)}' for each in value])}>"
    return IRValue(Text(llvm_type(dtype, n), text), dtype, n)


def match(*operands: Operand, dtype: DType = I64, n: int | None = None) -> list[IRValue]:
    """The operands with one dtype and lane count. The keywords apply if no operand gives them."""
    vecs = [x for x in operands if isinstance(x, IRValue)]
    if vecs:
        dtype, n = vecs[0].dtype, next((x.n for x in vecs if x.n), n)
    if any(x.dtype != dtype or x.n not in (None, n) for x in vecs):
        raise TypeError(f"operands differ: {vecs}")
    return [
        const(x, dtype, n) if not isinstance(x, IRValue) else x if x.n == n or not n else x.splat(n)
        for x in operands
    ]


def where(condition: IRValue, yes: Operand, no: Operand) -> IRValue:
    yes, no = match(yes, no, n=condition.n)
    return IRValue(builder().select(condition.ir, yes.ir, no.ir), yes.dtype, yes.n)


def concat(*parts: IRValue) -> IRValue:
    """A power of two of equally long vectors, end to end."""
    if len(parts) == 1:
        return parts[0]
    low, high = concat(*parts[: len(parts) // 2]), concat(*parts[len(parts) // 2 :])
    return low.take(range(2 * (low.n or 1)), high)


def declare(symbol: str, returns: ir.Type, parameters: Sequence[ir.Type]) -> ir.Function:
    module = builder().module
    return module.globals.get(symbol) or ir.Function(module, ir.FunctionType(returns, parameters), symbol)


def intrinsic(name: str, returns: ir.Type, arguments: Sequence[ir.Value], overloaded: int = 0) -> ir.Value:
    """A call of `llvm.<name>`, which is overloaded on the types of its first `overloaded` arguments."""
    types = [each.type for each in arguments]
    suffixes = [
        f"v{t.count}{t.element.intrinsic_name}" if isinstance(t, ir.VectorType) else t.intrinsic_name
        for t in types[:overloaded]
    ]
    return builder().call(declare(".".join(["llvm", name, *suffixes]), returns, types), arguments)


def call(name: str, *operands: Operand) -> IRValue:
    """A lanewise `llvm.<name>` whose operands and result share a type: "fma", "sqrt", "sadd.sat", ..."""
    x, *rest = match(*operands)
    return IRValue(intrinsic(name, x.ir.type, [each.ir for each in (x, *rest)], 1), x.dtype, x.n)


def count_zeros(x: IRValue, leading: bool) -> IRValue:
    """Zero bits at the top or the bottom of each lane; the width for a zero lane."""
    result = intrinsic("ctlz" if leading else "cttz", x.ir.type, [x.ir, const(0, BOOL).ir], 1)
    return IRValue(result, x.dtype, x.n)


def minimum(x: Operand, y: Operand) -> IRValue:
    """The smaller; `y` if either is NaN."""
    x, y = match(x, y)
    return where(x < y, x, y)


def maximum(x: Operand, y: Operand) -> IRValue:
    """The larger; `y` if either is NaN."""
    x, y = match(x, y)
    return where(x > y, x, y)


def opaque(x: IRValue) -> IRValue:
    """`x`, hidden from LLVM's rewriting at no cost.

    Left to itself LLVM narrows all-ones lanes back to wide `i1` vectors, which it scalarises
    wherever they cross a basic block.
    """
    return call("arithmetic.fence", x.view(F32)).view(x.dtype)


def offset(address: ir.Value, nbytes: Operand) -> ir.Value:
    """`address + nbytes`."""
    step = (nbytes.astype(I64) if isinstance(nbytes, IRValue) else const(nbytes, I64)).ir
    text = "getelementptr i8, ptr %s, i64 %s"
    return Instruction(builder(), POINTER, "getelementptr", (address, step), text)


def load(address: ir.Value, dtype: DType, n: int | None = None) -> IRValue:
    """A load from an address of any alignment. Bools are bytes in memory."""
    stored = unsigned(1) if dtype == BOOL else dtype
    type_ = llvm_type(stored, n)
    text = f"load {type_}, ptr %s, align 1"
    return IRValue(Instruction(builder(), type_, "load", (address,), text), stored, n).astype(dtype)


def store(address: ir.Value, value: IRValue) -> None:
    """A store to an address of any alignment."""
    stored = (value.astype(unsigned(1)) if value.dtype == BOOL else value).ir
    text = f"store {stored.type} %s, ptr %s, align 1"
    Instruction(builder(), VOID, "store", (stored, address), text)


def scratch(nbytes: int) -> ir.Value:
    """Stack memory that lasts for the whole function."""
    entry = ir.IRBuilder()
    entry.position_at_start(builder().function.entry_basic_block)
    slot = Instruction(entry, POINTER, "alloca", (), f"alloca [{nbytes} x i8], align 32")
    if builder().block is entry.block:
        builder().position_at_end(entry.block)
    return slot


def scratch_address(nbytes: int) -> IRValue:
    """The same as a number, which any block of the function may use."""
    slot, entry = scratch(nbytes), type(builder())()
    entry.position_after(slot)
    address = entry.ptrtoint(slot, llvm_type(I64))
    if builder().block is entry.block:
        builder().position_at_end(entry.block)
    return IRValue(address, I64)


def table(values: np.ndarray) -> ir.Value:
    """The address of a constant array."""
    module, data = builder().module, values.tobytes()
    tables = vars(module).setdefault("tables", {})
    if data not in tables:
        array = ir.Constant(ir.ArrayType(ir.IntType(8), len(data)), bytearray(data))
        tables[data] = variable = ir.GlobalVariable(module, array.type, f"table.{len(tables)}")
        variable.initializer, variable.global_constant, variable.linkage = array, True, "private"
        variable.align, variable.type = 32, POINTER
    return tables[data]


def branch(
    condition: IRValue | Iterable[IRValue],
    yes: Callable[[], Sequence[IRValue] | None],
    no: Callable[[], Sequence[IRValue] | None] = tuple,
    rare: bool = False,
    odds: int = 1,
) -> list[IRValue]:
    """Run one of two emitters, by a scalar condition, and join the values that they return.

    Given several conditions, it tests each in turn until one holds. A generator emits each on its turn.
    `odds` are those against a condition that is unlikely but not `rare`.
    """
    b = builder()
    taken = b.append_basic_block()
    for each in [condition] if isinstance(condition, IRValue) else condition:
        following = b.append_basic_block()
        jump = b.cbranch(each.ir, taken, following)
        if rare or odds > 1:
            jump.set_weights([1, 2000 if rare else odds])
        b.position_at_end(following)
    arms, end, results = [taken, b.block], b.append_basic_block(), []
    for block, emit in zip(arms, (yes, no), strict=True):
        b.position_at_end(block)
        values = emit() or ()
        if not b.block.is_terminated:
            results.append((b.block, values))
            b.branch(end)
    b.position_at_end(end)
    joined = []
    for column in zip(*(values for _, values in results), strict=True):
        phi = b.phi(column[0].ir.type)
        for (block, _), value in zip(results, column, strict=True):
            phi.add_incoming(value.ir, block)
        joined.append(IRValue(phi, column[0].dtype, column[0].n))
    return joined


def aside(
    condition: IRValue | Iterable[IRValue],
    rare: Callable[[], Sequence[IRValue] | None],
    usual: Callable[[], Sequence[IRValue] | None] = tuple,
) -> list[IRValue]:
    """A `branch` that is seldom taken, and that writes no memory which earlier vector loads read.

    The vector work before it that it does not need is moved after it. Vector work thus gathers in one
    block, where it keeps to the host's registers; LLVM does not move loads that far.
    """
    b = builder()
    before, first_new = b.block, len(b.function.blocks)
    joined = branch(condition, rare, usual, rare=True)
    added = [each for block in b.function.blocks[first_new:] for each in block.instructions]
    needed = {id(operand) for each in added for operand in _operands(each)}
    kept, moved, memory_changes = [], [], False
    for each in reversed(before.instructions):
        opcode = each.opname if each.opname != "call" or not each.callee.name.startswith("llvm.") else "pure"
        is_vector = isinstance(each.type, ir.VectorType) and opcode not in ("phi", "call")
        if is_vector and id(each) not in needed and not (opcode == "load" and memory_changes):
            each.parent = b.block
            moved.append(each)
        else:
            kept.append(each)
            needed.update(map(id, _operands(each)))
            memory_changes |= opcode in ("store", "call") or (
                opcode == "pure" and isinstance(each.type, ir.VoidType)
            )
    before.instructions[:] = reversed(kept)
    b.block.instructions.extend(reversed(moved))
    b.position_at_end(b.block)
    return joined


def _operands(instruction: ir.Instruction) -> Sequence[ir.Value]:
    return (
        [value for value, _ in instruction.incomings] if instruction.opname == "phi" else instruction.operands
    )


def repeat(count: Operand, body: Callable[[IRValue], None]) -> None:
    """Emit `body(i)` once, in a loop over `range(count)`."""
    b = builder()
    before, head, inside, end = b.block, *(b.append_basic_block() for _ in range(3))
    b.branch(head)
    b.position_at_end(head)
    index = IRValue(b.phi(llvm_type(I64)), I64)
    index.ir.add_incoming(const(0, I64).ir, before)
    b.cbranch((index < count).ir, inside, end)
    b.position_at_end(inside)
    body(index)
    index.ir.add_incoming((index + 1).ir, b.block)
    b.branch(head)
    b.position_at_end(end)
