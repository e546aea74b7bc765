// The host tiling library, which programs share with operator folders.
#pragma once
#pragma GCC system_header
#include "framework.h"

using AscendC::tiling::LayerNormSeparateTiling, AscendC::tiling::RmsNormTiling, AscendC::tiling::SoftMaxTiling;
using AscendC::tiling::ConfusionTransposeTiling, AscendC::tiling::DeepNormTiling, AscendC::tiling::LayerNormTiling;
using AscendC::tiling::LayerNormGradBetaTiling, AscendC::tiling::LayerNormGradTiling, AscendC::tiling::PadTiling;
using AscendC::tiling::LogSoftMaxTiling, AscendC::tiling::TopkTiling, AscendC::tiling::UnPadTiling;
