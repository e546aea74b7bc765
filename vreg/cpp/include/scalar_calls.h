// What scalar code calls round its vector scopes. The numbers are places in vreg.cpp.calls.SCALAR_CALLS.
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace vreg {
struct Events {
    static int8_t FetchEventID(AscendC::HardEvent event) { return vreg_scalar_call(3, int(event), 0, 0); }
    template <AscendC::HardEvent event>
    static int8_t FetchEventID() { return FetchEventID(event); }
};
}  // namespace vreg

inline vreg::Events* GetTPipePtr() { return nullptr; }

namespace AscendC {
using TEventID = int8_t;
using ::GetTPipePtr;
template <HardEvent event>
void SetFlag(int32_t id) { vreg_scalar_call(0, int(event), 0, id); }
template <HardEvent event>
void WaitFlag(int32_t id) { vreg_scalar_call(1, int(event), 0, id); }
template <pipe_t pipe>
void PipeBarrier() { vreg_scalar_call(2, pipe, 0, 0); }
template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value) { vreg_scalar_call(4, startBit, endBit, value); }
template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() { return vreg_scalar_call(5, startBit, endBit, 0); }
inline int64_t GetBlockIdx() { return vreg_scalar_call(6, 0, 0, 0); }
inline int64_t GetBlockNum() { return vreg_scalar_call(7, 0, 0, 0); }
template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) { vreg_scalar_call(8, vreg::Element<T>(), int(mode), high, low); }
template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t count) { vreg_scalar_call(9, vreg::Element<T>(), int(mode), count); }
inline void ResetMask() { SetVectorMask<int32_t>(~0ull, ~0ull); }
using Reg::GetSpr;
template <SpecialPurposeReg spr>
void ClearSpr() { __VEC_SCOPE__ { Reg::ClearSpr<spr>(); } }
}  // namespace AscendC
