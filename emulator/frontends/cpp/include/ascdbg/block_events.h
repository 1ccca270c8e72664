// Older spellings of the cross-core flags. No page describes them, yet operators use them.
#pragma once
#include "ascdbg/generated/basic.h"

namespace AscendC {

constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13, SYNC_AIV_ONLY_ALL = 14;

template <pipe_t pipe, uint8_t mode = 2>
void NotifyEvent(uint16_t flag) { CrossCoreSetFlag<mode, pipe>(flag); }
template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
void WaitEvent(uint16_t flag) { CrossCoreWaitFlag<mode, pipe>(flag); }

}  // namespace AscendC
