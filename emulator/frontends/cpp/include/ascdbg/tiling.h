// How an operator's kernel gets its tiling data and its tiling key.
#pragma once
#include "ascdbg/language.h"

// The vendor's build compiles a kernel once for each key. Here the host sets it before a launch.
inline uint64_t g_tilingKey;
#define TILING_KEY_VAR g_tilingKey
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) (::ascdbg::is_one_of(TILING_KEY_VAR, __VA_ARGS__))

namespace ascdbg {
template <class... Keys>
constexpr bool is_one_of(uint64_t key, Keys... keys) { return ((key == keys) || ...); }
}  // namespace ascdbg

// compiler/default_tiling.py looks for this, and defines `DefaultTiling_` for the whole unit.
#define REGISTER_TILING_DEFAULT(...) using RegisteredTiling_ = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define REGISTER_TILINGDATA_SIZE(...)

// Programs write these with and without a semicolon, and tests define their own.
#define __tiling_data_ptr__
#define ASCDBG_COPY_TILING(Type, name, address) Type name; __builtin_memcpy((void*)&name, address, sizeof name);
#define GET_TILING_DATA(name, address) ASCDBG_COPY_TILING(DefaultTiling_, name, address)
#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, address) ASCDBG_COPY_TILING(Tiling, name, address)
#define GET_TILING_DATA_MEMBER(Tiling, member, name, address) \
    ASCDBG_COPY_TILING(decltype(Tiling::member), name, (const uint8_t*)(address) + __builtin_offsetof(Tiling, member))
#define GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, name, address) Tiling* name = (Tiling*)(address);
#define COPY_TILING_WITH_STRUCT(Tiling, address, name) \
    ASCDBG_COPY_TILING(Tiling, name##_copy_, address) Tiling* name = &name##_copy_;
#define COPY_TILING_WITH_ARRAY(Element, count, address, name) \
    ASCDBG_COPY_TILING(::ascdbg::Same<Element[count]>, name##_copy_, address) Element(*name)[count] = &name##_copy_;
