"""The recipe of docs/architecture.md: one function in one file adds an instruction or a vendor call."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vreg
from vreg.emit.costs import Cost
from vreg.state import trace

INSTRUCTIONS = '''
from vreg.dtypes import FLOATS
from vreg.emit.costs import MULTIPLIER, Cost
from vreg.emit.lanewise import lanewise
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.table import instruction
from vreg.isa.compute.arithmetic import real

@instruction(dtypes=FLOATS, cost=Cost(40, 1, MULTIPLIER))
def Halve(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = src / 2."""
    lanewise(real(dst).multiply, dst, (src, 0.5), mask)

@instruction(dtypes=FLOATS)
def Treble(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = src * 3."""
    lanewise(real(dst).multiply, dst, (src, 3.0), mask)
'''
CALL = '''
from vreg.ascendc.table import call
from vreg.emit.emitter import emitter
from vreg.state import trace
from vreg.state.codes import V

TURN = trace.assume("rest_turn", 50, "one turn of Rest")

@call()
def Rest(turns: int) -> int:
    """Keep the vector pipe busy. Gives turns + 1."""
    trace.work(emitter().core, V, emitter().site, TURN, turns)
    return turns + 1
'''
SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void kernel(GM_ADDR y, int64_t turns) {
    TPipe pipe; TBuf<TPosition::VECCALC> buffer; GlobalTensor<float> out;
    pipe.InitBuffer(buffer, 256);
    auto tile = buffer.Get<float>();
    auto ub = (__ubuf__ float*)tile.GetPhyAddr();
    float start = Rest(turns);
    __VEC_SCOPE__ {
        Reg::RegTensor<float> v;
        auto mask = Reg::CreateMask<float>();
        Reg::Duplicate(v, start);
        Reg::Halve(v, v, mask);
        Reg::Treble(v, v, mask);
        Reg::StoreAlign(ub, v, mask);
    }
    PipeBarrier<PIPE_ALL>();
    out.SetGlobalBuffer((__gm__ float*)y);
    DataCopy(out, tile, 64);
}
"""
PROGRAM = """
import json
import numpy as np
import vreg
from vreg import Reg

@vreg.vf
def scale(ub, start):
    v, mask = Reg.RegTensor(np.float32), Reg.CreateMask(np.float32)
    Reg.Duplicate(v, start)
    Reg.Halve(v, v, mask)
    Reg.Treble(v, v, mask)
    Reg.StoreAlign(ub, v, mask)

@vreg.kernel
def kernel(y, turns):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 256)
    tile = buffer.Get(np.float32)
    start = vreg.Rest(turns)
    scale(tile, np.float32(start))
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y, tile, 64)

def run(launch, **figures):
    y = np.zeros(64, np.float32)
    with vreg.profile(**figures) as profile:
        launch[1](y, 7)
    return {"y": y.tolist(), "text": str(profile), **profile.as_dict()}

results = {}
for name, launch in {"Python": kernel, "C++": vreg.load_cpp("kernel.cpp", "kernel")}.items():
    results[name] = run(launch), run(launch, rest_turn=60), run(launch, unlisted_latency=38)
with vreg.options(step=True):
    kernel[1](y := np.zeros(64, np.float32), 7)
print(json.dumps(results | {"step": y.tolist()}))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    home = tmp_path_factory.mktemp("recipe")
    shutil.copytree(Path(vreg.__file__).parent, home / "vreg")
    (home / "vreg/isa/compute/halves.py").write_text(INSTRUCTIONS)
    (home / "vreg/ascendc/rest.py").write_text(CALL)
    (home / "kernel.cpp").write_text(SOURCE)
    (home / "program.py").write_text(PROGRAM)
    environment = os.environ | {"PYTHONPATH": str(home)}
    done = subprocess.run(
        [sys.executable, "program.py"], cwd=home, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_new_entries_work_in_step_mode(results):
    assert results["step"] == [12.0] * 64


@pytest.mark.parametrize("language", ["Python", "C++"])
def test_new_entries_run_and_are_profiled(results, language):
    usual, longer_turns, slower_treble = results[language]
    assert usual["y"] == [12.0] * 64
    halve, treble, rest = (
        next(line for line in usual["lines"] if name in line["source"])
        for name in ("Halve", "Treble", "Rest")
    )
    assert halve["cycles"] > 4 * treble["cycles"] > 0
    assert (rest["count"], rest["cycles"] - rest["operations"]) == (1, 7 * 50)
    assert longer_turns["cycles"] - usual["cycles"] == 7 * 10
    assert slower_treble["cycles"] - usual["cycles"] == 30
    assert usual["unlisted"] == ["Reg.Treble"] and "(Reg.Treble)" in usual["text"]
    assert "rest_turn = 50: one turn of Rest" in usual["text"]


def test_costs_that_the_model_cannot_take_are_refused():
    for fields in [(-1,), (10**6,), (5, 0), (5, 1, 99)]:
        with pytest.raises(ValueError, match=r"latency|unit"):
            Cost(*fields)
    with pytest.raises(ValueError, match="declared twice"):
        trace.assume("scalar_operation", 2, "something else")
