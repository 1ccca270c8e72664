// Memory-based vector operations. Most come in three forms: a count, a mask of leading elements,
// and a mask of bits.
#pragma once
#include "ascdbg/tensors.h"
#include "c_api/asc_simd.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
enum class TransposeType : uint8_t { TRANSPOSE_TYPE_NONE, TRANSPOSE_ND2ND_B16 = 10, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW };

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
    MrgSortSrcList Completed() const { return {src1, src2, src3.address_ ? src3 : src1, src4.address_ ? src4 : src1}; }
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

template <class T>
void Brcb(LocalTensor<T> dst, LocalTensor<T> src, uint8_t repeatTimes, BrcbRepeatParams repeatParams) ASCDBG_FORWARD

template <class T>
void Transpose(LocalTensor<T> dst, LocalTensor<T> src) ASCDBG_FORWARD
template <class T>
void Transpose(LocalTensor<T> dst, LocalTensor<T> src, LocalTensor<uint8_t> work, TransposeParamsExt params) ASCDBG_FORWARD
template <class T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[16], const LocalTensor<T> (&srcList)[16], TransDataTo5HDParams params)
    ASCDBG_FORWARD
template <class T>
void TransDataTo5HD(ascdbg::List<uint64_t, 16> dstList, ascdbg::List<uint64_t, 16> srcList, TransDataTo5HDParams params)
    ASCDBG_FORWARD
template <class T>
void TransDataTo5HD(LocalTensor<uint64_t> dstList, LocalTensor<uint64_t> srcList, TransDataTo5HDParams params) ASCDBG_FORWARD
template <class T>
void Interleave(LocalTensor<T> dst0, LocalTensor<T> dst1, LocalTensor<T> src0, LocalTensor<T> src1, int32_t count) ASCDBG_FORWARD
template <class T>
void DeInterleave(LocalTensor<T> dst0, LocalTensor<T> dst1, LocalTensor<T> src0, LocalTensor<T> src1, int32_t count) ASCDBG_FORWARD
template <class T>
void DeInterleave(LocalTensor<T> dst0, LocalTensor<T> dst1, LocalTensor<T> src, int32_t count) ASCDBG_FORWARD

template <class T>
void Sort32(LocalTensor<T> dst, LocalTensor<T> src0, LocalTensor<uint32_t> src1, int32_t repeatTimes) ASCDBG_FORWARD
template <class T, bool isFullSort>
void Sort(LocalTensor<T> dst, LocalTensor<T> concat, LocalTensor<uint32_t> index, LocalTensor<T> work, int32_t repeatTimes)
    ASCDBG_FORWARD
template <class T> void Merge_(LocalTensor<T> dst, MrgSortSrcList<T> src, MrgSort4Info params) ASCDBG_FORWARD
template <class T> void MrgSort(LocalTensor<T> dst, MrgSortSrcList<T> src, MrgSort4Info params) { Merge_(dst, src.Completed(), params); }
template <class T> void MrgSort4(LocalTensor<T> dst, MrgSortSrcList<T> src, MrgSort4Info params) ASCDBG_FORWARD
template <class T> void RpSort16(LocalTensor<T> dst, LocalTensor<T> src, int32_t repeatTimes) ASCDBG_FORWARD
template <class T> void ProposalConcat(LocalTensor<T> dst, LocalTensor<T> src, int32_t repeatTimes, int32_t field) ASCDBG_FORWARD
template <class T> void ProposalExtract(LocalTensor<T> dst, LocalTensor<T> src, int32_t repeatTimes, int32_t field) ASCDBG_FORWARD
// A sorted element takes 8 bytes: its score and its index.
template <class T> uint32_t GetSortLen(uint32_t elements) { return elements * 8 / sizeof(T); }
template <class T> uint32_t GetSortOffset(uint32_t elements) { return GetSortLen<T>(elements); }

// These return through reference parameters.
namespace returning_ {
inline ascdbg::List<uint16_t, 4> GetMrgSortResult() ASCDBG_RETURNS(ascdbg::List<uint16_t, 4>)
}  // namespace returning_

inline void GetMrgSortResult(uint16_t& a, uint16_t& b, uint16_t& c, uint16_t& d) { returning_::GetMrgSortResult().into(a, b, c, d); }

template <class T, bool isExhaustedSuspension = false>
void MrgSort(LocalTensor<T> dst, MrgSortSrcList<T> src, const uint16_t lengths[4], uint32_t sorted[4], uint16_t validBit,
             int32_t repeatTimes)
{
    MrgSort(dst, src, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeatTimes));
    if (isExhaustedSuspension) returning_::GetMrgSortResult().into(sorted[0], sorted[1], sorted[2], sorted[3]);
}

}  // namespace AscendC
