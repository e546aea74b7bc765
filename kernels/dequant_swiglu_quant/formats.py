"""The output types, and rounding to them in NumPy."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

import vreg
from vreg.kernels.host import check_choice

INT8, E5M2, E4M3 = map(np.dtype, (np.int8, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn))
E2M1, E1M2 = np.dtype(vreg.fp4x2_e2m1_t), np.dtype(vreg.fp4x2_e1m2_t)

NAMES = {"int8": INT8, "float8_e5m2": E5M2, "float8_e4m3fn": E4M3, "float4_e2m1": E2M1, "float4_e1m2": E1M2}
CODES = {2: INT8, 35: E5M2, 36: E4M3, 40: E2M1, 41: E1M2}  # the vendor's dst_type
LARGEST = {INT8: 127.0, E5M2: 57344.0, E4M3: 448.0, E2M1: 6.0, E1M2: 1.75}
# A 4-bit float is a sign bit and a position in this list.
MAGNITUDES = {E2M1: (0, 0.5, 1, 1.5, 2, 3, 4, 6), E1M2: (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75)}
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rint": np.rint,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}


def output_type(dst_type: Any, round_mode: str) -> np.dtype:
    """The type that `dst_type` stands for: a type, its name, or the vendor's number for it."""
    spellings = [*NAMES.items(), *CODES.items(), (ml_dtypes.float4_e2m1fn, E2M1), ("float4_e2m1fn", E2M1)]
    if isinstance(dst_type, type | np.dtype):
        spellings = [(dtype, dtype) for dtype in LARGEST] + [(np.dtype(ml_dtypes.float4_e2m1fn), E2M1)]
    dtype = next((dtype for spelling, dtype in spellings if spelling == dst_type), None)
    if dtype is None:
        known = ", ".join(f"{name} ({code})" for name, code in zip(NAMES, CODES, strict=True))
        raise ValueError(f"dst_type must be one of {known}, not {dst_type!r}")
    modes = list(ROUNDINGS) if dtype in MAGNITUDES else ["rint"]
    check_choice("round_mode" if dtype in MAGNITUDES else f"round_mode for {dtype}", round_mode, modes)
    return dtype


def rounded(values: np.ndarray, dtype: np.dtype, round_mode: str) -> np.ndarray:
    """float32 values in an output type. They saturate, and NaN becomes 0."""
    limit = LARGEST[dtype]
    values = np.clip(values, -128 if dtype == INT8 else -limit, limit)
    values[np.isnan(values)] = 0
    if dtype not in MAGNITUDES:
        return (np.rint(values) if dtype == INT8 else values).astype(dtype)
    values = values.astype(ml_dtypes.bfloat16).astype(np.float32)  # the chip's only way to 4 bits
    position = np.copysign(np.interp(np.abs(values), MAGNITUDES[dtype], range(8)), values)
    codes = np.abs(ROUNDINGS[round_mode](position)).astype(np.uint8) | np.signbit(values) * np.uint8(8)
    return (codes[..., 0::2] | codes[..., 1::2] << 4).view(dtype)


def decode(y: np.ndarray) -> np.ndarray:
    """The values of an output as float32. Each element of a 4-bit type gives two."""
    if y.dtype not in MAGNITUDES:
        return y.astype(np.float32)
    magnitudes = np.array(MAGNITUDES[y.dtype], np.float32)
    pairs = y.view(np.uint8)
    codes = np.stack([pairs & 15, pairs >> 4], -1).reshape(*y.shape[:-1], 2 * y.shape[-1])
    return np.concatenate([magnitudes, -magnitudes])[codes]
