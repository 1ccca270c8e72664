// MSTX, by which a program describes its memory to the vendor's tools. No tool is attached, so
// the calls do nothing, as on a device without one.
#pragma once
#include <stddef.h>
#include <stdint.h>

using mstxDomainHandle_t = void*;
using mstxMemHeapHandle_t = void*;
using mstxMemRegionHandle_t = void*;
constexpr mstxDomainHandle_t globalDomain = nullptr;

enum { MSTX_TOOL_INVALID_ID, MSTX_TOOL_MSSANITIZER_ID };
enum { MSTX_MEM_TYPE_VIRTUAL_ADDRESS };
enum { MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR };
enum { MSTX_MEM_REGION_REF_TYPE_POINTER, MSTX_MEM_REGION_REF_TYPE_HANDLE };
enum {
    MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ = 1,
    MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE = 2,
    MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED = 4,
};

struct mstxMemVirtualRangeDesc_t { uint32_t deviceId; const void* ptr; uint64_t size; };
struct mstxMemHeapDesc_t { int usage, type; const void* typeSpecificDesc; };
struct mstxMemRegionRef_t { int refType; union { const void* pointer; mstxMemRegionHandle_t handle; }; };
struct mstxMemRegionsRegisterBatch_t {
    mstxMemHeapHandle_t heap;
    int regionType;
    size_t regionCount;
    const void* regionDescArray;
    mstxMemRegionHandle_t* regionHandleArrayOut;
};
struct mstxMemRegionsUnregisterBatch_t { size_t refCount; const mstxMemRegionRef_t* refArray; };
struct mstxMemPermissionsAssignRegionsDesc_t { uint32_t flags; mstxMemRegionRef_t region; };
struct mstxMemPermissionsAssignBatch_t { size_t regionCount; const mstxMemPermissionsAssignRegionsDesc_t* regionDescArray; };

inline void mstxGetToolId(uint64_t* id) { *id = MSTX_TOOL_INVALID_ID; }
inline mstxDomainHandle_t mstxDomainCreateA(const char*) { return nullptr; }
inline mstxMemHeapHandle_t mstxMemHeapRegister(mstxDomainHandle_t, const mstxMemHeapDesc_t*) { return nullptr; }
inline void mstxMemHeapUnregister(mstxDomainHandle_t, mstxMemHeapHandle_t) {}
inline void mstxMemRegionsRegister(mstxDomainHandle_t, const mstxMemRegionsRegisterBatch_t*) {}
inline void mstxMemRegionsUnregister(mstxDomainHandle_t, const mstxMemRegionsUnregisterBatch_t*) {}
inline void mstxMemPermissionsAssign(mstxDomainHandle_t, const mstxMemPermissionsAssignBatch_t*) {}
