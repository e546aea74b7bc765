"""SIMT atomics. They work on GM and the UB, and the lanes of a warp take their turns in order."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from vreg import dtypes
from vreg.dtypes import BF16, F16, F32, I32, I64, U32, U64, DType, carrier, unsigned
from vreg.emit.operands import Scalar
from vreg.emit.pointer import Pointer, Space
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.functions import WORD
from vreg.native.scalars import integer
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue, where
from vreg.numerics.elements import element_bits, scalar_of
from vreg.numerics.formats import narrow, widen
from vreg.simt.table import enter
from vreg.simt.thread import current, mark, word_of
from vreg.state.simt import Kind, Threads

Update = Callable[[IRValue, IRValue], IRValue]
INTEGERS = (I32, U32, I64, U64)
WORDS = (*INTEGERS, F32)
NUMBERS = (*WORDS, F16, BF16)


def _extreme(name: str, integers: Update) -> Update:
    return lambda old, x: vec.call(name, old, x) if old.dtype == F32 else integers(old, x)


OPERATIONS: dict[str, tuple[Update, tuple[DType, ...], str]] = {
    "Add": (lambda old, x: old + x, NUMBERS, "Add `value`."),
    "Sub": (lambda old, x: old - x, NUMBERS, "Subtract `value`."),
    "Max": (_extreme("maxnum", vec.maximum), NUMBERS, "Keep the larger."),
    "Min": (_extreme("minnum", vec.minimum), NUMBERS, "Keep the smaller."),
    "Exch": (lambda old, x: x, WORDS, "Store `value`."),
    "And": (lambda old, x: old & x, INTEGERS, "Keep the bits that `value` has."),
    "Or": (lambda old, x: old | x, INTEGERS, "Set the bits that `value` has."),
    "Xor": (lambda old, x: old ^ x, INTEGERS, "Flip the bits that `value` has."),
    "Inc": (lambda old, x: where(old >= x, 0, old + 1), (U32, U64), "Add 1, or go from `value` to 0."),
    "Dec": (
        lambda old, x: where((old == 0) | (old > x), x, old - 1),
        (U32, U64),
        "Subtract 1, or go from 0 to `value`.",
    ),
}


def _updater(name: str, dtype: DType, count: int, update: Callable[..., IRValue]) -> ir.Function:
    """`old = f(threads, host address, operands...)`, on the bits of one element."""
    module, bits = vec.builder().module, unsigned(dtype.itemsize)
    symbol, type_ = f"atomic.{name}.{dtypes.name(dtype)}", vec.llvm_type(bits)
    if symbol not in module.globals:
        function = ir.Function(module, ir.FunctionType(type_, [WORD, WORD, *[type_] * count]), symbol)
        function.linkage = "internal"
        with vec.building(ir.IRBuilder(function.append_basic_block())):
            simt, host = Threads(IRValue(function.args[0], I64)), Bytes(IRValue(function.args[1], I64))
            old = vec.load(host.pointer, bits)
            new = update(old, *(IRValue(each, bits) for each in function.args[2:]))
            vec.store(host.pointer, new)
            vec.branch(new != old, lambda: simt.set_field("progress", 1))
            vec.builder().ret(old.ir)
    return module.globals[symbol]


def _apply(name: str, address: Pointer, update: Callable[..., IRValue], *values: Any) -> Any:
    m, dtype, bits = current(f"Simt.Atomic{name}").m, address.dtype, unsigned(address.itemsize)
    if address.space is Space.UB and address.itemsize == 8:
        raise KernelError(f"Simt.Atomic{name} takes 64-bit integers only in GM")
    m.written_tensors |= address.tensors
    operands = [element_bits(each, dtype).view(bits).ir for each in values]
    kind = Kind.EXCHANGE if name == "Exch" else Kind.ATOMIC
    host = mark("reach", I64, word_of(address), m.site, address.itemsize, int(kind))
    simt = integer(m.core.launch.simt.address)
    old = vec.builder().call(_updater(name, dtype, len(values), update), [simt.ir, host.ir, *operands])
    return scalar_of(IRValue(old, bits).view(carrier(dtype)), dtype)


def _declarations(*values: str) -> tuple[str, ...]:
    operands = ", ".join(f"vreg::Exactly<T> {each}" for each in values)
    return tuple(f"T <T>({space}T* address, {operands})" for space in ("", "__ubuf__ "))


def _enter(name: str, update: Update, accepted: tuple[DType, ...], meaning: str) -> None:
    def atomic(address: Pointer, value: Scalar) -> Scalar:
        dtype = address.dtype

        def on_bits(old: IRValue, x: IRValue) -> IRValue:
            if dtype in (F16, BF16):
                return narrow(update(widen(old, dtype), widen(x, dtype)), dtype).view(old.dtype)
            return update(old.view(dtype), x.view(dtype)).view(old.dtype)

        return _apply(name, address, on_bits, value)

    atomic.__doc__ = f"{meaning} Returns the old value."
    enter(atomic, _declarations("value"), f"Atomic{name}", f"asc_atomic_{name.lower()}", dtypes=accepted)


def AtomicCas(address: Pointer, compare: Scalar, value: Scalar) -> Scalar:
    """Store `value` if the element has the bits of `compare`. Returns the old value."""
    return _apply("Cas", address, lambda old, wanted, x: where(old == wanted, x, old), compare, value)


enter(AtomicCas, _declarations("compare", "value"), "AtomicCas", "asc_atomic_cas", dtypes=WORDS)
for _name, _details in OPERATIONS.items():
    _enter(_name, *_details)
