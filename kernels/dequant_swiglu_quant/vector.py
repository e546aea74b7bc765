"""DequantSwigluQuant's three vector functions. They pass a tile's float32 rows to each other in `tmp`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg import Reg
from vreg.kernels.dequant_swiglu_quant.formats import E1M2, E2M1
from vreg.kernels.tiles import LANES, NARROW, load_float

ZERO, ZEROING, RINT = Reg.RegLayout.ZERO, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.CAST_RINT
FROM_INTEGER = Reg.CastTrait(Reg.RegLayout.UNKNOWN, Reg.SatMode.UNKNOWN, ZEROING, RINT)
SATURATE = Reg.CastTrait(ZERO, Reg.SatMode.SAT, ZEROING, RINT)
# The default Div flushes subnormals, and the scale of a row of tiny values may be one.
KEEP_SUBNORMALS = Reg.DivSpecificMode(ZEROING, False, vreg.DivAlgo.PRECISION_1ULP_FTZ_FALSE)


class Half(NamedTuple):
    """One half of a tile of x, and what dequantises it. Only int32 input uses the last three."""

    x: vreg.Pointer
    weight_scale: vreg.Pointer
    bias: vreg.Pointer
    activation_scale: vreg.Pointer


@vreg.callee
def load_half(dst: Reg.RegTensor, half: Half, row: int, col: int, pitch: int, mask: Reg.MaskReg) -> None:
    """Load 64 elements of x as float32. An int32 bias comes before the scales, and a float one after."""
    if half.x.dtype == np.int32:
        raw, term, factor = Reg.RegTensor(np.int32), Reg.RegTensor(half.bias.dtype), Reg.RegTensor(np.float32)
        Reg.LoadAlign(raw, half.x + row * pitch + col)
        Reg.LoadAlign(term, half.bias + col)
        if half.bias.dtype == np.int32:
            Reg.Add(raw, raw, term, mask)
        Reg.Cast(dst, raw, mask, trait=FROM_INTEGER)
        Reg.LoadAlign(factor, half.weight_scale + col)
        Reg.Mul(dst, dst, factor, mask)
        Reg.LoadAlign(factor, half.activation_scale + row, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.Mul(dst, dst, factor, mask)
        if half.bias.dtype == np.float32:
            Reg.Add(dst, dst, term, mask)
    else:
        load_float(dst, half.x + row * pitch + col, mask)


@vreg.vf
def SwigluVF(
    tmp: vreg.Pointer,
    gate: Half,
    linear: Half,
    quant_scale: vreg.Pointer,
    rows: int,
    cols: int,
    x_pitch: int,
    tmp_pitch: int,
) -> None:
    """tmp = a / (1 + exp(-a)) * b * quant_scale"""
    a, b, t = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    for row in range(rows):
        left = cols
        for col in range(0, cols, LANES):
            mask, left = Reg.UpdateMask(np.float32, left)
            load_half(a, gate, row, col, x_pitch, mask)
            load_half(b, linear, row, col, x_pitch, mask)
            Reg.Neg(t, a, mask)
            Reg.Exp(t, t, mask)
            Reg.Adds(t, t, 1.0, mask)
            Reg.Div(t, a, t, mask)
            Reg.Mul(t, t, b, mask)
            Reg.LoadAlign(b, quant_scale + col)
            Reg.Mul(t, t, b, mask)
            Reg.StoreAlign(tmp + row * tmp_pitch + col, t, mask)


@vreg.vf
def RaiseScalesVF(
    scales: vreg.Pointer, tmp: vreg.Pointer, largest: float, rows: int, cols: int, tmp_pitch: int
) -> None:
    """scales[r] = max(scales[r], abs(tmp[r, :]).max() / largest)"""
    peak, t = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    every = Reg.CreateMask(np.float32, Reg.MaskPattern.ALL)
    for row in range(rows):
        Reg.Duplicate(peak, 0.0)
        left = cols
        for col in range(0, cols, LANES):
            mask, left = Reg.UpdateMask(np.float32, left)
            Reg.LoadAlign(t, tmp + row * tmp_pitch + col)  # may run past tmp; Abs zeroes those lanes
            Reg.Abs(t, t, mask)
            Reg.Max(peak, peak, t, every)
        Reg.Reduce(peak, peak, every, type=Reg.ReduceType.MAX)
        first = Reg.CreateMask(np.float32, Reg.MaskPattern.VL1)
        Reg.Duplicate(t, largest)
        Reg.Div(peak, peak, t, first, mode=KEEP_SUBNORMALS)
        Reg.LoadAlign(t, scales + row, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.Max(peak, peak, t, first)
        Reg.StoreAlign(scales + row, peak, first, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)


@vreg.vf
def QuantiseVF(
    y: vreg.Pointer,
    tmp: vreg.Pointer,
    scales: vreg.Pointer,
    rows: int,
    cols: int,
    y_pitch: int,
    tmp_pitch: int,
    *,
    rounding: vreg.RoundMode,
) -> None:
    """y[r, :] = tmp[r, :] / scales[r], rounded to y's type"""
    t, scale, result = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.RegTensor(y.dtype)
    for row in range(rows):
        Reg.LoadAlign(scale, scales + row, dist=Reg.LoadDist.DIST_BRC_B32)
        left = cols
        for col in range(0, cols, LANES):
            mask, left = Reg.UpdateMask(np.float32, left)
            Reg.LoadAlign(t, tmp + row * tmp_pitch + col)
            Reg.Div(t, t, scale, mask, mode=KEEP_SUBNORMALS)
            offset = col
            if y.dtype == np.int8:  # no cast leads straight there
                whole, half = Reg.RegTensor(np.int16), Reg.RegTensor(np.float16)
                Reg.Cast(whole, t, mask, trait=SATURATE)
                Reg.Cast(half, whole, mask, trait=FROM_INTEGER)
                Reg.Cast(result, half, mask, trait=SATURATE)
            elif y.dtype in (E2M1, E1M2):
                # Two neighbouring bfloat16 lanes make one byte, so there are half as many to store.
                short = Reg.RegTensor(bfloat16)
                Reg.Cast(short, t, mask, trait=NARROW)
                Reg.Pack(short.view(np.uint16), short.view(np.uint32))
                mask, _ = Reg.UpdateMask(np.uint32, min(cols - col, LANES) // 2)
                Reg.Cast(
                    result, short, mask, trait=Reg.CastTrait(ZERO, Reg.SatMode.UNKNOWN, ZEROING, rounding)
                )
                offset = col // 2
            else:
                Reg.Cast(result, t, mask, trait=SATURATE)
            Reg.StoreAlign(y + row * y_pitch + offset, result, mask, dist=Reg.StoreDist.DIST_PACK4_B32)
