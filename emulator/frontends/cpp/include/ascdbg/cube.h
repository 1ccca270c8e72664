// The structures of the cube unit: loads into L0, matrix products, and Fixpipe out of L0C.
#pragma once
#include "ascdbg/copies.h"

namespace AscendC {

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };
enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
enum class ReluMode { NO_RELU, NORMAL_RELU, SCALAR_RELU, VECTOR_RELU };
enum class ClipReluMode { NOCLIP_RELU, CLIP_RELU };

struct LoadData2DParams {
    uint16_t startIndex = 0, srcStride = 0, dstGap = 0;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
    bool ifTranspose = false;
    ASCDBG_FIELDS(LoadData2DParams, startIndex, repeatTimes, srcStride, sid, dstGap, ifTranspose, addrMode)
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0, dstStride = 0;
    int32_t srcStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
    ASCDBG_FIELDS(LoadData2DParamsV2, mStartPosition, kStartPosition, mStep, kStep, srcStride, dstStride, ifTranspose, sid)
};

struct LoadData2DMxParams {
    uint16_t xStartPosition = 0, yStartPosition = 0, srcStride = 0, dstStride = 0;
    uint8_t xStep = 0, yStep = 0;
    ASCDBG_FIELDS(LoadData2DMxParams, xStartPosition, yStartPosition, xStep, yStep, srcStride, dstStride)
};

struct LoadData2dTransposeParams {
    uint16_t startIndex = 0, srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t repeatTimes = 0, addrMode = 0;
    ASCDBG_FIELDS(LoadData2dTransposeParams, startIndex, repeatTimes, srcStride, dstGap, dstFracGap)
    ASCDBG_CONSTRUCTOR(LoadData2dTransposeParams, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, addrMode)
};

struct LoadData2dTransposeParamsV2 {
    uint16_t startIndex = 0, srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t repeatTimes = 0, addrMode = 0;
    ASCDBG_FIELDS(LoadData2dTransposeParamsV2, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, srcFracGap)
    ASCDBG_CONSTRUCTOR(LoadData2dTransposeParamsV2, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, srcFracGap,
                       addrMode)
};

#define ASCDBG_3D_FIELDS                                                                              \
    padList, l1H, l1W, channelSize, kExtension, mExtension, kStartPt, mStartPt, strideW, strideH, filterW, \
        filterH, dilationFilterW, dilationFilterH, enTranspose, enSmallK, padValue
template <class T>
struct LoadData3DParamsV2 {
    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    ascdbg::Scalar<T> padValue{};
    ASCDBG_FIELDS(LoadData3DParamsV2, ASCDBG_3D_FIELDS)
    ASCDBG_CONSTRUCTOR(LoadData3DParamsV2, ASCDBG_3D_FIELDS, filterSizeW, filterSizeH, fMatrixCtrl)
};

struct LoadData3DParamsV2Pro {
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x010101010101;
    ASCDBG_FIELDS(LoadData3DParamsV2Pro, channelSize, enTranspose, enSmallK, filterSizeW, filterSizeH, fMatrixCtrl,
                  extConfig, filterConfig)
};

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
    ASCDBG_FIELDS(IsResetLoad3dConfig, isSetFMatrix, isSetPadding)
};
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

struct LoadDataRepeatParam {
    uint16_t repeatStride = 0, dstStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
    ASCDBG_FIELDS(LoadDataRepeatParam, repeatStride, repeatTime, repeatMode)
    ASCDBG_CONSTRUCTOR(LoadDataRepeatParam, repeatStride, repeatTime, repeatMode, dstStride)
};
using LoadDataRepeatParamWithStride = LoadDataRepeatParam;

template <class T>
struct InitConstValueParams {
    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue{};
    ASCDBG_FIELDS(InitConstValueParams, repeatTimes, blockNum, dstGap, initValue)
    ASCDBG_CONSTRUCTOR(InitConstValueParams, repeatTimes, initValue)
};

struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true, isBias = false, kDirectionAlign = false, disableGemv = false;
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    ASCDBG_FIELDS(MmadParams, m, n, k, unitFlag, cmatrixSource, cmatrixInitVal)
    ASCDBG_CONSTRUCTOR(MmadParams, m, n, k, isBias, fmOffset, enSsparse, enWinogradA, enWinogradB)
};

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB;
    constexpr FixpipeConfig(CO2Layout layout, bool toUB = false) : format(layout), isToUB(toUB) {}
};
constexpr FixpipeConfig CFG_NZ(CO2Layout::NZ), CFG_ROW_MAJOR(CO2Layout::ROW_MAJOR);
constexpr FixpipeConfig CFG_COLUMN_MAJOR(CO2Layout::COLUMN_MAJOR);

struct FixpipeParamsV220 {
    uint16_t nSize = 0, mSize = 0, srcStride = 0, ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false, isChannelSplit = false;
    uint8_t unitFlag = 0;
    ASCDBG_FIELDS(FixpipeParamsV220, nSize, mSize, srcStride, dstStride, reluEn)
    ASCDBG_CONSTRUCTOR(FixpipeParamsV220, nSize, mSize, srcStride, dstStride, reluEn, quantPre, deqScalar, ndNum,
                       srcNdStride, dstNdStride, unitFlag)
    ASCDBG_CONSTRUCTOR(FixpipeParamsV220, nSize, mSize, srcStride, dstStride, reluEn, quantPre, deqScalar, ndNum,
                       srcNdStride, dstNdStride, unitFlag, isChannelSplit)
};
using FixpipeParamsM300 = FixpipeParamsV220;

struct Nz2NdParams {
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
    ASCDBG_FIELDS(Nz2NdParams, ndNum, srcNdStride, dstNdStride)
};

struct Nz2DnParams {
    uint16_t dnNum = 1, srcNzMatrixStride = 0, srcNzC0Stride = 0;
    uint32_t dstDnMatrixStride = 0;
    ASCDBG_FIELDS(Nz2DnParams, dnNum, srcNzMatrixStride, dstDnMatrixStride, srcNzC0Stride)
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    ReluMode preReluMode = ReluMode::NO_RELU;
    ClipReluMode preClipReluMode = ClipReluMode::NOCLIP_RELU;
    uint64_t deqScalar = 0, reluScalar = 0, vectorRelu = 0;
    bool reluEn = false, subBlockId = false, isChannelSplit = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    std::conditional_t<format == CO2Layout::COLUMN_MAJOR, Nz2DnParams, Nz2NdParams> params;
    ASCDBG_FIELDS(FixpipeParamsArch3510, nSize, mSize, srcStride, dstStride)
};
template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

}  // namespace AscendC
