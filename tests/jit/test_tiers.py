"""Cold and hot code give the same bits and faults, and a launch can pass from one to the other."""

import numpy as np
import pytest

import vreg
from vreg import Reg
from vreg.jit import bodies, program
from vreg.native import heat

F32 = np.dtype(np.float32)
HEADER = """
#include "kernel_operator.h"
using namespace AscendC;
__simd_vf__ void Count(__ubuf__ float* sums, uint32_t at)
{
    Reg::RegTensor<float> v;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign(v, sums + at);
    Reg::Adds(v, v, 1.0f, all);
    Reg::StoreAlign(sums, v, all);
}
__aicore__ inline void Repeat(__ubuf__ float* sums, uint32_t times, uint32_t wrong)
{
    for (uint32_t i = 0; i < times; ++i) {
        Count(sums, i == wrong ? 1 : 0);
    }
}
"""


@pytest.fixture
def compiled(monkeypatch):
    """Whether each program that is compiled is hot."""
    tiers, compile_ = [], program._Source.compile

    def noted(source, key, is_hot, cold=None):
        tiers.append(is_hot)
        return compile_(source, key, is_hot, cold)

    monkeypatch.setattr(program._Source, "compile", noted)
    monkeypatch.setattr(heat, "HOT_RUNS", 64)
    with vreg.options(tier="auto"):
        yield tiers


@pytest.fixture
def name():
    """A constant that makes a program new to the cache."""
    return np.random.default_rng().bytes(16).hex()


def new_kernel():
    @vreg.vf
    def count(sums, at, divisor):
        v, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
        Reg.LoadAlign(v, sums + at)
        Reg.Adds(v, v, 1 // divisor, every)
        Reg.StoreAlign(sums, v, every)

    @vreg.kernel
    def repeat(out, times, misaligned, dividing, *, name):
        pipe, buffer = vreg.TPipe(), vreg.TBuf()
        pipe.InitBuffer(buffer, 512)
        sums = buffer.Get(F32)
        vreg.Duplicate(sums, 0, 128)
        for i in range(times):
            count(sums, int(i == misaligned), int(i != dividing))
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(out + 64 * vreg.GetBlockIdx(), sums, 64)

    return repeat


def launch(kernel, name, times, misaligned=-1, dividing=-1, cores=1):
    out = np.zeros(64 * cores, F32)
    kernel[cores](vreg.Out(out), times, misaligned, dividing, name=name)
    assert (out == times).all()


def report(run, *arguments, **keywords):
    with pytest.raises((vreg.Fault, ZeroDivisionError)) as caught:
        run(*arguments, **keywords)
    return caught.type, str(caught.value)


def test_a_short_launch_stays_cold(compiled, name):
    launch(new_kernel(), name, 10)
    assert compiled == [False]


@pytest.mark.parametrize("cores", [1, 8])
def test_a_long_launch_is_optimised_once_while_it_runs(compiled, name, cores):
    launch(new_kernel(), name, 20000, cores=cores)
    assert compiled == [False, True]


def test_the_running_launch_calls_the_hot_code(compiled, name, monkeypatch):
    """The twin is made to differ, which nothing else could show."""
    object_code = program.engine.object_code

    def altered(text, is_hot):
        return object_code(
            text.replace("fadd ", "fsub ") if is_hot and program.ENTRY in text else text, is_hot
        )

    monkeypatch.setattr(program.engine, "object_code", altered)
    out = np.zeros(64, F32)
    new_kernel()[1](vreg.Out(out), 20000, -1, -1, name=name)
    assert -20000 < out[0] < -15000


def test_many_short_launches_add_up(compiled, name):
    kernel = new_kernel()
    for _ in range(1000):
        launch(kernel, name, 1)
    assert compiled == [False, True]


def test_a_warm_cache_starts_hot(compiled, name):
    kernel = new_kernel()
    launch(kernel, name, 20000)
    program._loaded.clear()
    launch(again := new_kernel(), name, 1)
    ((_, loaded),) = again.variants.values()
    assert compiled == [False, True] and not loaded.entry.find(heat.GAUGE)


@pytest.mark.parametrize("tier", ["cold", "hot"])
def test_a_tier_can_be_forced(compiled, name, tier):
    with vreg.options(tier=tier):
        launch(new_kernel(), name, 20000)
    assert compiled == [tier == "hot"]


def test_an_unknown_tier_is_refused():
    with pytest.raises(ValueError, match="'auto', 'cold' or 'hot', not 'warm'"), vreg.options(tier="warm"):
        pass


@pytest.mark.parametrize("mistake", ["misaligned", "dividing"])
def test_a_fault_after_the_switch_has_the_report_of_either_tier(compiled, name, mistake):
    kernel, reports = new_kernel(), set()
    for tier in ("auto", "cold", "hot"):
        with vreg.options(tier=tier):
            reports.add(report(launch, kernel, name, 20000, **{mistake: 19999}))
    assert compiled == [False, True, True] and len(reports) == 1


def test_cpp_routines_are_optimised_while_they_run(compiled, name, tmp_path):
    path = tmp_path / f"{name}.h"
    path.write_text(HEADER)
    repeat, sums = vreg.load_cpp(path, "Repeat"), np.zeros(128, F32)
    cold = report(repeat, sums, 10, 9)
    assert not any(compiled)
    repeat(sums, 20000, 20000)
    assert (sums[:64] == 20000).all() and any(compiled)
    assert report(repeat, sums, 10, 9) == cold


def test_a_changed_constant_does_not_reach_the_hot_twin_of_older_code(compiled, name):
    step = [1]

    @vreg.kernel
    def add_up(out, times, *, name):
        total = 0
        for _ in range(times):
            total += step[0]
        out.SetValue(0, total)

    out = np.zeros(1, np.int64)
    for step[0], times in ((1, 5), (2, 10**5), (1, 10**5), (2, 5), (1, 5)):
        add_up[1](out, times, name=name)
        assert out[0] == step[0] * times
    assert compiled == [False, False, True, True]


def test_functions_share_the_bodies_of_instructions(compiled, name, monkeypatch):
    def add(out, x, *, amount, name):
        v, every = Reg.RegTensor(F32), Reg.CreateMask(F32)
        Reg.LoadAlign(v, x)
        Reg.Adds(v, v, amount, every)
        Reg.StoreAlign(out, v, every)

    out, x = np.zeros(64, F32), np.arange(64, dtype=F32)
    vreg.vf(add)(out, x, amount=0.5, name=name)
    monkeypatch.delattr(bodies.Form, "compile")
    (second := vreg.vf(add))(out, x, amount=-3.25, name=name)
    ((_, loaded),) = second.variants.values()
    assert (out == x - 3.25).all() and len(loaded.program.shared) == 3
