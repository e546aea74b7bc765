"""The families that load, store, rearrange and reduce."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import njit

import vreg
from bench.families.kit import (
    NARROW,
    TRIPS,
    WIDEN,
    Case,
    F,
    by_row,
    each_row,
    four,
    inlined,
    loaded,
    repeated,
    rows_of,
    unchanged,
)
from vreg import Reg
from vreg.dtypes import F16, F32, I16, I32, U8, U16, U32, DType, unsigned

L, S = Reg.LoadDist, Reg.StoreDist
BLOCK_COPY = Reg.DataCopyMode.DATA_BLOCK_COPY
PARTS = tuple(Reg.HighLowPart)
U = np.uint64  # an unsigned index spares Numba its test for negative ones


def case(
    family: str, form: Any, step: Any, loop: Any, *arrays: np.ndarray, mask: Any = None, tolerance: float = 0
) -> Case:
    arrays = four(*arrays)
    return Case(family, str(form), each_row(step, arrays, mask or arrays[1].dtype), loop, arrays, tolerance)


def filled(run: int) -> Callable[..., None]:
    """The plain loop that repeats each element `run` times."""

    def body(out, x, y, z):
        for i in range(out.size // run):
            value = x.flat[i]
            for k in range(run):
                out.flat[i * run + k] = value

    return repeated(body)


def loading(dist: Any) -> Callable[..., None]:
    def step(out, x, y, z, mask):
        register = Reg.RegTensor(out.dtype)
        Reg.LoadAlign(register, x, dist=dist)
        Reg.StoreAlign(out, register, mask)

    return step


def storing(dist: Any) -> Callable[..., None]:
    return lambda out, x, y, z, mask: Reg.StoreAlign(out, loaded(x), mask, dist=dist)


@repeated
def copied(out, x, y, z):
    for i in range(out.size):
        out.flat[i] = x.flat[i]


@repeated
def even_halves(out, x, y, z):
    words = x.view(np.uint32)
    for i in range(out.size):
        out.flat[i] = words.flat[i]


@repeated
def zipped(out, x, y, z):
    for i in range(x.size):
        out.flat[2 * i], out.flat[2 * i + 1] = x.flat[i], y.flat[i]


@repeated
def unzipped(out, x, y, z):
    for i in range(out.size):
        out.flat[i], y.flat[i] = x.flat[2 * i], x.flat[2 * i + 1]


def load_dual(out, x, y, z, mask):
    even, odd = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype)
    Reg.LoadAlign(even, odd, x, dist=L.DIST_DINTLV_B32 if x.itemsize == 4 else L.DIST_DINTLV_B16)
    Reg.StoreAlign(out, even, mask)
    Reg.StoreAlign(y, odd, mask)


def store_dual(out, x, y, z, mask):
    Reg.StoreAlign(
        out, loaded(x), loaded(y), mask, dist=S.DIST_INTLV_B32 if x.itemsize == 4 else S.DIST_INTLV_B16
    )


def interleave(out, x, y, z, mask):
    low, high = loaded(x), loaded(y)
    Reg.Interleave(low, high, low, high)
    Reg.StoreAlign(out, low, mask)
    Reg.StoreAlign(out + vreg.lanes(x.dtype), high, mask)


def deinterleave(out, x, y, z, mask):
    even, odd = loaded(x), loaded(x + vreg.lanes(x.dtype))
    Reg.DeInterleave(even, odd, even, odd)
    Reg.StoreAlign(out, even, mask)
    Reg.StoreAlign(y, odd, mask)


def pack(out, x, y, z, mask):
    narrow = Reg.RegTensor(out.dtype)
    Reg.Pack(narrow, loaded(x))
    Reg.StoreAlign(out, narrow, Reg.CreateMask(out.dtype, Reg.MaskPattern.H))


def unpack(out, x, y, z, mask):
    narrow, wide = loaded(x), Reg.RegTensor(out.dtype)
    for half, part in enumerate(PARTS):
        Reg.UnPack(wide, narrow, part=part)
        Reg.StoreAlign(out + half * vreg.lanes(out.dtype), wide, mask)


def with_address_register(out, x, y, z, mask):
    register, areg = Reg.RegTensor(x.dtype), Reg.CreateAddrReg(x.dtype, 0, 64)
    Reg.LoadAlign(register, x, areg)
    Reg.StoreAlign(out, register, areg, mask)


def with_barrier(out, x, y, z, mask):
    Reg.StoreAlign(out, loaded(x), mask)
    Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)


def contiguous() -> Iterator[Case]:
    for dtype in (F32, F16, U8):
        one, two = rows_of(dtype, low=0), rows_of(dtype, 2 * vreg.lanes(dtype), low=0)
        yield case("LoadAlign", dtype, loading(L.DIST_NORM), copied, one, one)
        yield case("Interleave", dtype, interleave, zipped, two, one, one)
        yield case("DeInterleave", dtype, deinterleave, unzipped, one, two, one)
        if dtype != U8:
            yield case("LoadAlign.dual", dtype, load_dual, unzipped, one, two, one)
            yield case("StoreAlign.dual", dtype, store_dual, zipped, two, one, one)
    words, halves = rows_of(U32, low=0), rows_of(U16, low=0)
    for dist, loop, out, x in (
        (L.DIST_BRC_B32, filled(64), words, rows_of(U32, 1, 0)),
        (L.DIST_E2B_B32, filled(8), words, rows_of(U32, 8, 0)),
        (L.DIST_US_B16, filled(2), halves, rows_of(U16, 64, 0)),
        (L.DIST_DS_B16, even_halves, halves, rows_of(U16, 256, 0)),
        (L.DIST_UNPACK_B16, copied, words, rows_of(U16, 64, 0)),
        (L.DIST_UNPACK4_B8, copied, words, rows_of(U8, 64, 0)),
    ):
        yield case("LoadAlign", dist.name, loading(dist), loop, out, x, mask=out.dtype)
    for dist, out in (
        (S.DIST_NORM, words),
        (S.DIST_PACK_B32, rows_of(U16, 64, 0)),
        (S.DIST_PACK4_B32, rows_of(U8, 64, 0)),
    ):
        yield case("StoreAlign", dist.name, storing(dist), copied, out, words)
    yield case("Pack", U32, pack, copied, rows_of(U16, 64, 0), words)
    yield case("UnPack", f"{I16}, both halves", unpack, copied, rows_of(I32, 128), rows_of(I16))
    yield case("CreateAddrReg", U32, with_address_register, copied, words, words)
    yield case("LocalMemBar", "after each store", with_barrier, copied, words, words)


def load_blocks(out, x, y, z, mask):
    register = Reg.RegTensor(x.dtype)
    Reg.LoadAlign(register, x, 2, mask, dataMode=BLOCK_COPY)
    Reg.StoreAlign(out, register, mask)


def store_blocks(out, x, y, z, mask):
    Reg.StoreAlign(out, loaded(x), 2, mask, dataMode=BLOCK_COPY)


def block_loop(target: int, source: int) -> Callable[..., None]:
    def body(out, x, y, z):
        for block in range(8 * TRIPS):
            for k in range(8):
                out.flat[block * target + k] = x.flat[block * source + k]

    return repeated(body)


@by_row
def gathered_blocks(out, x, y, z, row):
    for block in range(8):
        start = U(y[row, block] >> 2)
        for k in range(8):
            out[row, 8 * block + k] = x.flat[start + U(k)]


@repeated
def gathered(out, x, y, z):
    for i in range(out.size):
        out.flat[i] = x.flat[y.flat[i]]


@repeated
def scattered(out, x, y, z):
    for i in range(out.size):
        out.flat[y.flat[i]] = x.flat[i]


def from_table(op: Any) -> Any:
    @vreg.vf
    def function(out, x, y, z, trips):
        lanes, register, count = vreg.lanes(x.dtype), Reg.RegTensor(x.dtype), trips * vreg.lanes(x.dtype)
        for at in range(0, count, lanes):
            mask, count = Reg.UpdateMask(x.dtype, count)
            if op is Reg.Scatter:
                op(out, loaded(x + at), loaded(y + at), mask)
            else:
                op(register, x, loaded(y + at), mask)
                Reg.StoreAlign(out + at, register, mask)

    return function


def permute(out, x, y, z, mask):
    register = loaded(x)
    Reg.Gather(register, register, loaded(y))
    Reg.StoreAlign(out, register, mask)


@by_row
def permuted(out, x, y, z, row):
    for i in range(out.shape[1]):
        out[row, i] = x[row, y[row, i]]


def indexed() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for dtype in (F32, F16):
        x, word = rows_of(dtype), unsigned(dtype.itemsize)
        orders = {"random": rng.permutation(x.size), "transposing": np.arange(x.size).reshape(-1, TRIPS).T}
        for order, index in orders.items():
            arrays = four(x * 0, x, index.reshape(x.shape).astype(word))
            yield Case("Gather", f"{dtype}, {order}", from_table(Reg.Gather), gathered, arrays)
            yield Case("Scatter", f"{dtype}, {order}", from_table(Reg.Scatter), scattered, arrays)
        yield case("Gather.reg", dtype, permute, permuted, x, x, rows_of(word, 0, 0, x.shape[1] - 1))
    one, two = rows_of(F32), rows_of(F32, 128)
    yield Case(
        "GatherB",
        str(F32),
        from_table(Reg.GatherB),
        gathered_blocks,
        four(one, one, rows_of(U32, 0, 0, 511) * 32),
    )
    yield case("LoadAlign.block", F32, load_blocks, block_loop(8, 16), one, two)
    yield case("StoreAlign.block", F32, store_blocks, block_loop(16, 8), two, one)


def stream(way: str, count: int) -> Any:
    """Copy `count` elements a trip. The unaligned side starts one element into its array."""

    @vreg.vf
    def function(out, x, y, z, trips):
        register, ureg, every = Reg.RegTensor(x.dtype), Reg.UnalignReg(), Reg.CreateMask(x.dtype)
        lanes, src, dst, areg = vreg.lanes(x.dtype), x + 1, out + 1, Reg.AddrReg()
        if way == "LoadUnAlign":
            Reg.LoadUnAlignPre(ureg, src)
        for row in range(trips - 1):
            if way == "LoadUnAlignPre":
                Reg.LoadUnAlignPre(ureg, src)
            if way == "Load":
                Reg.Load(register, src + row * count)
            elif way in ("LoadUnAlign", "LoadUnAlignPre"):
                src = Reg.LoadUnAlign(register, ureg, src, count)
            else:
                Reg.LoadAlign(register, x + row * lanes)
            if way == "Store":
                Reg.Store(dst + row * count, register, count)
            elif way in ("StoreUnAlign", "StoreUnAlignPost"):
                dst = Reg.StoreUnAlign(dst, register, ureg, count)
            elif way in ("StoreUnAlign.areg", "StoreUnAlignPost.areg"):
                areg = Reg.CreateAddrReg(x.dtype, row, count)
                Reg.StoreUnAlign(dst, register, ureg, areg)
            else:
                Reg.StoreAlign(out + row * lanes, register, every)
            if way == "StoreUnAlignPost":
                Reg.StoreUnAlignPost(dst, ureg, 0)
            elif way == "StoreUnAlignPost.areg":
                Reg.StoreUnAlignPost(dst, ureg, areg)
        if way == "StoreUnAlign":
            Reg.StoreUnAlignPost(dst, ureg, 0)
        elif way == "StoreUnAlign.areg":
            Reg.StoreUnAlignPost(dst, ureg, areg)

    return function


def stream_loop(loads: bool, count: int, lanes: int) -> Callable[..., None]:
    def body(out, x, y, z):
        for row in range(TRIPS - 1):
            for i in range(lanes if loads else count):
                if loads:
                    out.flat[row * lanes + i] = x.flat[1 + row * count + i]
                else:
                    out.flat[1 + row * count + i] = x.flat[row * lanes + i]

    return repeated(body)


def streams() -> Iterator[Case]:
    ways = "Load LoadUnAlign LoadUnAlignPre Store StoreUnAlign StoreUnAlignPost"
    forms = [(way, F32, count) for way in ways.split() for count in (64, 37)]
    forms += [
        ("LoadUnAlign", F16, 128),
        ("StoreUnAlign", F16, 128),
        ("StoreUnAlign.areg", F32, 64),
        ("StoreUnAlignPost.areg", F32, 64),
    ]
    for way, dtype, count in forms:
        loop = stream_loop(way.startswith("Load"), count, vreg.lanes(dtype))
        yield Case(
            way,
            f"{dtype}, {count} a trip",
            stream(way, count),
            loop,
            four(rows_of(dtype, seed=1), rows_of(dtype)),
        )


def tree_sums(dtype: DType, results: int) -> Callable[..., None]:
    """Float sums have the same values only in the same order: level by level, here over all rows at once."""
    widen, narrow = WIDEN.get(dtype, unchanged), NARROW.get(dtype, unchanged)

    @njit(_nrt=False)
    def level(target, source, count):
        for i in range(count):
            target.flat[i] = narrow(widen(source.flat[2 * i]) + widen(source.flat[2 * i + 1]))

    def body(out, x, y, z):
        source, spare, other, count = x, y, z, x.size // 2
        while count > TRIPS * results:
            level(spare, source, count)
            source, spare, other, count = spare, other, spare, count // 2
        level(out, source, count)

    return repeated(body)


def folds(kind: Any, dtype: DType, results: int) -> Callable[..., None]:
    run, widen, narrow = (
        vreg.lanes(dtype) // results,
        WIDEN.get(dtype, unchanged),
        NARROW.get(dtype, unchanged),
    )
    number = F if dtype.kind == "f" else dtype.type
    formulas = {
        "SUM": lambda a, b: number(a + b),
        "MAX": lambda a, b: a if a > b else b,
        "MIN": lambda a, b: a if a < b else b,
    }
    combine, start = inlined(formulas[kind.name]), number({"SUM": 0, "MAX": -1e4, "MIN": 1e4}[kind.name])

    def body(out, x, y, z):
        for result in range(TRIPS * results):
            total = start
            for i in range(run):
                total = combine(total, widen(x.flat[result * run + i]))
            out.flat[result] = narrow(total)

    return repeated(body, fastmath=True)


def reduction(op: Any, kind: Any, dtype: DType, results: int) -> Case:
    first, is_aligned = S[f"DIST_FIRST_ELEMENT_B{8 * dtype.itemsize}"], results * dtype.itemsize >= 32

    def step(out, x, y, z, mask):
        register = loaded(x)
        op(register, register, mask, type=kind)
        if results == 1:
            Reg.StoreAlign(out, register, mask, dist=first)
        elif is_aligned:
            Reg.StoreAlign(out, register, Reg.UpdateMask(dtype, results)[0])
        else:
            Reg.Store(out, register, results)

    family = op.__name__ + f".{kind.name}" * (op is not Reg.PairReduceElem)
    loop = (
        tree_sums(dtype, results) if kind.name == "SUM" and dtype.kind == "f" else folds(kind, dtype, results)
    )
    return case(family, dtype, step, loop, rows_of(dtype, results), *[rows_of(dtype)] * 3)


def histograms(out, x, y, z, mask):
    counts = loaded(y)
    Reg.Histograms(
        counts, loaded(x), mask, mode=Reg.HistogramsBinType.BIN0, type=Reg.HistogramsType.FREQUENCY
    )
    Reg.StoreAlign(out, counts, mask)


@by_row
def counted(out, x, y, z, row):
    for i in range(128):
        out[row, i] = y[row, i]
    for i in range(256):
        out[row, x[row, i] & 127] += x[row, i] < 128


def cases() -> Iterator[Case]:
    yield from contiguous()
    yield from indexed()
    yield from streams()
    for dtype in (F32, F16, I32):
        for kind in (Reg.ReduceType.SUM, Reg.ReduceType.MAX, Reg.ReduceType.MIN):
            yield reduction(Reg.Reduce, kind, dtype, 1)
            yield reduction(Reg.ReduceDataBlock, kind, dtype, 8)
        if dtype != I32:
            yield reduction(Reg.PairReduceElem, Reg.PairReduce.SUM, dtype, vreg.lanes(dtype) // 2)
    yield case(
        "Histograms",
        U8,
        histograms,
        counted,
        rows_of(U16, low=0),
        rows_of(U8, 0, 0, 255),
        rows_of(U16, low=0),
    )
