// Part of threads.cpp: the log of one slice of a SIMT function. threads/messages.py reads it.
#pragma once

namespace {

constexpr Kind THREAD_CALL = Kind(24), THREAD_TARGET = Kind(25), THREAD_PAGE = Kind(26);
constexpr Kind THREAD_ARRAY = Kind(27), THREAD_SLICE = Kind(28), OUTSIDE_THREAD = Kind(29);

// What a row of the log is. emulator/isa/simt.py has the same numbers.
enum class Action : uint8_t {
    LOAD, STORE, FRESH_LOAD, FRESH_STORE, PUBLISH, ATOMIC,
    BARRIER, GROUP_BARRIER, EXCHANGE, BLOCK_FENCE, DEVICE_FENCE,
};

enum class Event : uint32_t {
    RUNNING, SPINNING, LOOPING, AT_BARRIER, RETURNED, DIVERGED, STALE_SPIN, INACTIVE_LANE, BAD_ARGUMENT,
    WILD_POINTER, SIGNAL, STACK_OVERFLOW, TRAP, ASSERTION, SCALAR,
};

// All that the rows of a stream have in common, besides their site and their target.
struct Manner {
    Action action;
    uint8_t size = 0, grid = 1;
    uint8_t function = 0;  // Of an atomic.
    uint16_t pieces = 1;   // A struct takes several rows.
    uint8_t is_float = 0;
    uint8_t flags = 0;
};
constexpr uint8_t OUTSIDE = 1, MISALIGNED = 2, COLLIDES = 4, FOLLOWS_DCCI = 8;

// Equal for the same position, reached by the same calls.
uint64_t site_of(const Frame* each)
{
    uint64_t hash = 0;
    for (uint32_t depth = 0; each && depth <= MAX_STACK; each = each->caller, depth++) hash = mixed(hash + 1, each->place);
    return hash;
}

void add_places(Bytes& bytes, const Frame* each)
{
    uint32_t places[MAX_STACK + 2], count = 0;
    for (; each && count <= MAX_STACK; each = each->caller) {
        if (each->place != NOWHERE) places[++count] = each->place;
    }
    places[0] = count;
    bytes.add(places, (count + 1) * sizeof places[0]);
}

class ThreadLog {
public:
    static constexpr uint32_t MAX_ROWS = 1 << 18, MAX_STREAMS = 1 << 11;
    static constexpr uint32_t MAX_PIECES = 1 << 12;  // Of one copy, between two looks at `is_full`.

    uint32_t rows;

    bool is_full() const
    {
        return rows >= MAX_ROWS - 2 * MAX_PIECES || stream_count_ >= MAX_STREAMS - 512 || notices_.size + batch.size > MAX_TEXT;
    }

    uint32_t stream(const Frame* at, Manner manner, uint32_t target)
    {
        const uint64_t key = mixed(mixed(site_of(at), __builtin_bit_cast(uint64_t, manner)), target);
        for (uint32_t index = key % SLOTS;; index = (index + 1) % SLOTS) {
            Slot& slot = slots_[index];
            if (slot.slice != slice_ + 1) {
                slot = {key, slice_ + 1, stream_count_++};
                streams_.add(&manner, sizeof manner);
                streams_.add(&target, sizeof target);
                add_places(streams_, at);
            }
            if (slot.key == key) return slot.stream;
        }
    }

    void add(uint32_t stream, uint32_t thread, int64_t offset, uint64_t value)
    {
        stream_of_[rows] = stream, thread_of_[rows] = thread, offset_of_[rows] = offset, value_of_[rows] = value;
        rows++;
    }

    // Something to report. `members` has a bit for each thread, if it concerns several.
    void notice(Event event, const Frame* at, uint32_t thread, uint64_t detail, const void* extra = nullptr, uint32_t size = 0)
    {
        const struct { Event event; uint32_t thread, row, size; uint64_t detail; } head{event, thread, rows, size, detail};
        notices_.add(&head, sizeof head);
        add_places(notices_, at);
        notices_.add(extra, size);
    }

    template <class Summary>
    void send(const Summary& summary)
    {
        const uint32_t sizes[] = {rows, uint32_t(streams_.size), uint32_t(notices_.size)};
        const struct { const void* bytes; size_t size; } parts[] = {
            {&summary, sizeof summary}, {sizes, sizeof sizes},
            {streams_.data, streams_.size}, {notices_.data, notices_.size},
            {stream_of_, rows * sizeof *stream_of_}, {thread_of_, rows * sizeof *thread_of_},
            {offset_of_, rows * sizeof *offset_of_}, {value_of_, rows * sizeof *value_of_},
        };
        size_t total = 0;
        for (auto& part : parts) total += part.size;
        char* body = post(THREAD_SLICE, 0, 0, total);
        for (auto& part : parts) {
            if (part.size) body = static_cast<char*>(mempcpy(body, part.bytes, part.size));
        }
        send_batch();
        rows = stream_count_ = streams_.size = notices_.size = 0;
        slice_++;
    }

private:
    static constexpr uint32_t SLOTS = 2 * MAX_STREAMS, MAX_TEXT = 1 << 20;
    struct Slot { uint64_t key; uint32_t slice, stream; };

    uint16_t stream_of_[MAX_ROWS], thread_of_[MAX_ROWS];
    int64_t offset_of_[MAX_ROWS];
    uint64_t value_of_[MAX_ROWS];
    Slot slots_[SLOTS];
    uint32_t slice_, stream_count_;
    Bytes streams_, notices_;
} thread_log;

}  // namespace
