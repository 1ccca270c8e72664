// The modes and traits of register calls, apart from the enumerations that the emulator declares.
#pragma once
#include "ascdbg/vector.h"

// The C API's mask patterns, numbered as MaskPattern.
enum AscdbgPattern {
    PAT_ALL, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128, PAT_M3, PAT_M4,
    PAT_H, PAT_Q, PAT_ALLF = 15,
};

enum AscdbgPost { POST_UPDATE = 1 };

namespace AscendC {

enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };

namespace Reg {

using ReduceType = AscendC::ReduceType;
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = 1 };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class PairReduce { SUM };

template <class Element>
struct TypeGet { using T = ascdbg::Vector<Element>; };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait;

#define ASCDBG_SPECIFIC_MODE(Name, ...) \
    struct Name##SpecificMode { MaskMergeMode mrgMode = MaskMergeMode::ZEROING; __VA_ARGS__ Name##Algo algo = Name##Algo::INTRINSIC; };
ASCDBG_SPECIFIC_MODE(Exp)
ASCDBG_SPECIFIC_MODE(Ln)
ASCDBG_SPECIFIC_MODE(Log)
ASCDBG_SPECIFIC_MODE(Log2)
ASCDBG_SPECIFIC_MODE(Log10)
ASCDBG_SPECIFIC_MODE(Div, bool precisionMode = false;)
ASCDBG_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)

}  // namespace Reg
}  // namespace AscendC

// Calls such as Div take a MaskMergeMode, or the address of their own kind of mode.
namespace ascdbg {

constexpr auto merging_of(AscendC::Reg::MaskMergeMode mode) { return mode; }
template <class Mode>
constexpr auto merging_of(const Mode* mode) { return mode->mrgMode; }

constexpr bool flushes_with(AscendC::Reg::MaskMergeMode) { return true; }
template <class Mode>
constexpr bool flushes_with(const Mode* mode) { return mode->algo != decltype(mode->algo)::PRECISION_1ULP_FTZ_FALSE; }
constexpr bool flushes_with(const AscendC::Reg::DivSpecificMode* mode)
{
    using Algo = AscendC::DivAlgo;
    return mode->algo != Algo::PRECISION_0ULP_FTZ_FALSE && mode->algo != Algo::PRECISION_1ULP_FTZ_FALSE;
}
constexpr bool flushes_with(const AscendC::Reg::SqrtSpecificMode* mode)
{
    using Algo = AscendC::SqrtAlgo;
    return !mode->precisionMode && (mode->algo == Algo::INTRINSIC || mode->algo == Algo::PRECISION_1ULP_FTZ_TRUE);
}

}  // namespace ascdbg
