// What describes a Matmul at compile time. Programs fill these structs by position.
#pragma once
#include "kernel_operator.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8, ITERATE_MODE_DEFAULT = 255,
};
enum class DecompressionMode {
    DECOMP_NONE, DECOMP_2bitTo8bit, DECOMP_3bitTo8bit, DECOMP_4bitTo8bit, DECOMP_16bitTo64bit, DECOMP_1bitTo8bit,
    DECOMP_1bitTo4bit, DECOMP_2bitTo4bit, DECOMP_3bitTo4bit,
};
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
constexpr uint32_t SHARED_CO1_BUFFER_SIZE = 1 << 16;

struct MatmulConfig {
    bool doNorm, doBasicBlock, doMultiDataLoad;
    uint32_t basicM, basicN, basicK;
    bool intrinsicsCheck, isNBatch, enVecND2NZ, doSpecialBasicBlock;
    uint32_t doMTE2Preload, singleCoreM, singleCoreN, singleCoreK, stepM, stepN, baseMN, singleCoreMN;
    bool enUnitFlag = true, isPerTensor, hasAntiQuantOffset, doIBShareNorm, doSpecialMDL, enableInit = true;
    BatchMode batchMode;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true, enableSetTail = true,
         enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse, enableL1CacheUB, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType;
    bool enableDoubleCache, isBiasBatch = true, enableStaticPadZeros{}, isPartialOutput{}, enableMixDualMaster{},
         isA2B2Shared{}, isEnableChannelSplit{}, enableKdimReorderLoad{}, isCO1Shared{};
    uint32_t sharedCO1BufferSize = SHARED_CO1_BUFFER_SIZE;
    BatchOutMode bmmOutMode{};
    bool enableL1BankConflictOptimise{}, enableRelu{};
    DecompressionMode decompMode{};
};

struct MatmulShapeParams { uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK; };
struct MatmulQuantParams { bool isPerTensor, hasAntiQuantOffset; };
struct MatmulBatchParams { bool isNBatch; BatchMode batchMode; bool isBiasBatch = true; BatchOutMode bmmOutMode{}; };
struct MatmulBiasParams { bool enableSetBias = true; };
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput{}, isA2B2Shared{}, isEnableChannelSplit{},
         enableKdimReorderLoad{}, enableL1BankConflictOptimise{}, enableRelu{};
    DecompressionMode decompMode{};
};

namespace ascdbg {

constexpr void take(MatmulConfig& to, const MatmulShapeParams& from)
{
    setter(to.singleCoreM, to.singleCoreN, to.singleCoreK)(from.singleCoreM, from.singleCoreN, from.singleCoreK);
    setter(to.basicM, to.basicN, to.basicK)(from.basicM, from.basicN, from.basicK);
}
constexpr void take(MatmulConfig& to, const MatmulQuantParams& from)
{
    setter(to.isPerTensor, to.hasAntiQuantOffset)(from.isPerTensor, from.hasAntiQuantOffset);
}
constexpr void take(MatmulConfig& to, const MatmulBatchParams& from)
{
    setter(to.isNBatch, to.batchMode, to.isBiasBatch, to.bmmOutMode)(from.isNBatch, from.batchMode, from.isBiasBatch, from.bmmOutMode);
}
constexpr void take(MatmulConfig& to, const MatmulBiasParams& from) { to.enableSetBias = from.enableSetBias; }
constexpr void take(MatmulConfig& to, const MatmulFuncParams& from)
{
#define ASCDBG_FIELDS_OF(x)                                                                                      \
    x.intrinsicsCheck, x.enVecND2NZ, x.enableDoubleCache, x.enableL1CacheUB, x.doMTE2Preload, x.iterateOrder,    \
    x.scheduleType, x.enableReuse, x.enableUBReuse, x.isPartialOutput, x.isA2B2Shared, x.isEnableChannelSplit,   \
    x.enableKdimReorderLoad, x.enableL1BankConflictOptimise, x.enableRelu, x.decompMode
    setter(ASCDBG_FIELDS_OF(to))(ASCDBG_FIELDS_OF(from));
#undef ASCDBG_FIELDS_OF
}

// What every maker of a configuration is given. `kind` is the flag of its template.
constexpr MatmulConfig config_with(bool MatmulConfig::*kind, bool checks, bool loops, bool converts, BatchMode mode, bool unit_flag)
{
    MatmulConfig made{};
    made.*kind = made.enableUBReuse = true;
    setter(made.intrinsicsCheck, made.isNBatch, made.enVecND2NZ, made.batchMode, made.enUnitFlag)(checks, loops, converts, mode, unit_flag);
    return made;
}

}  // namespace ascdbg

constexpr MatmulConfig GetNormalConfig(bool checks = false, bool loops = false, bool converts = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool reuses = true, IterateOrder order = IterateOrder::UNDEF,
    ScheduleType schedule = {}, bool unit_flag = true, bool dual_master = false, BatchOutMode out = {})
{
    auto made = ascdbg::config_with(&MatmulConfig::doNorm, checks, loops, converts, mode, unit_flag);
    ascdbg::setter(made.enableReuse, made.iterateOrder, made.scheduleType, made.enableMixDualMaster, made.bmmOutMode)(
        reuses, order, schedule, dual_master, out);
    return made;
}

constexpr MatmulConfig GetMDLConfig(bool checks = false, bool loops = false, uint32_t preload = 0, bool converts = false,
    bool per_tensor = false, bool has_offset = false, bool unit_flag = false, bool reuses = true, bool reuses_ub = true,
    bool caches_ub = false, bool dual_master = false, bool reorders = false, bool avoids_conflicts = false)
{
    auto made = ascdbg::config_with(&MatmulConfig::doMultiDataLoad, checks, loops, converts, BatchMode::NONE, unit_flag);
    ascdbg::setter(made.doMTE2Preload, made.isPerTensor, made.hasAntiQuantOffset, made.enableReuse, made.enableUBReuse,
                   made.enableL1CacheUB, made.enableMixDualMaster, made.enableKdimReorderLoad, made.enableL1BankConflictOptimise)(
        preload, per_tensor, has_offset, reuses, reuses_ub, caches_ub, dual_master, reorders, avoids_conflicts);
    return made;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool checks = false, bool loops = false, uint32_t preload = 0,
    bool converts = false, bool per_tensor = false, bool has_offset = false)
{
    auto made = GetMDLConfig(checks, loops, preload, converts, per_tensor, has_offset);
    made.doMultiDataLoad = false, made.doSpecialMDL = true;
    return made;
}

constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool checks = false, bool loops = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1)
{
    auto made = ascdbg::config_with(&MatmulConfig::doBasicBlock, checks, loops, false, mode, false);
    made.basicM = m, made.basicN = n, made.basicK = k;
    return made;
}

constexpr MatmulConfig GetIBShareNormConfig(bool checks = false, bool loops = false, bool converts = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool caches_twice = false, bool unit_flag = true)
{
    auto made = ascdbg::config_with(&MatmulConfig::doIBShareNorm, checks, loops, converts, mode, unit_flag);
    made.enableDoubleCache = caches_twice;
    return made;
}

constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig(), CFG_IBSHARE_NORM = GetIBShareNormConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <MatmulConfigMode mode, class... Params>
constexpr MatmulConfig GetMMConfig(Params&&... params)
{
    MatmulConfig starts[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig made = starts[static_cast<int>(mode)];
    (ascdbg::take(made, params), ...);
    return made;
}

// A field that is -1 comes from the tiling at run time.
struct MatmulApiStaticTiling {
#define ASCDBG_FIELD(name) int32_t name = -1;
    ASCDBG_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
    int32_t mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <class A, class B, class C, class Bias, class... Shapes>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = TOTAL_L1_SIZE)
{
    static_assert(!sizeof...(Shapes), "ascdbg does not support `GetMatmulApiTiling` with shapes as types");
    MatmulApiStaticTiling made;
    made.cfg = config;
    if (!config.basicM || !config.basicN || !config.basicK) return made;
    made.baseM = config.basicM, made.baseN = config.basicN, made.baseK = config.basicK;
    made.isBias = config.enableSetBias, made.dbL0A = made.dbL0B = 1;
    if (!config.singleCoreM || !config.singleCoreN || !config.singleCoreK) return made;
    made.M = made.singleCoreM = config.singleCoreM, made.N = made.singleCoreN = config.singleCoreN;
    made.Ka = made.Kb = made.singleCoreK = config.singleCoreK;
    made.stepM = made.stepN = made.stepKa = made.stepKb = made.depthA1 = made.depthB1 = made.dbL0C = 1;
    made.iterateOrder = config.iterateOrder == IterateOrder::ORDER_N;
    return made;
}

template <TPosition at, CubeFormat stored, class Element, bool may_transpose = false, LayoutMode batched = LayoutMode::NONE,
          bool shared = false, TPosition source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = at, srcPos = source;
    static constexpr CubeFormat format = stored;
    static constexpr LayoutMode layout = batched;
    static constexpr bool isTrans = may_transpose, ibShare = shared;
};

template <TPosition at, TPosition index_at, CubeFormat stored, class Element, bool may_transpose = false,
          LayoutMode batched = LayoutMode::NONE, bool shared = false>
struct SparseMatmulType : MatmulType<at, stored, Element, may_transpose, batched, shared> {
    static constexpr TPosition indexPosition = index_at;
};

template <TPosition at, TPosition scales_at, CubeFormat stored, class Element, bool may_transpose = false,
          TPosition source = TPosition::GM, CubeFormat scales_stored = stored, bool may_transpose_scales = may_transpose,
          TPosition scales_source = source>
struct MatmulTypeWithScale : MatmulType<at, stored, Element, may_transpose, LayoutMode::NONE, false, source> {
    static constexpr TPosition scalePosition = scales_at, srcScalePos = scales_source;
    static constexpr CubeFormat scaleFormat = scales_stored;
    static constexpr bool isScaleTrans = may_transpose_scales;
};

template <class Input> struct GetMmDstType {
    using Type = std::conditional_t<std::is_same_v<Input, int8_t> || std::is_same_v<Input, int4b_t>, int32_t, float>;
};
template <class Input> using GetDstType = GetMmDstType<Input>;

}  // namespace AscendC
