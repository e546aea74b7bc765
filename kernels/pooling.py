"""The geometry of 2-D pooling, with PyTorch's conventions."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vreg.kernels.host import ceil_div, check_choice, integers

Pair = int | Sequence[int]


class Axis(NamedTuple):
    """The windows along one axis. Window i begins at `i * stride - pad`."""

    pixels: int
    windows: int
    stride: int
    pad: int
    span: int  # from a window's first pixel to its last, dilation included
    dilation: int

    def starts(self) -> np.ndarray:
        return np.arange(self.windows) * self.stride - self.pad

    def overlap(self) -> int:
        """How many windows can hold one pixel."""
        return min(ceil_div(self.span, self.stride), self.windows)


def pooling_axes(
    plane: Sequence[int], ksize: Pair, strides: Pair, pads: Pair, dilation: Pair, ceil_mode: bool
) -> tuple[Axis, Axis]:
    """The vertical and the horizontal axis of a plane of pixels."""
    check_choice("ceil_mode", ceil_mode, (False, True))
    attributes = (
        _pair("ksize", ksize, 1),
        _pair("strides", strides, 1),
        _pair("pads", pads, 0),
        _pair("dilation", dilation, 1),
    )
    axes = []
    for pixels, size, stride, pad, step in zip(plane, *attributes, strict=True):
        if pad > size // 2:
            raise ValueError(f"pads {pads} must be at most half of ksize {ksize}")
        span = (size - 1) * step + 1
        slack = pixels + 2 * pad - span
        windows = (ceil_div(slack, stride) if ceil_mode else slack // stride) + 1
        if (windows - 1) * stride >= pixels + pad:  # no window begins in the padding at the end
            windows -= 1
        if pixels < 1 or windows < 1:
            raise ValueError(
                f"no window that spans {span} pixels fits an axis of {pixels} with a pad of {pad}"
            )
        axes.append(Axis(pixels, windows, stride, pad, span, step))
    return axes[0], axes[1]


def _pair(name: str, value: Pair, least: int) -> tuple[int, ...]:
    numbers = integers(name, value)
    if len(numbers) not in (1, 2) or min(numbers) < least or max(numbers) >= 2**31:
        raise ValueError(f"{name} must be one or two integers from {least} to 2**31 - 1, not {value!r}")
    return numbers[0], numbers[-1]


def forward_argmax(x: np.ndarray, down: Axis, across: Axis) -> np.ndarray:
    """Where the first maximum of each window of x [..., H, W] is, as `h * W + w`."""
    best = argmax = None
    for h, w in itertools.product(_taps(down), _taps(across)):
        value = x[..., h[:, None], w]
        if best is None or argmax is None:
            best, argmax = value, np.broadcast_to(h[:, None] * across.pixels + w, value.shape)
        argmax = np.where(value > best, h[:, None] * across.pixels + w, argmax)
        best = np.maximum(best, value)
    assert argmax is not None
    return argmax


def _taps(axis: Axis) -> list[np.ndarray]:
    """For each position in a window, every window's pixel. One in the padding is replaced by a real one."""
    starts = axis.starts()
    first = np.minimum(np.where(starts < 0, starts % axis.dilation, starts), axis.pixels - 1)
    taps = (first + offset for offset in range(0, min(axis.span, axis.pixels), axis.dilation))
    return [np.where(tap < np.minimum(starts + axis.span, axis.pixels), tap, first) for tap in taps]


def check_argmax(argmax: np.ndarray, down: Axis, across: Axis) -> None:
    """Each entry of argmax [N, C, ...] must lie within its window, since the tiling relies on that."""
    h = argmax // across.pixels
    _check_within(h, down, down.starts()[:, None], argmax)
    w = np.subtract(argmax, np.multiply(h, across.pixels, out=h), out=h)
    _check_within(w, across, across.starts(), argmax)


def _check_within(position: np.ndarray, axis: Axis, starts: np.ndarray, argmax: np.ndarray) -> None:
    low, high = np.maximum(starts, 0), np.minimum(starts + axis.span, axis.pixels)
    if (position.min((0, 1)) < low).any() or (position.max((0, 1)) >= high).any():
        where = tuple(np.argwhere((position < low) | (position >= high))[0].tolist())
        raise ValueError(
            f"argmax holds {argmax[where]} at (n, c, h, w) = {where}, which is outside that window"
        )
