// What host code gets from the vendor's toolkit. Every source is compiled with this header first, and
// the toolkit's own header names lead to empty files. <cfloat> is left out: sources define its names.
#ifndef VREG_FRAMEWORK_H
#define VREG_FRAMEWORK_H

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>
#ifndef VREG_CORE  // vreg's own code is compiled sooner without these
#include <array>
#include <functional>
#include <iostream>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
#endif

#include "graph.h"
#include "platform.h"
#include "tensors.h"
#include "contexts.h"
#include "registry.h"
#include "op_def.h"
#include "tiling_data.h"
#include "template_keys.h"
#include "library_tilings.h"
#include "scratch_sizes.h"
#include "support.h"

#endif
