// How a declaration reaches the emulator. A function whose body is ASCDBG_FORWARD sends its name,
// template arguments and parameters, all of which the emulator knows from the debug information.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <type_traits>

extern "C" void ascdbg_forward(void* result, size_t result_size, const void* payload, size_t size) noexcept;
extern "C" const char ascdbg_element_access;
extern "C" void ascdbg_launch(void (*call)(void*), void* closure);

#define ASCDBG_FORWARD { ::ascdbg_forward(nullptr, 0, nullptr, 0); }
#define ASCDBG_RETURNS(...) \
    { __VA_ARGS__ result_{}; ::ascdbg_forward(&result_, sizeof result_, nullptr, 0); return result_; }

// Gives a parameter struct a constructor that sets the listed fields, in that order.
#define ASCDBG_CONSTRUCTOR(Name, ...)                                                            \
    template <class... Values,                                                                   \
              std::enable_if_t<sizeof...(Values) == ASCDBG_COUNT(__VA_ARGS__), int> = 0>         \
    constexpr Name(const Values&... values) { ::ascdbg::setter(__VA_ARGS__)(values...); }
#define ASCDBG_FIELDS(Name, ...) constexpr Name() {} ASCDBG_CONSTRUCTOR(Name, __VA_ARGS__)
#define ASCDBG_COUNT(...) \
    ASCDBG_21ST(__VA_ARGS__, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)
#define ASCDBG_21ST(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, count, ...) count

// What the generated declarations mention before it is defined.
namespace AscendC {
template <class T> struct LocalTensor;
template <class T> struct GlobalTensor;
enum class TPosition : uint8_t;
enum class Hardware : uint8_t;
enum class HardEvent : uint8_t;
}  // namespace AscendC

namespace ascdbg {

template <class T> struct View;

template <class Field, class Value>
constexpr void set(Field& field, const Value& value)
{
    if constexpr (std::is_array_v<Field>) {
        for (size_t i = 0; i < std::extent_v<Field>; i++) set(field[i], value[i]);
    } else if constexpr (std::is_same_v<Field, uint8_t> && !std::is_constructible_v<Field, Value> && sizeof(Value) == 1) {
        field = __builtin_bit_cast(uint8_t, value);  // An element such as fp8_e5m2_t is kept as its bits.
    } else {
        field = static_cast<Field>(value);
    }
}

template <class... Fields>
constexpr auto setter(Fields&... fields)
{
    return [&](const auto&... values) { (set(fields, values), ...); };
}

// A parameter that the vendor declares as `T name[N]`, by value so that its elements are sent.
template <class T, size_t N>
struct List {
    T items[N] = {};
    List() = default;
    List(const T* values, size_t count = N)
    {
        for (size_t i = 0; i < count && i < N; i++) items[i] = values[i];
    }
};

// One of the emulator's objects.
struct Handle { uint32_t number; };

// A parameter whose type comes from the other arguments.
template <class T>
using Same = typename std::enable_if<true, T>::type;

}  // namespace ascdbg
