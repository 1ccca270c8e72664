// What a host asks about the chip when it plans a launch.
#pragma once
#include "ascdbg/language.h"

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, FB = 7, BT };

struct PlatformAscendC {
    uint32_t GetCoreNumAic() const { return ascdbg::acl::CoreCount(true); }
    uint32_t GetCoreNumAiv() const { return ascdbg::acl::CoreCount(false); }
    uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
    uint32_t GetLibApiWorkSpaceSize() const { return ascdbg::SYSTEM_WORKSPACE; }

    void GetCoreMemSize(CoreMemType memory, uint64_t& size) const
    {
        const uint64_t ub = ASCDBG_ARCH == 3510 ? ASCDBG_USABLE_UB_SIZE : ASCDBG_UB_SIZE - (ASCDBG_ARCH == 2201 ? 256 : 0);
        const uint64_t sizes[] = {ASCDBG_L0A_SIZE, ASCDBG_L0B_SIZE, ASCDBG_L0C_SIZE, ASCDBG_USABLE_L1_SIZE, 0,
                                  ub, 0, ASCDBG_FIXBUF_SIZE, ASCDBG_BIAS_SIZE};
        size = memory == CoreMemType::L2 ? ascdbg::acl::CacheBytes() : sizes[static_cast<int>(memory)];
    }
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr)
    {
        static PlatformAscendC platform;
        return &platform;
    }
};

}  // namespace platform_ascendc
