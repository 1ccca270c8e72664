// What the vendor's compiler provides without any #include. It precedes every program.
#pragma once
#include <cassert>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "acl/acl.h"
#include "ascdbg/forward.h"
#include "ascdbg/numbers.h"

#define __global__ __attribute__((used, annotate("ascdbg kernel")))
#define __vector__ __attribute__((annotate("ascdbg vector")))
#define __cube__ __attribute__((annotate("ascdbg cube")))
#define __mix__(cubes, vectors) __attribute__((annotate("ascdbg mix " #cubes " " #vectors)))
// An alignment takes any constant expression, and stays in the IR for instrument.py to find.
#define __schedmode__(mode) __attribute__((aligned((mode) == 1 ? 256 : 16)))
// instrument.py finds this alignment too, and begins and ends a trace in the function.
#define __simd_vf__ __attribute__((aligned(512), annotate("ascdbg vector")))
#define __simd_callee__
#define __callee__
#define __no_simd_vf_fusion__
#define __VEC_SCOPE__ if (::ascdbg::VectorScope __ascdbg_scope; true)
#define __aicore__
#define __host__
#define __host_aicore__
#define __forceinline__ inline
#define __BLOCK_LOCAL__ __attribute__((section("ascdbg_per_core")))
#define __kfc_workspace__ __attribute__((annotate("ascdbg workspace")))  // See instrument.py.
#define __gm__
#define __ubuf__
#define __local_mem__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __biasbuf__
#define __fbuf__
#define GM_ADDR uint8_t*

template <class A, class B> constexpr auto min(A a, B b) -> std::common_type_t<A, B> { return b < a ? b : a; }
template <class A, class B> constexpr auto max(A a, B b) -> std::common_type_t<A, B> { return a < b ? b : a; }

template <class T>
constexpr T convert_from_bytes(const uint8_t* bytes)
{
    struct { uint8_t each[sizeof(T)]; } copy{};
    for (size_t i = 0; i < sizeof(T); i++) copy.each[i] = bytes[i];
    return __builtin_bit_cast(T, copy);
}

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7, ASCDBG_ANY_EVENT_ID = INT32_MAX };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };
enum class QuantMode_post { NoConv };
// Numbered as the emulator's QuantModes, since the C API passes these as integers. It lacks those
// from REQ4 on.
enum QuantMode_t {
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8, QF322FP8_PRE,
    VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID,
    QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE,
    QF322F32_PRE, VQF322F32_PRE, REQ4, VREQ4, DEQS16, VDEQS16, QF162B8_PRE, VQF162B8_PRE, QF162S4_PRE,
    VQF162S4_PRE, QF162S16_PRE, VQF162S16_PRE,
};

#include "ascdbg/generated/builtin.h"

constexpr uint64_t sbitset0(uint64_t bits, int64_t index) { return bits & ~(1ull << (index & 63)); }
constexpr uint64_t sbitset1(uint64_t bits, int64_t index) { return bits | 1ull << (index & 63); }

// See compiler/located.h.
extern "C" void ascdbg_located(uint64_t address, uint64_t size) noexcept;
extern "C" uint64_t ascdbg_pointer_to(uint32_t offset) noexcept;

// See compiler/label_hooks.h.
extern "C" void ascdbg_no_size(uint64_t* size) noexcept;
extern "C" bool ascdbg_is_unset(const uint64_t* size) noexcept;

namespace ascdbg {

// addresses.py lays out the same numbers.
constexpr uint64_t LOCAL_ADDRESSES = 3ull << 44;
constexpr uint64_t THROUGH_TENSOR = 1ull << 44;

constexpr uint32_t SYSTEM_WORKSPACE = (ASCDBG_ARCH <= 2002 ? 2 : 16) << 20;

// An offset in one of the local memories, on its way to becoming a pointer.
template <uint64_t space>
struct In {
    static constexpr uint64_t SPACE = space;
    uint64_t address;

    template <class Value>
    explicit In(Value value) : address((uint64_t)value)
    {
        bool is_offset = std::is_integral_v<Value> && address >> 32 == 0;
        if (!is_offset) return;
        const uint64_t located = space == 1 && sizeof(Value) == 8 ? ascdbg_pointer_to(address) : 0;
        address += located ? located >> 32 << 32 : LOCAL_ADDRESSES + (space << 32);
    }
    template <class T>
    operator T*() const { return reinterpret_cast<T*>(address); }
};

// Copies serve both kinds of core, so only a kernel's buffers tell that it needs a vector core.
__attribute__((annotate("ascdbg vector"))) inline void uses_ub() {}

template <class Space, class Reference>
__attribute__((annotate("ascdbg array"))) Reference array(const char* name)
{
    using Whole = std::remove_reference_t<Reference>;
    uint64_t bytes = 0;  // `extern __ubuf__ T x[]` has the size that the launch gives.
    if constexpr (!std::is_array_v<Whole> || std::extent_v<Whole> != 0) bytes = sizeof(Whole);
    if constexpr (Space::SPACE == 1) uses_ub();
    return *static_cast<Whole*>(calls::DeclareArray(Space::SPACE, bytes, name));
}

inline void ConfigureLaunch(int64_t blocks, uint64_t dynamic_bytes, uintptr_t stream) ASCDBG_FORWARD

// The constant `__gm__` arrays, by number, and then null. See compiler/gm_tables.py.
extern "C" const void* ascdbg_table(uint32_t number, uint64_t* size) noexcept;
inline void DeclareTable(uint32_t number, const void* bytes, size_t size) { ::ascdbg_forward(nullptr, 0, bytes, size); }

template <class Call>
void run_blocks(Call call)
{
    uint64_t size;
    for (uint32_t number = 0; const void* bytes = ascdbg_table(number, &size); number++) DeclareTable(number, bytes, size);
    ascdbg_launch([](void* closure) { (*static_cast<Call*>(closure))(); }, &call);
}

// What `kernel<<<blocks>>>` gives. `Parameters` are the kernel's own, where its name settles them;
// only they can take `{1, 2}` or NULL.
template <class Kernel, class... Parameters>
struct Launch {
    Kernel kernel;
    int64_t blocks;
    uint64_t dynamic_bytes;
    uintptr_t stream;

    template <class... Arguments>
    static constexpr bool passes_null()
    {
        if constexpr (sizeof...(Arguments) != sizeof...(Parameters)) return false;
        else return ((std::is_pointer_v<Parameters> && std::is_integral_v<Arguments>) || ...);
    }
    // Hosts of shipped operators pass a `void*` where the kernel takes `GM_ADDR`.
    template <class... Arguments>
    static constexpr bool passes_untyped()
    {
        if constexpr (sizeof...(Arguments) != sizeof...(Parameters)) return false;
        else return ((std::is_same_v<Parameters, uint8_t*> && std::is_same_v<Arguments, void*>) || ...);
    }
    template <class... Arguments, std::enable_if_t<!passes_null<Arguments...>(), int> = 0>
    void operator()(Arguments... arguments) const
    {
        if constexpr (passes_untyped<Arguments...>()) (*this)(static_cast<Parameters>(arguments)...);
        else run(arguments...);
    }
    void operator()(Parameters... arguments) const { run(arguments...); }

    template <class... Arguments>
    void run(Arguments&... arguments) const
    {
        ConfigureLaunch(blocks, dynamic_bytes, stream);
        run_blocks([&] { kernel(arguments...); });
    }
};

template <class Kernel, class... Parameters>
Launch<Kernel, Parameters...> launch_of(Kernel, void (*)(Parameters...));

template <class Typed, class Kernel, class Bytes = int, class Stream = std::nullptr_t>
auto launch(Typed, Kernel kernel, int64_t blocks, Bytes dynamic_bytes = 0, Stream stream = {})
{
    if constexpr (std::is_invocable_v<Typed, Kernel>) {
        return std::invoke_result_t<Typed, Kernel>{kernel, blocks, (uint64_t)dynamic_bytes, (uintptr_t)stream};
    } else {
        struct Unknown;
        return Launch<Kernel, Unknown&>{kernel, blocks, (uint64_t)dynamic_bytes, (uintptr_t)stream};
    }
}

using calls::IsCube;

template <class T>
auto printable(T value)
{
    if constexpr (is_short_float<T>) return static_cast<double>(static_cast<float>(value));
    else if constexpr (std::is_class_v<T>) return static_cast<int64_t>(value);
    else return value;
}

}  // namespace ascdbg

// What rewrite.py puts in place of the language's extensions. The short names keep columns.
using _InU = ascdbg::In<1>;
using _InL = ascdbg::In<2>;
using _InA = ascdbg::In<3>;
using _InB = ascdbg::In<4>;
using _InC = ascdbg::In<5>;
using _InT = ascdbg::In<6>;
using _InF = ascdbg::In<7>;
#define _InGM_ __attribute__((section("ascdbg_gm")))
template <class Space, class Pointer, class Value>
Pointer _In_cast(Value value) { return Space(value); }
#define ASCDBG_ARRAY(Space, name) ::ascdbg::array<Space, decltype(name)>(#name)
#define ASCDBG_UNWRAP(...) __VA_ARGS__
#define ASCDBG_LAUNCHER ::ascdbg::launch  // simt/pure.h has another.
#define ASCDBG_LAUNCH(kernel, ...)                                                                  \
    ASCDBG_LAUNCHER([](auto call_) -> decltype(::ascdbg::launch_of(call_, ASCDBG_UNWRAP kernel)) { throw; }, \
                     [&](auto&... each_) __attribute__((nodebug)) { ASCDBG_UNWRAP kernel(each_...); }, __VA_ARGS__)

// Objects rather than macros, so that a program may have variables of the same names.
namespace ascdbg {
template <int64_t (*read)()>
struct Register {
    operator int64_t() const { return read(); }
};
}  // namespace ascdbg
constexpr ascdbg::Register<get_block_idx> block_idx;
constexpr ascdbg::Register<get_block_num> block_num;

// passes.h defines `g_coreType`. The vendor's CPU twin has it as a variable.
#ifdef ASCENDC_CPU_DEBUG
#define ASCDBG_IF_CORE(test) (g_coreType test)
#else
#define ASCDBG_IF_CORE(test) constexpr(g_coreType test)
#endif
#define ASCEND_IS_AIC ASCDBG_IF_CORE(== 1)
#define ASCEND_IS_AIV ASCDBG_IF_CORE(== 2)
#define ASCEND_IS_NOT_AIC ASCDBG_IF_CORE(!= 1)
#define ASCEND_IS_NOT_AIV ASCDBG_IF_CORE(!= 2)
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_NOT_AIC ASCEND_IS_NOT_AIC
#define ASC_IS_NOT_AIV ASCEND_IS_NOT_AIV

// kernel_types.py looks for a call to one of these.
#define ASCDBG_TASK_TYPE(type)               \
    inline void ascdbg_task_type_##type() {} \
    template <uint64_t key> __attribute__((annotate("ascdbg key"))) void ascdbg_key_##type() {}
ASCDBG_TASK_TYPE(KERNEL_TYPE_AIV_ONLY)
ASCDBG_TASK_TYPE(KERNEL_TYPE_AIC_ONLY)
ASCDBG_TASK_TYPE(KERNEL_TYPE_MIX_AIV_1_0)
ASCDBG_TASK_TYPE(KERNEL_TYPE_MIX_AIC_1_0)
ASCDBG_TASK_TYPE(KERNEL_TYPE_MIX_AIC_1_1)
ASCDBG_TASK_TYPE(KERNEL_TYPE_MIX_AIC_1_2)
// The vendor's CPU twin needs no semicolon after it.
#define KERNEL_TASK_TYPE_DEFAULT(type) ascdbg_task_type_##type();
#define KERNEL_TASK_TYPE(key, type) ascdbg_key_##type<(key)>()

// C's varargs do not widen the 16-bit floats, nor convert `block_idx`.
template <class... Values, std::enable_if_t<((std::is_same_v<Values, half> || std::is_class_v<Values>) || ...), int> = 0>
int printf(const char* format, Values... values)
{
    return printf(format, ascdbg::printable(values)...);
}
#define PRINTF printf
#define ascendc_assert(condition, ...)                       \
    do {                                                     \
        if (!(condition)) {                                  \
            __VA_OPT__(printf(__VA_ARGS__);)                 \
            ::ascdbg::calls::AssertionFailed(#condition);    \
        }                                                    \
    } while (0)
