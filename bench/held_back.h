#include "kernel_operator.h"
using namespace AscendC;

__simd_vf__ inline void AddBias(__ubuf__ float* out, __ubuf__ float* x, __ubuf__ float* bias, uint16_t rows,
                                uint32_t width) {
  Reg::RegTensor<float> a, b;
  uint16_t trips = (width + 63) / 64;
  for (uint16_t row = 0; row < rows; ++row) {
    uint32_t left = width;
    for (uint16_t i = 0; i < trips; ++i) {
      Reg::MaskReg mask = Reg::UpdateMask<float>(left);
      Reg::AddrReg at = Reg::CreateAddrReg<float>(row, width, i, 64);
      Reg::LoadAlign(a, x, at);
      Reg::LoadAlign(b, bias + i * 64);
      Reg::Add(a, a, b, mask);
      Reg::StoreAlign(out, a, at, mask);
    }
  }
}
