"""Launches ArgMaxGrad's C++ kernel with the Python tiling."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

import vreg
from vreg.dtypes import VENDOR_NAMES
from vreg.kernels.arg_max_grad.tiling import MergeMode, compute_tiling, declared_ub_bytes


@functools.cache
def _kernel(dtype: np.dtype, key: int) -> Any:
    defines = {"DTYPE_VAR": VENDOR_NAMES[dtype], "TILING_KEY_VAR": key}
    return vreg.load_cpp(Path(__file__).with_name("kernel.cpp"), "arg_max_grad", defines=defines)


def arg_max_grad(
    var: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    dimension: int,
    merge_mode: MergeMode | None = None,
    bug: str | None = None,
) -> np.ndarray:
    """The same as the Python operator, with double buffering."""
    tiling = compute_tiling(var.shape, var.dtype, dimension, merge_mode, bug)
    data = np.array([*tiling, 2, bug == "row_stride", bug == "stream_round_down"], np.int64)
    y, kernel = np.empty(var.shape, var.dtype), _kernel(var.dtype, int(tiling.inner == 1))
    kernel[tiling.block_dim, declared_ub_bytes()](var, indices, updates, vreg.Out(y), data.tobytes())
    return y
