// Part of runtime.cpp: GetPhyAddr gives a bare offset in UB. When the program casts that to a
// pointer, the pointer gets the tensor's buffer back, so that its bounds are known.
#pragma once

namespace {

struct LocatedTensors {
    static constexpr uint32_t MOST = 32;
    struct { uint64_t address, size; } recent[MOST];
    uint32_t count;

    void add(uint64_t address, uint64_t size) { recent[count++ % MOST] = {address, size}; }

    // By the latest tensor that begins at the offset or holds it; 0 if there is none.
    uint64_t pointer_to(uint32_t offset) const
    {
        for (uint32_t age = 1; age <= MOST && age <= count; age++) {
            const auto& [address, size] = recent[(count - age) % MOST];
            const uint32_t ahead = offset - uint32_t(address);
            if (!ahead || ahead < size) return address ? address + ahead : 0;
        }
        return 0;
    }
};

}  // namespace
