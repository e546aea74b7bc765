"""Turning each `Tensor` into a seeded random array."""

import math

import ml_dtypes
import numpy as np

from vreg.dtypes import DType
from vreg.operators import Arguments, Tensor

MEMORY_LIMIT = 2**30
CHUNK = 2**18  # elements drawn at once, so that no float64 copy of a large input exists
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
    if tensor.dtype.names:  # a type that NumPy cannot compute on: any bits
        flat.view(np.uint8)[:] = rng.integers(0, 256, flat.nbytes, np.uint8)
        return array
    with np.errstate(over="ignore", invalid="ignore"):
        special = (_fill_floats if is_float(tensor.dtype) else _fill_integers)(flat, tensor, rng)
        if special and flat.size:
            count = max(flat.size // SPECIAL_SHARE * len(special), len(special))
            places = rng.choice(flat.size, min(count, flat.size), replace=False)
            flat[places] = np.resize(np.array(special).astype(tensor.dtype), places.size)
    return array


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
    for start in range(0, flat.size, CHUNK):
        part = flat[start : start + CHUNK]
        share = rng.random(part.size)
        part[:] = low if low == high else low * (1 - share) + high * share
    return [*tensor.special, *unbounded]


def _fill_integers(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> list[float]:
    info = None if flat.dtype == np.bool_ else ml_dtypes.iinfo(flat.dtype)
    least, most = (int(info.min), int(info.max)) if info else (0, 1)
    low, high = map(int, _bounds(tensor, 100, least, most))
    wide = np.uint64 if flat.dtype == np.uint64 else np.int64
    for start in range(0, flat.size, CHUNK):
        part = flat[start : start + CHUNK]
        part[:] = rng.integers(low, high, part.size, wide, endpoint=True)
    return [int(min(max(x, least), most)) for x in tensor.special if x == x]
