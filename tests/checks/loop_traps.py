"""Vector functions that each depend on one of a plan's guards: it holds in the first trips, and then not."""

from checks.support import I32, LOAD, STORE

import vreg
from vreg import Reg


@vreg.callee
def copy(target, source, mask):
    a = Reg.RegTensor(I32)
    Reg.LoadAlign(a, source)
    Reg.StoreAlign(target, a, mask)


@vreg.callee
def first(count):
    return Reg.UpdateMask(I32, count)[0]


@vreg.vf
def growing_step(p, q, rows, width):
    at = 0
    for i in range(rows):
        copy(p + at, q, first(8))
        at += 8 + 16 * i


@vreg.vf
def triangle(p, q, rows, width):
    for i in range(rows):
        for j in range(i + 1):
            copy(p + 16 * j, q, first(8))


@vreg.vf
def wrapping(p, q, rows, width):
    for i in range(rows):
        copy(p + (480 + 16 * i & 511), q, first(8))


@vreg.vf
def clamped(p, q, rows, width):
    for i in range(rows):
        copy(p + min(16 * i, 24), q, first(8))


@vreg.vf
def squares(p, q, rows, width):
    for i in range(rows):
        copy(p + i * i * 16, q, first(8))


@vreg.vf
def halves(p, q, rows, width):
    for i in range(rows):
        copy(p + 16 * (i * (1 + width % 4) >> 1), q, first(8))


@vreg.vf
def asserting(p, q, rows, width):
    for i in range(rows):
        assert i < 2
        copy(p + 16 * i, q, first(8))


@vreg.vf
def in_place_downward(p, q, rows, width):
    """It needs more than it stores, which is what the trip before has stored."""
    a, b = Reg.RegTensor(I32), Reg.RegTensor(I32)
    for i in range(rows):
        Reg.LoadAlign(a, p + 8 * (rows - i))
        Reg.Reduce(b, a, first(16), type=Reg.ReduceType.SUM)
        Reg.StoreAlign(p + 8 * (rows - i), b, first(8))


@vreg.vf
def ahead_of_its_stores(p, q, rows, width):
    """Each trip needs what only the next one defines."""
    copy(p + 8 * rows, q, first(8))
    for i in range(rows):
        copy(p + 8 * i, q, first(8))
        Reg.LocalMemBar(Reg.MemType.VEC_ALL, Reg.MemType.VEC_ALL)
        copy(q + 64 + 16 * i, p + 8 * i, first(16))
        Reg.LocalMemBar(Reg.MemType.VEC_ALL, Reg.MemType.VEC_ALL)


@vreg.vf
def load_that_feeds_no_store(p, q, rows, width):
    """So the barrier does not wait for it."""
    a = Reg.RegTensor(I32)
    Reg.LoadAlign(a, p)
    Reg.LocalMemBar(STORE, LOAD)
    copy(p + 64 * (rows - 1), q, first(8))
    Reg.StoreAlign(p + 256, a, first(8))


@vreg.vf
def moved_lanes(p, q, rows, width):
    a, b = Reg.RegTensor(I32), Reg.RegTensor(I32)
    Reg.LoadAlign(a, q)
    Reg.DeInterleave(a, b, a, a)
    Reg.StoreAlign(p, a, first(min(width, 32)))


@vreg.vf
def flush_elsewhere(p, q, rows, width):
    a, held = Reg.RegTensor(I32), Reg.UnalignRegForStore()
    Reg.LoadAlign(a, q)
    end = Reg.StoreUnAlign(p + 1, a, held, min(width, 12))
    Reg.StoreUnAlignPost(end + 8 * (rows // 2), held, 0)


@vreg.vf
def short_stores(p, q, rows, width):
    """The first of them ends in the block that it starts in."""
    a, held, to = Reg.RegTensor(I32), Reg.UnalignRegForStore(), p + 1
    Reg.LoadAlign(a, q)
    for _ in range(rows):
        to = Reg.StoreUnAlign(to, a, held, min(width, 3))
    Reg.StoreUnAlignPost(to, held, 0)


TRAPS = (
    growing_step, triangle, wrapping, clamped, squares, halves, asserting, in_place_downward,
    ahead_of_its_stores, load_that_feeds_no_store, moved_lanes, flush_elsewhere, short_stores,
)  # fmt: skip


@vreg.callee
def one_trap(p, q, r, rows, width, pitch, other, step, flag):
    for number, trap in enumerate(TRAPS):
        if flag == number:
            trap(p, q, rows, width)
