// The cases of tests/checks/upstream_*.py in C++. Each has a bug, which is switched on at run time.
#include "kernel_operator.h"
using namespace AscendC;

using Tile = LocalTensor<int32_t>;
using Gm = GlobalTensor<int32_t>;
using Vector = Reg::RegTensor<int32_t>;
using Ub = __ubuf__ int32_t*;
using Input = TQue<TPosition::VECIN, 1>;
constexpr auto FIRST = Reg::StoreDist::DIST_FIRST_ELEMENT_B32;
constexpr auto MERGING = Reg::MaskMergeMode::MERGING;
const DataCopyPadExtParams<int32_t> NO_PAD{false, 0, 0, 0};

int RoundUp(int count, int unit) { return (count + unit - 1) / unit * unit; }
DataCopyExtParams Exactly(int count) { return {1, uint32_t(4 * count), 0, 0, 0}; }
Ub At(const Tile& tile) { return (Ub)tile.GetPhyAddr(); }
Reg::MaskReg Every() { return Reg::CreateMask<int32_t>(); }
Reg::MaskReg FirstLanes(uint32_t count) { return Reg::UpdateMask<int32_t>(count); }

template <HardEvent event>
void Sync()
{
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

Tile Scratch(int count)
{
    TBuf<> buffer;
    GetTPipePtr()->InitBuffer(buffer, 4 * count);
    return buffer.Get<int32_t>();
}

Tile Fetch(const Gm& src, int count)
{
    Tile tile = Scratch(count);
    DataCopyPad(tile, src, Exactly(count), NO_PAD);
    PipeBarrier<PIPE_ALL>();
    return tile;
}

void Deliver(const Gm& dst, const Tile& tile, int count)
{
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(dst, tile, Exactly(count));
    PipeBarrier<PIPE_ALL>();
}

void StoreSum(Ub dst, Vector& terms, Reg::MaskReg mask)
{
    Reg::Reduce<Reg::ReduceType::SUM>(terms, terms, mask);
    Reg::StoreAlign<int32_t, FIRST>(dst, terms, mask);
}

void Stream(Ub dst, Ub src, Reg::UnalignReg& loads, Reg::UnalignReg& stores)
{
    Vector v;
    Reg::LoadUnAlignPre(loads, src);
    for (uint16_t i = 0; i < 3; ++i) {
        Reg::LoadUnAlign(v, loads, src, 10);
        Reg::StoreUnAlign(dst, v, stores, 10);
    }
    Reg::StoreUnAlignPost(dst, stores, 0);
}

struct Cases {
    TPipe pipe;
    Gm y, x;
    GM_ADDR work;
    bool bug;
    int core = GetBlockIdx();
    Input inQueue_;
    TQue<TPosition::VECOUT, 1> outQueue_;
    TBuf<> first, second;

    Gm Work(int offset)
    {
        Gm made;
        made.SetGlobalBuffer((__gm__ int32_t*)(work + offset));
        return made;
    }

    void stale_tail_size()
    {
        Tile tile = Scratch(16);
        DataCopyPad(tile, x, Exactly(bug ? 40 : 8), NO_PAD);  // fault
        Deliver(y, tile, 8);
    }

    void rows_take_whole_blocks()
    {
        Tile tile = Scratch(4 * (bug ? 5 : RoundUp(5, 8)));
        DataCopyExtParams bursts{4, 4 * 5, 0, 0, 0};
        DataCopyPad(tile, x, bursts, NO_PAD);  // fault
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(y, tile, bursts);
    }

    void surplus_loads_at_the_end_of_the_ub()
    {
        Scratch(253952 / 4 - 192);
        Tile tile = Fetch(x, 192);
        __VEC_SCOPE__ {
            Vector v;
            for (int outer = 0; outer < 192; outer += 128) {
                for (int start = outer; start < (bug ? outer + 128 : min(outer + 128, 192)); start += 64) {
                    auto mask = FirstLanes(max(192 - start, 0));
                    Reg::LoadAlign(v, At(tile) + start);  // fault
                    Reg::Adds(v, v, 1, mask);
                    Reg::StoreAlign(At(tile) + start, v, mask);
                }
            }
        }
        Deliver(y, tile, 192);
    }

    void buffer_not_rounded_like_the_work()
    {
        pipe.InitBuffer(inQueue_, 1, 4 * (bug ? 100 : 128));
        Tile tile = inQueue_.AllocTensor<int32_t>();
        Duplicate(tile, 1, RoundUp(100, 128));  // fault
        Deliver(y, tile, 100);
    }

    void cursor_past_the_indices()
    {
        Tile indices = Fetch(x, 8);
        int run = 1;
        while ((bug || run < 8) && indices.GetValue(run) == indices.GetValue(0)) {  // fault
            ++run;
        }
        y.SetValue(0, run);
    }

    void global_row_in_a_small_cache()
    {
        Tile cache = Scratch(8);
        Scratch(64);
        for (int row = 0; row < 24; ++row) {
            __VEC_SCOPE__ {
                Vector v;
                Reg::Duplicate(v, row);
                Reg::StoreAlign<int32_t, FIRST>(At(cache) + (bug ? row : row % 8), v, Every());  // fault
            }
            if (row % 8 == 7) Deliver(y[row - 7], cache, 8);
        }
    }

    void interleaving_store_ignores_its_mask()
    {
        Tile tile = Scratch(bug ? 16 : 128);
        __VEC_SCOPE__ {
            Vector even, odd;
            Reg::Duplicate(even, 0);
            Reg::Duplicate(odd, 1);
            Reg::StoreAlign<int32_t, Reg::StoreDist::DIST_INTLV_B32>(At(tile), even, odd, FirstLanes(8));  // fault
        }
        Deliver(y, tile, 16);
    }

    void whole_register_into_an_exact_buffer()
    {
        Tile scales = Scratch(bug ? 10 : 64);
        __VEC_SCOPE__ {
            Vector v;
            Reg::Arange(v, 1);
            Reg::StoreAlign(At(scales), v, Every());  // fault
        }
        Deliver(y, scales, 10);
    }

    void pitch_of_the_narrower_type()
    {
        Tile tmp = Scratch(2 * 8);
        __VEC_SCOPE__ {
            Vector v;
            for (int row = 0; row < 2; ++row) {
                Reg::Duplicate(v, row);
                Reg::StoreAlign(At(tmp) + row * (bug ? RoundUp(8, 16) : 8), v, FirstLanes(8));  // fault
            }
        }
        Deliver(y, tmp, 16);
    }

    void tail_core_runs_the_full_loop()
    {
        Tile tile = Scratch(8);
        for (int trip = 0; trip < (bug || core == 0 ? 2 : 1); ++trip) {
            DataCopy(tile, x[16 * core + 8 * trip], 8);  // fault
            Deliver(y[16 * core + 8 * trip], tile, 8);
        }
    }

    void workspace_rounded_in_elements()
    {
        Gm region = Work(bug ? RoundUp(10, 32) * 8 : RoundUp(10 * 8, 32));
        DataCopy(region, Fetch(x, 8), 8);  // fault
        PipeBarrier<PIPE_ALL>();
        Deliver(y, Fetch(region, 8), 8);
    }

    void sum_rounded_instead_of_each_half()
    {
        Tile tile = Fetch(x, 9);
        for (int half = 0; half < 2; ++half) {
            DataCopyPad(Work(half * RoundUp(36, 32)), tile, Exactly(9));  // fault
        }
        Deliver(y, tile, 9);
    }

    void last_round_past_the_rows()
    {
        Tile tile = Scratch(8);
        for (int row = core; row < RoundUp(5, 3) && (bug || row < 5); row += 3) {
            Duplicate(tile, row, 8);
            PipeBarrier<PIPE_ALL>();
            DataCopy(y[8 * row], tile, 8);  // fault
            PipeBarrier<PIPE_ALL>();
        }
    }

    void read_rounded_up_to_a_block()
    {
        Tile tile = Scratch(16);
        if (bug) {
            DataCopy(tile, x, RoundUp(13, 8));  // fault
        } else {
            DataCopyPad(tile, x, Exactly(13), NO_PAD);
        }
        Deliver(y, tile, 13);
    }

    void index_with_no_upper_bound()
    {
        Tile indices = Fetch(x, 3);
        for (int i = 0; i < 3; ++i) {
            if (bug || indices(i) < 2) {
                DataCopyPad(y[indices(i)], indices, Exactly(1));  // fault
            }
        }
    }

    void index_equal_to_the_size()
    {
        for (int i = 0; i < 3; ++i) {
            if (x.GetValue(i) < 2 + bug) {
                y.SetValue(x.GetValue(i), i);  // fault
            }
        }
    }

    void exclusive_end_taken_as_inclusive()
    {
        Tile tile = Scratch(16);
        DataCopyPad(tile, x[4], Exactly(12 - 4 + bug), NO_PAD);  // fault
        Deliver(y, tile, 8);
    }

    void idle_core_test_off_by_one()
    {
        if (bug ? core > 2 : core >= 2) return;
        Tile tile = Scratch(8);
        Duplicate(tile, 7, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(y[8 * core], tile, 8);  // fault
    }

    void counters_run_into_the_next_region()
    {
        Gm counters = Work(0), masks = counters[8 * (bug ? 4 : GetBlockNum())];
        Tile tile = Fetch(x[8 * core], 8);
        DataCopy(counters[8 * core], tile, 8);  // fault
        DataCopy(masks[8 * core], tile, 8);
        Deliver(y[8 * core], tile, 8);
    }

    void budget_counts_k_for_a_whole_tile()
    {
        int tile = bug ? 256 - 8 : 256 / 2;
        Tile values = Fetch(x, tile);
        pipe.InitBuffer(first, 4 * tile);  // fault
        DataCopy(first.Get<int32_t>(), values, tile);
        Deliver(y, first.Get<int32_t>(), 8);
    }

    void two_phases_allocated_together()
    {
        Deliver(y, Fetch(x, 64), 64);
        if (!bug) pipe.Reset();
        pipe.InitBuffer(second, 256);  // fault
        Duplicate(second.Get<int32_t>(), 5, 64);
        Deliver(y[64], second.Get<int32_t>(), 64);
    }

    void budget_for_one_output_of_two()
    {
        int tile = 256 / (bug ? 4 : 8), number = 0;
        pipe.InitBuffer(first, 4 * tile);
        pipe.InitBuffer(second, 4 * tile);  // fault
        for (auto* buffer : {&first, &second}) {
            Duplicate(buffer->Get<int32_t>(), number, 32);
            Deliver(y[32 * number++], buffer->Get<int32_t>(), 32);
        }
    }

    void copy_out_of_an_input_queue()
    {
        pipe.InitBuffer(inQueue_, 1, 128);
        for (int start = 0; start < 64; start += 32) {
            Tile tile = inQueue_.AllocTensor<int32_t>();
            DataCopy(tile, x[start], 32);  // fault
            Sync<HardEvent::MTE2_MTE3>();
            DataCopy(y[start], tile, 32);
            inQueue_.FreeTensor(tile);
            if (!bug) Sync<HardEvent::MTE3_MTE2>();
        }
    }

    void held_buffer_refilled()
    {
        pipe.InitBuffer(inQueue_, 1, 128);
        Tile result = Scratch(64), tile = inQueue_.AllocTensor<int32_t>();
        for (int start = 0; start < 64; start += 32) {
            DataCopy(tile, x[start], 32);  // fault
            inQueue_.EnQue(tile);
            tile = inQueue_.DeQue<int32_t>();
            Adds(result[start], tile, 1, 32);
            if (!bug) {
                inQueue_.FreeTensor(tile);
                tile = inQueue_.AllocTensor<int32_t>();
            }
        }
        Sync<HardEvent::V_MTE3>();
        DataCopy(y, result, 64);
    }

    void negated_before_it_arrives()
    {
        Tile tile = Scratch(32);
        for (int start = 0; start < 64; start += 32) {
            DataCopy(tile, x[start], 32);
            if (!bug) Sync<HardEvent::MTE2_V>();
            Muls(tile, tile, -1, 32);  // fault
            Sync<HardEvent::V_MTE3>();
            DataCopy(y[start], tile, 32);
            Sync<HardEvent::MTE3_MTE2>();
        }
    }

    void scalar_loop_reuses_the_weights()
    {
        Tile weights = Scratch(8), result = Scratch(16);
        for (int sample = 0; sample < 2; ++sample) {
            for (int i = 0; i < 8; ++i) {
                weights.SetValue(i, x.GetValue(sample));  // fault
            }
            Sync<HardEvent::S_V>();
            Adds(result[8 * sample], weights, 10, 8);
            if (!bug) Sync<HardEvent::V_S>();
        }
        Sync<HardEvent::V_MTE3>();
        DataCopy(y, result, 16);
    }

    void indices_read_as_scalars_after_deque()
    {
        pipe.InitBuffer(inQueue_, 1, 32);
        Tile indices = inQueue_.AllocTensor<int32_t>();
        DataCopy(indices, x, 8);
        inQueue_.EnQue(indices);
        indices = inQueue_.DeQue<int32_t>();
        if (!bug) Sync<HardEvent::MTE2_S>();
        y.SetValue(indices.GetValue(0), 3);  // fault
    }

    void copy_barrier_does_not_hold_the_vector_pipe()
    {
        Tile tile = Scratch(8);
        for (int row = 0; row < 2; ++row) {
            Duplicate(tile, row, 8);  // fault
            Sync<HardEvent::V_MTE3>();
            DataCopy(y[8 * row], tile, 8);
            bug ? PipeBarrier<PIPE_MTE3>() : Sync<HardEvent::MTE3_V>();
        }
    }

    void enqueued_once_for_each_row()
    {
        pipe.InitBuffer(outQueue_, 1, 64);
        Tile tile = outQueue_.AllocTensor<int32_t>();
        for (int row = 0; row < 2; ++row) {
            Duplicate(tile[8 * row], row, 8);
            if (bug || row == 1) outQueue_.EnQue(tile);  // fault
        }
        DataCopy(y, outQueue_.DeQue<int32_t>(), 16);
    }

    void freed_by_callee_and_caller()
    {
        pipe.InitBuffer(inQueue_, 1, 32);
        Tile result = Scratch(16);
        auto addOneAndFree = [this](Tile sum, Tile tile) {
            Adds(sum, tile, 1, 8);
            inQueue_.FreeTensor(tile);
        };
        for (int start = 0; start < 16; start += 8) {
            Tile tile = inQueue_.AllocTensor<int32_t>();
            DataCopy(tile, x[start], 8);
            inQueue_.EnQue(tile);
            addOneAndFree(result[start], inQueue_.DeQue<int32_t>());
            if (bug) inQueue_.FreeTensor(tile);  // fault
        }
        Sync<HardEvent::V_MTE3>();
        DataCopy(y, result, 16);
    }

    void partial_sums_added_under_a_full_mask()
    {
        Tile total = Scratch(8), sums = Fetch(x, 72);
        __VEC_SCOPE__ {
            Vector low, high;
            Reg::LoadAlign(low, At(sums));
            Reg::LoadAlign(high, At(sums) + 64);
            if (!bug) Reg::ShiftLefts(high, high, int16_t(0), FirstLanes(8));
            Reg::Add(low, low, high, Every());
            StoreSum(At(total), low, Every());
        }
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(y, total, Exactly(1));  // fault
    }

    void stale_lanes_accumulated()
    {
        Tile total = Scratch(8), terms = Scratch(128);
        DataCopy(terms, x, 72);
        PipeBarrier<PIPE_ALL>();
        __VEC_SCOPE__ {
            Vector sums, v;
            Reg::Duplicate(sums, 0);
            for (int start = 0; start < 72; start += 64) {
                Reg::LoadAlign(v, At(terms) + start);
                Reg::Add<int32_t, MERGING>(sums, sums, v, bug ? Every() : FirstLanes(72 - start));
            }
            StoreSum(At(total), sums, Every());
        }
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(y, total, Exactly(1));  // fault
    }

    void empty_tail_takes_a_slot()
    {
        Tile total = Scratch(8), slots = Scratch(64), terms = Fetch(x, 128);
        __VEC_SCOPE__ {
            Vector v;
            for (int slot = 0; slot < 2; ++slot) {
                Reg::LoadAlign(v, At(terms) + 64 * slot);
                StoreSum(At(slots) + slot, v, Every());
            }
            mem_bar(VST_VLD);
            Reg::LoadAlign(v, At(slots));
            StoreSum(At(total), v, FirstLanes(2 + bug));
        }
        PipeBarrier<PIPE_ALL>();
        y.SetValue(0, total.GetValue(0));  // fault
    }

    void partial_register_unrolled_as_a_full_one()
    {
        Tile top = Scratch(8), values = Fetch(x, 253);
        int unrolled = (bug ? RoundUp(253, 64) : 253) / 256 * 256;
        __VEC_SCOPE__ {
            Vector best, v;
            Reg::Duplicate(best, 0);
            for (int start = 0; start < 253; start += 64) {
                Reg::LoadAlign(v, At(values) + start);
                Reg::Max<int32_t, MERGING>(best, best, v, start < unrolled ? Every() : FirstLanes(253 - start));
            }
            Reg::Reduce<Reg::ReduceType::MAX>(best, best, Every());
            Reg::StoreAlign<int32_t, FIRST>(At(top), best, Every());
        }
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(y, top, Exactly(1));  // fault
    }

    void tile_shrunk_to_no_rows()
    {
        pipe.InitBuffer(first, (1 - bug) * 32);
        DataCopy(first.Get<int32_t>(), x, 8);  // fault
        Deliver(y, first.Get<int32_t>(), 8);
    }

    void no_rows_for_an_empty_class_axis()
    {
        int batch = 3, classes = 0;
        for (int row = 0; row < (bug ? batch * classes / max(classes, 1) : batch); ++row) y.SetValue(row, 0);
    }

    void empty_group_skips_the_cursor()
    {
        Tile tile = Scratch(8);
        for (int group = 0, mine = core, row = 0; group < 5; row += x(group++)) {
            if (group != mine || (bug && x(group) == 0)) continue;
            mine += 2;
            if (x(group)) {
                Duplicate(tile, group, 8);
                Deliver(y[8 * row], tile, 8);
            }
        }
    }

    void count_of_zero_less_one()
    {
        Tile indices = Fetch(x, 8);
        uint32_t kept = 0, steps = 0;
        for (int i = 0; i < 8; ++i) kept += indices(i) >= 0;
        for (uint32_t i = 0; bug ? i < kept - 1 : i + 1 < kept; ++i) {
            steps += indices.GetValue(i + 1) != indices.GetValue(i);  // fault
        }
        y.SetValue(0, steps);
    }

    void atomic_mode_left_on()
    {
        Tile tile = Fetch(x, 8);
        Deliver(y, tile, 8);
        SetAtomicAdd<int32_t>();  // fault
        DataCopy(y, tile, 8);
        DataCopy(y, tile, 8);
        if (!bug) SetAtomicNone();
    }

    void one_register_for_two_streams()
    {
        Tile tile = Scratch(32), source = Fetch(x, 128);
        __VEC_SCOPE__ {
            Reg::UnalignReg loads, stores;
            if (bug) {
                Stream(At(tile), At(source), loads, loads);
            } else {
                Stream(At(tile), At(source), loads, stores);
            }
        }
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(y, tile, Exactly(30));  // fault
    }
};

// CASES lists the members to choose from.
extern "C" __global__ __aicore__ void run(int which, GM_ADDR y, GM_ADDR x, GM_ADDR work, bool bug)
{
    Cases cases;
    cases.y.SetGlobalBuffer((__gm__ int32_t*)y);
    cases.x.SetGlobalBuffer((__gm__ int32_t*)x);
    cases.work = work;
    cases.bug = bug;
    void (Cases::*members[])() = {CASES};
    (cases.*members[which])();
}
