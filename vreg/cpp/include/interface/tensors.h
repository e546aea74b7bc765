// A tensor is a typed pointer: one word, which names its buffer or its GM tensor.
#pragma once

namespace AscendC {
using TBufHandle = __ubuf__ uint8_t*;
using TTagType = int32_t;

template <class T, TPosition position = TPosition::GM, class Layout = void>
struct TensorTrait {
    using LiteType = T;
    static constexpr TPosition tPos = position;
};
}  // namespace AscendC

namespace vreg {
template <class T>
struct Primitive {
    using type = T;
};
template <class T, AscendC::TPosition position, class Layout>
struct Primitive<AscendC::TensorTrait<T, position, Layout>> : Primitive<T> {};
template <class T, AscendC::TPosition position, class Layout>
inline constexpr int code<AscendC::TensorTrait<T, position, Layout>> = CodeOf<T>();

// Tensors of these types count in halves of a byte.
template <class T>
constexpr bool isHalfByte =
    std::is_same_v<T, AscendC::int4b_t> || std::is_same_v<T, fp4x2_e2m1_t> || std::is_same_v<T, fp4x2_e1m2_t>;
template <class T>
constexpr uint64_t BytesIn(uint64_t count) { return isHalfByte<T> ? count / 2 : count * sizeof(T); }
template <class T>
constexpr uint64_t CountIn(uint64_t bytes) { return isHalfByte<T> ? bytes * 2 : bytes / sizeof(T); }

template <class T, class Bits>
T ReadElement(Bits* elements, uint64_t index)
{
    if constexpr (isHalfByte<T>) {
        return FromWord<T>(elements[index / 2] >> index % 2 * 4 & 15);
    } else {
        return FromWord<T>(elements[index]);
    }
}

template <class T, class Bits>
void WriteElement(Bits* elements, uint64_t index, T value)
{
    if constexpr (isHalfByte<T>) {
        elements[index / 2] = uint8_t((elements[index / 2] & 0xF0 >> index % 2 * 4) | (ToWord(value) & 15) << index % 2 * 4);
    } else {
        elements[index] = vreg::Bits<sizeof(T)>(ToWord(value));
    }
}
}  // namespace vreg

namespace AscendC {
template <class T>
using PrimT = typename vreg::Primitive<T>::type;

constexpr Hardware GetPhyType(TPosition position)
{
    constexpr Hardware places[] = {Hardware::GM, Hardware::L1, Hardware::L0A, Hardware::L1, Hardware::L0B, Hardware::L1,
        Hardware::BIAS, Hardware::L0C, Hardware::GM, Hardware::UB, Hardware::UB, Hardware::UB, Hardware::L1,
        Hardware::L1, Hardware::FIXBUF, Hardware::FIXBUF, Hardware::MAX};
    return places[int(position)];
}

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif
struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t lengths[], uint8_t originalRank, const uint32_t original[], DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format)
    {
        for (int i = 0; i < rank && i < 8; ++i) shape[i] = lengths[i];
        for (int i = 0; i < originalRank && i < 8; ++i) originalShape[i] = original[i];
    }
    ShapeInfo(uint8_t rank, const uint32_t lengths[], DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, lengths, rank, lengths, format) {}
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8] = {}, originalShape[8] = {};
    DataFormat dataFormat = DataFormat::ND;
};

inline uint64_t GetShapeSize(const ShapeInfo& info)
{
    uint64_t size = 1;
    for (int i = 0; i < info.shapeDim; ++i) size *= info.shape[i];
    return size;
}
}  // namespace AscendC

namespace vreg {
// What an operator on two tensors gives: a call that waits for its destination.
template <class Call>
struct Pending {
    Call call;
};

// Few tensors have a shape, so a tensor holds only its number in this list of the distinct ones.
template <class Info = AscendC::ShapeInfo>
struct Shapes {
    static constexpr uint32_t most = 64;
    static inline Info known[most];
    static inline uint32_t count = 1;
    static uint32_t Number(const Info& info)
    {
        for (uint32_t number = 0; number < count; ++number) {
            const Info& other = known[number];
            bool same = other.shapeDim == info.shapeDim && other.originalShapeDim == info.originalShapeDim;
            for (int i = 0; i < 8; ++i) {
                same = same && other.shape[i] == info.shape[i] && other.originalShape[i] == info.originalShape[i];
            }
            if (same && other.dataFormat == info.dataFormat) return number;
        }
        if (count == most) calls::TooManyShapes();
        known[count] = info;
        return count++;
    }
};
}  // namespace vreg

namespace AscendC {
struct TBuffAddr {
    uint32_t dataLen = 0;
    uint64_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = uint8_t(TPosition::VECCALC);
};

template <class T>
class LocalTensor {
public:
    using PrimType = PrimT<T>;
    LocalTensor() = default;
    LocalTensor(TPosition position, uint32_t address, uint32_t count) : position(position)
    {
        uint32_t bytes = uint32_t(vreg::BytesIn<PrimType>(count));
        word = vreg::calls::TensorAt<uint8_t>(position, address, bytes).word;
        end = word + bytes;
    }
    uint64_t GetPhyAddr(uint32_t offset = 0) const
    {
        return uint64_t(Address() + (vreg::isHalfByte<PrimType> ? offset / 2 : offset));
    }
    LocalTensor operator[](uint32_t offset) const { return Moved<T>(GetPhyAddr(offset)); }
    __ubuf__ PrimType& operator()(uint32_t index) const { return Address()[index]; }
    template <class Call>
    void operator=(const vreg::Pending<Call>& pending) const { pending.call(*this); }
    PrimType GetValue(uint32_t index) const { return vreg::ReadElement<PrimType>(Elements(), index); }
    template <class Value>
    void SetValue(uint32_t index, Value value) const { vreg::WriteElement(Elements(), index, PrimType(value)); }
    template <class U>
    LocalTensor<U> ReinterpretCast() const { return Moved<U>(word); }

    uint32_t GetLength() const { return uint32_t(end ? end - word : vreg::calls::BytesLeft(*this)); }
    uint32_t GetSize() const { return uint32_t(vreg::CountIn<PrimType>(GetLength())); }
    void SetSize(uint32_t count) { end = word + vreg::BytesIn<PrimType>(count); }
    void SetBufferLen(uint32_t length) { end = word + length; }
    int32_t GetPosition() const { return int32_t(position); }
    TBufHandle GetBufferHandle() const { return TBufHandle(word); }
    void SetAddr(const TBuffAddr& address)
    {
        position = TPosition(address.logicPos);
        word = address.bufferAddr;
        if (word >> 32 == 0) {  // a number, rather than a tensor's own address
            word = vreg::calls::TensorAt<uint8_t>(TPosition::VECCALC, uint32_t(word), address.dataLen).word;
        }
        end = word + address.dataLen;
    }
    template <class U>
    void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) { *this = other[offset].template ReinterpretCast<T>(); }
    void InitBuffer(uint32_t address, uint32_t count) { *this = LocalTensor(TPosition::VECCALC, address, count); }
    void SetUserTag(TTagType tag) { vreg::calls::SetUserTag(*this, tag); }
    TTagType GetUserTag() const { return TTagType(vreg::calls::GetUserTag(*this)); }
    void SetShapeInfo(const ShapeInfo& info) { shape = vreg::Shapes<>::Number(info); }
    ShapeInfo GetShapeInfo() const { return vreg::Shapes<>::known[shape]; }

    static LocalTensor Of(uint64_t word, TPosition position = TPosition::VECCALC)
    {
        LocalTensor tensor;
        tensor.word = word;
        tensor.position = position;
        return tensor;
    }
    template <class U>
    LocalTensor<U> Moved(uint64_t to) const
    {
        LocalTensor<U> tensor = LocalTensor<U>::Of(to, position);
        tensor.end = end;
        tensor.shape = shape;
        return tensor;
    }
    __ubuf__ PrimType* Address() const { return (__ubuf__ PrimType*)word; }
    auto Elements() const { return (__ubuf__ vreg::Bits<sizeof(PrimType)>*)word; }
    uint64_t word = 0;
    uint64_t end = 0;  // the word behind its last element; 0 if that is the end of its buffer
    TPosition position = TPosition::VECCALC;
    uint32_t shape = 0;
};

// `dst = a + b` covers all of `dst`, and a comparison all of `a`.
#define VREG_OPERATOR(symbol, ...) \
    template <class T> \
    auto operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) \
    { \
        auto call = [a, b](const auto& dst) { __VA_ARGS__; }; \
        return vreg::Pending<decltype(call)>{call}; \
    }
VREG_OPERATOR(+, Add(dst, a, b, dst.GetSize()))
VREG_OPERATOR(-, Sub(dst, a, b, dst.GetSize()))
VREG_OPERATOR(*, Mul(dst, a, b, dst.GetSize()))
VREG_OPERATOR(/, Div(dst, a, b, dst.GetSize()))
VREG_OPERATOR(&, And(dst, a, b, dst.GetSize()))
VREG_OPERATOR(|, Or(dst, a, b, dst.GetSize()))
VREG_OPERATOR(<, Compare(dst, a, b, CMPMODE::LT, a.GetSize()))
VREG_OPERATOR(>, Compare(dst, a, b, CMPMODE::GT, a.GetSize()))
VREG_OPERATOR(<=, Compare(dst, a, b, CMPMODE::LE, a.GetSize()))
VREG_OPERATOR(>=, Compare(dst, a, b, CMPMODE::GE, a.GetSize()))
VREG_OPERATOR(==, Compare(dst, a, b, CMPMODE::EQ, a.GetSize()))
VREG_OPERATOR(!=, Compare(dst, a, b, CMPMODE::NE, a.GetSize()))
#undef VREG_OPERATOR

template <class T>
class GlobalTensor {
public:
    using PrimType = PrimT<T>;
    void SetGlobalBuffer(PrimType* buffer) { word = uint64_t(buffer); }
    void SetGlobalBuffer(PrimType* buffer, uint64_t size)
    {
        word = uint64_t(buffer);
        bufferSize_ = size;
    }
    PrimType* GetPhyAddr(uint64_t offset = 0) const
    {
        return (PrimType*)word + (vreg::isHalfByte<PrimType> ? offset / 2 : offset);
    }
    void SetAddr(uint64_t offset) { word = uint64_t(GetPhyAddr(offset)); }
    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor moved = *this;
        moved.SetAddr(offset);
        return moved;
    }
    PrimType& operator()(uint64_t index) const { return *GetPhyAddr(index); }
    PrimType GetValue(uint64_t index) const { return vreg::ReadElement<PrimType>(Elements(), index); }
    void SetValue(uint64_t index, PrimType value) const { vreg::WriteElement(Elements(), index, value); }
    uint64_t GetSize() const { return bufferSize_; }
    template <class U>
    GlobalTensor<U> ReinterpretCast() const
    {
        return {word, vreg::CountIn<PrimT<U>>(vreg::BytesIn<PrimType>(bufferSize_)), shape};
    }
    // The L2 cache is shared by all cores, so a hint changes only the time.
    template <CacheRwMode rw = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode) { vreg::calls::HintL2(word, mode == CacheMode::CACHE_MODE_DISABLE, uint32_t(rw)); }
    void SetShapeInfo(const ShapeInfo& info) { shape = vreg::Shapes<>::Number(info); }
    ShapeInfo GetShapeInfo() const { return vreg::Shapes<>::known[shape]; }

    GlobalTensor() = default;
    GlobalTensor(uint64_t word, uint64_t size, uint64_t shape) : word(word), bufferSize_(size), shape(shape) {}
    auto Elements() const { return (vreg::Bits<sizeof(PrimType)>*)word; }
    uint64_t word = 0, bufferSize_ = 0, shape = 0;
};

template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
public:
    static constexpr TPosition usual = hard == Hardware::UB ? TPosition::VECCALC : TPosition::A1;
    uint32_t GetCurAddr() const { return head; }
    template <TPosition position, class T>
    LocalTensor<T> Alloc(uint32_t count)
    {
        LocalTensor<T> tensor(position, head, count);
        head += uint32_t(vreg::BytesIn<T>(count));
        return tensor;
    }
    template <TPosition position, class T, uint32_t count>
    LocalTensor<T> Alloc() { return Alloc<position, T>(count); }
    template <class T, uint32_t count>
    LocalTensor<T> Alloc() { return Alloc<usual, T>(count); }
    template <class T>
    LocalTensor<T> Alloc(uint32_t count) { return Alloc<usual, T>(count); }

private:
    uint32_t head = 0;
};

template <class T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor)
{
    tensor = LocalTensor<T>::Of(vreg::calls::BorrowStack<uint8_t>().word, position);
    return true;
}

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* lengths) { shape = lengths; }
    uint64_t GetDim() { return rank; }
    uint64_t GetIndex() { return index; }
    uint64_t GetShape(uint32_t axis) { return shape[axis]; }
    T* GetDataPtr() { return data; }
    GlobalTensor<T> GetDataObj()
    {
        uint64_t size = sizeof(T);  // in bytes, as the vendor's is
        for (uint32_t axis = 0; axis < rank; ++axis) size *= shape[axis];
        return {uint64_t(data), size, 0};
    }

    uint32_t rank = 0, index = 0;
    uint64_t* shape = nullptr;
    T* data = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t = -1, uint32_t = -1) : list((uint64_t*)data) {}
    void Init(void* data, uint32_t = -1, uint32_t = -1) { list = (uint64_t*)data; }
    uint32_t GetSize() { return uint32_t(vreg::calls::ListSize(list)); }
    template <class T>
    T* GetDataPtr(uint32_t index) { return (T*)vreg::calls::ListData<uint8_t>(list, index); }
    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index)
    {
        desc.data = GetDataPtr<T>(index);
        desc.index = index;
        desc.rank = uint32_t(vreg::calls::ListRank(list));
        for (uint32_t axis = 0; axis < desc.rank; ++axis) desc.shape[axis] = vreg::calls::ListLength(list, index, axis);
    }

private:
    uint64_t* list = nullptr;
};

inline constexpr NdDmaConfig kDefaultNdDmaConfig{}, kDefaultMultiCopyConfig{};
}  // namespace AscendC
