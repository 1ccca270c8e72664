// Matmul in each of its forms. One kernel picks a case at run time, so that all share a build.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

struct Job {
    int32_t variant, m, n, k, baseM, baseN, pitchC, partStep;
};
struct Pointers { GM_ADDR a; GM_ADDR b; GM_ADDR c; GM_ADDR extraA; GM_ADDR extraB; };

template <class T, CubeFormat format = CubeFormat::ND, bool transposed = false, LayoutMode layout = LayoutMode::NONE, bool shared = false>
using InGm = MatmulType<TPosition::GM, format, T, transposed, layout, shared>;

template <class T>
__aicore__ GlobalTensor<T> At(GM_ADDR address)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}

__aicore__ TCubeTiling TilingOf(const Job& job)
{
    TCubeTiling tiling;
    tiling.M = tiling.singleCoreM = job.m, tiling.N = tiling.singleCoreN = job.n;
    tiling.Ka = tiling.Kb = tiling.singleCoreK = job.k;
    tiling.baseM = job.baseM, tiling.baseN = job.baseN, tiling.baseK = 32, tiling.isBias = 1;
    return tiling;
}

template <class Mm>
__aicore__ void Start(Mm& mm, const Pointers& at, const Job& job)
{
    TCubeTiling tiling = TilingOf(job);
    mm.Init(&tiling);
    mm.SetTensorA(At<typename Mm::AType::T>(at.a), Mm::AType::isTrans);
    mm.SetTensorB(At<typename Mm::BType::T>(at.b), Mm::BType::isTrans);
}

template <class A, class B, class C, const auto& config = CFG_NORM,
          template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy>
__aicore__ void Whole(const Pointers& at, const Job& job)
{
    MatmulImpl<A, B, C, InGm<typename GetMmDstType<typename A::T>::Type>, config, MatmulCallBackFunc<>, Policy> mm;
    Start(mm, at, job);
    if (job.pitchC) mm.SetOrgShape(job.m, job.n, job.k, job.k, job.pitchC);
    if constexpr (ascdbg::is_sparse<B>) {
        mm.SetSparseIndex(At<uint8_t>(at.extraB));
    } else if constexpr (ascdbg::scale_format_of<A> >= 0) {
        mm.SetTensorScaleA(At<fp8_e8m0_t>(at.extraA), A::isScaleTrans);
        mm.SetTensorScaleB(At<fp8_e8m0_t>(at.extraB), B::isScaleTrans);
    } else {
        if (at.extraA) mm.SetBias(At<typename decltype(mm)::BiasType::T>(at.extraA));
        if (at.extraB) mm.SetQuantVector(At<uint64_t>(at.extraB));
    }
    if constexpr (ToMatmulConfig(config).isPartialOutput) {
        while (mm.Iterate()) {  // Vector cores go round as often as the cube core.
            mm.GetTensorC(At<typename C::T>(at.c), 1);
            if ASCEND_IS_AIC { CrossCoreSetFlag<2, PIPE_FIX>(0), CrossCoreWaitFlag(1); }
            if ASCEND_IS_AIV { CrossCoreWaitFlag(0), CrossCoreSetFlag<2, PIPE_MTE3>(1); }
        }
    } else {
        mm.IterateAll(At<typename C::T>(at.c));  // whole
    }
    mm.End();
}

constexpr MatmulConfig PARTIAL = GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulFuncParams{.isPartialOutput = true});
constexpr MatmulConfig RELU = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulFuncParams{.enableRelu = true});
constexpr MatmulConfig N_BATCH = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulBatchParams{true, BatchMode::BATCH_LESS_THAN_L1});
using Half = InGm<half>;
using Float = InGm<float>;
constexpr auto CONSTANT = GetMatmulApiTiling<Half, Half, Float, Float>(
    GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{20, 24, 40, 16, 16, 16}));

template <class T, CubeFormat scales, bool transposed>
using Scaled = MatmulTypeWithScale<TPosition::GM, TPosition::GM, CubeFormat::ND, T, false, TPosition::GM, scales, transposed>;

__aicore__ void OnCube(const Pointers& at, const Job& job)
{
    constexpr auto ND = CubeFormat::ND, NZ = CubeFormat::NZ, COLUMNS = CubeFormat::COLUMN_MAJOR;
    switch (job.variant) {
        case 0: return Whole<Half, Half, Float>(at, job);
        case 1: return Whole<InGm<half, ND, true>, InGm<half, ND, true>, Float>(at, job);
        case 2: return Whole<InGm<half, NZ>, InGm<half, NZ>, Float>(at, job);
        case 3: return Whole<InGm<half, COLUMNS>, InGm<half, COLUMNS>, InGm<float, COLUMNS>>(at, job);
        case 4: return Whole<InGm<int8_t>, InGm<int8_t>, Half>(at, job);
        case 5: return Whole<Half, Half, Float, CFG_NORM, Impl::Detail::TrianUpperMatmulPolicy>(at, job);
        case 6: return Whole<Half, Half, Float, PARTIAL>(at, job);
        case 7: return Whole<Half, Half, Float, RELU>(at, job);
        case 8: return Whole<Half, Half, Float, CONSTANT>(at, job);
        case 9: return Whole<InGm<int4b_t>, InGm<int4b_t>, InGm<int32_t>>(at, job);
        case 10: return Whole<InGm<int8_t>, SparseMatmulType<TPosition::GM, TPosition::GM, ND, int8_t, true>, InGm<int32_t>>(at, job);
        case 11: return Whole<Scaled<fp8_e4m3fn_t, ND, false>, Scaled<fp8_e5m2_t, ND, false>, Float>(at, job);
        case 12: return Whole<Scaled<fp8_e4m3fn_t, ND, true>, Scaled<fp8_e5m2_t, ND, true>, Float>(at, job);
        case 13: return Whole<Scaled<fp4x2_e2m1_t, NZ, false>, Scaled<fp4x2_e2m1_t, NZ, true>, Float>(at, job);
        case 14: return Whole<InGm<hifloat8_t>, InGm<hifloat8_t>, Float>(at, job);
    }
}

// One base block, of which each vector core gets half.
template <class Mm>
__aicore__ void Halved(Mm& mm, const Pointers& at, const Job& job, const GlobalTensor<float>& c)
{
    LocalTensor<float> half(TPosition::VECIN, 0, job.partStep);
    Start(mm, at, job);
    mm.Iterate();
    mm.GetTensorC(half, 0, true);
    DataCopy(c, half, job.partStep);
}

// Each vector core has an A of its own, and a part of C that starts `partStep` after the other's.
__aicore__ void Served(Pointers at, const Job& job, TPipe& pipe)
{
    Matmul<Half, Half, Float> plain;
    Matmul<Half, Half, MatmulType<TPosition::VECIN, CubeFormat::ND_ALIGN, float>> intoUb;
    Matmul<MatmulType<TPosition::TSCM, CubeFormat::NZ, half>, Half, Float> fromL1;
    using Heads = InGm<half, CubeFormat::ND, false, LayoutMode::BSNGD>;
    Matmul<Heads, Heads, InGm<float, CubeFormat::ND, false, LayoutMode::BSNGD>, Float, N_BATCH> batched;
    using Shared = InGm<half, CubeFormat::ND, false, LayoutMode::NONE, true>;
    Matmul<Shared, Shared, Float> joint;
    using InUb = MatmulType<TPosition::VECIN, CubeFormat::ND, float>;
    Matmul<Shared, Shared, InUb, Float, CFG_NORM, MatmulCallBackFunc<>, Impl::Detail::SplitMMatmulPolicy> byRows;
    Matmul<Shared, Shared, InUb, Float, CFG_NORM, MatmulCallBackFunc<>, Impl::Detail::SplitNMatmulPolicy> byColumns;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), plain, intoUb, fromL1, batched, joint, byRows, byColumns);

    const int second = GetSubBlockIdx();
    GlobalTensor<float> c = At<float>(at.c)[second * job.partStep];
    if (job.variant < 24) at.a += second * job.m * job.k * sizeof(half);
    if (job.variant == 20 || job.variant == 21) {
        const bool takesTurns = job.variant == 21;
        Start(plain, at, job);
        if (takesTurns && second) CrossCoreSetFlag<1, PIPE_MTE3>(0), CrossCoreWaitFlag(0);
        plain.IterateAll(c);  // served
        if (takesTurns && !second) CrossCoreSetFlag<1, PIPE_MTE3>(0), CrossCoreWaitFlag(0);
    } else if (job.variant == 22) {
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> blocks;
        pipe.InitBuffer(blocks, 1, job.baseM * job.baseN * sizeof(float));
        Start(intoUb, at, job);
        intoUb.Iterate<false>();
        for (int column = 0; column < job.n; column += job.baseN) {
            for (int row = 0; row < job.m; row += job.baseM) {
                LocalTensor<float> block = blocks.AllocTensor<float>();
                intoUb.GetTensorC<false>(block);
                blocks.EnQue(block);
                block = blocks.DeQue<float>();
                uint32_t width = min(job.baseN, job.n - column);
                auto layout = MakeLayout(MakeShape(job.m, job.n), MakeStride(job.n, 1));
                DataCopyPad(c[layout(MakeCoord(row, column))], block, {uint16_t(min(job.baseM, job.m - row)), 4 * width, 0, 4 * (job.n - width), 0});
                blocks.FreeTensor(block);
            }
        }
    } else if (job.variant == 23) {
        TSCM<TPosition::GM> queue;
        pipe.InitBuffer(queue, 1, job.m * job.k * sizeof(half));
        LocalTensor<half> a = queue.AllocTensor<half>();
        DataCopy(a, At<half>(at.a), job.m * job.k);
        queue.EnQue(a);
        a = queue.DeQue<half>();
        Start(fromL1, at, job);
        fromL1.SetTensorA(a);
        fromL1.IterateAll(c);
        queue.FreeTensor(a);
    } else if (job.variant == 24 && !second) {  // Two sequences of four heads, two heads at a time.
        TCubeTiling tiling = TilingOf(job);
        tiling.ALayoutInfoB = tiling.BLayoutInfoB = tiling.CLayoutInfoB = 2;
        tiling.ALayoutInfoN = tiling.BLayoutInfoN = tiling.CLayoutInfoN = 4;
        tiling.ALayoutInfoG = tiling.BLayoutInfoG = tiling.CLayoutInfoG = 1;
        tiling.ALayoutInfoS = tiling.CLayoutInfoS1 = job.m, tiling.BLayoutInfoD = tiling.CLayoutInfoS2 = job.n;
        tiling.ALayoutInfoD = tiling.BLayoutInfoS = job.k;
        Start(batched, at, job);
        batched.Init(&tiling);
        batched.SetWorkspace(c);
        batched.IterateNBatch<false>(4, 2, 2, false);
        for (int round = 0; round < 4; round++) batched.GetBatchTensorC<false>(2, 2);
    } else if (job.variant == 25) {
        Start(joint, at, job);
        joint.IterateAll(c, 1);
    } else if (job.variant == 26) {
        Halved(byRows, at, job, c);
    } else if (job.variant == 27) {
        Halved(byColumns, at, job, c);
    }
}

extern "C" __global__ __aicore__ void multiply(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR extraA, GM_ADDR extraB, GM_ADDR tiling)
{
    TPipe pipe;
    GET_TILING_DATA_WITH_STRUCT(Job, job, tiling);
    if (job.variant < 20) OnCube({a, b, c, extraA, extraB}, job);
    else Served({a, b, c}, job, pipe);
}
