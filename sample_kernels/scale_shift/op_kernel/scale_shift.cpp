// y = x * scale + shift. The cores take the tiles in turn, and the last tile may be short.
#include "kernel_operator.h"
#include "scale_shift_tiling_data.h"

using namespace AscendC;

#ifdef FIXED
using OutputQueue = TQue<TPosition::VECOUT, 1>;
#else
using OutputQueue = TQue<TPosition::VECIN, 1>;  // The bug: this orders MTE2 and V, not V and MTE3.
#endif

extern "C" __global__ __aicore__ void scale_shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    auto data = (__gm__ ScaleShiftTilingData*)tiling;
    const uint32_t total = data->total, tileLength = data->tileLength;
    const float scale = data->scale, shift = data->shift;
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x, total);
    yGm.SetGlobalBuffer((__gm__ float*)y, total);

    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    OutputQueue outputs;
    pipe.InitBuffer(inputs, 2, tileLength * sizeof(float));
    pipe.InitBuffer(outputs, 2, tileLength * sizeof(float));

    for (uint32_t start = GetBlockIdx() * tileLength; start < total; start += GetBlockNum() * tileLength) {
        const uint32_t count = total - start < tileLength ? total - start : tileLength;
        const DataCopyExtParams row{1, count * (uint32_t)sizeof(float), 0, 0, 0};

        LocalTensor<float> xLocal = inputs.AllocTensor<float>();
        DataCopyPad(xLocal, xGm[start], row, DataCopyPadExtParams<float>{false, 0, 0, 0});
        inputs.EnQue(xLocal);

        xLocal = inputs.DeQue<float>();
        LocalTensor<float> yLocal = outputs.AllocTensor<float>();
        Muls(xLocal, xLocal, scale, count);
        PipeBarrier<PIPE_V>();
        Adds(yLocal, xLocal, shift, count);
        inputs.FreeTensor(xLocal);
        outputs.EnQue(yLocal);

        yLocal = outputs.DeQue<float>();
        DataCopyPad(yGm[start], yLocal, row);
        outputs.FreeTensor(yLocal);
    }
}
