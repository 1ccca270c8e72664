// y = x * steps[0] + steps[1]. Key 2 lacks a barrier, and key 3 waits for ever.
#include "../tools/queues.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    if ASCEND_IS_AIC return;
    InitSocState();
    GET_TILING_DATA(data, tiling);
    GET_TILING_DATA_MEMBER(ShiftTiling, amounts, amounts, tiling);
    if (!TILING_KEY_LIST(1, 2, 3)) return;
    if (TILING_KEY_IS(3)) WaitFlag<HardEvent::MTE2_V>(1);
    const uint32_t count = data.blocks * FLOATS_PER_BLOCK, start = GetBlockIdx() * count;
    GlobalTensor<DTYPE_X> input;
    GlobalTensor<DTYPE_Y> output;
    input.SetGlobalBuffer((__gm__ DTYPE_X*)x + start);
    output.SetGlobalBuffer((__gm__ DTYPE_Y*)y + start);
    LocalTensor<float> tile(TPosition::VECCALC, 0, count);
    DataCopy(tile, input, count);
    Order<HardEvent::MTE2_V>();
    Muls(tile, tile, data.amounts.steps[0], count);
    if (!TILING_KEY_IS(2)) PipeBarrier<PIPE_V>();
    Adds(tile, tile, amounts.steps[1], count);
    Order<HardEvent::V_MTE3>();
    DataCopy(output, tile, count);
    if (GetBlockIdx() == 0) *(__gm__ bool*)GetUserWorkspace(workspace) = GetSysWorkSpacePtr() != nullptr;
}
