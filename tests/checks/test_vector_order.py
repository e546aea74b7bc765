"""Order inside a vector function: each verdict, with and without the barrier that cures it."""

import warnings

import numpy as np
import pytest
from checks.support import ALL, I32, LOAD, STORE, numbers, raises

import vreg
from vreg import Reg

BARRIERS = ((STORE, LOAD), (LOAD, STORE), (STORE, STORE), (ALL, ALL))
NONE = -1


@vreg.callee
def bar(which):
    for number, (first, second) in enumerate(BARRIERS):
        if which == number:
            Reg.LocalMemBar(first, second)


@vreg.vf
def PairVF(out, data, first, second, barrier):
    a, b, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(a, 1)
    Reg.Duplicate(b, 2)
    if first:
        Reg.StoreAlign(data, a, every)
    else:
        Reg.LoadAlign(a, data)
    bar(barrier)
    if second:
        Reg.StoreAlign(data + 56, b, every)  # fault
    else:
        Reg.LoadAlign(b, data + 56)  # fault
    Reg.StoreAlign(out, a, every)
    Reg.StoreAlign(out + 64, b, every)


@pytest.mark.parametrize("step", [False, True])
@pytest.mark.parametrize("pair", BARRIERS[:3], ids=lambda pair: f"{pair[0].name}-{pair[1].name}")
def test_each_pair_needs_its_own_barrier(pair, step):
    first, second = (each is STORE for each in pair)
    with vreg.options(step=step):
        for barrier in (NONE, 0, 1, 2, 3):
            if barrier in (BARRIERS.index(pair), 3):
                PairVF(numbers(128), numbers(128), first, second, barrier)
                continue
            with raises(vreg.Race, f"(?s)byte 224.*MemType.{pair[0].name}, Reg.MemType.{pair[1].name}"):
                PairVF(numbers(128), numbers(128), first, second, barrier)


@vreg.vf
def TaintVF(out, data, table, use, count):
    """RegisterValue 8 to 15 are tainted through the load's own register, and 16 to 23 through another."""
    v, other, eight = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32, Reg.MaskPattern.VL8)
    used, _ = Reg.UpdateMask(I32, count)
    Reg.Duplicate(v, 1)
    Reg.Duplicate(other, 2)
    Reg.StoreAlign(data + 8, v, eight)
    Reg.StoreAlign(data + 16, other, eight)
    Reg.LoadAlign(v, data)  # fault
    if use == 1:
        Reg.Reduce(v, v, used)
    elif use == 2:
        Reg.Gather(v, table, v.view(np.uint32), used)
    Reg.StoreAlign(out, v, used)


@pytest.mark.parametrize("use", range(3), ids=["stored", "reduced", "an address"])
def test_only_the_tainted_lanes_that_are_used_count(use):
    def run(count):
        TaintVF(numbers(64), numbers(64), numbers(64), use, count)

    run(8)
    with pytest.warns(vreg.HazardWarning):
        run(16)
    with raises(vreg.Race, "a load may overtake an earlier store"):
        run(17)
    with vreg.options(checks=False), warnings.catch_warnings(action="error"):
        run(64)


@vreg.vf
def UpdateThenPatchVF(data, barrier):
    v, patch = Reg.RegTensor(I32), Reg.RegTensor(I32)
    Reg.LoadAlign(v, data)
    Reg.Adds(v, v, 1, Reg.CreateMask(I32))
    Reg.StoreAlign(data, v, Reg.CreateMask(I32))
    bar(barrier)
    Reg.Duplicate(patch, 0)
    Reg.StoreAlign(data, patch, Reg.CreateMask(I32, Reg.MaskPattern.VL1))  # fault


def test_a_barrier_after_a_store_also_orders_the_load_that_fed_it():
    data = numbers(64)
    UpdateThenPatchVF(data, BARRIERS.index((STORE, STORE)))
    assert data.tolist() == [0, *numbers(65)[2:]]
    with raises(vreg.Race):
        UpdateThenPatchVF(data, NONE)


@vreg.vf
def HistogramVF(counts, bins, barrier):
    index, old, new, one = (
        Reg.RegTensor(np.uint32),
        Reg.RegTensor(I32),
        Reg.RegTensor(I32),
        Reg.CreateMask(I32, Reg.MaskPattern.VL1),
    )
    for i in range(3):
        Reg.LoadAlign(index, bins + i, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.Gather(old, counts, index, one)  # fault
        Reg.Adds(new, old, 1, one)
        Reg.Scatter(counts, new, index, one)
        bar(barrier)


def test_gathers_and_scatters_race_only_where_their_indices_meet():
    counts = np.zeros(4, I32)
    HistogramVF(counts, np.array([0, 1, 2], np.uint32), NONE)
    HistogramVF(counts, np.array([2, 3, 2], np.uint32), 0)
    assert counts.tolist() == [1, 1, 3, 1]
    with raises(vreg.Race, "byte 8"):
        HistogramVF(counts, np.array([2, 3, 2], np.uint32), NONE)


@vreg.vf
def InPlaceVF(data, route):
    """Each route stores over the loaded bytes through another register, whose value depends on the load."""
    v, w, spare, hit = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.MaskReg()
    every, loads, stores = Reg.CreateMask(I32), Reg.UnalignReg(), Reg.UnalignReg()
    Reg.LoadAlign(v, data)
    Reg.Duplicate(w, 5)
    Reg.Duplicate(spare, 6)
    Reg.Compare(hit, v, w, every)
    if route == 0:
        Reg.Select(w, w, spare, hit)
    elif route == 1:
        Reg.Move(every, hit)
    elif route == 2:
        Reg.Reduce(w, v, every)
    elif route == 3:
        Reg.Interleave(w, spare, spare, v)
    elif route == 4:
        Reg.Duplicate(w, v, every)
    elif route == 5:
        Reg.Gather(w, data, v.view(np.uint32), every)
    elif route == 6:
        Reg.Squeeze(w, v, hit)
    elif route == 7:
        Reg.Scatter(data, w, v.view(np.uint32), every)
        return
    elif route == 8:
        src = dst = data + 1
        Reg.LoadUnAlignPre(loads, src)
        for _ in range(3):
            src = Reg.LoadUnAlign(v, loads, src, 10)
            Reg.Adds(w, v, 1, every)
            dst = Reg.StoreUnAlign(dst, w, stores, 10)
        Reg.StoreUnAlignPost(dst, stores, 0)
        return
    Reg.StoreAlign(data, w, every)  # fault
    if route < 0:
        Reg.StoreAlign(data + 64, v, every)


def test_a_store_follows_the_loads_that_it_depends_on_in_any_way():
    for route, second in enumerate([6, 2, 0, 1, 1, 3, 0, 5, 3]):
        data = numbers(128)
        InPlaceVF(data, route)
        assert data[1] == second, route
    with raises(vreg.Race, "a store may overtake an earlier load"):
        InPlaceVF(numbers(128), -1)


@vreg.vf
def MixedVF(data, out, scalar_first, barrier):
    v, every = Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(v, 7)
    if scalar_first:
        data.SetValue(3, 7)
    else:
        Reg.StoreAlign(data, v, every)
    if barrier == 0:
        Reg.LocalMemBar(Reg.MemType.SCALAR_STORE, LOAD)
    elif barrier == 1:
        Reg.LocalMemBar(STORE, Reg.MemType.SCALAR_LOAD)
    else:
        Reg.LocalMemBar(ALL, ALL)
    if scalar_first:
        Reg.LoadAlign(v, data)  # fault
        Reg.StoreAlign(out, v, every)
    else:
        out.SetValue(3, data.GetValue(3))  # fault


@pytest.mark.parametrize(
    "scalar_first, cure, pair", [(True, 0, "SCALAR_STORE.*VEC_LOAD"), (False, 1, "VEC_STORE.*SCALAR_LOAD")]
)
def test_a_barrier_orders_only_the_kinds_that_it_names(scalar_first, cure, pair):
    out = numbers(64)
    MixedVF(numbers(64), out, scalar_first, cure)
    assert out[3] == 7
    for barrier in (1 - cure, 2):
        with raises(vreg.Race, pair):
            MixedVF(numbers(64), out, scalar_first, barrier)


@vreg.vf
def PatchVF(data, other, reads):
    v = Reg.RegTensor(I32)
    Reg.Duplicate(v, 7)
    for turn in range(2):
        if turn:
            Reg.StoreAlign(data, v, Reg.CreateMask(I32))
            Reg.LocalMemBar(STORE, Reg.MemType.SCALAR_LOAD)
        if turn < reads:
            other.GetValue(0)
    data.SetValue(3, 1)  # fault


def test_a_scalar_store_follows_what_a_scalar_load_has_waited_for():
    PatchVF(numbers(64), numbers(8), 2)
    with raises(vreg.Race, "VEC_STORE.*SCALAR_STORE"):
        PatchVF(numbers(64), numbers(8), 1)


@vreg.vf
def MovingVF(out, first, second, barrier):
    v, total, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(total, 0)
    for turn in range(2):
        Reg.LoadAlign(v, second if turn else first)
        Reg.Add(total, total, v, every)
    Reg.StoreAlign(out, total, every)
    bar(barrier)
    Reg.Duplicate(total, 5)
    Reg.StoreAlign(first, total, every)  # fault


def test_a_site_remembers_the_buffer_that_it_has_left():
    MovingVF(numbers(64), numbers(64), numbers(64), BARRIERS.index((LOAD, STORE)))
    with raises(vreg.Race, "a store may overtake an earlier load of `first`"):
        MovingVF(numbers(64), numbers(64), numbers(64), NONE)


@vreg.vf
def DefaultThenPatchVF(out, x, defaults, route, barrier):
    v, default, chosen, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.MaskReg(), Reg.CreateMask(I32)
    Reg.LoadAlign(v, x)
    Reg.Duplicate(default, 0)
    Reg.Compares(chosen, v, 60, every, mode=vreg.CMPMODE.GT)
    if route == 1:
        Reg.LoadAlign(default, defaults)
    elif route == 2:
        Reg.Move(chosen, Reg.CreateMask(I32, Reg.MaskPattern.VL4))
    Reg.StoreAlign(out, default, every)
    bar(barrier)
    Reg.StoreAlign(out, v, chosen)  # fault


def test_a_store_that_patches_a_default_where_the_data_say_so_only_warns():
    out = numbers(64)
    with pytest.warns(vreg.HazardWarning, match="under a mask from loaded data"):
        DefaultThenPatchVF(out, numbers(64), numbers(64), 0, NONE)
    assert out.tolist() == [0] * 60 + [61, 62, 63, 64]
    for route in range(3):
        DefaultThenPatchVF(out, numbers(64), numbers(64), route, BARRIERS.index((STORE, STORE)))
    for route in (1, 2):
        with raises(vreg.Race, "a store may overtake an earlier store"):
            DefaultThenPatchVF(out, numbers(64), numbers(64), route, NONE)
