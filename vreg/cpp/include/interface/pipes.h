// TPipe, queues and TBufs. Each holds only the word that InitBuffer gave it; their state is the core's.
#pragma once
#include "tensors.h"

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace AscendC {
using TEventID = int8_t;
using MutexID = uint8_t;

template <TPosition source, TPosition target, int32_t depth, auto mask = 0>
class TQueBind {
public:
    template <class T>
    LocalTensor<T> AllocTensor() { return vreg::calls::AllocTensor<T>(word); }
    template <class T>
    bool EnQue(const LocalTensor<T>& tensor) { return vreg::calls::EnQue(word, tensor), true; }
    template <class T>
    LocalTensor<T> DeQue() { return vreg::calls::DeQue<T>(word); }
    template <class T>
    void FreeTensor(const LocalTensor<T>& tensor) { vreg::calls::FreeTensor(word, tensor); }
    int32_t GetTensorCountInQue() { return int32_t(vreg::calls::GetTensorCountInQue(word)); }
    bool HasTensorInQue() { return GetTensorCountInQue() != 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasIdleBuffer() { return vreg::calls::HasIdleBuffer(word); }

    uint64_t word = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                 position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition position = TPosition::VECCALC>
class TBuf {
public:
    template <class T>
    LocalTensor<T> Get(uint32_t count = 0) { return GetWithOffset<T>(count, 0); }
    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset)
    {
        return vreg::calls::GetWithOffset<T>(word, count, offset);
    }

    uint64_t word = 0;
};

class TPipe {
public:
    TPipe() { vreg::calls::NewPipe(); }
    ~TPipe() { vreg::calls::EndPipe(); }
    template <TPosition source, TPosition target, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<source, target, depth, mask>& queue, uint8_t count, uint32_t length)
    {
        queue.word = vreg::calls::InitQueue(queue.word, source, target, depth, count, length);
        return true;
    }
    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t length)
    {
        buffer.word = vreg::calls::InitBuffer(length);
        return true;
    }
    void Reset() { vreg::calls::ResetPipe(false); }
    void Destroy() { vreg::calls::ResetPipe(true); }
    template <HardEvent event>
    TEventID AllocEventID() { return TEventID(vreg::calls::AllocEventID(event)); }
    template <HardEvent event>
    TEventID FetchEventID() { return FetchEventID(event); }
    TEventID FetchEventID(HardEvent event) { return TEventID(vreg::calls::FetchEventID(event)); }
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
