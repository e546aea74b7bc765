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
TTK_SHARE = 4  # in a sheet's input, the bounds and special values together take one in so many
WHOLE_RANGE = 0.99  # of the type's largest value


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
    if "complex" in flat.dtype.name:
        parts = flat.view(ml_dtypes.finfo(flat.dtype).dtype).reshape(-1, 2)
        for part in parts.T:
            _fill_reals(part, tensor, rng)
        parts[~np.isfinite(parts[:, 1]), 1] = 0
    else:
        _fill_reals(flat, tensor, rng)


def _fill_reals(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> None:
    special = (_fill_floats if is_float(flat.dtype) else _fill_integers)(flat, tensor, rng)
    # Integers go straight to their type: a list of small and huge ones would become float64.
    values = np.array(special, float if is_float(flat.dtype) else _wide(flat.dtype)).astype(flat.dtype)
    if tensor.like_ttk:
        values = np.unique(values.view(f"u{flat.itemsize}")).view(flat.dtype)
        if flat.size <= values.size:  # too few elements for all: any of these, or a random one
            flat[:] = rng.permutation(np.concatenate([flat, values]))[: flat.size]
            return
    if values.size:
        each = flat.size // (TTK_SHARE * values.size if tensor.like_ttk else SPECIAL_SHARE)
        count = min(max(each, 1) * values.size, flat.size)
        flat[rng.choice(flat.size, count, replace=False)] = np.resize(values, count)


def _wide(dtype: DType) -> type[np.integer]:
    return np.uint64 if dtype == np.uint64 else np.int64


def _bounds(tensor: Tensor, default: int, least: float, most: float) -> list[float]:
    def bound(given: float | None, usual: int) -> float:
        if given != given:  # NaN; math.isnan would overflow on a huge integer
            given = 0 if tensor.like_ttk else None
        return min(max(usual if given is None else given, least), most)

    return sorted([bound(tensor.low, -default), bound(tensor.high, default)])


def _fill_floats(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> list[float]:
    """Fill the array, and return the special values to scatter over it."""
    unbounded = [x for x in (tensor.low, tensor.high) if isinstance(x, float) and not math.isfinite(x)]
    if len(unbounded) == 2 and repr(tensor.low) == repr(tensor.high):
        flat[:] = tensor.low
        return [*tensor.special, *unbounded] if tensor.like_ttk else list(tensor.special)
    info = ml_dtypes.finfo(flat.dtype)
    largest = float(info.max)
    low, high = _bounds(tensor, 2, -largest, largest)
    if tensor.like_ttk and flat.dtype == ml_dtypes.float8_e8m0fnu:  # it has only positive powers of two
        low = low if low > 0 else 2**-3
        high = high if high >= low else max(low, 2**7)
    share = rng.random(flat.size)
    if tensor.like_ttk and low < 0 < high and max(-low, high) >= WHOLE_RANGE * largest:
        exponents = rng.uniform(math.log2(float(info.tiny)), math.log2(largest), flat.size)
        flat[:] = np.clip(np.copysign(np.exp2(exponents), share - 0.5), low, high)
    else:
        flat[:] = low if low == high else low * (1 - share) + high * share
    return [*tensor.special, *unbounded, *((low, high) if tensor.like_ttk else ())]


def _fill_integers(flat: np.ndarray, tensor: Tensor, rng: np.random.Generator) -> list[float]:
    info = None if flat.dtype == np.bool_ else ml_dtypes.iinfo(flat.dtype)
    least, most = (int(info.min), int(info.max)) if info else (0, 1)
    low, high = map(int, _bounds(tensor, 2 if tensor.like_ttk else 100, least, most))
    flat[:] = rng.integers(low, high, flat.size, _wide(flat.dtype), endpoint=True)
    special = [*tensor.special, *((low, high) if tensor.like_ttk else ())]
    return [int(min(max(x, least), most)) for x in special if x == x]
