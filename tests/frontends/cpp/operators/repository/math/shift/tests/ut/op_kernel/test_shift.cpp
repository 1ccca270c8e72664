#include "ascendc/host_api/tiling/template_argument.h"
#include "gtest/gtest.h"
#include "tiling/tiling_api.h"
#ifdef __CCE_KT_TEST__
#include "data_utils.h"
#include "tikicpulib.h"
#endif

extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling);

// The macro and the enumerator of one name, as the vendor numbers them.
static_assert(DT_HIFLOAT8 == 34 && int(matmul_tiling::DataType::DT_FLOAT16) == 1);

// A struct of the host's may have a member whose type the test defines.
struct Mc2Msg { uint64_t words[2]; };
static_assert(sizeof(Envelope) == 24);
using Unused = ForAnotherProduct;  // Nothing defines the type of its member.

constexpr size_t BYTES = 32 * sizeof(float);

class Shift : public testing::Test {
protected:
    static void SetUpTestCase() { puts("the suite begins"); }
    void SetUp() override
    {
        x = (uint8_t*)AscendC::GmAlloc(BYTES);
        y = (uint8_t*)AscendC::GmAlloc(BYTES);
        workspace = (uint8_t*)AscendC::GmAlloc(32);
        tiling = (ShiftTiling*)AscendC::GmAlloc(sizeof(ShiftTiling));
        *tiling = {2, {{2, 5}}};
    }
    void TearDown() override
    {
        for (void* each : {x, y, workspace, (uint8_t*)tiling}) AscendC::GmFree(each);
    }
    void Launch(int key)
    {
        ICPU_SET_TILING_KEY(key);
        AscendC::SetKernelMode(KernelMode::AIV_MODE);
        ICPU_RUN_KF(shift, CORES, x, y, workspace, (uint8_t*)tiling);
    }
    void WithScripts()
    {
        system("cp -r ../../../../math/shift/tests/ut/op_kernel/shift_data ./");
        system("cd shift_data && python3 gen_data.py");
        Load("shift_data/x.bin", x, BYTES);
        Launch(1);
        Save("shift_data/y.bin", y, BYTES);
        system("cd shift_data && python3 compare_data.py > /dev/null 2>&1");
    }
    uint8_t *x, *y, *workspace;
    ShiftTiling* tiling;
};

TEST_F(Shift, good_scripts) { WithScripts(); }

TEST_F(Shift, good_in_place)
{
    EXPECT_EQ(system("cd ../../../../math/shift/tests/ut/op_kernel/shift_data && python3 gen_data.py"), 0);
}

TEST_F(Shift, good_twice)
{
    Launch(1);
    EXPECT_FLOAT_EQ(((float*)y)[31], 5);
    ASSERT_TRUE(workspace[0]);
    ((float*)x)[31] = 10;
    Launch(1);
    EXPECT_NEAR(((float*)y)[31], 25, 1e-6);
}

__aicore__ void follow(GM_ADDR table) { **(__gm__ int* __gm__*)table = 7; }

TEST_F(Shift, good_callables)
{
    *(uint8_t**)x = y;
    ICPU_RUN_KF(follow, 1, x);
    EXPECT_EQ(*(int*)y, 7);
    auto wrapper = [](GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR d) { shift(a, b, c, d); };
    ICPU_SET_TILING_KEY(1);
    ICPU_RUN_KF(wrapper, 1, y, x, workspace, (uint8_t*)tiling);
    EXPECT_EQ(((float*)x)[1], 5);
}

__global__ __aicore__ void hand_over(GM_ADDR address)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    AscendC::TPipe pipe;
    AscendC::GlobalTensor<float> data;
    data.SetGlobalBuffer((__gm__ float*)address);
    if (AscendC::GetBlockIdx() == 0) AscendC::InitOutput(data, 8, 1.0f);
#ifndef __CCE_KT_TEST__
    AscendC::SyncAll();
#endif
    if (AscendC::GetBlockIdx() != 1) return;
    AscendC::TBuf<> buffer;
    pipe.InitBuffer(buffer, 32);
    AscendC::Duplicate(buffer.Get<float>(), 2.0f, 8);
    AscendC::PipeBarrier<PIPE_ALL>();
#ifndef ASCENDC_CPU_DEBUG
    AscendC::DataCopy(data, buffer.Get<float>(), 8);
#endif
}

TEST_F(Shift, good_hidden_sync_and_copy)
{
    ICPU_RUN_KF(hand_over, 2, x);
    EXPECT_EQ(*(float*)x, 2);
}

class Values : public testing::TestWithParam<int> {};
TEST_P(Values, good_each) { printf("value %d\n", GetParam()); }
INSTANTIATE_TEST_CASE_P(Two, Values, testing::Values(3, 4));

TEST(Plain, good_skip) { GTEST_SKIP() << "not today"; FAIL(); }
TEST(Plain, DISABLED_good) { FAIL(); }

TEST_F(Shift, stuck) { Launch(3); }
TEST_F(Shift, crashes) { *(volatile int*)8 = 1; }
TEST_F(Shift, racy) { Launch(2); }
TEST_F(Shift, idle) { Launch(9); }
TEST_F(Shift, overruns) { workspace[35] = 1; }
TEST_F(Shift, leaks) { void* kept = AscendC::GmAlloc(64); }
TEST_F(Shift, wrong_results) { tiling->amounts.steps[1] = 6, WithScripts(); }
TEST(Scripts, absent_module) { system("python3 -c 'import not_installed' 2> /dev/null; true"); }
TEST(Scripts, absent_folder) { system("cp -r absent ./"), system("cd absent"); }

TEST(Plain, asserts)
{
    EXPECT_LT(2 + 2, 3) << "a remark";
    ASSERT_FLOAT_EQ(1.0f, 1.001f);
    puts("not reached");
}

ASCENDC_TPL_ARGS_DECL(Shift, ASCENDC_TPL_UINT_DECL(mode, 2, ASCENDC_TPL_UI_LIST, 7, 3, 5),
                      ASCENDC_TPL_BOOL_DECL(twice, 0, 1), ASCENDC_TPL_DTYPE_DECL(type, 10, 20),
                      ASCENDC_TPL_UINT_DECL(tiles, 4, ASCENDC_TPL_UI_MIX, 2, 1, 3, 8, 9, 16, 32));

TEST(Keys, from_template_arguments)
{
    EXPECT_EQ(GET_TPL_TILING_KEY(7, 0, 10, 1), 0 + (10 << 3));
    EXPECT_EQ(GET_TPL_TILING_KEY(5, 1, 20, 9), 2 + (1 << 2) + (20 << 3) + (4 << 11));
    EXPECT_EQ(GET_TPL_TILING_KEY(3, 0, 10, 32), 1 + (10 << 3) + (6 << 11));
    EXPECT_EQ(GET_TPL_TILING_KEY(3, 0, 10, 4), UINT64_MAX);
}
