// The namespace gert: shapes, tensors, attributes and the tiling buffer.
#pragma once

namespace gert {
template <class Self> class Lengths {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;
    Lengths() = default;
    Lengths(const std::initializer_list<int64_t>& dims)
    {
        if (dims.size() <= kMaxDimNum) for (int64_t dim : dims) dims_[rank_++] = dim;
    }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank; }
    const int64_t& operator[](size_t i) const { return dims_[i]; }
    int64_t& operator[](size_t i) { return dims_[i]; }
    bool operator==(const Self& other) const
    {
        return rank_ == other.rank_ && !memcmp(dims_, other.dims_, rank_ * sizeof(int64_t));
    }
    bool operator!=(const Self& other) const { return !(*this == other); }
protected:
    int64_t Get(size_t i) const { return i < kMaxDimNum ? dims_[i] : kInvalidDimValue; }
    void Set(size_t i, int64_t dim)
    {
        if (i >= kMaxDimNum) return;
        dims_[i] = dim;
        if (i >= rank_) rank_ = i + 1;
    }
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

struct Shape : Lengths<Shape> {
    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims) : Lengths(dims) {}
    int64_t GetDim(size_t i) const { return Get(i); }
    void SetDim(size_t i, int64_t dim) { Set(i, dim); }
    Shape& AppendDim(int64_t dim) { Set(rank_, dim); return *this; }
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }
    int64_t GetShapeSize() const;
};

struct Stride : Lengths<Stride> {
    Stride() = default;
    Stride(const std::initializer_list<int64_t>& strides) : Lengths(strides) {}
    int64_t GetStride(size_t i) const { return Get(i); }
    void SetStride(size_t i, int64_t stride) { Set(i, stride); }
    Stride& AppendStride(int64_t stride) { Set(rank_, stride); return *this; }
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage) {}
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    const Shape& GetShape() const { return origin_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    Shape& MutableShape() { return origin_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }
private:
    Shape origin_, storage_;
};

struct ExpandDimsType {};

class StorageFormat {
public:
    StorageFormat() = default;
    StorageFormat(ge::Format origin, ge::Format storage, const ExpandDimsType&) : origin_(origin), storage_(storage) {}
    ge::Format GetOriginFormat() const { return origin_; }
    ge::Format GetStorageFormat() const { return storage_; }
    void SetOriginFormat(ge::Format format) { origin_ = format; }
    void SetStorageFormat(ge::Format format) { storage_ = format; }
private:
    ge::Format origin_ = ge::FORMAT_ND, storage_ = ge::FORMAT_ND;
};

struct CompileTimeTensorDesc {
    ge::DataType GetDataType() const { return vreg_dtype; }
    void SetDataType(ge::DataType dtype) { vreg_dtype = dtype; }
    const StorageFormat& GetFormat() const { return vreg_format; }
    ge::Format GetOriginFormat() const { return vreg_format.GetOriginFormat(); }
    ge::Format GetStorageFormat() const { return vreg_format.GetStorageFormat(); }
    ge::DataType vreg_dtype = ge::DT_UNDEFINED;
    StorageFormat vreg_format;
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };

struct Tensor : CompileTimeTensorDesc {
    const StorageShape& GetShape() const { return vreg_shape; }
    StorageShape& GetShape() { return vreg_shape; }
    const Shape& GetStorageShape() const { return vreg_shape.GetStorageShape(); }
    const Shape& GetOriginShape() const { return vreg_shape.GetOriginShape(); }
    Shape& MutableStorageShape() { return vreg_shape.MutableStorageShape(); }
    Shape& MutableOriginShape() { return vreg_shape.MutableOriginShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), vreg_dtype); }
    template <class T> const T* GetData() const { return static_cast<const T*>(vreg_data); }
    template <class T> T* GetData() { return static_cast<T*>(vreg_data); }
    const void* GetAddr() const { return vreg_data; }
    TensorPlacement GetPlacement() const { return vreg_data ? kOnHost : kOnDeviceHbm; }
    StorageShape vreg_shape;
    void* vreg_data = nullptr;
};

template <class T> class Range {
public:
    Range() = default;
    explicit Range(T* both) : min_(both), max_(both) {}
    Range(T* min, T* max) : min_(min), max_(max) {}
    const T* GetMin() const { return min_; }
    const T* GetMax() const { return max_; }
    T* GetMin() { return min_; }
    T* GetMax() { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }
private:
    T *min_ = nullptr, *max_ = nullptr;
};
using TensorRange = Range<Tensor>;

struct ContinuousVector {
    size_t GetSize() const { return vreg_size; }
    size_t GetCapacity() const { return vreg_size; }
    const void* GetData() const { return vreg_data; }
    void* MutableData() { return vreg_data; }
    size_t vreg_size;
    void* vreg_data;
};

template <class T> struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(vreg_data); }
    T* MutableData() { return static_cast<T*>(vreg_data); }
};

struct ContinuousVectorVector : ContinuousVector {
    const ContinuousVector* Get(size_t i) const { return static_cast<ContinuousVector**>(vreg_data)[i]; }
};

struct RuntimeAttrs {
    size_t GetAttrNum() const;
    const void* GetPointerByIndex(size_t i) const;
    template <class T> const T* GetAttrPointer(size_t i) const { return static_cast<const T*>(GetPointerByIndex(i)); }
    const int64_t* GetInt(size_t i) const { return GetAttrPointer<int64_t>(i); }
    const float* GetFloat(size_t i) const { return GetAttrPointer<float>(i); }
    const bool* GetBool(size_t i) const { return GetAttrPointer<bool>(i); }
    const char* GetStr(size_t i) const { return GetAttrPointer<char>(i); }
    auto GetListInt(size_t i) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(i); }
    auto GetListFloat(size_t i) const { return GetAttrPointer<TypedContinuousVector<float>>(i); }
    auto GetListListInt(size_t i) const { return GetAttrPointer<ContinuousVectorVector>(i); }
};

struct TilingData {
    size_t GetCapacity() const { return vreg_capacity; }
    size_t GetDataSize() const { return vreg_size; }
    void SetDataSize(size_t size) { vreg_size = size; }
    void* GetData() const { return vreg_data; }
    void* Expand(size_t size);
    template <class T> ge::graphStatus Append(const T& item) { return Append(&item, 1); }
    template <class T> ge::graphStatus Append(const T* items, size_t count)
    {
        void* end = Expand(sizeof(T) * count);
        if (end) memcpy(end, items, sizeof(T) * count);
        return end ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
    }
    size_t vreg_capacity, vreg_size;
    char* vreg_data;
};
}  // namespace gert
