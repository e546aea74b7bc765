"""Atomic copies to GM, and the scalar pipe's atomic operations."""

import operator
from collections.abc import Callable
from typing import Any

from vreg import dtypes
from vreg.ascendc.accumulators import larger, provide, smaller
from vreg.ascendc.control import write_ctrl
from vreg.dtypes import F32, I32, I64, U32, U64, DType
from vreg.emit.emitter import emitter
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.emit.table import names
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits, scalar_of
from vreg.runtime import control, copies, scalar, turns
from vreg.state.codes import Use

SCALAR_TYPES = (I32, U32, I64, U64, F32)


def _require_type(call: str, dtype: DType, choices: tuple[DType, ...]) -> None:
    if dtype not in choices:
        raise KernelError(f"{call} has no {dtypes.name(dtype)} form; it has {names(choices)}")


def _set_mode(call: str, operation: int, dtype: Any) -> None:
    element = dtypes.element(dtype)
    _require_type(call, element, control.ATOMIC_TYPES)
    code = control.ATOMIC_TYPES.index(element) + 1
    write_ctrl(call, code, *control.TYPE_BITS)
    write_ctrl(call, operation, *control.OPERATION_BITS)
    provide([code])


@intrinsic
def SetAtomicAdd(dtype: Any) -> None:
    """Make later copies to GM add to what is there, until SetAtomicNone."""
    _set_mode("SetAtomicAdd", control.ADD, dtype)


@intrinsic
def SetAtomicMax(dtype: Any) -> None:
    _set_mode("SetAtomicMax", control.MAX, dtype)


@intrinsic
def SetAtomicMin(dtype: Any) -> None:
    _set_mode("SetAtomicMin", control.MIN, dtype)


@intrinsic
def SetAtomicNone() -> None:
    """Make copies to GM overwrite again."""
    write_ctrl("SetAtomicNone", 0, *control.TYPE_BITS)


def _update(call: str, address: Pointer, change: Callable[..., IRValue], *operands: Any) -> Any:
    m, dtype = emitter(), require_space(address, Space.GM, f"{call}'s address").dtype
    _require_type(call, dtype, SCALAR_TYPES)
    m.written_tensors |= address.tensors
    host = scalar.reach_gm(m.outside(call), address.word, dtype.itemsize, Use.S_ATOMIC, m.site, False)
    turns.wait(m.core)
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
    return _update("AtomicMax", address, larger, value)


@intrinsic
def AtomicMin(address: Pointer, value: Any) -> Any:
    return _update("AtomicMin", address, smaller, value)


@intrinsic
def AtomicExch(address: Pointer, value: Any) -> Any:
    return _update("AtomicExch", address, lambda old, new: new, value)


@intrinsic
def AtomicCas(address: Pointer, expected: Any, value: Any) -> Any:
    """Write `value` if the element equals `expected`, and return its old value."""
    return _update(
        "AtomicCas", address, lambda old, key, new: vec.where(old == key, new, old), expected, value
    )
