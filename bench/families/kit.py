"""What the cases are made of. A case works through TRIPS rows of each array, one instruction a row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.compiler import Compiler
from numba.extending import intrinsic

import vreg
from vreg import Reg
from vreg.dtypes import BF16, F16, DType

TRIPS = 64
F = np.float32
inlined = njit(inline="always", error_model="numpy")


class WithoutAliases(Compiler):
    """Tells LLVM that a function's arrays do not overlap, as `restrict` would."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


class Case(NamedTuple):
    """`function(*arrays)` and `loop(*arrays, repeats)` leave the same values in the first of four arrays."""

    family: str
    form: str
    function: Any
    loop: Callable[..., None]
    arrays: tuple[np.ndarray, ...]
    tolerance: float = 0.0


def rows_of(dtype: Any, width: int = 0, low: float = -4, high: float = 4, seed: int = 0) -> np.ndarray:
    """Random rows, by default of one register each."""
    shape = TRIPS, width or vreg.lanes(dtype)
    return np.random.default_rng(seed).uniform(low, high, shape).astype(F).astype(dtype)


def four(out: np.ndarray, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
    return (out, *inputs, *[np.zeros((TRIPS, 32), np.uint8)] * (3 - len(inputs)))


@vreg.callee
def loaded(pointer: vreg.Pointer) -> Reg.RegTensor:
    register = Reg.RegTensor(pointer.dtype)
    Reg.LoadAlign(register, pointer)
    return register


def each_row(step: Callable[..., None], arrays: tuple[np.ndarray, ...], mask_type: Any) -> Any:
    """A vector function that gives `step` a pointer to a row of each array, and a mask from UpdateMask."""
    a, b, c, d = (array.shape[1] for array in arrays)

    @vreg.vf
    def function(out, x, y, z, trips):
        count = trips * vreg.lanes(mask_type)
        for row in range(trips):
            mask, count = Reg.UpdateMask(mask_type, count)
            step(out + row * a, x + row * b, y + row * c, z + row * d, mask)

    return function


@intrinsic
def _forget_memory(context):
    """Emits nothing, but LLVM must then do a repetition's stores again, even those of constants."""

    def emit(context, builder, signature, arguments):
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)

    return types.none(), emit


def repeated(body: Callable[..., None], fastmath: Any = False) -> Callable[..., None]:
    """A compiled loop that runs `body(out, x, y, z)` again and again."""
    once = njit(error_model="numpy", fastmath=fastmath, _nrt=False, pipeline_class=WithoutAliases)(body)

    @njit(_nrt=False)
    def loop(out, x, y, z, repeats):
        for _ in range(repeats):
            once(out, x, y, z)
            _forget_memory()

    return loop


def by_row(body: Callable[..., None], fastmath: Any = False) -> Callable[..., None]:
    """The plain loop over `body(out, x, y, z, row)`."""
    one = inlined(body)

    def every_row(out, x, y, z):
        for row in range(TRIPS):
            one(out, x, y, z, row)

    return repeated(every_row, fastmath)


def by_lane(
    formula: Callable[..., Any], source: DType, target: DType, fastmath: Any = False
) -> Callable[..., None]:
    """The plain loop for `out = formula(x, y, z)`, over all rows as one. 16-bit floats go through float32."""
    one, widen, narrow = inlined(formula), WIDEN.get(source, unchanged), NARROW.get(target, unchanged)

    def every_lane(out, x, y, z):
        for i in range(out.size):
            out.flat[i] = narrow(one(widen(x.flat[i]), widen(y.flat[i]), widen(z.flat[i])))

    return repeated(every_lane, fastmath)


def _conversion(signature: Any, emit: Callable[[ir.IRBuilder, ir.Value], ir.Value]) -> Any:
    @intrinsic
    def convert(context, value):
        return signature, lambda context, builder, signature, arguments: emit(builder, arguments[0])

    return convert


# Numba has neither 16-bit floats nor a vectorisable way to see a float's bits.
float_bits = _conversion(types.uint32(types.float32), lambda b, x: b.bitcast(x, ir.IntType(32)))
from_bits = _conversion(types.float32(types.uint32), lambda b, x: b.bitcast(x, ir.FloatType()))
from_half = _conversion(
    types.float32(types.uint16), lambda b, x: b.fpext(b.bitcast(x, ir.HalfType()), ir.FloatType())
)
to_half = _conversion(
    types.uint16(types.float32), lambda b, x: b.bitcast(b.fptrunc(x, ir.HalfType()), ir.IntType(16))
)


@inlined
def unchanged(x):
    return x


@inlined
def from_bfloat(x):
    return from_bits(np.uint32(x) << 16)


@inlined
def to_bfloat(x):
    bits = float_bits(x)
    return np.uint16(np.uint32(bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


WIDEN, NARROW = {F16: from_half, BF16: from_bfloat}, {F16: to_half, BF16: to_bfloat}
