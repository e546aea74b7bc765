"""InplaceIndexAdd: adds scaled slices to `var` along any axis. The kernel is in scatter_rows."""

import numpy as np
from numpy.typing import ArrayLike

from vreg.kernels import scatter_rows
from vreg.kernels.host import accumulator, check_axis, check_dtype, check_shape
from vreg.operators import Arguments, Case, Shape, Tensor


def reference(
    var: np.ndarray, indices: np.ndarray, updates: np.ndarray, alpha: ArrayLike = 1, axis: int = 0
) -> np.ndarray:
    index = (slice(None),) * (axis % var.ndim) + (indices,)
    return scatter_rows.reference(var, index, updates, np.asarray(alpha).item())


def inplace_index_add(
    var: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    alpha: ArrayLike = 1,
    axis: int = 0,
    *,
    bug: str | None = None,
) -> np.ndarray:
    """A copy of `var` after `var[..., indices[i], ...] += alpha * updates[..., i, ...]` along `axis`.

    The kernel works in place, but on the copy: like every operator here, this one leaves its inputs alone.
    """
    var = check_dtype("var", var, scatter_rows.DTYPES)
    indices = check_dtype("indices", indices, scatter_rows.INDEX_DTYPES)
    axis = check_axis("axis", axis, var.ndim)
    if indices.ndim != 1:
        raise ValueError(f"indices must have one dimension, not {indices.ndim}")
    check_shape("updates", np.asarray(updates), _with_length(var.shape, axis, indices.size))
    # The kernel adds whole rows, so the host brings the axis to the front.
    front, slices = np.moveaxis(var, axis, 0), np.moveaxis(updates, axis, 0)
    result = scatter_rows.added_at(front, indices[:, None], slices, _factor(alpha, var.dtype), bug)
    return np.ascontiguousarray(np.moveaxis(result, 0, axis))


def _factor(alpha: ArrayLike, dtype: np.dtype) -> float:
    if np.size(alpha) != 1 or not isinstance(value := np.asarray(alpha).item(), int | float):
        raise ValueError(f"alpha must be one number, not {alpha!r}")
    if accumulator(dtype) == np.int32:
        low, high = (0, 1) if dtype == np.bool_ else (-(2**31), 2**31 - 1)
        if not low <= value <= high or value % 1:
            raise ValueError(f"for {dtype}, alpha must be an integer from {low} to {high}, not {value}")
    return value


def _with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def _arguments(
    shape: Shape, dtype: np.dtype, count: int = 8, axis: int = 0, index_dtype: str = "int32"
) -> Arguments:
    axis = check_axis("axis", axis, len(shape))
    return {
        "var": Tensor(shape, dtype),
        "indices": scatter_rows.random_indices((count,), index_dtype, (shape[axis],)),
        "updates": Tensor(_with_length(shape, axis, count), dtype),
        "alpha": Tensor((1,), dtype, -2, 2),
        "axis": axis,
    }


def _tiling(var: np.ndarray, indices: np.ndarray, axis: int = 0) -> scatter_rows.Tiling:
    return scatter_rows.tiling_at(np.moveaxis(var, axis, 0).shape, var.dtype, (indices.size, 1))


def _draw(case: Case, rng: np.random.Generator) -> Case:
    axis = int(rng.integers(len(case.shape)))
    return scatter_rows.draw_count(case, rng, (case.shape[axis],), axis=axis)


OPERATOR = scatter_rows.describe(
    inplace_index_add, reference, arguments=_arguments, tiling=_tiling, draw=_draw
)
