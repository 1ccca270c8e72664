// The runtime of a program that has SIMT functions: runtime.cpp, and the hooks that thread_code.py
// puts into the threads' code. Threads run natively, a slice at a time, whenever the emulator asks.
#undef _FORTIFY_SOURCE  // Its longjmp refuses to change stacks.
#include <setjmp.h>

#include "runtime.cpp"

namespace ascdbg_threads {

#include "thread_log.h"
#include "thread_memory.h"
#include "thread_scheduler.h"
#include "thread_lines.h"

namespace {

constexpr size_t STACK_MARGIN = 1 << 16;  // For the hooks, and the C library.
constexpr uint32_t ROUNDS_PER_YIELD = 1 << 10;
constexpr uint8_t POISON = 0xff;

List<Block*> blocks;  // By core.
List<Block*> spare_blocks;
Targets in_gm;

// Whether an access goes to the device's memory. Otherwise a thread has only its own stack, its
// arguments and the program's globals.
bool is_logged(const volatile void* pointer)
{
    const char* byte = const_cast<const char*>(static_cast<const volatile char*>(pointer));
    if (on_device(byte)) return true;
    const bool is_own = size_t(byte - running->stack->bottom) < THREAD_STACK_BYTES;
    const bool is_argument = size_t(byte - block->closure) < block->call.closure_size;
    if (!is_own && !is_argument && !(byte >= &__ehdr_start && byte < &_end)) crash(Event::WILD_POINTER, uintptr_t(byte));
    return false;
}

// As thread_code.py packs it.
struct Shape {
    uint32_t grid : 8, is_volatile : 1, is_float : 1, is_number : 1;
};

Manner manner_of(Action action, size_t size, Shape shape)
{
    const uint32_t lowest = size | 8 | (shape.is_number ? 0 : shape.grid);
    const uint8_t piece = lowest & -lowest;
    return {action, piece, uint8_t(shape.grid), 0, uint16_t(size / piece), uint8_t(shape.is_float)};
}

// Where an access lies in the threads' copy of its memory.
struct Place {
    const Target& target;
    int64_t offset;
    char* bytes = nullptr;  // Null outside its buffer.

    Place(const volatile void* pointer, size_t size)
        : target((uintptr_t(pointer) < 3ull << 44 ? in_gm : block->in_ub).of(uintptr_t(pointer), number_of(running))),
          offset(uintptr_t(pointer) - target.base)
    {
        if (offset >= target.start && offset + int64_t(size) <= target.end) bytes = copies.at(target, offset, size);
    }

    void read(void* into, size_t size) const { bytes ? memcpy(into, bytes, size) : memset(into, POISON, size); }

    void write(const void* from, size_t size) const
    {
        if (!bytes || !memcmp(bytes, from, size)) return;
        memcpy(bytes, from, size);
        changes++;
    }

    // Only what is stored goes into the log: a replay has the rest.
    void log(Manner manner, const void* values, bool stores) const
    {
        manner.flags |= (block->has_refreshed ? FOLLOWS_DCCI : 0) | (bytes ? 0 : OUTSIDE) | (offset & (manner.grid - 1) ? MISALIGNED : 0);
        const uint32_t stream = target.memory_size ? thread_log.stream(frame, manner, target.number) : 0;
        for (uint32_t piece = 0; piece < manner.pieces; piece++) {
            uint64_t value = 0;
            memcpy(&value, static_cast<const char*>(values) + piece * manner.size, manner.size);
            running->trace += mixed(target.base + offset + piece, value);
            if (target.memory_size) thread_log.add(stream, number_of(running), offset + piece * manner.size, stores ? value : 0);
        }
        block->clock++;
    }
};

void before_access(bool writes)
{
    if (open_lines) thread_lines.before_access();
    end_slice_if_full();
    if (writes && block->call.seed && !random_below(8)) suspend(State::PREEMPTED);
}

template <class Part>
void in_parts(size_t size, Part part)
{
    for (size_t done = 0; done < size; done += ThreadLog::MAX_PIECES) {
        part(done, size - done < ThreadLog::MAX_PIECES ? size - done : ThreadLog::MAX_PIECES);
    }
}

const Lanes& meet(State state, uint64_t value, bool is_voting)
{
    running->value = value;
    running->is_voting = is_voting;
    suspend(state);
    return block->exchanged[number_of(running) / WARP];
}

// Whether another lane stores there in the same instruction.
bool collides(const void* address)
{
    Stored& stored = block->stored[number_of(running) / WARP];
    for (uint32_t index = 0; index < stored.count; index++) {
        if (stored.addresses[index] == address) return true;
    }
    stored.addresses[stored.count++] = address;
    return false;
}

void load_for_thread(void* into, const volatile void* address, size_t size, Shape shape)
{
    if (shape.is_volatile) meet(State::AT_VOLATILE, 0, false);
    before_access(false);
    const Place place(address, size);
    place.read(into, size);
    place.log(manner_of(shape.is_volatile ? Action::FRESH_LOAD : Action::LOAD, size, shape), into, false);
    if (shape.is_volatile) running->polls++;
    else running->cached_loads += place.target.is_global();
}

void store_for_thread(void* address, const void* from, size_t size, Shape shape)
{
    if (shape.is_volatile) meet(State::AT_VOLATILE, 0, false);
    before_access(true);
    const Place place(address, size);
    const Action action = shape.is_volatile ? Action::FRESH_STORE : running->has_fenced ? Action::PUBLISH : Action::STORE;
    running->has_fenced = false;
    place.write(from, size);
    Manner manner = manner_of(action, size, shape);
    if (shape.is_volatile && collides(address)) manner.flags = COLLIDES;
    place.log(manner, from, true);
}

const Lanes& exchange(uint64_t value)
{
    running->label = ascdbg_take(0);
    block->clock++;
    return meet(State::AT_EXCHANGE, value, false);
}

// A value takes its label along to other lanes.
Label label_from(uint32_t lane) { return block->exchanged_labels[number_of(running) / WARP * WARP + lane]; }

void wait_for(Group group)
{
    running->group = group;
    running->barriers++;
    suspend(State::AT_GROUP);
}

// What a thread knew when it last went round a loop. thread_code.py makes room for it.
struct Loop {
    uint64_t rounds, trace, growth, state, changes;
    uint32_t polls, cached_loads, barriers;
    uint32_t repeats;  // Rounds in a row that made the same accesses.
};

bool is_power_of_two(uint32_t number) { return __builtin_popcount(number) == 1; }

// What holds the lanes of a loop together. thread_code.py has the same numbers.
enum class Bond : uint32_t { NONE, VOLATILE, EXCHANGE };

// Lanes that are held together must all spin, or none.
uint64_t any_lane(Bond bond, uint64_t flags)
{
    if (bond == Bond::NONE) return flags;
    for (uint64_t value : meet(bond == Bond::VOLATILE ? State::AT_VOLATILE : State::AT_EXCHANGE, flags, true).values) flags |= value;
    return flags;
}

// A round with the same accesses and variables as the last is a spin: the thread sleeps. One that
// only may be waiting lets the others run, ever more rarely.
void go_round(Loop& loop, Bond bond)
{
    enum { MOVES = 1, READS = 2, POLLS = 4, MEETS = 8, IS_SAMPLED = 16, IS_DUE = 32, IS_EARLY = 64, DIFFERS = 128 };
    const Loop last = loop;
    Thread& thread = *running;
    const uint64_t growth = thread.trace - last.trace;
    const uint32_t repeats = last.rounds >= 2 && growth == last.growth ? last.repeats + 1 : 0;
    loop = {last.rounds + 1, thread.trace, growth, 0, changes, thread.polls, thread.cached_loads, thread.barriers, repeats};
    uint64_t flags = repeats ? 0 : MOVES;
    if (last.rounds) {
        flags |= (growth ? READS : 0) | (loop.polls != last.polls ? POLLS : 0) | (loop.barriers != last.barriers ? MEETS : 0);
        // Comparing the variables is slow, so it is rare in a loop that only computes.
        if (last.state || (repeats >= 16 && is_power_of_two(repeats))) flags |= IS_SAMPLED;
        flags |= (loop.rounds % ROUNDS_PER_YIELD ? 0 : IS_DUE) | (is_power_of_two(repeats) && repeats < ROUNDS_PER_YIELD ? IS_EARLY : 0);
    }
    flags = any_lane(bond, flags);
    // Others wait at the barrier for a thread that meets them in each round.
    if (!(flags & (MOVES | MEETS)) && flags & (POLLS | IS_SAMPLED)) {
        const uint64_t state = state_hash();
        flags |= any_lane(bond, state != last.state || changes != last.changes ? DIFFERS : 0);
        if (flags & POLLS || !last.state || !(flags & DIFFERS)) loop.state = state;
        if (!(flags & DIFFERS)) {
            if (!(flags & POLLS) && loop.cached_loads != last.cached_loads) thread_log.notice(Event::STALE_SPIN, frame, number_of(running), 0);
            thread.reads_memory = flags & READS;
            thread.value = changes;
            suspend(State::SPINNING);
            loop.changes = changes;
            return;
        }
    }
    const bool may_wait = flags & POLLS || (flags & READS && !(flags & MOVES));
    const bool is_due = flags & IS_DUE || (flags & POLLS && flags & IS_EARLY && !(flags & MOVES));
    if (!may_wait || !is_due) return;
    suspend(State::YIELDED);
    loop.changes = changes;
}

// Answers from the emulator hold for all the threads of a block.
template <class Ask>
void ask_once(uint64_t key, void* result, size_t size, Ask ask_emulator)
{
    for (const Answer& known : block->answers) {
        if (known.key == key) return (void)memcpy(result, known.bytes, size);
    }
    ask_emulator();
    if (size && size <= sizeof(Answer::bytes)) memcpy(block->answers.add({key, {}}).bytes, result, size);
}

void begin_block()
{
    if (spare_blocks.size()) block = spare_blocks.end()[-1], spare_blocks.bytes.size -= sizeof block;
    else block = static_cast<Block*>(calloc(1, sizeof(Block)));
    receive(&block->call, sizeof block->call);
    free(block->closure);
    block->closure = static_cast<char*>(aligned_alloc(64, (block->call.closure_size + 64) & -64));
    receive(block->closure, block->call.closure_size);
    block->count = block->call.block.x * block->call.block.y * block->call.block.z;
    block->done = block->limit = block->next_warp = block->slices_held = block->was_cut = block->has_refreshed = 0;
    block->in_ub.clear();
    block->answers.clear();
    memset(block->threads, 0, block->count * sizeof(Thread));
}

void serve_slice()
{
    struct { uint32_t core, is_new_launch, begins, stale_pages; uint64_t clock; } request;
    receive(&request, sizeof request);
    if (request.is_new_launch) copies.drop_all(), in_gm.clear(), thread_lines.begin_launch();
    for (uint32_t left = request.stale_pages, page[2]; left; left--) {
        receive(page, sizeof page);
        copies.drop(page[0], page[1]);
    }
    while (blocks.size() <= request.core) blocks.add(nullptr);
    if (request.begins) begin_block(), blocks[request.core] = block;
    block = blocks[request.core];
    block->clock = request.clock;
    fiber = nullptr;
    labels = nullptr;
    frame = nullptr;
    thread_lines.begin_slice();
    const Ending why = run_slice();
    thread_lines.end_slice();
    const struct { Ending ending; uint32_t limit; uint64_t rounds, changes, clock; } summary{why, block->limit, rounds, changes, block->clock};
    thread_log.send(summary);
    if (why == Ending::FINISHED) spare_blocks.add(block);
}

void on_thread_fault(int signal, siginfo_t* info, void* context)
{
    if (running) crash(Event::SIGNAL, signal);
    on_fault(signal, info, context);
}

__attribute__((constructor(102))) void offer_threads()
{
    serve_threads = serve_slice;
    report_in_thread = [](Fault fault, const Report& details) {
        thread_log.notice(Event::SCALAR, frame, number_of(running), fault, &details, sizeof details);
    };
    for (int fault = 1; fault <= SIGSEGV; fault++) {
        struct sigaction action;
        if (sigaction(fault, nullptr, &action) || action.sa_sigaction != on_fault) continue;
        action.sa_sigaction = on_thread_fault;
        sigaction(fault, &action, nullptr);
    }
}

}  // namespace

extern "C" {

// What include/ascdbg/simt/engine.h declares.

bool ascdbg_in_thread() { return running; }
bool ascdbg_is_probing() { return probing; }

void ascdbg_outside_thread()
{
    if (!running) fail(OUTSIDE_THREAD, 0, nullptr);
}

void ascdbg_thread_call(void (*enter)(void*), const void* closure, size_t size, const Dim3* threads, const Dim3* grid)
{
    if (!fiber) return (void)post(THREAD_CALL, 0, 0, 0), ask(nullptr, 0);
    if (fiber->is_cube) return;
    const Dim3 sizes[] = {*threads, *grid};
    char* body = post(THREAD_CALL, 0, uintptr_t(enter), sizeof sizes + size);
    memcpy(mempcpy(body, sizes, sizeof sizes), closure, size);
    fiber->idle_lines = fiber->loops = 0;
    tell();
}

uint32_t ascdbg_thread_number() { return ascdbg_outside_thread(), number_of(running); }
uint64_t ascdbg_thread_clock() { return ascdbg_outside_thread(), running->trace += ++block->clock, block->clock; }
uint64_t ascdbg_thread_control() { return ascdbg_outside_thread(), block->call.control; }
void ascdbg_thread_refresh() { ascdbg_outside_thread(), running->polls++, block->has_refreshed = true; }
void ascdbg_thread_trap() { ascdbg_outside_thread(), crash(Event::TRAP); }

void ascdbg_thread_bad_argument(const char* text)
{
    ascdbg_outside_thread();
    end_slice_if_full();
    thread_log.notice(Event::BAD_ARGUMENT, frame, number_of(running), 0, text, strlen(text));
}

void ascdbg_thread_barrier() { ascdbg_outside_thread(), running->barriers++, suspend(State::AT_BARRIER); }

void ascdbg_thread_barrier_of(uint32_t first, uint32_t count)
{
    const uint32_t own = ascdbg_thread_number();
    if (own - first < count) wait_for({first, 0, count});
}

void ascdbg_thread_sync_lanes(uint32_t mask)
{
    const uint32_t own = ascdbg_thread_number();
    wait_for({own / WARP * WARP, mask | 1 << own % WARP, 0});
}

void ascdbg_thread_fence(int is_device)
{
    ascdbg_outside_thread();
    running->value = uint64_t(is_device ? Action::DEVICE_FENCE : Action::BLOCK_FENCE);
    running->has_fenced = true;
    suspend(State::AT_FENCE);
}

void ascdbg_thread_exchange(uint64_t value, Lanes* all)
{
    ascdbg_outside_thread();
    *all = exchange(value);
    ascdbg_store(all, sizeof *all, 0);
    for (uint32_t lane = 0; lane < WARP; lane++) {
        if (const Label label = label_from(lane)) ascdbg_store(&all->values[lane], sizeof(uint64_t), label);
    }
}

uint64_t ascdbg_thread_shuffle(uint64_t value, uint32_t source)
{
    const uint32_t own = ascdbg_thread_number();
    require_set(ascdbg_take(1), AS_INDEX);
    const Lanes& all = exchange(value);
    if (source < WARP && all.active >> source & 1) return ascdbg_return(label_from(source)), all.values[source];
    thread_log.notice(Event::INACTIVE_LANE, frame, own, uint64_t{source} << 32 | all.active);
    return ~0ull;
}

void ascdbg_thread_begin_atomic(const volatile void* address, uint32_t size, void* old)
{
    ascdbg_outside_thread();
    if (!is_logged(address)) crash(Event::WILD_POINTER, uintptr_t(address), "atomic");
    before_access(true);
    Place(address, size).read(old, size);
}

void ascdbg_thread_end_atomic(const volatile void* address, uint32_t size, uint32_t function, bool is_float, const void* updated)
{
    require_right(uintptr_t(address), 64, UNSIGNED, ascdbg_take(0), AS_ADDRESS);
    require_set(ascdbg_load(updated, size), AS_STORED);
    ascdbg_forget_arguments();
    const Place place(address, size);
    place.write(updated, size);
    place.log({Action::ATOMIC, uint8_t(size), uint8_t(size), uint8_t(function), 1, is_float}, updated, true);
    running->polls++;
    running->has_fenced = false;
}

void ascdbg_thread_load_fresh(void* value, const volatile void* address, size_t size, size_t grid)
{
    ascdbg_outside_thread();
    if (is_logged(address)) load_for_thread(value, address, size, {uint32_t(grid), true, false, false});
    else memcpy(value, const_cast<const void*>(address), size);
}

// What thread_code.py inserts.

void ascdbg_thread_enter(Frame* entered, uint32_t function, uint32_t place, const uint32_t* sizes)
{
    ascdbg_enter(entered, function, place, sizes);
    if (static_cast<char*>(__builtin_frame_address(0)) < running->stack->bottom + STACK_MARGIN) crash(Event::STACK_OVERFLOW);
}

void ascdbg_thread_limit(uint32_t threads)
{
    if (running && !block->limit) block->limit = threads;
}

uint32_t ascdbg_thread_depth() { return running->depth < MAX_PATH ? running->depth : MAX_PATH - 1; }

void ascdbg_thread_path(uint32_t depth, uint32_t position)
{
    running->path[depth] = position;
    running->depth = depth + 1;
}

void ascdbg_thread_loop(Loop* loop, Bond bond)
{
    rounds++;
    if (open_lines) thread_lines.catch_up(frame);  // The loop may all be on one line.
    end_slice_if_full();
    go_round(*loop, bond);
}

void ascdbg_thread_refresh_line(const void*) { ascdbg_thread_refresh(); }

const void* ascdbg_thread_source(const void* address, size_t size, Shape shape, void* scratch)
{
    if (labels->is_diverted) return memset(scratch, 0, size);
    if (!is_logged(address)) return address;
    load_for_thread(scratch, address, size, shape);
    return scratch;
}

void* ascdbg_thread_target(void* address, void* scratch) { return skips_access() || is_logged(address) ? scratch : address; }

void ascdbg_thread_stored(void* address, size_t size, Shape shape, const void* scratch)
{
    if (on_device(address)) store_for_thread(address, scratch, size, shape);
    else stores += size_t(static_cast<char*>(address) - running->stack->bottom) >= THREAD_STACK_BYTES;
}

void ascdbg_thread_copy(char* target, const char* source, size_t size, Shape to, Shape from)
{
    if (!size || skips_access()) return;
    const bool loads = is_logged(source), stores = is_logged(target);
    if (!loads && !stores) return (void)memmove(target, source, size);
    in_parts(size, [&](size_t done, size_t part) {
        char* bytes = static_cast<char*>(__builtin_alloca(part));
        loads ? load_for_thread(bytes, source + done, part, from) : (void)memcpy(bytes, source + done, part);
        stores ? store_for_thread(target + done, bytes, part, to) : (void)memcpy(target + done, bytes, part);
    });
}

void ascdbg_thread_fill(char* target, uint8_t value, size_t size, Shape shape)
{
    if (skips_access()) return;
    if (!size || !is_logged(target)) return (void)memset(target, value, size);
    in_parts(size, [&](size_t done, size_t part) {
        store_for_thread(target + done, memset(__builtin_alloca(part), value, part), part, shape);
    });
}

void* ascdbg_thread_array(uint64_t space, uint64_t length, const char* name)
{
    void* array;
    ask_once(mixed(mixed(frame ? frame->place : 0, length), uintptr_t(name)), &array, sizeof array, [&] {
        memcpy(post(THREAD_ARRAY, space, length, strlen(name)), name, strlen(name));
        ask(&array, sizeof array);
    });
    return array;
}

void ascdbg_thread_forward(void* result, size_t result_size, const void* payload, size_t payload_size)
{
    Frame* call = frame;
    ask_once(mixed(1, call->function), result, result_size, [&] { ascdbg_forward(result, result_size, payload, payload_size); });
    frame = call->caller;
}

int ascdbg_thread_printf(const char* format, ...)
{
    end_slice_if_full();
    va_list arguments;
    va_start(arguments, format);
    char* text = nullptr;
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size > 0) memcpy(post(PRINT, number_of(running), 0, size), text, size);
    free(text);
    return size;
}

void ascdbg_thread_assertion(const char* condition) { crash(Event::ASSERTION, 0, condition); }

}  // extern "C"

}  // namespace ascdbg_threads
