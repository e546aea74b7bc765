"""GELU: the shortest complete operator here, and the one to read first.

The host cuts x into tiles. Each core takes every n-th tile: it copies one in, runs the vector function
over it and copies it out. Two buffers a queue let the copies overlap with the arithmetic.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg import Reg
from vreg.kernels.host import ceil_div, check_choice, check_dtype, round_up, usable_ub
from vreg.kernels.tiles import LANES, copy_in, copy_out, load_float, store_float
from vreg.operators import Case, Operator, Tolerance

DTYPES = (np.float32, np.float16, bfloat16)
APPROXIMATIONS = ("none", "tanh")
SLOPE, CUBIC = math.sqrt(2 / math.pi), 0.044715
# The chip has no erf. With t = 1 / (1 + |x| / 4), the normal distribution's tail beyond |x| is
# t * exp(P(t) - x^2 / 2). This P, highest power first, is a Chebyshev fit that is good to 1.3e-6 of the tail.
TAIL = (
    0.160514076,
    -0.388868525,
    0.0533653283,
    0.249307846,
    0.0535253935,
    0.493108789,
    0.990502534,
    -2.30460138,
)


def reference(x: np.ndarray, approximate: str = "none") -> np.ndarray:
    """x times the normal distribution's cumulative function at x."""
    wide = x.astype(np.float64)
    if approximate == "tanh":
        doubled = 1 + np.tanh(SLOPE * (wide + CUBIC * wide * wide * wide))
    else:
        doubled = np.fromiter(map(math.erfc, (-wide / math.sqrt(2)).flat), float, x.size).reshape(x.shape)
    return (wide * doubled / 2).astype(x.dtype)


class Tiling(NamedTuple):
    size: int
    tile: int  # elements
    block_dim: int


def compute_tiling(x: np.ndarray) -> Tiling:
    """Tiles as large as four buffers allow, or smaller if that keeps more cores busy."""
    cores, lane_bytes = vreg.get_options().chip.cores, 4 * x.itemsize * LANES
    largest = usable_ub(lane_bytes) // lane_bytes * LANES
    tile = min(round_up(ceil_div(max(x.size, 1), cores), LANES), largest)
    return Tiling(x.size, tile, min(ceil_div(max(x.size, 1), tile), cores))


@vreg.callee
def exact_cdf(cdf: Reg.RegTensor, x: Reg.RegTensor, one: Reg.RegTensor, mask: Reg.MaskReg) -> None:
    t, other, negative = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.MaskReg()
    Reg.Abs(t, x, mask)
    Reg.Muls(t, t, 0.25, mask)
    Reg.Adds(t, t, 1.0, mask)
    Reg.Div(t, one, t, mask)
    Reg.Duplicate(cdf, TAIL[0])
    for coefficient in TAIL[1:]:
        Reg.Mul(cdf, cdf, t, mask)
        Reg.Adds(cdf, cdf, coefficient, mask)
    Reg.Mul(other, x, x, mask)
    Reg.Muls(other, other, 0.5, mask)
    Reg.ExpSub(cdf, cdf, other, mask)
    Reg.Mul(cdf, cdf, t, mask)
    Reg.Sub(other, one, cdf, mask)
    Reg.Compares(negative, x, 0.0, mask, mode=vreg.CMPMODE.LT)
    Reg.Select(cdf, cdf, other, negative)


@vreg.callee
def tanh_cdf(cdf: Reg.RegTensor, x: Reg.RegTensor, one: Reg.RegTensor, mask: Reg.MaskReg) -> None:
    """(1 + tanh(u)) / 2, as 1 / (1 + exp(-2u))."""
    Reg.Mul(cdf, x, x, mask)
    Reg.Muls(cdf, cdf, -2 * SLOPE * CUBIC, mask)
    Reg.Adds(cdf, cdf, -2 * SLOPE, mask)
    Reg.Mul(cdf, cdf, x, mask)
    Reg.Exp(cdf, cdf, mask)
    Reg.Adds(cdf, cdf, 1.0, mask)
    Reg.Div(cdf, one, cdf, mask)


@vreg.vf
def GeluVF(dst: vreg.Pointer, src: vreg.Pointer, count: int, *, tanh: bool) -> None:
    x, cdf, one = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    Reg.Duplicate(one, 1.0)
    for i in range((count + LANES - 1) // LANES):
        mask, count = Reg.UpdateMask(np.float32, count)
        load_float(x, src + i * LANES, mask)
        if tanh:
            tanh_cdf(cdf, x, one, mask)
        else:
            exact_cdf(cdf, x, one, mask)
        Reg.Mul(x, x, cdf, mask)
        store_float(dst + i * LANES, x, mask)


@vreg.kernel
def gelu_kernel(y: vreg.Pointer, x: vreg.Pointer, t: Tiling, *, tanh: bool) -> None:
    pipe = vreg.TPipe()
    in_queue, out_queue = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)
    pipe.InitBuffer(in_queue, 2, t.tile * x.itemsize)
    pipe.InitBuffer(out_queue, 2, t.tile * y.itemsize)
    for start in range(vreg.GetBlockIdx() * t.tile, t.size, vreg.GetBlockNum() * t.tile):
        count = min(t.tile, t.size - start)
        copy_in(in_queue, x + start, count)
        src, dst = in_queue.DeQue(x.dtype), out_queue.AllocTensor(y.dtype)
        GeluVF(dst, src, count, tanh=tanh)
        out_queue.EnQue(dst)
        in_queue.FreeTensor(src)
        copy_out(out_queue, y + start, count)


def gelu(x: np.ndarray, approximate: str = "none") -> np.ndarray:
    """GELU of a float32, float16 or bfloat16 array, computed in float32. `approximate` may be "tanh"."""
    x = check_dtype("x", x, DTYPES)
    check_choice("approximate", approximate, APPROXIMATIONS)
    y, tiling = np.empty(x.shape, x.dtype), compute_tiling(x)
    gelu_kernel[tiling.block_dim](vreg.Out(y), x, tiling, tanh=approximate == "tanh")
    return y


OPERATOR = Operator(
    gelu,
    reference,
    example=Case((64, 1000)),
    tolerance=Tolerance(rtol=2e-5, atol=1e-12, steps=1),
    tiling=compute_tiling,
    dtypes=DTYPES,
    sizes=(15808, 31680),  # the largest tiles of 32-bit and of 16-bit floats
    choices={"approximate": APPROXIMATIONS},
    sheet_name="gelu_v2",
)
