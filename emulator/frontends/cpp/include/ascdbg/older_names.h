// Older spellings of the cross-core flags and of cube calls. No page describes them, yet operators use them.
#pragma once
#include "ascdbg/generated/basic.h"

namespace AscendC {

constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13, SYNC_AIV_ONLY_ALL = 14;

template <pipe_t pipe, uint8_t mode = 2>
void NotifyEvent(uint16_t flag) { CrossCoreSetFlag<mode, pipe>(flag); }
template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
void WaitEvent(uint16_t flag) { CrossCoreWaitFlag<mode, pipe>(flag); }

// The flags here need no memory of their own.
inline void SetSyncBaseAddr(uint64_t) {}

// Operators keep this form for their vector cores' pass, where it is compiled and never run.
template <class T = int32_t>
struct FixpipeParams {
    FixpipeParams() = default;
    FixpipeParams(uint16_t count, uint16_t length, uint16_t source, uint32_t destination)
        : cburstNum(count), burstLen(length), srcStride(source), dstStride(destination) {}

    uint16_t cburstNum = 1, burstLen = 1, srcStride = 0;
    uint32_t dstStride = 0;
    struct { QuantMode_t quantPre; uint64_t deqScalar; } quantParams{};
    struct { bool nz2ndEn; uint16_t ndNum, srcNdStride, dstNdStride, originalNSize; } nz2ndParams{};
    bool reluEn = false;
    uint8_t unitFlag = 0;
};

template <class To, class From>
void Fixpipe(const ascdbg::View<To>&, const LocalTensor<From>&, const FixpipeParams<From>&)
{
    if (ascdbg::IsCube()) ascdbg::calls::Lacks("`Fixpipe` with `FixpipeParams`");
}
template <class To, class From>
void Fixpipe(const ascdbg::View<To>& to, const LocalTensor<From>& from, const LocalTensor<uint64_t>&, const FixpipeParams<From>& params)
{
    Fixpipe(to, from, params);
}

template <class T>
void Load3DSetPaddingCal(T value) { SetLoadDataPaddingValue(value); }

inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t pads[4])
{
    SetFmatrix(height, width, pads, FmatrixMode::FMATRIX_LEFT);
}

}  // namespace AscendC
