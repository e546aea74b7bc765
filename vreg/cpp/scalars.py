"""The scalar instructions of clang's IR, copied into the function being built.

A value is the text of an operand. Pointers become words and 16-bit floats become their bits. What C++
leaves undefined gets some definite value, so that no mistake becomes undefined behaviour of the host.
"""

import re
from collections.abc import Callable

from llvmlite import ir

from vreg.cpp import layout
from vreg.cpp.listing import LOCAL, split, typed
from vreg.dtypes import BF16, BOOL, F16, F32, F64, I64, U16, DType, unsigned
from vreg.faults import NotModelled
from vreg.native import vec
from vreg.native.vec import IRValue, Text
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import widen

NARROW = {"half": F16, "bfloat": BF16}
DTYPES = {
    "i1": BOOL,
    "float": F32,
    "double": F64,
    "ptr": I64,
    **dict.fromkeys(NARROW, U16),
    **{f"i{8 * size}": unsigned(size) for size in (1, 2, 4, 8)},
}
CARRIERS = {"ptr": "i64", "half": "i16", "bfloat": "i16", "null": "0"}
VERBATIM = {
    *("add", "sub", "mul", "and", "or", "xor", "icmp", "select", "freeze"),
    *("trunc", "zext", "sext", "bitcast"),
    *("extractvalue", "insertvalue", "extractelement", "insertelement"),
}
FLOATING = ("fadd", "fsub", "fmul", "fdiv", "fcmp", "fneg")
CONVERSIONS = ("fpext", "fptrunc", "sitofp", "uitofp", "fptosi", "fptoui")
INTRINSICS = re.compile(
    r"llvm\.(fabs|sqrt|floor|ceil|trunc|rint|round|copysign|minnum|maxnum|fma|is\.fpclass"
    r"|abs|[su]min|[su]max|ctpop|ctlz|cttz|bswap|bitreverse|expect)\.[fi](8|16|32|64)(?<!f16)"
)
WORDS = re.compile(rf"{LOCAL}|\b(?:ptr|half|bfloat|null|undef|poison|0x[HR]\w+)\b")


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


def typed_text(value: IRValue) -> str:
    return f"{value.ir.type} {text_of(value)}"


def vec_of(text: str, dtype: DType) -> IRValue:
    return IRValue(Text(vec.llvm_type(dtype), text), dtype)


def dtype_of(type_: str) -> DType:
    if type_ not in DTYPES:
        raise NotModelled(f"vreg does not model this operation on the type that LLVM calls {type_}")
    return DTYPES[type_]


class Scalars:
    """`lookup` gives the operand that stands for one of clang's names."""

    def __init__(self, lookup: Callable[[str], str]) -> None:
        self.lookup = lookup

    def translate(self, text: str) -> str:
        def word(match: re.Match[str]) -> str:
            token = match[0]
            if token.startswith("%"):
                return self.lookup(token)
            return (
                str(int(token[3:], 16)) if token.startswith("0x") else CARRIERS.get(token, "zeroinitializer")
            )

        if re.search(r"@|x86_fp80|fp128", text):
            raise NotModelled("vreg does not model long double, or the address of a global as a number")
        return WORDS.sub(word, re.sub(r"inttoptr \(i64 (\S+) to ptr\)", r"\1", text))

    def value(self, type_: str, operand: str) -> IRValue:
        return vec_of(self.translate(operand), dtype_of(type_))

    def number(self, type_: str, operand: str) -> IRValue:
        value = self.value(type_, operand)
        return widen(value, NARROW[type_]) if type_ in NARROW else value

    def copy(self, opcode: str, operands: str) -> str:
        if opcode in VERBATIM:
            return emit(f"{opcode} {self.translate(operands)}")
        if opcode in ("shl", "lshr", "ashr"):
            return self._shift(opcode, operands)
        if opcode in ("sdiv", "udiv", "srem", "urem"):
            return self._divide(opcode, operands)
        if opcode in FLOATING:
            return self._compute(opcode, operands)
        if opcode in CONVERSIONS:
            return text_of(self._convert(opcode, operands))
        raise NotModelled(f"vreg does not model C++ that needs LLVM's `{opcode}`")

    def _shift(self, opcode: str, operands: str) -> str:
        type_, rest = typed(self.translate(operands))
        x, count = split(rest)
        return emit(f"{opcode} {type_} {x}, {emit(f'urem {type_} {count}, {8 * layout.size(type_)}')}")

    def _divide(self, opcode: str, operands: str) -> str:
        """clang has already checked for zero, but the host also traps on the minimum over -1."""
        type_, rest = typed(operands)
        x, y = (self.value(type_, each) for each in split(rest))
        traps = y == 0
        if opcode.startswith("s"):
            traps |= (y == -1) & (x == 1 << 8 * x.dtype.itemsize - 1)
        return emit(f"{opcode} {typed_text(x)}, {text_of(vec.where(traps, 1, y))}")

    def _compute(self, opcode: str, operands: str) -> str:
        if opcode == "fcmp":
            predicate, _, operands = operands.partition(" ")
            opcode = f"fcmp {predicate}"
        type_, rest = typed(operands)
        x, *others = (self.number(type_, each) for each in split(rest))
        result = emit(", ".join([f"{opcode} {typed_text(x)}", *map(text_of, others)]))
        if type_ not in NARROW or opcode.startswith("fcmp"):
            return result
        return text_of(element_bits(vec_of(result, F32), NARROW[type_]))

    def _convert(self, opcode: str, operands: str) -> IRValue:
        source, _, target = operands.rpartition(" to ")
        x, dtype = self.number(*typed(source)), dtype_of(target)
        if opcode in ("fptosi", "fptoui"):
            name = f"{opcode}.sat.{target}"
            return IRValue(vec.intrinsic(name, vec.llvm_type(dtype), [x.ir], 1), dtype)
        if opcode in ("sitofp", "uitofp"):
            wide = F32 if target == "float" else F64
            x = vec_of(emit(f"{opcode} {typed_text(x)} to {vec.llvm_type(wide)}"), wide)
        return element_bits(x, NARROW[target]) if target in NARROW else x.astype(dtype)

    def intrinsic(self, symbol: str, returns: str, arguments: list[str]) -> str:
        values = [self.value(*typed(each)) for each in arguments]
        # The flag of abs and the counts makes their edge cases undefined.
        operands = [(vec.const(0, BOOL) if each.dtype == BOOL else each).ir for each in values]
        name, result = symbol.removeprefix("llvm."), vec.llvm_type(dtype_of(returns))
        return vec.intrinsic(name, result, operands).get_reference()
