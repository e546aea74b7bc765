"""The mask-and-repeat forms, reductions, gathers, transposes and sorts, against NumPy."""

import numpy as np
import pytest

import vreg

F, H, U, B = np.float32, np.float16, np.uint32, np.uint8
ROOM = 32768


@vreg.kernel
def _run(out, given, numbers, *, body, types):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 3 * ROOM)
    ub = buffer.Get(B)
    vreg.DataCopy(ub, given, 3 * ROOM)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    d, x, y = ub.ReinterpretCast(types[0]), ub + ROOM, ub + 2 * ROOM
    body(d, x.ReinterpretCast(types[1]), y.ReinterpretCast(types[2]), numbers)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(out, ub, ROOM)


def run(body, d, x, y, *numbers):
    """The first tensor after `body(d, x, y, numbers)`."""
    out, given = np.empty(ROOM, B), np.concatenate([np.resize(each.view(B), ROOM) for each in (d, x, y)])
    _run[1](vreg.Out(out), given, numbers, body=body, types=tuple(each.dtype for each in (d, x, y)))
    return out.view(d.dtype)


def tensors(*types, seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.standard_normal(ROOM // np.dtype(t).itemsize) * 9).astype(t) for t in types]


def places(dtype, lanes, trip, block, repeat):
    per_block, lane = 32 // np.dtype(dtype).itemsize, np.arange(lanes)
    return (trip * repeat + lane // per_block * block) * per_block + lane % per_block


def random_mask(rng, lanes):
    words = [int(each) for each in rng.integers(0, 2**63, 2)]
    return words, np.array([words[lane // 64] >> lane % 64 & 1 for lane in range(lanes)], bool)


def tree(values, lanes):
    values = np.concatenate([values, np.zeros(lanes - len(values), values.dtype)])
    while len(values) > 1:
        values = values[::2] + values[1::2]
    return values[0]


def subtract_by_bits(d, x, y, n):
    vreg.Sub(d, x, y, (n[0], n[1]), n[2], vreg.BinaryRepeatParams(n[3], n[4], n[5], n[6], n[7], n[8]))


@pytest.mark.parametrize("dtype", [F, np.int16])
def test_random_masks_and_strides(dtype):
    rng, (d, x, y), lanes = np.random.default_rng(1), tensors(dtype, dtype, dtype), 256 // dtype().itemsize
    for number in range(40):
        (words, active), times, want = random_mask(rng, lanes), int(rng.integers(6)), d.copy()
        blocks, repeats = rng.integers((1, 0, 0), 4).tolist(), rng.integers(0, 30, 3).tolist()
        blocks = blocks if number % 2 else [1, 1, 1]
        for trip in range(times):
            to, a, b = (
                places(dtype, lanes, trip, *each)[active] for each in zip(blocks, repeats, strict=True)
            )
            want[to] = x[a] - y[b]
        assert (run(subtract_by_bits, d, x, y, *words, times, *blocks, *repeats) == want).all()


def test_a_repeat_sees_the_one_before_and_counter_mode_counts_elements():
    def body(d, x, y, n):
        vreg.Add(d, d, x, 50, 3, vreg.BinaryRepeatParams(1, 1, 1, 0, 0, 8))
        vreg.SetMaskCount()
        vreg.SetVectorMask(F, 150, mode=vreg.MaskMode.COUNTER)
        vreg.Muls(d + 64, x, y, 0, 1, vreg.UnaryRepeatParams(), isSetMask=False)
        vreg.Copy(d + 256, x, 70, 2, vreg.CopyRepeatParams(1, 1, 10, 20))
        vreg.SetMaskNorm()

    d, x, y = tensors(F, F, F)
    got = run(body, d, x, y)
    d[:50], d[64:214] = d[:50] + x[:50] + x[64:114] + x[128:178], x[:150] * y[0]
    d[256:326], d[336:406] = x[:70], x[160:230]
    assert (got == d).all()


def test_more_than_255_repeats_overflow():
    def body(d, x, y, n):
        vreg.Duplicate(d, 1.0, 8, n[0], 1, 1)

    assert (run(body, *tensors(F, F, F), 255)[: 255 * 8] == 1).all()
    with pytest.raises(vreg.Overflow, match="260 becomes 4"):
        run(body, *tensors(F, F, F), 260)


def test_the_scale_from_int32_to_float16_starts_at_one():
    def body(d, x, y, n):
        vreg.Cast(d, y, vreg.RoundMode.CAST_NONE, 64)
        vreg.SetDeqScale(0.5)
        vreg.InitSocState()
        vreg.Cast(d + 64, y + 64, vreg.RoundMode.CAST_NONE, 64)

    d, x, y = tensors(H, F, np.int32)
    assert run(body, d, x, y)[:128].tolist() == y[:128].tolist()


def test_mixed_widths():
    def body(d, x, y, n):
        vreg.Cast(d, x, vreg.RoundMode.CAST_RINT, 40, 2, vreg.UnaryRepeatParams(1, 1, 4, 8))
        vreg.SetDeqScale(0.5)
        vreg.Cast(d + 128, y, vreg.RoundMode.CAST_NONE, 70)
        vreg.AddReluCast(d + 256, x, x + 64, 70)
        vreg.Cast((d + 512).ReinterpretCast(F), d, vreg.RoundMode.CAST_NONE, 40, 1, vreg.UnaryRepeatParams())

    d, x, y = tensors(H, F, np.int32)
    got = run(body, d, x, y)
    d[:40], d[64:104], d[128:198] = x[:40], x[64:104], y[:70] / 2
    d[256:326], d[512:592] = np.maximum(x[:70] + x[64:134], 0), d[:40].astype(F).view(H)
    assert got.tobytes() == d.tobytes()


def test_sums_follow_the_librarys_order():
    def body(d, x, y, n):
        vreg.ReduceSum(d, x, y, n[0])
        d.SetValue(1, vreg.GetAccVal(F))

    d, x, y = tensors(F, F, F)
    for count in (0, 1, 64, 65, 130, 256, 257, 4096, 4097, 8000):
        left = x[:count]
        if 64 < count <= 256:
            a, b, c, e = np.pad(left, (0, 256 - count)).reshape(4, 64)
            left = (a + b) + (c + e)
        while len(left) > 64:
            left = np.array([tree(left[at : at + 64], 64) for at in range(0, len(left), 64)])
        assert run(body, d, x, y, count)[:2].tolist() == [tree(left, 64)] * 2, count


def test_reductions_work_in_place():
    def body(d, x, y, n):
        vreg.WholeReduceSum(d, d, 64, 70, 1, 1, 8)
        vreg.ReduceSum(d, d, d, 70)
        vreg.ReduceSum(d + 8, x, x, 5000)
        vreg.BlockReduceMax(y, y, 8, 64, 1, 1, 8)
        vreg.ReduceMax(d + 16, y, y, 64)

    d, x, y = (each.round() for each in tensors(F, F, F))
    assert run(body, d, x, y)[:17:8].tolist() == [d[: 70 * 64].sum(), x[:5000].sum(), y[:512].max()]


def test_reductions_of_parts_and_extremes():
    def body(d, x, y, n):
        vreg.WholeReduceSum(d, x, 50, 3, 2, 1, 8)
        vreg.WholeReduceMax(d + 8, x, 50, 2, 1, 1, 8, vreg.ReduceOrder.ORDER_INDEX_VALUE)
        vreg.BlockReduceMin(d + 16, x, 2, 64, 1, 1, 8)
        vreg.PairReduceSum(d + 32, x, 1, 64, 1, 1, 8)
        vreg.ReduceMax(d + 64, x, y, 1000, True)
        vreg.ReduceMin(d + 72, x, y, 64, 5, 8)

    d, x, y = tensors(F, F, F)
    got, rows = run(body, d, x, y), x.reshape(-1, 64)[:, :50]
    d[0:6:2], d[9:12:2], d.view(U)[8:12:2] = (
        [tree(r, 64) for r in rows[:3]],
        rows[:2].max(1),
        rows[:2].argmax(1),
    )
    d[16:32], d[32:64] = x[:128].reshape(-1, 8).min(1), x[:64:2] + x[1:64:2]
    d[64], d.view(U)[65], d[72] = x[:1000].max(), x[:1000].argmax(), x[:320].min()
    assert got.tobytes() == d.tobytes()


def test_compare_and_select():
    def body(d, x, y, n):
        bits, params = (d + 512).ReinterpretCast(B), vreg.BinaryRepeatParams()
        vreg.Compare(bits, x, y, vreg.CMPMODE.LT, 64, 3, params)
        vreg.Select(d, bits, x, 7.0, vreg.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64, 3, params)
        vreg.Compare(x, y, vreg.CMPMODE.GT, 64, params)
        vreg.GetCmpMask(bits + 32)
        vreg.SetCmpMask(bits + 32)
        vreg.Select(d + 192, x, y, 1, params, selMode=vreg.SELMODE.VSEL_CMPMASK_SPR)

    d, x, y = tensors(F, F, F)
    got = run(body, d, x, y)
    assert (got[:256] == np.r_[np.where(x < y, x, 7)[:192], np.maximum(x, y)[:64]]).all()


@pytest.mark.parametrize("dtype", [np.int8, H, np.int64])
def test_gathers(dtype):
    def body(d, x, y, n):
        vreg.Gather(d, x, y, 32, 150)
        vreg.Scatter(d + 256, x, y, 0, 150)
        vreg.Interleave(d + 512, d + 768, x, x + 256, 150)
        vreg.DeInterleave(d + 1024, d + 1280, x, x + 256, 150)
        vreg.Brcb(d + 1536, x, 1, vreg.BrcbRepeatParams())

    (d, x), order, size = tensors(dtype, dtype), np.random.default_rng(2).permutation(200), dtype().itemsize
    got, both = run(body, d, x, (order * size).astype(U)), np.r_[x[:150], x[256:406]]
    d[:150], d[256 + order[:150]] = x[32 // size + order[:150]], x[:150]
    d[512:662], d[768:918] = both.reshape(2, -1).T.reshape(2, -1)
    d[1024:1174], d[1280:1430], d[1536 : 1536 + 256 // size] = both[::2], both[1::2], x[:8].repeat(32 // size)
    assert (got == d).all()


def test_gather_mask():
    def body(d, x, y, n):
        first = vreg.GatherMask(d, x, 2, False, 0, vreg.GatherMaskParams(1, 2, 8, 0))
        second = vreg.GatherMask(d + 64, x, y, True, 150, vreg.GatherMaskParams(1, 1, 0, 0))
        vreg.PipeBarrier(vreg.PIPE_ALL)
        d.SetValue(300, first * 1000 + second)

    d, x, y = tensors(F, F, F)
    got, kept = run(body, d, x, y.view(U)), x[:150][np.unpackbits(y.view(B), bitorder="little")[:150] > 0]
    d[:64], d[64 : 64 + len(kept)], d[300] = x[1:128:2], kept, 64000 + len(kept)
    assert (got == d).all()


def test_transposes():
    def body(d, x, y, n):
        vreg.Transpose(d, x)
        params = vreg.TransposeParamsExt(2, 3, 4, 8, vreg.TransposeType.TRANSPOSE_NCHW2NHWC)
        vreg.Transpose(d + 256, x, y, params)

    d, x, y = tensors(H, H, B)
    got = run(body, d, x, y)
    d[:256], d[256:448] = x[:256].reshape(16, 16).T.ravel(), x[:192].reshape(2, 3, 32).swapaxes(1, 2).ravel()
    assert (got == d).all()


@pytest.mark.parametrize("dtype", [F, H])
def test_sorts_are_stable(dtype):
    def body(d, x, y, n):
        runs, step = d + 4096, 256 // x.itemsize
        vreg.Sort32(runs, x, y, 8)
        lists = vreg.MrgSortSrcList(runs, runs + step, runs + 2 * step, runs + 3 * step)
        vreg.MrgSort(d, lists, vreg.MrgSort4Info((32, 32, 32, 32), False, 15, 2))

    d, x = (each.round() for each in tensors(dtype, dtype))
    got = run(body, d, x, np.arange(256, dtype=U))
    order = (np.argsort(-x[:256].reshape(2, 128), stable=True) + np.c_[[0, 128]]).ravel()
    assert (got.view(U)[1:512:2] == order).all()
    assert (got[:: 8 // x.itemsize][:256] == x[order]).all()


def test_a_merge_stops_with_a_list_and_refuses_an_unsorted_one():
    def body(d, x, y, n):
        vreg.MrgSort(d, vreg.MrgSortSrcList(x, y), vreg.MrgSort4Info((3, 2, 0, 0), True, 3))
        counts = vreg.GetMrgSortResult()
        d.SetValue(16, counts[0] * 10 + counts[1])

    d, x, y = np.zeros(8, F), F([9, 0, 5, 0, 1, 0]), F([7, 0, 3, 0])
    assert run(body, d, x, y)[[0, 2, 4, 6, 8, 16]].tolist() == [9, 7, 5, 3, 0, 22]
    with pytest.raises(vreg.KernelError, match="errcode 343"):
        run(body, d, x, F([7, 0, 8, 0]))


@vreg.kernel
def transpose_rows(out, defined, wanted, start):
    pipe, source, target = vreg.TPipe(), vreg.TBuf(), vreg.TBuf()
    pipe.InitBuffer(source, 512)
    pipe.InitBuffer(target, 512)
    vreg.Duplicate(source.Get(H), 2.0, defined, 2, 1, 8)
    vreg.Transpose(target.Get(H) + start, source.Get(H))
    vreg.PipeBarrier(vreg.PIPE_ALL)
    out.SetValue(0, target.Get(H).GetValue(wanted))


def test_a_transpose_moves_undefined_elements_and_keeps_to_its_buffer():
    out = np.zeros(1, H)
    transpose_rows[1](out, 3, 32, 0)
    assert out[0] == 2
    with pytest.raises(vreg.UninitializedRead):
        transpose_rows[1](out, 3, 1, 0)
    with pytest.raises(vreg.OutOfBounds):
        transpose_rows[1](out, 3, 32, 16)


SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
template <auto call> __aicore__ void Apply(LocalTensor<float> d, LocalTensor<float> x) { call(d, x, x, 8); }
using Tensor = const LocalTensor<float>&;
using Binary = void (*)(Tensor, Tensor, Tensor, const int32_t&);
constexpr BinaryConfig FIRST = {0};
extern "C" __global__ __aicore__ void k(GM_ADDR out, GM_ADDR given, uint32_t times, int64_t count) {
    TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, 8192);
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)given); to.SetGlobalBuffer((__gm__ float*)out);
    auto d = buffer.Get<float>(); auto x = d[1024];
    DataCopy(d, from, 2048); PipeBarrier<PIPE_ALL>();
    uint64_t mask[2] = {0x5555, 0};
    Adds(d, x, 1.0f, mask, times, {1, 1, 8, 8});
    Apply<Binary(Mul<float>)>(d[128], x);
    Subs<float, true, FIRST>(d[136], x[1], x, count);
    LeakyRelu(d[160], x, 1.0f, 8);
    uint64_t kept, targets[16], sources[16];
    GatherMask(d[144], x, 1, true, 16, {1, 1, 8, 0}, kept);
    WholeReduceSum<float>(d[152], x, kept, 1, 1, 1, 8);
    for (int i = 0; i < 16; ++i)
        { targets[i] = d[256 + 8 * i].GetPhyAddr(); sources[i] = x[8 * i].GetPhyAddr(); }
    TransDataTo5HD<float>(targets, sources, TransDataTo5HDParams());
    __ubuf__ float *rows[16], *columns[16];
    for (int i = 0; i < 16; ++i)
        { columns[i] = (__ubuf__ float*)targets[i] + 128; rows[i] = (__ubuf__ float*)sources[i] + 128; }
    TransDataTo5HDImpl(columns, rows, TransDataTo5HDParams());
    Sort32(d[512], x, x.ReinterpretCast<uint32_t>(), 2);
    uint16_t lengths[4] = {32, 32};
    MrgSort(d[640], MrgSortSrcList<float>(d[512], d[576], d, d), MrgSort4Info(lengths, false, 3, 1));
    PipeBarrier<PIPE_ALL>(); DataCopy(to, d, 1024);
}
"""


def test_from_cpp(tmp_path):
    (tmp_path / "k.cpp").write_text(SOURCE)
    kernel, given, got = vreg.load_cpp(tmp_path / "k.cpp", "k"), tensors(F)[0][:2048], np.empty(1024, F)
    kernel[1](vreg.Out(got), given, 2, 8)
    d, x = given[:1024].copy(), given[1024:]
    d[0:16:2], d[64:80:2], d[128:136], d[136:144] = x[0:16:2] + 1, x[64:80:2] + 1, x[:8] ** 2, x[1] - x[:8]
    d[144:152], d[152], d[256:384] = x[:16:2], tree(x[:8], 64), x[:128].reshape(16, 8).T.ravel()
    d[160:168], d[384:512] = x[:8], x[128:256].reshape(16, 8).T.ravel()
    assert (got[:512] == d[:512]).all()
    assert (got[640:768] == np.sort(x[:64])[::-1].repeat(2)).all()
    for numbers in ((258, 8), (2, 2**32 + 8)):
        with pytest.raises(vreg.Overflow):
            kernel[1](vreg.Out(got), given, *numbers)
