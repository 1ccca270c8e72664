// Part of runtime.cpp: the pinned memory that the latest asynchronous copies use. The first access
// that could race with one is put to the emulator, which knows whether the host has waited.
#pragma once
#include <stddef.h>
#include <stdint.h>

namespace {

class InFlight {
public:
    using Report = void (*)(const void* address, size_t size, bool writes);

    void add(const void* address, size_t size, bool is_written, Report report)
    {
        uintptr_t start = reinterpret_cast<uintptr_t>(address);
        report_ = report;
        for (size_t at = 0; at < count_; at++) {
            const Range& known = ranges_[at];
            if (known.is_written == is_written && known.start == start && known.end == start + size) return;
        }
        if (count_ == MOST) remove(0);
        ranges_[count_++] = {start, start + size, is_written};
        if (start < low_) low_ = start;
        if (start + size > high_) high_ = start + size;
    }

    void touch(const void* address, size_t size, bool writes)
    {
        uintptr_t start = reinterpret_cast<uintptr_t>(address), end = start + size;
        if (end <= low_ || start >= high_ || !size) return;
        bool is_hit = false;
        for (size_t at = count_; at-- > 0;) {
            const Range& range = ranges_[at];
            if (start < range.end && range.start < end && (writes || range.is_written)) is_hit = true, remove(at);
        }
        if (is_hit) report_(address, size, writes);
    }

private:
    struct Range { uintptr_t start, end; bool is_written; };
    static constexpr size_t MOST = 64;

    void remove(size_t at)
    {
        size_t count = count_;  // Another thread may be here too, and must stay within the array.
        if (!count) return;
        for (; at + 1 < count; at++) ranges_[at] = ranges_[at + 1];
        count_ = count - 1;
        if (count == 1) low_ = UINTPTR_MAX, high_ = 0;
    }

    Range ranges_[MOST] = {};
    size_t count_ = 0;
    uintptr_t low_ = UINTPTR_MAX, high_ = 0;
    Report report_ = nullptr;
};

InFlight in_flight;

}  // namespace
