"""The families that make or consume masks. As in kernels, a mask comes from data and then selects data."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vreg
from bench.families.kit import TRIPS, Case, F, by_lane, by_row, four, inlined, loaded, repeated, rows_of
from bench.families.movement import U, case
from vreg import Reg
from vreg.dtypes import F32, I16, I32, U32, DType

AR, STORE_REG = vreg.SpecialPurposeReg.AR, Reg.GatherMaskMode.STORE_REG


@vreg.callee
def positive(pointer: vreg.Pointer, mask: Reg.MaskReg) -> Reg.MaskReg:
    result = Reg.MaskReg()
    Reg.Compares(result, loaded(pointer), 0, mask, mode=vreg.CMPMODE.GT)
    return result


def choosing(
    family: str, dtype: DType, make: Callable[..., Any], loop: Any, x: Any = None, y: Any = None
) -> Case:
    """out = z where `make(x, y, mask)` is set, and 0 elsewhere."""

    def step(out, x, y, z, mask):
        register = loaded(z)
        Reg.Adds(register, register, 0, make(x, y, mask))
        Reg.StoreAlign(out, register, mask)

    inputs = (
        rows_of(dtype, seed=seed) if given is None else given for seed, given in enumerate((x, y, None))
    )
    return case(family, dtype, step, loop, rows_of(dtype), *inputs, mask=dtype)


def where(dtype: DType, condition: Callable[..., bool]) -> Callable[..., None]:
    """The plain loop for out = z where `condition(x, y, row, lane)`."""
    holds, lanes, zero = inlined(condition), vreg.lanes(dtype), dtype.type(0)

    def body(out, x, y, z, row):
        for i in range(lanes):
            value = z[row, i]
            out[row, i] = value if holds(x, y, row, i) else zero

    return by_row(body)


def logic(family: str, issue: Callable[..., None], formula: Callable[[bool, bool], bool]) -> Case:
    holds = inlined(formula)

    def make(x, y, mask):
        result = Reg.MaskReg()
        issue(result, positive(x, mask), positive(y, mask), mask)
        return result

    return choosing(family, F32, make, by_lane(lambda x, y, z: z if holds(x > 0, y > 0) else F(0), F32, F32))


def packed(x, y, mask):
    low, high, every = positive(x, mask), positive(y, mask), Reg.CreateMask(np.uint8)
    Reg.Pack(low, low)
    Reg.Pack(high, high, part=Reg.HighLowPart.HIGHEST)
    Reg.Or(low, low, high, every)
    return low


def unpacked(x, y, mask):
    result = positive(x, Reg.CreateMask(x.dtype))
    Reg.UnPack(result, result)
    return result


def shuffled(op: Any) -> Callable[..., Any]:
    def make(x, y, mask):
        low, high = positive(x, mask), positive(y, mask)
        op(x.dtype, low, high, low, high)
        return low

    return make


def from_memory(x, y, mask):
    result = Reg.MaskReg()
    Reg.LoadAlign(result, x)
    return result


def from_register(x, y, mask):
    result = Reg.MaskReg()
    Reg.MaskGenWithRegTensor(result, loaded(x), offset=0)
    return result


@by_row
def two_halves(out, x, y, z, row):
    for i in range(64):
        low, high = z[row, i], z[row, 64 + i]
        out[row, i], out[row, 64 + i] = low if x[row, i] > 0 else 0, high if y[row, i] > 0 else 0


@by_row
def by_turns(out, x, y, z, row):
    for i in range(32):
        even, odd = z[row, 2 * i], z[row, 2 * i + 1]
        out[row, 2 * i], out[row, 2 * i + 1] = even if x[row, i] > 0 else F(0), odd if y[row, i] > 0 else F(0)


@by_row
def by_evens(out, x, y, z, row):
    for i in range(32):
        low, high = z[row, i], z[row, 32 + i]
        out[row, i], out[row, 32 + i] = (
            low if x[row, 2 * i] > 0 else F(0),
            high if y[row, 2 * i] > 0 else F(0),
        )


def by_bits(spacing: int) -> Callable[..., None]:
    """The plain loop for a mask in words, with a lane's bit every `spacing` bits."""
    run = 32 // spacing

    def body(out, x, y, z, row):
        for word in range(64 // run):
            bits = x[row, word]
            for k in range(run):
                value = z[row, word * run + k]
                out[row, word * run + k] = value if bits & np.uint32(1 << k * spacing) else F(0)

    return by_row(body)


def to_bits(spacing: int) -> Callable[..., None]:
    run = 32 // spacing

    def body(out, x, y, z):
        for word in range(64 * TRIPS // run):
            bits = np.uint32(0)
            for k in range(run):
                bits = np.uint32(
                    bits | (np.uint32(1 << k * spacing) if x.flat[word * run + k] > 0 else np.uint32(0))
                )
            out.flat[word] = bits

    return repeated(body)


@vreg.vf
def stream_masks(out, x, y, z, trips):
    ureg, every = Reg.UnalignReg(), Reg.CreateMask(x.dtype)
    for row in range(trips):
        out = Reg.StoreUnAlign(out, positive(x + 64 * row, every), ureg)
    Reg.StoreUnAlignPost(out, ureg, 0)


def squeeze(out, x, y, z, mask):
    register = loaded(x)
    Reg.Squeeze(register, register, positive(x, mask))
    Reg.StoreAlign(out, register, mask)


@by_row
def squeezed(out, x, y, z, row):
    kept = U(0)
    for i in range(out.shape[1]):
        out[row, i] = 0
    for i in range(out.shape[1]):
        value = x[row, i]
        out[row, kept] = max(value, 0)
        kept += U(value > 0)


def squeezing(clears: bool, posts: bool) -> Any:
    """Keep the positive elements: of all rows together, or with `clears` of each by itself."""

    @vreg.vf
    def function(out, x, y, z, trips):
        ureg, every = Reg.UnalignReg(), Reg.CreateMask(x.dtype)
        Reg.ClearSpr(AR)
        for row in range(trips):
            register, start = loaded(x + 64 * row), out + 64 * row * clears
            Reg.Squeeze(register, register, positive(x + 64 * row, every), store=STORE_REG)
            Reg.StoreUnAlign(start, register, ureg)
            if posts:
                Reg.StoreUnAlignPost(start, ureg)
            if clears:
                Reg.ClearSpr(AR)
        Reg.StoreUnAlignPost(out, ureg)

    return function


@repeated
def all_squeezed(out, x, y, z):
    kept = U(0)
    for i in range(x.size):
        value = x.flat[i]
        out.flat[kept] = max(value, 0)
        kept += U(value > 0)


def unsqueeze(out, x, y, z, mask):
    register = Reg.RegTensor(out.dtype)
    Reg.Unsqueeze(register, positive(x, mask))
    Reg.StoreAlign(out, register, mask)


@by_row
def running_count(out, x, y, z, row):
    count = 0
    for i in range(out.shape[1]):
        out[row, i] = count
        count += x[row, i] > 0


def select(out, x, y, z, mask):
    register = loaded(x)
    Reg.Select(register, register, loaded(y), positive(z, mask))
    Reg.StoreAlign(out, register, mask)


def cases() -> Iterator[Case]:
    every = by_lane(lambda x, y, z: z, F32, F32)
    yield choosing("UpdateMask", F32, lambda x, y, mask: mask, every)
    yield choosing("MoveMask", F32, lambda x, y, mask: Reg.MoveMask(np.float32), every)
    yield choosing(
        "CreateMask",
        F32,
        lambda x, y, mask: Reg.CreateMask(np.float32, Reg.MaskPattern.M4),
        where(F32, lambda x, y, row, i: i & 3 == 0),
    )
    yield logic("Not.mask", lambda dst, x, y, mask: Reg.Not(dst, x, mask), lambda x, y: not x)
    yield logic("Move.mask", lambda dst, x, y, mask: Reg.Move(dst, x, y), lambda x, y: x & y)
    yield logic("And.mask", Reg.And, lambda x, y: x & y)
    yield logic("Or.mask", Reg.Or, lambda x, y: x | y)
    yield logic("Xor.mask", Reg.Xor, lambda x, y: x ^ y)
    yield logic("Select.mask", lambda dst, x, y, mask: Reg.Select(dst, x, mask, y), lambda x, y: x | (not y))
    floats, words = rows_of(F32), rows_of(U32, 0, 0, 2**31) + rows_of(U32, 0, 0, 255, 1)
    yield choosing("Pack.mask", I16, packed, two_halves, floats, rows_of(F32, seed=3))
    yield choosing("UnPack.mask", F32, unpacked, where(F32, lambda x, y, row, i: x[row, i] > 0), rows_of(I16))
    yield choosing("Interleave.mask", F32, shuffled(Reg.Interleave), by_turns)
    yield choosing("DeInterleave.mask", F32, shuffled(Reg.DeInterleave), by_evens)
    yield choosing("LoadAlign.mask", F32, from_memory, by_bits(4), words[:, :8].copy())
    yield choosing("MaskGenWithRegTensor", F32, from_register, by_bits(1), words)
    yield case(
        "StoreAlign.mask",
        F32,
        lambda out, x, y, z, mask: Reg.StoreAlign(out, positive(x, mask)),
        to_bits(4),
        rows_of(U32, 8, 0),
        floats,
    )
    yield Case("StoreUnAlign.mask", str(F32), stream_masks, to_bits(1), four(rows_of(U32, 2, 0), floats))
    for dtype in (I32, I16):
        x = rows_of(dtype)
        loop = by_lane(lambda x, y, z: x if z > 0 else y, dtype, dtype)
        yield case("Select", dtype, select, loop, x, x, rows_of(dtype, seed=1), rows_of(dtype, seed=2))
        yield case("Squeeze", dtype, squeeze, squeezed, x, x)
        yield case("Unsqueeze", dtype, unsqueeze, running_count, x, x)
    arrays = four(rows_of(I32) * 0, rows_of(I32))
    yield Case("StoreUnAlign.ar", f"{I32}, with Squeeze", squeezing(False, False), all_squeezed, arrays)
    yield Case("StoreUnAlignPost.ar", f"{I32}, with Squeeze", squeezing(False, True), all_squeezed, arrays)
    yield Case("ClearSpr", f"{I32}, with Squeeze", squeezing(True, True), squeezed, arrays)
