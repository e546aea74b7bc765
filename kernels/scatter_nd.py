"""ScatterNd: ScatterNdAdd into an array of zeros. The kernel is in scatter_rows."""

from collections.abc import Sequence

import numpy as np

from vreg.kernels import scatter_nd_add, scatter_rows
from vreg.kernels.host import check_dtype, integers, required_inputs
from vreg.operators import Arguments, Row, Shape, Tensor


def reference(indices: np.ndarray, updates: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return scatter_nd_add.reference(np.zeros(shape, updates.dtype), indices, updates)


def scatter_nd(
    indices: np.ndarray, updates: np.ndarray, shape: Sequence[int], *, bug: str | None = None
) -> np.ndarray:
    """An array of `shape` that holds each update at its coordinates, and 0 elsewhere. Repeats add up."""
    updates = check_dtype("updates", updates, scatter_rows.DTYPES)
    shape = integers("shape", shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"shape {shape} has a negative length")
    zeros = np.broadcast_to(np.zeros((), updates.dtype), shape)
    return scatter_nd_add.scatter_nd_add(zeros, indices, updates, bug=bug)


def _shape_input(shape: Shape, dtype: np.dtype) -> Tensor:
    """The lengths as an input array. It is planned as the output, so that the memory limit counts that."""
    return Tensor(shape, dtype, make=lambda *_: np.array(shape, np.int64))


def _arguments(
    shape: Shape, dtype: np.dtype, count: int = 8, depth: int = 1, index_dtype: str = "int32"
) -> Arguments:
    """A case's shape is the output's."""
    given = scatter_nd_add.arguments(shape, dtype, count, depth, index_dtype)
    return {"indices": given["indices"], "updates": given["updates"], "shape": _shape_input(shape, dtype)}


def _from_row(row: Row) -> Arguments:
    """The shape is an input to the vendor's operator; a sheet gives its values as an attribute."""
    indices, updates = required_inputs(row, 2)
    if "shape" not in row.attrs:
        raise ValueError("the row's attributes do not give the values of the shape")
    shape = _shape_input(integers("shape", row.attrs["shape"]), updates.dtype)
    return {"indices": indices, "updates": updates, **scatter_rows.without_locking(row), "shape": shape}


OPERATOR = scatter_rows.describe(
    scatter_nd,
    reference,
    arguments=_arguments,
    tiling=lambda shape, indices, updates: scatter_rows.tiling_at(shape, updates.dtype, indices.shape),
    draw=scatter_nd_add.draw,
    from_row=_from_row,
)
