#include "register/op_impl_registry.h"

namespace ops {
static ge::graphStatus InferShapeForRowNorm(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferDataTypeForRowNorm(gert::InferDataTypeContext* context)
{
    return context->SetOutputDataType(0, context->GetInputDataType(0));
}

IMPL_OP_INFERSHAPE(RowNorm).InferShape(InferShapeForRowNorm).InferDataType(InferDataTypeForRowNorm);
}  // namespace ops
