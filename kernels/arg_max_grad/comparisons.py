"""Modelled cycles of ArgMaxGrad's merge modes, and of four other choices that its author faced.

Every variant's result is checked against NumPy before its time counts.
"""

from __future__ import annotations

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import vreg
from vreg import Reg
from vreg.kernels.arg_max_grad import arg_max_grad, reference
from vreg.kernels.arg_max_grad.tiling import MergeMode, compute_tiling
from vreg.kernels.arg_max_grad.vector import ArgMaxGradSelectVF, AssistSrc
from vreg.kernels.tiles import LANES

# No cost is published for a burst under 128 bytes. It can hardly be below a cycle or above a whole copy's.
SHORT_BURST_RANGE = (1, 39)
TILE = 8192


class Result(NamedTuple):
    """One variant's run. `low` and `high` are its least and most cycles over SHORT_BURST_RANGE."""

    comparison: str
    dtype: str
    shape: tuple[int, ...]
    variant: str
    upstream: bool
    cycles: int
    low: int
    high: int
    vector_cycles: int
    instructions: int
    bursts: int
    short_bursts: int
    host_seconds: float


class Variant(NamedTuple):
    comparison: str
    name: str
    upstream: bool
    data: np.ndarray
    run: Callable[[], np.ndarray]
    expected: np.ndarray

    def measure(self) -> Result:
        with vreg.profile() as profile:
            if not np.array_equal(self.run(), self.expected):
                raise AssertionError(f"{self.comparison}: {self.name} differs from NumPy")
        summary = profile.summary
        low = high = summary.cycles
        if summary.short_bursts:
            least, most = (vreg.profile(short_burst=cycles) for cycles in SHORT_BURST_RANGE)
            with least as fast, most as slow:
                self.run()
            low, _, high = sorted((fast.cycles, summary.cycles, slow.cycles))
        return Result(
            self.comparison,
            self.data.dtype.name,
            self.data.shape,
            self.name,
            self.upstream,
            summary.cycles,
            low,
            high,
            summary.pipe_cycles["V"],
            summary.instructions,
            summary.bursts,
            summary.short_bursts,
            min(timeit.repeat(self.run, number=1, repeat=3)),
        )


def shape_for(inner: int, elements: int, rows: int | None) -> tuple[int, int, int]:
    """About `elements` elements; without `rows`, in one outer for each core."""
    rows = rows or max(elements // (vreg.get_options().chip.cores * inner), 1)
    return max(elements // (rows * inner), 1), rows, inner


def _operator(shape: tuple[int, int, int], dtype: Any) -> Callable[..., Variant]:
    """Makes variants of the whole operator on one set of inputs."""
    rng, (outer, rows, inner) = np.random.default_rng(0), shape
    var, updates = (rng.integers(-99, 99, size, np.int8).astype(dtype) for size in (shape, (outer, inner)))
    operands = var, rng.integers(0, rows, (outer, inner), np.int32), updates, 1
    expected = reference(*operands)

    def variant(comparison: str, name: str, upstream: bool, **choices: Any) -> Variant:
        return Variant(comparison, name, upstream, var, partial(arg_max_grad, *operands, **choices), expected)

    return variant


def merge_modes(shape: tuple[int, int, int], dtype: Any) -> Iterator[Variant]:
    """Every mode that the shape can use."""
    chosen, variant = compute_tiling(shape, dtype, 1).merge_mode, _operator(shape, dtype)
    for mode in MergeMode:
        try:
            compute_tiling(shape, dtype, 1, mode)
        except ValueError:
            continue
        name = mode.name.lower().removeprefix("compact_")
        yield variant("merge mode", name, mode == chosen, merge_mode=mode)


def other_choices(elements: int, rows: int | None) -> Iterator[Variant]:
    """In float32. The first two compare whole operators, and the last two one tile in the UB."""
    for inner in (5, 64):
        variant = _operator(shape_for(inner, elements, rows), np.float32)
        yield variant("buffering", "single", False, buffer_num=1)
        yield variant("buffering", "double", True, buffer_num=2)
    for inner in (8, 16, 64):
        # The code that this bug puts back is correct on rows of whole blocks.
        variant = partial(_operator(shape_for(inner, elements, rows), np.float32), merge_mode="fill")
        yield variant("row numbers", "a Duplicate per row", False, bug="row_stride")
        yield variant("row numbers", "doubling", True)

    tile = np.random.default_rng(0).integers(-99, 99, TILE).astype(np.float32)
    selected = np.where(np.arange(TILE) == TILE // 2, np.float32(100), tile)
    yield Variant("axis index", "from UB", False, tile, partial(_select, tile, True), selected)
    yield Variant("axis index", "from registers", True, tile, partial(_select, tile, False), selected)

    ragged = tile[:-5]
    sums = np.pad(ragged, (0, 5)).reshape(-1, LANES).sum(axis=0)
    for mode in (Reg.MaskMergeMode.MERGING, Reg.MaskMergeMode.ZEROING):
        yield Variant("tail mask", mode.name, False, ragged, partial(_lane_sums, ragged, mode), sums)


@vreg.vf
def NumberVF(dst: vreg.Pointer, count: int) -> None:
    k, every = Reg.RegTensor(np.int32), Reg.CreateMask(np.int32)
    for start in range(0, count, LANES):
        Reg.Arange(k, start)
        Reg.StoreAlign(dst + start, k, every)


def _select(tile: np.ndarray, from_ub: bool) -> np.ndarray:
    out, numbers = np.empty_like(tile), np.empty(TILE, np.int32)
    if from_ub:
        NumberVF(vreg.Out(numbers), TILE)
    ArgMaxGradSelectVF(
        vreg.Out(out), tile, None, numbers, None, TILE // 2, 100.0, 100.0, TILE, LANES, TILE // LANES,
        idx_is_scalar=True, assist_src=AssistSrc.UB if from_ub else AssistSrc.ARANGE,
    )  # fmt: skip
    return out


@vreg.vf
def LaneSumsVF(dst: vreg.Pointer, src: vreg.Pointer, count: int, *, mode: Reg.MaskMergeMode) -> None:
    """Sum registers lane by lane. The last one's spare lanes must not disturb the sums."""
    x, sums, every = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.CreateMask(np.float32)
    Reg.Duplicate(sums, 0.0)
    for start in range(0, count, LANES):
        mask, _ = Reg.UpdateMask(np.float32, count - start)
        Reg.LoadAlign(x, src + start)
        if mode == Reg.MaskMergeMode.MERGING:
            Reg.Add(sums, sums, x, mask, mode=mode)
        else:
            Reg.Adds(x, x, 0.0, mask)
            Reg.Add(sums, sums, x, every)
    Reg.StoreAlign(dst, sums, every)


def _lane_sums(values: np.ndarray, mode: Reg.MaskMergeMode) -> np.ndarray:
    sums = np.empty(LANES, np.float32)
    LaneSumsVF(vreg.Out(sums), values, values.size, mode=mode)
    return sums
