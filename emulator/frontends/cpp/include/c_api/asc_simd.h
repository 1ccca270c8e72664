// The C API: its types and constants, the generated calls, and those that need no emulator.
#pragma once
#include "ascdbg/language.h"

enum asc_mutex_execute_mode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
using ascMutexExecuteMode = asc_mutex_execute_mode;
using asc_quant_mode = QuantMode_t;
enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };
enum class asc_unit_flag_mode : uint8_t { DISABLE, ENABLE_KEEP = 2, ENABLE_UPDATE };
enum class asc_relu_pre_mode : uint8_t { NONE, NORMAL, SCALAR, VECTOR };
enum class asc_dual_dst_mode : uint8_t { DUAL_DST_DISABLE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N };
enum class asc_hf32_round_mode : uint8_t { NEAREST_AWAY, NEAREST_EVEN, NEAREST_ZERO = NEAREST_AWAY };
enum class asc_saturation_mode : uint8_t { FLOAT = 48, FLOAT8 = 50, INT = 53, CAST = 59 };
enum class asc_override_strategy : uint8_t { USE_API, USE_GLOBAL };
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP,
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4,
};

// Registers that a program fills in field by field. The emulator reads `config`.
union asc_store_atomic_config {
    uint64_t config = 0;
    struct { uint64_t atomic_type : 3, atomic_op : 2; };
};
union asc_fill_value_config {
    uint64_t config = 0;
    struct { uint64_t repeat : 15, : 1, blk_num : 15, : 1, dst_gap : 15; };
};
union asc_load3d_v2_config {
    uint64_t config = 1 << 16;
    struct { uint64_t rpt_stride : 16, rpt_time : 8, rpt_mode : 1; };
};
union asc_l13d_fmatrix_config {
    uint64_t config = 0;
    struct {
        uint16_t l1_height, l1_width;
        uint8_t padding_left_size, padding_right_size, padding_top_size, padding_bottom_size;
    };
};
union asc_ndim_pad_count_config {
    uint64_t config = 0;
    struct {
        uint8_t loop1_lp_count, loop1_rp_count, loop2_lp_count, loop2_rp_count;
        uint8_t loop3_lp_count, loop3_rp_count, loop4_lp_count, loop4_rp_count;
    };
};

constexpr uint64_t ASC_UB_SIZE = ASCDBG_ARCH != 3510 ? ASCDBG_UB_SIZE - 256 : ASCDBG_USABLE_UB_SIZE
#ifdef __ASC_DISABLE_RESERVED_UBUF__
    + ASCDBG_ASC_RESERVE
#endif
#ifdef __ASC_DISABLE_VF_STACK_RESERVED__
    + ASCDBG_VF_STACK_RESERVE
#endif
    ;
constexpr uint64_t ASC_L1_SIZE = ASCDBG_USABLE_L1_SIZE, ASC_L0A_SIZE = ASCDBG_L0A_SIZE;
constexpr uint64_t ASC_L0B_SIZE = ASCDBG_L0B_SIZE, ASC_L0C_SIZE = ASCDBG_L0C_SIZE, ASC_BT_SIZE = ASCDBG_BIAS_SIZE;

#include "ascdbg/generated/c_api.h"

constexpr int64_t asc_get_vf_len() { return 256; }
inline uint64_t asc_get_phy_buf_addr(uint64_t offset) { return ascdbg_located(0, 1ull << 32), offset; }

// These change only timing.
inline void asc_icache_preload(const void*, int64_t) {}
inline int64_t asc_get_icache_preload_status() { return 0; }
inline void asc_nop() {}
inline void asc_set_scalar_cache_mode(asc_load_l2_cache_mode) {}
inline void asc_set_scalar_cache_mode(asc_store_l2_cache_mode) {}

inline int64_t asc_popc(uint64_t value) { return __builtin_popcountll(value); }
inline int64_t asc_zero_bits_cnt(uint64_t value) { return asc_popc(~value); }
inline uint64_t asc_set_nthbit(uint64_t bits, int64_t index) { return sbitset1(bits, index); }
inline uint64_t asc_clear_nthbit(uint64_t bits, int64_t index) { return sbitset0(bits, index); }
inline int64_t asc_ffs(uint64_t value) { return __builtin_ffsll(value) - 1; }
inline int64_t asc_ffz(uint64_t value) { return asc_ffs(~value); }
inline int64_t asc_clz(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t asc_sflbits(int64_t value) { return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value); }

// The compiler's names for these. As templates, they yield to a program's own functions.
template <int = 0> int64_t bcnt0(uint64_t value) { return asc_zero_bits_cnt(value); }
template <int = 0> int64_t bcnt1(uint64_t value) { return asc_popc(value); }
template <int = 0> uint64_t sbitset0(uint64_t bits, int64_t index) { return asc_clear_nthbit(bits, index); }
template <int = 0> uint64_t sbitset1(uint64_t bits, int64_t index) { return asc_set_nthbit(bits, index); }
template <int = 0> int64_t sff0(uint64_t value) { return asc_ffz(value); }
template <int = 0> int64_t sff1(uint64_t value) { return asc_ffs(value); }
template <int = 0> int64_t clz(uint64_t value) { return asc_clz(value); }
template <int = 0> int64_t sflbits(int64_t value) { return asc_sflbits(value); }

// headers.py defines this for a program that has register functions.
#ifdef ASCDBG_REGISTERS
#include "ascdbg/reg.h"
#endif
