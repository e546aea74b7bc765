"""Vector functions beside plain compiled loops that compute the same values."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import vreg
from bench import plain_loops as plain
from bench.harness import WAYS, beside_plain_loop
from vreg import Reg
from vreg.kernels.arg_max_grad import ArgMaxGradSelectRowsVF
from vreg.kernels.tiles import NARROW

COUNT = 8192
TO_INT8 = Reg.CastTrait(
    Reg.RegLayout.ZERO, Reg.SatMode.SAT, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.CAST_RINT
)


@vreg.vf
def axpy(out, x, y, factor, count):
    a, b = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype)
    for at in range(0, count, vreg.lanes(x.dtype)):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(a, x + at)
        Reg.LoadAlign(b, y + at)
        Reg.Muls(a, a, factor, mask)
        Reg.Add(a, a, b, mask)
        Reg.StoreAlign(out + at, a, mask)


@vreg.vf
def clamp_in_place(x, low, high, count):
    a = Reg.RegTensor(x.dtype)
    for at in range(0, count, vreg.lanes(x.dtype)):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(a, x + at)
        Reg.Maxs(a, a, low, mask)
        Reg.Mins(a, a, high, mask)
        Reg.StoreAlign(x + at, a, mask)


@vreg.vf
def add_rows(out, x, y, rows, width, pitch):
    a, b, lanes = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), vreg.lanes(x.dtype)
    for row in range(rows):
        for column in range(0, width, lanes):
            mask, _ = Reg.UpdateMask(x.dtype, width - column)
            at = row * pitch + column
            Reg.LoadAlign(a, x + at)
            Reg.LoadAlign(b, y + at)
            Reg.Add(a, a, b, mask)
            Reg.StoreAlign(out + at, a, mask)


@vreg.vf
def sigmoid(out, x, count):
    a, one, mask = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
    Reg.Duplicate(one, 1.0)
    for at in range(0, count, 64):
        Reg.LoadAlign(a, x + at)
        Reg.Neg(a, a, mask)
        Reg.Exp(a, a, mask)
        Reg.Adds(a, a, 1.0, mask)
        Reg.Div(a, one, a, mask)
        Reg.StoreAlign(out + at, a, mask)


@vreg.vf
def polynomial(out, x, count):
    a, b = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype)
    for at in range(0, count, 64):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(a, x + at)
        Reg.Duplicate(b, 0.5)
        for coefficient in plain.COEFFICIENTS:
            Reg.Mul(b, b, a, mask)
            Reg.Adds(b, b, coefficient, mask)
        Reg.StoreAlign(out + at, b, mask)


@vreg.vf
def row_sums(out, x, rows, width):
    a, total, mask = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
    for row in range(rows):
        Reg.Duplicate(total, 0)
        for column in range(0, width, 64):
            Reg.LoadAlign(a, x + row * width + column)
            Reg.Add(total, total, a, mask)
        Reg.Reduce(total, total, mask, type=Reg.ReduceType.SUM)
        Reg.StoreAlign(out + row, total, mask, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)


@vreg.vf
def to_16_bits(out, x, count):
    wide, narrow = Reg.RegTensor(x.dtype), Reg.RegTensor(out.dtype)
    for at in range(0, count, 64):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(wide, x + at)
        Reg.Cast(narrow, wide, mask, trait=NARROW)
        Reg.StoreAlign(out + at, narrow, mask, dist=Reg.StoreDist.DIST_PACK_B32)


@vreg.vf
def to_8_bits(out, x, count):
    wide, narrow = Reg.RegTensor(x.dtype), Reg.RegTensor(out.dtype)
    for at in range(0, count, 64):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(wide, x + at)
        Reg.Cast(narrow, wide, mask, trait=TO_INT8)
        Reg.StoreAlign(out + at, narrow, mask, dist=Reg.StoreDist.DIST_PACK4_B32)


@vreg.vf
def gather(out, x, index, count):
    a, where, mask = Reg.RegTensor(x.dtype), Reg.RegTensor(index.dtype), Reg.CreateMask(x.dtype)
    for at in range(0, count, vreg.lanes(x.dtype)):
        Reg.LoadAlign(where, index + at)
        Reg.Gather(a, x, where, mask)
        Reg.StoreAlign(out + at, a, mask)


@vreg.vf
def scatter(out, x, index, count):
    a, where, mask = Reg.RegTensor(x.dtype), Reg.RegTensor(index.dtype), Reg.CreateMask(x.dtype)
    for at in range(0, count, vreg.lanes(x.dtype)):
        Reg.LoadAlign(where, index + at)
        Reg.LoadAlign(a, x + at)
        Reg.Scatter(out, a, where, mask)


@vreg.vf
def shifted_add(out, x, addend, count):
    a, lanes, mask = Reg.RegTensor(x.dtype), vreg.lanes(x.dtype), Reg.CreateMask(x.dtype)
    head, tail = Reg.UnalignRegForLoad(), Reg.UnalignRegForStore()
    source, target = x + 3, out + 1
    Reg.LoadUnAlignPre(head, source)
    for _ in range(count // lanes):
        source = Reg.LoadUnAlign(a, head, source, lanes)
        Reg.Adds(a, a, addend, mask)
        target = Reg.StoreUnAlign(target, a, tail, lanes)
    Reg.StoreUnAlignPost(target, tail, 0)


class Case(NamedTuple):
    """`loop(*arrays, *loop_scalars, repeats)` computes what `function(*arrays, *scalars)` does."""

    name: str
    function: Any
    loop: Callable[..., None]
    arrays: tuple[np.ndarray, ...]
    scalars: tuple[Any, ...]
    loop_scalars: tuple[Any, ...] = ()
    tolerance: float = 0.0


class Row(NamedTuple):
    name: str
    plain_us: float
    checks_on: float
    checks_off: float
    without_memos: float


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)

    def draw(dtype: Any, *shape: int) -> np.ndarray:
        return (rng.normal(size=shape or COUNT) * (3 if np.dtype(dtype).kind in "fV" else 40)).astype(dtype)

    for dtype, rows, inner in (
        (np.float32, 64, 256),
        (np.float16, 64, 256),
        (np.int8, 64, 256),
        (np.float32, 80, 200),
    ):
        index = rng.integers(0, rows, inner, dtype=np.int32)
        arrays = draw(dtype, rows, inner), draw(dtype, rows, inner), draw(dtype, inner), index
        name = f"select {np.dtype(dtype)}, {rows} rows of {inner}"
        yield Case(
            name, ArgMaxGradSelectRowsVF, plain.select, arrays, (0, 0, rows, inner, 64, -(-inner // 64))
        )
    for dtype in (np.float32, np.int16):
        arrays = draw(dtype), draw(dtype), draw(dtype)
        yield Case(f"axpy {np.dtype(dtype)}", axpy, plain.axpy, arrays, (3, COUNT), (dtype(3),))
    bounds = np.int8(-20), np.int8(30)
    yield Case(
        "clamp int8 in place",
        clamp_in_place,
        plain.clamp,
        (draw(np.int8, 8 * COUNT),),
        (*bounds, 8 * COUNT),
        bounds,
    )
    for dtype, width, pitch in ((np.float32, 100, 104), (np.int16, 300, 304)):
        arrays = tuple(draw(dtype, 64, pitch) for _ in range(3))
        yield Case(
            f"add {np.dtype(dtype)}, rows of {width}",
            add_rows,
            plain.add_rows,
            arrays,
            (64, width, pitch),
            (width,),
        )
    floats = draw(np.float32), draw(np.float32)
    yield Case("sigmoid float32", sigmoid, plain.sigmoid, floats, (COUNT,), tolerance=1e-5)
    yield Case("polynomial float32", polynomial, plain.polynomial, floats, (COUNT,))
    arrays = draw(np.float32, 32), draw(np.float32, 32, 512)
    yield Case("row sums float32", row_sums, plain.row_sums, arrays, (32, 512), tolerance=1e-3)
    arrays = draw(ml_dtypes.bfloat16), draw(np.float32)
    yield Case("cast float32 to bfloat16", to_16_bits, plain.to_bfloat16, arrays, (COUNT,))
    yield Case(
        "cast int32 to uint8", to_8_bits, plain.to_uint8, (draw(np.uint8), draw(np.int32) * 4), (COUNT,)
    )
    arrays = draw(np.float32), draw(np.float32), rng.permutation(COUNT).astype(np.uint32)
    yield Case("gather float32", gather, plain.gather, arrays, (COUNT,))
    yield Case("scatter float32", scatter, plain.scatter, arrays, (COUNT,))
    arrays = draw(np.float32, COUNT + 64), draw(np.float32, COUNT + 64)
    yield Case(
        "unaligned add float32", shifted_add, plain.shifted_add, arrays, (2, COUNT), (np.float32(2), COUNT)
    )


def measure(case: Case) -> Row:
    contenders = case.function, case.scalars, case.loop, case.loop_scalars
    plain_loop, *ours = beside_plain_loop(case.name, *contenders, case.arrays, case.tolerance, WAYS)
    return Row(case.name, 1e6 * plain_loop, *(each / plain_loop for each in ours))


def measured(chosen: Iterable[Case]) -> list[Row]:
    found = list(map(measure, chosen))
    means = np.exp(np.log([row[1:] for row in found]).mean(axis=0))
    return [*found, Row("geometric mean", *map(float, means))]


def rows(only: str = "") -> list[Row]:
    return measured(case for case in cases() if only in case.name)
