// System variables, registers, debugging output and scalar helpers.
#pragma once
#include <limits>

#include "ascdbg/tensors.h"
#include "c_api/asc_simd.h"

extern "C" GM_ADDR ascdbg_system_workspace;  // One for each core.
inline GM_ADDR GetSysWorkSpacePtr() { return ascdbg_system_workspace; }

namespace ascdbg {
inline uint64_t reserved_workspace = SYSTEM_WORKSPACE;  // Python passes only the user's part.
}

namespace AscendC {

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
constexpr uint32_t GetVecLen() { return ONE_REPEAT_BYTE_SIZE; }
inline uint32_t GetRuntimeUBSize()
{
#if ASCDBG_ARCH == 3510 && defined(__ASC_DISABLE_VF_STACK_RESERVED__) && !defined(ASCENDC_CPU_DEBUG)
    if (!ascdbg::IsCube()) return TOTAL_UB_SIZE + ASCDBG_VF_STACK_RESERVE;
#endif
    return TOTAL_UB_SIZE;
}

using SaturationMode = asc_saturation_mode;
using OverrideStrategy = asc_override_strategy;

// The library's own part of a workspace comes first. Nothing here uses it.
inline void SetSysWorkspaceForce(GM_ADDR workspace) { ascdbg_system_workspace = workspace; }
inline void SetSysWorkspace(GM_ADDR workspace) { if (!ascdbg_system_workspace) SetSysWorkspaceForce(workspace); }
using ::GetSysWorkSpacePtr;
#ifdef ASCENDC_CPU_DEBUG  // The CPU twin keeps that part elsewhere.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }
#else
// A device ignores the argument, which here stands in for a system workspace that nothing set.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace)
{
    if (!ascdbg::reserved_workspace) return workspace;
    return (ascdbg_system_workspace ? ascdbg_system_workspace : workspace) + ascdbg::reserved_workspace;
}
#endif

// Profiling marks change nothing that a kernel can see.
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}
template <int count = 1>
void Nop() { if (count > 0) pipe_barrier(PIPE_ALL); }

enum class EngineType { AIC = 1, AIV };
template <EngineType engine, auto function, class... Arguments>
void Async(Arguments... arguments) { if (ascdbg::IsCube() == (engine == EngineType::AIC)) function(arguments...); }

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }

inline bfloat16_t ToBfloat16(float value) { return value; }
inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t Cast(float value) { return value; }
inline float Cast(bfloat16_t value) { return value; }

template <class A, class B> using IsSameType = std::is_same<A, B>;
template <bool condition, class A, class B> using Conditional = std::conditional<condition, A, B>;
template <class T, class... Allowed> constexpr bool SupportType() { return (std::is_same_v<T, Allowed> || ...); }

// A list of tensors in GM: the byte offset of the pointers, one description for each tensor (its
// rank, the count or an index, and its shape), then the pointers.
template <class T>
struct TensorDesc {
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() { return dims_; }
    uint64_t GetIndex() { return index_; }
    uint64_t GetShape(uint32_t axis) { return shape_[axis]; }
    T* GetDataPtr() { return data_; }
    GlobalTensor<T> GetDataObj()
    {
        uint64_t size = 1;
        for (uint32_t axis = 0; axis < dims_; axis++) size *= shape_[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, size);
        return tensor;
    }

    uint32_t dims_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

struct ListTensorDesc {
    ListTensorDesc() = default;
    ListTensorDesc(void* data, uint32_t = ~0u, uint32_t = ~0u) { Init(data); }
    void Init(void* data, uint32_t = ~0u, uint32_t = ~0u) { words_ = static_cast<uint64_t*>(data); }
    uint32_t GetSize()
    {
        uint32_t stated = words_[1] >> 32;
        return stated ? stated : (words_[0] / 8 - 1) / description_words();
    }
    template <class T> T* GetDataPtr(uint32_t index) { return reinterpret_cast<T*>(words_[words_[0] / 8 + index]); }
    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index)
    {
        const uint64_t* description = words_ + 1 + index * description_words();
        desc.dims_ = static_cast<uint32_t>(description[0]), desc.index_ = index, desc.data_ = GetDataPtr<T>(index);
        for (uint32_t axis = 0; axis < desc.dims_; axis++) desc.shape_[axis] = description[1 + axis];
    }

private:
    uint32_t description_words() { return 1 + max(static_cast<uint32_t>(words_[1]), 1u); }
    uint64_t* words_ = nullptr;
};

}  // namespace AscendC

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// As on a device, these check nothing.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
