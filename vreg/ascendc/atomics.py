"""Atomic copies to GM, and the scalar pipe's atomic operations."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from vreg import dtypes
from vreg.core import copies, scalar
from vreg.core.codes import Use
from vreg.dtypes import BF16, F16, F32, FLOATS, I8, I16, I32, I64, U32, U64, DType, carrier
from vreg.faults import KernelError
from vreg.isa.elements import element_bits, scalar_of
from vreg.isa.formats import narrow, widen
from vreg.isa.machine import machine
from vreg.isa.pointer import Pointer, Space, require_space
from vreg.isa.table import names
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.functions import WORD
from vreg.native.structs import Bytes
from vreg.native.vec import Vec

COPY_TYPES = (I8, I16, I32, F16, BF16, F32)
SCALAR_TYPES = (I32, U32, I64, U64, F32)
Combine = Callable[[Vec, Vec], Vec]


def _larger(old: Vec, new: Vec) -> Vec:
    return vec.where((old > new) | (old != old), old, new)


def _smaller(old: Vec, new: Vec) -> Vec:
    return vec.where((old < new) | (old != old), old, new)


def _accumulator(combine: Combine, dtype: DType) -> ir.Function:
    """A function of a GM address, a UB address and a byte count."""
    module = vec.builder().module
    function = ir.Function(module, ir.FunctionType(WORD, [WORD] * 3), module.get_unique_name("accumulate"))
    function.linkage = "internal"
    b = ir.IRBuilder(function.append_basic_block())
    target, source, nbytes = (Vec(each, I64) for each in function.args)

    def step(at: Vec, n: int | None) -> None:
        old, new = (vec.load(Bytes(base + at).pointer, carrier(dtype), n) for base in (target, source))
        result = (
            narrow(combine(widen(old, dtype), widen(new, dtype)), dtype)
            if dtype in FLOATS
            else combine(old, new)
        )
        vec.store(Bytes(target + at).pointer, result)

    with vec.building(b):
        vec.repeat(nbytes >> 5, lambda i: step(32 * i, 32 // dtype.itemsize))
        vec.repeat(
            (nbytes & 31).quotient(dtype.itemsize), lambda i: step((nbytes & -32) + i * dtype.itemsize, None)
        )
        b.ret(nbytes.ir)
    return function


def _require_type(call: str, dtype: DType, choices: tuple[DType, ...]) -> None:
    if dtype not in choices:
        raise KernelError(f"{call} has no {dtypes.name(dtype)} form; it has {names(choices)}")


def _set_mode(call: str, combine: Combine, dtype: Any) -> None:
    m, element = machine(), dtypes.element(dtype)
    _require_type(call, element, COPY_TYPES)
    m.outside(call).set_field("accumulate", Bytes.at(_accumulator(combine, element)))
    m.core.set_field("atomic_place", m.site)


@intrinsic
def SetAtomicAdd(dtype: Any) -> None:
    """Make later copies to GM add to what is there, until SetAtomicNone."""
    _set_mode("SetAtomicAdd", operator.add, dtype)


@intrinsic
def SetAtomicMax(dtype: Any) -> None:
    _set_mode("SetAtomicMax", _larger, dtype)


@intrinsic
def SetAtomicMin(dtype: Any) -> None:
    _set_mode("SetAtomicMin", _smaller, dtype)


@intrinsic
def SetAtomicNone() -> None:
    """Make copies to GM overwrite again."""
    machine().outside("SetAtomicNone").set_field("accumulate", 0)


def _update(call: str, address: Pointer, change: Callable[..., Vec], *operands: Any) -> Any:
    m, dtype = machine(), require_space(address, Space.GM, f"{call}'s address").dtype
    _require_type(call, dtype, SCALAR_TYPES)
    m.written_tensors |= address.tensors
    host = scalar.reach_gm(m.outside(call), address.word, dtype.itemsize, Use.S_ATOMIC, m.site)
    copies.lock(m.core)
    old = vec.load(host.pointer, dtype)
    vec.store(host.pointer, change(old, *(element_bits(each, dtype) for each in operands)))
    copies.unlock(m.core)
    return scalar_of(old, dtype)


@intrinsic
def AtomicAdd(address: Pointer, value: Any) -> Any:
    """Add to one element of GM, and return its old value."""
    return _update("AtomicAdd", address, operator.add, value)


@intrinsic
def AtomicMax(address: Pointer, value: Any) -> Any:
    return _update("AtomicMax", address, _larger, value)


@intrinsic
def AtomicMin(address: Pointer, value: Any) -> Any:
    return _update("AtomicMin", address, _smaller, value)


@intrinsic
def AtomicExch(address: Pointer, value: Any) -> Any:
    return _update("AtomicExch", address, lambda old, new: new, value)


@intrinsic
def AtomicCas(address: Pointer, expected: Any, value: Any) -> Any:
    """Write `value` if the element equals `expected`, and return its old value."""
    return _update(
        "AtomicCas", address, lambda old, key, new: vec.where(old == key, new, old), expected, value
    )
