#pragma once
#include "../inc/sizes.h"
#include "kernel_operator.h"

template <AscendC::HardEvent event>
__aicore__ inline void Order()
{
    AscendC::SetFlag<event>(0);
    AscendC::WaitFlag<event>(0);
}
