// SIMT's short vectors, and arithmetic on bfloat16_t that stays in that type.
#pragma once
#include "ascdbg/numbers.h"

#define ASCDBG_PAIR(name, T) struct alignas(2 * sizeof(T)) name { T x, y; };
#define ASCDBG_VECTORS(name, T)                              \
    ASCDBG_PAIR(name##2, T)                                  \
    struct alignas(4 * sizeof(T)) name##3 { T x, y, z; };    \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };
ASCDBG_VECTORS(char, signed char) ASCDBG_VECTORS(uchar, unsigned char)
ASCDBG_VECTORS(short, short) ASCDBG_VECTORS(ushort, unsigned short)
ASCDBG_VECTORS(int, int) ASCDBG_VECTORS(uint, unsigned)
ASCDBG_VECTORS(long, long) ASCDBG_VECTORS(ulong, unsigned long)
ASCDBG_VECTORS(longlong, long long) ASCDBG_VECTORS(ulonglong, unsigned long long)
ASCDBG_VECTORS(float, float)
ASCDBG_PAIR(half2, half) ASCDBG_PAIR(bfloat16x2_t, bfloat16_t)
ASCDBG_PAIR(float8_e4m3x2_t, float8_e4m3_t) ASCDBG_PAIR(float8_e5m2x2_t, float8_e5m2_t)
ASCDBG_PAIR(hifloat8x2_t, hifloat8_t)

namespace ascdbg::simt {

template <class T>
constexpr bool is_short_pair = std::is_same_v<T, half2> || std::is_same_v<T, bfloat16x2_t>;
template <class T>
using IfPair = std::enable_if_t<is_short_pair<T>, T>;

template <class A, class B>
constexpr bool gives_bfloat16 = std::is_same_v<A, bfloat16_t> && (std::is_same_v<A, B> || std::is_integral_v<B>);
template <class A, class B>
using IfBfloat16 = std::enable_if_t<gives_bfloat16<A, B> || gives_bfloat16<B, A>, bfloat16_t>;

}  // namespace ascdbg::simt

#define ASCDBG_SHORT_OPERATOR(symbol)                                                                      \
    template <class A, class B>                                                                            \
    constexpr ascdbg::simt::IfBfloat16<A, B> operator symbol(A a, B b)                                     \
    {                                                                                                      \
        return float(bfloat16_t(a)) symbol float(bfloat16_t(b));                                           \
    }                                                                                                      \
    template <class T>                                                                                     \
    constexpr ascdbg::simt::IfPair<T> operator symbol(T a, T b) { return {a.x symbol b.x, a.y symbol b.y}; } \
    template <class T>                                                                                     \
    constexpr ascdbg::simt::IfPair<T>& operator symbol##=(T& a, T b) { return a = a symbol b; }
ASCDBG_SHORT_OPERATOR(+) ASCDBG_SHORT_OPERATOR(-) ASCDBG_SHORT_OPERATOR(*) ASCDBG_SHORT_OPERATOR(/)

template <class T> constexpr ascdbg::simt::IfBfloat16<T, T> operator-(T a) { return -float(a); }
template <class T> constexpr ascdbg::simt::IfPair<T> operator-(T a) { return {-a.x, -a.y}; }

#define ASCDBG_SHORT_STEP(symbol, step)                                                                  \
    template <class T>                                                                                   \
    constexpr ascdbg::simt::IfBfloat16<T, T>& operator symbol(T& a) { return a += step; }                \
    template <class T>                                                                                   \
    constexpr ascdbg::simt::IfPair<T>& operator symbol(T& a) { return a += T{step, step}; }              \
    template <class T, std::enable_if_t<ascdbg::simt::is_short_pair<T> || std::is_same_v<T, bfloat16_t>, int> = 0> \
    constexpr T operator symbol(T& a, int) { T old = a; symbol a; return old; }
ASCDBG_SHORT_STEP(++, 1) ASCDBG_SHORT_STEP(--, -1)
