#ifndef ROW_NORM_H
#define ROW_NORM_H

#include "kernel_operator.h"
#include "row_norm_vector.h"

namespace RowNorm {
constexpr int32_t BUFFERS = 2;
constexpr uint32_t BLOCK_BYTES = 32;

template <typename T>
class Kernel {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, const RowNormTilingData* tiling, TPipe* pipe)
    {
        columns_ = tiling->columns;
        tileRows_ = tiling->tileRows;
        pitch_ = tiling->pitch;
        epsilon_ = tiling->epsilon;
        const int64_t firstRow = GetBlockIdx() * tiling->rowsPerCore;
        rows_ = Least(tiling->rowsPerCore, tiling->rows - firstRow);
        xGm_.SetGlobalBuffer((__gm__ T*)x + firstRow * columns_, rows_ * columns_);
        yGm_.SetGlobalBuffer((__gm__ T*)y + firstRow * columns_, rows_ * columns_);
        pipe->InitBuffer(xQueue_, BUFFERS, tileRows_ * pitch_ * sizeof(T));
        pipe->InitBuffer(yQueue_, BUFFERS, tileRows_ * pitch_ * sizeof(T));
        pipe->InitBuffer(sumsBuffer_, LANES * sizeof(float));
    }

    __aicore__ inline void ProcessWholeRows()
    {
        const uint32_t columns = static_cast<uint32_t>(columns_);
        for (int64_t row = 0; row < rows_; row += tileRows_) {
            const uint16_t rows = static_cast<uint16_t>(Least(tileRows_, rows_ - row));
            LocalTensor<T> x = CopyIn(row * columns_, rows, columns);
            LocalTensor<T> y = yQueue_.AllocTensor<T>();
            asc_vf_call<NormalizeRows<T>>(Address(y), Address(x), rows, columns, pitch_, epsilon_);
            xQueue_.FreeTensor(x);
            CopyOut(y, row * columns_, rows, columns);
        }
    }

    __aicore__ inline void ProcessSplitRows()
    {
        LocalTensor<float> sums = sumsBuffer_.Get<float>();
        for (int64_t row = 0; row < rows_; ++row) {
            Duplicate(sums, 0.0f, LANES);
            for (int64_t column = 0; column < columns_; column += pitch_) {
                const uint32_t count = static_cast<uint32_t>(Least(pitch_, columns_ - column));
                LocalTensor<T> x = CopyIn(row * columns_ + column, 1, count);
                asc_vf_call<SumPart<T>>(Address(sums), Address(x), count);
                xQueue_.FreeTensor(x);
            }
            for (int64_t column = 0; column < columns_; column += pitch_) {
                const uint32_t count = static_cast<uint32_t>(Least(pitch_, columns_ - column));
                LocalTensor<T> x = CopyIn(row * columns_ + column, 1, count);
                LocalTensor<T> y = yQueue_.AllocTensor<T>();
                asc_vf_call<NormalizePart<T>>(Address(y), Address(x), Address(sums), count, epsilon_);
                xQueue_.FreeTensor(x);
                CopyOut(y, row * columns_ + column, 1, count);
            }
        }
    }

private:
    __aicore__ static inline int64_t Least(int64_t a, int64_t b)
    {
        return a < b ? a : b;
    }

    template <typename U>
    __aicore__ static inline __ubuf__ U* Address(const LocalTensor<U>& tensor)
    {
        return (__ubuf__ U*)tensor.GetPhyAddr();
    }

    // The whole blocks between the end of one row of a tile and the start of the next.
    __aicore__ inline uint32_t Gap(uint32_t count) const
    {
        return static_cast<uint32_t>((pitch_ - count) * sizeof(T) / BLOCK_BYTES);
    }

    __aicore__ inline LocalTensor<T> CopyIn(int64_t offset, uint16_t rows, uint32_t count)
    {
        LocalTensor<T> x = xQueue_.AllocTensor<T>();
        DataCopyExtParams copy{rows, static_cast<uint32_t>(count * sizeof(T)), 0, Gap(count), 0};
        DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
        DataCopyPad(x, xGm_[offset], copy, noPadding);
        xQueue_.EnQue(x);
        return xQueue_.DeQue<T>();
    }

    __aicore__ inline void CopyOut(LocalTensor<T>& computed, int64_t offset, uint16_t rows, uint32_t count)
    {
        yQueue_.EnQue(computed);
        LocalTensor<T> y = yQueue_.DeQue<T>();
        DataCopyExtParams copy{rows, static_cast<uint32_t>(count * sizeof(T)), Gap(count), 0, 0};
        DataCopyPad(yGm_[offset], y, copy);
        yQueue_.FreeTensor(y);
    }

    GlobalTensor<T> xGm_;
    GlobalTensor<T> yGm_;
    TQue<TPosition::VECIN, 1> xQueue_;
    TQue<TPosition::VECOUT, 1> yQueue_;
    TBuf<TPosition::VECCALC> sumsBuffer_;
    int64_t rows_;  // of this core
    int64_t columns_;
    uint32_t tileRows_;
    uint32_t pitch_;
    float epsilon_;
};
}  // namespace RowNorm

#endif
