// The element types that standard C++ lacks.
#pragma once
#include <iosfwd>

#include "ascdbg/forward.h"

using half = _Float16;
using float16_t = half;
using float32_t = float;

// The standard library has no overloads for `half`, and would find the others equally good.
#define ASCDBG_FOR_HALF template <class T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
namespace std {
ASCDBG_FOR_HALF float abs(T value) { return __builtin_fabsf(value); }
ASCDBG_FOR_HALF float fabs(T value) { return __builtin_fabsf(value); }
}  // namespace std
template <class Traits, class T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
auto& operator<<(std::basic_ostream<char, Traits>& stream, T value) { return stream << static_cast<float>(value); }

struct bfloat16_t {
    uint16_t bits;

    bfloat16_t() = default;
    constexpr bfloat16_t(float value) : bits(rounded(__builtin_bit_cast(uint32_t, value))) {}
    constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits} << 16); }
    constexpr bfloat16_t& operator+=(float other) { return *this = *this + other; }
    constexpr bfloat16_t& operator-=(float other) { return *this = *this - other; }
    constexpr bfloat16_t& operator*=(float other) { return *this = *this * other; }
    constexpr bfloat16_t& operator/=(float other) { return *this = *this / other; }

    // The vendor's is a built-in type, which may be volatile. As templates, these leave ours trivial.
    template <class T, std::enable_if_t<std::is_same_v<T, bfloat16_t>, int> = 0>
    bfloat16_t(const volatile T& other) : bits(other.bits) {}
    template <int = 0> void operator=(bfloat16_t other) volatile { bits = other.bits; }
    template <int = 0> void operator+=(float other) volatile { *this = *this + other; }
    template <int = 0> void operator-=(float other) volatile { *this = *this - other; }
    template <int = 0> void operator*=(float other) volatile { *this = *this * other; }
    template <int = 0> void operator/=(float other) volatile { *this = *this / other; }
    operator float() const volatile { return __builtin_bit_cast(float, uint32_t{bits} << 16); }

private:
    static constexpr uint16_t rounded(uint32_t wide)
    {
        bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
        return is_nan ? (wide >> 16) | 0x40 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
    }
};

// One arm of `?:`, in the type that the two would share if `bfloat16_t` were built in. See conditionals.py.
template <class Other, class Arm>
constexpr decltype(auto) _Beside(Arm&& arm)
{
    using Own = std::decay_t<Arm>;
    using Others = std::decay_t<Other>;
    constexpr bool is_whole = std::is_integral_v<Own> || std::is_enum_v<Own>;
    if constexpr (is_whole && std::is_same_v<Others, bfloat16_t>) return bfloat16_t(arm);
    else if constexpr (std::is_same_v<Own, bfloat16_t> && std::is_floating_point_v<Others>) return Others(arm);
    else return static_cast<Arm>(arm);
}
#define _Then ?

// Types that only instructions compute with. Each object is one byte of storage.
#define ASCDBG_BYTE_TYPE(name) struct name { uint8_t bits; };
ASCDBG_BYTE_TYPE(int4b_t)
ASCDBG_BYTE_TYPE(int4x2_t)
ASCDBG_BYTE_TYPE(hifloat8_t)
ASCDBG_BYTE_TYPE(fp8_e4m3fn_t)
ASCDBG_BYTE_TYPE(fp8_e5m2_t)
ASCDBG_BYTE_TYPE(fp8_e8m0_t)
ASCDBG_BYTE_TYPE(fp4x2_e2m1_t)
ASCDBG_BYTE_TYPE(fp4x2_e1m2_t)
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace ascdbg {

template <class T>
constexpr uint64_t bits_in = 8 * sizeof(T);
template <> inline constexpr uint64_t bits_in<int4b_t> = 4;
template <> inline constexpr uint64_t bits_in<fp4x2_e2m1_t> = 4;
template <> inline constexpr uint64_t bits_in<fp4x2_e1m2_t> = 4;

template <class T>
constexpr bool is_short_float = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;

// The type of a scalar that goes with elements of type T.
template <class T>
using Scalar = std::conditional_t<std::is_class_v<T> && sizeof(T) == 1, uint8_t, T>;

}  // namespace ascdbg
