// What SIMT's conversions are made of: each rounding mode, saturation, and the 8-bit floats.
#pragma once
#include <cmath>
#include <limits>

#include "ascdbg/simt/engine.h"
#include "ascdbg/simt/vectors.h"

namespace ascdbg::simt {

// By the suffix of a conversion's name: nearest even, toward zero, down, up, nearest away, odd, hybrid.
enum class Round { rn, rz, rd, ru, rna, ro, rh };

template <class T> struct Format;
#define ASCDBG_FORMAT(T, fraction, lowest, largest) \
    template <> struct Format<T> { static constexpr int FRACTION = fraction, LOWEST = lowest; static constexpr double LARGEST = largest; };
ASCDBG_FORMAT(float, 23, -126, 0x1.fffffep127)
ASCDBG_FORMAT(half, 10, -14, 65504)
ASCDBG_FORMAT(bfloat16_t, 7, -126, 0x1.fep127)
ASCDBG_FORMAT(float8_e4m3_t, 3, -6, 448)
ASCDBG_FORMAT(float8_e5m2_t, 2, -14, 57344)

inline bool ctrl_saturates() { return in_thread() && !(control() >> 48 & 1); }
// A name's `_sat` counts only where CTRL leaves the choice to each instruction.
inline bool saturates(bool asked) { return in_thread() && control() >> 60 & 1 ? ctrl_saturates() : asked; }

template <Round mode>
double whole(double x)
{
    if constexpr (mode == Round::rn) return __builtin_rint(x);
    if constexpr (mode == Round::rz) return __builtin_trunc(x);
    if constexpr (mode == Round::rd) return __builtin_floor(x);
    if constexpr (mode == Round::ru) return __builtin_ceil(x);
    if constexpr (mode == Round::rna) return __builtin_round(x);
    return x == __builtin_trunc(x) ? x : 2 * __builtin_floor(x / 2) + 1;
}

// Rounding this to a narrower float gives what rounding `x` itself would.
template <class T>
double widened(T x)
{
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
        uint64_t size = x < 0 ? 0 - uint64_t(x) : uint64_t(x);
        if (size >> 53 && size & 0x7ff) size = (size & ~0x7ffull) | 0x800;
        return x < 0 ? -double(size) : double(size);
    } else {
        return x;
    }
}

// The exponent has no upper limit here, so a result past the largest number is infinite in every mode.
template <class To, Round mode>
float nearby(double x, bool saturate)
{
    if (x != x) return saturate ? 0 : x;
    if (x != 0 && !__builtin_isinf(x)) {
        int unit = max(__builtin_ilogb(x), Format<To>::LOWEST) - Format<To>::FRACTION;
        x = __builtin_ldexp(whole<mode>(__builtin_ldexp(x, -unit)), unit);
    }
    if (__builtin_fabs(x) <= Format<To>::LARGEST) return x;
    return __builtin_copysign(saturate ? Format<To>::LARGEST : __builtin_inf(), x);
}

template <class To, Round mode = Round::rn, bool sat = false, class From>
To convert(From x)
{
    if constexpr (std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        double value = whole<mode>(x);
        if (value != value) return 0;
        return value >= double(Limits::max()) ? Limits::max() : value <= double(Limits::min()) ? Limits::min() : To(value);
    } else if constexpr (std::is_same_v<To, From>) {
        return nearby<To, Round::rn>(whole<mode>(x), is_short_float<To> && ctrl_saturates());
    } else if constexpr (std::is_same_v<To, float>) {
        return nearby<To, mode>(widened(x), false);
    } else if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
        return convert<To, mode, sat>(convert<float, mode>(x));  // The vendor's takes these two steps.
    } else {
        return nearby<To, mode>(x, std::is_same_v<From, half> ? ctrl_saturates() : saturates(sat));
    }
}

// The result of a function of 16-bit floats. CTRL saturates half alone.
template <class T>
T narrowed(double x) { return nearby<T, Round::rn>(x, std::is_same_v<T, half> && ctrl_saturates()); }

template <class To>
uint8_t fp8_bits(float x, bool sat)
{
    using F = Format<To>;
    float value = nearby<To, Round::rn>(x, saturates(sat)), size = __builtin_fabsf(value);
    uint8_t sign = __builtin_signbit(value) ? 0x80 : 0;
    if (!(size <= F::LARGEST)) return sign | (std::is_same_v<To, float8_e5m2_t> && size == size ? 0x7c : 0x7f);
    int exponent = size == 0 ? F::LOWEST : max(__builtin_ilogbf(size), F::LOWEST);
    return sign | (((exponent - F::LOWEST) << F::FRACTION) + int(__builtin_ldexpf(size, F::FRACTION - exponent)));
}

inline float value_of(float8_e5m2_t x) { return __builtin_bit_cast(half, uint16_t(x.bits << 8)); }
inline float value_of(float8_e4m3_t x)
{
    int exponent = x.bits >> 3 & 15, fraction = x.bits & 7;
    float size = exponent ? __builtin_ldexpf(8 + fraction, exponent - 10) : __builtin_ldexpf(fraction, -9);
    return (x.bits & 0x7f) == 0x7f ? __builtin_nanf("") : x.bits & 0x80 ? -size : size;
}

// A normal hifloat8 has a sign; a prefix that gives the `width` of its exponent; the exponent's sign
// and its magnitude without the leading 1; and a fraction. `first` is the lowest code of a prefix.
struct Hif8Group {
    int width, first, fraction;
    constexpr explicit Hif8Group(int width)
        : width(width), first(width == 4 ? 96 : 8 << width), fraction(width < 3 ? 3 : 5 - width) {}
    constexpr int lowest() const { return 1 << width >> 1; }
};
constexpr uint8_t HIF8_NAN = 0x80, HIF8_INFINITY = 0x6f;

inline float value_of(hifloat8_t x)
{
    int code = x.bits & 0x7f;
    if (code == 0) return x.bits ? __builtin_nanf("") : 0;
    float size = code == HIF8_INFINITY ? __builtin_inff() : __builtin_ldexpf(1, code - 23);
    if (code >= 8 && code != HIF8_INFINITY) {
        Hif8Group group(code >= 96 ? 4 : 28 - __builtin_clz(code));
        int place = (code - group.first) >> group.fraction, unit = 1 << group.fraction;
        int exponent = place < group.lowest() ? place + group.lowest() : -place;
        size = __builtin_ldexpf(unit + code % unit, exponent - group.fraction);
    }
    return x.bits & 0x80 ? -size : size;
}

inline Hif8Group hif8_group(int exponent) { return Hif8Group(exponent ? 32 - __builtin_clz(__builtin_abs(exponent)) : 0); }

// Hybrid rounding holds what it drops against the source's last bits, for exponents from 4 outwards.
template <Round mode, class From>
hifloat8_t hif8(From x, bool sat)
{
    bool saturate = saturates(sat);
    double size = __builtin_fabs(x);
    if (size != size) return {saturate ? uint8_t(0) : HIF8_NAN};
    if (size < 0x1p-23) return {0};
    if (size < 0x1p16) {
        int exponent = __builtin_ilogb(size);
        int unit = exponent < -15 ? max(exponent, -22) : exponent - hif8_group(exponent).fraction;
        double units = __builtin_ldexp(size, -unit), threshold = 0.5;
        if (mode == Round::rh && __builtin_abs(exponent) >= 4) {
            if constexpr (std::is_same_v<From, half>) threshold = __builtin_bit_cast(uint16_t, x) & 1 ? 0.75 : 0.25;
            else threshold = (__builtin_bit_cast(uint32_t, x) & 0x3fff) * 0x1p-14;
        }
        size = __builtin_ldexp(int(units) + (units - int(units) >= threshold), unit);
        if (size == 0) return {0};
    }
    int sign = x < 0 ? 0x80 : 0, exponent = __builtin_ilogb(size);
    if (size > 0x1p15) return {uint8_t(sign | (HIF8_INFINITY - saturate))};
    if (exponent < -15) return {uint8_t(sign | (exponent + 23))};
    Hif8Group group = hif8_group(exponent);
    int place = exponent > 0 ? exponent - group.lowest() : -exponent;
    int fraction = int(__builtin_ldexp(size, group.fraction - exponent)) - (1 << group.fraction);
    return {uint8_t(sign | (group.first + (place << group.fraction) + fraction))};
}

}  // namespace ascdbg::simt
