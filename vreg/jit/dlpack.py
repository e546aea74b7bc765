"""Another library's CPU array as a NumPy array of the same memory. NumPy's own import has no bfloat16."""

import ctypes
from typing import Any, Protocol, runtime_checkable

import ml_dtypes
import numpy as np

from vreg import dtypes

HOST_DEVICES = (1, 3, 11)  # plain memory, and what CUDA and ROCm have pinned
READ_ONLY, IS_COPIED = 1, 2
# By DLPack's code, bits and lanes.
TYPES: dict[tuple[int, int, int], dtypes.DType] = {
    **{
        (code, 8 * x.itemsize, 1): x
        for code, group in enumerate((dtypes.SIGNED, dtypes.UNSIGNED))
        for x in group
    },
    **{(2, 8 * each.itemsize, 1): each for each in (dtypes.F16, dtypes.F32, dtypes.F64)},
    **{(5, 8 * each.itemsize, 1): each for each in (*dtypes.COMPLEX, np.dtype(np.complex128))},
    (4, 16, 1): dtypes.BF16,
    (6, 8, 1): dtypes.BOOL,
    (10, 8, 1): dtypes.E4M3,
    (11, 8, 1): np.dtype(ml_dtypes.float8_e4m3fnuz),
    (12, 8, 1): dtypes.E5M2,
    (13, 8, 1): np.dtype(ml_dtypes.float8_e5m2fnuz),
    (14, 8, 1): dtypes.E8M0,
    (17, 4, 2): dtypes.E2M1X2,
}


@runtime_checkable
class Exporter(Protocol):
    def __dlpack__(self, *arguments: Any, **keywords: Any) -> object: ...


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("owner_and_deleter", ctypes.c_size_t * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Borrowed:
    """The capsule is never marked as used, so its own destructor gives the memory back."""

    def __init__(self, capsule: object, tensor: _Tensor, itemsize: int, is_read_only: bool) -> None:
        self.capsule = capsule
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data + tensor.offset, is_read_only),
            "typestr": f"|V{itemsize}",
            "shape": tuple(tensor.shape[: tensor.rank]),
            "strides": tuple(x * itemsize for x in tensor.strides[: tensor.rank]) if tensor.strides else None,
        }


def view_of(source: Exporter, name: str) -> np.ndarray:
    """`name` is what an error calls it."""
    try:
        try:
            capsule = source.__dlpack__(max_version=(1, 1))
        except TypeError:  # it is older than DLPack 1.0
            capsule = source.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be shared through DLPack: {error}") from error
    kind = _name_of(capsule) if type(capsule).__name__ == "PyCapsule" else None
    if kind == b"dltensor":
        tensor, flags = _Tensor.from_address(_pointer_of(capsule, kind)), 0
    elif (
        kind == b"dltensor_versioned"
        and (whole := _Versioned.from_address(_pointer_of(capsule, kind))).version[0] == 1
    ):
        tensor, flags = whole.tensor, whole.flags
    else:
        raise TypeError(f"{name} does not give a tensor of DLPack 0 or 1")
    if tensor.device[0] not in HOST_DEVICES:
        raise TypeError(f"{name} is not in the CPU's memory. Copy it there, as with .cpu()")
    dtype = TYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        raise TypeError(
            f"{name} has a type that the chip lacks: DLPack's code {tensor.code}, of {tensor.bits} bits"
        )
    if 0 in (shape := tensor.shape[: tensor.rank]):
        return np.empty(shape, dtype)
    if not tensor.data:
        raise TypeError(f"{name} has no memory")
    return np.asarray(_Borrowed(capsule, tensor, dtype.itemsize, bool(flags & (READ_ONLY | IS_COPIED)))).view(
        dtype
    )


def as_array(value: object) -> np.ndarray:
    """`np.asarray`, which also takes what only DLPack can describe."""
    is_foreign = not isinstance(value, np.ndarray) and isinstance(value, Exporter)
    return view_of(value, "this array") if is_foreign else np.asarray(value)  # type: ignore[arg-type]
