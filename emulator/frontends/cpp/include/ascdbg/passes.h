// What tells the vendor's passes apart: one for the host, and one for each kind of core. It follows
// the precompiled headers, which serve every pass, and so use ASCDBG_ARCH and ascdbg::IsCube().
#undef __NPU_ARCH__
#define __CCE__ 1

// The CPU twin has no pass for the host, nor has a file that holds only kernels.
#if defined(ASCDBG_HOST_PASS) && !defined(__CCE_KT_TEST__) && !defined(__ASCDBG_ONLY_KERNELS__)
#define __NPU_HOST__ 1
#else
#define __NPU_DEVICE__ 1
#define __NPU_ARCH__ ASCDBG_ARCH
#define __CCE_IS_AICORE__ 1

#if ASCDBG_ARCH == 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#ifdef ASCDBG_CUBE_PASS
#define __DAV_C310_CUBE__ 1
#else
#define __DAV_C310_VEC__ 1
#endif
#elif ASCDBG_ARCH == 2201
#define __CCE_AICORE__ 220
#define __DAV_C220__ 1
#ifdef ASCDBG_CUBE_PASS
#define __DAV_C220_CUBE__ 1
#else
#define __DAV_C220_VEC__ 1
#endif
#elif ASCDBG_ARCH == 3002
#define __CCE_AICORE__ 300
#define __DAV_M300__ 1
#elif defined(ASCDBG_DAV_2002_VEC)
#define __CCE_AICORE__ 200
#define __DAV_M200_VEC__ 1
#elif ASCDBG_ARCH == 2002
#define __CCE_AICORE__ 200
#define __DAV_M200__ 1
#else
#define __CCE_AICORE__ 100
#define __DAV_C100__ 1
#endif
#endif

// Older products have one kind of core.
#if defined(__DAV_C310_CUBE__) || defined(__DAV_C220_CUBE__)
#define __DAV_CUBE__ 1
#define SPLIT_CORE_CUBE
constexpr int32_t g_coreType = 1;
#elif defined(__DAV_C310_VEC__) || defined(__DAV_C220_VEC__)
#define __DAV_VEC__ 1
#define SPLIT_CORE_VEC
constexpr int32_t g_coreType = 2;
#else
constexpr int32_t g_coreType = 0;
#endif

#if __NPU_ARCH__ == 1001 || __NPU_ARCH__ == 2002
#define ASCEND_IS_AICORE constexpr(true)
#else
#define ASCEND_IS_AICORE constexpr(false)
#endif
