// Ways for cores to wait for each other. The vendor's code polls counters in GM, and these pass tokens instead.
#pragma once
#include "pipes.h"

namespace AscendC {
// The word after the cores' blocks in `ub` counts this core's turns.
inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub)
{
    PipeBarrier<PIPE_ALL>();
    ub.SetValue(8 * GetBlockNum(), 1);
}

inline void WaitPreBlock(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub)
{
    PipeBarrier<PIPE_ALL>();
    if (GetBlockIdx() > 0 || ub.GetValue(8 * GetBlockNum()) > 1) vreg::calls::TakeToken(gm, GetBlockIdx(), PIPE_ALL);
}

inline void NotifyNextBlock(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub)
{
    vreg::calls::PassToken(gm, (GetBlockIdx() + 1) % GetBlockNum(), PIPE_ALL);
    ub.SetValue(8 * GetBlockNum(), ub.GetValue(8 * GetBlockNum()) + 1);
}

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// Each waiting core goes on once every arriving core's copies to GM are done.
template <PipeMode pipeMode>
class GroupBarrier {
public:
    static_assert(pipeMode == PipeMode::MTE3_MODE, "a GroupBarrier has only MTE3_MODE");
    GroupBarrier(GM_ADDR workspace, uint32_t arriveSize, uint32_t waitSize) : arriving(arriveSize), waiting(waitSize)
    {
        gm.SetGlobalBuffer((int32_t*)workspace);
    }
    void Arrive(uint32_t index)
    {
        for (uint32_t to = 0; to < waiting; ++to) vreg::calls::PassToken(gm, index * waiting + to, PIPE_MTE3);
    }
    void Wait(uint32_t index)
    {
        for (uint32_t from = 0; from < arriving; ++from) vreg::calls::TakeToken(gm, from * waiting + index, PIPE_S);
    }
    uint64_t GetWorkspaceLen() { return 512 * (arriving > waiting ? arriving : waiting); }

private:
    GlobalTensor<int32_t> gm;
    uint32_t arriving, waiting;
};
}  // namespace AscendC
