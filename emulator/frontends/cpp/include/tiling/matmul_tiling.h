// Matmul's tiling on the host. The classes note their setters' calls, and matmul_tiling.py, which
// Python programs use too, replays them.
#pragma once
#include <string>

#include "ascdbg/cube_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(TCubeTiling)
#define ASCDBG_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
ASCDBG_ALL_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
END_TILING_DATA_DEF
}  // namespace optiling

namespace ascdbg {
struct FoundTiling {
    int32_t status = -1, m_cores = 0, n_cores = 0;
#define ASCDBG_FIELD(name) int32_t name = -1;
    ASCDBG_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
};
inline void MatmulTiling(FoundTiling* found, const char* calls, size_t size) { ascdbg_forward(found, sizeof *found, calls, size); }
}  // namespace ascdbg

namespace matmul_tiling {

// An operator's files have `DT_FLOAT` and its like as macros, so rewrite.py spells them `Dt_FLOAT`.
#define ASCDBG_DATA_TYPES(DT)                                                                                           \
    DT##FLOAT = 0, DT##FLOAT16, DT##INT8, DT##INT32, DT##UINT8, DT##INT16 = 6, DT##UINT16, DT##UINT32, DT##INT64,       \
    DT##UINT64, DT##DOUBLE, DT##BOOL, DT##BF16 = 27, DT##UNDEFINED, DT##INT4, DT##UINT1, DT##INT2, DT##UINT2,           \
    DT##BFLOAT16, DT##HIFLOAT8, DT##FLOAT8_E4M3FN, DT##FLOAT8_E5M2, DT##FLOAT4_E2M1, DT##FLOAT8_E8M0, DT##FLOAT4_E1M2, \
    DT##MAX,
enum class DataType : int32_t {
#ifndef DT_FLOAT
    ASCDBG_DATA_TYPES(DT_)
#endif
    ASCDBG_DATA_TYPES(Dt_)
};
#undef ASCDBG_DATA_TYPES
enum class TPosition : int32_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX };
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct SysTilingTempBufSize { int32_t ubSize = 0, l1Size = 0, l0cSize = 0; };

struct MatmulConfigParams {
    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;

    MatmulConfigParams(int32_t type = 1, bool caches = false, ScheduleType schedule = {}, MatrixTraverse order = {}, bool converts = false)
        : mmConfigType(type), enableL1CacheUB(caches), scheduleType(schedule), traverse(order), enVecND2NZ(converts) {}
};

class MatmulApiTilingBase {
public:
    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition at, CubeFormat format, DataType type, bool = false) { return note("set_a_type", at, format, type); }
    int32_t SetBType(TPosition at, CubeFormat format, DataType type, bool = false) { return note("set_b_type", at, format, type); }
    int32_t SetCType(TPosition at, CubeFormat format, DataType type) { return note("set_c_type", at, format, type); }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return note("set_shape", m, n, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return note("set_org_shape", m, n, ka, kb); }
    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return note("set_a_layout", b, s, n, g, d); }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return note("set_b_layout", b, s, n, g, d); }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { return note("set_c_layout", b, s, n, g, d); }
    int32_t SetBatchInfoForNormal(int32_t a, int32_t b, int32_t m, int32_t n, int32_t k) { return note("set_batch_info_for_normal", a, b, m, n, k); }
    int32_t SetBatchNum(int32_t batch) { return note("set_batch_num", batch); }
    int32_t EnableBias(bool enabled = false) { return note("enable_bias", enabled); }
    int32_t SetBias(bool enabled = false) { return EnableBias(enabled); }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        found_.baseM = m, found_.baseN = n, found_.baseK = k;
        return note("set_fix_split", m, n, k);
    }
    int32_t SetSplitRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1, int32_t minK = -1)
    {
        return note("set_split_range", maxM, maxN, maxK, minM, minN, minK);
    }
    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t bt = -1) { return note("set_buffer_space", l1, l0c, ub, bt); }
    int32_t SetTraverse(MatrixTraverse order) { return note("set_traverse", order); }
    int32_t SetMadType(MatrixMadType type) { return note("set_mad_type", type); }

    // These cannot make a tiling invalid, and speed is not modelled.
    int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetScaleAType(TPosition, CubeFormat, bool = false) { return 0; }
    int32_t SetScaleBType(TPosition, CubeFormat, bool = true) { return 0; }
    int32_t SetDequantType(DequantType) { return 0; }
    int32_t SetSparse(bool = false) { return 0; }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }
    void SetMatmulConfigParams(int32_t = 1, bool = false, ScheduleType = {}, MatrixTraverse = {}, bool = false) {}
    void SetMatmulConfigParams(const MatmulConfigParams&) {}
    bool EnableL1BankConflictOptimise() { return false; }

    int32_t GetBaseM() const { return found_.baseM; }
    int32_t GetBaseN() const { return found_.baseN; }
    int32_t GetBaseK() const { return found_.baseK; }

    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling)
    {
        if (search()) return -1;
        tiling = {};
        tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1;
#define ASCDBG_FIELD(name) tiling.name = found_.name;
        ASCDBG_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
        return 0;
    }
    int64_t GetTiling(optiling::TCubeTiling& tiling)
    {
        AscendC::tiling::TCubeTiling plain;
        return GetTiling(plain) ? -1 : (tiling = __builtin_bit_cast(optiling::TCubeTiling, plain), 0);
    }

protected:
    explicit MatmulApiTilingBase(const char* kind) : calls_(kind) {}

    int32_t search() { return ascdbg::MatmulTiling(&found_, calls_.data(), calls_.size()), found_.status; }
    template <class... Values>
    int32_t note(const char* setter, Values... values)
    {
        (calls_ += '\n') += setter;
        (((calls_ += ' ') += word(values)), ...);
        return 0;
    }

    ascdbg::FoundTiling found_;

private:
    template <class Value>
    static std::string word(Value value) { return std::to_string(static_cast<int32_t>(value)); }
    // Python numbers these two enumerations differently. Only a type's width matters.
    static std::string word(TPosition at) { return word(static_cast<int32_t>(at == TPosition::TSCM ? TPosition::A1 : at)); }
    static std::string word(DataType type)
    {
        bool has_16_bits = type == DataType::Dt_FLOAT16 || type == DataType::Dt_BF16 || type == DataType::Dt_BFLOAT16;
        return type == DataType::Dt_FLOAT ? "DT_FLOAT" : has_16_bits ? "DT_FLOAT16" : "DT_INT8";
    }

    std::string calls_;
};

struct MatmulApiTiling : MatmulApiTilingBase {
    explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC& = {}) : MatmulApiTilingBase("MatmulApiTiling") {}
};

struct BatchMatmulTiling : MatmulApiTilingBase {
    explicit BatchMatmulTiling(const platform_ascendc::PlatformAscendC& = {}) : MatmulApiTilingBase("BatchMatmulTiling") {}
    int32_t GetCoreNum(int32_t& all, int32_t& m, int32_t& n, int32_t& batchM, int32_t& batchN)
    {
        return all = m = n = batchM = batchN = 1, found_.status;
    }
};

struct MultiCoreMatmulTiling : MatmulApiTilingBase {
    explicit MultiCoreMatmulTiling(const platform_ascendc::PlatformAscendC& = {}) : MatmulApiTilingBase("MultiCoreMatmulTiling") {}
    int32_t SetDim(int32_t cores) { return note("set_dim", cores); }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return note("set_single_shape", m, n, k); }
    int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1, int32_t minK = -1)
    {
        return note("set_single_range", maxM, maxN, maxK, minM, minN, minK);
    }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return note("set_align_split", m, n, k); }
    void EnableMultiCoreSplitK(bool enabled) { note("enable_multi_core_split_k", enabled); }
    void SetSplitK(bool enabled) { EnableMultiCoreSplitK(enabled); }
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k)
    {
        return search(), m = found_.singleCoreM, n = found_.singleCoreN, k = found_.singleCoreK, found_.status;
    }
    int32_t GetCoreNum(int32_t& all, int32_t& m, int32_t& n)
    {
        return search(), all = found_.usedCoreNum, m = found_.m_cores, n = found_.n_cores, found_.status;
    }
};

}  // namespace matmul_tiling

inline int32_t MatmulGetTmpBufSizeV2(AscendC::tiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes)
{
    return sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize}, 0;
}
inline int32_t MatmulGetTmpBufSize(optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes)
{
    return sizes = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;
}
constexpr auto MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize, BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
constexpr auto MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2, BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;
