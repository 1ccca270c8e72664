// Kernels with no host program, for `ascdbg.load`.
#include "kernel_operator.h"

using namespace AscendC;

enum class Order : uint8_t { FORWARD, BACKWARD };
struct Range { int32_t first, count; };
struct PickTiling {
    Range range;
    Order order;
    half scale;
    uint32_t low : 4, high : 12;
    int64_t extras[3];
};

template <class T, int FACTOR>
__global__ __aicore__ void scale(__gm__ T* x, __gm__ T* y, uint8_t count, T offset)
{
    for (int i = 0; i < count; i++) {
        T value = x[i];
        y[i] = value * FACTOR + offset;  // scaling
    }
}

namespace shop {
__global__ __aicore__ void pick(GM_ADDR out, GM_ADDR absent, GM_ADDR tiling, Range more, int)
{
    auto data = reinterpret_cast<__gm__ PickTiling*>(tiling);
    auto results = reinterpret_cast<__gm__ int64_t*>(out);

    results[0] = data->range.first + data->range.count;  // picking
    results[1] = data->order == Order::BACKWARD;
    results[2] = static_cast<float>(data->scale) * 4;
    results[3] = data->high * 100 + data->low;
    results[4] = data->extras[0] + data->extras[1] + data->extras[2];
    results[5] = more.first * more.count / (absent == nullptr);
}
}  // namespace shop

#define DECLARE_TOTAL(T)                                                                       \
    extern "C" __global__ __aicore__ void total_##T(GM_ADDR tensors, __gm__ T* sums, GM_ADDR workspace) \
    {                                                                                          \
        Total<T>(tensors, sums, (__gm__ T*)GetUserWorkspace(workspace));                       \
    }

template <class T>
__aicore__ void Total(GM_ADDR tensors, __gm__ T* sums, __gm__ T* scratch)
{
    ListTensorDesc list(tensors);
    for (uint32_t index = 0; index < list.GetSize(); index++) {
        uint64_t shape[2];
        TensorDesc<T> tensor;
        tensor.SetShapeAddr(shape);
        list.GetDesc(tensor, index);
        *scratch = 0;
        for (uint64_t i = 0; i < shape[0] * shape[1]; i++) *scratch += tensor.GetDataPtr()[i];
        sums[index] = *scratch;
    }
}

DECLARE_TOTAL(float)

void StartPick(void* out, void* tiling) { shop::pick<<<1, nullptr, nullptr>>>(out, nullptr, tiling, Range{}, 0); }

void CalledByNothing();
int main() { CalledByNothing(); }
