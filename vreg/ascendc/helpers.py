"""The vendor's small helpers and constants, which kernels use everywhere."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vreg.ascendc.system import static_cast
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES, Chip
from vreg.dtypes import BF16

VECTOR_REG_WIDTH = REGISTER_BYTES
ONE_BLK_SIZE = BLOCK_BYTES


def GetDataBlockSizeInBytes() -> int:
    return BLOCK_BYTES


def GetUBSizeInBytes() -> int:
    return Chip.ub_size


def CeilDivision(n: int, unit: int) -> int:
    """`(n + unit - 1) / unit` in int32, and 0 if `unit` is 0."""
    n, unit = static_cast(np.int32, n), static_cast(np.int32, unit)
    if unit == 0:
        return 0
    top = static_cast(np.int32, n + unit - 1)
    return top // unit if (top < 0) == (unit < 0) else -(-top // unit)


def DivCeil(n: int, unit: int) -> int:
    """`(n + unit - 1) / unit` in uint32."""
    n, unit = static_cast(np.uint32, n), static_cast(np.uint32, unit)
    return static_cast(np.uint32, n + unit - 1) // unit


def AlignUp(n: int, unit: int) -> int:
    """`n` rounded up to a multiple of `unit`, in uint32."""
    return static_cast(np.uint32, DivCeil(n, unit) * static_cast(np.uint32, unit))


def ToFloat(value: Any) -> Any:
    return static_cast(np.float32, value)


def ToBfloat16(value: Any) -> Any:
    return static_cast(BF16, value)


def asc_vf_call(function: Callable[..., None], *arguments: Any) -> None:
    """`asc_vf_call<F>(...)`, which is just a call of the vector function."""
    function(*arguments)
