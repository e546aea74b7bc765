// The host tiling library, which programs share with operator folders.
#pragma once
#pragma GCC system_header
#include "framework.h"

using AscendC::tiling::LayerNormSeparateTiling, AscendC::tiling::RmsNormTiling, AscendC::tiling::SoftMaxTiling;
using AscendC::tiling::TopkTiling;
