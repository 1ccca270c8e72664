// How a host describes a tensor to the tiling functions.
#pragma once
#include <cstdint>
#include <utility>
#include <vector>

namespace ge {

#ifdef DT_FLOAT  // An operator's kernel has these names as macros.
using DataType = int;
#else
enum DataType {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64,
    DT_DOUBLE, DT_BOOL, DT_COMPLEX64 = 16, DT_COMPLEX128, DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_UINT1, DT_INT2,
    DT_UINT2, DT_COMPLEX32, DT_HIFLOAT8, DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_FLOAT8_E8M0, DT_FLOAT4_E2M1 = 40,
    DT_FLOAT4_E1M2,
};
#endif

inline int GetSizeByDataType(DataType type)
{
    switch (type) {
        case DT_INT64: case DT_UINT64: case DT_DOUBLE: case DT_COMPLEX64: return 8;
        case DT_FLOAT: case DT_INT32: case DT_UINT32: case DT_COMPLEX32: return 4;
        case DT_FLOAT16: case DT_BF16: case DT_INT16: case DT_UINT16: return 2;
        default: return type == DT_COMPLEX128 ? 16 : 1;
    }
}

class Shape {
public:
    Shape() = default;
    explicit Shape(std::vector<int64_t> dims) : dims_(std::move(dims)) {}
    std::vector<int64_t> GetDims() const { return dims_; }
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
    uint32_t SetDim(size_t axis, int64_t length) { return axis < dims_.size() ? dims_[axis] = length, 0 : ~0u; }
    int64_t GetShapeSize() const
    {
        int64_t size = !dims_.empty();
        for (int64_t length : dims_) size *= length;
        return size;
    }

private:
    std::vector<int64_t> dims_;
};

}  // namespace ge

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
}  // namespace AscendC
