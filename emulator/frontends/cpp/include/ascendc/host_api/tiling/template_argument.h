// The lists from which the vendor's build instantiates a template kernel. Here the caller does that.
#pragma once
#include "ascdbg/operator.h"
#include "graph/c_types.h"

#define ASCENDC_TPL_ARGS_SEL(...)
#define ASCENDC_TPL_SEL(...)

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#if !defined(ASCENDC_CPU_DEBUG) || defined(ASCENDC_TPL_KERNEL)
#define ASCENDC_TPL_ARGS_DECL(...)
#else  // A kernel test may ask for the key that stands for some template arguments.
#include <cstdint>
#include <cstdio>
#include <vector>

namespace ascdbg::twin {

constexpr uint64_t NO_KEY = UINT64_MAX;

struct KeyField {
    uint64_t bits;
    // For a number: the kind of list, then the count of its ranges and their ends, then single values.
    std::vector<uint64_t> declared;

    // A number is stored as its place among the declared values, and all else as it is.
    uint64_t code(uint64_t value) const
    {
        if (declared.empty()) return value;
        const bool has_ranges = declared[0] != ASCENDC_TPL_UI_LIST;
        size_t next = has_ranges ? 2 : 1;
        uint64_t place = 0;
        for (uint64_t ranges = has_ranges ? declared.at(1) : 0; ranges; --ranges, next += 2) {
            const uint64_t low = declared.at(next), high = declared.at(next + 1);
            if (low <= value && value <= high) return place + value - low;
            place += high - low + 1;
        }
        for (; declared[0] != ASCENDC_TPL_UI_RANGE && next < declared.size(); ++next, ++place) {
            if (declared[next] == value) return place;
        }
        return NO_KEY;
    }
};

// The first argument takes the lowest bits.
inline uint64_t tiling_key(const std::vector<KeyField>& fields, const std::vector<uint64_t>& values)
{
    uint64_t key = 0, used = 0;
    for (size_t i = 0; i < fields.size() && i < values.size(); used += fields[i++].bits) {
        const uint64_t code = fields[i].code(values[i]);
        if (code == NO_KEY || used + fields[i].bits > 64) {
            std::printf("GET_TPL_TILING_KEY: argument %zu %s\n", i + 1,
                        code == NO_KEY ? "is none of its declared values" : "does not fit in the key's 64 bits");
            return NO_KEY;
        }
        key |= code << used;
    }
    return key;
}

}  // namespace ascdbg::twin

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) {bits, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(...) {1, {}}
#define ASCENDC_TPL_DTYPE_DECL(...) {8, {}}
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_ARGS_DECL(name, ...) \
    static inline std::vector<::ascdbg::twin::KeyField> ascdbg_key_fields() { return {__VA_ARGS__}; }
#define GET_TPL_TILING_KEY(...) ::ascdbg::twin::tiling_key(ascdbg_key_fields(), {__VA_ARGS__})
#endif
