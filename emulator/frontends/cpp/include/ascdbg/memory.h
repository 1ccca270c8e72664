// TPipe, its queues and buffers, and the static allocator. Each holds a handle to the emulator's
// object, which the first call that needs it makes.
#pragma once
#include "ascdbg/tensors.h"

namespace AscendC {

namespace calls_ = ascdbg::calls;

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};
using TBufHandle = uint8_t*;

template <TPosition... positions>
void Uses_()
{
    if constexpr (((positions >= TPosition::VECIN && positions <= TPosition::VECCALC) || ...)) ascdbg::uses_ub();
}

// Whether a block's vector cores share the buffers of a TSCM.
template <auto mask>
constexpr bool IsForBlock_()
{
    if constexpr (std::is_pointer_v<decltype(mask)>) return mask->scmBlockGroup;
    else return mask & 4;
}

// A TQue has no `dst`: the emulator knows where data at its position goes.
template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
struct TQueBind {
    ascdbg::Handle handle_{};

    template <class T> LocalTensor<T> AllocTensor() { return calls_::AllocTensor<T>(handle_); }
    template <class T> void AllocTensor(LocalTensor<T>& tensor) { tensor = AllocTensor<T>(); }
    template <class T> void FreeTensor(const LocalTensor<T>& tensor) { calls_::FreeTensor(handle_, tensor); }
    template <class T> bool EnQue(const LocalTensor<T>& tensor) { return EnQue<TPosition::MAX, TPosition::MAX>(tensor); }
    template <TPosition from, TPosition to, class T>
    bool EnQue(const LocalTensor<T>& tensor) { return calls_::EnQue(handle_, tensor, from, to), true; }
    template <class T> LocalTensor<T> DeQue() { return DeQue<TPosition::MAX, TPosition::MAX, T>(); }
    void DeQue() { DeQue<uint8_t>(); }
    template <class T> void DeQue(LocalTensor<T>& tensor) { calls_::DeQueInPlace(handle_, tensor); }
    template <TPosition from, TPosition to, class T> LocalTensor<T> DeQue() { return calls_::DeQue<T>(handle_, from, to); }
    int32_t GetTensorCountInQue() { return calls_::GetTensorCountInQue(handle_); }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasIdleBuffer() { return calls_::HasIdleBuffer(handle_); }
    void FreeAllEvent() { calls_::FreeAllEvent(handle_); }

    // For pools of the user's own making.
    void InitStartBufHandle(TBufHandle, uint8_t count, uint32_t) { Make(), count_ = count; }
    template <class Pool>
    void InitBufHandle(Pool*, uint32_t index, TBufHandle, uint32_t address, uint32_t length)
    {
        calls_::PlaceInQueue(handle_, index, count_, address, length);
    }

    void Make() { if (!handle_.number) Uses_<src, dst>(), handle_ = calls_::NewQueue(src, dst, depth); }

private:
    uint8_t count_ = 0;
};

template <TPosition pos, int32_t depth, auto mask = 0>
struct TQue : TQueBind<pos, TPosition::MAX, depth, mask> {};

template <TPosition pos, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<pos, TPosition::TSCM, depth, mask>;

template <TPosition pos = TPosition::LCM>
struct TBuf {
    ascdbg::Handle handle_{};

    template <class T> LocalTensor<T> Get() { return calls_::Get<T>(handle_); }
    template <class T> LocalTensor<T> Get(uint32_t size) { return GetWithOffset<T>(size, 0); }
    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t offset) { return calls_::GetWithOffset<T>(handle_, size, offset); }
    // A TBuf is storage alone, yet takes the calls of a queue.
    template <class T> LocalTensor<T> AllocTensor() { return Get<T>(); }
    template <class T> LocalTensor<T> DeQue() { return Get<T>(); }
    template <class T> void EnQue(const LocalTensor<T>&) {}
    template <class T> void FreeTensor(const LocalTensor<T>&) {}

    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) { Make(); }
    template <class Pool>
    void InitBufHandle(Pool*, uint32_t, TBufHandle, uint32_t address, uint32_t length) { calls_::PlaceScratch(handle_, address, length); }

    void Make() { if (!handle_.number) Uses_<pos>(), handle_ = calls_::NewScratch(pos); }
};

// What TPipe and TBufPool share. An empty handle stands for the TPipe.
struct BufferProvider_ {
    ascdbg::Handle handle_{};

    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<src, dst, depth, mask>& queue, uint8_t count, uint32_t length)
    {
        return queue.Make(), calls_::InitQueue(handle_, queue.handle_, count, length, IsForBlock_<mask>()), true;
    }
    template <TPosition pos>
    bool InitBuffer(TBuf<pos>& buffer, uint32_t length) { return buffer.Make(), calls_::InitScratch(handle_, buffer.handle_, length), true; }
    template <class Pool>
    bool InitBufPool(Pool& pool, uint32_t length) { return InitBufPool(pool, length, BufferProvider_()); }
    template <class Pool, class Shared>
    bool InitBufPool(Pool& pool, uint32_t length, const Shared& shared)
    {
        pool.handle_ = calls_::NewPool(Pool::poolPos);
        pool.SetCurAddr(calls_::InitPool(handle_, pool.handle_, length, shared.handle_));
        return true;
    }
    void Reset() { calls_::Reset(handle_); }
};

template <TPosition pos, uint32_t bufIDSize = 4>
struct TBufPool : BufferProvider_ {
    static constexpr TPosition poolPos = pos;
    ~TBufPool() { if (handle_.number) calls_::ClosePool(handle_); }
    void SetCurAddr(uint32_t) {}
};

#define EXTERN_IMPL_BUFPOOL(Pool, position, bufIDSize)                          \
public:                                                                         \
    static constexpr ::AscendC::TPosition poolPos = position;                   \
    ::ascdbg::Handle handle_{};                                                 \
    void Init() { curAddr_ = curBufSize_ = 0; }                                 \
    void Reset() { ::AscendC::BufferProvider_{handle_}.Reset(), Init(); }        \
    ::AscendC::TBufHandle GetBufHandle(uint8_t) { return nullptr; }             \
    uint32_t GetCurAddr() { return curAddr_; }                                  \
    void SetCurAddr(uint32_t address) { curAddr_ = address; }                   \
    uint8_t GetCurBufSize() { return curBufSize_; }                             \
    void SetCurBufSize(uint8_t count) { curBufSize_ = count; }                  \
                                                                                \
private:                                                                        \
    uint32_t curAddr_ = 0, curBufSize_ = 0

struct TPipe : BufferProvider_ {
    TPipe() { Init(); }
    ~TPipe() { if (owns_) Destroy(); }
    void Init() { calls_::InitPipe(); }
    void Destroy() { calls_::Destroy(); }
    template <HardEvent event> TEventID AllocEventID() { return calls_::AllocEventID(event); }
    template <HardEvent event> void ReleaseEventID(TEventID id) { calls_::ReleaseEventID(event, id); }
    template <HardEvent event> TEventID FetchEventID() { return FetchEventID(event); }
    TEventID FetchEventID(HardEvent event) { return calls_::FetchEventID(event); }
    inline MutexID AllocMutexID();
    inline void ReleaseMutexID(MutexID id);

private:
    // The emulator has one TPipe for each core, so any object can stand for it.
    constexpr explicit TPipe(std::false_type) : owns_(false) {}
    friend TPipe* SharedTPipe_();
    bool owns_ = true;
};

inline TPipe* SharedTPipe_()
{
    static TPipe pipe{std::false_type()};
    return &pipe;
}

template <Hardware hard = Hardware::UB>
struct LocalMemAllocator {
    ascdbg::Handle handle_ = calls_::NewAllocator(hard);

    LocalMemAllocator() { if constexpr (hard == Hardware::UB) ascdbg::uses_ub(); }
    template <class T, uint32_t size> LocalTensor<T> Alloc() { return Alloc<T>(size); }
    template <class T> LocalTensor<T> Alloc(uint32_t size) { return Alloc<TPosition::MAX, T>(size); }
    template <TPosition pos, class T, uint32_t size> LocalTensor<T> Alloc() { return Alloc<pos, T>(size); }
    template <TPosition pos, class T> LocalTensor<T> Alloc(uint32_t size) { return calls_::Alloc<T>(handle_, pos, size); }
    uint32_t GetCurAddr() const { return calls_::GetCurAddr(handle_); }
};

template <class T, TPosition pos>
bool PopStackBuffer(LocalTensor<T>& tensor) { return Uses_<pos>(), tensor = calls_::PopStackBuffer<T>(), true; }

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return AscendC::SharedTPipe_(); }
namespace AscendC { using ::GetTPipePtr; }
