// Put before a kernel that is only preprocessed. The macros that declare variants are left undefined, so
// they stay in the text with their arguments expanded.
#include "shared_constants.h"

#define __NPU_ARCH__ 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#define __DAV_C310_VEC__ 1
#define __DAV_VEC__ 1
