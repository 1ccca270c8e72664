// All of SIMT but the cooperative groups. It precedes each unit that uses SIMT.
#pragma once
#include <ctime>

#include "ascdbg/enums.h"
#include "ascdbg/simt/collectives.h"
#include "ascdbg/simt/constants.h"
#include "ascdbg/simt/engine.h"
#include "c_api/asc_simd.h"

// These need everything above.
#include "ascdbg/generated/simt.h"

#define LAUNCH_BOUND(threads) __launch_bounds__(threads)

namespace cce {
using ::dim3;
}

namespace AscendC::Simt {

using Dim3 = dim3;
using ::printf;

template <auto function, class... Arguments>
void VF_CALL(Dim3 threads, Arguments&&... arguments) { asc_vf_call<function>(threads, arguments...); }

template <int32_t axis = 0> uint32_t GetThreadIdx() { return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z; }
template <int32_t axis = 0> uint32_t GetThreadNum() { return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z; }

enum class SatMode { NO_SAT, SAT };

template <class To, class From, RoundMode mode, SatMode sat = SatMode::NO_SAT>
To Cast(From x)
{
    using ascdbg::simt::Round;
    constexpr Round round = mode == RoundMode::CAST_FLOOR ? Round::rd : mode == RoundMode::CAST_CEIL ? Round::ru
        : mode == RoundMode::CAST_ROUND ? Round::rna : mode == RoundMode::CAST_ODD ? Round::ro
        : mode == RoundMode::CAST_TRUNC ? Round::rz : Round::rn;
    return ascdbg::simt::convert<To, round, sat == SatMode::SAT>(x);
}

}  // namespace AscendC::Simt
