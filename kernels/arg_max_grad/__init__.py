"""ArgMaxGrad: write `updates` into `var` at the positions that `indices` gives along one axis.

The design and the tiling's numbers are those of index/arg_max_grad in Huawei's ops-nn.
Read `reference` here, then tiling.py, vector.py and kernel.py.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import vreg
from vreg.kernels.arg_max_grad.kernel import Bugs, arg_max_grad_kernel
from vreg.kernels.arg_max_grad.tiling import DTYPES, MergeMode, Tiling, compute_tiling, declared_ub_bytes
from vreg.kernels.arg_max_grad.vector import (
    ArgMaxGradSelectRowsVF,
    ArgMaxGradSelectVF,
    AssistSrc,
    TileAppendAddsUnalignVF,
    TileAppendUnalignVF,
)
from vreg.kernels.host import as_tensor, check_axis
from vreg.operators import Arguments, Bug, Case, Operator, Shape, Tensor

__all__ = [
    "OPERATOR",
    "ArgMaxGradSelectRowsVF",
    "ArgMaxGradSelectVF",
    "AssistSrc",
    "MergeMode",
    "TileAppendAddsUnalignVF",
    "TileAppendUnalignVF",
    "Tiling",
    "arg_max_grad",
    "compute_tiling",
    "reference",
]


def reference(var: np.ndarray, indices: np.ndarray, updates: np.ndarray, dimension: int) -> np.ndarray:
    """`updates` where the position along the axis equals `indices`, and `var` elsewhere."""
    axis = dimension % var.ndim
    kept = _with_axis(var.shape, axis, 1)
    k = np.arange(var.shape[axis], dtype=np.int32).reshape(_with_axis((1,) * var.ndim, axis, var.shape[axis]))
    return np.where(k == indices.reshape(kept), updates.reshape(kept), var)


def arg_max_grad(
    var: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    dimension: int,
    merge_mode: MergeMode | int | str | None = None,
    bug: str | None = None,
    *,
    buffer_num: int = 2,
) -> np.ndarray:
    """`reference` on the emulated chip. An index outside the axis selects nothing.

    var:        float32, float16, bfloat16, int32 or int8, of rank 1 or more.
    indices:    int32, of var's shape with the axis dropped or kept as 1.
    updates:    var's type, and the shape of `indices`.
    merge_mode: forces a `MergeMode`, given as a member, a number or a name.
    bug:        "row_stride", "stream_round_down" or "ub_budget" puts that upstream defect back.
    buffer_num: 1 turns double buffering off.
    """
    var, indices, updates = as_tensor(var), as_tensor(indices), as_tensor(updates)
    tiling = compute_tiling(var.shape, var.dtype, dimension, merge_mode, bug, buffer_num)
    _check_operands(var, indices, updates, dimension % var.ndim)
    y = np.empty(var.shape, var.dtype)
    arg_max_grad_kernel[tiling.block_dim, declared_ub_bytes()](
        vreg.Out(y),
        var,
        indices,
        updates,
        tiling._replace(merge_mode=int(tiling.merge_mode)),  # as a plain number, one kernel has all modes
        int(buffer_num),
        Bugs(bug == "row_stride", bug == "stream_round_down"),
        inner_is_one=tiling.inner == 1,
    )
    return y


def _with_axis(shape: Shape, axis: int, *length: int) -> Shape:
    return (*shape[:axis], *length, *shape[axis + 1 :])


def _check_operands(var: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int) -> None:
    if updates.dtype != var.dtype:
        raise ValueError(f"updates must have var's dtype, {var.dtype}, not {updates.dtype}")
    if indices.dtype != np.int32:
        raise ValueError(f"indices must have dtype int32, not {indices.dtype}")
    if updates.shape != indices.shape:
        raise ValueError(f"updates must have the shape of indices, {indices.shape}, not {updates.shape}")
    dropped, kept = _with_axis(var.shape, axis), _with_axis(var.shape, axis, 1)
    if indices.shape not in (dropped, kept):
        raise ValueError(f"indices must have shape {dropped} or {kept}, not {indices.shape}")


def _arguments(shape: Shape, dtype: Any, dimension: int | None = None, **attrs: Any) -> Arguments:
    if not shape:
        raise ValueError("var has rank 0, so there is no axis to select along")
    axis = min(1, len(shape) - 1) if dimension is None else check_axis("dimension", dimension, len(shape))
    dropped = _with_axis(shape, axis)
    return {
        "var": Tensor(shape, dtype),
        "indices": Tensor(dropped, np.int32, 0, max(shape[axis] - 1, 0)),
        "updates": Tensor(dropped, dtype),
        "dimension": axis,
        **attrs,
    }


def _tiling(
    var: np.ndarray, dimension: int, merge_mode: Any = None, bug: str | None = None, buffer_num: int = 2
) -> Tiling:
    return compute_tiling(var.shape, var.dtype, dimension, merge_mode, bug, buffer_num)


def _draw(case: Case, rng: np.random.Generator) -> Case:
    """Any axis, and in half the cases any of the merge modes that the shape can use."""
    attrs: Arguments = {"dimension": int(rng.integers(-len(case.shape), len(case.shape)))}
    if rng.random() < 0.5:
        mode = MergeMode(int(rng.integers(len(MergeMode))))
        with suppress(ValueError):
            compute_tiling(case.shape, case.dtype, attrs["dimension"], mode)
            attrs["merge_mode"] = mode.name.lower()
    return replace(case, attrs=attrs)


OPERATOR = Operator(
    arg_max_grad,
    reference,
    example=Case((65, 16, 33)),
    arguments=_arguments,
    tiling=_tiling,
    dtypes=DTYPES,
    ranks=(1, 2, 3, 3, 3, 4),
    sizes=(6080, 13696),  # float32's chunks with and without axis indices in the UB
    draw=_draw,
    bugs=(
        Bug("row_stride", "axis indices are written at unaligned row starts", Case((1, 4, 5), cores=1)),
        Bug("stream_round_down", "a DataCopy drops its last partial block", Case((1, 3, 4), cores=1)),
        Bug("ub_budget", "two buffers are left out of the UB budget", Case((1000000, 2, 1))),
    ),
)
