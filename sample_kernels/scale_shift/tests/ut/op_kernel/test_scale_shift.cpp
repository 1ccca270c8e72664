#include "../../../op_kernel/scale_shift_tiling_data.h"
#include "gtest/gtest.h"
#include "tikicpulib.h"

extern "C" __global__ __aicore__ void scale_shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling);

TEST(ScaleShift, ShortLastTile)
{
    const uint32_t total = 500, blocks = 2;
    auto x = (float*)AscendC::GmAlloc(total * sizeof(float));
    auto y = (float*)AscendC::GmAlloc(total * sizeof(float));
    auto tiling = (ScaleShiftTilingData*)AscendC::GmAlloc(sizeof(ScaleShiftTilingData));
    *tiling = {total, 128, 2.0f, 1.0f};
    for (uint32_t i = 0; i < total; i++) x[i] = i;

    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    ICPU_RUN_KF(scale_shift, blocks, (GM_ADDR)x, (GM_ADDR)y, nullptr, (GM_ADDR)tiling);

    uint32_t wrong = 0;
    for (uint32_t i = 0; i < total; i++) wrong += y[i] != 2.0f * i + 1.0f;
    EXPECT_EQ(wrong, 0U);
    AscendC::GmFree(x);
    AscendC::GmFree(y);
    AscendC::GmFree(tiling);
}
