"""Turning each `Tensor` into a seeded random array."""

import math

import ml_dtypes
import numpy as np

from vreg.dtypes import DType
from vreg.operators import Arguments, Tensor

MEMORY_LIMIT = 2**31
# A larger input repeats its first so many elements, since drawing them would take longer than the kernel.
# The number is prime, so no stride or tile lines up with it.
PERIOD = 1_048_573
SPECIAL_SHARE = 50  # each special value takes about one element in so many


def check_size(nbytes: int, limit: int) -> None:
    if nbytes > limit:
        size = f"{nbytes / 2**20:,.1f} MiB" if nbytes < 2**70 else "over 2^70 bytes"
        raise MemoryError(f"its tensors take {size}, above the memory limit of {limit / 2**20:,g} MiB")


def planned_bytes(arguments: Arguments) -> int:
    return sum(value.nbytes for value in arguments.values() if isinstance(value, Tensor))


def allocate(arguments: Arguments, seed: int) -> Arguments:
    """The arguments with an array for each `Tensor`."""
    rng = np.random.default_rng(seed)
    made = dict(arguments)
    for name, tensor in arguments.items():
        if isinstance(tensor, Tensor):
            made[name] = tensor.make(rng, made) if tensor.make else random_array(tensor, rng)
    return made


def is_float(dtype: DType) -> bool:
    return "float" in dtype.name or "complex" in dtype.name


def random_array(tensor: Tensor, rng: np.random.Generator) -> np.ndarray:
    array = np.empty(tensor.shape, tensor.dtype)
    flat = array.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        _fill(flat[:PERIOD], tensor, rng)
    for start in range(PERIOD, flat.size, PERIOD):
        flat[start : start + PERIOD] = flat[: min(PERIOD, flat.size - start)]
    return array


def _fill(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> None:
    if tensor.dtype.names:  # a type that NumPy cannot compute on: any bits
        flat.view(np.uint8)[:] = rng.integers(0, 256, flat.nbytes, np.uint8)
        return
    special = (_fill_floats if is_float(tensor.dtype) else _fill_integers)(flat, tensor, rng)
    if special:
        count = min(max(flat.size // SPECIAL_SHARE, 1) * len(special), flat.size)
        values = np.resize(np.array(special).astype(tensor.dtype), count)
        flat[rng.choice(flat.size, count, replace=False)] = values


def _bounds(tensor: Tensor, default: int, least: float, most: float) -> list[float]:
    given = ((tensor.low, -default), (tensor.high, default))
    # NaN is the one value that differs from itself; math.isnan would overflow on a huge integer.
    return sorted(min(max(usual if x is None or x != x else x, least), most) for x, usual in given)


def _fill_floats(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> list[float]:
    """Fill the array, and return the special values to scatter over it."""
    unbounded = [x for x in (tensor.low, tensor.high) if isinstance(x, float) and not math.isfinite(x)]
    if len(unbounded) == 2 and repr(tensor.low) == repr(tensor.high):
        flat[:] = tensor.low
        return list(tensor.special)
    largest = float(ml_dtypes.finfo(flat.dtype).max)
    low, high = _bounds(tensor, 2, -largest, largest)
    share = rng.random(flat.size)
    flat[:] = low if low == high else low * (1 - share) + high * share
    return [*tensor.special, *unbounded]


def _fill_integers(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> list[float]:
    info = None if flat.dtype == np.bool_ else ml_dtypes.iinfo(flat.dtype)
    least, most = (int(info.min), int(info.max)) if info else (0, 1)
    low, high = map(int, _bounds(tensor, 100, least, most))
    wide = np.uint64 if flat.dtype == np.uint64 else np.int64
    flat[:] = rng.integers(low, high, flat.size, wide, endpoint=True)
    return [int(min(max(x, least), most)) for x in tensor.special if x == x]
