"""GetValue and SetValue. Inside a vector function they are ordered only among themselves."""

from typing import Any

from vreg.checks.vector import register_sets
from vreg.dtypes import I64, U8, carrier, unsigned
from vreg.emit import access
from vreg.emit.address import Address, Space
from vreg.emit.emitter import Emitter
from vreg.emit.shadow import CLEAN
from vreg.faults import KernelError
from vreg.native import vec
from vreg.numerics.elements import element_bits, scalar_of
from vreg.runtime import scalar
from vreg.state.codes import Use


def _scalar_register(pointer: Address) -> Any:
    if pointer.space is Space.GM:
        raise KernelError("a vector function cannot reach GM")
    return register_sets.SCALAR


def read(m: Emitter, pointer: Address) -> Any:
    if m.scope and m.scope.thread:
        return m.scope.thread.read(pointer)
    size, dtype = pointer.itemsize, pointer.dtype
    if m.scope:
        value = access.load(pointer, size, size, _scalar_register(pointer))
        access.use(value.shadow, must_be_defined=True)
        return scalar_of(value.data(dtype)[0], dtype)
    if pointer.space is Space.UB:
        host = (scalar.read_ub if m.traces else scalar.read_ub_quickly)(m.core, pointer.word, size, m.site)
    elif m.traces:
        host = scalar.reach_gm(m.core, pointer.word, size, Use.S_READ, m.site)
    else:
        host = scalar.read_gm_quickly(m.core, pointer.word, size, m.site)
    return scalar_of(vec.load(host.pointer, carrier(dtype)), dtype)


def write_gm(m: Emitter, pointer: Address, value: Any, cached: bool) -> None:
    size = pointer.itemsize
    bits: Any = element_bits(value, pointer.dtype).view(unsigned(size)).astype(I64)
    m.written_tensors |= pointer.tensors
    scalar.write_gm(m.core, pointer.word, size, bits, m.site, cached)


def write(m: Emitter, pointer: Address, value: Any) -> None:
    if m.scope and m.scope.thread:
        return m.scope.thread.write(pointer, value)
    if pointer.space is Space.GM and not m.scope:
        return write_gm(m, pointer, value, cached=True)
    size, bits = pointer.itemsize, element_bits(value, pointer.dtype)
    if m.scope:
        return access.store(pointer, bits.splat(1).view(U8), CLEAN, size, _scalar_register(pointer))
    vec.store(scalar.write_ub(m.core, pointer.word, size, m.site).pointer, bits)
