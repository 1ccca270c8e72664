// Linked, uninstrumented, into every program. It runs each core as a fiber and turns API calls and
// device accesses into messages for the emulator. child.py is the other end of the socket, and
// instrument.py inserts the calls to the hooks below.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "in_flight.h"
#include "labels.h"
#include "located.h"

extern "C" char __ehdr_start, _end;
// The variables that are declared __BLOCK_LOCAL__, if there are any.
extern "C" __attribute__((weak)) char __start_ascdbg_per_core[], __stop_ascdbg_per_core[];
// The globals that a debugger can see. catalogue.py writes the table; a null address ends it.
extern "C" const struct Global { const void* address; uint64_t size, is_constant; } ascdbg_globals[];
// The constant `__gm__` arrays, with their addresses in GM. gm_tables.py writes this one.
extern "C" const struct Table { const void* bytes; uint64_t size; void* address; } ascdbg_tables[];

namespace {

enum Kind : uint8_t {
    CALL, LOAD, STORE, LINE, PRINT, PAUSE, ROUND, BUSY, LAUNCH, DONE, SIGNAL, HOST_MEMORY, SCALAR, ORIGINS,
    SCALAR_RUN, WINDOWS,
    REGISTER_CALL = 16, REGISTER_FUNCTION, REGISTER_PEEK, REGISTER_LIMIT, LINES, REGISTER_DUMP
};

enum Element : uint32_t { BYTES, INTEGER, FLOAT };

struct Header {
    uint8_t kind, caller_count;
    uint16_t origin_count;
    uint32_t place, number, stack_size;
    uint64_t address, body_size, used_read;
};

// One call of a function of the user's, or of a forwarder. It lives on that function's stack.
struct Frame {
    uint32_t place, line, function, serial;
    Frame* caller;
    const uint32_t* sizes;  // The number of variables, then the size of each.
    char* variables[];
};

struct VectorFunction;
struct LineLog;

struct Fiber {
    ucontext_t context;
    char* stack;
    char* globals;  // Its __BLOCK_LOCAL__ variables, while another core runs.
    Frame* frame;
    bool in_kernel;  // False while the launch's arguments are still being copied.
    uint32_t idle_lines, loops;
    bool is_cube;
    Labels labels;
    VectorFunction* function;  // The register function that it is in.
    LocatedTensors located;
};

constexpr uint32_t PURPOSE_BITS = 3u << 29, RELAYS = 1u << 28;  // In a place: see symbols.py.
constexpr uint32_t INDIRECT = 1u << 31;  // In a size: send what the variable refers to.
constexpr uint32_t RESTART = 1u << 31;   // In a fiber id: begin the kernel anew.
constexpr uint32_t ON_CUBE = 1u << 30;   // With RESTART: the fiber is a cube core.
constexpr uint32_t THREADS = 1u << 29;   // In place of a fiber id: see threads.cpp.
constexpr uintptr_t DEVICE_START = 1ull << 44, DEVICE_END = 5ull << 44;
constexpr size_t GUARD_BYTES = 1 << 16, STACK_BYTES = 1 << STACK_BITS, BATCH_BYTES = 1 << 16;
constexpr uint32_t MAX_CALLERS = 6;
constexpr uint32_t LOOPS_PER_REPORT = 1 << 22;
// Stops in a long stretch of pure scalar code, or in a runaway recursion, would swamp the history.
constexpr uint32_t MAX_IDLE_LINES = 20000, MAX_TRACED_STACK = 1 << 17;

int channel = -1;
int strays = -1;  // Where a fork that the program made says that it wanted the device.
bool is_stray, is_copying;
bool tracing;
pthread_mutex_t host_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
ucontext_t scheduler;
void (*kernel_call)(void*);
void* kernel_closure;
bool probing;
void (*serve_threads)();
thread_local LineLog* open_lines;  // While it is set, lines go there, and no message has a stack.
thread_local bool follows_lines;   // Nor has the message that they belong to.

thread_local Frame* frame;
thread_local Fiber* fiber;
thread_local Labels* labels;  // Of the core or the SIMT thread that runs.
thread_local uint32_t host_loops, serial;
thread_local uint64_t stores;  // To memory that is not a variable of any frame.

struct Bytes {
    char* data;
    size_t size, capacity;

    char* grow(size_t more)
    {
        if (size + more > capacity) {
            capacity = 2 * (size + more);
            data = static_cast<char*>(realloc(data, capacity));
        }
        size += more;
        return data + size - more;
    }
    void add(const void* bytes, size_t count)
    {
        if (count) memcpy(grow(count), bytes, count);
    }
};
Bytes batch;

template <class Transfer>
void transfer(Transfer move, char* bytes, size_t size)
{
    while (size) {
        ssize_t moved = move(channel, bytes, size);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) _exit(1);  // The emulator has gone.
        bytes += moved;
        size -= moved;
    }
}

void receive(void* bytes, size_t size) { transfer(read, static_cast<char*>(bytes), size); }

void send_batch()
{
    uint64_t size = batch.size - sizeof size;
    memcpy(batch.data, &size, sizeof size);
    transfer(write, batch.data, batch.size);
    batch.size = sizeof size;
}

[[noreturn]] void refuse_stray()
{
    uint32_t place = frame ? frame->place : NOWHERE;
    _exit(write(strays, &place, sizeof place) < 0 ? 2 : 1);
}

// Two processes cannot share the channel, and the emulator must see it close with the first.
void after_fork()
{
    if (is_copying || is_stray) return;
    is_stray = true;
    close(channel);
    host_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

// Variables go with each traced stack, and constants with that of the first launch.
void add_globals(Kind kind)
{
    static bool has_launched;
    bool with_constants = kind == LAUNCH && !has_launched;
    has_launched = true;
    for (uint64_t number = 0; ascdbg_globals[number].address; number++) {
        const Global& each = ascdbg_globals[number];
        if (each.is_constant && !with_constants) break;
        const uint64_t head[] = {number, reinterpret_cast<uintptr_t>(each.address), each.size};
        batch.add(head, sizeof head);
        batch.add(each.address, each.size);
    }
}

void tell_changed_origins();
void abandon_function();
void close_windows();

// Adds a message to the batch and returns where its body goes.
char* post(Kind kind, uint32_t number, uint64_t address, size_t body_size)
{
    if (is_stray) refuse_stray();
    close_windows();
    Header header{kind, 0, 0, frame ? frame->place : NOWHERE, number, 0, address, body_size, 0};
    if (fiber) header.used_read = fiber->labels.used, fiber->labels.used = 0;
    for (Frame* each = frame; each && !(header.place & PURPOSE_BITS) && (each->place & RELAYS);) {
        each = each->caller;
        if (each) header.place |= each->place & PURPOSE_BITS;
    }
    char* bottom = static_cast<char*>(__builtin_frame_address(0));
    const bool issues = kind <= STORE || kind == REGISTER_FUNCTION;
    bool with_stack = fiber && frame && (kind < DONE || issues) && (tracing || kind == LAUNCH);
    if (open_lines || follows_lines) with_stack = follows_lines = false;
    if (with_stack && tracing) tell_changed_origins();
    uint64_t origins[MAX_ORIGINS + 1];
    if (fiber && issues && fiber->labels.given) {
        header.origin_count = list_origins(fiber->labels.given, origins);
        fiber->labels.given = 0;
    }
    uint32_t callers[MAX_STACK];
    for (Frame* each = frame ? frame->caller : nullptr; each && header.caller_count < MAX_STACK; each = each->caller) {
        if (each->place != NOWHERE) callers[header.caller_count++] = each->place;
    }
    size_t start = batch.size;
    batch.add(&header, sizeof header);
    batch.add(callers, header.caller_count * sizeof callers[0]);
    batch.add(origins, header.origin_count * sizeof origins[0]);
    size_t stack = batch.size;
    if (with_stack) {
        const char* top = fiber->stack + STACK_BYTES;
        const void* anchors[] = {bottom, top, frame};
        batch.add(anchors, sizeof anchors);
        batch.add(bottom, top - bottom);
        add_globals(kind);
        header.stack_size = batch.size - stack;
        memcpy(batch.data + start, &header, sizeof header);
    }
    if (kind <= STORE) host_loops = 0;
    if (issues && fiber) fiber->idle_lines = fiber->loops = 0;
    return batch.grow(body_size);
}

uint32_t next_fiber()
{
    uint32_t id;
    receive(&id, sizeof id);
    return id;
}

// Like `next_fiber`, during a launch. An id that comes with a socket asks for a copy of this process
// to serve that socket, and says whether the copy traces.
uint32_t next_fiber_or_fork()
{
    static Bytes copies;
    for (;;) {
        uint32_t id;
        iovec part{&id, sizeof id};
        alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        msghdr message{};
        message.msg_iov = &part;
        message.msg_iovlen = 1;
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        ssize_t size = recvmsg(channel, &message, MSG_WAITALL);
        if (size < 0 && errno == EINTR) continue;
        if (size != sizeof id) _exit(1);
        cmsghdr* attached = CMSG_FIRSTHDR(&message);
        // Once this process is needed again, its copies have all lost their sockets.
        pid_t* known = reinterpret_cast<pid_t*>(copies.data);
        size_t left = 0;
        for (size_t at = 0; at < copies.size / sizeof(pid_t); at++) {
            if (!waitpid(known[at], nullptr, attached ? WNOHANG : 0)) known[left++] = known[at];
        }
        copies.size = left * sizeof(pid_t);
        if (!attached) return id;
        int socket;
        memcpy(&socket, CMSG_DATA(attached), sizeof socket);
        is_copying = true;
        pid_t copy = fork();
        is_copying = false;
        if (copy > 0) copies.add(&copy, sizeof copy);
        if (!copy) {
            dup2(socket, channel);
            copies.size = 0;
            tracing = id;
        }
        close(socket);
    }
}

// Sends the batch, and returns once the emulator has answered its last message.
void ask(void* answer, size_t size)
{
    if (fiber) {
        send_batch();
        fiber->frame = frame;
        LineLog* const own_lines = open_lines;
        open_lines = nullptr;
        swapcontext(&fiber->context, &scheduler);
        open_lines = own_lines;
    } else {
        fflush(stdout);
        send_batch();
        next_fiber();
    }
    if (!fiber || !size) return receive(answer, size);
    // A core's answer ends with the tick of the read that it came from, or with 0.
    static Bytes whole;
    uint64_t tick;
    whole.size = 0;
    char* bytes = whole.grow(size + sizeof tick);
    receive(bytes, whole.size);
    memcpy(answer, bytes, size);
    memcpy(&tick, bytes + size, sizeof tick);
    fiber->labels.read = tick ? origin_sets.add({tick, {}}) : 0;
}

// A core runs ahead of the emulator until it needs an answer or its batch is full.
void tell()
{
    if (fiber && batch.size < BATCH_BYTES) return;
    if (fiber) post(PAUSE, 0, 0, 0);
    ask(nullptr, 0);
}

// Host threads take turns; a launch holds the turn for all its fibers.
struct Turn {
    Turn() { if (!fiber) pthread_mutex_lock(&host_lock); }
    ~Turn() { if (!fiber) pthread_mutex_unlock(&host_lock); }
};

[[noreturn]] void leave_fiber()
{
    send_batch();
    open_lines = nullptr;
    setcontext(&scheduler);
    __builtin_unreachable();
}

[[noreturn]] void fail(Kind kind, uint32_t signal, const void* address)
{
    if (is_stray) {
        ::signal(signal, SIG_DFL);
        raise(signal);
    }
    if (!fiber) pthread_mutex_lock(&host_lock);
    abandon_function();
    uint32_t places[MAX_CALLERS], count = 0;
    for (Frame* each = frame; each && count < MAX_CALLERS; each = each->caller) {
        if (each->place != NOWHERE) places[count++] = each->place;
    }
    size_t size = count * sizeof places[0];
    memcpy(post(kind, signal, reinterpret_cast<uintptr_t>(address), size), places, size);
    if (fiber) leave_fiber();
    send_batch();
    _exit(128 + signal);
}

bool on_device(const void* pointer)
{
    return reinterpret_cast<uintptr_t>(pointer) - DEVICE_START < DEVICE_END - DEVICE_START;
}

bool on_fiber_stack(const void* pointer)
{
    return fiber && static_cast<size_t>(static_cast<const char*>(pointer) - fiber->stack) < STACK_BYTES;
}

void count_store(const void* address) { stores += !on_fiber_stack(address) && !(fiber && on_device(address)); }

// Whether the emulator must serve an access. Of the device's memory, the host has only what
// GmAlloc has mapped. A kernel has only its stack and the program's globals besides.
bool is_remote(const void* pointer)
{
    if (on_device(pointer)) return fiber;
    if (fiber && fiber->in_kernel) {
        const char* byte = static_cast<const char*>(pointer);
        bool is_global = byte >= &__ehdr_start && byte < &_end;
        if (!is_global && !on_fiber_stack(pointer)) fail(HOST_MEMORY, 0, pointer);
    }
    return false;
}

uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15 + 1;
    return hash ^ hash >> 32;
}

// Equal for two moments at which the running code has the same stack and variables.
uint64_t state_hash()
{
    uint64_t hash = mixed(0, stores);
    for (Frame* each = frame; each; each = each->caller) {
        hash = mixed(hash, each->place);
        for (uint32_t index = 0; index < each->sizes[0]; index++) {
            const char *at = each->variables[index], *end = at + each->sizes[index + 1];
            for (uint64_t word; end - at >= 8; at += 8) memcpy(&word, at, 8), hash = mixed(hash, word);
            while (at < end) hash = mixed(hash, *at++);
        }
    }
    return hash;
}

}  // namespace

#include "windows.h"

namespace {

bool access_in_function(const void* address, void* bytes, size_t size, Element element, bool stores);

void load(void* bytes, const void* address, size_t size, Element element = BYTES)
{
    if (fiber->function && access_in_function(address, bytes, size, element, false)) return;
    const uint64_t pointer = reinterpret_cast<uintptr_t>(address);
    const ScalarAccess access(LOAD, element, pointer, pointer, bytes, size);
    if (access.is_served()) return;
    memcpy(post(LOAD, element, pointer, sizeof size), &size, sizeof size);
    access.finish(bytes, size);
}

void store(void* address, const void* bytes, size_t size, Element element = BYTES)
{
    if (fiber->function && access_in_function(address, const_cast<void*>(bytes), size, element, true)) return;
    const uint64_t pointer = reinterpret_cast<uintptr_t>(address);
    const ScalarAccess access(STORE, element, pointer, pointer, bytes, size);
    if (access.is_served()) return;
    memcpy(post(STORE, element, pointer, size), bytes, size);
    access.finish(nullptr, 0);
}

void run_core()
{
    kernel_call(kernel_closure);
    post(DONE, 0, 0, 0);
    leave_fiber();
}

size_t per_core_bytes() { return __stop_ascdbg_per_core - __start_ascdbg_per_core; }

// Exchanges the __BLOCK_LOCAL__ variables in use with those that a fiber keeps.
void swap_globals(Fiber* core)
{
    for (size_t at = 0; at < per_core_bytes(); at++) {
        char kept = core->globals[at];
        core->globals[at] = __start_ascdbg_per_core[at];
        __start_ascdbg_per_core[at] = kept;
    }
}

Fiber* new_fiber()
{
    Fiber* made = static_cast<Fiber*>(calloc(1, sizeof(Fiber)));
    made->globals = static_cast<char*>(malloc(per_core_bytes()));
    made->stack = static_cast<char*>(mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    mprotect(made->stack, GUARD_BYTES, PROT_NONE);
    return made;
}

void restart(Fiber* core, bool is_cube)
{
    *core = Fiber{{}, core->stack, core->globals, nullptr, false, 0, 0, is_cube, cleared(core->labels, core->stack)};
    if (per_core_bytes()) memcpy(core->globals, __start_ascdbg_per_core, per_core_bytes());
    getcontext(&core->context);
    core->context.uc_stack = {core->stack, 0, STACK_BYTES};
    makecontext(&core->context, run_core, 0);
}

void on_fault(int signal, siginfo_t* info, void*) { fail(SIGNAL, signal, info->si_addr); }

// The emulator's death arrives as SIGHUP; whatever the program started goes with it.
void on_hangup(int) { kill(0, SIGKILL); }

__attribute__((constructor(101))) void connect_to_emulator()
{
    const char* setting = getenv("ASCDBG_CHANNEL");
    int trace = 0;
    if (!setting || sscanf(setting, "%d %d %d", &channel, &trace, &strays) != 3) {
        fputs("This program runs only under ascdbg.\n", stderr);
        _exit(2);
    }
    unsetenv("ASCDBG_CHANNEL");
    tracing = trace;
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    fcntl(strays, F_SETFD, FD_CLOEXEC);
    pthread_atfork(nullptr, nullptr, after_fork);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    batch.grow(BATCH_BYTES);  // A fault inside malloc must be reported without it.
    batch.size = sizeof(uint64_t);

    static char signal_stack[1 << 16];
    stack_t alternate{signal_stack, 0, sizeof signal_stack};
    sigaltstack(&alternate, nullptr);
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (int fault : faults) sigaction(fault, &action, nullptr);
    signal(SIGHUP, on_hangup);
}

// For the functions and variables that the host shares with the cores.
__attribute__((constructor(101))) void map_tables()
{
    for (const Table* each = ascdbg_tables; each->bytes; each++) {
        void* copy = mmap(each->address, each->size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        if (copy == MAP_FAILED) abort();
        memcpy(copy, each->bytes, each->size);
    }
}

}  // namespace

#include "label_hooks.h"
#include "line_log.h"
#include "vector_functions.h"

extern "C" {

void ascdbg_enter(Frame* entered, uint32_t function, uint32_t place, const uint32_t* sizes)
{
    entered->place = place;
    entered->line = 0;
    entered->function = function;
    entered->serial = ++serial;
    entered->caller = frame;
    entered->sizes = sizes;
    frame = entered;
}

void ascdbg_leave(Frame* left)
{
    if (open_lines) open_lines->leave(left);
    frame = left->caller;
}

// It cannot be defined in a precompiled header, where clang takes its section for read-only.
__attribute__((section("ascdbg_per_core"))) uint8_t* ascdbg_system_workspace;

void ascdbg_workspace_in(uint8_t** parameter) { if (fiber && *parameter) ascdbg_system_workspace = *parameter; }

// Chooses between the copies of a kernel that the passes made; see carving.py.
int ascdbg_on_cube() { return fiber && fiber->is_cube; }

// Follows a kernel's prologue. A launch first runs this far alone, to learn which kernel it calls.
void ascdbg_kernel(uint32_t function)
{
    if (!fiber) return;
    fiber->in_kernel = true;
    if (!probing) return;
    post(LAUNCH, function, 0, 0);
    leave_fiber();
}

void ascdbg_line(Frame* running, uint32_t place, uint32_t line)
{
    frame = running;  // An exception skips ascdbg_leave.
    running->place = place;
    if (!tracing || running->line == line || !(open_lines || (fiber && fiber->in_kernel))) return;
    running->line = line;
    if (open_lines) return open_lines->reach(running, LineLog::LINE);
    size_t depth = fiber->stack + STACK_BYTES - reinterpret_cast<char*>(running);
    if (fiber->idle_lines >= MAX_IDLE_LINES || depth > MAX_TRACED_STACK) return;
    fiber->idle_lines++;
    post(LINE, line, 0, 0);
    tell();
}

// A loop goes round. A core whose variables did not change may be polling, or stuck.
void ascdbg_loop(uint64_t* last_state)
{
    if (open_lines && frame) open_lines->reach(frame, LineLog::AT);  // It may all be on one line.
    if (fiber && fiber->function) return count_round_in_function();
    uint32_t loops = ++(fiber ? fiber->loops : host_loops);
    if (loops % LOOPS_PER_REPORT == 0 && !is_stray) {
        Turn turn;
        post(BUSY, LOOPS_PER_REPORT, state_hash(), 0);
        ask(nullptr, 0);
    } else if (fiber && (loops < 256 || loops % 4096 < 4)) {  // Long computations are sampled.
        uint64_t state = state_hash();
        if (state == *last_state) {
            post(ROUND, frame->serial, state, 0);
            ask(nullptr, 0);
        }
        *last_state = state;
    }
}

const void* ascdbg_table(uint32_t number, uint64_t* size)
{
    *size = ascdbg_tables[number].size;
    return ascdbg_tables[number].bytes;
}

// `*p` becomes `*ascdbg_source(p)`, and `*p = v` becomes `*ascdbg_target(p) = v; ascdbg_stored(p)`.
const void* ascdbg_source(const void* address, size_t size, Element element, void* scratch)
{
    if (fiber && fiber->labels.is_diverted) return memset(scratch, 0, size);
    if (!fiber) in_flight.touch(address, size, false);
    if (!is_remote(address)) return address;
    load(scratch, address, size, element);
    return scratch;
}

void* ascdbg_target(void* address, void* scratch) { return skips_access() || is_remote(address) ? scratch : address; }

void ascdbg_stored(void* address, size_t size, Element element, const void* scratch)
{
    count_store(address);
    if (!fiber) in_flight.touch(address, size, true);
    else if (on_device(address)) store(address, scratch, size, element);
}

void* ascdbg_memmove(void* target, const void* source, size_t size)
{
    if (!size || skips_access()) return target;
    count_store(target);
    if (!fiber) in_flight.touch(source, size, false), in_flight.touch(target, size, true);
    bool from_device = is_remote(source), to_device = is_remote(target);
    if (from_device && to_device) {
        void* bytes = malloc(size);
        load(bytes, source, size);
        store(target, bytes, size);
        free(bytes);
    } else if (from_device) {
        load(target, source, size);
        label_answer(target, size);
    } else if (to_device) {
        store(target, source, size);
    } else {
        memmove(target, source, size);
    }
    return target;
}

void* ascdbg_memset(void* target, int value, size_t size)
{
    if (skips_access()) return target;
    if (!fiber) in_flight.touch(target, size, true);
    if (!size || !is_remote(target)) return memset(target, value, size);
    memset(post(STORE, BYTES, reinterpret_cast<uintptr_t>(target), size), value, size);
    tell();
    return target;
}

void ascdbg_host_access(const void* address, size_t size, size_t count, int writes)
{
    if (!fiber) in_flight.touch(address, size * count, writes);
}

void ascdbg_in_flight(const void* address, size_t size, bool is_written, InFlight::Report report)
{
    Turn turn;
    in_flight.add(address, size, is_written, report);
}

void ascdbg_copy_unseen(void* target, const void* source, size_t size) { memmove(target, source, size); }
void ascdbg_fill_unseen(void* target, int value, size_t size) { memset(target, value, size); }

// A kernel's text must appear when the emulator reaches it, not when the fiber does.
int ascdbg_printf(const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char* text = nullptr;
    int size = fiber ? vasprintf(&text, format, arguments) : vprintf(format, arguments);
    va_end(arguments);
    if (fiber && size > 0) {
        memcpy(post(PRINT, 0, 0, size), text, size);
        tell();
    }
    free(text);
    return size;
}

// Sends the calling forwarder's variables, then `payload`; the answer fills `result`.
void ascdbg_forward(void* result, size_t result_size, const void* payload, size_t payload_size)
{
    Turn turn;
    Frame* call = frame;
    frame = call->caller;
    const uint32_t count = call->sizes[0], *sizes = call->sizes + 1;
    const uint32_t given = fiber ? fiber->labels.given : 0;
    const ScalarAccess access = payload == &ascdbg_element_access ? element_access(call, result, result_size) : ScalarAccess();
    if (access.is_served()) return label_answer(result, result_size);
    close_windows();
    size_t body_size = payload_size;
    for (uint32_t index = 0; index < count; index++) body_size += sizes[index] & ~INDIRECT;
    size_t start = batch.size;
    char* body = post(CALL, call->function, 0, body_size);
    size_t end = batch.size;
    batch.size = start;  // Should a bad pointer fault below, its report replaces this message.
    for (uint32_t index = 0; index < count; index++) {
        char* value = call->variables[index];
        if (sizes[index] & INDIRECT) value = *reinterpret_cast<char**>(value);
        body = static_cast<char*>(mempcpy(body, value, sizes[index] & ~INDIRECT));
    }
    if (payload_size) memcpy(body, payload, payload_size);
    batch.size = end;
    access.finish(result, result_size);
    if (!result_size) return;
    if (fiber && !fiber->labels.read) fiber->labels.read = given;  // Such as a count of bits.
    label_answer(result, result_size);
}

// Serves the emulator's choice of cores until it names none.
void ascdbg_launch(void (*call)(void*), void* closure)
{
    static Bytes cores;
    Turn turn;
    Frame* host_frame = frame;
    kernel_call = call;
    kernel_closure = closure;
    fflush(stdout);
    probing = true;
    for (uint32_t id = RESTART | 1; id; id = next_fiber_or_fork()) {
        if (id == THREADS) {
            serve_threads();
            continue;
        }
        size_t index = (id & ~(RESTART | ON_CUBE)) - 1;
        while (cores.size <= index * sizeof(Fiber*)) {
            Fiber* made = new_fiber();
            cores.add(&made, sizeof made);
        }
        fiber = reinterpret_cast<Fiber**>(cores.data)[index];
        if (id & RESTART) restart(fiber, id & ON_CUBE);
        frame = fiber->frame;
        labels = &fiber->labels;
        swap_globals(fiber);
        swapcontext(&scheduler, &fiber->context);
        swap_globals(fiber);
        probing = false;
    }
    fiber = nullptr;
    labels = nullptr;
    frame = host_frame;
}

}  // extern "C"
