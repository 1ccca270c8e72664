// What SIMT's library is built on. compiler/threads.cpp runs the threads, and thread_code.py gives
// them their own copy of every function that `enter` reaches.
#pragma once
#include "ascdbg/language.h"

#define __simt_vf__
#define __simt_callee__
#define __launch_bounds__(threads, ...) __attribute__((annotate("ascdbg threads", (uint32_t)(threads))))
#define __maxnreg__(registers) __launch_bounds__((registers) > 64 ? 256 : (registers) > 32 ? 512 : (registers) > 16 ? 1024 : 2048)

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

extern const dim3 threadIdx asm("ascdbg_thread_idx"), blockIdx asm("ascdbg_block_idx");
extern const dim3 blockDim asm("ascdbg_block_dim"), gridDim asm("ascdbg_grid_dim");
constexpr int32_t warpSize = 32;

namespace ascdbg::simt {

enum class Atomic : uint8_t { ADD, SUB, EXCH, MAX, MIN, INC, DEC, CAS, AND, OR, XOR };
enum class Scope { BLOCK, DEVICE };

// What the lanes of a warp that are on the same path gave. The others' values are 0.
struct Lanes {
    uint32_t active;
    uint64_t values[32];
};

bool in_thread() noexcept asm("ascdbg_in_thread");
uint32_t thread() noexcept asm("ascdbg_thread_number");
inline uint32_t lane() { return thread() % warpSize; }
uint64_t clock() noexcept asm("ascdbg_thread_clock");
uint64_t control() noexcept asm("ascdbg_thread_control");  // CTRL, as it was at the call.

void barrier() noexcept asm("ascdbg_thread_barrier");
void barrier_of(uint32_t first, uint32_t count) noexcept asm("ascdbg_thread_barrier_of");
void sync_lanes(uint32_t mask) noexcept asm("ascdbg_thread_sync_lanes");
void fence(Scope) noexcept asm("ascdbg_thread_fence");
void refresh() noexcept asm("ascdbg_thread_refresh");

[[noreturn]] void trap() noexcept asm("ascdbg_thread_trap");
void bad_argument(const char* text) noexcept asm("ascdbg_thread_bad_argument");

extern "C" {
void ascdbg_thread_exchange(uint64_t value, Lanes* all) noexcept;
uint64_t ascdbg_thread_shuffle(uint64_t value, uint32_t source) noexcept;
void ascdbg_thread_begin_atomic(const volatile void* address, uint32_t size, void* old) noexcept;
void ascdbg_thread_end_atomic(const volatile void* address, uint32_t size, uint32_t function, bool is_float, const void* updated) noexcept;
void ascdbg_thread_load_fresh(void* value, const volatile void* address, size_t size, size_t grid) noexcept;
void ascdbg_thread_call(void (*enter)(void*), const void* closure, size_t size, const dim3* block, const dim3* grid) noexcept;
bool ascdbg_is_probing() noexcept;
}

inline Lanes exchange(uint64_t value)
{
    Lanes all;
    ascdbg_thread_exchange(value, &all);
    return all;
}

template <class T>
T from_lane(T value, uint32_t source)
{
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = ascdbg_thread_shuffle(bits, source);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T, class Update>
std::remove_cv_t<T> atomic(T* address, Atomic function, Update update)
{
    static_assert(sizeof(T) <= sizeof(uint64_t));
    std::remove_cv_t<T> old;
    ascdbg_thread_begin_atomic(address, sizeof old, &old);
    const decltype(old) updated = update(old);
    const bool is_float = std::is_floating_point_v<T> || std::is_same_v<decltype(old), half>;
    ascdbg_thread_end_atomic(address, sizeof old, static_cast<uint32_t>(function), is_float, &updated);
    return old;
}

template <class T>
std::remove_cv_t<T> load_fresh(const T* address)
{
    std::remove_cv_t<T> value;
    ascdbg_thread_load_fresh(&value, address, sizeof value, alignof(T));
    return value;
}

// addresses.py lays out the same numbers.
inline uint64_t range_of_(const volatile void* pointer) { return reinterpret_cast<uint64_t>(pointer) / THROUGH_TENSOR; }
inline bool is_global(const volatile void* pointer) { return range_of_(pointer) == 1 || range_of_(pointer) == 2; }
inline bool is_shared(const volatile void* pointer) { return range_of_(pointer) == 3 || range_of_(pointer) == 4; }
inline bool is_local(const volatile void* pointer) { return pointer && !is_global(pointer) && !is_shared(pointer); }

// Where each thread begins.
template <class Closure>
void enter(void* closure) { (*static_cast<Closure*>(closure))(); }

// The threads run later, when V reaches them, on a copy of the closure's bytes.
template <class Closure>
__vector__ void queue(Closure closure, dim3 block, dim3 grid = {0, 0, 0})
{
    ascdbg_thread_call(enter<Closure>, &closure, sizeof closure, &block, &grid);
}

// An argument, kept until then.
template <class T>
struct Held {
    T value;
    Held(const T& given) : value(given) {}
    T& get() { return value; }
};

template <class T>
struct Held<T&> {
    T* on_device = nullptr;
    alignas(T) char copy[sizeof(T)] = {};
    Held(T& given)
    {
        if (is_local(&given)) __builtin_memcpy(copy, (const void*)&given, sizeof copy);
        else on_device = &given;
    }
    T& get() { return on_device ? *on_device : *reinterpret_cast<T*>(copy); }
};

template <auto function, class... Holders>
void queue_held(dim3 block, Holders... held)
{
    queue([=]() mutable { function(held.get()...); }, block);
}

template <auto function, class... Parameters>
void queue_call(void (*)(Parameters...), dim3 block, Same<Parameters>... arguments)
{
    queue_held<function>(block, Held<Parameters>(arguments)...);
}

// In a launch of threads, each block's core does nothing but call them.
template <class Kernel>
struct OnThreads {
    Kernel kernel;
    dim3 grid, block;

    template <class... Arguments>
    void operator()(Arguments&... arguments) const
    {
        if (ascdbg_is_probing()) kernel(arguments...);
        else queue([kernel = kernel, arguments...]() mutable { kernel(arguments...); }, block, grid);
    }
};

template <class Typed, class Kernel, class Bytes = int, class Stream = std::nullptr_t>
auto launch(Typed typed, Kernel kernel, dim3 grid, dim3 block, Bytes dynamic_bytes = 0, Stream stream = {})
{
    const double blocks = 1.0 * grid.x * grid.y * grid.z;
    return ascdbg::launch(typed, OnThreads<Kernel>{kernel, grid, block}, static_cast<int64_t>(min(blocks, 1e18)), dynamic_bytes, stream);
}

}  // namespace ascdbg::simt

namespace ascdbg {

// Only a launch of threads has four settings, or a `dim3` as its second.
template <class Typed, class Kernel, class Bytes = int>
auto launch(Typed typed, Kernel kernel, dim3 grid, dim3 block, Bytes dynamic_bytes = 0)
{
    return simt::launch(typed, kernel, grid, block, dynamic_bytes);
}

template <class Typed, class Kernel, class Bytes, class Stream>
auto launch(Typed typed, Kernel kernel, dim3 grid, dim3 block, Bytes dynamic_bytes, Stream stream)
{
    return simt::launch(typed, kernel, grid, block, dynamic_bytes, stream);
}

}  // namespace ascdbg

template <auto function, class... Arguments, std::enable_if_t<std::is_invocable_v<decltype(function), Arguments&...>, int> = 0>
void asc_vf_call(dim3 threads, Arguments&&... arguments)
{
    ascdbg::simt::queue_call<function>(decltype(function){}, threads, arguments...);
}
