"""Judging an output against its reference."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

from vreg import dtypes
from vreg.operators import Tolerance
from vreg.sweep.inputs import is_float

CHUNK = 2**18  # elements compared at once, so that no float64 copy of a large output exists
FP4_PAIRS = (dtypes.E2M1X2, dtypes.E1M2X2)


class Comparison(NamedTuple):
    """`wrong` of `elements` are outside the tolerance. `detail` says so in words.

    `address` is where the element that `detail` names lies in the host's memory.
    """

    matches: bool
    elements: int
    wrong: int
    detail: str
    address: int = 0


def address_of(array: np.ndarray, at: int) -> int:
    """Of the element that comes at `at`, row by row."""
    steps = zip(np.unravel_index(at, array.shape), array.strides, strict=True)
    return array.ctypes.data + sum(int(index) * stride for index, stride in steps)


def compare(actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> Comparison:
    """A reference in a wider type of the same kind is first rounded to the output's type."""
    if actual.shape != expected.shape:
        return _unlike(actual, f"its shape is {actual.shape}, and the reference's is {expected.shape}")
    with np.errstate(all="ignore"):
        if expected.itemsize > actual.itemsize and is_float(expected.dtype) == is_float(actual.dtype):
            expected = expected.astype(actual.dtype)
        if actual.dtype.newbyteorder("=") != expected.dtype.newbyteorder("="):
            return _unlike(actual, f"its dtype is {actual.dtype}, and the reference's is {expected.dtype}")
        got, want = np.ravel(actual), np.ravel(expected).astype(actual.dtype, copy=False)
        inexact, wrong, first = _count(got, want, tolerance)

    if not inexact:
        return Comparison(True, got.size, 0, f"all {got.size:,} elements equal the reference bit for bit")
    within = ", ".join(f"{name}={value:g}" for name, value in tolerance._asdict().items() if value)
    if not wrong:
        return Comparison(True, got.size, 0, f"all {got.size:,} elements match the reference ({within})")
    index = list(map(int, np.unravel_index(first, actual.shape)))
    detail = (
        f"{wrong:,} of {got.size:,} elements differ from the reference ({within or 'bit for bit'}); "
        f"the first, at {index}, is {got[first]} and should be {want[first]}"
    )
    return Comparison(
        wrong <= tolerance.outliers * got.size, got.size, wrong, detail, address_of(actual, first)
    )


def _unlike(actual: np.ndarray, detail: str) -> Comparison:
    return Comparison(False, actual.size, actual.size, detail)


def _count(got: np.ndarray, want: np.ndarray, tolerance: Tolerance) -> tuple[int, int, int]:
    """How many elements differ at all, how many by too much, and where the first of those is."""
    inexact, wrong, first = 0, 0, 0
    for start in range(0, got.size, CHUNK):
        a, b = got[start : start + CHUNK], want[start : start + CHUNK]
        differs = _bits(a) != _bits(b)
        if is_float(a.dtype) and differs.any():
            differs &= ~(np.isnan(a) & np.isnan(b))
        places = np.flatnonzero(differs)
        inexact += places.size
        if places.size and any(tolerance[:3]):
            places = places[~_close(a[places], b[places], tolerance)]
        if places.size and not wrong:
            first = start + int(places[0])
        wrong += places.size
    return inexact, wrong, first


def _bits(values: np.ndarray) -> np.ndarray:
    return values.view(f"{'u' if values.itemsize <= 8 else 'V'}{values.itemsize}")


def _close(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    if a.dtype in FP4_PAIRS:
        low = _steps(_bits(a) & 15, _bits(b) & 15, 4)
        return np.maximum(low, _steps(_bits(a) >> 4, _bits(b) >> 4, 4)) <= tolerance.steps
    if a.dtype.names:
        return np.zeros(a.size, bool)
    if not is_float(a.dtype):
        apart = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
        return apart <= np.maximum(tolerance.atol + tolerance.rtol * abs(b.astype(float)), tolerance.steps)
    wide = complex if "complex" in a.dtype.name else float
    close = np.isclose(a.astype(wide), b.astype(wide), tolerance.rtol, tolerance.atol)
    if tolerance.steps and wide is float:
        near = _steps(_bits(a), _bits(b), ml_dtypes.finfo(a.dtype).bits) <= tolerance.steps
        close |= near & ~np.isnan(a) & ~np.isnan(b)
    return close


def _steps(a: np.ndarray, b: np.ndarray, width: int) -> np.ndarray:
    """How many representable values lie between floats, given as `width` bits of sign and magnitude."""
    sign = 1 << width - 1
    size_a, size_b = a & sign - 1, b & sign - 1
    same_sign = (a ^ b) & sign == 0
    return np.where(same_sign, np.maximum(size_a, size_b) - np.minimum(size_a, size_b), size_a + size_b)
