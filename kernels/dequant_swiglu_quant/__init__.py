"""DequantSwigluQuant: dequantise, apply SwiGLU, and quantise each row by its own largest value.

The lesson: rows in the UB are padded to whole blocks, so one width has a different pitch in each type.
The operator is quant/dequant_swiglu_quant in Huawei's ops-nn, with dynamic quantisation and swiglu_mode 0.
Read `reference` here, then tiling.py, vector.py and kernel.py.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg.kernels.dequant_swiglu_quant import formats
from vreg.kernels.dequant_swiglu_quant.formats import decode
from vreg.kernels.dequant_swiglu_quant.kernel import dequant_swiglu_quant_kernel
from vreg.kernels.dequant_swiglu_quant.tiling import Tiling, compute_tiling
from vreg.kernels.host import check_axis, check_bug, check_choice, check_count, check_dtype, required_inputs
from vreg.operators import Arguments, Bug, Case, Operator, Row, Shape, Tensor, Tolerance

__all__ = ["OPERATOR", "decode", "dequant_swiglu_quant", "reference"]

DTYPES = (np.int32, np.float16, bfloat16)
FLOATS = (np.float32, np.float16, bfloat16)
OptionalArray = np.ndarray | None


def reference(
    x: np.ndarray,
    weight_scale: OptionalArray = None,
    activation_scale: OptionalArray = None,
    bias: OptionalArray = None,
    quant_scale: OptionalArray = None,
    group_index: OptionalArray = None,
    activate_left: bool = False,
    dst_type: Any = "int8",
    round_mode: str = "rint",
    activate_dim: int = -1,
) -> tuple[np.ndarray, np.ndarray]:
    dtype, rows = formats.output_type(dst_type, round_mode), math.prod(x.shape[:-1])

    def of_each_row(table: np.ndarray) -> np.ndarray:
        if group_index is None:
            return table.reshape(-1)
        group = np.searchsorted(np.cumsum(group_index)[:-1], np.arange(rows), "right")
        return table.reshape(len(group_index), table.shape[-1])[group.reshape(x.shape[:-1])]

    with np.errstate(all="ignore"):
        integer_bias = bias is not None and bias.dtype == np.int32
        v = (x + of_each_row(bias) if bias is not None and integer_bias else x).astype(np.float32)
        if weight_scale is not None:
            v *= of_each_row(weight_scale)
        if activation_scale is not None:
            v *= activation_scale.reshape(*x.shape[:-1], 1)
        if bias is not None and not integer_bias:
            v += of_each_row(bias.astype(np.float32))
        a, b = np.split(v, 2, activate_dim)[:: 1 if activate_left else -1]
        t = a / (1 + np.exp(-a)) * b
        if quant_scale is not None:
            t *= of_each_row(quant_scale.astype(np.float32))
        if group_index is not None:
            t[np.arange(rows).reshape(x.shape[:-1]) >= group_index.sum()] = 0
        scale = np.abs(t).max(-1, initial=0) / np.float32(formats.LARGEST[dtype])
        return formats.rounded(t / scale[..., None], dtype, round_mode), scale


def dequant_swiglu_quant(
    x: np.ndarray,
    weight_scale: OptionalArray = None,
    activation_scale: OptionalArray = None,
    bias: OptionalArray = None,
    quant_scale: OptionalArray = None,
    group_index: OptionalArray = None,
    activate_left: bool = False,
    dst_type: Any = "int8",
    round_mode: str = "rint",
    activate_dim: int = -1,
    *,
    bug: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """`reference` on the emulated chip: the quantised `y`, and the float32 `scale` of each of its rows.

    x:                int32, float16 or bfloat16, of rank 2 or more. It is halved along `activate_dim`.
    weight_scale:     float32, for each column of x. int32 input needs it; no other takes these three.
    activation_scale: float32, for each row of x.
    bias:             for each column of x. int32 is added before the scales, and a float after them.
    quant_scale:      a float for each column of y, which multiplies it before its scale is found.
    group_index:      the number of rows in each group. Values for columns then have a row for each group.
                      Rows after the last group come out as 0.
    activate_left:    whether the first half, rather than the second, goes through the sigmoid.
    dst_type:         int8, float8_e4m3fn, float8_e5m2, float4_e2m1 or float4_e1m2, or the vendor's number.
                      An element of a 4-bit `y` is a pair of values; `decode` gives them.
    round_mode:       "rint"; for 4 bits also "round", "floor", "ceil" or "trunc".
    """
    check_bug(bug, BUGS)
    check_choice("activate_left", activate_left, (False, True))
    x = check_dtype("x", x, DTYPES)
    dtype = formats.output_type(dst_type, round_mode)
    axis, shape = _halved(x.shape, activate_dim)
    per_byte = 2 if dtype in formats.MAGNITUDES else 1
    if shape[-1] % per_byte:
        raise ValueError(f"a 4-bit output needs rows of even length, not {shape[-1]}")
    heights = _group_heights(group_index, math.prod(shape[:-1]), axis == x.ndim - 1)
    dequantisers = _dequantisers(x, weight_scale, activation_scale, bias, len(heights))
    quant_scale = _per_column("quant_scale", quant_scale, FLOATS, len(heights), shape[-1], 1)

    y, scale = np.zeros((*shape[:-1], shape[-1] // per_byte), dtype), np.zeros(shape[:-1], np.float32)
    height = int(heights.sum())
    if height and y.size:
        t = compute_tiling(
            x.shape if group_index is None else (height, x.shape[-1]),
            x.dtype,
            axis - x.ndim,
            activate_left,
            bug,
        )
        outputs = vreg.Out(y.reshape(scale.size, -1)[:height]), vreg.Out(scale.reshape(-1)[:height])
        rounding = vreg.RoundMode[f"CAST_{round_mode.upper()}"]
        dequant_swiglu_quant_kernel[t.block_dim](
            *outputs, x, *dequantisers, quant_scale, heights, formats.LARGEST[dtype], t, rounding=rounding
        )
    return y, scale


def _halved(shape: Shape, activate_dim: int) -> tuple[int, Shape]:
    """The axis that is halved, and the shape that results."""
    if len(shape) < 2:
        raise ValueError(f"x must have 2 or more dimensions, not {len(shape)}")
    axis = check_axis("activate_dim", activate_dim, len(shape))
    if shape[axis] % 2:
        raise ValueError(
            f"x is halved along axis {axis}, so its length there must be even, not {shape[axis]}"
        )
    return axis, (*shape[:axis], shape[axis] // 2, *shape[axis + 1 :])


def _group_heights(group_index: OptionalArray, height: int, halves_rows: bool) -> np.ndarray:
    if group_index is None:
        return np.array([height], np.int64)
    heights = check_dtype("group_index", group_index, (np.int32, np.int64)).astype(np.int64)
    if not halves_rows:
        raise ValueError("group_index needs activate_dim to be the last axis")
    if heights.ndim != 1 or not heights.size:
        raise ValueError(f"group_index must list one or more groups in one dimension, not {heights.shape}")
    if heights.min() < 0 or sum(heights.tolist()) > height:
        raise ValueError(f"group_index must hold counts of rows that add up to at most {height}")
    return heights


def _dequantisers(
    x: np.ndarray,
    weight_scale: OptionalArray,
    activation_scale: OptionalArray,
    bias: OptionalArray,
    groups: int,
) -> list[np.ndarray]:
    """The three as the kernel takes them. An absent one changes nothing, so one kernel serves every set."""
    if x.dtype != np.int32:
        if any(given is not None for given in (weight_scale, activation_scale, bias)):
            raise ValueError(f"weight_scale, activation_scale and bias are for int32 input, not {x.dtype}")
        return [np.empty(0, np.float32) for _ in range(3)]
    if weight_scale is None:
        raise ValueError("int32 input needs a weight_scale")
    rows = x.shape[:-1]
    activation_scale = np.ones(rows, np.float32) if activation_scale is None else activation_scale
    activation_scale = check_dtype("activation_scale", activation_scale, [np.float32])
    if activation_scale.shape not in (rows, (*rows, 1), (math.prod(rows),)):
        raise ValueError(f"activation_scale must have shape {rows}, not {activation_scale.shape}")
    return [
        _per_column("weight_scale", weight_scale, [np.float32], groups, x.shape[-1], 1),
        activation_scale,
        _per_column("bias", bias, (*FLOATS, np.int32), groups, x.shape[-1], -0.0),  # x + -0.0 is always x
    ]


def _per_column(
    name: str, values: OptionalArray, dtypes: Any, groups: int, width: int, absent: float
) -> np.ndarray:
    if values is None:
        return np.full((groups, width), absent, np.float32)
    values = check_dtype(name, values, dtypes)
    if values.shape != (groups, width) and (groups, values.shape) != (1, (width,)):
        wanted = (width,) if groups == 1 else (groups, width)
        raise ValueError(f"{name} must have shape {wanted}, not {values.shape}")
    return values if values.dtype == np.int32 else values.astype(np.float32, copy=False)


# For the commands


def _random_groups(groups: Tensor, rows: int) -> Tensor:
    """Counts that add up to `rows`, as the vendor's test script draws them."""
    count = math.prod(groups.shape)

    def make(rng: np.random.Generator, _: Arguments) -> np.ndarray:
        counts = np.bincount(rng.integers(count, size=rows), minlength=count) if count else np.zeros(0)
        return counts.astype(groups.dtype).reshape(groups.shape)

    return replace(groups, make=make)


def _arguments(
    shape: Shape,
    dtype: np.dtype,
    groups: int = 0,
    bias: str | None = None,
    scaled: bool = False,
    **attrs: Any,
) -> Arguments:
    """`groups` is how many, `bias` its type, and `scaled` adds the optional scales."""
    check_count("groups", groups)
    _, halved = _halved(shape, attrs.get("activate_dim", -1))
    each_group = (groups,) if groups else ()
    arguments = {"x": Tensor(shape, dtype)}
    if dtype == np.int32:
        arguments["weight_scale"] = Tensor((*each_group, shape[-1]), np.float32, -0.1, 0.1)
        if scaled:
            arguments["activation_scale"] = Tensor(shape[:-1], np.float32)
    if bias:
        arguments["bias"] = Tensor((*each_group, shape[-1]), bias)
    if scaled:
        arguments["quant_scale"] = Tensor((*each_group, halved[-1]), np.float32)
    if groups:
        arguments["group_index"] = _random_groups(Tensor(each_group, np.int64), math.prod(shape[:-1]))
    return arguments | attrs


def _draw(case: Case, rng: np.random.Generator) -> Case:
    """The drawn shape is the output's, so that the edges fall on the rows that the kernel works on."""
    shape, attrs = list(case.shape), dict(case.attrs)
    if attrs["dst_type"].startswith("float4"):
        shape[-1] += shape[-1] % 2
        attrs["round_mode"] = str(rng.choice(list(formats.ROUNDINGS)))
    axis = attrs["activate_dim"] = int(rng.integers(len(shape) - 1)) if rng.random() < 0.25 else -1
    shape[axis] *= 2
    if axis == -1 and rng.random() < 0.3:
        attrs["groups"] = int(rng.choice([1, 2, 9]))
    if case.dtype == np.int32 and rng.random() < 0.5:
        attrs["bias"] = str(rng.choice(["int32", "float32", "float16", "bfloat16"]))
    return replace(case, shape=tuple(shape), attrs=attrs)


def _from_row(row: Row) -> Arguments:
    (x,) = required_inputs(row, 1)
    names = ("x", "weight_scale", "activation_scale", "bias", "quant_scale", "quant_offset", "group_index")
    inputs = {name: tensor for name, tensor in zip(names, row.inputs, strict=False) if tensor}
    attrs = dict(row.attrs)
    if attrs.pop("quant_mode", "static") != "dynamic" or "quant_offset" in inputs:
        raise ValueError("only quant_mode 'dynamic' is covered, which has no quant_offset")
    if attrs.pop("swiglu_mode", 0) != 0:
        raise ValueError("only swiglu_mode 0 is covered")
    for unused in ("clamp_limit", "glu_alpha", "glu_bias"):  # by that mode
        attrs.pop(unused, None)
    if "group_index" in inputs:
        inputs["group_index"] = _random_groups(inputs["group_index"], math.prod(x.shape[:-1]))
    return inputs | attrs


def _tiling(
    x: np.ndarray, activate_left: bool = False, activate_dim: int = -1, bug: str | None = None
) -> Tiling:
    return compute_tiling(x.shape, x.dtype, _halved(x.shape, activate_dim)[0] - x.ndim, activate_left, bug)


def _tolerance(dtype: np.dtype, _: Arguments) -> Tolerance:
    """Exp is good to one unit in the last place, which can move a value across a rounding boundary."""
    return Tolerance(rtol=1e-5, steps=1) if dtype == np.float32 else Tolerance(steps=1)


BUGS = (
    Bug(
        "tmp_stride",
        "float32 rows are laid out at the longer pitch of the 16-bit input",
        Case((2, 16), "bfloat16", cores=1),
    ),
)
OPERATOR = Operator(
    dequant_swiglu_quant,
    reference,
    example=Case((200, 1000), "bfloat16"),
    arguments=_arguments,
    tolerance=_tolerance,
    tiling=_tiling,
    bugs=BUGS,
    dtypes=DTYPES,
    ranks=(2, 2, 3),
    sizes=(6016, 7424),  # the widest tiles of int32 and of 16-bit input
    choices={"dst_type": tuple(formats.NAMES), "activate_left": (False, True), "scaled": (False, True)},
    draw=_draw,
    from_row=_from_row,
)
