// Names that no page of the vendor's describes, and that its operators use all the same.
#pragma once
#include "ascdbg/generated/basic.h"

namespace AscendC {

constexpr uint32_t CACHE_LINE_SIZE = 64;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;
#if ASCDBG_ARCH == 3510
constexpr uint32_t VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512, ONE_BLOCK_SIZE = 32;
constexpr uint32_t B64_DATA_NUM_PER_REPEAT = 32;

// What `Simt::UintDiv` needs to divide by a product and a shift.
template <class T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor)
{
    using Wide = std::conditional_t<sizeof(T) == 4, uint64_t, unsigned __int128>;
    shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    magic = (((Wide(1) << shift) - divisor) << 8 * sizeof(T)) / divisor + 1;
}
#endif
constexpr uint8_t B8_BYTE_SIZE = 1, B64_BYTE_SIZE = 8, B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64, HALF_FACTOR = 2;
constexpr uint32_t TMP_UB_SIZE = 8 * 1024, TMP_UB_OFFSET = ASCDBG_UB_SIZE - TMP_UB_SIZE;

inline MutexID TPipe::AllocMutexID() { return AscendC::AllocMutexID(); }
inline void TPipe::ReleaseMutexID(MutexID id) { AscendC::ReleaseMutexID(id); }

using TrueType = std::true_type;
using FalseType = std::false_type;
template <class A, class B> constexpr bool IsSameTypeV = std::is_same_v<A, B>;
template <class T, class... Others> constexpr bool IsTypeOneOfV = (std::is_same_v<T, Others> || ...);

struct AscendCUtils {
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return DEFAULT_C0_SIZE; }
    static constexpr int32_t GetC0Count(int32_t element_bytes) { return DEFAULT_C0_SIZE / element_bytes; }
    static constexpr int32_t GetDefaultBlockNum() { return DEFAULT_BLK_NUM; }
    static int64_t GetRsvdCnt() { return GetGatherMaskRemainCount(); }
    static void SetOverflow(uint64_t keeps_inf_nan) { SetCtrlSpr<48, 48>(keeps_inf_nan == 1); }
    template <class T> static void SetMaskCount() { AscendC::SetMaskCount(); }
    template <class T> static void SetMaskNorm() { AscendC::SetMaskNorm(); }

    // Unlike `SetVectorMask`, these give the register its bits whatever the type and the mode.
    template <class T, bool sets = true>
    static void SetMask(const uint64_t& high, const uint64_t& low) { if (sets) SetVectorMask<half>(high, low); }
    template <class T, bool sets = true>
    static void SetMask(int32_t length)
    {
        auto ones = [](int32_t count) { return count <= 0 ? 0 : count >= 64 ? FULL_MASK : (1ull << count) - 1; };
        if (length != 64 && length * ascdbg::bits_in<T> == 8 * ONE_REPEAT_BYTE_SIZE) length = 128;
        SetMask<T, sets>(ones(length - 64), ones(length));
    }
};

template <class T>
LocalTensor<T> InUb_(T* address)
{
    LocalTensor<T> tensor;
    tensor.address_ = reinterpret_cast<uint64_t>(address), tensor.position_ = TPosition::VECCALC;
    return tensor;
}

template <class T>
GlobalTensor<T> InGm_(T* address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(address);
    return tensor;
}

template <class T, class Params, class Padding>
void DataCopyPadGm2UBImpl(T* dst, T* src, const Params& params, const Padding& padding)
{
    DataCopyPad(InUb_(dst), InGm_(src), params, padding);
}

template <class T, class Params>
void DataCopyPadUB2GMImpl(T* dst, T* src, const Params& params) { DataCopyPad(InGm_(dst), InUb_(src), params); }

template <class T>
void DataCopyGM2UBImpl(T* dst, T* src, const DataCopyParams& params) { DataCopy(InUb_(dst), InGm_(src), params); }
template <class T>
void DataCopyUB2GMImpl(T* dst, T* src, const DataCopyParams& params) { DataCopy(InGm_(dst), InUb_(src), params); }

template <class... Operands>
void MmadImpl(const Operands&... operands) { Mmad(operands...); }

template <class T>
void TransDataTo5HDImpl(T* dst[16], T* src[16], const TransDataTo5HDParams& params)
{
    LocalTensor<T> to[16], from[16];
    for (int row = 0; row < 16; row++) to[row] = InUb_(dst[row]), from[row] = InUb_(src[row]);
    TransDataTo5HD(to, from, params);
}

template <class T>
void TransDataTo5HDImpl(uint64_t dst[16], uint64_t src[16], const TransDataTo5HDParams& params)
{
    TransDataTo5HD<T>(dst, src, params);
}

}  // namespace AscendC

// Hints for automatic synchronisation, which here sees the instructions themselves.
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)

#define ASSERT_MSG ascendc_assert

// The types for products with one kind of core leave the choice to kernel_types.py.
#define ascdbg_task_type_KERNEL_TYPE_AICORE() (void)0
#define ascdbg_task_type_KERNEL_TYPE_VECTORCORE() (void)0
#define ascdbg_task_type_KERNEL_TYPE_MIX_AICORE() (void)0
#define ascdbg_task_type_KERNEL_TYPE_MIX_VECTOR_CORE() (void)0

// This speaks only to the vendor's build.
#define ENABLE_DETERMINISTIC() (void)0

// Fetching instructions early changes only timing.
#define PRELOAD(length) {}
