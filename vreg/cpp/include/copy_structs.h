// The structs of copies that have more than their fields.
namespace AscendC {
struct DataCopyParams {
    constexpr DataCopyParams(uint16_t count = 1, uint16_t length = 0, uint16_t srcStride = 0, uint16_t dstStride = 0)
        : blockCount(count), blockLen(length), srcStride(srcStride), dstStride(dstStride) {}
    uint16_t blockCount, blockLen;
    union {
        uint16_t srcStride, srcGap;
    };
    union {
        uint16_t dstStride, dstGap;
    };
};

// It takes all five or none, so four values in braces are a DataCopyParams.
struct DataCopyExtParams {
    DataCopyExtParams() = default;
    constexpr DataCopyExtParams(uint16_t count, uint32_t length, int64_t srcStride, int64_t dstStride, uint32_t rsv)
        : blockCount(count), blockLen(length), srcStride(srcStride), dstStride(dstStride), rsv(rsv) {}
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    int64_t srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
}  // namespace AscendC
