"""A call that a memo stands in for has the verdict, the values and the effects of one that is checked."""

import random
import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from checks.support import I32, LOAD, STORE

import vreg
from vreg import Reg
from vreg.launch import library
from vreg.state.accesses import memos_of, plan_of
from vreg.state.addresses import MARGIN

SIZE = 1024  # elements in each of three buffers
ADD, ROWS, PASSES, SELECT, GATHER, SCATTER, STREAM, BLOCKS, COUNTED, KEEP_LARGE, UNWRITTEN = range(11)
COPY_IN, COPY_OUT, WAIT, SET, RENEW = range(11, 16)


@vreg.vf
def add(out, x, y, count):
    a, b = Reg.RegTensor(I32), Reg.RegTensor(I32)
    for at in range(0, count, 64):
        mask, _ = Reg.UpdateMask(I32, count - at)
        Reg.LoadAlign(a, x + at)
        Reg.LoadAlign(b, y + at)
        Reg.Xor(a, a, b, mask)
        Reg.StoreAlign(out + at, a, mask)


@vreg.vf
def rows(out, x, y, count):
    for row in range(3):
        add(out + 104 * row, x + 104 * row, y, count % 104)


@vreg.vf
def passes(out, x, y, count):
    add(y, x, x, count)
    if count % 5:
        Reg.LocalMemBar(STORE, LOAD)
    add(out, y, x, count)


@vreg.vf
def select(out, x, y, count):
    a, b, small, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.MaskReg(), Reg.CreateMask(I32)
    mask, _ = Reg.UpdateMask(I32, count % 65)
    Reg.LoadAlign(a, x)
    Reg.LoadAlign(b, y)
    Reg.Compares(small, a, 60, mask if count % 2 else every, mode=vreg.CMPMODE.LT)
    Reg.Select(a, b, a, small)
    Reg.StoreAlign(out, a, mask)


@vreg.vf
def indexed(out, x, y, count, *, gathers):
    a, index = Reg.RegTensor(I32), Reg.RegTensor(I32)
    mask, _ = Reg.UpdateMask(I32, count % 65)
    Reg.LoadAlign(index, y)
    if gathers:
        Reg.Gather(a, x, index.view(np.uint32), mask)
        Reg.StoreAlign(out, a, mask)
    else:
        Reg.LoadAlign(a, x)
        Reg.Scatter(out, a, index.view(np.uint32), mask)


@vreg.vf
def stream(out, x, count):
    a, tail, target = Reg.RegTensor(I32), Reg.UnalignRegForStore(), out + count % 7
    for at in range(0, count, 64):
        Reg.LoadAlign(a, x + at)
        target = Reg.StoreUnAlign(target, a, tail, min(count - at, 64))
    if count % 3:
        Reg.StoreUnAlignPost(target, tail, 0)


@vreg.vf
def blocks(out, x, count):
    a, (mask, _) = Reg.RegTensor(I32), Reg.UpdateMask(I32, count)
    Reg.LoadAlign(a, x, 2, mask, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
    Reg.StoreAlign(out, a, 3, mask, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)


@vreg.vf
def counted(out, x, y):
    add(out, x, x, y.GetValue(0))


@vreg.vf
def by_data(out, x, count, *, is_masked):
    """The data decides which lanes are stored, or which come from a register that was never written."""
    a, unwritten, large, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.MaskReg(), Reg.CreateMask(I32)
    Reg.LoadAlign(a, x)
    Reg.Compares(large, a, count % 4, every, mode=vreg.CMPMODE.GE)
    if not is_masked:
        Reg.Select(a, a, unwritten, large)
    Reg.StoreAlign(out, a, large if is_masked else every)


@vreg.callee
def call(op, out, x, y, count):
    if op == ADD:
        add(out, x, y, count)
    elif op == ROWS:
        rows(out, x, y, count)
    elif op == PASSES:
        passes(out, x, y, count)
    elif op == SELECT:
        select(out, x, y, count)
    elif op == GATHER:
        indexed(out, x, y, count, gathers=True)
    elif op == SCATTER:
        indexed(out, x, y, count, gathers=False)
    elif op == STREAM:
        stream(out, x, count)
    elif op == BLOCKS:
        blocks(out, x, count)
    elif op == COUNTED:
        counted(out, x, y)
    elif op == KEEP_LARGE:
        by_data(out, x, count, is_masked=True)
    elif op == UNWRITTEN:
        by_data(out, x, count, is_masked=False)


@vreg.callee
def new_buffer(pipe, elements):
    buffer = vreg.TBuf()
    pipe.InitBuffer(buffer, 4 * elements)
    return buffer.Get(I32)


@vreg.callee
def pointer(buffers, number):
    a, b, c = buffers
    return (a if number < SIZE else b if number < 2 * SIZE else c) + number % SIZE


@vreg.kernel
def interpret(result, data, table, steps):
    pipe = vreg.TPipe()
    buffers = new_buffer(pipe, SIZE), new_buffer(pipe, SIZE), new_buffer(pipe, SIZE)
    for row in range(0, 5 * steps, 5):
        op, count, source = table.GetValue(row), table.GetValue(row + 4), table.GetValue(row + 2)
        out, x = pointer(buffers, table.GetValue(row + 1)), pointer(buffers, source)
        if op == COPY_IN:
            vreg.DataCopyPad(
                out, data + source, vreg.DataCopyExtParams(1, 4 * count), vreg.DataCopyPadExtParams()
            )
        elif op == COPY_OUT:
            vreg.DataCopyPad(result, out, vreg.DataCopyExtParams(1, 4 * count))
        elif op == WAIT:
            vreg.PipeBarrier(vreg.PIPE_ALL)
        elif op == SET:
            out.SetValue(0, count)
        elif op == RENEW:
            pipe.Reset()
            buffers = new_buffer(pipe, SIZE), new_buffer(pipe, SIZE), new_buffer(pipe, count)
        else:
            call(op, out, x, pointer(buffers, table.GetValue(row + 3)), count)


@pytest.fixture
def core(monkeypatch):
    made = library.CoreMemory()
    monkeypatch.setattr(library, "_idle", [made])
    plan_of(made.state).is_off = True  # or few calls would get a memo
    with vreg.options(tier="hot"):
        yield made.state


def outcome(core, program, memos, plans=False):
    """The verdict in words, and all that a later access could tell of the UB."""
    memos_of(core).is_off, plan_of(core).is_off = not memos, not plans
    result, data = np.zeros(SIZE, I32), np.random.default_rng(0).integers(0, 128, 4 * SIZE, I32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            interpret[1](result, data, np.array(program, I32), len(program))
        except vreg.Fault as fault:
            return type(fault), str(fault)
    own = slice(MARGIN // 32, (MARGIN + 12 * SIZE) // 32)
    undefined = np.array(core.undefined[own])
    origins = np.array(core.origins[own])[undefined != 0]
    ub = bytes(core.ub[MARGIN : MARGIN + 12 * SIZE])
    return None, [str(each.message) for each in caught], result.tobytes(), ub, [*undefined], [*origins]


def random_program(rng):
    """Several equal rounds, so that memos are made; then rounds with one thing changed."""
    wait = (WAIT, 0, 0, 0, 0)
    places = [
        SIZE * rng.randrange(3) + rng.choice([0, 0, 512, 512, 8 * rng.randrange(100)]) for _ in range(4)
    ]

    def count():
        return rng.choice([64, 128, 320, rng.randint(1, 64), rng.randint(1, 400)])

    def any_call():
        return rng.randrange(COPY_IN), *rng.sample(places, 3), count()

    fills = [(COPY_IN, at, rng.randrange(SIZE), 0, rng.choice([SIZE - at % SIZE, count()])) for at in places]
    calls = [any_call() for _ in range(rng.randint(1, 3))]
    usual = [(RENEW, 0, 0, 0, SIZE)] * rng.randrange(2)
    usual += [step for fill in fills for step in (fill, wait)] + calls + [wait]
    program = usual * 5
    for _ in range(2):
        changed, at, target = list(usual), rng.randrange(len(usual)), rng.choice(calls)[rng.randint(1, 3)]
        choice = rng.randrange(7)
        if choice == 0:
            del changed[at]
        elif choice == 1:
            changed[at] = (*changed[at][:4], count())
        elif choice == 2:
            changed[-len(calls) - 1 : -len(calls) - 1] = [
                (SET, target + rng.randrange(2), 0, 0, count() - 9),
                wait,
            ]
        elif choice == 3:
            changed[-len(calls) - 1 : -len(calls) - 1] = [(COPY_IN, target, 7, 0, count()), wait][
                : rng.randint(1, 2)
            ]
        elif choice == 4:
            changed.insert(
                -1, (rng.choice([COPY_IN, COPY_OUT]), target + 8 * rng.randrange(9), 0, 0, count())
            )
        elif choice == 5:
            changed.insert(0, (RENEW, 0, 0, 0, 8 * rng.randint(64, 128)))
        else:
            changed.insert(-1, any_call())
        program += changed
    return program + [(COPY_OUT, calls[-1][1], 0, 0, count())] * rng.randrange(2)


def test_random_programs_end_alike_with_memos_and_without(core):
    verdicts, remembered = Counter(), Counter()
    for seed in range(1500):
        program, hits = random_program(random.Random(seed)), memos_of(core).hits
        found = outcome(core, program, memos=True)
        assert found == outcome(core, program, memos=False), seed
        was_remembered = memos_of(core).hits > hits
        assert found == outcome(core, program, memos=True, plans=True), seed
        if was_remembered:
            verdicts[found[0]] += 1
            calls = {step[0] for step in program if step[0] < COPY_IN}
            remembered.update(calls if len(calls) == 1 else ())
    assert min(verdicts[x] for x in (None, vreg.Race, vreg.UninitializedRead, vreg.OutOfBounds)) > 15, (
        verdicts
    )
    assert min(remembered[op] for op in range(UNWRITTEN)) > 2, remembered


def test_a_call_with_an_allowed_fault_is_not_remembered(core):
    overrun = [(COPY_IN, 0, 0, 0, SIZE), (WAIT, 0, 0, 0, 0)] + [(ADD, 2 * SIZE - 8, 0, 0, 64)] * 6
    with vreg.options(allow=[vreg.OutOfBounds]):
        verdict, messages, *_ = outcome(core, overrun, memos=True)
    assert verdict is None and len(messages) == 1
    assert outcome(core, overrun, memos=True)[0] is vreg.OutOfBounds


def test_more_calls_than_there_is_room_to_remember(core):
    """The journal still names each call when the memos are dropped."""
    fill = [(COPY_IN, SIZE * number, 0, 0, SIZE) for number in range(2)] + [(WAIT, 0, 0, 0, 0)]
    first = [(ADD, 2 * SIZE + 960, 0, SIZE, 64)] * 5
    calls = [
        (ADD, 2 * SIZE, 8 * x, SIZE, count) for x in range(40) for count in range(1, 100) for _ in range(4)
    ]
    program = [*fill, *first, *calls, (COPY_OUT, 2 * SIZE + 960, 0, 0, 8)]
    found = outcome(core, program, memos=True)
    assert memos_of(core).hits > len(calls) // 5
    assert memos_of(core).steps.used < len(calls) // 4 * 500
    assert found[0] is vreg.Race and found == outcome(core, program, memos=False)


MEMBERS = """
#include "kernel_operator.h"
using namespace AscendC;
struct Op {
  uint32_t count_;
  float addend_;
  __aicore__ __attribute__((noinline)) void Compute(__ubuf__ float* p) {
    __VEC_SCOPE__ {
      Reg::RegTensor<float> v;
      for (uint16_t i = 0; i < (count_ + 63) / 64; ++i) {
        uint32_t left = count_ - i * 64;
        auto mask = Reg::UpdateMask<float>(left);
        Reg::LoadAlign(v, p + i * 64);
        Reg::Adds(v, v, addend_, mask);
        Reg::StoreAlign(p + i * 64, v, mask);  // the store
      }
    }
  }
};
extern "C" __global__ __aicore__ void k(GM_ADDR y, GM_ADDR counts) {
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 512);
  auto tile = buffer.Get<float>();
  Duplicate(tile, 0.0f, 128);
  Op op;
  for (int i = 0; i < 12; ++i) {
    op.count_ = ((__gm__ uint32_t*)counts)[i];
    op.addend_ = i;
    op.Compute((__ubuf__ float*)tile.GetPhyAddr());
  }
  PipeBarrier<PIPE_ALL>();
  GlobalTensor<float> out;
  out.SetGlobalBuffer((__gm__ float*)y);
  DataCopy(out, tile, 128);
}
"""


def test_a_member_that_decides_an_access_is_watched_and_one_that_does_not_is_free(core, tmp_path):
    (tmp_path / "members.cpp").write_text(MEMBERS)
    kernel, y = vreg.load_cpp(tmp_path / "members.cpp", "k"), np.zeros(128, np.float32)
    counts = np.array([100] * 11 + [128], np.uint32)
    kernel[1](y, counts)
    np.testing.assert_array_equal(y, [sum(range(12))] * 100 + [11] * 28)
    assert memos_of(core).hits >= 8
    counts[-1] = 129
    with pytest.raises(vreg.OutOfBounds, match="the store"):
        kernel[1](y, counts)


def test_only_the_checks_touch_the_shadow_state():
    """Memos and the summary of doubtful pages rely on it."""
    root = Path(vreg.__file__).parent
    files = [
        path for path in root.rglob("*.py") if not {"checks", "state"} & set(path.relative_to(root).parts)
    ]
    assert len(files) > 100
    assert [x.name for x in files if re.search(r"core\.(undefined|stored|origins)\b", x.read_text())] == []
