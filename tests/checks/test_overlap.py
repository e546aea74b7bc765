"""Count-based calls on one buffer, against a model that walks their loop with sets of bytes."""

import random
from collections import Counter

import numpy as np
import pytest
from checks.support import deliver, fetch, raises

import vreg

F16, F32, U8 = np.float16, np.float32, np.uint8
BYTES = 4096
# The bits of an element of the destination and of the source.
CALLS = {"add": (32, 32), "widen": (32, 16), "narrow": (16, 32), "compare": (1, 32), "select": (32, 32)}


@vreg.kernel
def on_one_buffer(y, x, call, to, origin, count):
    tile, other = fetch(x, BYTES), fetch(x, BYTES)
    dst, src = (tile + to).ReinterpretCast(F32), (tile + origin).ReinterpretCast(F32)
    if call == 0:
        vreg.Add(dst, other.ReinterpretCast(F32), src, count)  # add
    elif call == 1:
        vreg.Cast(dst, src.ReinterpretCast(F16), vreg.RoundMode.CAST_NONE, count)  # widen
    elif call == 2:
        vreg.Cast(dst.ReinterpretCast(F16), src, vreg.RoundMode.CAST_RINT, count)  # narrow
    elif call == 3:
        vreg.Compares(dst.ReinterpretCast(U8), src, 100.0, vreg.CMPMODE.LT, count)  # compare
    else:
        vreg.Select(dst, other, src, 0.0, vreg.SELMODE.VSEL_TENSOR_SCALAR_MODE, count)  # select
    deliver(y, tile, BYTES)


def pieces(start, count, bits):
    return [
        set(range(start + i * bits // 8, start + -(-min(i + 64, count) * bits // 8)))
        for i in range(0, count, 64)
    ]


def is_forbidden(name, to, origin, count):
    stores, loads = pieces(to, count, CALLS[name][0]), pieces(origin, count, CALLS[name][1])
    if any(store & load for trip, store in enumerate(stores) for load in loads[trip + 1 :]):
        return True
    return len(set(CALLS[name])) == 1 and to != origin and bool(stores[0] & loads[0])


def reference(name, x, origin, count):
    src = x[origin:].view(F16 if name == "widen" else F32)[:count]
    if name == "add":
        return src + x.view(F32)[:count]
    if name == "compare":
        return np.packbits(src < 100, bitorder="little")
    if name == "select":
        return np.where(np.unpackbits(x, bitorder="little")[:count], src, F32(0))
    return src.astype(F32 if name == "widen" else F16)


@pytest.mark.parametrize("name", CALLS)
def test_random_overlaps(name):
    rng, verdicts = random.Random(0), Counter()
    x = np.random.default_rng(0).integers(1, 200, BYTES // 4).astype(F32).view(U8)
    for _ in range(400):
        count, y = rng.choice([rng.randint(1, 300), 64, 128]), np.zeros(BYTES, U8)
        to, origin = (32 * rng.choice([0, 8, rng.randrange(24)]) for _ in range(2))
        arguments = y, x, list(CALLS).index(name), to, origin, count
        verdicts[forbidden := is_forbidden(name, to, origin, count)] += 1
        if forbidden:
            with raises(vreg.Race, "its source", name):
                on_one_buffer[1](*arguments)
        else:
            on_one_buffer[1](*arguments)
            want = reference(name, x, origin, count)
            assert np.array_equal(y[to : to + want.nbytes].view(want.dtype), want), arguments[2:]
    assert min(verdicts[True], verdicts[False]) > 20, verdicts


@vreg.kernel
def select_over_its_mask(y, x, count):
    tile, src = fetch(x, 256), fetch(x, 256)
    mode = vreg.SELMODE.VSEL_TENSOR_TENSOR_MODE
    vreg.Select(tile, tile.ReinterpretCast(U8), src, src, mode, count)  # fault
    deliver(y, tile, count)


def test_select_must_not_overwrite_bits_that_it_has_yet_to_load():
    x, y = np.arange(256, dtype=F32), np.zeros(256, F32)
    select_over_its_mask[1](y, x, 64)
    assert np.array_equal(y[:64], x[:64])
    with raises(vreg.Race, "overwrites part of its source"):
        select_over_its_mask[1](y, x, 256)
