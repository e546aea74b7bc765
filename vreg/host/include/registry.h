// IMPL_OP and its forms, which name an operator's tiling and inference functions.
#pragma once

namespace vreg_host {
using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using ParseFunction = ge::graphStatus (*)(gert::TilingParseContext*);
using ShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using DtypeFunction = ge::graphStatus (*)(gert::InferDataTypeContext*);

struct Functions {
    TilingFunction tiling;
    ParseFunction parse;
    void* (*new_compile_info)();
    ShapeFunction shapes;
    DtypeFunction dtypes;
    uint64_t value_inputs;  // a bit for each input whose values are read
};
Functions& FunctionsOf(const char* type);
}  // namespace vreg_host

namespace gert {
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

// Where two sources register the same function of an operator, the one that is linked first wins.
class OpImplRegisterV2 {
    using Self = OpImplRegisterV2;
public:
    explicit OpImplRegisterV2(const char* type) : functions_(&vreg_host::FunctionsOf(type)) {}
    Self& Tiling(vreg_host::TilingFunction function, size_t = 0) { return Offer(functions_->tiling, function); }
    template <class T> Self& TilingParse(vreg_host::ParseFunction function)
    {
        Offer(functions_->new_compile_info, +[]() -> void* { return new T(); });
        return Offer(functions_->parse, function);
    }
    Self& InferShape(vreg_host::ShapeFunction function) { return Offer(functions_->shapes, function); }
    Self& InferDataType(vreg_host::DtypeFunction function) { return Offer(functions_->dtypes, function); }
    Self& InputsDataDependency(std::initializer_list<int32_t> inputs)
    {
        for (int32_t i : inputs) functions_->value_inputs |= uint64_t(1) << i;
        return *this;
    }
    Self& TilingInputsDataDependency(std::initializer_list<int32_t> inputs, std::initializer_list<TilingPlacement> = {})
    {
        return InputsDataDependency(inputs);
    }
    Self& InferShapeRange(ge::graphStatus (*)(InferShapeRangeContext*)) { return *this; }
    Self& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    Self& InferOutDataTypeSameWithFirstInput();
    Self& HostInputs(std::initializer_list<int32_t>) { return *this; }
    template <class... T> Self& PrivateAttr(const char*, T...) { return *this; }
    template <class T> Self& GenSimplifiedKey(T) { return *this; }
private:
    template <class F> Self& Offer(F& place, F function) { if (!place) place = function; return *this; }
    vreg_host::Functions* functions_;
};
}  // namespace gert

#define VREG_JOIN_NOW(a, b) a##b
#define VREG_JOIN(a, b) VREG_JOIN_NOW(a, b)
#define VREG_UNIQUE VREG_JOIN(vreg_registered_, __COUNTER__)
#define IMPL_OP(type) static gert::OpImplRegisterV2 VREG_UNIQUE = gert::OpImplRegisterV2(#type)
#define IMPL_OP_OPTILING(type) IMPL_OP(type)
#define IMPL_OP_INFERSHAPE(type) IMPL_OP(type)
