"""ScatterNdAdd: adds slices to `var` at coordinates along its first axes. The kernel is in scatter_rows."""

import numpy as np

from vreg.kernels import scatter_rows
from vreg.kernels.host import check_dtype, required_inputs
from vreg.operators import Arguments, Case, Row, Shape, Tensor


def reference(var: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
    return scatter_rows.reference(var, tuple(np.moveaxis(indices, -1, 0)), updates)


def scatter_nd_add(
    var: np.ndarray, indices: np.ndarray, updates: np.ndarray, *, bug: str | None = None
) -> np.ndarray:
    """A copy of `var` after `var[tuple(indices[i])] += updates[i]`, for every position `i` in `indices`.

    `indices` is [..., depth], and `updates` has shape `indices.shape[:-1] + var.shape[depth:]`.
    """
    var = check_dtype("var", var, scatter_rows.DTYPES)
    indices = check_dtype("indices", indices, scatter_rows.INDEX_DTYPES)
    if not indices.ndim or not 1 <= indices.shape[-1] <= var.ndim:
        raise ValueError(f"the last axis of indices {indices.shape} must hold 1 to {var.ndim} coordinates")
    return scatter_rows.added_at(var, indices, updates, bug=bug)


def arguments(
    shape: Shape, dtype: np.dtype, count: int = 8, depth: int = 1, index_dtype: str = "int32"
) -> Arguments:
    if not 1 <= depth <= len(shape):
        raise ValueError(f"depth must be from 1 to {len(shape)}, not {depth}")
    indices = scatter_rows.random_indices((count, depth), index_dtype, shape[:depth])
    return {
        "var": Tensor(shape, dtype),
        "indices": indices,
        "updates": Tensor((count, *shape[depth:]), dtype),
    }


def draw(case: Case, rng: np.random.Generator) -> Case:
    depth = int(rng.integers(1, len(case.shape) + 1))
    return scatter_rows.draw_count(case, rng, case.shape[:depth], depth=depth)


def _from_row(row: Row) -> Arguments:
    var, indices, updates = required_inputs(row, 3)
    return {"var": var, "indices": indices, "updates": updates, **scatter_rows.without_locking(row)}


OPERATOR = scatter_rows.describe(
    scatter_nd_add,
    reference,
    arguments=arguments,
    tiling=lambda var, indices: scatter_rows.tiling_at(var.shape, var.dtype, indices.shape),
    draw=draw,
    from_row=_from_row,
)
