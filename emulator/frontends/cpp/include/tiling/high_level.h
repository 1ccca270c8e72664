// The host's side of the high-level library: temporary sizes, which library/advanced/sizes.py
// knows, and tilings. A tiling gets the shape's fields; those that only steer passes stay 0.
#pragma once
#include <string>

#include "kernel_operator.h"
#include "register/tilingdata_base.h"
#include "securec.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/shapes.h"

#define ASCDBG_HOST_FIELDS(Type, ...) ASCDBG_EACH(TILING_DATA_FIELD_DEF, Type, __VA_ARGS__)
#define ASCDBG_HOST_TILING(Name, ...) BEGIN_TILING_DATA_DEF(Name) __VA_ARGS__ END_TILING_DATA_DEF
namespace optiling { ASCDBG_TILINGS(ASCDBG_HOST_TILING, ASCDBG_HOST_FIELDS) }

namespace ascdbg {

inline uint64_t TemporaryBytes(const char* question)
{
    uint64_t result_{};
    ::ascdbg_forward(&result_, sizeof result_, question, __builtin_strlen(question));
    return result_;
}

struct Need {
    uint32_t least, most;

    template <class... Numbers>
    Need(std::string rule, Numbers... numbers)
    {
        ((rule += " " + std::to_string(int64_t(numbers))), ...);
        uint64_t both = TemporaryBytes(rule.c_str());
        least = uint32_t(both), most = both >> 32;
    }
    bool into(uint32_t& maxValue, uint32_t& minValue) const { return maxValue = most, minValue = least, true; }
};

inline uint32_t columns_of(const ge::Shape& shape) { return shape.GetDim(shape.GetDimNum() - 1); }
inline uint32_t rows_of(const ge::Shape& shape) { return columns_of(shape) ? shape.GetShapeSize() / columns_of(shape) : 0; }
inline uint32_t in_blocks(uint32_t count, uint32_t size) { return size ? (count * size + 31) / 32 * 32 / size : 0; }

// The host's class of a tiling and the kernel's struct have the same bytes.
template <class Tiling, class Plain>
bool fill(Tiling& tiling, const Plain& plain)
{
    static_assert(sizeof tiling / 8 == (sizeof plain + 7) / 8 || sizeof tiling == sizeof plain, "this is another call's tiling");
    return __builtin_memcpy((void*)&tiling, &plain, sizeof plain), true;
}

template <class Tiling>
void plan_softmax(Tiling& tiling, const ge::Shape& shape, uint32_t size, uint32_t room, Need need)
{
    uint32_t m = rows_of(shape), row = m ? need.most / m : 0, split = rows_per_pass(m, row ? room / row : 0);
    fill(tiling, softmax_tiling(m, columns_of(shape), size ? 32 / size : 0, split));
}

template <class Plain>
Plain norm_tiling(const ge::Shape& shape, uint32_t original)
{
    Plain plain;
    plain.bLength = shape.GetDim(0), plain.sLength = shape.GetDim(1), plain.hLength = shape.GetDim(2);
    plain.originalHLength = original;
    return plain;
}

template <class Tiling>
bool plan_layer_norm(Tiling& tiling, const ge::Shape& shape, uint32_t original)
{
    auto plain = norm_tiling<LayerNormTiling>(shape, original);
    plain.meanVarSize = plain.bLength * plain.sLength, plain.inputXSize = plain.meanVarSize * plain.hLength;
    plain.lastDimValueBack = 1.0f / original;
    return fill(tiling, plain);
}

}  // namespace ascdbg

namespace AscendC {

#define ASCDBG_SHAPE const TensorShape& shape
#define ASCDBG_PLATFORM const platform_ascendc::PlatformAscendC&
#define ASCDBG_LIMITS uint32_t& maxValue, uint32_t& minValue
#define ASCDBG_ANSWER(...) { return ascdbg::Need(__VA_ARGS__).into(maxValue, minValue); }
#define ASCDBG_ROWS ascdbg::rows_of(shape), ascdbg::columns_of(shape)
#define ASCDBG_BS_H shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2)
#define ASCDBG_UNPACK(...) __VA_ARGS__
// The pair of functions that give the minimum and the maximum alone.
#define ASCDBG_EITHER_LIMIT(Name, parameters, ...)                                                       \
    inline uint32_t Get##Name##MinTmpSize parameters { return ascdbg::Need(__VA_ARGS__).least; }         \
    inline uint32_t Get##Name##MaxTmpSize parameters { return ascdbg::Need(__VA_ARGS__).most; }
#define ASCDBG_ALL_LIMITS(Name, parameters, ...)                                                         \
    ASCDBG_EITHER_LIMIT(Name, parameters, __VA_ARGS__)                                                   \
    inline bool Get##Name##MaxMinTmpSize(ASCDBG_UNPACK parameters, ASCDBG_LIMITS) ASCDBG_ANSWER(__VA_ARGS__)

// Some of the vendor's take the platform or a configuration first.
#define ASCDBG_ELEMENTWISE(Name, function)                                                               \
    inline bool Get##Name##MaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, ASCDBG_LIMITS)        \
        ASCDBG_ANSWER("elementwise " #function, shape.GetShapeSize(), size, reuses)                      \
    inline void Get##Name##TmpBufferFactorSize(uint32_t size, uint32_t& copies, uint32_t& extra)         \
    { copies = ascdbg::Need("factor " #function, size).least, extra = 0; }                               \
    template <class First> bool Get##Name##MaxMinTmpSize(const First&, ASCDBG_SHAPE, uint32_t size, bool reuses, ASCDBG_LIMITS) \
    { return Get##Name##MaxMinTmpSize(shape, size, reuses, maxValue, minValue); }                        \
    template <class First> void Get##Name##TmpBufferFactorSize(const First&, uint32_t size, uint32_t& copies, uint32_t& extra) \
    { Get##Name##TmpBufferFactorSize(size, copies, extra); }
#define ASCDBG_BY_NAME(unused, Name) ASCDBG_ELEMENTWISE(Name, Name)
ASCDBG_EACH(ASCDBG_BY_NAME, , Acos, Acosh, Asin, Asinh, Atan, Atanh, Axpy, Ceil, Cos, Cosh, Digamma, Erf, Erfc, Exp,
            Floor, Fmod, Frac, GeGLU, Hypot, Lgamma, Log, Log2, Log10, ReGlu, Round, Sigmoid, Sign, Sin, Sinh, Tan)
ASCDBG_EACH(ASCDBG_BY_NAME, , Tanh, Trunc, Xor, SwiGLU, BitwiseAnd, BitwiseNot, BitwiseOr, BitwiseXor, Fma, IsInf, IsNan,
            LogicalAnd, LogicalAnds, LogicalNot, LogicalOr, LogicalOrs, LogicalXor, Rint, Where)
ASCDBG_ELEMENTWISE(Clamp, minimum) ASCDBG_ELEMENTWISE(SinCos, sin_cos)
inline bool GetSwiGLUMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, ASCDBG_LIMITS, bool = false)
    ASCDBG_ANSWER("elementwise swiglu", shape.GetShapeSize(), size)
ASCDBG_ALL_LIMITS(Gelu, (ASCDBG_SHAPE, uint32_t size), "elementwise gelu", shape.GetShapeSize(), size)
ASCDBG_ALL_LIMITS(DropOut, (ASCDBG_SHAPE, uint32_t size, bool), "elementwise drop_out", shape.GetShapeSize(), size)
inline void GetArangeMaxMinTmpSize(ASCDBG_LIMITS) { maxValue = minValue = 0; }
inline void GetArithProgressionMaxMinTmpSize(ASCDBG_LIMITS) { maxValue = minValue = 0; }
inline void GetSiluTmpSize(const TensorShape&, uint32_t, bool, ASCDBG_LIMITS) { maxValue = minValue = 0; }
inline void GetSwishTmpSize(const TensorShape&, uint32_t, bool, ASCDBG_LIMITS) { maxValue = minValue = 0; }
inline bool GetPowerMaxMinTmpSize(ASCDBG_SHAPE, const TensorShape& exponent, bool isInt, uint32_t size, bool, ASCDBG_LIMITS)
{
    int64_t bases = shape.GetShapeSize(), exponents = exponent.GetShapeSize();
    ASCDBG_ANSWER("power", bases > 1 ? bases : exponents, size, isInt, bases == 1 || exponents == 1)
}

#define ASCDBG_SELECT(Name)                                                                              \
    ASCDBG_ALL_LIMITS(Name, (ASCDBG_SHAPE, const TensorShape& other, uint32_t, const TensorShape& mask,  \
                             uint32_t maskSize, bool reuses), "select",                                  \
        (shape.GetShapeSize() > 1 ? shape : other).GetShapeSize(), mask.GetShapeSize(), maskSize, reuses)
ASCDBG_SELECT(Select) ASCDBG_SELECT(SelectWithBytesMask)
inline bool GetBroadCastMaxMinTmpSize(ASCDBG_PLATFORM, const TensorShape& src, ASCDBG_SHAPE, uint32_t size, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("broadcast", size, ASCDBG_ROWS, src.GetShapeSize(), src.GetDim(1) == 1)

#define ASCDBG_REDUCTION(unused, Name)                                                                   \
    inline bool GetReduce##Name##MaxMinTmpSize(ASCDBG_SHAPE, TensorDataType type, ReducePattern pattern, bool, \
                                               bool reuses, ASCDBG_LIMITS)                               \
        ASCDBG_ANSWER("reduction " #Name, ASCDBG_ROWS, ge::GetSizeByDataType(type), pattern == ReducePattern::RA, reuses)
ASCDBG_EACH(ASCDBG_REDUCTION, , Sum, Mean, Max, Min, Prod, Any, All)
inline bool GetSumMaxMinTmpSize(uint32_t n, uint32_t size, bool, ASCDBG_LIMITS) ASCDBG_ANSWER("row_sum", n, size)
inline bool GetMeanMaxMinTmpSize(uint32_t n, uint32_t size, uint32_t sumSize, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("row_mean", n, size, sumSize)
inline bool GetReduceXorSumMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, ASCDBG_LIMITS)
    ASCDBG_ANSWER("xor_sum", shape.GetShapeSize(), size, reuses)
inline bool GetCumSumMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool isLastAxis, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("running_sum", ASCDBG_ROWS, size, isLastAxis)

inline uint32_t GetConcatTmpSize(ASCDBG_PLATFORM, uint32_t count, uint32_t size) { return ASCDBG_ARCH == 2002 ? 8 * count * size : 0; }
inline uint32_t GetSortTmpSize(ASCDBG_PLATFORM, uint32_t count, uint32_t size) { return 8 * count * (ASCDBG_ARCH == 2002 ? size : 1); }
inline bool GetSortMaxMinTmpSize(ASCDBG_SHAPE, TensorDataType values, TensorDataType indices, bool reuses,
                                 const SortConfig& config, ASCDBG_LIMITS)
    ASCDBG_ANSWER("sort", shape.GetShapeSize(), ge::GetSizeByDataType(values),
                  config.hasDstIndex ? ge::GetSizeByDataType(indices) : 0, config.hasDstIndex && !config.hasSrcIndex,
                  reuses, config.type == SortType::MERGE_SORT)
inline bool GetTopKMaxMinTmpSize(ASCDBG_PLATFORM, int32_t inner, int32_t outter, bool, bool isInitIndex, TopKMode mode,
                                 bool isLargest, uint32_t, ASCDBG_LIMITS)
    ASCDBG_ANSWER("top", outter, inner, isInitIndex, mode == TopKMode::TOPK_NSMALL, isLargest)
inline bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outter, int32_t k, bool, bool isInitIndex, TopKMode mode, bool,
                                 TensorDataType type, const TopKConfig&, ASCDBG_LIMITS)
    ASCDBG_ANSWER("top_by_radix", inner, ge::GetSizeByDataType(type), k,
                  isInitIndex ? 0 : inner * (mode == TopKMode::TOPK_NSMALL ? outter : 1))
template <class Tiling>
bool TopKTilingFunc(ASCDBG_PLATFORM, int32_t inner, int32_t outter, int32_t k, uint32_t size, bool, TopKMode, bool, Tiling& tiling)
{
    TopkTiling plain;
    plain.allDataSize = inner * outter, plain.kAlignFourBytes = ascdbg::in_blocks(k, 4), plain.kAlignTwoBytes = ascdbg::in_blocks(k, 2);
    return size && ascdbg::fill(tiling, plain);
}

#define ASCDBG_SOFTMAX(Name)                                                                             \
    ASCDBG_EITHER_LIMIT(Name, (ASCDBG_SHAPE, uint32_t size, bool), "softmax", ASCDBG_ROWS, size)         \
    template <class Tiling> void Name##TilingFunc(ASCDBG_SHAPE, uint32_t size, uint32_t room, Tiling& tiling) \
    { ascdbg::plan_softmax(tiling, shape, size, room, {"softmax", ASCDBG_ROWS, size}); }
#define ASCDBG_SOFTMAX_WITH_OPTION(Name, rule)                                                           \
    ASCDBG_EITHER_LIMIT(Name, (ASCDBG_SHAPE, uint32_t size, bool option, bool), rule, ASCDBG_ROWS, size, option) \
    template <class Tiling> void Name##TilingFunc(ASCDBG_SHAPE, uint32_t size, uint32_t room, Tiling& tiling, bool option = false) \
    { ascdbg::plan_softmax(tiling, shape, size, room, {rule, ASCDBG_ROWS, size, option}); }
ASCDBG_SOFTMAX(SoftMax) ASCDBG_SOFTMAX(LogSoftMax)
ASCDBG_SOFTMAX_WITH_OPTION(SoftMaxFlash, "flash") ASCDBG_SOFTMAX_WITH_OPTION(SoftMaxGrad, "softmax_grad")
ASCDBG_EITHER_LIMIT(SoftMaxFlashV2, (ASCDBG_SHAPE, uint32_t size, uint32_t sumSize, bool updates, bool basic = false, bool = false),
                    "flash_v2", ASCDBG_ROWS, size, sumSize, updates, basic)
template <class Tiling>
void SoftMaxFlashV2TilingFunc(ASCDBG_SHAPE, uint32_t size, uint32_t sumSize, uint32_t room, Tiling& tiling, bool updates,
                              bool basic = false, bool = false)
{
    ascdbg::plan_softmax(tiling, shape, sumSize, room, {"flash_v2", ASCDBG_ROWS, size, sumSize, updates, basic});
}
inline bool GetSoftMaxFlashV3MaxMinTmpSize(ASCDBG_SHAPE, uint32_t, uint32_t, ASCDBG_LIMITS, bool updates, bool = false)
    ASCDBG_ANSWER("flash_v3", ASCDBG_ROWS, updates)
template <class Tiling>
void SoftMaxFlashV3TilingFunc(ASCDBG_SHAPE, uint32_t, uint32_t sumSize, uint32_t room, Tiling& tiling, bool updates, bool = false)
{
    ascdbg::plan_softmax(tiling, shape, sumSize, room, {"flash_v3", ASCDBG_ROWS, updates});
}
template <class Tiling>
bool IsBasicBlockInSoftMax(const Tiling& tiling, uint32_t size = 2)
{
    auto plain = __builtin_bit_cast(SoftMaxTiling, tiling);
    return !plain.tailM && plain.srcK * size >= 256 && plain.srcK < 2048 && plain.srcK % 64 == 0;
}

inline bool GetRmsNormMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, ASCDBG_LIMITS, bool = false)
    ASCDBG_ANSWER("rms_norm", ASCDBG_BS_H, size)
template <class Tiling>
bool GetRmsNormTilingInfo(ASCDBG_SHAPE, const TensorShape& original, uint32_t room, uint32_t size, Tiling& tiling, bool = false)
{
    auto plain = ascdbg::norm_tiling<RmsNormTiling>(shape, original.GetDim(2));
    plain.reciprocalOfHLength = 1.0f / plain.originalHLength;
    return room >= ascdbg::Need("rms_norm", ASCDBG_BS_H, size).least && ascdbg::fill(tiling, plain);
}
inline bool GetLayerNormMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, ASCDBG_LIMITS)
    ASCDBG_ANSWER("layer_norm", ASCDBG_BS_H, size, reuses)
inline bool GetLayerNormMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool, bool, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("layer_norm_rstd", ASCDBG_ROWS, size)
template <class Tiling>
void GetLayerNormNDTilingInfo(ASCDBG_SHAPE, uint32_t, uint32_t, bool, Tiling& tiling) { ascdbg::plan_layer_norm(tiling, shape, shape.GetDim(3)); }
template <class Tiling>
void GetLayerNormNDTillingInfo(ASCDBG_SHAPE, uint32_t, uint32_t, bool, Tiling& tiling) { ascdbg::plan_layer_norm(tiling, shape, shape.GetDim(3)); }
template <class Tiling>
void GetLayerNormNDTilingInfo(ASCDBG_SHAPE, uint32_t, uint32_t, bool, bool, Tiling& tiling)
{
    ascdbg::fill(tiling, LayerNormSeparateTiling{ASCDBG_ROWS});
}
inline bool GetDeepNormMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("layer_norm", ASCDBG_BS_H, size, reuses)
template <class Tiling>
bool GetDeepNormTilingInfo(ASCDBG_SHAPE, const TensorShape& original, uint32_t room, uint32_t size, bool reuses, bool, Tiling& tiling)
{
    return room >= ascdbg::Need("layer_norm", ASCDBG_BS_H, size, reuses).least && ascdbg::plan_layer_norm(tiling, shape, original.GetDim(2));
}
inline bool GetBatchNormMaxMinTmpSize(ASCDBG_SHAPE, const TensorShape& original, uint32_t size, bool, ASCDBG_LIMITS, bool basic = false)
    ASCDBG_ANSWER("batch_norm", original.GetDim(0), shape.GetDim(1) * shape.GetDim(2), size, basic)
template <class Tiling>
bool GetBatchNormNDTilingInfo(ASCDBG_SHAPE, const TensorShape& original, uint32_t room, uint32_t size, bool, Tiling& tiling, bool basic = false)
{
    BatchNormTiling plain{uint32_t(original.GetDim(0)), uint32_t(shape.GetDim(1) * shape.GetDim(2))};
    plain.firstDimValueBack = 1.0f / plain.originalBLength;
    return room >= ascdbg::Need("batch_norm", plain.originalBLength, plain.meanVarSize, size, basic).least && ascdbg::fill(tiling, plain);
}
inline bool GetGroupNormMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, uint32_t groups, ASCDBG_LIMITS)
    ASCDBG_ANSWER("layer_norm", shape.GetDim(0) * groups,
                  groups ? shape.GetDim(1) / groups * ascdbg::in_blocks(shape.GetDim(2) * shape.GetDim(3), size) : 0, size, reuses)
template <class Tiling>
void GetGroupNormNDTilingInfo(ASCDBG_SHAPE, uint32_t, uint32_t size, bool, uint32_t groups, Tiling& tiling)
{
    uint32_t n = shape.GetDim(0), c = shape.GetDim(1), hw = shape.GetDim(2) * shape.GetDim(3);
    uint32_t d = groups ? c / groups : 0, pitch = ascdbg::in_blocks(hw, size);
    GroupNormTiling plain{n, c, hw, groups, d, pitch, d * pitch, n * c * pitch, n * groups};
    plain.factor = 1.0f / (d * hw);
    ascdbg::fill(tiling, plain);
}
#define ASCDBG_GRADIENT(Name, ...)                                                                       \
    inline bool Get##Name##MaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, bool reuses, ASCDBG_LIMITS) ASCDBG_ANSWER(__VA_ARGS__) \
    template <class Tiling> void Get##Name##NDTilingInfo(ASCDBG_SHAPE, uint32_t, uint32_t, bool, Tiling& tiling) \
    { ascdbg::fill(tiling, ascdbg::norm_tiling<Name##Tiling>(shape, shape.GetDim(3))); }
ASCDBG_GRADIENT(LayerNormGrad, "layer_norm_grad", ASCDBG_BS_H, size, reuses)
ASCDBG_GRADIENT(LayerNormGradBeta, "layer_norm_grad_beta", ASCDBG_BS_H, size)
inline bool GetNormalizeMaxMinTmpSize(ASCDBG_SHAPE, uint32_t gammaSize, uint32_t size, bool, bool, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("normalise", shape.GetDim(0), ascdbg::in_blocks(shape.GetDim(1), size), gammaSize)
inline bool GetWelfordUpdateMaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, uint32_t, bool reuses, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("welford_update", shape.GetShapeSize(), size, reuses)
inline bool GetWelfordFinalizeMaxMinTmpSize(ASCDBG_SHAPE, uint32_t, bool, ASCDBG_LIMITS)
    ASCDBG_ANSWER("welford_finalize", ascdbg::columns_of(shape))

#define ASCDBG_QUANTISING(Name, Inverse)                                                                 \
    inline bool Get##Name##MaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, ASCDBG_LIMITS)                     \
        ASCDBG_ANSWER("elementwise quantise", shape.GetShapeSize(), size)                                \
    inline void Get##Name##TmpBufferFactorSize(uint32_t& copies, uint32_t& extra) { copies = 2, extra = 0; } \
    inline bool Get##Inverse##MaxMinTmpSize(ASCDBG_SHAPE, uint32_t, ASCDBG_LIMITS) ASCDBG_ANSWER("dequant", ASCDBG_ROWS)
ASCDBG_QUANTISING(AscendQuant, AscendDequant) ASCDBG_QUANTISING(Quantize, Dequantize)
ASCDBG_ALL_LIMITS(AscendAntiQuant, (ASCDBG_SHAPE, const TensorShape& scale, bool transposed, TensorDataType, TensorDataType result),
                  "anti_quant", shape.GetShapeSize(), shape.GetDim(0), scale.GetShapeSize(), transposed, result == 1)
inline void GetAntiQuantizeMaxMinTmpSize(const TensorShape&, const TensorShape&, bool, TensorDataType, TensorDataType, ASCDBG_LIMITS)
{
    maxValue = minValue = 0;
}

inline bool GetPadMaxMinTmpSize(ASCDBG_SHAPE, uint32_t, ASCDBG_LIMITS) ASCDBG_ANSWER("pad", shape.GetShapeSize())
inline bool GetUnPadMaxMinTmpSize(ASCDBG_PLATFORM, ASCDBG_SHAPE, uint32_t, ASCDBG_LIMITS) ASCDBG_ANSWER("unpad", shape.GetShapeSize())
template <class Tiling>
void PadTilingFunc(ASCDBG_SHAPE, const TensorShape& original, uint32_t, uint32_t, Tiling& tiling)
{
    ascdbg::fill(tiling, PadTiling{ASCDBG_ROWS, ascdbg::columns_of(original)});
}
template <class Tiling>
void UnPadTilingFunc(ASCDBG_SHAPE, uint32_t, uint32_t, Tiling& tiling) { ascdbg::fill(tiling, UnPadTiling{ASCDBG_ROWS}); }

inline ConfusionTransposeTiling TransposeTiling_(ASCDBG_SHAPE, uint32_t size, uint32_t kind)
{
    uint32_t block = size ? 32 / size : 0, a = shape.GetDim(0), b = shape.GetDim(1), c = shape.GetDim(2), d = shape.GetDim(3);
    if (kind <= 2) return {block, a, b, (d + 15) / 16 * 16, (c + 15) / 16 * 16};
    if (kind <= 7) {
        ConfusionTransposeTiling plain{block, a, b, d};
        (kind == 3 ? plain.param7 : plain.param6) = (c + 15) / 16;
        return plain;
    }
    return shape.GetDimNum() == 2 ? ConfusionTransposeTiling{1, a, b} : ConfusionTransposeTiling{a, b, c};
}
#define ASCDBG_TRANSPOSE(Name)                                                                           \
    inline bool Get##Name##MaxMinTmpSize(ASCDBG_SHAPE, uint32_t size, uint32_t kind, ASCDBG_LIMITS)      \
        ASCDBG_ANSWER("transpose", kind, shape.GetDim(2), size)                                          \
    template <class Tiling> void Get##Name##TilingInfo(ASCDBG_SHAPE, uint32_t, uint32_t size, uint32_t kind, Tiling& tiling) \
    { ascdbg::fill(tiling, TransposeTiling_(shape, size, kind)); }
ASCDBG_TRANSPOSE(Transpose) ASCDBG_TRANSPOSE(ConfusionTranspose)
inline bool GetTransDataMaxMinTmpSize(ASCDBG_PLATFORM, const TensorShape& src, const TensorShape& dst, TensorDataType,
                                      const TransDataConfig& config, ASCDBG_LIMITS)
{
    bool back = config.dstFormat == DataFormat::NCDHW;
    ASCDBG_SHAPE = back ? dst : src;
    ASCDBG_ANSWER("trans_data", shape.GetDim(0), shape.GetDim(1), shape.GetDim(2), shape.GetDim(3) * shape.GetDim(4),
                  (back ? config.srcFormat : config.dstFormat) == DataFormat::FRACTAL_Z_3D, back)
}

}  // namespace AscendC
