// Other spellings of copies and flags, and the copies that lead to other hardware.
#pragma once
#include "pipes.h"

enum pad_t { PAD_NONE };

namespace AscendC {
enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

// The fourth argument acts only on the cube's results.
template <class To, class From>
void DataCopy(const To& dst, const From& src, const DataCopyParams& params, const DataCopyEnhancedParams&)
{
    DataCopy(dst, src, params);
}

#define VREG_HALF_BYTE_COPY(T, To, From)                           \
    template <class = void>                                        \
    void DataCopy(const To<T>& dst, const From<T>& src, int64_t count) \
    {                                                              \
        DataCopy(dst.ReinterpretCast<uint8_t>(), src.ReinterpretCast<uint8_t>(), count / 2); \
    }
#define VREG_HALF_BYTE_COPIES(T)                      \
    VREG_HALF_BYTE_COPY(T, LocalTensor, GlobalTensor) \
    VREG_HALF_BYTE_COPY(T, GlobalTensor, LocalTensor) \
    VREG_HALF_BYTE_COPY(T, LocalTensor, LocalTensor)
VREG_HALF_BYTE_COPIES(int4b_t)
VREG_HALF_BYTE_COPIES(fp4x2_e2m1_t)
VREG_HALF_BYTE_COPIES(fp4x2_e1m2_t)

struct Nd2NzParams {
    constexpr Nd2NzParams(uint16_t num = 0, uint16_t n = 0, uint32_t d = 0, uint64_t srcMatrix = 0, uint64_t srcD = 0,
        uint16_t dstC0 = 0, uint16_t dstN = 0, uint32_t dstMatrix = 0)
        : ndNum(num), nValue(n), dValue(d), srcNdMatrixStride(srcMatrix), srcDValue(srcD), dstNzC0Stride(dstC0),
          dstNzNStride(dstN), dstNzMatrixStride(dstMatrix) {}
    uint16_t ndNum, nValue;
    uint32_t dValue;
    uint64_t srcNdMatrixStride, srcDValue;
    uint16_t dstNzC0Stride, dstNzNStride;
    uint32_t dstNzMatrixStride;
};

struct Dn2NzParams {
    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

constexpr int32_t K_MAX_DIM = 8;
struct SliceInfo {
    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

template <class T, bool enableSmallC0 = false, class From, class Params,
    std::enable_if_t<std::is_same_v<Params, Nd2NzParams> || std::is_same_v<Params, Dn2NzParams>, int> = 0>
void DataCopy(const LocalTensor<T>&, const From&, const Params&) { vreg::calls::CopyFractals(); }
template <class T, class Params, std::enable_if_t<std::is_same_v<Params, Nz2NdParamsFull>, int> = 0>
void DataCopy(const GlobalTensor<T>&, const LocalTensor<T>&, const Params&) { vreg::calls::CopyFractals(); }
template <class T, class Params>
void DataCopyPad(const LocalTensor<T>&, const LocalTensor<T>&, const Params&, const Nd2NzParams&)
{
    vreg::calls::CopyFractals();
}

// Axis 0 is the innermost. Along it go bursts of `burstLen` blocks, with gaps of `stride` elements; along the
// others go single rows. The source's slice decides how much is copied.
template <class To, class From>
void DataCopy(const To& dst, const From& src, const SliceInfo to[], const SliceInfo from[], uint32_t dimValue = 1)
{
    using T = typename To::PrimType;
    auto steps = [](const SliceInfo& slice, uint32_t length) {
        return (slice.endIndex - slice.startIndex + 1 + slice.stride) / (length + slice.stride);
    };
    auto offset = [&](const auto& tensor, const SliceInfo slices[], uint32_t row) {
        uint32_t at = slices[0].startIndex, pitch = 1;
        for (uint32_t axis = 1; axis < dimValue; ++axis) {
            const SliceInfo& slice = slices[axis];
            pitch *= from[0].shapeValue ? slices[axis - 1].shapeValue : tensor.GetShapeInfo().shape[axis - 1];
            at += pitch * (slice.startIndex + row % steps(slice, 1) * (1 + slice.stride));
            row /= steps(slice, 1);
        }
        return at;
    };
    uint32_t rows = 1, bytes = 32 * from[0].burstLen, bursts = steps(from[0], bytes / sizeof(T));
    for (uint32_t axis = 1; axis < dimValue; ++axis) rows *= steps(from[axis], 1);
    const uint32_t srcGap = from[0].stride * sizeof(T), dstGap = to[0].stride * sizeof(T);
    for (uint32_t row = 0; row < rows; ++row) {
        auto target = dst[offset(dst, to, row)];
        auto source = src[offset(src, from, row)];
        if constexpr (std::is_same_v<To, LocalTensor<T>>) {
            DataCopyPad(target, source, DataCopyExtParams(bursts, bytes, srcGap, dstGap / 32, 0), DataCopyPadExtParams<T>());
        } else {
            DataCopyPad(target, source, DataCopyExtParams(bursts, bytes, srcGap / 32, dstGap, 0));
        }
    }
}

template <pipe_t source, pipe_t target>
class TQueSync {
public:
    void SetFlag(TEventID id) { vreg::calls::SetFlagBetween(source, target, id); }
    void WaitFlag(TEventID id) { vreg::calls::WaitFlagBetween(source, target, id); }
};

template <pipe_t pipe, bool mode>
void GetBuffImpl(uint8_t id) { vreg::calls::GetBuffer(pipe, id, mode); }
template <pipe_t pipe, bool mode>
void ReleaseBuffImpl(uint8_t id) { Mutex::Unlock<pipe>(id); }

template <class T, class U, RoundMode roundMode>
U Cast(T value) { return ScalarCast<T, U, roundMode>(value); }

constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
inline constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG{};
}  // namespace AscendC

inline void get_buf(pipe_t pipe, uint64_t id, bool mode) { vreg::calls::GetBuffer(pipe, id, mode); }
inline void rls_buf(pipe_t pipe, uint64_t id, bool) { vreg::calls::ReleaseBuffer(pipe, id); }
inline void set_flag(pipe_t source, pipe_t target, uint64_t id) { vreg::calls::SetFlagBetween(source, target, id); }
inline void wait_flag(pipe_t source, pipe_t target, uint64_t id) { vreg::calls::WaitFlagBetween(source, target, id); }
#define pipe_barrier(pipe) ::AscendC::PipeBarrier<pipe>()
using AscendC::GetSysWorkSpacePtr, AscendC::SetSysWorkSpacePtr;
