// The classes for synchronisation, and the calls that change only timing.
#pragma once
#include "ascdbg/tensors.h"

namespace AscendC {

struct SyncAllConfig { pipe_t triggerPipe, waitPipe; };
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG{PIPE_ALL, PIPE_ALL};

template <pipe_t source, pipe_t target>
struct TQueSync {
    void SetFlag(TEventID id) { set_flag(source, target, id); }
    void WaitFlag(TEventID id) { wait_flag(source, target, id); }
};

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
template <PipeMode>
struct GroupBarrier {
    ascdbg::Handle handle_;

    GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting)
        : handle_(ascdbg::calls::NewGroupBarrier(workspace, arriving, waiting)), cores_(max(arriving, waiting)) {}
    void Arrive(uint32_t index) { ascdbg::calls::Arrive(handle_, index); }
    void Wait(uint32_t index) { ascdbg::calls::Wait(handle_, index); }
    uint64_t GetWorkspaceLen() const { return cores_ * 512; }

private:
    uint32_t cores_;
};

// These act only inside a SuperKernel; launches here never overlap.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX, bool = false> void SetNextTaskStart() {}
template <bool = false> void WaitPreTaskEnd() {}

// The instruction cache changes only timing.
inline void ICachePreLoad(int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }

}  // namespace AscendC
