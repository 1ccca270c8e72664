// The ACL runtime. There is one device, and every call has finished when it returns. The emulator
// hears of streams and events, so that it knows what could have overlapped.
#pragma once
#include <stdlib.h>
#include <string.h>

#include "ascdbg/forward.h"

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_NONE = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;
constexpr aclError ACL_ERROR_REPEAT_INITIALIZE = 100002;
constexpr aclError ACL_ERROR_REPEAT_FINALIZE = 100037;
constexpr aclError ACL_ERROR_BAD_ALLOC = 200000;
constexpr aclError ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 207000;
constexpr uint32_t ACL_EVENT_SYNC = 1, ACL_EVENT_TIME_LINE = 8;
constexpr uint32_t ACL_STREAM_FAST_LAUNCH = 1, ACL_STREAM_FAST_SYNC = 2;

enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY,
    ACL_MEM_MALLOC_HUGE_FIRST_P2P, ACL_MEM_MALLOC_HUGE_ONLY_P2P, ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
    ACL_MEM_MALLOC_HUGE1G_ONLY, ACL_MEM_MALLOC_HUGE1G_ONLY_P2P,
    ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100, ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000,
};
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE, ACL_MEMCPY_DEFAULT,
};
enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE, ACL_STREAM_STATUS_NOT_READY };
enum aclrtEventRecordedStatus { ACL_EVENT_RECORDED_STATUS_NOT_READY, ACL_EVENT_RECORDED_STATUS_COMPLETE };
enum aclrtRunMode { ACL_DEVICE, ACL_HOST };
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
enum aclrtDevAttr {
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
    ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE = 204, ACL_DEV_ATTR_LOCAL_MEM_PER_VECTOR_CORE = 204,
    ACL_DEV_ATTR_L2_CACHE_SIZE = 302, ACL_DEV_ATTR_NPU_ARCH = 601,
};

extern "C" void ascdbg_in_flight(const void* address, size_t size, bool is_written,
                                 void (*report)(const void*, size_t, bool));
// A copy's own work, which is no access of the host's.
extern "C" void ascdbg_copy_unseen(void* dst, const void* src, size_t count);
extern "C" void ascdbg_fill_unseen(void* dst, int value, size_t count);

namespace ascdbg::acl {

// host.py answers these.
inline void* Allocate(size_t size) ASCDBG_RETURNS(void*)
inline void AllocatedOnHost(void* address, size_t size) ASCDBG_FORWARD
inline bool Free(void* address, bool on_host) ASCDBG_RETURNS(bool)
inline size_t Room(const void* address, size_t limit, size_t count, bool writes) ASCDBG_RETURNS(size_t)
inline void Upload(void* dst, const void* src, size_t count) { ascdbg_forward(nullptr, 0, src, count); }
inline void Download(void* dst, const void* src, size_t count) { ascdbg_forward(dst, count, nullptr, 0); }
inline void CopyOnDevice(void* dst, const void* src, size_t count) ASCDBG_FORWARD
inline void Fill(void* dst, uint8_t value, size_t count) ASCDBG_FORWARD
inline void SeveralDevices() ASCDBG_FORWARD
inline int64_t CoreCount(bool cube) ASCDBG_RETURNS(int64_t)
inline int64_t CacheBytes() ASCDBG_RETURNS(int64_t)
inline void PartName(char* name, size_t room) { ascdbg_forward(name, room, nullptr, 0); }

// host_streams.py answers these.
inline void HostAccess(const void* address, size_t count, bool writes) ASCDBG_FORWARD
inline void Moved(void* dst, const void* src, size_t count) ASCDBG_FORWARD
inline bool Queued(void* dst, const void* src, size_t count, aclrtStream stream) ASCDBG_RETURNS(bool)
inline void RecordEvent(aclrtEvent event, aclrtStream stream) ASCDBG_FORWARD
inline void WaitForEvent(aclrtStream stream, aclrtEvent event) ASCDBG_FORWARD
inline void AwaitStream(aclrtStream stream) ASCDBG_FORWARD
inline void AwaitEvent(aclrtEvent event) ASCDBG_FORWARD
inline void AwaitDevice() ASCDBG_FORWARD

enum class Stage { NEW, STARTED, ENDED };
inline aclError enter(Stage next, aclError if_repeated)
{
    static Stage stage;
    return stage == next ? if_repeated : (stage = next, ACL_SUCCESS);
}

inline bool on_device(const void* address) { return ((uintptr_t)address >> 44) - 1 < 2; }

template <class T, class Value>
aclError give(T* result, Value value)
{
    if (!result) return ACL_ERROR_INVALID_PARAM;
    *result = value;
    return ACL_SUCCESS;
}

inline aclError give_token(void** token)
{
    static uintptr_t tokens;
    return give(token, reinterpret_cast<void*>(++tokens * 64));
}

// Here and below, `stream` is null for a call that is not asynchronous.
inline void announce(void* dst, const void* src, size_t count, const aclrtStream* stream)
{
    if (!stream) return Moved(dst, src, count);
    if (!Queued(dst, src, count, *stream)) return;
    if (!on_device(dst)) ascdbg_in_flight(dst, count, true, HostAccess);
    if (src && !on_device(src)) ascdbg_in_flight(src, count, false, HostAccess);
}

// As on a device, the pointers decide the direction.
inline aclError copy(void* dst, size_t dst_max, const void* src, size_t count, const aclrtStream* stream)
{
    if (!count) return ACL_SUCCESS;
    count = Room(src, count, Room(dst, dst_max, count, true), false);
    if (!count) return ACL_ERROR_INVALID_PARAM;
    if (on_device(dst)) on_device(src) ? CopyOnDevice(dst, src, count) : Upload(dst, src, count);
    else if (on_device(src)) Download(dst, src, count);
    else ascdbg_copy_unseen(dst, src, count);
    announce(dst, src, count, stream);
    return ACL_SUCCESS;
}

inline aclError copy_rows(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width, size_t height,
                          const aclrtStream* stream)
{
    if (width && height && (width > dst_pitch || width > src_pitch)) return ACL_ERROR_INVALID_PARAM;
    aclError status = ACL_SUCCESS;
    for (size_t row = 0; row < height && !status; row++) {
        status = copy((char*)dst + row * dst_pitch, dst_pitch, (const char*)src + row * src_pitch, width, stream);
    }
    return status;
}

inline aclError fill(void* dst, size_t dst_max, int32_t value, size_t count, const aclrtStream* stream)
{
    if (!count) return ACL_SUCCESS;
    count = Room(dst, dst_max, count, true);
    if (!count) return ACL_ERROR_INVALID_PARAM;
    if (on_device(dst)) Fill(dst, value, count);
    else ascdbg_fill_unseen(dst, value, count);
    announce(dst, nullptr, count, stream);
    return ACL_SUCCESS;
}

}  // namespace ascdbg::acl

inline aclError aclrtMalloc(void** address, size_t size, aclrtMemMallocPolicy)
{
    if (!address || !size) return ACL_ERROR_INVALID_PARAM;
    *address = ascdbg::acl::Allocate(size);
    return *address ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

inline aclError aclrtMallocAlign32(void** address, size_t size, aclrtMemMallocPolicy policy)
{
    return aclrtMalloc(address, (size + 31) / 32 * 32, policy);
}

inline aclError aclrtMallocCached(void** address, size_t size, aclrtMemMallocPolicy policy)
{
    return aclrtMalloc(address, size, policy);
}

inline aclError aclrtFree(void* address)
{
    return address && ascdbg::acl::Free(address, false) ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

inline aclError aclrtMallocHost(void** address, size_t size)
{
    if (!address || !size) return ACL_ERROR_INVALID_PARAM;
    if (!(*address = calloc(size, 1))) return ACL_ERROR_BAD_ALLOC;
    ascdbg::acl::AllocatedOnHost(*address, size);
    return ACL_SUCCESS;
}

inline aclError aclrtFreeHost(void* address)
{
    if (!address || !ascdbg::acl::Free(address, true)) return ACL_ERROR_INVALID_PARAM;
    free(address);
    return ACL_SUCCESS;
}

inline aclError aclrtMemcpy(void* dst, size_t dst_max, const void* src, size_t count, aclrtMemcpyKind)
{
    return ascdbg::acl::copy(dst, dst_max, src, count, nullptr);
}

inline aclError aclrtMemcpy2d(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width,
                              size_t height, aclrtMemcpyKind)
{
    return ascdbg::acl::copy_rows(dst, dst_pitch, src, src_pitch, width, height, nullptr);
}

inline aclError aclrtMemset(void* dst, size_t dst_max, int32_t value, size_t count)
{
    return ascdbg::acl::fill(dst, dst_max, value, count, nullptr);
}

inline aclError aclrtMemcpyAsync(void* dst, size_t dst_max, const void* src, size_t count, aclrtMemcpyKind kind,
                                 aclrtStream stream)
{
    if (count && kind == ACL_MEMCPY_HOST_TO_HOST) return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
    return ascdbg::acl::copy(dst, dst_max, src, count, &stream);
}

inline aclError aclrtMemcpy2dAsync(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width,
                                   size_t height, aclrtMemcpyKind, aclrtStream stream)
{
    return ascdbg::acl::copy_rows(dst, dst_pitch, src, src_pitch, width, height, &stream);
}

inline aclError aclrtMemsetAsync(void* dst, size_t dst_max, int32_t value, size_t count, aclrtStream stream)
{
    return ascdbg::acl::fill(dst, dst_max, value, count, &stream);
}

inline aclError aclrtSetDevice(int32_t device)
{
    static const int32_t first = device;  // Whichever the program picks is the one device.
    if (device != first) ascdbg::acl::SeveralDevices();
    return ACL_SUCCESS;
}

inline aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value)
{
    using namespace ascdbg::acl;
    switch (attribute) {
        case ACL_DEV_ATTR_AICORE_CORE_NUM:
        case ACL_DEV_ATTR_CUBE_CORE_NUM: return give(value, CoreCount(true));
        case ACL_DEV_ATTR_VECTOR_CORE_NUM: return give(value, CoreCount(false));
        case ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE:
            return give(value, ASCDBG_ARCH == 3510 ? ASCDBG_USABLE_UB_SIZE : ASCDBG_UB_SIZE);
        case ACL_DEV_ATTR_L2_CACHE_SIZE: return give(value, CacheBytes());
        case ACL_DEV_ATTR_NPU_ARCH: return give(value, ASCDBG_ARCH);
    }
    return ACL_ERROR_INVALID_PARAM;
}

inline const char* aclrtGetSocName()
{
    static char name[32];
    ascdbg::acl::PartName(name, sizeof name);
    return name;
}

inline aclError aclrtGetDevice(int32_t* device) { return ascdbg::acl::give(device, 0); }
inline aclError aclrtGetDeviceCount(uint32_t* count) { return ascdbg::acl::give(count, 1); }
inline aclError aclrtGetRunMode(aclrtRunMode* mode) { return ascdbg::acl::give(mode, ACL_HOST); }
inline aclError aclrtCreateContext(aclrtContext* context, int32_t) { return ascdbg::acl::give_token(context); }
inline aclError aclrtGetCurrentContext(aclrtContext* context) { return ascdbg::acl::give_token(context); }
inline aclError aclrtCreateStream(aclrtStream* stream) { return ascdbg::acl::give_token(stream); }
inline aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) { return aclrtCreateStream(stream); }
inline aclError aclrtCreateEvent(aclrtEvent* event) { return ascdbg::acl::give_token(event); }
inline aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
inline aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
inline aclError aclrtDestroyStreamForce(aclrtStream stream) { return stream ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM; }
inline aclError aclrtDestroyStream(aclrtStream stream)
{
    if (stream) ascdbg::acl::AwaitStream(stream);
    return aclrtDestroyStreamForce(stream);
}
inline aclError aclInit(const char*) { return ascdbg::acl::enter(ascdbg::acl::Stage::STARTED, ACL_ERROR_REPEAT_INITIALIZE); }
inline aclError aclFinalize() { return ascdbg::acl::enter(ascdbg::acl::Stage::ENDED, ACL_ERROR_REPEAT_FINALIZE); }
// No time is modelled.
inline aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent, aclrtEvent) { return ascdbg::acl::give(milliseconds, 0); }

#define ASCDBG_NEEDS_PEERS(signature) inline aclError signature { return ascdbg::acl::SeveralDevices(), ACL_SUCCESS; }
ASCDBG_NEEDS_PEERS(aclrtDeviceCanAccessPeer(int32_t*, int32_t, int32_t))
ASCDBG_NEEDS_PEERS(aclrtDeviceEnablePeerAccess(int32_t, uint32_t))
ASCDBG_NEEDS_PEERS(aclrtDeviceDisablePeerAccess(int32_t))
ASCDBG_NEEDS_PEERS(aclrtMemP2PMap(void*, size_t, int32_t, uint64_t))

#define ASCDBG_ORDERS(signature, call) inline aclError signature { return ascdbg::acl::call, ACL_SUCCESS; }
ASCDBG_ORDERS(aclrtSynchronizeStream(aclrtStream stream), AwaitStream(stream))
ASCDBG_ORDERS(aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t), AwaitStream(stream))
ASCDBG_ORDERS(aclrtSynchronizeDevice(), AwaitDevice())
ASCDBG_ORDERS(aclrtSynchronizeDeviceWithTimeout(int32_t), AwaitDevice())
ASCDBG_ORDERS(aclrtResetDevice(int32_t), AwaitDevice())
ASCDBG_ORDERS(aclrtRecordEvent(aclrtEvent event, aclrtStream stream), RecordEvent(event, stream))
ASCDBG_ORDERS(aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event), WaitForEvent(stream, event))
ASCDBG_ORDERS(aclrtSynchronizeEvent(aclrtEvent event), AwaitEvent(event))
ASCDBG_ORDERS(aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t), AwaitEvent(event))

// Asking counts as waiting, since the answer is always that the work is done.
inline aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status)
{
    return ascdbg::acl::AwaitStream(stream), ascdbg::acl::give(status, ACL_STREAM_STATUS_COMPLETE);
}
inline aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status)
{
    return ascdbg::acl::AwaitEvent(event), ascdbg::acl::give(status, ACL_EVENT_RECORDED_STATUS_COMPLETE);
}

#define ASCDBG_SUCCEEDS(signature) inline aclError signature { return ACL_SUCCESS; }
ASCDBG_SUCCEEDS(aclrtResetDeviceForce(int32_t))
ASCDBG_SUCCEEDS(aclrtSetCurrentContext(aclrtContext))
ASCDBG_SUCCEEDS(aclrtDestroyContext(aclrtContext))
ASCDBG_SUCCEEDS(aclrtResetEvent(aclrtEvent, aclrtStream))
ASCDBG_SUCCEEDS(aclrtDestroyEvent(aclrtEvent))
ASCDBG_SUCCEEDS(aclrtGetLastError(aclrtLastErrLevel))
ASCDBG_SUCCEEDS(aclrtPeekAtLastError(aclrtLastErrLevel))

// Programs print this without a test for null. A failed call is explained by a finding.
inline const char* aclGetRecentErrMsg() { return ""; }
inline float aclFloat16ToFloat(aclFloat16 value) { return __builtin_bit_cast(_Float16, value); }
inline aclFloat16 aclFloatToFloat16(float value) { return __builtin_bit_cast(aclFloat16, static_cast<_Float16>(value)); }
