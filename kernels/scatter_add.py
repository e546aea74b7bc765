"""ScatterAdd: adds slices to `var` along its first axis. The kernel is in scatter_rows."""

import numpy as np

from vreg.kernels import scatter_rows
from vreg.kernels.host import check_dtype, required_inputs
from vreg.operators import Arguments, Row, Shape, Tensor


def reference(var: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
    return scatter_rows.reference(var, indices, updates)


def scatter_add(
    var: np.ndarray, indices: np.ndarray, updates: np.ndarray, *, bug: str | None = None
) -> np.ndarray:
    """A copy of `var` after `var[indices[i]] += updates[i]`, for every position `i` in `indices`.

    `updates` has shape `indices.shape + var.shape[1:]`, or is one value for all.
    """
    var = check_dtype("var", var, scatter_rows.DTYPES)
    indices = check_dtype("indices", indices, scatter_rows.INDEX_DTYPES)
    if not var.ndim:
        raise ValueError("var must have at least one dimension")
    if not np.ndim(updates):
        updates = np.full(indices.shape + var.shape[1:], updates)
    return scatter_rows.added_at(var, indices[..., None], updates, bug=bug)


def _arguments(shape: Shape, dtype: np.dtype, count: int = 8, index_dtype: str = "int32") -> Arguments:
    indices = scatter_rows.random_indices((count,), index_dtype, shape[:1])
    return {"var": Tensor(shape, dtype), "indices": indices, "updates": Tensor((count, *shape[1:]), dtype)}


def _from_row(row: Row) -> Arguments:
    """As the vendor's input script does, this draws the indices from var's extent, not the sheet's range."""
    var, indices, updates = required_inputs(row, 3)
    indices = scatter_rows.random_indices(indices.shape, indices.dtype, var.shape[:1])
    return {"var": var, "indices": indices, "updates": updates, **scatter_rows.without_locking(row)}


OPERATOR = scatter_rows.describe(
    scatter_add,
    reference,
    arguments=_arguments,
    tiling=lambda var, indices: scatter_rows.tiling_at(var.shape, var.dtype, (*indices.shape, 1)),
    draw=lambda case, rng: scatter_rows.draw_count(case, rng, case.shape[:1]),
    from_row=_from_row,
)
