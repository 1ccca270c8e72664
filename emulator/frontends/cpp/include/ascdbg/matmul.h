// Matmul and MatmulImpl. Each holds a handle to the emulator's object, which the first call makes.
#pragma once
#include "ascdbg/matmul_configs.h"

namespace ascdbg {

// As `Policy` in matmul_types.py.
enum class Policy { PLAIN, UPPER, LOWER, SPLIT_M, SPLIT_N, CALLBACKS, CUSTOM };

// library/api/matmul.py reads the next three by their fields' names.
struct MatrixKind {
    AscendC::TPosition position;
    CubeFormat format;
    LayoutMode layout;
    bool is_trans, ib_share, is_sparse;
    int32_t scale_format;
};
struct MatmulDescription { MatrixKind kinds[3]; MatmulConfig config; Policy policy; bool is_client; };
struct MatmulBatch { bool is_counted; uint32_t counts[2], strides[2]; bool sequential, adds, sync, later; };

template <class Type, class = void> constexpr int32_t scale_format_of = -1;
template <class Type> constexpr int32_t scale_format_of<Type, std::void_t<decltype(Type::scaleFormat)>> = int32_t(Type::scaleFormat);
template <class Type, class = void> constexpr bool is_sparse = false;
template <class Type> constexpr bool is_sparse<Type, std::void_t<decltype(Type::indexPosition)>> = true;

template <class Type>
constexpr MatrixKind kind_of{Type::pos, Type::format, Type::layout, Type::isTrans, Type::ibShare, is_sparse<Type>, scale_format_of<Type>};

}  // namespace ascdbg

namespace AscendC {

// No page describes these, yet operators use them. Two are only 16 bits wide in the vendor's too.
template <class T> constexpr T CeilT(T a, T b) { return (a + b - 1) / b; }
template <class T> constexpr T CeilAlign(T a, T b) { return CeilT(a, b) * b; }
inline uint16_t CeilDiv(uint16_t a, uint16_t b) { return CeilT<uint32_t>(a, b); }
inline uint16_t CeilAlign(uint16_t a, uint16_t b) { return CeilDiv(a, b) * b; }

namespace Impl {
constexpr int32_t QUEUE_DEPTH = 1, DB_FACTOR = 2, L1_SIZE = TOTAL_L1_SIZE;
}

namespace Impl::Detail {
#define ASCDBG_POLICY(Name, effect)                                                          \
    template <const auto&, class, class, class, class, class>                                \
    struct Name {                                                                            \
        using Own_ = Name;                                                                   \
        static constexpr auto effect_ = ascdbg::Policy::effect;                              \
    };
ASCDBG_POLICY(MatmulPolicy, PLAIN)
ASCDBG_POLICY(MatmulWithScalePolicy, PLAIN)
ASCDBG_POLICY(NBuffer33MatmulPolicy, PLAIN)
ASCDBG_POLICY(TrianUpperMatmulPolicy, UPPER)
ASCDBG_POLICY(TrianLowerMatmulPolicy, LOWER)
ASCDBG_POLICY(SplitMMatmulPolicy, SPLIT_M)
ASCDBG_POLICY(SplitNMatmulPolicy, SPLIT_N)
#undef ASCDBG_POLICY
}  // namespace Impl::Detail

struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0, curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};

using CopyIn_ = void (*)(const LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t, uint64_t);
using CopyOut_ = void (*)(const void*, const LocalTensor<int8_t>&, const void*, uint64_t, uint64_t);
template <CopyOut_ out = nullptr, CopyIn_ a = nullptr, CopyIn_ b = nullptr>
struct MatmulCallBackFunc {
    static constexpr CopyOut_ DataCopyOutPtr = out;
    static constexpr CopyIn_ CopyA1Ptr = a, CopyB1Ptr = b;
};

#define ASCDBG_MATMUL_PARAMETERS                                                                          \
    class A, class B, class C, class Bias = C, const auto& config = CFG_NORM, class Callbacks = MatmulCallBackFunc<>, \
    template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy

// On a vector core, a Matmul is served by the cube core and a MatmulImpl only counts its blocks.
template <bool is_client, ASCDBG_MATMUL_PARAMETERS>
struct Matmul_ {
    ascdbg::Handle handle_{};

    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    using CallBack = Callbacks;
    using Result_ = typename C::T;

#define ASCDBG_CALL(name, ...) (acts() ? calls_::matmul::name(Made() __VA_OPT__(,) __VA_ARGS__) : void())
    void Init(const TCubeTiling* given, TPipe* = nullptr)
    {
        TCubeTiling tiling;
        if (given) __builtin_memcpy(&tiling, given, sizeof tiling);
        if constexpr (std::is_same_v<std::decay_t<decltype(config)>, MatmulApiStaticTiling>) {
#define ASCDBG_FIELD(name) if constexpr (config.name != -1) tiling.name = config.name;
            ASCDBG_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
        }
        calls_::matmul::Init(Made(), tiling);
    }
    void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) { ASCDBG_CALL(SetOrgShape, m, n, ka, kb, kc); }
    void SetSingleShape(int m, int n, int k) { ASCDBG_CALL(SetSingleShape, m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) { ASCDBG_CALL(SetTail, m, n, k); }

    void SetTensorA(const ascdbg::View<typename A::T>& a, bool transposed = false) { ASCDBG_CALL(SetTensorA, a, transposed); }
    void SetTensorB(const ascdbg::View<typename B::T>& b, bool transposed = false) { ASCDBG_CALL(SetTensorB, b, transposed); }
    void SetTensorA(typename A::T) { calls_::Lacks("a scalar as a Matmul's A"); }
    void SetTensorB(typename B::T) { calls_::Lacks("a scalar as a Matmul's B"); }
    void SetTensorScaleA(const ascdbg::View<fp8_e8m0_t>& scales, bool transposed = false) { ASCDBG_CALL(SetTensorScaleA, scales, transposed); }
    void SetTensorScaleB(const ascdbg::View<fp8_e8m0_t>& scales, bool transposed = true) { ASCDBG_CALL(SetTensorScaleB, scales, transposed); }
    void SetSparseIndex(const GlobalTensor<uint8_t>& indices) { ASCDBG_CALL(SetSparseIndex, indices); }
    void SetBias(const ascdbg::View<typename Bias::T>& bias) { ASCDBG_CALL(SetBias, bias); }
    void DisableBias() { ASCDBG_CALL(DisableBias); }
    void ClearBias() { ASCDBG_CALL(ClearBias); }
    void SetQuantScalar(uint64_t scale) { ASCDBG_CALL(SetQuantScalar, scale); }
    void SetQuantVector(const ascdbg::View<uint64_t>& scales) { ASCDBG_CALL(SetQuantVector, scales); }
    template <class... Values> void SetAntiQuantScalar(Values...) { calls_::Lacks("`SetAntiQuantScalar`"); }
    template <class... Values> void SetAntiQuantVector(Values...) { calls_::Lacks("`SetAntiQuantVector`"); }
    void SetHF32(bool enabled = false, int32_t mode = 0) { ASCDBG_CALL(SetHF32, enabled, mode); }
    void SetBatchNum(int32_t a, int32_t b) { ASCDBG_CALL(SetBatchNum, a, b); }
    template <class T> void SetWorkspace(const GlobalTensor<T>& workspace) { ASCDBG_CALL(SetWorkspace, workspace); }
    template <class T> void SetWorkspace(const T* workspace, int) { SetWorkspace(InGm_(const_cast<T*>(workspace))); }

    // The emulator's steps need no room in UB, and the rest serves callbacks and tuning.
    void SetLocalWorkspace(const LocalTensor<uint8_t>&) {}
    void SetUserDefInfo(uint64_t) {}
    template <class T> void SetSelfDefineData(T) {}
    void SetNBatchOutNum(int32_t) {}
    void SetSubBlockIdx(uint8_t index) { sub_block_ = index; }
    uint8_t GetSubBlockIdx() { return sub_block_; }

    template <bool sync = true>
    bool Iterate(bool adds = false) { return acts() && calls_::matmul::Iterate(Made(), adds, sync); }
    template <bool sync = true, class T>
    bool Iterate(bool adds, const LocalTensor<T>& sums) { return acts() && calls_::matmul::Iterate(Made(), adds, sums); }
    template <bool sync = true>
    void IterateAll(const ascdbg::View<Result_>& c, uint8_t atomic = 0, bool sequential = false, bool later = false, bool fake = false)
    {
        ASCDBG_CALL(IterateAll, c, atomic, sequential, sync, later, fake);
    }
    void WaitIterateAll() { ASCDBG_CALL(WaitIterateAll); }
    void WaitIterateBatch() { ASCDBG_CALL(WaitIterateBatch); }

    template <bool sync = true, bool later = false>
    void IterateBatch(const ascdbg::View<Result_>& c, std::conditional_t<is_client, uint32_t, bool> first,
                      std::conditional_t<is_client, uint32_t, uint8_t> second, bool sequential, uint32_t stride_a = 0,
                      uint32_t stride_b = 0, uint32_t = 0, bool adds = false, uint8_t atomic = 0)
    {
        // A client gives the numbers of matrices where the cube core gives `adds` and `atomic`.
        ascdbg::MatmulBatch batch{is_client, {first, second}, {stride_a, stride_b}, sequential, is_client ? adds : bool(first), sync, later};
        ASCDBG_CALL(IterateBatch, c, batch, is_client ? atomic : second);
    }
    template <bool sync = true, bool later = false>
    void IterateNBatch(uint32_t rounds, uint32_t a, uint32_t b, bool sequential, uint32_t stride_a = 0, uint32_t stride_b = 0, uint32_t = 0)
    {
        ASCDBG_CALL(IterateNBatch, rounds, ascdbg::MatmulBatch{true, {a, b}, {stride_a, stride_b}, sequential, false, sync, later});
    }
    template <bool sync = true>
    GlobalTensor<Result_> GetBatchTensorC(uint32_t a, uint32_t b, bool = false)
    {
        return calls_::matmul::GetBatchTensorC<GlobalTensor<Result_>>(Made(), ::max(a, b));
    }
    template <bool sync = true>
    void GetBatchTensorC(const LocalTensor<Result_>& c, uint32_t a, uint32_t b, bool = false) { ASCDBG_CALL(GetBatchTensorC, ::max(a, b), c); }
    template <bool sync = true, class... Arguments>
    auto GetBatchC(const Arguments&... arguments) { return GetBatchTensorC<sync>(arguments...); }

    template <bool sync = true>
    void GetTensorC(const ascdbg::View<Result_>& c, uint8_t atomic = 0, bool sequential = false) { ASCDBG_CALL(GetTensorC, atomic, sequential, c); }
    template <bool sync = true>
    void GetTensorC(const GlobalTensor<Result_>& c, const LocalTensor<Result_>& copy, uint8_t atomic = 0, bool sequential = false)
    {
        ASCDBG_CALL(GetTensorC, atomic, sequential, c, copy);
    }
    template <bool sync = true>
    GlobalTensor<Result_> GetTensorC(uint8_t atomic = 0, bool = false) { return calls_::matmul::GetTensorC<GlobalTensor<Result_>>(Made(), atomic); }
    void AsyncGetTensorC(const LocalTensor<Result_>& c) { ASCDBG_CALL(AsyncGetTensorC, 0, true, c); }
    void WaitGetTensorC() {}
    void End() { ASCDBG_CALL(End); }
#undef ASCDBG_CALL

    ascdbg::Handle Made()
    {
        if (handle_.number) return handle_;
        using Chosen = Policy<config, Matmul_, A, B, C, Bias>;
        constexpr auto policy = Callbacks::DataCopyOutPtr || Callbacks::CopyA1Ptr || Callbacks::CopyB1Ptr ? ascdbg::Policy::CALLBACKS
                                : std::is_same_v<Chosen, typename Chosen::Own_>                           ? Chosen::effect_
                                                                                                          : ascdbg::Policy::CUSTOM;
        constexpr ascdbg::MatmulDescription description{
            {ascdbg::kind_of<A>, ascdbg::kind_of<B>, ascdbg::kind_of<C>}, ToMatmulConfig(config), policy, is_client};
        return handle_ = calls_::NewMatmul<typename A::T, typename B::T, Result_>(description);
    }

private:
    bool acts() { return is_client || handle_.number || ascdbg::IsCube(); }
    uint8_t sub_block_ = 0;
};

// An #ifdef would cost every program that defines the macro its precompiled headers.
#define ASCDBG_TEXT(...) #__VA_ARGS__
#define ASCDBG_EXPANDED(...) ASCDBG_TEXT(__VA_ARGS__)
#define ASCDBG_HAS_CLIENTS (sizeof ASCDBG_EXPANDED(ASCENDC_CUBE_ONLY) == sizeof "ASCENDC_CUBE_ONLY")

template <ASCDBG_MATMUL_PARAMETERS>
using MatmulImpl = Matmul_<false, A, B, C, Bias, config, Callbacks, Policy>;
template <ASCDBG_MATMUL_PARAMETERS>
using Matmul = Matmul_<ASCDBG_HAS_CLIENTS, A, B, C, Bias, config, Callbacks, Policy>;

// Takes objects, each with its tiling or without. False if the core has nothing more to do.
template <bool has_clients>
bool Register_() { return true; }

template <bool has_clients, class Object, class Tiling, class... Rest>
bool Register_(Object& object, Tiling* tiling, Rest&&... rest);

template <bool has_clients, class Object, class... Rest, std::enable_if_t<!(std::is_pointer_v<std::decay_t<Rest>> || ...), int> = 0>
bool Register_(Object& object, Rest&&... rest)
{
    if constexpr (has_clients) return calls_::RegisterClient(object.Made()) && Register_<true>(rest...);
    else return calls_::RegisterOnCube(object.Made()) && Register_<false>(rest...);
}

template <bool has_clients, class Object, class Tiling, class... Rest>
bool Register_(Object& object, Tiling* tiling, Rest&&... rest)
{
    return Register_<has_clients>(object) && (object.Init(tiling), Register_<has_clients>(rest...));
}

}  // namespace AscendC

namespace matmul = AscendC;

// As the vendor's does, it returns from the function that it stands in.
#define REGIST_CUBE_OBJ(pipe, workspace, ...) \
    if ((void)(pipe), !::AscendC::Register_<ASCDBG_HAS_CLIENTS>(__VA_ARGS__)) { return; }
#define REGIST_MATMUL_OBJ REGIST_CUBE_OBJ
#define REGIST_MATMUL_OBJ_STATIC REGIST_CUBE_OBJ
