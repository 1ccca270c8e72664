// Part of runtime.cpp: the hooks that following.py inserts. They work out labels, and tell the
// emulator where a labelled value matters; scalar_faults.py words that. The host has no labels.
#pragma once

namespace {

// symbols.py and scalar_faults.py have the same numbers.
enum Operation : uint32_t { ADD, SUBTRACT, MULTIPLY, SHIFT_LEFT, DIVIDE, REMAINDER, SHIFT_RIGHT, AND, CONVERT };
enum Fault : uint32_t { OVERFLOWED, WRAP_USED, UNSET_USED, PAST_ARRAY };
enum Use : uint32_t { AS_ADDRESS, AS_BRANCH, AS_DIVISOR, AS_STORED, AS_LOOP_COUNT, AS_LENGTH, AS_INDEX };

// What is known of an operation when the program is built.
struct How {
    Operation operation : 4;
    Sign sign : 2, left : 2, right : 2;
    uint32_t width : 7;    // Of the result.
    uint32_t is_cause : 1; // Otherwise a wrap here is meant, and only an earlier one is followed.
};

struct Report {
    Whole truth, used_truth, used;  // Of an array: the offset and the size of the access, and its own size.
    uint64_t bits;
    uint32_t use, subject, offset, width, sign, operation;  // `subject`: a place, a variable or an array.
    Callers of_subject, of_use;
};

constexpr uint32_t MAX_REPEATS = 1000;

void (*report_in_thread)(Fault, const Report&);

Label* labels_at(const void* address, size_t size)
{
    if (!labels) return nullptr;
    const size_t offset = static_cast<const char*>(address) - labels->first;
    return offset < labels->size && size <= labels->size - offset ? labels->stack + offset : nullptr;
}

Label* labels_to_write(const void* address, size_t size)
{
    Label* bytes = labels_at(address, size);
    if (!bytes) return nullptr;
    size_t offset = bytes - labels->stack;
    if (offset < labels->lowest) labels->lowest = offset;
    return bytes;
}

Frame* users_frame(Frame* each)
{
    while (each && each->place == NOWHERE) each = each->caller;
    return each;
}

uint32_t users_place()
{
    const Frame* each = users_frame(frame);
    return each ? each->place : NOWHERE;
}

Callers users_callers()
{
    Callers callers{};
    for (Frame* each = users_frame(frame); each && callers.count < MAX_STACK;) {
        if ((each = users_frame(each->caller))) callers.places[callers.count++] = each->place;
    }
    return callers;
}

Cause caused_here(Whole truth, uint64_t bits, uint32_t width, Operation operation, Sign sign)
{
    return {truth, bits, users_place(), width, operation, sign, users_callers()};
}

// A loop that issues nothing could repeat a fault for ever, so only so many are counted.
void report(Fault fault, Report details)
{
    static struct { uint64_t key; uint32_t count; } recent[1021];
    const uint32_t place = users_place();
    const uint64_t key = uint64_t{place} << 32 ^ details.subject << 2 ^ fault;
    auto& seen = recent[key % 1021];
    if (seen.key != key) seen = {key, 0};
    if (seen.count == MAX_REPEATS) return;
    seen.count++;
    details.of_use = users_callers();
    if (!fiber) return report_in_thread(fault, details);
    memcpy(post(SCALAR, fault, place, sizeof details), &details, sizeof details);
    tell();
}

void report_wrap(Fault fault, const Cause& cause, uint32_t use, Whole truth, Whole used)
{
    report(fault, {cause.truth, truth, used, cause.bits, use, cause.place, 0, cause.width, cause.sign, cause.operation,
                   cause.callers});
}

[[gnu::noinline]] void require_set(Label label, uint32_t use)
{
    label = collapsed(label);
    if (tag_of(label) == UNSET) report(UNSET_USED, {0, 0, 0, 0, use, number_in(label), uint32_t(label), 0, 0, 0});
}

[[gnu::noinline]] void require_right(uint64_t bits, uint32_t width, Sign sign, Label label, uint32_t use)
{
    require_set(label, use);
    Number number(bits, width, label);
    number.settle(sign);
    if (number.wrap) report_wrap(WRAP_USED, number.cause(sign), use, number.truth(sign), number.as(sign));
}

void give(Label label) { labels->given = united(labels->given, origins_in(collapsed(label))); }

uint32_t nonzero_bytes(uint64_t bits)
{
    uint32_t bytes = 0;
    for (uint32_t at = 0; at < 8; at++) bytes |= uint32_t{(bits >> 8 * at & 0xff) != 0} << at;
    return bytes;
}

// The parts of a label that can still show in the result, given the other operand.
Label surviving(Label label, Operation operation, uint64_t other, Label others)
{
    if (tag_of(others) >= UNSET) return label;
    if ((operation == AND || operation == MULTIPLY) && !other) return origins_in(label);
    return operation == AND ? collapsed(label, nonzero_bytes(other)) : label;
}

// A large odd factor is there to scramble bits.
bool scrambles(const Number& factor) { return !factor.wrap && factor.bits & 1 && factor.as(UNKNOWN) >> 24 > 0; }

// Most operations cannot wrap, or have operands and a result that are right with either sign.
[[gnu::always_inline]] inline bool plainly_fits(uint64_t a, uint64_t b, Operation operation, uint32_t width)
{
    if (operation > SHIFT_LEFT) return true;
    if ((a | b) >> (width - 1)) return false;
    uint64_t result = operation == ADD ? a + b : a - b;
    if (operation == SHIFT_LEFT) return b < width - 1 && !(a >> (width - 1 - b));
    if (operation == MULTIPLY && __builtin_mul_overflow(a, b, &result)) return false;
    return !(result >> (width - 1));
}

[[gnu::noinline]] Label arithmetic(uint64_t a, uint64_t b, Label a_label, Label b_label, How how)
{
    if (!labels) return 0;
    const uint32_t width = how.width;
    const Operation operation = how.operation;
    Label label = 0;
    if (a_label | b_label) {
        if (operation == DIVIDE || operation == REMAINDER) require_set(b_label, AS_DIVISOR);
        if (operation == SHIFT_RIGHT && b < width) a_label = collapsed(a_label, ~0u << b / 8);
        label = joined(surviving(a_label, operation, b, b_label), surviving(b_label, operation, a, a_label));
        if (tag_of(label) == UNSET) return label;
    }
    Number left(a, width, a_label), right(b, width, b_label);
    if (operation == REMAINDER || (operation > SHIFT_LEFT && !left.wrap && !right.wrap)) return label;
    if (how.sign == SIGNED || operation == DIVIDE || operation == SHIFT_RIGHT) left.settle(how.sign), right.settle(how.sign);
    const Number& earlier = left.wrap && (!right.wrap || left.wrap->cause.place != NOWHERE) ? left : right;
    if (!earlier.wrap && !how.is_cause) return label;

    // `hash - hash / n * n` is a remainder.
    if (operation == SUBTRACT && left.wrap && right.wrap && left.wrap->cause.place == right.wrap->cause.place) return label;

    // All ones, as from `~0u`, stand for -1 in a sum.
    auto truth_of = [&](const Number& number, Sign sign) {
        bool is_minus_one = operation == ADD && number.bits == low_bits(-1, width);
        return number.truth(is_minus_one ? SIGNED : sign);
    };
    const Whole x = truth_of(left, how.left), y = truth_of(right, how.right);
    Whole truth;
    uint64_t bits;
    if (operation == DIVIDE) {
        if (!y || !b || right.as(how.sign) >> width / 2 > 0) return label;  // A large divisor reduces.
        truth = x / y, bits = low_bits(left.as(how.sign) / right.as(how.sign), width);
    } else if (operation == SHIFT_RIGHT) {
        // Keeping the top bits reduces a hash, and shifting back clears bits.
        if (!left.wrap || b >= width / 2 || left.wrap->cause.operation == SHIFT_LEFT) return label;
        truth = x >> b, bits = low_bits(left.as(how.sign) >> b, width);
    } else {
        if (operation == ADD) truth = x + y;
        else if (operation == SUBTRACT) truth = x - y;
        else if (operation == AND) truth = y == -1 && !right.wrap ? a : x & y;
        else if (operation == SHIFT_LEFT && (b >= width || (x < 0 && !left.wrap))) return label;
        else if (__builtin_mul_overflow(x, operation == MULTIPLY ? y : Whole{1} << b, &truth)) return label;
        const uint64_t results[] = {a + b, a - b, a * b, a << b % 64};
        bits = low_bits(operation == AND ? a & b : results[operation], width);
    }
    const bool is_right = how.sign == SIGNED ? truth == Number(bits, width, 0).as(SIGNED) : is_plainly(truth, bits, width);
    if (is_right) return label;
    if (!earlier.wrap && how.sign == SIGNED) {
        const Cause cause = caused_here(truth, bits, width, operation, SIGNED);
        report_wrap(OVERFLOWED, cause, 0, 0, 0);
        return wrapped(cause, truth, bits, width, label);
    }
    // Only a hash goes round so many times.
    if ((truth < 0 ? -truth : truth) >> 120) return label;
    if (operation == MULTIPLY && how.sign != SIGNED && (scrambles(left) || scrambles(right))) return label;
    if (earlier.wrap && (earlier.wrap->cause.place != NOWHERE || truth < 0)) {
        // An operand that was still right as it stood is not to blame.
        bool was_right = !earlier.wrap->excess && earlier.wrap->cause.sign != SIGNED && how.sign != SIGNED;
        if (!was_right) return wrapped(earlier.cause(how.sign), truth, bits, width, label);
    }
    return how.is_cause ? wrapped(caused_here(truth, bits, width, operation, UNKNOWN), truth, bits, width, label) : label;
}

// To a wider type, a narrower one, or from a signed to an unsigned one.
[[gnu::noinline]] Label converted(uint64_t bits, uint32_t from, Label label, How how)
{
    if (!labels) return 0;
    const uint32_t width = how.width;
    if (tag_of(label) == BUNDLE && width < from) return collapsed(label, (1u << width / 8) - 1);
    if (tag_of(label) >= UNSET) return width == from ? label : joined(label, 0);
    Number number(bits, from, label);
    if (width > from) {
        number.settle(how.left);
        if (!number.wrap) return origins_in(label);
        return wrapped(number.cause(how.left), number.truth(how.left), low_bits(number.as(how.left), width), width, label);
    }
    if (number.wrap && how.left != UNKNOWN) number.settle(how.left);
    const Whole truth = number.truth(how.left);
    bits = low_bits(bits, width);
    if (is_plainly(truth, bits, width) || (!how.is_cause && width < from)) return origins_in(label);
    if (number.wrap) return wrapped(number.wrap->cause, truth, bits, width, label);
    if (how.is_cause) return wrapped(caused_here(truth, bits, width, CONVERT, how.sign), truth, bits, width, label);
    return wrapped({truth, bits, NOWHERE, width, CONVERT, how.sign}, truth, bits, width, label);
}

// A loop goes on while `a < b`, or while `a <= b`.
[[gnu::noinline]] void bounded(uint64_t a, uint64_t b, Label a_label, Label b_label, How how, uint32_t relation)
{
    if (tag_of(a_label) != WRAPPED && tag_of(b_label) != WRAPPED) return;
    Number left(a, how.width, a_label), right(b, how.width, b_label);
    left.settle(how.sign), right.settle(how.sign);
    enum Relation { BELOW, AT_MOST, UNEQUAL };
    const auto holds = [&](auto one, auto other) { return relation == UNEQUAL ? one != other : one < other + (relation == AT_MOST); };
    const bool goes_on = holds(left.as(how.sign), right.as(how.sign));
    if (goes_on == holds(left.truth(how.sign), right.truth(how.sign))) return;
    const Number& wrong = right.wrap ? right : left;
    // Counting down until the counter wraps is an idiom.
    if (!goes_on && wrong.truth(how.sign) < 0) return;
    report_wrap(WRAP_USED, wrong.cause(how.sign), AS_LOOP_COUNT, wrong.truth(how.sign), wrong.as(how.sign));
}

How how_from(uint32_t code) { return __builtin_bit_cast(How, code); }
uint32_t narrower(uint32_t how, uint32_t width) { return how_from(how).width < width ? how_from(how).width : width; }

// Tells a debugger of the variables whose origins have changed: an address, a size, and the ticks.
void tell_changed_origins()
{
    static Bytes changes;
    changes.size = 0;
    for (Frame* each = frame; each; each = each->caller) {
        for (uint32_t index = 0; each->place != NOWHERE && index < each->sizes[0]; index++) {
            const size_t length = each->sizes[index + 1];
            const Label* bytes = labels_at(each->variables[index], length);
            if (!bytes) continue;
            uint32_t* told = labels->told + (bytes - labels->stack);
            for (size_t at = 0; at < length;) {
                const uint32_t set = origins_in(bytes[at]);
                const size_t first = at;
                while (at < length && origins_in(bytes[at]) == set && told[at] != set) told[at++] = set;
                if (at == first && ++at) continue;
                uint64_t ticks[MAX_ORIGINS + 1];
                const uint64_t head[] = {reinterpret_cast<uintptr_t>(each->variables[index] + first), at - first,
                                         set ? list_origins(set, ticks) : 0};
                changes.add(head, sizeof head);
                changes.add(ticks, head[2] * sizeof ticks[0]);
            }
        }
    }
    if (changes.size) memcpy(post(ORIGINS, 0, 0, changes.size), changes.data, changes.size);
}

// The emulator's answer has just filled these bytes.
void label_answer(void* address, size_t size)
{
    if (Label* bytes = labels_to_write(address, size)) scatter(labels->read, bytes, size);
}

// Whether the access that is about to be made must be left out.
bool skips_access()
{
    if (!labels || !labels->is_diverted) return false;
    labels->is_diverted = false;
    return true;
}

}  // namespace

extern "C" {

#define ASCDBG_FOR_WIDTH(width)                                                                             \
    Label ascdbg_arithmetic##width(uint##width##_t a, uint##width##_t b, Label x, Label y, uint32_t how)    \
    {                                                                                                       \
        const bool is_usual = tag_of(x | y) == PLAIN && plainly_fits(a, b, how_from(how).operation, width); \
        if (is_usual) return x | y ? united(x, y) : 0;                                                      \
        return arithmetic(a, b, x, y, how_from(how));                                                       \
    }                                                                                                       \
    Label ascdbg_convert##width(uint##width##_t bits, Label label, uint32_t how)                            \
    {                                                                                                       \
        const bool fits = !(bits >> (narrower(how, width) - 1));                                            \
        return tag_of(label) == PLAIN && fits ? label : converted(bits, width, label, how_from(how));       \
    }                                                                                                       \
    void ascdbg_bound##width(uint##width##_t a, uint##width##_t b, Label x, Label y, uint32_t how, uint32_t relation) \
    {                                                                                                       \
        if (tag_of(x | y) != PLAIN) bounded(a, b, x, y, how_from(how), relation);                           \
    }
ASCDBG_FOR_WIDTH(8)
ASCDBG_FOR_WIDTH(16)
ASCDBG_FOR_WIDTH(32)
ASCDBG_FOR_WIDTH(64)

Label ascdbg_join(Label one, Label other) { return one | other ? joined(one, other) : 0; }

// A constant that the compiler has narrowed.
Label ascdbg_narrowed(int64_t truth, uint32_t width)
{
    const uint64_t bits = low_bits(truth, width);
    return labels ? wrapped(caused_here(truth, bits, width, CONVERT, UNKNOWN), truth, bits, width, 0) : 0;
}

void ascdbg_lend(const void* constant, Label label)
{
    if (labels) labels->constant = constant, labels->of_constant = label;
}

Label ascdbg_select(Label condition, Label chosen)
{
    condition = collapsed(condition);
    return tag_of(condition) == UNSET ? condition : chosen;
}

// A member of a struct that is held as a value.
Label ascdbg_part(Label label, uint32_t offset, uint32_t size)
{
    if (tag_of(label) != BUNDLE) return label;
    const Bundle* bundle = bundles.find(number_in(label));
    return bundle && offset + size <= 32 ? gathered(bundle->bytes + offset, size) : 0;
}

void ascdbg_branch(Label one, Label other)
{
    if (tag_of(one | other) != PLAIN) require_set(tag_of(collapsed(one)) == UNSET ? one : other, AS_BRANCH);
    if (one | other && labels) mark_used(*labels, origins_in(one)), mark_used(*labels, origins_in(other));
}

// A callee takes every argument, so a caller passes only those that may have a label.
void ascdbg_pass(uint32_t position, Label label)
{
    if (labels) labels->arguments[position] = label;
}

Label ascdbg_take(uint32_t position)
{
    if (!labels) return 0;
    Label label = labels->arguments[position];
    labels->arguments[position] = 0;
    return label;
}

void ascdbg_return(Label label)
{
    if (labels) labels->result = label;
}

Label ascdbg_returned()
{
    if (!labels) return 0;
    Label label = labels->result;
    labels->result = 0;
    return label;
}

// After a call that may have gone to code without labels.
void ascdbg_forget_arguments()
{
    if (labels) memset(labels->arguments, 0, sizeof labels->arguments);
}

// A pointer into the array at `start`. One that is already within a larger array keeps that.
Label ascdbg_array(const void* start, Label label, uint32_t number, uint32_t size)
{
    if (!labels_at(start, 0) || tag_of(label) == ARRAY) return label;
    const Label offset = static_cast<const char*>(start) - labels->first;
    return ARRAY << 61 | Label{number} << 2 * STACK_BITS | offset << STACK_BITS | size;
}

// A pointer that has moved by an index.
Label ascdbg_move(Label pointer, uint64_t index, Label label)
{
    if (!label) return pointer;
    if (tag_of(pointer) == ARRAY) return require_right(index, 64, SIGNED, label, AS_INDEX), pointer;
    const Label both = joined(pointer, label);
    if (tag_of(both) == UNSET) return both;
    if (tag_of(pointer) == WRAPPED) return labelled(WRAPPED, number_in(pointer), both);
    Number number(index, 64, label);
    number.settle(SIGNED);
    return number.wrap ? wrapped(number.cause(SIGNED), number.truth(SIGNED) - number.as(SIGNED), 0, 64, both) : both;
}

// Precedes an access. `is_checked` is 0 where the library may read past what the user gave it.
void ascdbg_access(const void* address, size_t size, Label label, uint32_t writes, uint32_t is_checked)
{
    if (!label || !size) return;
    if (tag_of(label) != ARRAY) {
        require_right(reinterpret_cast<uintptr_t>(address), 64, UNSIGNED, label, AS_ADDRESS);
        if (on_device(address)) give(label);
        return;
    }
    const size_t length = label % STACK_BYTES;
    const int64_t offset = static_cast<const char*>(address) - (labels->first + (label >> STACK_BITS) % STACK_BYTES);
    if (offset >= 0 && size <= length && size_t(offset) <= length - size) return;
    const uint32_t array = (label << 3 >> 3) >> 2 * STACK_BITS;
    if (is_checked) report(PAST_ARRAY, {offset, size, length, 0, writes, array, 0, 0, 0, 0});
    labels->is_diverted = true;
}

// A reference has no label, so what is wrong with its address shows as it is bound.
void ascdbg_bind(const void* address, Label label)
{
    if (tag_of(label) != ARRAY) require_right(reinterpret_cast<uintptr_t>(address), 64, UNSIGNED, label, AS_ADDRESS);
}

void ascdbg_length(uint64_t size, Label label) { require_right(size, 64, UNSIGNED, label, AS_LENGTH); }

// Follows a load.
Label ascdbg_load(const void* address, size_t size)
{
    if (!labels) return 0;
    if (skips_access()) return 0;
    if (const Label* bytes = labels_at(address, size)) return gathered(bytes, size);
    if (address == labels->constant) return labels->of_constant;
    return on_device(address) ? labels->read : 0;
}

// Precedes a store. A value that is partly set is a struct, which may be copied.
void ascdbg_store(void* address, size_t size, Label label)
{
    if (!labels || labels->is_diverted) return;
    if (Label* bytes = labels_to_write(address, size)) return scatter(label, bytes, size);
    if (!label || !on_device(address)) return;
    if (tag_of(label) == UNSET) require_set(label, AS_STORED);
    give(label);
}

// For a variable whose label is kept elsewhere. Only a debugger looks for it here.
void ascdbg_show(void* address, size_t size, Label label)
{
    if (!tracing) return;
    if (Label* bytes = labels_to_write(address, size)) scatter(label, bytes, size);
}

void ascdbg_unset(void* address, size_t size, uint32_t variable, uint32_t offset)
{
    Label* bytes = labels_to_write(address, size);
    for (size_t at = 0; bytes && at < size; at++) bytes[at] = labelled(UNSET, variable, offset + at);
}

// `GetSize` is about to return the size of a tensor that was given none.
void ascdbg_no_size(uint64_t* size)
{
    if (Label* bytes = labels_to_write(size, sizeof *size)) scatter(labelled(UNSET, NO_SIZE, users_place()), bytes, sizeof *size);
}

bool ascdbg_is_unset(const uint64_t* size)
{
    const Label* bytes = labels_at(size, sizeof *size);
    return bytes && tag_of(bytes[0]) == UNSET;
}

// Precedes a copy.
void ascdbg_copy(void* target, const void* source, size_t size)
{
    if (!labels || labels->is_diverted) return;
    const Label* from = labels_at(source, size);
    if (Label* to = labels_to_write(target, size)) {
        if (from) memmove(to, from, size * sizeof(Label));
        else memset(to, 0, size * sizeof(Label));
    } else if (from && on_device(target)) {
        for (size_t at = 0; at < size; at++) give(from[at]);
    }
}

// A forwarder is about to send a number that lies in its variable, or in what that refers to.
void ascdbg_send(const char* variable, uint32_t is_indirect, uint32_t offset, uint32_t size, Sign sign, uint32_t use)
{
    const char* address = (is_indirect ? *reinterpret_cast<char* const*>(variable) : variable) + offset;
    const Label* bytes = labels_at(address, size);
    const Label label = bytes ? gathered(bytes, size) : 0;
    if (!label) return;
    uint64_t bits = 0;
    memcpy(&bits, address, size);
    if (sign == UNKNOWN) require_set(label, use);  // Data, which may wrap.
    else require_right(bits, 8 * size, sign, label, use);
    give(label);
}

}  // extern "C"
