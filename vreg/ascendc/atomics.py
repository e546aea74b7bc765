"""Atomic copies to GM, and the scalar pipe's atomic operations."""

import operator
from collections.abc import Callable
from numbers import Number
from typing import Any

from vreg import dtypes
from vreg.ascendc.accumulators import larger, provide, smaller
from vreg.ascendc.control import write_ctrl
from vreg.ascendc.table import call
from vreg.dtypes import F32, I32, I64, U32, U64, DType
from vreg.emit.emitter import emitter
from vreg.emit.operands import Scalar, Type
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.emit.table import names
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits, scalar_of
from vreg.runtime import control, polls, scalar, turns
from vreg.runtime.transfers import copies
from vreg.state.codes import Use

SCALAR_TYPES = (I32, U32, I64, U64, F32)


def _require_type(name: str, dtype: DType, choices: tuple[DType, ...]) -> None:
    if dtype not in choices:
        raise KernelError(f"{name} has no {dtypes.name(dtype)} form; it has {names(choices)}")


def _set_type(name: str, dtype: Any) -> None:
    element = dtypes.element(dtype)
    _require_type(name, element, control.ATOMIC_TYPES)
    code = control.ATOMIC_TYPES.index(element) + 1
    write_ctrl(name, code, *control.TYPE_BITS)
    provide([code])


def _set_mode(name: str, operation: int, dtype: Any) -> None:
    _set_type(name, dtype)
    write_ctrl(name, operation, *control.OPERATION_BITS)


@call()
def SetAtomicAdd(dtype: Type) -> None:
    """Make later copies to GM add to what is there, until SetAtomicNone."""
    _set_mode("SetAtomicAdd", control.ADD, dtype)


@call()
def SetAtomicMax(dtype: Type) -> None:
    _set_mode("SetAtomicMax", control.MAX, dtype)


@call()
def SetAtomicMin(dtype: Type) -> None:
    _set_mode("SetAtomicMin", control.MIN, dtype)


@call()
def SetAtomicType(dtype: Type) -> None:
    """Make later copies to GM atomic for this type, with the operation that CTRL already has."""
    _set_type("SetAtomicType", dtype)


@call(aliases=["DisableDmaAtomic"])
def SetAtomicNone() -> None:
    """Make copies to GM overwrite again."""
    write_ctrl("SetAtomicNone", 0, *control.TYPE_BITS)


def _update(
    name: str, address: Pointer, change: Callable[..., IRValue], *operands: Any, counts: bool = False
) -> Any:
    m, dtype = emitter(), require_space(address, Space.GM, f"{name}'s address").dtype
    _require_type(name, dtype, SCALAR_TYPES)
    m.written_tensors |= address.tensors
    host = scalar.reach_gm(m.outside(name), address.word, dtype.itemsize, Use.S_ATOMIC, m.site, False)
    turns.wait(m.core)
    copies.lock(m.core)
    old = vec.load(host.pointer, dtype)
    vec.store(host.pointer, change(old, *(element_bits(each, dtype) for each in operands)))
    copies.unlock(m.core)
    bits: Any = old.view(dtypes.unsigned(dtype.itemsize)).astype(I64)
    note = polls.note_count if counts else polls.note_atomic
    note(m.core, address.word, dtype.itemsize, bits, m.site)
    return scalar_of(old, dtype)


@call(cpp="<T>(T* address, T value)")
def AtomicAdd(address: Pointer, value: Scalar) -> Scalar:
    """Add to one element of GM, and return its old value."""
    is_read = isinstance(value, Number) and not value
    return _update("AtomicAdd", address, operator.add, value, counts=not is_read)


@call(cpp="<T>(T* address, T value)")
def AtomicMax(address: Pointer, value: Scalar) -> Scalar:
    return _update("AtomicMax", address, larger, value)


@call(cpp="<T>(T* address, T value)")
def AtomicMin(address: Pointer, value: Scalar) -> Scalar:
    return _update("AtomicMin", address, smaller, value)


@call(cpp="<T>(T* address, T value)")
def AtomicExch(address: Pointer, value: Scalar) -> Scalar:
    return _update("AtomicExch", address, lambda old, new: new, value)


@call(cpp="<T>(T* address, T expected, T value)")
def AtomicCas(address: Pointer, expected: Scalar, value: Scalar) -> Scalar:
    """Write `value` if the element equals `expected`, and return its old value."""
    return _update(
        "AtomicCas", address, lambda old, key, new: vec.where(old == key, new, old), expected, value
    )
