"""Arrays of the sheets' dtypes: as goldens see them, with an element to a value, and as kernels do."""

import functools
import importlib
import importlib.util

import numpy as np

from vreg import dtypes
from vreg.dtypes import DType
from vreg.folders.cases import Spec
from vreg.operators import Tensor
from vreg.sweep.inputs import random_array
from vreg.sweep.literals import parse_dtype

FOUR_BITS = ("int4", "float4_e2m1", "float4_e1m2")
BELOW_A_BYTE = (*FOUR_BITS, "uint1")
IN_EN_DTYPES = ("hifloat8", "float8_e8m0", "float4_e2m1", "float4_e1m2")
WIDER = {"float16": "float32", "bfloat16": "float32", "float32": "float64"}
WIDER |= {"complex32": "complex64", "complex64": "complex128"}


@functools.cache
def numpy_dtype(name: str) -> DType:
    """TTK gives goldens some types from the package en_dtypes, and so does vreg where that is installed."""
    if name in IN_EN_DTYPES and importlib.util.find_spec("en_dtypes"):
        return np.dtype(getattr(importlib.import_module("en_dtypes"), name))
    return parse_dtype(name)


def sheet_name(dtype: DType) -> str:
    named = {parse_dtype(name): name for name in IN_EN_DTYPES}
    return named.get(dtype, dtype.name)


def drawn(spec: Spec, rng: np.random.Generator) -> np.ndarray:
    own, wanted = parse_dtype(spec.dtype), numpy_dtype(spec.dtype)
    low, high = (*spec.limits, *spec.limits, None, None)[:2]
    special = [each for each in spec.limits[2:] if each is not None]
    is_cast = bool(own.names) and not wanted.names
    tensor = Tensor(spec.shape or (), dtypes.F32 if is_cast else own, low, high, special, like_ttk=True)
    array = random_array(tensor, rng)
    return array.astype(wanted) if is_cast else array.view(wanted)


def converted(value: object, name: str) -> np.ndarray:
    """A contiguous array of the dtype. Raw bytes are taken as its bits."""
    array, dtype = np.asarray(value, order="C"), numpy_dtype(name)
    is_raw = array.dtype.type is np.void or sheet_name(array.dtype) == name
    if array.itemsize == dtype.itemsize and (is_raw or (name in IN_EN_DTYPES and array.dtype == np.uint8)):
        return array.view(dtype)
    if not np.can_cast(array.dtype, dtype, "unsafe"):  # two narrow types, which know nothing of each other
        array = array.astype(np.float32)
    with np.errstate(all="ignore"):
        return array.astype(dtype, copy=False)


def promoted(array: np.ndarray) -> np.ndarray:
    return array.astype(WIDER.get(array.dtype.name, array.dtype))


def for_golden(array: np.ndarray) -> np.ndarray:
    """TTK holds complex32 as float16, with a last axis for the two parts, and uint1 as packed bytes."""
    if array.dtype.name == "uint1":
        rows = array.shape[:-1] if array.ndim and array.shape[-1] % 8 == 0 and array.size else ()
        return packed(array, "uint1").reshape(*rows, -1)
    return array[..., None].view(np.float16) if array.dtype == dtypes.C32 else array


def from_golden(array: np.ndarray, name: str) -> np.ndarray:
    if name == "uint1" and array.dtype == np.uint8:
        return np.unpackbits(np.atleast_1d(array), axis=-1, bitorder="little").view(numpy_dtype(name))
    if name != "complex32" or array.dtype.kind != "f" or array.shape[-1:] != (2,):
        return array
    return converted(array, "float16").view(dtypes.C32)[..., 0]


def packed(array: np.ndarray, name: str) -> np.ndarray:
    """The bytes that a kernel sees, in the array's shape unless elements share a byte."""
    if name == "uint1":
        return np.packbits(array.reshape(-1).view(np.uint8) & 1, bitorder="little")
    if name not in FOUR_BITS:
        return array.view(parse_dtype(name))
    halves = np.zeros(array.size + array.size % 2, np.uint8)
    halves[: array.size] = array.reshape(-1).view(np.uint8) & 15
    return halves[::2] | halves[1::2] << 4


def unpacked(memory: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The first elements of a kernel's tensor."""
    flat = memory.reshape(-1)
    if name in FOUR_BITS:
        flat = np.stack([flat & 15, flat >> 4], axis=1).reshape(-1)
    elif name == "uint1":
        flat = np.unpackbits(flat, bitorder="little")
    return flat.view(numpy_dtype(name))[: int(np.prod(shape, dtype=np.int64))].reshape(shape)
