"""Element types. Each is a NumPy dtype; those that NumPy and ml_dtypes lack are one-field records."""

from typing import Any

import ml_dtypes
import numpy as np

from vreg.chip import REGISTER_BYTES
from vreg.faults import KernelError

DType = np.dtype[Any]

BOOL = np.dtype(np.bool_)
I8, I16, I32, I64 = (np.dtype(f"i{size}") for size in (1, 2, 4, 8))
U8, U16, U32, U64 = (np.dtype(f"u{size}") for size in (1, 2, 4, 8))
F16, F32, F64 = (np.dtype(f"f{size}") for size in (2, 4, 8))
BF16 = np.dtype(ml_dtypes.bfloat16)
E4M3 = np.dtype(ml_dtypes.float8_e4m3fn)
E5M2 = np.dtype(ml_dtypes.float8_e5m2)
E8M0 = np.dtype(ml_dtypes.float8_e8m0fnu)
HIF8 = np.dtype([("hifloat8", "u1")])
# An element of a 4-bit type is a byte that holds two values, the first in its low half.
E2M1X2 = np.dtype([("fp4x2_e2m1", "u1")])
E1M2X2 = np.dtype([("fp4x2_e1m2", "u1")])
I4X2 = np.dtype([("int4x2", "u1")])
C32 = np.dtype(ml_dtypes.complex32)
C64 = np.dtype(np.complex64)

VENDOR_NAMES: dict[DType, str] = {
    BOOL: "bool",
    **{t: f"{t.name}_t" for t in (I8, U8, I16, U16, I32, U32, I64, U64)},
    F16: "half",
    BF16: "bfloat16_t",
    F32: "float",
    E4M3: "fp8_e4m3fn_t",
    E5M2: "fp8_e5m2_t",
    E8M0: "fp8_e8m0_t",
    HIF8: "hifloat8_t",
    E2M1X2: "fp4x2_e2m1_t",
    E1M2X2: "fp4x2_e1m2_t",
    I4X2: "int4x2_t",
    C32: "complex32",
    C64: "complex64",
}
ELEMENTS = tuple(VENDOR_NAMES)
SIGNED = (I8, I16, I32, I64)
UNSIGNED = (U8, U16, U32, U64)
INTEGERS = SIGNED + UNSIGNED
FLOATS = (F16, BF16, F32)
COMPLEX = (C32, C64)
B16_AND_B32 = tuple(dtype for dtype in ELEMENTS if dtype.itemsize in (2, 4))
UP_TO_32_BITS = tuple(dtype for dtype in ELEMENTS if dtype.itemsize <= 4)

PACKED = {np.dtype(ml_dtypes.float4_e2m1fn): E2M1X2, np.dtype(ml_dtypes.int4): I4X2}


def name(dtype: DType) -> str:
    """How a Python user spells the type."""
    return VENDOR_NAMES.get(dtype, str(dtype)) if dtype.names else dtype.name


def element(spec: Any) -> DType:
    """The chip's element type that `spec` names. ml_dtypes' 4-bit types name their packed pairs."""
    if not isinstance(spec, type | np.dtype | str):
        raise KernelError(f"expected an element type such as np.float32, not {spec}")
    try:
        dtype = np.dtype(spec)
    except TypeError:
        raise KernelError(f"{spec!r} is not an element type") from None
    dtype = PACKED.get(dtype, dtype)
    if dtype not in VENDOR_NAMES:
        raise KernelError(f"the chip has no {name(dtype)}; it has {', '.join(map(name, ELEMENTS))}")
    return dtype


def lanes(dtype: Any) -> int:
    """How many elements of `dtype` a register holds."""
    return REGISTER_BYTES // element(dtype).itemsize


def unsigned(size: int) -> DType:
    return UNSIGNED[size.bit_length() - 1]


def signed(size: int) -> DType:
    return SIGNED[size.bit_length() - 1]


def carrier(dtype: DType) -> DType:
    """The type that holds `dtype` in LLVM: itself where every host computes on it, else its raw bits."""
    return dtype if dtype in (*INTEGERS, F32, F64) else unsigned(dtype.itemsize)
