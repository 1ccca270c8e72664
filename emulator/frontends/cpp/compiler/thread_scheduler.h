// Part of threads.cpp: which thread runs next. A thread runs until it ends or must wait, on a stack
// that it keeps only for so long.
#pragma once

extern "C" {
struct Dim3 { uint32_t x, y, z; } ascdbg_thread_idx, ascdbg_block_idx, ascdbg_block_dim, ascdbg_grid_dim;
}

namespace {

constexpr uint32_t WARP = 32, MAX_THREADS = 2048, MAX_PATH = 16;
constexpr size_t THREAD_STACK_BYTES = (1 << 18) + 4352;  // Not a power of two, for the caches' sake.
constexpr size_t LABELLED_BYTES = 1 << 15;  // The top of that stack.
constexpr uint64_t ROUNDS_PER_SLICE = 1 << 22;
constexpr uint32_t PATIENCE = 16;  // Slices for which lanes at `volatile` accesses wait for one that spins.

enum class State : uint8_t {
    READY,
    PREEMPTED,    // It goes on in the next round.
    YIELDED,      // So does this, but it may be waiting for another thread.
    SPINNING,     // It is, and sleeps until memory changes.
    AT_VOLATILE,  // Or at the end of a loop that has such an access, but no exchange.
    AT_FENCE, AT_EXCHANGE, AT_GROUP, AT_BARRIER, DONE,
};

// Why a slice ends. threads/messages.py has the same numbers.
enum class Ending : uint32_t { NONE, FINISHED, FULL, POLLING, WAITING, CRASHED };

struct Stack {
    jmp_buf resume;
    char* bottom;
    Stack* next;
    Labels labels;
};

// Some threads: `count` from the first, or else the lanes of `mask` from there.
struct Group {
    uint32_t first, mask, count;

    bool operator==(const Group& other) const { return first == other.first && mask == other.mask && count == other.count; }
    uint32_t end() const { return first + (count ? count : WARP); }
    bool has(uint32_t thread) const { return count || mask >> (thread - first) & 1; }
};

struct Thread {
    State state;
    bool has_fenced;    // And stored nothing since.
    bool is_voting;     // Its meeting is a loop's, not the program's.
    bool reads_memory;  // While it spins.
    uint8_t depth;
    uint32_t path[MAX_PATH];  // Its position in each function on the way to an exchange.
    uint32_t polls, cached_loads, barriers;
    Label label;     // Of what it brings to an exchange.
    uint64_t trace;  // A sum over the addresses and values of its accesses.
    uint64_t value;  // What it brings to an exchange; or `changes`, when it began to spin.
    Group group;
    Stack* stack;
    Frame* frame;
};

struct Call {
    void (*enter)(void*);
    Dim3 block, grid, index;
    uint32_t closure_size;
    uint64_t seed, control;
    uint8_t kept[MAX_THREADS / 8];  // The threads whose lines a debugger gets however long the launch is.
};

struct Lanes { uint32_t active; uint64_t values[WARP]; };

// Where the lanes that last met have made `volatile` stores since.
struct Stored { uint32_t count; const void* addresses[WARP]; };

struct Answer { uint64_t key; char bytes[16]; };

// One call of a SIMT function.
struct Block {
    Call call;
    char* closure;
    uint32_t count, done, limit, next_warp, slices_held;
    uint64_t clock, round_changes;
    bool is_polling, was_cut, has_refreshed;
    uint8_t warps[MAX_THREADS / WARP];
    Targets in_ub;
    List<Answer> answers;
    Lanes exchanged[MAX_THREADS / WARP];
    Label exchanged_labels[MAX_THREADS];
    Stored stored[MAX_THREADS / WARP];
    Thread threads[MAX_THREADS];
};

Block* block;
Thread* running;
Ending ending;
uint64_t rounds;  // Of loops, in this slice.
jmp_buf in_scheduler;
Stack* spare_stacks;

uint32_t number_of(const Thread* thread) { return thread - block->threads; }

// In thread_lines.h.
void note_turn(const Thread&), note_suspension(const Thread&), note_release(const Thread&);

uint32_t random_below(uint32_t bound) { return (block->call.seed = mixed(block->call.seed, 1) | 1) / 2 % bound; }

void put_in_order(uint8_t* items, uint32_t count)
{
    for (uint32_t index = 0; index < count; index++) {
        const uint32_t other = block->call.seed ? random_below(index + 1) : index;
        items[index] = items[other];
        items[other] = index;
    }
}

void suspend(State state)
{
    running->state = state;
    running->frame = frame;
    if (!_setjmp(running->stack->resume)) _longjmp(in_scheduler, 1);
}

[[noreturn]] void crash(Event event, uint64_t detail = 0, const char* text = "")
{
    thread_log.notice(event, frame, number_of(running), detail, text, strlen(text));
    ending = Ending::CRASHED;
    _longjmp(in_scheduler, 1);
}

bool is_slice_full() { return thread_log.is_full() || rounds >= ROUNDS_PER_SLICE; }

void end_slice_if_full()
{
    if (!is_slice_full()) return;
    thread_log.notice(Event::RUNNING, frame, number_of(running), 0);
    suspend(State::PREEMPTED);
}

void run_threads_on_stack()
{
    for (;;) {
        block->call.enter(block->closure);
        suspend(State::DONE);
    }
}

// There are no guard pages, as a process may have too few mappings: `ascdbg_thread_enter` checks.
[[noreturn]] void start_on_new_stack()
{
    Stack* made = running->stack = static_cast<Stack*>(malloc(sizeof(Stack)));
    made->bottom = untouched_zeros(THREAD_STACK_BYTES);
    made->labels = {made->bottom + THREAD_STACK_BYTES - LABELLED_BYTES, LABELLED_BYTES, reserved<Label>(LABELLED_BYTES)};
    labels = &made->labels;
    static uint32_t count;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {made->bottom, 0, THREAD_STACK_BYTES - count++ % 16 * 256};
    makecontext(&context, run_threads_on_stack, 0);
    setcontext(&context);
    __builtin_unreachable();
}

void run(Thread& thread)
{
    const uint32_t number = number_of(&thread);
    const Dim3 size = block->call.block;
    ascdbg_thread_idx = number < size.x ? Dim3{number, 0, 0} : Dim3{number % size.x, number / size.x % size.y, number / size.x / size.y};
    running = &thread;
    frame = thread.frame;
    if (open_lines) note_turn(thread);
    if (!_setjmp(in_scheduler)) {
        if (!thread.stack) {
            if (!spare_stacks) start_on_new_stack();
            thread.stack = spare_stacks;
            spare_stacks = spare_stacks->next;
        }
        labels = &thread.stack->labels;
        _longjmp(thread.stack->resume, 1);
    }
    running = nullptr;
    labels = nullptr;
    if (open_lines) note_suspension(thread);
    frame = nullptr;
    if (thread.state != State::DONE) return;
    thread.stack->next = spare_stacks;
    spare_stacks = thread.stack;
    block->done++;
}

// Logs that some threads have met, and lets them go on.
void release(Action action, const Thread& first, Group group, State state, bool is_logged = true)
{
    if (is_logged) {
        const uint32_t stream = thread_log.stream(first.frame, {action}, 0);
        thread_log.add(stream, number_of(&first), group.first, uint64_t{group.count} << 32 | group.mask);
    }
    for (uint32_t number = group.first; number < group.end() && number < block->count; number++) {
        if (!group.has(number) || block->threads[number].state != state) continue;
        block->threads[number].state = State::READY;
        if (open_lines) note_release(block->threads[number]);
    }
}

int compare_paths(const Thread& one, const Thread& other)
{
    for (uint32_t depth = 0; depth < one.depth && depth < other.depth; depth++) {
        if (one.path[depth] != other.path[depth]) return one.path[depth] < other.path[depth] ? -1 : 1;
    }
    return one.depth - other.depth;
}

class Warp {
public:
    explicit Warp(uint32_t number) : first_(number * WARP), lanes_(block->threads + first_)
    {
        count_ = block->count - first_ < WARP ? block->count - first_ : WARP;
    }

    // Runs its lanes for as long as they need nothing from other warps.
    void advance()
    {
        uint8_t order[WARP]{};
        put_in_order(order, count_);
        for (uint32_t lane = 0; lane < count_; lane++) {
            Thread& each = lanes_[lane];
            const bool wakes = each.state == State::SPINNING && each.value != changes;
            if (wakes || each.state == State::PREEMPTED || each.state == State::YIELDED) each.state = State::READY;
        }
        do {
            for (uint32_t index = 0; index < count_ && ending == Ending::NONE; index++) {
                if (lanes_[order[index]].state == State::READY) run(lanes_[order[index]]);
            }
        } while (ending == Ending::NONE && !is_slice_full() && !lanes_in(State::PREEMPTED) && (pass_fences() || pass_groups() || pass_exchange()));
    }

private:
    uint32_t lanes_in(State state) const
    {
        uint32_t mask = 0;
        for (uint32_t lane = 0; lane < count_; lane++) mask |= uint32_t{lanes_[lane].state == state} << lane;
        return mask;
    }

    bool pass_fences()
    {
        const uint32_t waiting = lanes_in(State::AT_FENCE);
        if (!waiting) return false;
        const Thread& first = lanes_[__builtin_ctz(waiting)];
        uint32_t mask = 0;
        for (uint32_t lane = 0; lane < count_; lane++) mask |= uint32_t{lanes_[lane].value == first.value} << lane;
        release(Action(first.value), first, {first_, mask & waiting, 0}, State::AT_FENCE);
        return true;
    }

    bool pass_groups()
    {
        for (uint32_t waiting = lanes_in(State::AT_GROUP); waiting; waiting &= waiting - 1) {
            const Thread& first = lanes_[__builtin_ctz(waiting)];
            if (!has_gathered(first.group)) continue;
            release(Action::GROUP_BARRIER, first, first.group, State::AT_GROUP);
            return true;
        }
        return false;
    }

    static bool has_gathered(Group group)
    {
        for (uint32_t number = group.first; number < group.end() && number < block->count; number++) {
            const Thread& each = block->threads[number];
            if (group.has(number) && !(each.state == State::AT_GROUP && each.group == group)) return false;
        }
        return true;
    }

    // The lanes that are earliest in the code go first, so that the others' paths can join theirs.
    // They wait for a lane that spins; at `volatile` accesses not for ever, as it may wait for them.
    bool pass_exchange()
    {
        uint32_t waiting = lanes_in(State::AT_VOLATILE);
        if (!lanes_in(State::YIELDED) && !lanes_in(State::SPINNING)) waiting |= lanes_in(State::AT_EXCHANGE);
        else if (block->slices_held < PATIENCE) return false;
        if (!waiting) return false;
        const Thread* first = nullptr;
        uint32_t mask = 0;
        for (uint32_t left = waiting; left; left &= left - 1) {
            const Thread& each = lanes_[__builtin_ctz(left)];
            const int order = first ? compare_paths(each, *first) : -1;
            if (order < 0) first = &each, mask = 0;
            if (order <= 0 && each.state == first->state) mask |= left & -left;
        }
        Lanes& exchanged = block->exchanged[first_ / WARP];
        exchanged.active = mask;
        bool has_news = false;  // A lane may have read a signal that the others have not.
        for (uint32_t lane = 0; lane < WARP; lane++) {
            exchanged.values[lane] = mask >> lane & 1 ? lanes_[lane].value : 0;
            block->exchanged_labels[first_ + lane] = mask >> lane & 1 ? lanes_[lane].label : 0;
            has_news |= mask >> lane & 1 && lanes_[lane].polls != first->polls;
        }
        block->stored[first_ / WARP].count = 0;
        const bool is_logged = !first->is_voting && (has_news || first->state == State::AT_EXCHANGE);
        release(Action::EXCHANGE, *first, {first_, mask, 0}, first->state, is_logged);
        return true;
    }

    uint32_t first_, count_;
    Thread* lanes_;
};

// Tells the emulator which threads are in a state, by the place where they stand.
void describe(State state, Event event)
{
    uint8_t told[MAX_THREADS / 8] = {};
    for (uint32_t first = 0; first < block->count; first++) {
        const Thread& model = block->threads[first];
        if (model.state != state || told[first / 8] >> first % 8 & 1) continue;
        uint8_t members[MAX_THREADS / 8] = {};
        const uint64_t site = site_of(model.frame);
        for (uint32_t number = first; number < block->count; number++) {
            const Thread& each = block->threads[number];
            if (each.state != state || site_of(each.frame) != site) continue;
            members[number / 8] |= 1 << number % 8;
            told[number / 8] |= 1 << number % 8;
        }
        const bool only_loops = state == State::SPINNING && !model.reads_memory;
        thread_log.notice(only_loops ? Event::LOOPING : event, model.frame, first, 0, members, sizeof members);
    }
}

// No thread can move, and none spins. A device would hang unless all are at one barrier.
void pass_barrier()
{
    const Thread* first = block->threads;
    while (first->state != State::AT_BARRIER && first->state != State::AT_GROUP) first++;
    const uint64_t site = site_of(first->frame);
    bool is_uniform = true;
    for (uint32_t number = 0; number < block->count && is_uniform; number++) {
        is_uniform = block->threads[number].state == State::AT_BARRIER && site_of(block->threads[number].frame) == site;
    }
    if (!is_uniform) {
        thread_log.notice(Event::DIVERGED, first->frame, number_of(first), 0);
        describe(State::AT_BARRIER, Event::AT_BARRIER);
        describe(State::AT_GROUP, Event::AT_BARRIER);
        describe(State::DONE, Event::RETURNED);
        for (uint32_t number = 0; number < block->count; number++) {
            if (block->threads[number].state == State::AT_GROUP) block->threads[number].state = State::AT_BARRIER;
        }
    }
    release(Action::BARRIER, *first, {0, 0, block->count}, State::AT_BARRIER);
}

// After every warp has had its turn.
Ending end_round()
{
    if (block->done == block->count) return Ending::FINISHED;
    bool can_move = block->was_cut, yields = false, spins = false, is_held = false;
    for (uint32_t number = 0; number < block->count; number++) {
        const Thread& each = block->threads[number];
        can_move |= each.state == State::READY || each.state == State::PREEMPTED;
        can_move |= each.state == State::SPINNING && each.value != changes;
        yields |= each.state == State::YIELDED;
        spins |= each.state == State::SPINNING;
        is_held |= each.state == State::AT_VOLATILE;
    }
    const bool has_changed = block->round_changes != changes;
    block->round_changes = changes;
    block->was_cut = false;
    block->is_polling |= yields || spins;
    if (can_move || (yields && has_changed)) return Ending::NONE;
    if (!yields && !spins) return pass_barrier(), Ending::NONE;
    describe(yields ? State::YIELDED : State::SPINNING, Event::SPINNING);
    block->slices_held += is_held;
    return yields || is_held ? Ending::POLLING : Ending::WAITING;
}

Ending run_slice()
{
    const uint32_t warps = (block->count + WARP - 1) / WARP;
    ascdbg_block_idx = block->call.index, ascdbg_block_dim = block->call.block, ascdbg_grid_dim = block->call.grid;
    rounds = 0;
    block->is_polling = false;
    for (ending = Ending::NONE; ending == Ending::NONE;) {
        if (!block->next_warp) put_in_order(block->warps, warps);
        Warp(block->warps[block->next_warp]).advance();
        if (ending != Ending::NONE) break;
        block->next_warp = (block->next_warp + 1) % warps;
        if (is_slice_full() && block->done < block->count) {
            block->was_cut = true;
            return block->is_polling ? Ending::POLLING : Ending::FULL;
        }
        if (!block->next_warp || block->done == block->count) ending = end_round();
    }
    return ending;
}

}  // namespace
