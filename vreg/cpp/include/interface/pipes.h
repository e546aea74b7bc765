// TPipe, queues and TBufs. Each holds only the word that InitBuffer gave it; their state is the core's.
#pragma once
#include "tensors.h"

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace AscendC {
using TEventID = int8_t;
using MutexID = uint8_t;

// Only the cube's queues act on these.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition source, TPosition target, int32_t depth, auto mask = 0>
class TQueBind {
public:
    static constexpr TPosition position = source == TPosition::GM ? target : source;
    template <class T>
    LocalTensor<T> AllocTensor() { return Placed(vreg::calls::AllocTensor<T>(word)); }
    template <class T>
    void AllocTensor(LocalTensor<T>& tensor)
    {
        static_assert(depth == 0, "only a queue of depth 0 allocates in place");
        tensor = AllocTensor<T>();
    }
    template <class T>
    bool EnQue(const LocalTensor<T>& tensor) { return vreg::calls::EnQue(word, tensor), true; }
    template <TPosition from, TPosition to, class T>
    bool EnQue(const LocalTensor<T>& tensor) { return vreg::calls::EnQueBetween(word, tensor, from, to), true; }
    bool EnQue(TBufHandle buffer) { return EnQue(LocalTensor<uint8_t>::Of(uint64_t(buffer))); }
    template <class T>
    LocalTensor<T> DeQue() { return Placed(vreg::calls::DeQue<T>(word)); }
    template <TPosition from, TPosition to, class T>
    LocalTensor<T> DeQue() { return Placed(vreg::calls::DeQueBetween<T>(word, from, to)); }
    template <class T>
    void DeQue(LocalTensor<T>& tensor)
    {
        static_assert(depth == 0, "only a queue of depth 0 dequeues in place");
        vreg::calls::DeQueInPlace(word, tensor);
    }
    TBufHandle DeQue() { return DeQue<uint8_t>().GetBufferHandle(); }
    template <class T>
    void FreeTensor(const LocalTensor<T>& tensor) { vreg::calls::FreeTensor(word, tensor); }
    void FreeBuffer(TBufHandle buffer) { FreeTensor(LocalTensor<uint8_t>::Of(uint64_t(buffer))); }
    TBuffAddr GetBufferAddr(TBufHandle buffer)
    {
        return {LocalTensor<uint8_t>::Of(uint64_t(buffer)).GetSize(), uint64_t(buffer), buffer, uint8_t(position)};
    }
    void FreeAllEvent() {}  // the queues of a vector core hold no events
    int32_t GetTensorCountInQue() { return int32_t(vreg::calls::GetTensorCountInQue(word)); }
    bool HasTensorInQue() { return GetTensorCountInQue() != 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasIdleBuffer() { return vreg::calls::HasIdleBuffer(word); }
    // For a user's pool. The word holds the number of buffers until the first is placed, which places them all.
    void InitStartBufHandle(TBufHandle, uint8_t count, uint32_t) { word = count; }
    template <class Pool>
    void InitBufHandle(Pool* pool, uint32_t index, TBufHandle, uint32_t address, uint32_t length)
    {
        auto& state = pool->vregPool;
        if (index == 0) {
            vreg::calls::SeekInPool(pool->handle, address);
            word = vreg::calls::InitQueueInPool(pool->handle, source, target, depth, uint8_t(word), length);
            state.queueStart = address, state.queueLength = length;
        } else if (length != state.queueLength || address != state.queueStart + index * ((length + 31) & ~31u)) {
            vreg::calls::RefuseScatteredQueue();
        }
    }

    uint64_t word = 0;

private:
    template <class T>
    static LocalTensor<T> Placed(const LocalTensor<T>& tensor) { return LocalTensor<T>::Of(tensor.word, position); }
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                 position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition position, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<position, TPosition::TSCM, depth, mask>;

template <TPosition position = TPosition::VECCALC>
class TBuf {
public:
    template <class T>
    LocalTensor<T> Get(uint32_t count = 0) { return GetWithOffset<T>(count, 0); }
    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset)
    {
        uint32_t units = vreg::isHalfByte<PrimT<T>> ? count / 2 : count;
        auto tensor = LocalTensor<T>::Of(vreg::calls::GetWithOffset<T>(word, units, offset).word, position);
        if (count) tensor.SetSize(count);
        return tensor;
    }
    // These let a TBuf stand in for a queue. They order nothing.
    template <class T>
    LocalTensor<T> AllocTensor() { return Get<T>(); }
    template <class T>
    LocalTensor<T> DeQue() { return Get<T>(); }
    template <class T>
    void EnQue(const LocalTensor<T>&) {}
    template <class T>
    void FreeTensor(const LocalTensor<T>&) {}
    // For a user's pool.
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) {}
    template <class Pool>
    void InitBufHandle(Pool* pool, uint32_t, TBufHandle, uint32_t address, uint32_t length)
    {
        vreg::calls::SeekInPool(pool->handle, address);
        word = vreg::calls::InitBufferInPool(pool->handle, length);
    }

    uint64_t word = 0;
};

template <TPosition position, uint32_t bufIDSize = 4>
class TBufPool {
public:
    static constexpr TPosition poolPos = position;
    template <TPosition source, TPosition target, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, target, depth, mask>& queue, uint8_t count, uint32_t length)
    {
        queue.word = vreg::calls::InitQueueInPool(handle, source, target, depth, count, length);
        return true;
    }
    template <TPosition place>
    bool InitBuffer(TBuf<place>& buffer, uint32_t length)
    {
        buffer.word = vreg::calls::InitBufferInPool(handle, length);
        return true;
    }
    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t length) { return pool.Take(handle, -1, length); }
    template <class Pool, class Shared>
    bool InitBufPool(Pool& pool, uint32_t length, Shared& shared) { return pool.Take(handle, shared.handle, length); }
    void Reset() { vreg::calls::ResetPool(handle); }

    bool Take(int64_t parent, int64_t shared, uint32_t length)
    {
        handle = vreg::calls::InitPool(handle, parent, shared, position, bufIDSize, length);
        return true;
    }
    int64_t handle = 0;
};

// What makes a class of the user's a pool. The class chooses its buffers' addresses; their handles mean nothing.
#define EXTERN_IMPL_BUFPOOL(NAME, POSITION, IDS)                                                  \
public:                                                                                           \
    static constexpr ::AscendC::TPosition poolPos = POSITION;                                     \
    static constexpr bool isTbufPool = true;                                                      \
    __aicore__ ~NAME() { Reset(); }                                                               \
    __aicore__ void Init() { vregPool = {}; }                                                     \
    __aicore__ void Reset() { ::vreg::calls::ResetPool(handle), vregPool.Rewind(); }              \
    __aicore__ ::AscendC::TBufHandle GetBufHandle(uint8_t) { return nullptr; }                    \
    __aicore__ uint32_t GetCurAddr() { return vregPool.address; }                                 \
    __aicore__ void SetCurAddr(uint32_t address) { vregPool.address = address; }                  \
    __aicore__ uint8_t GetCurBufSize() { return vregPool.buffers; }                               \
    __aicore__ void SetCurBufSize(uint8_t count) { vregPool.buffers = count; }                    \
    __aicore__ bool Take(int64_t parent, int64_t shared, uint32_t length)                         \
    {                                                                                             \
        handle = ::vreg::calls::InitPool(handle, parent, shared, POSITION, IDS, length);          \
        vregPool.start = uint32_t(::vreg::calls::GetPoolStart(handle));                           \
        return vregPool.Rewind(), true;                                                           \
    }                                                                                             \
    ::AscendC::UserPoolState vregPool;                                                            \
    int64_t handle = 0

struct UserPoolState {
    void Rewind() { address = start, buffers = 0; }
    uint32_t start = 0, address = 0, queueStart = 0, queueLength = 0;
    uint8_t buffers = 0;
};

class TPipe {
public:
    TPipe() { Init(); }
    ~TPipe() { vreg::calls::EndPipe(); }
    void Init() { vreg::calls::NewPipe(); }
    template <TPosition source, TPosition target, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, target, depth, mask>& queue, uint8_t count, uint32_t length)
    {
        queue.word = vreg::calls::InitQueue(queue.word, source, target, depth, count, length);
        return true;
    }
    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t length)
    {
        buffer.word = vreg::calls::InitBuffer(position, length);
        return true;
    }
    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t length) { return pool.Take(-1, -1, length); }
    template <class Pool, class Shared>
    bool InitBufPool(Pool& pool, uint32_t length, Shared& shared) { return pool.Take(-1, shared.handle, length); }
    template <TPosition position, class T>
    LocalTensor<T> GetAbsAddr(int32_t offset, int32_t count) const { return {position, uint32_t(offset), uint32_t(count)}; }
    template <TPosition position>
    TBuffAddr GetAbsAddr(int32_t offset, int32_t length) const
    {
        return {uint32_t(length), GetAbsAddr<position, uint8_t>(offset, length).word, nullptr, uint8_t(position)};
    }
    MutexID AllocMutexID() { return MutexID(AscendC::AllocMutexID()); }
    void ReleaseMutexID(MutexID id) { AscendC::ReleaseMutexID(id); }
    void Reset() { vreg::calls::ResetPipe(false); }
    void Destroy() { vreg::calls::ResetPipe(true); }
    template <HardEvent event>
    TEventID AllocEventID() { return TEventID(vreg::calls::AllocEventID(event)); }
    template <HardEvent event>
    TEventID FetchEventID() { return FetchEventID(event); }
    TEventID FetchEventID(HardEvent event) { return TEventID(vreg::calls::FetchEventIDByNumber(uint8_t(event))); }
    template <HardEvent event>
    void ReleaseEventID(TEventID id) { vreg::calls::ReleaseEventID(event, id); }
};

using Reg::GetSpr;
}  // namespace AscendC

// The methods of a pipe use no member, so any pointer will do.
inline AscendC::TPipe* GetTPipePtr() { return (AscendC::TPipe*)8; }
namespace AscendC {
using ::GetTPipePtr;
}
