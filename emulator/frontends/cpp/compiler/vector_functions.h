// Part of runtime.cpp: traces a register function. Nothing is computed here. A register holds the
// number of the step that made it, and each call appends a record; isa/register/plan.py has the
// format, and register_functions.py is the other end.
#pragma once

namespace {

constexpr uint32_t MAX_STEPS = 1 << 20, MAX_ROUNDS = 1 << 23, MAX_CALL_ARGUMENTS = 16, AR_AT_ENTRY = -1;
constexpr uint32_t BLOCK_BYTES = 32, BLOCKS = 1 << 13, PAGE_BYTES = 1 << 10;
constexpr uint8_t NO_ARGUMENT = 0xff, IS_LINK = 0x80, SPECIAL_REGISTER = 0x7f;
constexpr int64_t SCALAR_LOAD = -1, SCALAR_STORE = -2;  // In place of a form's number.
constexpr int64_t AS_VECTOR = 2;  // As in include/ascdbg/reg.h.
constexpr uint32_t MOST_DUMPED = (1 << 19) - 1;  // More than UB holds, and what the message has room for.
constexpr uint64_t LOCAL_START = 3ull << 44, ALL_OF_UB = LOCAL_START + (1ull << 32);

// What a variable of the program holds. See include/ascdbg/reg.h.
struct RegisterVariable { uint32_t step, function; };

enum class Effect : uint8_t { NONE, LOAD, STORE, BARRIER };
enum Ending : uint32_t { BY_CALL, BY_SCOPE, CUT_OFF = 2, TOO_LONG = 4 };

// The emulator's answer about one call site. A register's slot is twice its argument, plus its half.
struct CallSite {
    uint32_t number, span;
    uint32_t chain;  // Equal for sites of one operation, if it may share a level with its input.
    uint8_t input_count, output_count, number_count;
    Effect effect;
    uint8_t pointer, offset, variable, has_places;
    uint8_t inputs[12], outputs[4], numbers[4], sizes[4];
};

template <class T>
struct Array {
    Bytes bytes;

    T* data() const { return reinterpret_cast<T*>(bytes.data); }
    size_t size() const { return bytes.size / sizeof(T); }
    T& operator[](size_t index) const { return data()[index]; }
    void add(const T& value) { *reinterpret_cast<T*>(bytes.grow(sizeof(T))) = value; }
};

uint32_t larger(uint32_t one, uint32_t other) { return one > other ? one : other; }

// For an offset whose cast did not name UB, as through a typedef. Null stays, unless a tensor is there.
uint64_t pointer_from_offset(uint32_t offset)
{
    const uint64_t located = fiber->located.pointer_to(offset);
    return located || !offset ? located : ALL_OF_UB + offset;
}

struct VectorFunction {
    struct Record { uint32_t site, level; };
    struct Step { uint32_t level, home, chain; };  // `home`: its variable. `chain`: until another continues it.
    struct Operand { uint64_t address; uint32_t site; };
    struct SiteState { uint32_t function, operand, level; };
    struct Block { uint32_t function, loaded, stored, storing_site, stored_at; };
    struct Sizes { uint32_t records, words, numbers; };
    struct Page { uint32_t function, as_of; char bytes[PAGE_BYTES]; };

    uint32_t serial, depth, place, steps, rounds;
    Ending ending;
    Frame* caller;
    const char* stack;
    Array<Record> records;
    Array<uint32_t> words;
    Array<Step> made;
    Array<uint64_t> numbers;
    Array<Operand> operands;
    Array<SiteState> sites;
    RegisterVariable ar;
    // The highest levels so far and as of the last barrier, and the step of the last store with places.
    struct Accessed { uint32_t any, with_places, scattered_at; } accessed, barred;
    Sizes previewed;  // What the emulator has run already, for scalar loads.
    Block blocks[BLOCKS];
    Page pages[BLOCKS * BLOCK_BYTES / PAGE_BYTES];  // What scalar loads have fetched.
    LineLog lines;
    VectorFunction* next_unused;

    void begin()
    {
        static uint32_t functions;
        serial = ++functions;
        steps = rounds = 0;
        previewed = {};
        records.bytes.size = words.bytes.size = made.bytes.size = numbers.bytes.size = operands.bytes.size = 0;
        made.add({});
        ar = {AR_AT_ENTRY, serial};
        accessed = barred = {};
    }

    RegisterVariable& variable(void* const* arguments, uint8_t slot)
    {
        slot &= ~IS_LINK;
        return slot == SPECIAL_REGISTER ? ar : static_cast<RegisterVariable*>(arguments[slot / 2])[slot % 2];
    }

    static uint32_t block_at(int64_t offset)
    {
        return offset < 0 ? 0 : offset >= BLOCKS * BLOCK_BYTES ? BLOCKS - 1 : offset / BLOCK_BYTES;
    }

    // The first pointer that a site uses into a buffer stands for all the others.
    uint32_t operand_of(SiteState& state, uint32_t site, uint64_t address)
    {
        auto fits = [&](uint32_t index) {
            const uint64_t known = operands[index].address, half = 1ull << 31;
            return operands[index].site == site && (known + half) >> 32 == (address + half) >> 32;
        };
        if (state.function == serial) {
            if (fits(state.operand)) return state.operand;
            for (uint32_t index = 0; index < operands.size(); index++) {
                if (fits(index)) return state.operand = index;
            }
        } else {
            state = {serial, 0, 0};
        }
        operands.add({address, site});
        return state.operand = operands.size() - 1;
    }

    // Raises a level above those of the earlier accesses to the same blocks. The stores of one site
    // may share a batch, which keeps their order.
    uint32_t after_conflicts(const CallSite& site, int32_t offset, uint32_t level)
    {
        const bool stores = site.effect == Effect::STORE;
        Block *first = blocks + block_at(offset), *last = blocks + block_at(int64_t{offset} + site.span - 1);
        for (Block* each = first; each <= last; each++) {
            if (each->function != serial) *each = {serial};
            level = larger(level, each->stored + (!stores || each->storing_site != site.number));
            if (stores) level = larger(level, each->loaded + 1);
        }
        for (Block* each = first; each <= last; each++) {
            if (stores) *each = {serial, each->loaded, level, site.number, steps + 1};
            else each->loaded = larger(each->loaded, level);
        }
        return level;
    }

    uint32_t home_of(const RegisterVariable& variable) const { return stack - reinterpret_cast<const char*>(&variable); }

    // A store may get a copy of its register, so it goes by where that was made.
    uint32_t variable_moved(const CallSite& site, void* const* arguments)
    {
        if (site.variable == NO_ARGUMENT) return 0;
        const RegisterVariable& moved = variable(arguments, 2 * site.variable);
        return site.effect == Effect::STORE ? made[step_in(moved)].home : home_of(moved);
    }

    // 0 if this function has not written it.
    uint32_t step_in(const RegisterVariable& variable) const
    {
        return variable.function == serial && (variable.step <= steps || &variable == &ar) ? variable.step : 0;
    }

    uint32_t add_window(const CallSite& site, void* const* arguments, uint32_t level)
    {
        uint64_t address = *static_cast<uint64_t*>(arguments[site.pointer]);
        while (sites.size() <= site.number) sites.add({});
        SiteState& state = sites[site.number];
        if (address >> 31 == 0) {
            address = state.function == serial ? operands[state.operand].address >> 32 << 32 | address : pointer_from_offset(address);
        }
        if (site.offset != NO_ARGUMENT) address += *static_cast<int32_t*>(arguments[site.offset]);
        const uint32_t operand = operand_of(state, site.number, address);
        words.add(operand);
        words.add(address - operands[operand].address);
        words.add(variable_moved(site, arguments));
        if (site.has_places) {
            // Only the barriers tell what it may meet. The emulator checks that they told the truth.
            state.level = level = larger(larger(level, state.level), barred.any + 1);
            accessed.with_places = larger(accessed.with_places, level);
            if (site.effect == Effect::STORE) accessed.scattered_at = steps + 1;
        } else if (site.span) {
            level = after_conflicts(site, address, larger(level, barred.with_places + 1));
        }
        accessed.any = larger(accessed.any, level);
        return level;
    }

    void add(const CallSite& site, void* const* arguments)
    {
        uint32_t level = 1, continued = 0;
        for (uint32_t index = 0; index < site.input_count; index++) {
            const uint32_t step = step_in(variable(arguments, site.inputs[index]));
            words.add(step);
            if (step > steps || site.inputs[index] & IS_LINK) continue;
            if (!continued && site.chain && made[step].chain == site.chain) continued = step;
            level = larger(level, made[step].level + (step != continued));
        }
        if (made[continued].level == level) made[continued].chain = 0;
        for (uint32_t index = 0; index < site.number_count; index++) {
            uint64_t bits = 0;
            memcpy(&bits, arguments[site.numbers[index]], site.sizes[index]);
            numbers.add(bits);
        }
        if (site.effect == Effect::BARRIER) barred = accessed;
        else if (site.effect != Effect::NONE) level = add_window(site, arguments, level);
        records.add({site.number, level});
        for (uint32_t index = 0; index < larger(site.output_count, 1); index++) {
            RegisterVariable* target = site.output_count ? &variable(arguments, site.outputs[index]) : nullptr;
            made.add({level, target && target != &ar ? home_of(*target) : 0, site.chain});
            ++steps;
            if (target) *target = {steps, serial};
        }
    }

    Sizes sizes() const { return {uint32_t(records.bytes.size), uint32_t(words.bytes.size), uint32_t(numbers.bytes.size)}; }

    // Posts what follows the first `sent` bytes of each table, and all the operands.
    void send(Kind kind, uint32_t number, uint64_t address, Sizes sent) const
    {
        const Sizes all = sizes(), more{all.records - sent.records, all.words - sent.words, all.numbers - sent.numbers};
        char* body = post(kind, number, address, sizeof more + more.records + more.words + more.numbers + 8 * operands.size());
        auto add = [&](const void* bytes, size_t size) { if (size) body = static_cast<char*>(mempcpy(body, bytes, size)); };
        add(&more, sizeof more);
        add(records.bytes.data + sent.records, more.records);
        add(words.bytes.data + sent.words, more.words);
        add(numbers.bytes.data + sent.numbers, more.numbers);
        for (size_t index = 0; index < operands.size(); index++) add(&operands[index].address, 8);
    }
};

VectorFunction* unused_functions;

// The sites that the emulator has described, by a hash of the call and the ways to it.
struct KnownSites {
    struct Entry { uint64_t key; CallSite site; };
    Entry* entries;
    size_t capacity, count;

    Entry& at(uint64_t key) const
    {
        size_t index = key >> 32;
        while (entries[index &= capacity - 1].key && entries[index].key != key) index++;
        return entries[index];
    }

    void add(const Entry& entry)
    {
        if (2 * ++count > capacity) {
            const KnownSites old = *this;
            capacity = larger(2 * capacity, 256);
            entries = static_cast<Entry*>(calloc(capacity, sizeof(Entry)));
            for (size_t index = 0; index < old.capacity; index++) {
                if (old.entries[index].key) at(old.entries[index].key) = old.entries[index];
            }
            free(old.entries);
        }
        at(entry.key) = entry;
    }
} known_sites;

// `about` has its own length, the number of a form, and what the compiler knows of the call.
const CallSite& site_of(const int64_t* about)
{
    constexpr uint64_t MIX = 0x9e3779b97f4a7c15;
    uint64_t key = reinterpret_cast<uintptr_t>(about) * MIX;
    for (Frame* each = frame; each; each = each->caller) key = (key ^ key >> 29 ^ each->place) * MIX;
    key |= 1;
    if (!known_sites.count || !known_sites.at(key).key || !fiber->function) {
        KnownSites::Entry entry{key};
        const size_t size = about[0] * sizeof about[0];
        memcpy(post(REGISTER_CALL, fiber->function != nullptr, 0, size), about + 1, size);
        ask(&entry.site, sizeof entry.site);
        known_sites.add(entry);
    }
    return known_sites.at(key).site;
}

void begin_function(Ending ending)
{
    if (!fiber) return;
    if (fiber->function) return void(fiber->function->depth++);
    VectorFunction* function = unused_functions;
    if (function) unused_functions = function->next_unused;
    else function = static_cast<VectorFunction*>(calloc(1, sizeof(VectorFunction)));
    function->begin();
    function->depth = 1;
    function->ending = ending;
    function->place = frame ? frame->place : NOWHERE;
    function->stack = fiber->stack + STACK_BYTES;
    function->caller = frame;
    fiber->function = function;
    begin_lines(function->lines, &function->steps);
}

// Issues what has been traced, at the place where the function began.
void send_function(uint32_t how)
{
    VectorFunction* function = fiber->function;
    fiber->function = nullptr;
    end_lines(function->lines, !function->steps);
    Frame* const running = frame;
    frame = function->caller;
    const uint32_t place = frame ? frame->place : NOWHERE;
    if (frame) frame->place = function->place;
    if (function->steps) function->send(REGISTER_FUNCTION, function->ending | how, 0, {});
    if (frame) frame->place = place;
    frame = running;
    function->next_unused = unused_functions;
    unused_functions = function;
}

void abandon_function()
{
    if (fiber && fiber->function) send_function(CUT_OFF);
}

[[noreturn]] void stop_at_limit(uint32_t rounds)
{
    send_function(CUT_OFF | TOO_LONG);
    post(REGISTER_LIMIT, rounds, 0, 0);
    leave_fiber();
}

void count_round_in_function()
{
    if (++fiber->function->rounds == MAX_ROUNDS) stop_at_limit(MAX_ROUNDS);
}

void follow_label(const void* argument, size_t size, bool is_address)
{
    const Label* bytes = labels_at(argument, size);
    const Label label = bytes ? gathered(bytes, size) : 0;
    if (!label) return;
    uint64_t bits = 0;
    memcpy(&bits, argument, size);
    if (is_address) require_right(bits, 8 * size, UNSIGNED, label, AS_ADDRESS);
    else require_set(label, AS_STORED);
    give(label);
}

void add_record(const int64_t* about, void* const* arguments)
{
    const CallSite site = site_of(about);
    if (fiber->function->steps + larger(site.output_count, 1) > MAX_STEPS) stop_at_limit(0);
    for (uint32_t index = 0; index < site.number_count; index++) {
        follow_label(arguments[site.numbers[index]], site.sizes[index], false);
    }
    if (site.pointer != NO_ARGUMENT) follow_label(arguments[site.pointer], 8, true);
    if (site.offset != NO_ARGUMENT) follow_label(arguments[site.offset], 4, true);
    fiber->function->add(site, arguments);
}

// The byte as the function's earlier steps have left it. Without `fetches`, null unless it is here.
char* byte_in_function(const char* address, bool fetches)
{
    VectorFunction& function = *fiber->function;
    const uint32_t offset = reinterpret_cast<uintptr_t>(address), first = offset / PAGE_BYTES * PAGE_BYTES;
    static char outside;
    if (offset >= BLOCKS * BLOCK_BYTES) return fetches ? &(outside = -1) : nullptr;
    const VectorFunction::Block& block = function.blocks[offset / BLOCK_BYTES];
    const uint32_t stored_at = larger(block.function == function.serial ? block.stored_at : 0, function.barred.scattered_at);
    VectorFunction::Page& page = function.pages[offset / PAGE_BYTES];
    if (page.function != function.serial || page.as_of < stored_at) {
        if (!fetches) return nullptr;
        if (stored_at) function.send(REGISTER_PEEK, PAGE_BYTES, first, function.previewed), function.previewed = function.sizes();
        else post(REGISTER_PEEK, PAGE_BYTES, first, 0);
        ask(page.bytes, PAGE_BYTES);
        page.function = function.serial;
        page.as_of = stored_at ? function.steps : 0;
    }
    return page.bytes + offset % PAGE_BYTES;
}

// A plain access to UB is a record too. One that is no number goes byte by byte.
bool access_in_function(const void* address, void* bytes, size_t size, Element element, bool stores)
{
    if (reinterpret_cast<uintptr_t>(address) < LOCAL_START) return false;
    static int64_t abouts[2][3][9][4];
    const size_t unit = element == BYTES ? 1 : size;
    int64_t* about = abouts[stores][element][unit];
    about[0] = 3, about[1] = stores ? SCALAR_STORE : SCALAR_LOAD, about[2] = element, about[3] = unit;
    for (size_t at = 0; at < size; at += unit) {
        const char* pointer = static_cast<const char*>(address) + at;
        char* value = static_cast<char*>(bytes) + at;
        for (size_t byte = 0; !stores && byte < unit; byte++) value[byte] = *byte_in_function(pointer + byte, true);
        uint64_t bits = 0;  // Labels left on the stack are not those of these two.
        memcpy(&bits, value, unit);
        void* const arguments[] = {&pointer, &bits};
        for (void* each : arguments) memset(labels_to_write(each, 8), 0, 8 * sizeof(Label));
        const bool is_in_one_block = stores && uintptr_t(pointer) % BLOCK_BYTES + unit <= BLOCK_BYTES;
        char* fetched = is_in_one_block ? byte_in_function(pointer, false) : nullptr;
        add_record(about, arguments);
        if (fetched) {  // So that the page stays good.
            const uint32_t offset = uintptr_t(pointer);
            memcpy(fetched, value, unit);
            fiber->function->blocks[offset / BLOCK_BYTES].stored_at = fiber->function->pages[offset / PAGE_BYTES].as_of;
        }
    }
    fiber->labels.read = 0;
    return true;
}

}  // namespace

extern "C" {

void ascdbg_located(uint64_t address, uint64_t size)
{
    if (fiber) fiber->located.add(address, size);
}

uint64_t ascdbg_pointer_to(uint32_t offset) { return fiber ? fiber->located.pointer_to(offset) : 0; }

// Pointers into two local buffers differ in their handles, which are no part of their distance.
int64_t ascdbg_distance(uint64_t to, uint64_t from)
{
    const bool are_local = to >> 44 == LOCAL_START >> 44 && from >> 44 == LOCAL_START >> 44;
    return are_local ? int32_t(to - from) : to - from;
}

int ascdbg_lacks_registers() { return fiber && fiber->is_cube; }

void ascdbg_begin_function(int is_scope) { begin_function(is_scope ? BY_SCOPE : BY_CALL); }

void ascdbg_end_function()
{
    if (!fiber || !fiber->function || --fiber->function->depth) return;
    send_function(0);
    tell();
}

// A module may declare a name only once, so instrument.py has its own.
void ascdbg_enter_function() { begin_function(BY_CALL); }
void ascdbg_leave_function() { ascdbg_end_function(); }

// `at` is a pointer into UB, or the address of a register's variable.
int ascdbg_dump_in_function(const void* at, int64_t about, uint32_t desc, uint32_t count)
{
    const bool is_register = (about & 15) == AS_VECTOR;
    if (!fiber || !fiber->function || (!is_register && reinterpret_cast<uintptr_t>(at) < LOCAL_START)) return 0;
    const VectorFunction& function = *fiber->function;
    uint32_t place = reinterpret_cast<uintptr_t>(at);
    if (is_register) {
        const auto& variable = *static_cast<const RegisterVariable*>(at);
        place = variable.function == function.serial && variable.step <= function.steps ? variable.step : 0;
    }
    function.send(REGISTER_DUMP, (count > MOST_DUMPED ? MOST_DUMPED : count) << 13 | about, uint64_t{desc} << 32 | place, {});
    tell();
    return 1;
}

// The others are the addresses of the call's `count` arguments.
void ascdbg_record(const int64_t* about, int count, ...)
{
    void* arguments[MAX_CALL_ARGUMENTS];
    va_list given;
    va_start(given, count);
    for (int index = 0; index < count; index++) arguments[index] = va_arg(given, void*);
    va_end(given);
    if (fiber) add_record(about, arguments);
}

}  // extern "C"
