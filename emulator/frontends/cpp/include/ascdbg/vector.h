// The enumerations and parameter structs of memory-based vector operations.
#pragma once
#include "ascdbg/tensors.h"
#include "c_api/asc_simd.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
    TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102, TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV,
};

struct UnaryRepeatParams {
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    uint32_t blockNumber = 8;
    bool halfBlock = false;
    ASCDBG_FIELDS(UnaryRepeatParams, dstBlkStride, srcBlkStride, dstRepStride, srcRepStride)
    ASCDBG_CONSTRUCTOR(UnaryRepeatParams, dstBlkStride, srcBlkStride, dstRepStride, srcRepStride, halfBlock)
};

struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1, dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    uint32_t blockNumber = 8;
    ASCDBG_FIELDS(BinaryRepeatParams, dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride)
};

struct CopyRepeatParams {
    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
    ASCDBG_FIELDS(CopyRepeatParams, dstStride, srcStride, dstRepeatSize, srcRepeatSize)
};

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;
    ASCDBG_FIELDS(BrcbRepeatParams, dstBlkStride, dstRepStride)
};

struct GatherRepeatParams {
    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
    ASCDBG_FIELDS(GatherRepeatParams, dstBlkStride, dstRepStride)
};

struct GatherMaskParams {
    uint8_t src0BlockStride = 1, src1RepeatStride = 8;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    ASCDBG_FIELDS(GatherMaskParams, src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride)
};

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
    ASCDBG_FIELDS(TransDataTo5HDParams, dstHighHalf, srcHighHalf, repeatTimes, dstRepStride, srcRepStride)
};

struct TransposeParamsExt {
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
    ASCDBG_FIELDS(TransposeParamsExt, nSize, cSize, hSize, wSize, transposeType)
};

struct MrgSort4Info {
    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {}, validBit = 0;
    bool ifExhaustedSuspension = false;
    uint8_t repeatTimes = 1;
    ASCDBG_FIELDS(MrgSort4Info, elementLengths, ifExhaustedSuspension, validBit, repeatTimes)
};

template <class T>
struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;
    MrgSortSrcList() = default;
    // Lists that a merge does not use may have no memory.
    MrgSortSrcList(LocalTensor<T> a, LocalTensor<T> b, LocalTensor<T> c, LocalTensor<T> d) : src1(a), src2(b), src3(c), src4(d) {}
};

struct VdeqInfo {
    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
    ASCDBG_FIELDS(VdeqInfo, vdeqScale, vdeqOffset, vdeqSignMode)
};

// Which operand of a flexible scalar operation is a tensor of one element.
struct BinaryConfig { int8_t scalarTensorIndex = 1; };
constexpr BinaryConfig DEFAULT_BINARY_CONFIG;
struct BinaryDefaultType {};

// How dav-3510 computes a function. The emulator rounds every result correctly, whatever is chosen.
#define ASCDBG_PRECISION(Name, NAME, ...)                                                                  \
    enum class Name##Algo { INTRINSIC, __VA_ARGS__ };                                                      \
    struct Name##Config { Name##Algo algo = Name##Algo::INTRINSIC; };                                      \
    constexpr Name##Config DEFAULT_##NAME##_CONFIG;
ASCDBG_PRECISION(Exp, EXP, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
ASCDBG_PRECISION(Ln, LN, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
ASCDBG_PRECISION(Reciprocal, RECIPROCAL, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
ASCDBG_PRECISION(Sqrt, SQRT, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
ASCDBG_PRECISION(Rsqrt, RSQRT, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
ASCDBG_PRECISION(Div, DIV, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE,
                 PRECISION_1ULP_FTZ_FALSE)

}  // namespace AscendC
