// The tiling of a Matmul, as a kernel sees it.
#pragma once
#include <cstdint>

// ASCDBG_CUBE_FIELDS are those that the host computes, in the order of `replay` in matmul_tiling.py.
#define ASCDBG_CUBE_HEAD(EACH)                                                                           \
    EACH(usedCoreNum) EACH(M) EACH(N) EACH(Ka) EACH(Kb) EACH(singleCoreM) EACH(singleCoreN)              \
    EACH(singleCoreK) EACH(baseM) EACH(baseN) EACH(baseK) EACH(depthA1) EACH(depthB1) EACH(stepM)        \
    EACH(stepN) EACH(isBias) EACH(transLength) EACH(iterateOrder) EACH(shareMode) EACH(shareL1Size)      \
    EACH(shareL0CSize) EACH(shareUbSize)
#define ASCDBG_CUBE_REST(EACH)                                                                           \
    EACH(stepKa) EACH(stepKb) EACH(depthAL1CacheUB) EACH(depthBL1CacheUB) EACH(dbL0A) EACH(dbL0B)        \
    EACH(dbL0C) EACH(ALayoutInfoB) EACH(ALayoutInfoS) EACH(ALayoutInfoN) EACH(ALayoutInfoG)              \
    EACH(ALayoutInfoD) EACH(BLayoutInfoB) EACH(BLayoutInfoS) EACH(BLayoutInfoN) EACH(BLayoutInfoG)       \
    EACH(BLayoutInfoD) EACH(CLayoutInfoB) EACH(CLayoutInfoS1) EACH(CLayoutInfoN) EACH(CLayoutInfoG)      \
    EACH(CLayoutInfoS2) EACH(BatchNum)
#define ASCDBG_CUBE_FIELDS(EACH) ASCDBG_CUBE_HEAD(EACH) ASCDBG_CUBE_REST(EACH)
#define ASCDBG_ALL_CUBE_FIELDS(EACH)                                                                     \
    ASCDBG_CUBE_HEAD(EACH) EACH(batchM) EACH(batchN) EACH(singleBatchM) EACH(singleBatchN)               \
    ASCDBG_CUBE_REST(EACH) EACH(mxTypePara)

namespace AscendC::tiling {
struct TCubeTiling {
#define ASCDBG_FIELD(name) int32_t name = 0;
    ASCDBG_ALL_CUBE_FIELDS(ASCDBG_FIELD)
#undef ASCDBG_FIELD
};
}  // namespace AscendC::tiling
using AscendC::tiling::TCubeTiling;
