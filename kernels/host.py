"""What the operators share on the host: sizes, the UB's budget, and checks of their arguments."""

import operator
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import vreg
from vreg.operators import Bug, Row, Tensor


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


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


def as_tensor(values: ArrayLike) -> np.ndarray:
    """The values as an array in the host's byte order."""
    array = np.asarray(values)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def check_choice(what: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(str, choices))}, not {value}")


def check_axis(what: str, axis: Any, rank: int) -> int:
    """The axis counted from the front."""
    if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise ValueError(f"{what} must be an integer in [{-rank}, {rank}) for rank {rank}, not {axis!r}")
    return int(axis) % rank


def check_count(what: str, count: Any) -> None:
    if not isinstance(count, int | np.integer) or count < 0:
        raise ValueError(f"{what} must be an integer from 0 up, not {count!r}")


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
