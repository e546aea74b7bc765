// ArgMaxGrad's kernel in Ascend C. It takes the same tiling as kernel.py, and does the same work.
#include "vector.h"

namespace ArgMaxGrad {
enum MergeMode : int64_t { PAD, COMPACT_DIRECT, COMPACT_FILL, COMPACT_STREAM };

struct TilingData {
    int64_t outer, dimSize, inner, totalElems, elemsPerCore, colsPerChunk;
    int64_t tBufBytes, i32BufBytes, idxBufBytes, updBufBytes, maskBufBytes, selBufBytes;
    int64_t rowsPerChunk, rowElems, dstStrideT, dstStrideI, mergeMode, blockDim;
    int64_t bufferNum, hasRowStrideBug, hasRoundDownBug;
};

template <typename T>
class Kernel {
public:
    __aicore__ inline Kernel(const TilingData* tiling, TPipe* pipe) : t_(tiling), pipe_(pipe) {}

    __aicore__ inline void Init(GM_ADDR var, GM_ADDR indices, GM_ADDR updates, GM_ADDR y)
    {
        varGm_.SetGlobalBuffer((__gm__ T*)var);
        idxGm_.SetGlobalBuffer((__gm__ int32_t*)indices);
        updGm_.SetGlobalBuffer((__gm__ T*)updates);
        yGm_.SetGlobalBuffer((__gm__ T*)y);
        pipe_->InitBuffer(varQueue_, t_->bufferNum, t_->tBufBytes);
        if (t_->i32BufBytes > 0) {
            pipe_->InitBuffer(assistBuf_, t_->i32BufBytes);
        }
        pipe_->InitBuffer(outQueue_, t_->bufferNum, t_->tBufBytes);
        pipe_->InitBuffer(idxQueue_, t_->bufferNum, t_->idxBufBytes);
        pipe_->InitBuffer(updQueue_, t_->bufferNum, t_->updBufBytes);
        pipe_->InitBuffer(maskBuf_, t_->maskBufBytes);
        if (t_->selBufBytes > 0) {
            pipe_->InitBuffer(scratchBuf_, t_->selBufBytes);
        }
    }

    template <bool innerIsOne>
    __aicore__ inline void Process()
    {
        int64_t position = GetBlockIdx() * t_->elemsPerCore;
        int64_t end = min(position + t_->elemsPerCore, t_->totalElems);
        while (position < end) {
            if constexpr (innerIsOne) {
                position += ProcessOuters(position, end - position);
            } else {
                position += ProcessRows(position, end - position);
            }
        }
    }

private:
    template <typename U>
    static __aicore__ inline __ubuf__ U* Address(const LocalTensor<U>& tensor)
    {
        return (__ubuf__ U*)tensor.GetPhyAddr();
    }

    static __aicore__ inline uint16_t Registers(int64_t count, int64_t lanes = LANES)
    {
        return static_cast<uint16_t>((count + lanes - 1) / lanes);
    }

    template <typename U>
    __aicore__ inline void CopyIn(TQue<TPosition::VECIN, 1>& queue, const GlobalTensor<U>& src, int64_t length,
                                  int64_t bursts = 1, int64_t srcGap = 0, int64_t dstGap = 0)
    {
        constexpr int64_t size = sizeof(U);
        LocalTensor<U> tile = queue.template AllocTensor<U>();
        DataCopyExtParams params(bursts, length * size, srcGap * size, dstGap, 0);
        DataCopyPad(tile, src, params, DataCopyPadExtParams<U>{true, 0, 0, 0});
        queue.EnQue(tile);
    }

    __aicore__ inline void CopyOut(int64_t position, int64_t length, int64_t bursts = 1, int64_t srcGap = 0)
    {
        LocalTensor<T> tile = outQueue_.template DeQue<T>();
        DataCopyPad(yGm_[position], tile, DataCopyExtParams(bursts, length * sizeof(T), srcGap, 0, 0));
        outQueue_.FreeTensor(tile);
    }

    // One chunk when inner is 1: whole outers if several fit, or else part of one. Returns its length.
    __aicore__ inline int64_t ProcessOuters(int64_t position, int64_t left)
    {
        int64_t dimSize = t_->dimSize, outer = position / dimSize, k = position % dimSize;
        bool merged = k == 0 && t_->rowsPerChunk > 1 && left >= dimSize;
        int64_t outers = merged ? min(left / dimSize, t_->rowsPerChunk) : 1;
        int64_t length = merged ? outers * dimSize : min(min(dimSize - k, left), t_->colsPerChunk);

        CopyIn(varQueue_, varGm_[position], length);
        LocalTensor<T> var = varQueue_.template DeQue<T>(), y = outQueue_.template AllocTensor<T>();
        if (merged) {
            CopyIn(idxQueue_, idxGm_[outer], outers);
            CopyIn(updQueue_, updGm_[outer], outers);
            LocalTensor<int32_t> indices = idxQueue_.template DeQue<int32_t>();
            LocalTensor<T> updates = updQueue_.template DeQue<T>();
            // A queue orders the copy before the vector pipe only, and these are read as scalars.
            SetFlag<HardEvent::MTE2_S>(EVENT_ID0);
            WaitFlag<HardEvent::MTE2_S>(EVENT_ID0);
            for (int64_t j = 0; j < outers; ++j) {
                SelectAlongAxis(y[j * dimSize], var[j * dimSize], indices.GetValue(j), updates.GetValue(j), 0, dimSize);
            }
            idxQueue_.FreeTensor(indices);
            updQueue_.FreeTensor(updates);
        } else {
            SelectAlongAxis(y, var, idxGm_.GetValue(outer), updGm_.GetValue(outer), k, length);
        }
        outQueue_.EnQue(y);
        varQueue_.FreeTensor(var);
        CopyOut(position, length);
        return length;
    }

    __aicore__ inline void SelectAlongAxis(const LocalTensor<T>& y, const LocalTensor<T>& var, int32_t index,
                                           T update, int64_t k, int64_t count)
    {
        SelectVF<T, AssistSrc::ARANGE>(Address(y), Address(var), nullptr, nullptr, nullptr, index,
                                       static_cast<Lane<T>>(update), count, Registers(count), k);
    }

    // One chunk when inner is above 1: whole rows if several fit, or else part of one. Returns its length.
    __aicore__ inline int64_t ProcessRows(int64_t position, int64_t left)
    {
        int64_t inner = t_->inner, row = position / inner, column = position % inner;
        int64_t outer = row / t_->dimSize, k = row % t_->dimSize;
        int64_t rows = column == 0 ? max(min(min(left / inner, t_->dimSize - k), t_->rowsPerChunk), 1) : 1;
        int64_t width = rows > 1 ? inner : min(min(inner - column, left), t_->colsPerChunk);

        // Padded rows travel as a burst each. A gap of minus one row repeats the indices and updates for each.
        int64_t bursts = t_->mergeMode == PAD ? rows : 1, burst = rows * width / bursts;
        CopyIn(varQueue_, varGm_[position], burst, bursts, 0, t_->dstStrideT);
        CopyIn(idxQueue_, idxGm_[outer * inner + column], width, bursts, -width, t_->dstStrideI);
        CopyIn(updQueue_, updGm_[outer * inner + column], width, bursts, -width, t_->dstStrideT);

        LocalTensor<T> var = varQueue_.template DeQue<T>(), y = outQueue_.template AllocTensor<T>();
        LocalTensor<int32_t> idx = idxQueue_.template DeQue<int32_t>();
        LocalTensor<T> upd = updQueue_.template DeQue<T>();
        if (rows == 1) {
            SelectVF<T, AssistSrc::SCALAR>(Address(y), Address(var), Address(upd), nullptr, Address(idx), 0, 0,
                                           Registers(width) * LANES, Registers(width), k);
        } else if (t_->mergeMode == COMPACT_DIRECT) {
            SelectRowsVF(Address(y), Address(var), Address(upd), Address(idx), k, rows, width, Registers(width));
        } else {
            LocalTensor<int32_t> assist = assistBuf_.Get<int32_t>();
            int64_t pitch = t_->mergeMode == PAD ? t_->rowElems : width;
            NumberRows(assist, k, rows, width, pitch);
            if (t_->mergeMode != PAD) {
                RepeatOperands(idx, upd, rows, width);
            }
            SelectVF<T, AssistSrc::UB>(Address(y), Address(var), Address(upd), Address(assist), Address(idx), 0, 0,
                                       rows * pitch, Registers(rows * pitch), 0);
        }
        outQueue_.EnQue(y);
        varQueue_.FreeTensor(var);
        idxQueue_.FreeTensor(idx);
        updQueue_.FreeTensor(upd);
        CopyOut(position, burst, bursts, t_->dstStrideT);
        return rows * width;
    }

    // Fills row r of `assist` with k + r, doubling the finished rows at each step.
    __aicore__ inline void NumberRows(const LocalTensor<int32_t>& assist, int32_t k, int32_t rows, int32_t inner,
                                      int32_t pitch)
    {
        if (t_->hasRowStrideBug) {
            for (int32_t row = 0; row < rows; ++row) {
                Duplicate(assist[row * inner], k + row, inner);
            }
            return;
        }
        Duplicate(assist, k, inner);
        for (int32_t filled = 1; filled < rows; filled *= 2) {
            int32_t start = filled * pitch, count = min(filled, rows - filled) * pitch;
            // DataCopy rounds its count down to 32 bytes, so an aligned destination is not enough.
            if (start % 8 == 0 && (count % 8 == 0 || t_->hasRoundDownBug)) {
                DataCopy(assist[start], assist, count);
                Adds(assist[start], assist[start], filled, count);
            } else {
                AppendVF<int32_t, true>(Address(assist), start, count, filled, Registers(count));
            }
        }
    }

    // Repeats the first row of the indices and of the updates, by doubling.
    __aicore__ inline void RepeatOperands(const LocalTensor<int32_t>& idx, const LocalTensor<T>& upd, int32_t rows,
                                          int32_t inner)
    {
        for (int32_t filled = 1; filled < rows; filled *= 2) {
            int32_t start = filled * inner, count = min(filled, rows - filled) * inner;
            if (t_->mergeMode == COMPACT_FILL) {
                DataCopy(idx[start], idx, count);
                DataCopy(upd[start], upd, count);
            } else {
                AppendVF<int32_t, false>(Address(idx), start, count, 0, Registers(count));
                AppendVF<T, false>(Address(upd), start, count, 0, Registers(count, GetVecLen() / sizeof(T)));
            }
        }
    }

    const TilingData* t_;
    TPipe* pipe_;
    GlobalTensor<T> varGm_, updGm_, yGm_;
    GlobalTensor<int32_t> idxGm_;
    TQue<TPosition::VECIN, 1> varQueue_, idxQueue_, updQueue_;
    TQue<TPosition::VECOUT, 1> outQueue_;
    TBuf<TPosition::VECCALC> assistBuf_, maskBuf_, scratchBuf_;
};
}  // namespace ArgMaxGrad

extern "C" __global__ __aicore__ void arg_max_grad(GM_ADDR var, GM_ADDR indices, GM_ADDR updates, GM_ADDR y,
                                                   GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(ArgMaxGrad::TilingData);
    GET_TILING_DATA(tilingData, tiling);
    AscendC::TPipe pipe;
    ArgMaxGrad::Kernel<DTYPE_VAR> op(&tilingData, &pipe);
    op.Init(var, indices, updates, y);
    if (TILING_KEY_IS(1)) {
        op.Process<true>();
    } else if (TILING_KEY_IS(0)) {
        op.Process<false>();
    }
}
