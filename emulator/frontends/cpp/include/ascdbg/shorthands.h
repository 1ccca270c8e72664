// What is written in C++ on top of the generated declarations.
#pragma once
#include <limits>

#include "ascdbg/bit_modes.h"
#include "ascdbg/generated/basic.h"

namespace AscendC {

#define ASCDBG_OPERATOR(symbol, ...)                       \
    template <class T>                                     \
    auto operator symbol(LocalTensor<T> a, LocalTensor<T> b) { return ascdbg::Formula{[=](auto dst) { __VA_ARGS__; }}; }
#define ASCDBG_ARITHMETIC(symbol, name) ASCDBG_OPERATOR(symbol, name(dst, a, b, dst.GetSize()))
#define ASCDBG_BITWISE(symbol, name) \
    ASCDBG_OPERATOR(symbol, name(Halves_(dst), Halves_(a), Halves_(b), Halves_(dst).GetSize()))
#define ASCDBG_COMPARISON(symbol, mode) ASCDBG_OPERATOR(symbol, Compare(dst, a, b, CMPMODE::mode, a.GetSize()))
template <class T> auto Halves_(LocalTensor<T> tensor) { return tensor.template ReinterpretCast<uint16_t>(); }
ASCDBG_ARITHMETIC(+, Add) ASCDBG_ARITHMETIC(-, Sub) ASCDBG_ARITHMETIC(*, Mul) ASCDBG_ARITHMETIC(/, Div)
ASCDBG_BITWISE(&, And) ASCDBG_BITWISE(|, Or)
ASCDBG_COMPARISON(<, LT) ASCDBG_COMPARISON(>, GT) ASCDBG_COMPARISON(<=, LE) ASCDBG_COMPARISON(>=, GE)
ASCDBG_COMPARISON(==, EQ) ASCDBG_COMPARISON(!=, NE)

template <class T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const uint16_t lengths[4], uint32_t sorted[4],
             uint16_t validBit, int32_t repeatTimes)
{
    MrgSort(dst, src, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeatTimes));
    if (!isExhaustedSuspension) return;
    uint16_t counts[4];
    GetMrgSortResult(counts[0], counts[1], counts[2], counts[3]);
    for (int list = 0; list < 4; list++) sorted[list] = counts[list];
}

#define ASCDBG_LIMIT(name, standard, halfBits, bfloatBits)                                     \
    static constexpr T name()                                                                  \
    {                                                                                          \
        if constexpr (!ascdbg::is_short_float<T>) return standard;                             \
        else return __builtin_bit_cast(T, uint16_t(std::is_same_v<T, half> ? halfBits : bfloatBits)); \
    }                                                                                          \
    static void name(LocalTensor<T> dst, uint32_t count) { Duplicate(dst, name(), count); }
template <class T>
struct NumericLimits {
    using Standard_ = std::numeric_limits<T>;
    ASCDBG_LIMIT(Max, Standard_::max(), 0x7bff, 0x7f7f)
    ASCDBG_LIMIT(Lowest, Standard_::lowest(), 0xfbff, 0xff7f)
    ASCDBG_LIMIT(Min, Standard_::min(), 0x0400, 0x0080)
    ASCDBG_LIMIT(DeNormMin, Standard_::denorm_min(), 1, 1)
    ASCDBG_LIMIT(Infinity, Standard_::infinity(), 0x7c00, 0x7f80)
    ASCDBG_LIMIT(NegativeInfinity, -Standard_::infinity(), 0xfc00, 0xff80)
    ASCDBG_LIMIT(QuietNaN, Standard_::quiet_NaN(), 0x7e00, 0x7fc0)
    ASCDBG_LIMIT(SignalingNaN, Standard_::signaling_NaN(), 0x7d00, 0x7fa0)
};

}  // namespace AscendC
