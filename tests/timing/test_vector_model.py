"""The model of a vector function, against times worked out by hand from the published figures."""

import numpy as np
import pytest

import vreg
from vreg import Reg
from vreg.emit.table import TABLE
from vreg.emit.traced import Traced
from vreg.timing import parameters, steps

F32 = np.float32
MERGING = Reg.MaskMergeMode.MERGING


def profiled(function, *arguments, figures=None, **constants):
    with vreg.options(checks=False), vreg.profile(**figures or {}) as profile:
        function(np.zeros(60000, F32), *arguments, **constants)
    return profile


def per_trip(function, *arguments, **constants):
    """The cycles that one more trip adds, once the pipeline is full."""
    short, long = (profiled(function, trips, *arguments, **constants).cycles for trips in (100, 200))
    return (long - short) / 100


@vreg.vf
def add_once(ub):
    a, b, every = Reg.RegTensor(F32), Reg.RegTensor(F32), Reg.CreateMask(F32)
    Reg.LoadAlign(a, ub)
    Reg.LoadAlign(b, ub + 64)
    Reg.Add(a, a, b, every)
    Reg.StoreAlign(ub + 128, a, every)


def test_load_load_add_store_takes_the_published_53_cycles():
    profile = profiled(add_once)
    assert (profile.cycles, profile.instructions) == (53, 5)
    assert profile.microseconds == 53 / 1650


@vreg.vf
def repeat(ub, trips, *, instruction, dtype, chained):
    a, b, every = Reg.RegTensor(dtype), Reg.RegTensor(dtype), Reg.CreateMask(dtype)
    for _ in range(trips):
        for _ in (0, 1):
            instruction(a if chained else b, a, every)


def add(dst, src, mask):
    Reg.Add(dst, src, src, mask)


def merging_add(dst, src, mask):
    Reg.Add(dst, src, src, mask, mode=MERGING)


@pytest.mark.parametrize(
    ("instruction", "dtype", "chained", "cycles"),
    [
        (add, F32, True, 3),  # latency 7, less 4
        (add, F32, False, 0.5),  # two ports
        (add, np.int32, False, 1),  # every other cycle on each port
        (merging_add, F32, True, 5),  # then a Select
        (Reg.Exp, F32, True, 13),
        (Reg.Exp, np.float16, False, 4),
        (Reg.ReduceMax, F32, False, 16 / 7),  # one port, with seven in flight
    ],
)
def test_forwarding_intervals_and_ports(instruction, dtype, chained, cycles):
    found = per_trip(repeat, instruction=instruction, dtype=dtype, chained=chained) / 2
    assert found == pytest.approx(cycles, rel=0.03)


@vreg.vf
def two_loads(ub, trips, apart):
    a, b = Reg.RegTensor(F32), Reg.RegTensor(F32)
    for i in range(trips):
        Reg.LoadAlign(a, ub + 256 * i)
        Reg.LoadAlign(b, ub + 256 * i + apart)


@pytest.mark.parametrize(("apart", "cycles"), [(64, 1), (128, 2), (32, 2), (0, 1)])
def test_loads_pair_up_unless_they_need_different_rows_of_a_bank(apart, cycles):
    assert per_trip(two_loads, apart) == cycles


@vreg.vf
def displaced_loads(ub, trips, apart):
    a, b = Reg.RegTensor(F32), Reg.RegTensor(F32)
    for _ in range(trips):
        Reg.LoadAlign(a, ub + 1024)
        Reg.LoadAlign(b, ub, Reg.CreateAddrReg(F32, 1, apart))


def test_an_address_register_counts_towards_the_bank():
    assert [per_trip(displaced_loads, apart) for apart in (64, 128)] == [1, 2]


@vreg.vf
def block_copies(ub, trips, stride):
    a, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
    for _ in range(trips):
        Reg.StoreAlign(ub, a, stride, every, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)


def test_a_block_store_writes_one_block_a_cycle_to_each_group():
    assert [per_trip(block_copies, stride) for stride in (1, 4, 8, 9)] == [2, 4, 8, 2]


@vreg.vf
def gathers(ub, trips, stride):
    values, index, every = Reg.RegTensor(F32), Reg.RegTensor(np.int32), Reg.CreateMask(F32)
    Reg.Arange(index, 0)
    Reg.Muls(index, index, stride, every)
    for _ in range(trips):
        Reg.Gather(values, ub, index.view(np.uint32), every)


@pytest.mark.parametrize(("stride", "cycles"), [(0, 2), (1, 2), (8, 8), (64, 64)])
def test_a_gather_takes_a_cycle_for_each_word_of_its_busiest_sub_bank(stride, cycles):
    assert per_trip(gathers, stride) == cycles


@vreg.vf
def fenced(ub, trips):
    a, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
    for _ in range(trips):
        Reg.LoadAlign(a, ub)
        Reg.StoreAlign(ub, a, every)
        Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)


def test_a_barrier_holds_loads_until_the_stores_are_done():
    assert per_trip(fenced) == 8 + 9 + 1


@vreg.vf
def nested(ub, trips, inner):
    a = Reg.RegTensor(F32)
    for _ in range(trips):
        for _ in range(inner):
            Reg.Duplicate(a, 1.0)


def test_an_inner_loop_costs_five_cycles_more_than_its_trips():
    assert [per_trip(nested, inner) for inner in (2, 10)] == [7, 15]


@vreg.vf
def long_chains(ub, trips, *, factor):
    a, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
    for i in vreg.unroll(trips, factor):
        Reg.LoadAlign(a, ub + 64 * i)
        for _ in tuple(range(100)):
            Reg.Adds(a, a, 1.0, every)
        Reg.StoreAlign(ub + 64 * i, a, every)


def test_unrolling_overlaps_chains_that_are_longer_than_the_window():
    plain, unrolled = (per_trip(long_chains, factor=factor) for factor in (1, 4))
    # Only the part of a chain that does not fit in the window delays the next, with a load and a store.
    assert 3 * (100 - 58) <= plain <= 3 * (100 - 58) + 30
    assert 100 / 2 <= unrolled < 0.6 * plain


def test_a_function_longer_than_the_record_buffer_is_timed_in_pieces():
    constants = {"instruction": add, "dtype": F32, "chained": True}
    profile = profiled(repeat, 100_000, **constants)
    assert profile.instructions == 200_001
    assert profile.cycles == pytest.approx(600_000, rel=0.001)


@vreg.callee
def doubled(x, mask):
    result = Reg.RegTensor(F32)
    Reg.Add(result, x, x, mask)
    return result


@vreg.vf
def rebinding(ub, trips):
    x, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
    for _ in range(trips):
        x = doubled(x, every)


def test_a_dependence_follows_a_register_that_a_loop_rebinds():
    assert per_trip(rebinding) == 3
    assert profiled(rebinding, 10).instructions == 11


@vreg.vf
def hoarding(ub, *, count):
    held, every = (), Reg.CreateMask(F32)
    for _ in tuple(range(count)):
        held += (Reg.RegTensor(F32),)
        Reg.Duplicate(held[-1], 1.0)
    for register in held[1:]:
        Reg.Add(held[0], held[0], register, every)


def test_values_beyond_the_32_registers_spill():
    spills = [profiled(hoarding, count=n).summary.vector_time.get("register spills", 0) for n in (32, 72)]
    assert spills == [0, 40 * (23 + 13)]


@vreg.vf
def masked(ub, count):
    a = Reg.RegTensor(F32)
    for _ in range(2):
        mask, count = Reg.UpdateMask(F32, count)
        Reg.Duplicate(a, 1.0, mask)


def test_lane_use_counts_the_active_lanes():
    assert profiled(masked, 80).summary.lane_use == 80 / 128


def test_the_limit_and_the_dearest_line_are_named():
    summary = profiled(repeat, 200, instruction=Reg.Exp, dtype=F32, chained=False).summary
    assert summary.limit == "the vector pipe: slow instructions"
    assert summary.lines[0].source == "instruction(a if chained else b, a, every)"
    assert sum(line.cycles for line in summary.lines) == summary.cycles
    assert profiled(two_loads, 200, 128).summary.limit == "the vector pipe: UB loads and stores"


def test_an_assumed_figure_is_reported_only_where_it_counts():
    constants = {"instruction": add, "dtype": np.int64, "chained": True}
    assert profiled(repeat, 9, **constants).summary.assumed == {"wide_steps": 4}
    assert (
        profiled(repeat, 9, figures={"wide_steps": 2}, **constants).cycles
        < profiled(repeat, 9, **constants).cycles
    )
    assert profiled(add_once).summary.assumed == {}


@vreg.kernel
def many_calls(choices, count):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 200_000)
    for i in range(0, count, 3):
        ub, trips = buffer.Get(F32) + 8 * choices.GetValue(i), choices.GetValue(i + 1)
        two_loads(ub, trips, 32 * choices.GetValue(i + 2))
        gathers(ub, trips, choices.GetValue(i + 2))
        nested(ub, trips, choices.GetValue(i + 2))


def test_reusing_the_time_of_a_repeated_call_changes_nothing():
    choices = np.random.default_rng(0).integers(0, 9, 6000)
    with vreg.options(checks=False), vreg.profile() as reused, vreg.profile(reuse=False) as afresh:
        many_calls[2](choices, choices.size)
    assert reused.as_dict() == afresh.as_dict() and reused.instructions > 100_000


def test_every_instruction_of_the_table_has_a_cost():
    overloads = [overload for entry in TABLE.values() for overload in entry.overloads]
    unlisted = {each.family for each in overloads if not each.cost and steps.assumption(Traced(each.family))}
    assert not unlisted and steps.assumption(Traced("Halve")) == "unlisted_latency"


def test_any_legal_figures_give_a_time():
    rng = np.random.default_rng(0)
    for _ in range(30):
        figures = {name: int(rng.choice([1, 2, 7, 200])) for name in parameters.VECTOR}
        assert profiled(long_chains, 9, figures=figures, factor=4).cycles > 9 * 100 / 2
        assert profiled(fenced, 9, figures=figures).cycles > 9 * 17
