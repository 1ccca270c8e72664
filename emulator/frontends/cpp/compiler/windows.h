// Part of runtime.cpp. A scalar loop would wait for the emulator at each load, so the emulator opens
// windows: ranges in which one line's accesses are served here, and logged. Any message closes them
// all, and the log goes before it. windows.py is the other end.
#pragma once

// The payload by which `GetValue` and `SetValue` make themselves known.
extern "C" const char ascdbg_element_access = 0;

namespace {

struct Window {
    uint64_t key;                   // Of the accesses that it serves: see `access_key`.
    uint64_t first, end;            // The pointers that it covers,
    uint64_t home, home_end;        // and those of the whole buffer.
    uint64_t memory, address;       // Where `first` lies.
    uint64_t size, writes, bytes;   // Of an access. For loads, where the range's copy is in `Windows::copies`.
};

struct Served { uint64_t window, address, value; };

struct Windows {
    struct { uint64_t count, copied, tick, allowed; } head;
    Bytes body, log;

    Window* begin() { return reinterpret_cast<Window*>(body.data); }
    Window* end() { return begin() + head.count; }
    char* copies() { return reinterpret_cast<char*>(end()); }
    uint64_t served() const { return log.size / sizeof(Served); }
} windows;

// Asking for a window costs as much as a few accesses, so a line that gains nothing asks ever less.
struct Habit {
    static constexpr int32_t COST = 3, MOST_GAIN = 64, LONGEST_PAUSE = 1024;
    int32_t gain;
    uint32_t misses;

    void hit() { gain += gain < MOST_GAIN; }
    bool asks()
    {
        if (int32_t(++misses) <= (gain < COST ? 1 + gain * gain / COST : 0)) return false;
        misses = 0;
        if (gain * gain / COST < LONGEST_PAUSE || gain > 0) gain -= COST;
        return true;
    }
};

Habit& habit_of(uint64_t key)
{
    static Habit habits[1 << 12];
    return habits[key >> 52];
}

// Sends the log: for each window, how many accesses it served, then their ticks, addresses and bytes.
void close_windows()
{
    if (!fiber || !windows.head.count) return;
    const uint64_t count = windows.head.count, served = windows.served();
    const Served* log = reinterpret_cast<Served*>(windows.log.data);
    windows.head.count = windows.log.size = 0;
    if (!served) return;
    static Bytes body;
    body.size = 0;
    for (uint64_t window = 0; window < count; window++) {
        const uint64_t size = windows.begin()[window].size;
        uint64_t used = 0;
        for (uint64_t at = 0; at < served; at++) used += log[at].window == window;
        body.add(&used, sizeof used);
        char *ticks = body.grow(used * (16 + size)), *addresses = ticks + 8 * used, *values = addresses + 8 * used;
        for (uint64_t at = 0; used && at < served; at++) {
            if (log[at].window != window) continue;
            const uint64_t tick = windows.head.tick + 2 * at + 1;
            ticks = static_cast<char*>(mempcpy(ticks, &tick, 8));
            addresses = static_cast<char*>(mempcpy(addresses, &log[at].address, 8));
            values = static_cast<char*>(mempcpy(values, &log[at].value, size));
        }
    }
    memcpy(post(SCALAR_RUN, 0, 0, body.size), body.data, body.size);
}

// Asks for the recent windows again. With a key, also for one around the access just posted, whose
// answer comes first.
void open_windows(uint64_t key, uint64_t pointer, void* answer, size_t size)
{
    memcpy(post(WINDOWS, 0, pointer, sizeof key), &key, sizeof key);
    ask(answer, size);
    receive(&windows.head, sizeof windows.head);
    const size_t length = windows.head.count * sizeof(Window) + windows.head.copied;
    windows.body.size = 0;
    receive(windows.body.grow(length), length);
}

// Equal for accesses of one kind, from one place, by way of the same calls.
uint64_t access_key(Kind kind, uint32_t number, size_t size)
{
    uint64_t key = mixed(0, uint64_t{number} << 32 | size << 8 | kind);
    for (Frame* each = frame; each; each = each->caller) key = mixed(key, each->place);
    return key | 1;
}

// A scalar access to the device, which may be served here.
struct ScalarAccess {
    uint64_t key = 0;  // 0 if no window can serve it.
    uint64_t tensor, pointer;
    void* bytes;
    size_t size;

    ScalarAccess() = default;
    ScalarAccess(Kind kind, uint32_t number, uint64_t tensor, uint64_t pointer, const void* bytes, size_t size)
        : tensor(tensor), pointer(pointer), bytes(const_cast<void*>(bytes)), size(size)
    {
        // A debugger wants the stack at each access anyway.
        if (fiber && !tracing && size <= sizeof(Served::value)) key = access_key(kind, number, size);
    }

    bool is_served() const
    {
        Window* window = key ? find() : nullptr;
        if (window && windows.served() == windows.head.allowed) {  // The core's turn is over.
            open_windows(0, 0, nullptr, 0);
            window = find();
        }
        if (window) serve(*window);
        return window;
    }

    // Follows the message of one that was not served.
    void finish(void* answer, size_t answer_size) const
    {
        if (key && habit_of(key).asks()) open_windows(key, pointer, answer, answer_size);
        else if (answer_size) ask(answer, answer_size);
        else tell();
    }

private:
    Window* find() const
    {
        for (Window& each : windows) {
            const bool is_inside = each.first <= pointer && pointer < each.end && size <= each.end - pointer;
            if (each.key == key && is_inside && each.home <= tensor && tensor < each.home_end) return &each;
        }
        return nullptr;
    }

    void serve(const Window& window) const
    {
        Served entry{uint64_t(&window - windows.begin()), window.address + pointer - window.first, 0};
        if (window.writes) {
            for (const Window& each : windows) {
                if (each.writes || each.memory != window.memory) continue;
                for (size_t at = 0; at < size; at++) {
                    const uint64_t offset = entry.address + at - each.address;
                    if (offset < each.end - each.first) windows.copies()[each.bytes + offset] = static_cast<char*>(bytes)[at];
                }
            }
        } else {
            memcpy(bytes, windows.copies() + window.bytes + (pointer - window.first), size);
            fiber->labels.read = origin_sets.add({windows.head.tick + 2 * windows.served() + 1, {}});
        }
        memcpy(&entry.value, bytes, size);
        windows.log.add(&entry, sizeof entry);
        habit_of(key).hit();
        mark_used(fiber->labels, fiber->labels.given);
        fiber->labels.given = fiber->idle_lines = fiber->loops = host_loops = 0;
    }
};

// A call of `GetValue(tensor, index)` or of `SetValue(tensor, index, value)`; see `View` in tensors.h.
ScalarAccess element_access(const Frame* call, void* result, size_t result_size)
{
    const char* tensor = *reinterpret_cast<char* const*>(call->variables[0]);
    uint64_t address, length, end, index;
    memcpy(&address, tensor, 8);
    memcpy(&length, tensor + 8, 8);
    memcpy(&end, tensor + (call->sizes[1] & ~INDIRECT) - 8, 8);
    memcpy(&index, call->variables[1], 8);
    const bool is_within_size = length ? index < length : !end;
    if (!is_within_size || index >= DEVICE_START) return {};
    const size_t size = result_size ? result_size : call->sizes[3];
    return {CALL, call->function, address, address + index * size, result_size ? result : call->variables[2], size};
}

}  // namespace
