#include "row_norm_tiling.h"

#include <algorithm>
#include <cstdio>

#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
namespace {
constexpr uint64_t KEY_WHOLE_ROWS = 1;  // a tile holds one or more rows
constexpr uint64_t KEY_SPLIT_ROWS = 2;  // a row is longer than a tile, and is read twice
constexpr int64_t LANES = 64;           // the floats in a register
constexpr int64_t TILES = 4;            // two queues of two buffers
constexpr int64_t SUMS_BYTES = LANES * sizeof(float);

int64_t CeilDiv(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

ge::graphStatus Refuse(const gert::TilingContext* context, const char* reason)
{
    std::fprintf(stderr, "%s: %s\n", context->GetNodeName(), reason);
    return ge::GRAPH_FAILED;
}
}  // namespace

static ge::graphStatus TilingForRowNorm(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const ge::DataType dtype = context->GetInputDesc(0)->GetDataType();
    const float epsilon = *context->GetAttrs()->GetFloat(0);
    if (shape.IsScalar() || shape.GetShapeSize() == 0) {
        return Refuse(context, "x needs at least one axis and one element");
    }
    if (dtype != ge::DT_FLOAT && dtype != ge::DT_FLOAT16) {
        return Refuse(context, "x must be float32 or float16");
    }
    if (!(epsilon > 0)) {
        return Refuse(context, "epsilon must be positive");
    }

    const auto* chip = context->GetCompileInfo<RowNormCompileInfo>();
    const int64_t columns = shape.GetDim(shape.GetDimNum() - 1);
    const int64_t rows = shape.GetShapeSize() / columns;
    const int64_t rowsPerCore = CeilDiv(rows, chip->cores);
    const int64_t tileBytes = (static_cast<int64_t>(chip->ubSize) - SUMS_BYTES) / TILES;
    const int64_t tileElements = tileBytes / ge::GetSizeByDataType(dtype) / LANES * LANES;
    const int64_t pitch = std::min(CeilDiv(columns, LANES) * LANES, tileElements);

    RowNormTilingData tiling;
    tiling.set_rows(rows);
    tiling.set_columns(columns);
    tiling.set_rowsPerCore(rowsPerCore);
    tiling.set_tileRows(static_cast<uint32_t>(std::min(tileElements / pitch, rowsPerCore)));
    tiling.set_pitch(static_cast<uint32_t>(pitch));
    tiling.set_epsilon(epsilon);
    gert::TilingData* raw = context->GetRawTilingData();
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(tiling.GetDataSize());

    context->SetTilingKey(columns <= pitch ? KEY_WHOLE_ROWS : KEY_SPLIT_ROWS);
    context->SetBlockDim(static_cast<uint32_t>(CeilDiv(rows, rowsPerCore)));
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TilingPrepareForRowNorm(gert::TilingParseContext* context)
{
    auto* chip = context->GetCompiledInfo<RowNormCompileInfo>();
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    chip->cores = platform.GetCoreNumAiv();
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, chip->ubSize);
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(RowNorm).Tiling(TilingForRowNorm).TilingParse<RowNormCompileInfo>(TilingPrepareForRowNorm);
}  // namespace optiling
