// A tensor is a typed pointer: one word, which names its buffer or its GM tensor.
#pragma once

namespace AscendC {
template <class T>
class LocalTensor {
public:
    using PrimType = T;
    uint64_t GetPhyAddr(uint32_t offset = 0) const { return uint64_t(Address() + offset); }
    LocalTensor operator[](uint32_t offset) const { return Of(GetPhyAddr(offset)); }
    __ubuf__ T& operator()(uint32_t index) const { return Address()[index]; }
    T GetValue(uint32_t index) const { return vreg::FromWord<T>(((__ubuf__ vreg::Bits<sizeof(T)>*)word)[index]); }
    template <class Value>
    void SetValue(uint32_t index, Value value) const
    {
        ((__ubuf__ vreg::Bits<sizeof(T)>*)word)[index] = vreg::Bits<sizeof(T)>(vreg::ToWord(T(value)));
    }
    template <class U>
    LocalTensor<U> ReinterpretCast() const { return LocalTensor<U>::Of(word); }

    static LocalTensor Of(uint64_t word)
    {
        LocalTensor tensor;
        tensor.word = word;
        return tensor;
    }
    __ubuf__ T* Address() const { return (__ubuf__ T*)word; }
    uint64_t word = 0;
};

template <class T>
class GlobalTensor {
public:
    using PrimType = T;
    void SetGlobalBuffer(T* buffer, uint64_t size = 0) { word = uint64_t(buffer); }
    T* GetPhyAddr(uint64_t offset = 0) const { return (T*)word + offset; }
    GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor moved;
        moved.word = uint64_t(GetPhyAddr(offset));
        return moved;
    }
    T& operator()(uint64_t index) const { return *GetPhyAddr(index); }
    T GetValue(uint64_t index) const { return *GetPhyAddr(index); }
    void SetValue(uint64_t index, T value) { *GetPhyAddr(index) = value; }

    uint64_t word = 0;
};
}  // namespace AscendC
