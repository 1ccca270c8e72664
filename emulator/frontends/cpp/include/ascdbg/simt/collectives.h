// What SIMT's atomics, shuffles, votes and reductions are made of.
#pragma once
#include "ascdbg/simt/maths.h"

namespace ascdbg::simt {

template <class T>
T sum(T a, T b)
{
    if constexpr (std::is_integral_v<T>) return std::make_unsigned_t<T>(a) + b;
    else return a + b;
}

template <Atomic kind, class T>
T updated(T old, T value, T expected)
{
    if constexpr (kind == Atomic::ADD) return sum(old, value);
    else if constexpr (kind == Atomic::SUB && std::is_integral_v<T>) return std::make_unsigned_t<T>(old) - value;
    else if constexpr (kind == Atomic::SUB) return old - value;
    else if constexpr (kind == Atomic::EXCH) return value;
    else if constexpr (kind == Atomic::MAX) return larger(old, value);
    else if constexpr (kind == Atomic::MIN) return smaller(old, value);
    else if constexpr (kind == Atomic::INC) return old >= value ? 0 : old + 1;
    else if constexpr (kind == Atomic::DEC) return old == 0 || old > value ? value : old - 1;
    else if constexpr (kind == Atomic::AND) return old & value;
    else if constexpr (kind == Atomic::OR) return old | value;
    else if constexpr (kind == Atomic::XOR) return old ^ value;
    else if constexpr (is_short_pair<T>) return __builtin_bit_cast(uint32_t, old) == __builtin_bit_cast(uint32_t, expected) ? value : old;
    else return old == expected ? value : old;
}

template <Atomic kind, class T>
T update(T* address, T value, T expected = {})
{
    if (sizeof(T) == 8 && is_shared(address)) bad_argument("an atomic on 64 bits works only in GM, and this address is in UB");
    T old = atomic(address, kind, [=](T found) { return updated<kind>(found, value, expected); });
    // The pages forbid the use of this result, as the device's is wrong.
    if constexpr (is_short_float<T>) return __builtin_nanf("");
    else return old;
}

enum class Shuffle { INDEX, UP, DOWN, XOR };

template <Shuffle kind, class T>
T shuffle(T value, uint32_t by, int32_t width)
{
    if (width < 1 || width > warpSize || width & (width - 1)) {
        bad_argument("a shuffle's width must be 1, 2, 4, 8, 16 or 32");
        width = warpSize;
    }
    uint32_t own = lane(), place = own % width, first = own - place, last = first + width - 1;
    if constexpr (kind == Shuffle::INDEX) return from_lane(value, first + by % width);
    if constexpr (kind == Shuffle::UP) return from_lane(value, by > place ? own : own - by);
    if constexpr (kind == Shuffle::DOWN) return from_lane(value, by > last - own ? own : own + by);
    return from_lane(value, (own ^ by) > last ? own : own ^ by);
}

inline uint32_t ballot(bool predicate)
{
    Lanes lanes = exchange(predicate);
    uint32_t votes = 0;
    for (int each = 0; each < warpSize; each++) votes |= uint32_t(lanes.values[each]) << each;
    return votes;
}

// Neighbours first, as a tree. A lane that is not active is left out.
template <class T>
T reduce(T value, T (*combine)(T, T))
{
    using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    Lanes lanes = exchange(__builtin_bit_cast(Bits, value));
    for (int step = 1; step < warpSize; step *= 2) {
        for (int left = 0, right = step; left < warpSize; left += 2 * step, right += 2 * step) {
            if (!(lanes.active >> right & 1)) continue;
            T result = __builtin_bit_cast(T, Bits(lanes.values[right]));
            if (lanes.active >> left & 1) result = combine(__builtin_bit_cast(T, Bits(lanes.values[left])), result);
            lanes.values[left] = __builtin_bit_cast(Bits, result);
            lanes.active |= 1u << left;
        }
    }
    return __builtin_bit_cast(T, Bits(lanes.values[0]));
}

}  // namespace ascdbg::simt
