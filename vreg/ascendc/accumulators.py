"""What an atomic copy does with its bytes. A kernel holds a function for each type that it can turn on."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir

from vreg.dtypes import F16, FLOATS, I64, DType, carrier
from vreg.emit.emitter import emitter
from vreg.native import vec
from vreg.native.functions import WORD
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue
from vreg.numerics.formats import narrow, saturate, widen
from vreg.numerics.saturation import half_saturates
from vreg.runtime import control

Combine = Callable[[IRValue, IRValue], IRValue]


def larger(old: IRValue, new: IRValue) -> IRValue:
    return vec.where((old > new) | (old != old), old, new)


def smaller(old: IRValue, new: IRValue) -> IRValue:
    return vec.where((old < new) | (old != old), old, new)


def _combined(dtype: DType, ctrl: Any, old: IRValue, new: IRValue) -> IRValue:
    def by(combine: Combine) -> list[IRValue]:
        return [combine(old, new)]

    if dtype in FLOATS:
        old, new = widen(old, dtype), widen(new, dtype)
    operation: Any = control.atomic_operation(ctrl)
    extreme = functools.partial(vec.branch, operation == control.MAX, lambda: by(larger), lambda: by(smaller))
    result = vec.branch(operation == control.ADD, lambda: by(operator.add), extreme)[0]
    result = narrow(result, dtype) if dtype in FLOATS else result
    return saturate(result, F16, half_saturates(ctrl)) if dtype == F16 else result


def _define(name: str, dtype: DType) -> ir.Function:
    """A function of a GM address, a UB address, a byte count and CTRL."""
    function = ir.Function(vec.builder().module, ir.FunctionType(WORD, [WORD] * 4), name)
    function.linkage = "internal"
    b = ir.IRBuilder(function.append_basic_block())
    target, source, nbytes, ctrl = (IRValue(each, I64) for each in function.args)

    def step(at: IRValue, n: int) -> None:
        old, new = (vec.load(Bytes(base + at).pointer, carrier(dtype), n) for base in (target, source))
        vec.store(Bytes(target + at).pointer, _combined(dtype, ctrl, old, new))

    with vec.building(b):
        vec.repeat(nbytes >> 5, lambda i: step(32 * i, 32 // dtype.itemsize))
        vec.repeat(
            (nbytes & 31).quotient(dtype.itemsize), lambda i: step((nbytes & -32) + i * dtype.itemsize, 1)
        )
        b.ret(nbytes.ir)
    return function


def provide(codes: Iterable[int]) -> None:
    """Give the core the functions of these atomic types, one of which the current call may turn on."""
    m = emitter()
    m.core.set_field("atomic_place", m.site)
    for code in codes:
        name = f"accumulate.{code}"
        function = vec.builder().module.globals.get(name) or _define(name, control.ATOMIC_TYPES[code - 1])
        m.core.accumulators[code] = Bytes.at(function).address
