// Part of runtime.cpp. Each scalar of a kernel has a label, which says what is special about it: the
// reads that it was computed from, that nothing set it, that it wrapped, or the array that it points
// into. following.py gives every value in the IR its label; each byte of a stack has one here.
#pragma once

namespace {

using Label = uint64_t;  // 0 for an ordinary value.
using Whole = __int128;

// A label's top three bits. The others hold:
enum Tag : uint64_t {
    PLAIN,    // its origins, in the low half
    WRAPPED,  // the serial of a `Wrap`, and its origins
    UNSET,    // the number of a variable, and an offset in it; or `NO_SIZE`, and the place of a `GetSize`
    ARRAY,    // the number of an array, its offset in the stack, and its size
    BUNDLE,   // the serial of a `Bundle`
};
constexpr uint32_t NOWHERE = ~0u;
constexpr uint32_t SERIALS = 1u << 29, STACK_BITS = 20, MAX_ARGUMENTS = 64, MAX_ORIGINS = 64, MAX_STACK = 16;
constexpr uint32_t NO_SIZE = SERIALS - 1;  // scalar_faults.py has the same number.

Tag tag_of(Label label) { return Tag(label >> 61); }
uint32_t number_in(Label label) { return (label >> 32) % SERIALS; }
Label labelled(Tag tag, uint32_t number, uint32_t low) { return tag << 61 | Label{number} << 32 | low; }
uint32_t origins_in(Label label) { return tag_of(label) <= WRAPPED ? uint32_t(label) : 0; }

// Keeps the latest items, so that memory is bounded however long a kernel runs.
template <class Item, uint32_t COUNT>
struct Ring {
    uint32_t last;
    struct { uint32_t serial; Item item; } slots[COUNT];

    uint32_t add(const Item& item)
    {
        last = last % (SERIALS - 1) + 1;
        slots[last % COUNT] = {last, item};
        return last;
    }
    Item* find(uint32_t serial) { return slots[serial % COUNT].serial == serial ? &slots[serial % COUNT].item : nullptr; }
};

// A set of scalar reads: one, or the union of two older sets. `tick` is the issue of the latest.
struct Origins { uint64_t tick; uint32_t parts[2]; };
Ring<Origins, 1 << 19> origin_sets;

enum Sign : uint32_t { UNKNOWN, SIGNED, UNSIGNED };

// The places of a function's callers, innermost first.
struct Callers { uint32_t count, places[MAX_STACK]; };

// Where a value first left its type. `NOWHERE` marks a negative constant, which is no fault.
struct Cause {
    Whole truth;
    uint64_t bits;
    uint32_t place, width, operation;
    Sign sign;
    Callers callers;
};

// The IR's integers have no sign, so this value may yet prove to be right: see `Number`.
struct Wrap {
    Cause cause;
    Whole excess;  // The true value less the bits, read as unsigned.
    uint32_t width;
};
Ring<Wrap, 1 << 16> wraps;

// The labels of a value whose bytes differ, such as a struct that is passed in a register.
struct Bundle { Label bytes[32]; };
Ring<Bundle, 1 << 8> bundles;

// Those of one core, or of one SIMT thread.
struct Labels {
    const char* first;  // The bytes of its stack that have labels.
    size_t size;
    Label* stack;
    uint32_t* told;   // For each byte, the origins that the debugger knows.
    size_t lowest;    // No byte below it has had a label.
    Label arguments[MAX_ARGUMENTS], result;
    uint32_t read;    // The origins of the latest answer,
    uint32_t given;   // and those of the next request.
    uint64_t used;    // The latest read whose value was used since the last message, by its tick.
    bool is_diverted; // The next access lies outside its array, and must not be made.
    const void* constant;  // The latest narrowed one that a call took by reference,
    Label of_constant;     // and its label.
};

template <class Item>
Item* reserved(size_t count)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* pages = mmap(nullptr, count * sizeof(Item), PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED) perror("cannot reserve a core's stack"), _exit(2);
    return static_cast<Item*>(pages);
}

// The labels with which a core begins a kernel.
Labels cleared(const Labels& old, const char* first)
{
    constexpr size_t BYTES = 1 << STACK_BITS;
    if (!old.stack) return {first, BYTES, reserved<Label>(BYTES), reserved<uint32_t>(BYTES), BYTES};
    memset(old.stack + old.lowest, 0, (BYTES - old.lowest) * sizeof *old.stack);
    memset(old.told + old.lowest, 0, (BYTES - old.lowest) * sizeof *old.told);
    return {first, BYTES, old.stack, old.told, BYTES};
}

// The tick of the latest read in a set, if that is still known.
uint64_t latest_in(uint32_t set)
{
    const Origins* found = origin_sets.find(set);
    return found ? found->tick : 0;
}

void mark_used(Labels& labels, uint32_t set)
{
    if (const uint64_t tick = latest_in(set); tick > labels.used) labels.used = tick;
}

uint32_t united(uint32_t one, uint32_t other)
{
    if (one < other) return united(other, one);
    if (!other || one == other) return one;
    const Origins* newer = origin_sets.find(one);
    if (newer && (newer->parts[0] == other || newer->parts[1] == other)) return one;
    const uint64_t ticks[] = {newer ? newer->tick : 0, latest_in(other)};
    return origin_sets.add({ticks[ticks[1] > ticks[0]], {one, other}});
}

// Writes the latest ticks of a set, and counts them. A last one of 0 says that there were more.
uint32_t list_origins(uint32_t set, uint64_t (&ticks)[MAX_ORIGINS + 1])
{
    constexpr uint32_t MAX_VISITS = 16 * MAX_ORIGINS;
    uint32_t pending[MAX_VISITS + 2] = {set}, waiting = 1, count = 0;  // In ascending order.
    for (uint32_t visits = 0; waiting; visits++) {
        const Origins* each = origin_sets.find(pending[--waiting]);
        if (!each || count == MAX_ORIGINS || visits == MAX_VISITS) return ticks[count] = 0, count + 1;
        if (!each->parts[0]) ticks[count++] = each->tick;
        for (uint32_t part : each->parts) {
            uint32_t at = waiting;
            while (part && at && pending[at - 1] > part) at--;
            if (!part || (at && pending[at - 1] == part)) continue;
            memmove(pending + at + 1, pending + at, (waiting++ - at) * sizeof part);
            pending[at] = part;
        }
    }
    return count;
}

Label joined(Label one, Label other);

// The label of some bytes of a bundle, taken as one number. Each bit of `bytes` chooses one.
Label collapsed(Label label, uint32_t bytes = ~0u)
{
    if (tag_of(label) != BUNDLE) return label;
    Label whole = 0;
    if (const Bundle* bundle = bundles.find(number_in(label))) {
        for (uint32_t at = 0; at < 32; at++) {
            if (bytes >> at & 1) whole = joined(whole, bundle->bytes[at]);
        }
    }
    return whole;
}

// The label of a value that is computed from two others, in a way that has no true value.
Label joined(Label one, Label other)
{
    if (!(one | other)) return 0;
    one = collapsed(one), other = collapsed(other);
    if (tag_of(one) == UNSET) return one;
    return tag_of(other) == UNSET ? other : united(origins_in(one), origins_in(other));
}

Label gathered(const Label* bytes, size_t size)
{
    const Label first = bytes[0], ignored = tag_of(first) == UNSET ? UINT32_MAX : 0;
    size_t alike = 1;
    while (alike < size && !((bytes[alike] ^ first) & ~ignored)) alike++;
    if (alike == size) {
        if (tag_of(first) != WRAPPED) return first;
        const Wrap* wrap = wraps.find(number_in(first));
        return wrap && wrap->width == 8 * size ? first : origins_in(first);
    }
    Bundle bundle{};
    if (size > 32) return 0;
    memcpy(bundle.bytes, bytes, size * sizeof(Label));
    return labelled(BUNDLE, bundles.add(bundle), 0);
}

void scatter(Label label, Label* bytes, size_t size)
{
    const bool is_bundle = tag_of(label) == BUNDLE;
    const Bundle* bundle = is_bundle && size <= 32 ? bundles.find(number_in(label)) : nullptr;
    for (size_t at = 0; at < size; at++) bytes[at] = bundle ? bundle->bytes[at] : is_bundle ? 0 : label;
}

// An integer with its label.
struct Number {
    uint64_t bits;
    uint32_t width;
    const Wrap* wrap = nullptr;

    Number(uint64_t bits, uint32_t width, Label label) : bits(bits), width(width)
    {
        if (tag_of(label) == WRAPPED) wrap = wraps.find(number_in(label));
    }
    bool has_top_bit() const { return bits >> (width - 1); }

    // Where the sign is not known, only a number near the top is taken for a negative one.
    Whole as(Sign sign) const
    {
        bool is_negative = sign == SIGNED ? has_top_bit() : sign == UNKNOWN && bits >> (width - 4) == 15;
        return Whole{bits} - (is_negative ? Whole{1} << width : 0);
    }
    Whole truth(Sign sign) const { return wrap ? bits + wrap->excess : as(sign); }

    // The program reads the bits with this sign, which shows whether they are right.
    void settle(Sign sign)
    {
        if (wrap && (wrap->cause.place == NOWHERE || truth(sign) == as(sign))) wrap = nullptr;
    }
    Cause cause(Sign sign) const
    {
        Cause known = wrap->cause;
        if (known.sign == UNKNOWN) known.sign = sign;
        return known;
    }
};

uint64_t low_bits(Whole value, uint32_t width) { return uint64_t(value) & ~0ull >> (64 - width); }

// Whether bits are the true value, whichever sign they are read with.
bool is_plainly(Whole truth, uint64_t bits, uint32_t width) { return truth == bits && (width == 64 || !(bits >> (width - 1))); }

Label wrapped(const Cause& cause, Whole truth, uint64_t bits, uint32_t width, Label origins)
{
    return labelled(WRAPPED, wraps.add({cause, truth - bits, width}), origins_in(origins));
}

}  // namespace
