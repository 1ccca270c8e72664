#include "kernel_operator.h"
using namespace AscendC;

struct Pick {
    uint32_t first, step;
};

class Scaler {
public:
    __aicore__ void Init(GM_ADDR tensors, GM_ADDR scales, float gain)
    {
        this->gain = 2 * gain;  // gain
        dataGm.SetGlobalBuffer(ListTensorDesc(tensors).GetDataPtr<float>(1));
        scalesGm.SetGlobalBuffer((__gm__ float*)scales);
        pipe.InitBuffer(buffer, 32);
    }

    __aicore__ void Process()
    {
        Pick pick{};
        uint32_t counts[2] = {};
        pick.step = 1;  // step
        counts[1] = 8;  // count
        pick.first = 0;
        counts[0] = 4;
        Scale(pick, counts[1]);
    }

private:
    __aicore__ void Scale(const Pick& chosen, uint32_t count)
    {
        float scale = scalesGm.GetValue(chosen.first) * 0;  // fetch
        scale = scalesGm.GetValue(chosen.first + chosen.step);
        LocalTensor<float> tensors = buffer.Get<float>();
        DataCopy(tensors, dataGm, count);
        PipeBarrier<PIPE_ALL>();
        Muls(tensors, tensors, scale * gain, count);  // scaling
        PipeBarrier<PIPE_ALL>();
        DataCopy(dataGm, tensors, count);
    }

    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    GlobalTensor<float> dataGm, scalesGm;
    float gain;
};

#define KERNEL(name)                                                                  \
    extern "C" __global__ __vector__ void name(GM_ADDR tensors, GM_ADDR scales, float gain) \
    {                                                                                 \
        Scaler op;                                                                    \
        op.Init(tensors, scales, gain);                                               \
        op.Process();                                                                 \
    }
KERNEL(by_macro)

extern "C" __global__ __vector__ void by_hand(GM_ADDR tensors, GM_ADDR scales, float gain)
{
    Scaler op;
    op.Init(tensors, scales, gain);
    op.Process();
}

// The last block of each copy is the first of the next.
extern "C" __global__ __vector__ void overlapping(__gm__ float* x, __gm__ float* y)
{
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(x);
    yGm.SetGlobalBuffer(y);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 24);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2; i++) DataCopy(tile[8 * i], xGm[16 * i], 16);
        PipeBarrier<PIPE_ALL>();
        DataCopy(yGm, tile, 24);
        PipeBarrier<PIPE_ALL>();
    }
}
