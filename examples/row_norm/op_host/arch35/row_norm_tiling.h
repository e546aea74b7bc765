#ifndef ROW_NORM_TILING_H
#define ROW_NORM_TILING_H

#include "register/tilingdata_base.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(RowNormTilingData)
TILING_DATA_FIELD_DEF(int64_t, rows);
TILING_DATA_FIELD_DEF(int64_t, columns);
TILING_DATA_FIELD_DEF(int64_t, rowsPerCore);
TILING_DATA_FIELD_DEF(uint32_t, tileRows);
TILING_DATA_FIELD_DEF(uint32_t, pitch);  // the elements that a row of a tile takes: whole registers
TILING_DATA_FIELD_DEF(float, epsilon);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(RowNorm, RowNormTilingData)

struct RowNormCompileInfo {
    uint32_t cores = 0;
    uint64_t ubSize = 0;
};
}  // namespace optiling

#endif
