// Ascend C's enumerations and constants. The emulator reads enumerators by name.
#pragma once
#include "ascdbg/language.h"

namespace AscendC {

using ::bfloat16_t, ::half, ::int4b_t, ::printf;
using ::fp4x2_e1m2_t, ::fp4x2_e2m1_t, ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t, ::hifloat8_t;
using TEventID = int8_t;
using MutexID = uint8_t;
using TTagType = int32_t;

enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM,
    C2PIPE2GM, C2PIPE2LOCAL, MAX,
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class HardEvent : uint8_t {
    MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M, V_V, MTE3_MTE1,
    MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2, MTE2_MTE3, S_V, V_S, S_MTE2,
    MTE2_S, S_MTE3, MTE3_S, MTE2_FIX, FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX, MAX,
};
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
enum class MemDsbT { ALL, DDR, UB, SEQ };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class AtomicDtype { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum class AtomicOp { ATOMIC_SUM };
enum class SpecialPurposeReg { AR };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class RoundMode : uint8_t {
    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID,
    CAST_EVEN = CAST_RINT, CAST_ZERO = CAST_TRUNC, UNKNOWN = 0xff,
};

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr int32_t ONE_BLK_SIZE = 32, DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8;
constexpr int32_t HALF_DEFAULT_REPEAT_STRIDE = 4, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4;
constexpr int32_t PAD_SIZE = 4, MRG_SORT_ELEMENT_LEN = 4, NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr int32_t VDEQ_TENSOR_SIZE = 16, K_MAX_DIM = 8;
constexpr uint64_t FULL_MASK = ~0ull, MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {};

// headers.py defines the ASCDBG_*_SIZE macros from the architecture's profile.
constexpr uint32_t TOTAL_UB_SIZE = ASCDBG_ARCH == 3510 ? ASCDBG_USABLE_UB_SIZE : ASCDBG_UB_SIZE;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = ASCDBG_UB_SIZE - 8 * 1024;
constexpr uint32_t TOTAL_L1_SIZE = ASCDBG_USABLE_L1_SIZE, TOTAL_L0C_SIZE = ASCDBG_L0C_SIZE;
constexpr uint32_t TOTAL_L0A_SIZE = ASCDBG_L0A_SIZE, TOTAL_L0B_SIZE = ASCDBG_L0B_SIZE;

}  // namespace AscendC
