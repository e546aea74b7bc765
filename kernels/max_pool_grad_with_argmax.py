"""MaxPoolGradWithArgmax: sends each window's gradient back to the pixel that held its maximum.

The lesson: a read-modify-write of the UB needs ordering that no queue provides, whether the scalar
unit does it (flags to and from the vector pipe) or a vector function does (LocalMemBar).

A tile is a run of pixels of the flat NCHW output. Its core zeroes it, streams in every window that can
reach it, and adds those gradients whose argmax lands inside. No two cores write the same pixel.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg import Reg
from vreg.kernels.host import (
    ceil_div,
    check_bug,
    check_choice,
    check_dtype,
    check_shape,
    required_inputs,
    round_up,
    usable_ub,
)
from vreg.kernels.pooling import Axis, Pair, check_argmax, forward_argmax, pooling_axes
from vreg.kernels.tiles import LANES, WIDEN, copy_in, copy_out, sync
from vreg.operators import Arguments, Bug, Case, Operator, Row, Shape, Tensor, Tolerance, named_by

DTYPES = (np.float32, np.float16, bfloat16)
TO_NCHW = {"NCHW": (0, 1, 2, 3), "NHWC": (0, 3, 1, 2)}


def reference(x: np.ndarray, grad: np.ndarray, argmax: np.ndarray, data_format: str = "NCHW") -> np.ndarray:
    order = TO_NCHW[data_format]
    n, c, h, w = x.transpose(order).shape
    dx = np.zeros((n, c, h, w), np.float32)
    pixels = argmax.transpose(order) + np.arange(n * c).reshape(n, c, 1, 1) * (h * w)
    np.add.at(dx.reshape(-1), pixels.ravel(), grad.transpose(order).astype(np.float32, copy=False).ravel())
    return dx.transpose(np.argsort(order)).astype(x.dtype, order="C", copy=False)


# Tiling


class Tiling(NamedTuple):
    block_dim: int
    pixels: int  # in all planes
    tile_pixels: int
    tile_windows: int
    spacing: int  # windows this far apart, or any multiple of it, share no pixel
    down: Axis
    across: Axis


def compute_tiling(planes: int, down: Axis, across: Axis) -> Tiling:
    cores, pixels = vreg.get_options().chip.cores, planes * down.pixels * across.pixels
    # Two buffers each of 2 float32 pixels, 1 gradient and 1 argmax.
    tile_windows = usable_ub(32 * LANES) // 32 // LANES * LANES
    tile_pixels = min(2 * tile_windows, round_up(ceil_div(max(pixels, 1), cores), LANES))
    cores = min(cores, ceil_div(pixels, tile_pixels))
    return Tiling(cores, pixels, tile_pixels, tile_windows, _spacing(down, across), down, across)


def _spacing(down: Axis, across: Axis) -> int:
    """The least number that divides no distance, in C order, between two windows that overlap."""
    reach = across.overlap()
    row_distances = np.arange(1, down.overlap()) * across.windows
    spacing = down.overlap() * reach
    while ((row_distances + reach - 1) % spacing < 2 * reach - 1).any():
        spacing += 1
    return spacing


@vreg.callee
def reaching(axis: Axis, first: int, last: int) -> tuple[int, int]:
    """The range of windows that hold any of the pixels from `first` to `last`."""
    begin = max(0, first + axis.pad - axis.span + axis.stride) // axis.stride
    return min(begin, axis.windows), min((last + axis.pad) // axis.stride + 1, axis.windows)


@vreg.callee
def windows_of(t: Tiling, first: int, last: int) -> tuple[int, int]:
    """The same for pixels and windows that are numbered through all planes."""
    first_row, first_w = divmod(first, t.across.pixels)
    last_row, last_w = divmod(last, t.across.pixels)
    first_plane, first_h = divmod(first_row, t.down.pixels)
    last_plane, last_h = divmod(last_row, t.down.pixels)
    top, bottom = reaching(t.down, first_h, last_h)
    left, right = 0, t.across.windows
    if first_row == last_row:
        left, right = reaching(t.across, first_w, last_w)
    begin = (first_plane * t.down.windows + top) * t.across.windows + left
    return begin, (last_plane * t.down.windows + bottom - 1) * t.across.windows + right


class Chunk(NamedTuple):
    """Some windows in the UB. Window q adds to `dx[argmax[q] + (first + q) // windows * pixels + shift]`."""

    length: int
    first: int
    windows: int  # per plane
    pixels: int  # per plane
    shift: int


# The two ways to add a chunk's gradients to a tile of `size` pixels


@vreg.callee
def add_by_scalar(
    dx: vreg.Pointer, size: int, grad: vreg.Pointer, argmax: vreg.Pointer, chunk: Chunk
) -> None:
    for q in range(chunk.length):
        p = argmax.GetValue(q) + (chunk.first + q) // chunk.windows * chunk.pixels + chunk.shift
        if 0 <= p < size:
            dx.SetValue(p, dx.GetValue(p) + vreg.static_cast(np.float32, grad.GetValue(q)))


@vreg.callee
def gather_float(dst: Reg.RegTensor, src: vreg.Pointer, index: Reg.RegTensor, mask: Reg.MaskReg) -> None:
    if src.itemsize == 4:
        Reg.Gather(dst, src, index.view(np.uint32), mask)
    else:
        # Seen as 16-bit lanes, the indices and the mask pick the even ones, which is what Cast reads.
        narrow = Reg.RegTensor(src.dtype)
        Reg.Gather(narrow, src, index.view(np.uint16), mask)
        Reg.Cast(dst, narrow, mask, trait=WIDEN)


@vreg.vf
def AddByScatterVF(
    dx: vreg.Pointer,
    size: int,
    grad: vreg.Pointer,
    argmax: vreg.Pointer,
    chunk: Chunk,
    spacing: int,
    no_membar: bool,
) -> None:
    """Scatter does not accumulate, so each phase takes windows `spacing` apart, which never collide."""
    q, p = Reg.RegTensor(np.int32), Reg.RegTensor(np.int32)
    plane, windows = Reg.RegTensor(np.int32), Reg.RegTensor(np.int32)
    term, total = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    every, inside = Reg.CreateMask(np.int32, Reg.MaskPattern.ALL), Reg.MaskReg()
    Reg.Duplicate(windows, chunk.windows)
    for phase in range(min(spacing, chunk.length)):
        if not no_membar:  # earlier phases may have hit the same pixels
            Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)
        Reg.Arange(q, 0)
        Reg.Muls(q, q, spacing, every)
        Reg.Adds(q, q, phase, every)
        left = (chunk.length - phase + spacing - 1) // spacing
        for _ in range((left + LANES - 1) // LANES):
            mask, left = Reg.UpdateMask(np.int32, left)
            Reg.Adds(plane, q, chunk.first, mask)
            Reg.Div(plane, plane, windows, mask)
            Reg.Muls(plane, plane, chunk.pixels, mask)
            Reg.Gather(p, argmax, q.view(np.uint32), mask)
            Reg.Add(p, p, plane, mask)
            Reg.Adds(p, p, chunk.shift, mask)
            Reg.Compares(inside, p.view(np.uint32), size, mask, mode=vreg.CMPMODE.LT)  # negative is huge
            gather_float(term, grad, q, inside)
            Reg.Gather(total, dx, p.view(np.uint32), inside)
            Reg.Add(total, total, term, inside)
            Reg.Scatter(dx, total, p.view(np.uint32), inside)
            Reg.Adds(q, q, LANES * spacing, every)


# Kernel


class Bugs(NamedTuple):
    no_v_s: bool
    no_s_v: bool
    no_membar: bool


@vreg.kernel
def max_pool_grad_kernel(
    dx: vreg.Pointer, grad: vreg.Pointer, argmax: vreg.Pointer, t: Tiling, bugs: Bugs, *, scalar: bool
) -> None:
    pipe = vreg.TPipe()
    gradq, argmaxq = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECIN, 1)
    outq = vreg.TQue(vreg.TPosition.VECOUT, 1)
    pipe.InitBuffer(gradq, 2, t.tile_windows * grad.itemsize)
    pipe.InitBuffer(argmaxq, 2, t.tile_windows * 4)
    pipe.InitBuffer(outq, 2, t.tile_pixels * 4)
    plane_windows, plane_pixels = t.down.windows * t.across.windows, t.down.pixels * t.across.pixels

    for start in range(vreg.GetBlockIdx() * t.tile_pixels, t.pixels, vreg.GetBlockNum() * t.tile_pixels):
        size = min(t.tile_pixels, t.pixels - start)
        sums = outq.AllocTensor(np.float32)
        vreg.Duplicate(sums, 0.0, size)
        if scalar and not bugs.no_v_s:
            sync(vreg.HardEvent.V_S)  # the zeros, before the scalar unit adds to them

        begin, end = windows_of(t, start, start + size - 1)
        for window in range(begin, end, t.tile_windows):
            plane, first = divmod(window, plane_windows)
            count = min(t.tile_windows, end - window)
            chunk = Chunk(count, first, plane_windows, plane_pixels, plane * plane_pixels - start)
            copy_in(gradq, grad + window, count)
            copy_in(argmaxq, argmax + window, count)
            terms, targets = gradq.DeQue(grad.dtype), argmaxq.DeQue(np.int32)
            if scalar:
                sync(vreg.HardEvent.MTE2_S)  # DeQue holds back the vector pipe only
                add_by_scalar(sums, size, terms, targets, chunk)
            else:
                AddByScatterVF(sums, size, terms, targets, chunk, t.spacing, bugs.no_membar)
            gradq.FreeTensor(terms)
            argmaxq.FreeTensor(targets)

        if dx.itemsize == 2:
            if scalar and not bugs.no_s_v:
                sync(vreg.HardEvent.S_V)  # the last sums, before the cast reads them
            vreg.Cast(sums.ReinterpretCast(dx.dtype), sums, vreg.RoundMode.CAST_RINT, size)
        outq.EnQue(sums)
        if scalar:
            sync(vreg.HardEvent.S_MTE3)
        copy_out(outq, dx + start, size)


# Host


def max_pool_grad_with_argmax(
    x: np.ndarray,
    grad: np.ndarray,
    argmax: np.ndarray,
    ksize: Pair,
    strides: Pair,
    pads: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    *,
    method: str | None = None,
    bug: str | None = None,
) -> np.ndarray:
    """The gradient of 2-D max pooling with respect to `x`, of which only the shape and type matter.

    `argmax` holds each window's `h * W + w`. `method` picks the kernel: "vector" (gather and scatter) or
    "scalar". The default is "vector", unless `bug` is one of the scalar kernel's.
    """
    check_bug(bug, BUGS)
    methods = {None: ["vector", "scalar"], "no_membar": ["vector"]}.get(bug, ["scalar"])
    method = methods[0] if method is None else method
    check_choice(f"with bug {bug}, method" if bug else "method", method, methods)
    x = check_dtype("x", x, DTYPES)
    grad = check_dtype("grad", grad, [x.dtype])
    argmax = check_dtype("argmax", argmax, [np.int32, np.int64])
    down, across, pooled = _geometry(x.shape, ksize, strides, pads, dilation, ceil_mode, data_format)
    check_shape("grad", grad, pooled)
    check_shape("argmax", argmax, pooled)
    dx = np.empty(x.shape, x.dtype)
    if dx.size:
        order = TO_NCHW[data_format]  # the kernel is NCHW, so the host transposes anything else
        grad, argmax = grad.transpose(order), argmax.transpose(order)
        check_argmax(argmax, down, across)
        t = compute_tiling(math.prod(grad.shape[:2]), down, across)
        bugs = Bugs._make(bug == name for name in Bugs._fields)
        inputs = grad, argmax.astype(np.int32, copy=False)
        max_pool_grad_kernel[t.block_dim](
            vreg.Out(dx.transpose(order)), *inputs, t, bugs, scalar=method == "scalar"
        )
    return dx


def _geometry(
    shape: Shape,
    ksize: Pair,
    strides: Pair,
    pads: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
) -> tuple[Axis, Axis, Shape]:
    """The two axes, and the shape of the pooled array."""
    check_choice("data_format", data_format, list(TO_NCHW))
    if len(shape) != 4:
        raise ValueError(f"x must have 4 dimensions, not {len(shape)}")
    h, w = TO_NCHW[data_format][2:]
    if shape[h] * shape[w] > 2**30:
        raise ValueError(f"a plane may have 2**30 pixels, not {shape[h]} x {shape[w]}")
    down, across = pooling_axes((shape[h], shape[w]), ksize, strides, pads, dilation, ceil_mode)
    pooled = list(shape)
    pooled[h], pooled[w] = down.windows, across.windows
    return down, across, tuple(pooled)


# For the commands


def _arguments(
    shape: Shape,
    dtype: np.dtype,
    ksize: Pair = 2,
    strides: Pair = 2,
    index_dtype: str = "int32",
    **attrs: Any,
) -> Arguments:
    attrs |= {"ksize": ksize, "strides": strides}
    down, across, pooled = _geometry(shape, **named_by(_geometry, attrs))
    order = TO_NCHW[attrs.get("data_format", "NCHW")]

    def pool(_: np.random.Generator, arguments: Arguments) -> np.ndarray:
        argmax = forward_argmax(arguments["x"].astype(np.float32).transpose(order), down, across)
        return argmax.transpose(np.argsort(order)).astype(index_dtype, order="C")

    x, grad = Tensor(shape, dtype), Tensor(pooled, dtype)
    return {"x": x, "grad": grad, "argmax": Tensor(pooled, index_dtype, make=pool), **attrs}


def _from_row(row: Row) -> Arguments:
    """As the vendor's input script does, this pools random values and ignores the sheet's ranges."""
    x, grad, argmax = required_inputs(row, 3)
    attrs = {name: value for name, value in row.attrs.items() if name not in ("dtype", "dynamic_shape")}
    if not {"ksize", "strides"} <= attrs.keys():
        raise ValueError("the row's attributes must give ksize and strides")
    arguments = _arguments(x.shape, x.dtype, **attrs | {"index_dtype": argmax.dtype.name})
    # The sheet's shapes stay, so that the operator can object to them.
    return arguments | {"grad": Tensor(grad.shape, grad.dtype, -128, 127)}


def _tiling(x: np.ndarray, **arguments: Any) -> Tiling:
    down, across, _ = _geometry(x.shape, **named_by(_geometry, arguments))
    return compute_tiling(x.size // (down.pixels * across.pixels), down, across)


def _tolerance(dtype: np.dtype, arguments: Arguments) -> Tolerance:
    """Overlapping windows are added in another order than NumPy's."""
    down, across, _ = _geometry(arguments["x"].shape, **named_by(_geometry, arguments))
    terms = down.overlap() * across.overlap()
    return Tolerance(atol=1e-6 * terms, steps=1) if terms > 1 else Tolerance()


def _draw(case: Case, rng: np.random.Generator) -> Case:
    """Adds a window that fits the plane."""
    data_format = str(rng.choice(list(TO_NCHW), p=[0.8, 0.2]))
    shape = list(case.shape)
    attrs: dict[str, Any] = {"ksize": [], "strides": [], "pads": [], "dilation": []}
    for axis in TO_NCHW[data_format][2:]:
        pixels = shape[axis] = max(shape[axis], 1)
        size = int(rng.integers(1, min(pixels, 5) + 1))
        attrs["ksize"].append(size)
        attrs["strides"].append(int(rng.integers(1, 4)))
        attrs["pads"].append(int(rng.integers(size // 2 + 1)))
        attrs["dilation"].append(int(rng.choice([1, 1, 2])) if 2 * size <= pixels else 1)
    return replace(case, shape=tuple(shape), attrs={**case.attrs, **attrs, "data_format": data_format})


_ONE_PLANE = {"ksize": 2, "strides": 2}
BUGS = (
    Bug(
        "no_v_s",
        "the scalar unit adds to the tile before the vector pipe has zeroed it",
        Case((1, 1, 4, 4), "float16", {**_ONE_PLANE, "method": "scalar"}, cores=1),
    ),
    Bug(
        "no_s_v",
        "the vector pipe casts the tile to 16 bits before the scalar unit's last sums have landed",
        Case((1, 1, 4, 4), "float16", {**_ONE_PLANE, "method": "scalar"}, cores=1),
    ),
    Bug(
        "no_membar",
        "a gather may overtake the scatter before it, when overlapping windows share a maximum",
        Case((1, 1, 5, 5), "float32", {"ksize": 3, "strides": 1}, cores=1),
    ),
)
OPERATOR = Operator(
    max_pool_grad_with_argmax,
    reference,
    example=Case((2, 8, 56, 56), "float32", {"ksize": 3, "strides": 2, "pads": 1}),
    arguments=_arguments,
    tolerance=_tolerance,
    tiling=_tiling,
    bugs=BUGS,
    dtypes=DTYPES,
    ranks=(4,),
    sizes=(7872, 15744),
    choices={"method": ("vector", "scalar"), "ceil_mode": (False, True), "index_dtype": ("int32", "int64")},
    draw=_draw,
    sheet_name="max_pool_grad_with_argmax_v3",
    from_row=_from_row,
)
