// The structures that describe copies.
#pragma once
#include "ascdbg/tensors.h"

namespace AscendC {

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE,
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };
enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0;
    union { uint16_t srcStride = 0, srcGap; };
    union { uint16_t dstStride = 0, dstGap; };
    ASCDBG_FIELDS(DataCopyParams, blockCount, blockLen, srcStride, dstStride)
};

struct DataCopyExtParams {
    using Stride = std::conditional_t<ASCDBG_ARCH == 3510, int64_t, uint32_t>;
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Stride srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
    ASCDBG_FIELDS(DataCopyExtParams, blockCount, blockLen, srcStride, dstStride, rsv)
};

struct DataCopyPadParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;
    ASCDBG_FIELDS(DataCopyPadParams, isPad, leftPadding, rightPadding, paddingValue)
};

template <class T>
struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    ascdbg::Scalar<T> paddingValue{};
    ASCDBG_FIELDS(DataCopyPadExtParams, isPad, leftPadding, rightPadding, paddingValue)
};
template <class Flag, class Left, class Right, class T>
DataCopyPadExtParams(Flag, Left, Right, T) -> DataCopyPadExtParams<T>;

struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0, padValue = 0, deqTensorAddr = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    ASCDBG_FIELDS(DataCopyEnhancedParams, blockMode, deqScale, deqValue, sidStoreMode, isRelu, padMode, padValue)
};

// dav-3510 widened these fields.
template <class Wide>
using WideOn3510_ = std::conditional_t<ASCDBG_ARCH == 3510, Wide, uint16_t>;

struct Nd2NzParams {
    uint16_t ndNum = 0, nValue = 0, dstNzC0Stride = 0, dstNzNStride = 0;
    WideOn3510_<uint32_t> dValue = 0, dstNzMatrixStride = 0;
    WideOn3510_<uint64_t> srcNdMatrixStride = 0, srcDValue = 0;
    ASCDBG_FIELDS(Nd2NzParams, ndNum, nValue, dValue, srcNdMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride,
                  dstNzMatrixStride)
};

struct Dn2NzParams {
    uint16_t dnNum = 0, nValue = 0, dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dValue = 0, dstNzMatrixStride = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    ASCDBG_FIELDS(Dn2NzParams, dnNum, nValue, dValue, srcDnMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride,
                  dstNzMatrixStride)
};

struct Nz2NdParamsFull {
    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
    ASCDBG_FIELDS(Nz2NdParamsFull, ndNum, nValue, dValue, srcNdMatrixStride, srcNStride, dstDStride, dstNdMatrixStride)
};

struct DataCopyCO12DstParams {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0, unitFlag = 0, clipReluPre = 0, eltWiseOp = 0, sid = 0;
    bool channelSplit = false, nz2ndEn = false;
    ASCDBG_FIELDS(DataCopyCO12DstParams, nSize, mSize, dstStride, srcStride, quantPre, reluPre, channelSplit, nz2ndEn)
};

struct SliceInfo {
    uint32_t startIndex = 0, endIndex = ONE_BLK_SIZE - 1, stride = 0, burstLen = ONE_BLK_SIZE, shapeValue = 0;
    ASCDBG_FIELDS(SliceInfo, startIndex, endIndex, stride, burstLen)
    ASCDBG_CONSTRUCTOR(SliceInfo, startIndex, endIndex, stride, burstLen, shapeValue)
};

struct LoopModeParams {
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
    ASCDBG_FIELDS(LoopModeParams, loop1Size, loop2Size, loop1SrcStride, loop1DstStride, loop2SrcStride, loop2DstStride)
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
constexpr NdDmaConfig kDefaultNdDmaConfig, kDefaultMultiCopyConfig;

template <uint8_t dim>
struct NdDmaLoopInfo {
    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {}, loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {}, loopRpSize[dim] = {};
};

template <class T, uint8_t dim>
struct NdDmaParams {
    NdDmaLoopInfo<dim> loopInfo;
    ascdbg::Scalar<T> constantValue;
};

using MultiCopyConfig = NdDmaConfig;
template <uint8_t dim>
using MultiCopyLoopInfo = NdDmaLoopInfo<dim>;
template <class T, uint8_t dim>
using MultiCopyParams = NdDmaParams<T, dim>;

}  // namespace AscendC
