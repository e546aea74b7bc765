// What tiling and inference functions are called with. All contexts are views of the process's one case.
#pragma once

namespace gert {
struct AnchorInstanceInfo {
    size_t GetInstanceNum() const { return vreg_count; }
    size_t GetInstanceStart() const { return vreg_start; }
    size_t vreg_start, vreg_count;
};
}  // namespace gert

namespace vreg_host {
// The inputs or the outputs. `At` counts the tensors that are present, `Of` the declared parameters.
struct Side {
    gert::Tensor* At(size_t i) const;
    gert::Tensor* Of(size_t parameter, size_t i = 0) const;
    const gert::AnchorInstanceInfo* Instances(size_t parameter) const;
    gert::Tensor** tensors;
    size_t count;
    gert::AnchorInstanceInfo* parameters;
    size_t declared;
};

struct Call {
    const char* type;
    Side inputs, outputs;
    void** attributes;
    size_t attribute_count;
    uint32_t cores = 64;
    int32_t deterministic;
    void* compile_info;
    gert::TilingData tiling;
    uint64_t key;
    uint32_t blocks, local_memory, schedule_mode;
    int32_t condition;
    bool atomic;
    size_t workspaces[16], workspace_count;
    gert::RuntimeAttrs attrs;
    fe::PlatFormInfos platform;
};
extern Call call;

inline gert::StorageShape* Shapes(gert::Tensor* tensor) { return tensor ? &tensor->vreg_shape : nullptr; }
inline gert::Shape* Origin(gert::Tensor* tensor) { return tensor ? &tensor->MutableOriginShape() : nullptr; }
inline ge::DataType Dtype(gert::Tensor* tensor) { return tensor ? tensor->vreg_dtype : ge::DT_UNDEFINED; }
template <class T> ge::graphStatus Store(T& place, T value) { place = value; return ge::GRAPH_SUCCESS; }
}  // namespace vreg_host

// The four ways to name an input, for one thing that can be asked of it.
#define VREG_INPUT_GETTERS(Type, What, view) \
    Type GetInput##What(size_t i) const { return view(vreg_host::call.inputs.At(i)); } \
    Type GetOptionalInput##What(size_t i) const { return view(vreg_host::call.inputs.Of(i)); } \
    Type GetRequiredInput##What(size_t i) const { return view(vreg_host::call.inputs.Of(i)); } \
    Type GetDynamicInput##What(size_t i, size_t j) const { return view(vreg_host::call.inputs.Of(i, j)); }

namespace gert {
struct ComputeNodeInfo {
    const char* GetNodeType() const { return vreg_host::call.type; }
    const char* GetNodeName() const { return vreg_host::call.type; }
    size_t GetInputsNum() const { return vreg_host::call.inputs.count; }
    size_t GetOutputsNum() const { return vreg_host::call.outputs.count; }
    size_t GetIrInputsNum() const { return vreg_host::call.inputs.declared; }
    size_t GetIrOutputsNum() const { return vreg_host::call.outputs.declared; }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t i) const { return vreg_host::call.inputs.Instances(i); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t i) const { return vreg_host::call.outputs.Instances(i); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t i) const { return vreg_host::call.inputs.At(i); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t i) const { return vreg_host::call.outputs.At(i); }
    CompileTimeTensorDesc* MutableOutputTdInfo(size_t i) const { return vreg_host::call.outputs.At(i); }
    const RuntimeAttrs* GetAttrs() const { return &vreg_host::call.attrs; }
};

class ExtendedKernelContext {
public:
    const char* GetNodeType() const { return node_.GetNodeType(); }
    const char* GetNodeName() const { return node_.GetNodeName(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
    size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t i) const { return node_.GetInputInstanceInfo(i); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t i) const { return node_.GetOutputInstanceInfo(i); }
    const RuntimeAttrs* GetAttrs() const { return node_.GetAttrs(); }
    VREG_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return node_.GetOutputTdInfo(i); }
private:
    ComputeNodeInfo node_;
};

class TilingParseContext : public ExtendedKernelContext {
public:
    const char* GetCompiledJson() const { return "{}"; }
    template <class T> T* GetCompiledInfo() const { return static_cast<T*>(vreg_host::call.compile_info); }
    fe::PlatFormInfos* GetPlatformInfo() const { return &vreg_host::call.platform; }
};

class TilingContext : public ExtendedKernelContext {
public:
    VREG_INPUT_GETTERS(const StorageShape*, Shape, vreg_host::Shapes)
    VREG_INPUT_GETTERS(const Tensor*, Tensor, )
    VREG_INPUT_GETTERS(const Stride*, Stride, NoStride)
    const StorageShape* GetOutputShape(size_t i) const { return vreg_host::Shapes(vreg_host::call.outputs.At(i)); }
    const Stride* GetOutputStride(size_t) const { return NoStride(nullptr); }
    bool InputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    bool RequiredInputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    bool OutputIsView(size_t) const { return false; }

    template <class T = void> const T* GetCompileInfo() const { return static_cast<T*>(vreg_host::call.compile_info); }
    fe::PlatFormInfos* GetPlatformInfo() const { return &vreg_host::call.platform; }
    int32_t GetDeterministic() const { return vreg_host::call.deterministic; }
    int32_t GetDeterministicLevel() const { return vreg_host::call.deterministic; }

#define VREG_RESULT(Type, Name, field) \
    ge::graphStatus Set##Name(Type value) { return vreg_host::Store(vreg_host::call.field, value); } \
    Type Get##Name() const { return vreg_host::call.field; }
    VREG_RESULT(uint64_t, TilingKey, key)
    VREG_RESULT(uint32_t, BlockDim, blocks)
    VREG_RESULT(uint32_t, SimdNumBlocks, blocks)
    VREG_RESULT(uint32_t, LocalMemorySize, local_memory)
    VREG_RESULT(uint32_t, DynUBufSize, local_memory)
    VREG_RESULT(uint32_t, ScheduleMode, schedule_mode)
    VREG_RESULT(int32_t, TilingCond, condition)
    VREG_RESULT(bool, NeedAtomic, atomic)
#undef VREG_RESULT
    bool NeedAtomic() const { return GetNeedAtomic(); }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return vreg_host::call.workspace_count; }
    TilingData* GetRawTilingData() const { return &vreg_host::call.tiling; }
    template <class T> T* GetTilingData()
    {
        if (sizeof(T) > GetRawTilingData()->GetCapacity()) return nullptr;
        GetRawTilingData()->SetDataSize(sizeof(T));
        return static_cast<T*>(GetRawTilingData()->GetData());
    }
private:
    static const Stride* NoStride(const Tensor*);
};

class InferShapeContext : public ExtendedKernelContext {
public:
    VREG_INPUT_GETTERS(const Shape*, Shape, vreg_host::Origin)
    VREG_INPUT_GETTERS(const Tensor*, Tensor, )
    Shape* GetOutputShape(size_t i) { return vreg_host::Origin(vreg_host::call.outputs.At(i)); }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    VREG_INPUT_GETTERS(ge::DataType, DataType, vreg_host::Dtype)
    ge::DataType GetOutputDataType(size_t i) const { return vreg_host::Dtype(vreg_host::call.outputs.At(i)); }
    ge::graphStatus SetOutputDataType(size_t i, ge::DataType dtype)
    {
        Tensor* tensor = vreg_host::call.outputs.At(i);
        return tensor ? vreg_host::Store(tensor->vreg_dtype, dtype) : ge::GRAPH_FAILED;
    }
};

// vreg works on known shapes and never infers ranges. This lets such functions compile and link.
class InferShapeRangeContext : public ExtendedKernelContext {
    template <class T> static Range<T>* None(const Tensor*) { return nullptr; }
public:
    VREG_INPUT_GETTERS(const Range<Shape>*, ShapeRange, None<Shape>)
    VREG_INPUT_GETTERS(const TensorRange*, TensorRange, None<Tensor>)
    Range<Shape>* GetOutputShapeRange(size_t) { return nullptr; }
};
}  // namespace gert
