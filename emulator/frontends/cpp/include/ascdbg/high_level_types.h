// The parameters and configurations of the high-level library.
#pragma once
#include "ascdbg/high_level_tilings.h"
#include "ascdbg/vector.h"

namespace AscendC {

#define ASCDBG_ALGORITHMS(Name, usual, ...)                                 \
    enum class Name##Algo { __VA_ARGS__ };                                  \
    struct Name##Config { Name##Algo algo = Name##Algo{}; };                \
    inline constexpr Name##Config usual;
ASCDBG_ALGORITHMS(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
ASCDBG_ALGORITHMS(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCDBG_ALGORITHMS(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCDBG_ALGORITHMS(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
ASCDBG_ALGORITHMS(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
ASCDBG_ALGORITHMS(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)

constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig { FmodAlgo algo = FmodAlgo::NORMAL; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX; };
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

#define ASCDBG_CONFIG(Name, NAME, ...)                                      \
    struct Name##Config { bool isReuseSource = false; __VA_ARGS__ };        \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG;
ASCDBG_CONFIG(BitwiseAnd, BITWISE_AND) ASCDBG_CONFIG(BitwiseOr, BITWISE_OR)
ASCDBG_CONFIG(BitwiseXor, BITWISE_XOR) ASCDBG_CONFIG(BitwiseNot, BITWISE_NOT)
ASCDBG_CONFIG(LogicalAnd, LOGICAL_AND) ASCDBG_CONFIG(LogicalOr, LOGICAL_OR)
ASCDBG_CONFIG(LogicalXor, LOGICAL_XOR) ASCDBG_CONFIG(LogicalNot, LOGICAL_NOT)
ASCDBG_CONFIG(LogicalAnds, LOGICAL_ANDS, int8_t scalarTensorIndex = 1;)
ASCDBG_CONFIG(LogicalOrs, LOGICAL_ORS, int8_t scalarTensorIndex = 1;)
ASCDBG_CONFIG(IsInf, IS_INF) ASCDBG_CONFIG(IsNan, IS_NAN) ASCDBG_CONFIG(Clamp, CLAMP)
ASCDBG_CONFIG(Fma, FMA) ASCDBG_CONFIG(Rint, RINT) ASCDBG_CONFIG(SinCos, SINCOS)

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling;
    uint32_t oriSrcM, oriSrcK;
    SoftmaxMode mode;
    constexpr SoftmaxConfig(bool checks, uint32_t m = 0, uint32_t k = 0, SoftmaxMode mode = {})
        : isCheckTiling(checks), oriSrcM(m), oriSrcK(k), mode(mode) {}
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{true};
struct SoftMaxShapeInfo { uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0; };
struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8;
    float alpha = 0.9375;
};

#define ASCDBG_PATTERNS \
    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA
enum class ReducePattern : uint32_t { ASCDBG_PATTERNS };
#define ASCDBG_PATTERN(Numbers, name) struct name { static constexpr int32_t number_ = int32_t(Numbers::name); };
namespace Pattern::Reduce { ASCDBG_EACH(ASCDBG_PATTERN, ReducePattern, ASCDBG_PATTERNS) }
struct SumParams { uint32_t outter = 1, inner, n; };
struct MeanParams { uint32_t outter = 1, inner, n; };
enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = {};
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo { uint32_t outter = 0, inner = 0; };

struct LayerNormConfig { bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true; };
inline constexpr LayerNormConfig LNCFG_NORM;
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
constexpr NormalizeConfig GetNormalizeConfig(bool isNoBeta, bool isNoGamma) { return {{}, -1, isNoBeta, isNoGamma}; }
inline constexpr NormalizeConfig NLCFG_NORM, NLCFG_NOBETA = GetNormalizeConfig(true, false),
    NLCFG_NOGAMMA = GetNormalizeConfig(false, true), NLCFG_NOOPT = GetNormalizeConfig(true, true);
struct LayerNormPara { uint32_t aLength, rLength, rLengthWithPadding; };
struct NormalizePara { uint32_t aLength, rLength, rLengthWithPadding; };
struct LayerNormGradShapeInfo { DataFormat dataFormat = DataFormat::ND; };
struct WelfordUpdateConfig { bool isInplace; constexpr WelfordUpdateConfig(bool value) : isInplace(value) {} };
struct WelfordFinalizeConfig { bool isCorrection; constexpr WelfordFinalizeConfig(bool value) : isCorrection(value) {} };
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG{false};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG{false};
struct WelfordUpdateParam { uint32_t rnLength, abLength, abComputeLength; float nRec; };
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = {}; bool isDescend = false, hasSrcIndex = false, hasDstIndex = false; };
inline constexpr SortConfig DEFAULT_SORT_CONFIG;
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig { TopKAlgo algo = TopKAlgo::MERGE_SORT; TopKOrder order = {}; bool sorted = true; };
inline constexpr TopKConfig defaultTopKConfig;
struct TopKInfo { int32_t outter = 1, inner, n; };

constexpr uint16_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];
struct PhiloxRandomParams { uint32_t stride, row, column; };
struct DropOutShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };
struct SelectWithBytesMaskShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };

struct BroadcastTiling {
    uint32_t oriRank, rank, dstSize, srcSize, loopNum = 0;
    uint32_t oriSrcShape[9], oriDstShape[9], dstShape[9], dstStride[9], srcStride[10];
};
struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
    ASCDBG_FIELDS(PadParams, leftPad, rightPad, padValue)
};
struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
    ASCDBG_FIELDS(UnPadParams, leftPad, rightPad)
};
struct TransDataConfig { DataFormat srcFormat, dstFormat; };
template <class T, class U>
struct TransDataParams { T srcLayout; U dstLayout; };

struct AscendQuantConfig {
    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;
    bool hasOffset = false;
    int32_t kDim = 1;
    RoundMode roundMode = RoundMode::CAST_RINT;
    ASCDBG_CONSTRUCTOR(AscendQuantConfig, calcCount, offsetCount, scaleCount, workLocalSize)
    ASCDBG_CONSTRUCTOR(AscendQuantConfig, calcCount, offsetCount, scaleCount, workLocalSize, hasOffset, kDim, roundMode)
    constexpr AscendQuantConfig(bool hasOffset, int32_t kDim = 1, RoundMode mode = RoundMode::CAST_RINT)
        : hasOffset(hasOffset), kDim(kDim), roundMode(mode) {}
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{false};
struct AscendDeQuantConfig { bool hasOffset; int32_t kDim = 1; };
struct AscendAntiQuantConfig { bool hasOffset, isTranspose; int32_t kDim = 1; };
enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct DequantParams { uint32_t m, n, calCount; };
struct AntiQuantShapeInfo { uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0; };

#define ASCDBG_BY_GROUPS(Name, ...)                                                                        \
    enum class Name##Policy : int32_t { __VA_ARGS__, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP }; \
    struct Name##Param { uint32_t m, n, calCount, groupSize = 0; };                                        \
    inline constexpr Name##Config any##Name##Config_{false};
ASCDBG_BY_GROUPS(AscendQuant, PER_TENSOR, PER_CHANNEL, PER_TOKEN)
ASCDBG_BY_GROUPS(AscendAntiQuant, PER_TENSOR, PER_CHANNEL, PER_TOKEN)
ASCDBG_BY_GROUPS(AscendDeQuant, PER_TOKEN)

#define ASCDBG_BY_POLICY(Name, ...)                                                                        \
    enum class Name##Policy : int32_t { PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP };                   \
    struct Name##Config { Name##Policy policy; bool hasOffset = false; __VA_ARGS__ int32_t kDim = 1; };    \
    struct Name##Params { uint32_t m, n, groupSize = 0; };                                                 \
    inline constexpr Name##Config any##Name##Config_{};
ASCDBG_BY_POLICY(Quantize, RoundMode roundMode = RoundMode::CAST_RINT;)
ASCDBG_BY_POLICY(Dequantize)
ASCDBG_BY_POLICY(AntiQuantize)

}  // namespace AscendC

namespace AscendC {
// The library's own constants, which kernels use too.
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8, BRCB_BROADCAST_NUMBER = 8;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
}  // namespace AscendC
