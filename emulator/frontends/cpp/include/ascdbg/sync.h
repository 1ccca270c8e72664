// Synchronisation within a core and between cores, atomics and cache control.
#pragma once
#include "ascdbg/tensors.h"

namespace AscendC {

template <HardEvent event> void SetFlag(int32_t id) ASCDBG_FORWARD
template <HardEvent event> void WaitFlag(int32_t id) ASCDBG_FORWARD
template <pipe_t pipe> void PipeBarrier() ASCDBG_FORWARD
template <MemDsbT arg0> void DataSyncBarrier() ASCDBG_FORWARD

template <pipe_t source, pipe_t target>
struct TQueSync {
    void SetFlag(TEventID id) { set_flag(source, target, id); }
    void WaitFlag(TEventID id) { wait_flag(source, target, id); }
};

struct Mutex {
    template <pipe_t pipe> static void Lock(MutexID id) ASCDBG_FORWARD
    template <pipe_t pipe> static void Unlock(MutexID id) ASCDBG_FORWARD
};
inline MutexID AllocMutexID() ASCDBG_RETURNS(MutexID)
inline void ReleaseMutexID(MutexID id) ASCDBG_FORWARD

template <uint8_t modeId, pipe_t pipe> void CrossCoreSetFlag(uint16_t flagId) ASCDBG_FORWARD
template <uint8_t modeId = 0, pipe_t pipe = PIPE_S> void CrossCoreWaitFlag(uint16_t flagId) ASCDBG_FORWARD

#define ASCDBG_WORKSPACES GlobalTensor<int32_t> gmWorkspace, LocalTensor<int32_t> ubWorkspace
template <bool isAivOnly = true> void SyncAll() ASCDBG_FORWARD
template <bool isAivOnly = true> void SyncAll(ASCDBG_WORKSPACES, int32_t usedCores = 0) ASCDBG_FORWARD
template <bool isAivOnly = true> void IBSet(ASCDBG_WORKSPACES, int32_t blockIdx, int32_t eventId) ASCDBG_FORWARD
template <bool isAivOnly = true> void IBWait(ASCDBG_WORKSPACES, int32_t blockIdx, int32_t eventId) ASCDBG_FORWARD
inline void InitDetermineComputeWorkspace(ASCDBG_WORKSPACES) ASCDBG_FORWARD
inline void WaitPreBlock(ASCDBG_WORKSPACES) ASCDBG_FORWARD
inline void NotifyNextBlock(ASCDBG_WORKSPACES) ASCDBG_FORWARD

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
template <PipeMode>
struct GroupBarrier {
    ascdbg::Handle handle_;

    GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting)
        : handle_(New(workspace, arriving, waiting)), cores_(max(arriving, waiting)) {}
    void Arrive(uint32_t index) ASCDBG_FORWARD
    void Wait(uint32_t index) ASCDBG_FORWARD
    uint64_t GetWorkspaceLen() const { return cores_ * 512; }

private:
    uint32_t cores_;
    static ascdbg::Handle New(GM_ADDR workspace, uint32_t arriving, uint32_t waiting) ASCDBG_RETURNS(ascdbg::Handle)
};

// These act only inside a SuperKernel; launches here never overlap.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX, bool = false> void SetNextTaskStart() {}
template <bool = false> void WaitPreTaskEnd() {}

template <class T> void SetAtomicAdd() ASCDBG_FORWARD
template <class T> void SetAtomicMax() ASCDBG_FORWARD
template <class T> void SetAtomicMin() ASCDBG_FORWARD
template <class T> void SetAtomicType() ASCDBG_FORWARD
inline void SetAtomicNone() ASCDBG_FORWARD
inline void DisableDmaAtomic() ASCDBG_FORWARD
template <AtomicDtype atomicType, AtomicOp atomicOp> void SetStoreAtomicConfig() ASCDBG_FORWARD
inline void GetStoreAtomicConfig(uint16_t& type, uint16_t& op) { ascdbg::GetStoreAtomicConfig().into(type, op); }

#define ASCDBG_ATOMIC(name) template <class T> T name(T* address, ascdbg::Same<T> value) ASCDBG_RETURNS(T)
ASCDBG_ATOMIC(AtomicAdd) ASCDBG_ATOMIC(AtomicMax) ASCDBG_ATOMIC(AtomicMin) ASCDBG_ATOMIC(AtomicExch)
template <class T> T AtomicCas(T* address, ascdbg::Same<T> expected, ascdbg::Same<T> value) ASCDBG_RETURNS(T)

template <CacheLine entireType, DcciDst dcciDst, class... Line>
void CleanAndInvalid_(Line... dst) ASCDBG_FORWARD
template <class T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const ascdbg::View<T>& dst)
{
    // For the entire cache, programs pass any tensor, even one without memory.
    if (entireType == CacheLine::SINGLE_CACHE_LINE) CleanAndInvalid_<entireType, dcciDst>(dst);
    else CleanAndInvalid_<entireType, dcciDst>();
}
template <class Offset> void DataCachePreload(GlobalTensor<uint64_t> src, Offset offset) ASCDBG_FORWARD
template <class T> T ReadGmByPassDCache(T* address) ASCDBG_RETURNS(std::remove_cv_t<T>)
template <class T> void WriteGmByPassDCache(T* address, ascdbg::Same<T> value) ASCDBG_FORWARD
// The instruction cache changes only timing.
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }

}  // namespace AscendC
