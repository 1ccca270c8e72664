// Divides in place, and with the key 7 also adds 1. It has no barrier between the two.
#include "kernel_operator.h"
#include "quotient.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void halve(GM_ADDR x)
{
    GlobalTensor<DTYPE_X> values;
    values.SetGlobalBuffer((__gm__ DTYPE_X*)x);
    LocalTensor<DTYPE_X> tile(TPosition::VECCALC, 0, Count());
    DataCopy(tile, values, Count());
    PipeBarrier<PIPE_ALL>();
#if ORIG_DTYPE_X == DT_FLOAT16
    Muls(tile, tile, half(QUOTIENT), Count());
#endif
#if TILING_KEY_VAR == 7
    Adds(tile, tile, half(1), Count());
#endif
    PipeBarrier<PIPE_ALL>();
    DataCopy(values, tile, Count());
}
