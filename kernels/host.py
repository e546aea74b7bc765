"""What the operators share on the host: the UB's budget, and checks of their arguments."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import vreg
from vreg.kernels.tiles import as_tensor, check_choice
from vreg.operators import Bug, Row, Tensor


def usable_ub(least: int) -> int:
    """The bytes of UB that a tiling may hand out, which must be at least `least`.

    One register's worth stays free: a load always reads 256 bytes, even from the end of the last buffer.
    """
    size = vreg.get_options().chip.ub_size
    if size < least + 256:
        raise ValueError(f"this operator needs {least + 256} bytes of UB, and the chip has {size}")
    return size - 256


def accumulator(dtype: np.dtype) -> np.dtype:
    """The 32-bit type in which values of `dtype` are added up."""
    return np.dtype(np.int32 if dtype.kind in "iub" else np.float32)


def check_dtype(name: str, value: ArrayLike, dtypes: Sequence[Any]) -> np.ndarray:
    """`value` as an array, which must have one of the types."""
    array = as_tensor(value)
    if array.dtype not in dtypes:
        known = " or ".join(np.dtype(dtype).name for dtype in dtypes)
        raise ValueError(f"{name} must have dtype {known}, not {array.dtype}")
    return array


def check_bug(bug: str | None, bugs: Sequence[Bug]) -> None:
    check_choice("bug", bug, [None, *(known.name for known in bugs)])


def integers(name: str, value: Any) -> tuple[int, ...]:
    """An attribute that is one integer or a list of them."""
    try:
        return tuple(map(operator.index, value if np.ndim(value) else [value]))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an integer or a list of integers, not {value!r}") from None


def check_shape(name: str, array: np.ndarray, shape: Sequence[int]) -> None:
    if array.shape != tuple(shape):
        raise ValueError(f"{name} must have shape {tuple(shape)}, not {array.shape}")


def required_inputs(row: Row, count: int) -> list[Tensor]:
    """The first `count` inputs of a sheet's row."""
    inputs = [tensor for tensor in row.inputs[:count] if tensor]
    if len(inputs) < count:
        raise ValueError(f"the row must give the operator's first {count} inputs")
    return inputs
