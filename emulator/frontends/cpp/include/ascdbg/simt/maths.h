// The mathematics of SIMT's functions, where the C library has none or differs.
#pragma once
#include "ascdbg/simt/rounding.h"

namespace ascdbg::simt {

constexpr double PI = 3.14159265358979323846, ROOT_2 = 1.41421356237309504880, ROOT_PI = 1.77245385090551602730;

// A few instructions take subnormal floats as zero, and give none.
inline float flushed(float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

// The C library cannot reach a device's memory, so it stores its second result in a variable.
template <class T, class Function>
float storing(T* target, Function function)
{
    T second{};
    float first = function(&second);
    *target = second;
    return first;
}

// These give NaN if either number is one, and put -0 below 0.
template <class T>
T larger(T a, T b)
{
    if constexpr (is_short_pair<T>) return {larger(a.x, b.x), larger(a.y, b.y)};
    else return a != a || a > b || (a == b && __builtin_signbit(double(b))) ? a : b;
}
template <class T>
T smaller(T a, T b)
{
    if constexpr (is_short_pair<T>) return {smaller(a.x, b.x), smaller(a.y, b.y)};
    else return a != a || a < b || (a == b && __builtin_signbit(double(a))) ? a : b;
}
// These pass over a NaN.
template <class T> T larger_number(T a, T b) { return a != a ? b : b != b ? a : larger(a, b); }
template <class T> T smaller_number(T a, T b) { return a != a ? b : b != b ? a : smaller(a, b); }

// x * y + z for 16-bit floats, rounded to odd so that narrowing it rounds once.
inline double fused(double x, double y, double z)
{
    double product = x * y, sum = product + z, part = sum - product;
    double lost = (product - (sum - part)) + (z - part);
    bool is_exact = lost == 0 || lost != lost;
    return is_exact || __builtin_bit_cast(uint64_t, sum) & 1 ? sum : __builtin_nextafter(sum, lost * __builtin_inf());
}

// Exact at the multiples of a half.
inline double sin_pi(double x)
{
    if (__builtin_fabs(x) * PI > Format<float>::LARGEST) return __builtin_nan("");
    double turn = __builtin_remainder(x, 2);
    if (turn == __builtin_rint(turn)) return __builtin_copysign(0, x);
    return __builtin_sin(PI * turn);
}
inline double cos_pi(double x)
{
    if (__builtin_fabs(x) * PI > Format<float>::LARGEST) return __builtin_nan("");
    return __builtin_sin(PI * (0.5 - __builtin_fabs(__builtin_remainder(x, 2))));
}

inline double norm(int count, const float* values)
{
    double length = __builtin_fabs(values[0]);
    for (int i = 1; i < count; i++) length = __builtin_hypot(length, values[i]);
    return length;
}

inline double norm4(double x, double y, double z, double w) { return __builtin_hypot(__builtin_hypot(x, y), __builtin_hypot(z, w)); }

inline double erfcx(double x)
{
    if (x < 25) return __builtin_exp(x * x) * __builtin_erfc(x);
    double step = 0.5 / (x * x);
    return (1 - step * (1 - 3 * step * (1 - 5 * step))) / (x * ROOT_PI);
}

// By Newton's method on log erfc, which is concave, from a point past the root.
inline double erfc_inverse(double y)
{
    if (y > 1) return -erfc_inverse(2 - y);
    if (!(y > 0)) return y == 0 ? __builtin_inf() : __builtin_nan("");
    double x = __builtin_sqrt(__builtin_fabs(__builtin_log(y)));
    for (int i = 0; i < 7; i++) x += __builtin_log(__builtin_erfc(x) / y) * erfcx(x) * ROOT_PI / 2;
    return x;
}
inline double erf_inverse(double y)
{
    return __builtin_fabs(y) < 0x1p-16 ? y * ROOT_PI / 2 : __builtin_copysign(erfc_inverse(1 - __builtin_fabs(y)), y);
}

// The modified Bessel function of order 0 or 1, by its series. Past 100 it overflows a float.
inline double bessel_i(int order, double x)
{
    if (__builtin_fabs(x) > 100) return (order ? x : 1) * __builtin_inf();
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; __builtin_fabs(term) > 0x1p-40 * __builtin_fabs(sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
    return sum;
}

inline uint32_t permuted(uint64_t bytes, uint32_t selectors)
{
    uint32_t result = 0;
    for (int i = 0; i < 4; i++) result |= uint32_t(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

template <class T>
T high_product(T x, T y)
{
    if constexpr (sizeof(T) == 4) return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>(x) * y >> 32;
    else return std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>(x) * y >> 64;
}

inline int64_t low_24_bits(int x) { return int64_t((x & 0xffffff) ^ 0x800000) - 0x800000; }

}  // namespace ascdbg::simt
