// Part of runtime.cpp. Inside a register function or a SIMT thread, a message with the whole stack
// at each line would cost a hundred times what the line does. So lines and the words of variables
// that changed go into a log. emulator/machine/lines.py says what its rows mean.
namespace {

struct LineLog {
    enum RowKind : uint16_t {
        LINE, ENTER, RESUME, AT, LEAVE, VARIABLE, WORD, CUT,
        READY, AT_BARRIER, AT_MEETING, SPINNING, CRASHED, ENDED, MUTED, ARGUMENTS,
    };
    struct Row {
        uint16_t kind, thread;
        uint32_t subject;
        uint64_t value;
    };
    struct Logged {
        const Frame* frame;
        size_t serial, first_word;
    };
    // What the rows so far say of one thread: a `Logged` for each frame, and its variables' words.
    struct Known { Bytes frames, words; };

    static constexpr size_t MAX_BYTES = 60 << 20;
    static constexpr uint32_t MAX_DEPTH = 64, MAX_VARIABLE_BYTES = 2048, VARIABLE_BITS = 12;

    uint32_t thread;
    bool is_muted;
    bool shares_frames;
    const uint32_t* steps;
    uint32_t first_serial, first_line, last_steps, idle_lines;
    Bytes rows, threads;

    void add(RowKind kind, uint32_t subject, uint64_t value)
    {
        if (rows.size > MAX_BYTES) return;
        const bool is_full = rows.size == MAX_BYTES;
        const Row row{is_full ? CUT : kind, uint16_t(thread), subject, is_full ? *steps : value};
        rows.add(&row, sizeof row);
    }

    Known& known()
    {
        while (threads.size <= thread * sizeof(Known)) memset(threads.grow(sizeof(Known)), 0, sizeof(Known));
        return reinterpret_cast<Known*>(threads.data)[thread];
    }

    static size_t depth(const Known& own) { return own.frames.size / sizeof(Logged); }
    static Logged* frames(const Known& own) { return reinterpret_cast<Logged*>(own.frames.data); }

    template <class Visit>
    static void each_word(const Frame* of, Visit visit)
    {
        for (uint32_t index = 0; index < of->sizes[0]; index++) {
            const uintptr_t start = reinterpret_cast<uintptr_t>(of->variables[index]);
            const uint32_t size = of->sizes[index + 1];
            const uintptr_t end = start + (size < MAX_VARIABLE_BYTES ? size : MAX_VARIABLE_BYTES);
            for (uintptr_t at = start & ~7ull; at < end; at += 8) visit(at, *reinterpret_cast<const uint64_t*>(at));
        }
    }

    void add_changes(Known& own)
    {
        uint64_t* logged = reinterpret_cast<uint64_t*>(own.words.data);
        for (size_t level = 0; level < depth(own); level++) {
            each_word(frames(own)[level].frame, [&](uintptr_t at, uint64_t word) {
                if (*logged != word) add(WORD, at, word);
                *logged++ = word;
            });
        }
    }

    void push(Known& own, const Frame* entered)
    {
        const Logged logged{entered, entered->serial, own.words.size};
        own.frames.add(&logged, sizeof logged);
        add(int32_t(entered->serial - first_serial) > 0 ? ENTER : RESUME, entered->function, *steps);
        for (uint32_t index = 0; index < entered->sizes[0] && !(index >> VARIABLE_BITS); index++) {
            const uint32_t variable = entered->function << VARIABLE_BITS | index;
            add(VARIABLE, variable, reinterpret_cast<uintptr_t>(entered->variables[index]));
        }
        each_word(entered, [&](uintptr_t at, uint64_t word) {
            own.words.add(&word, sizeof word);
            add(WORD, at, word);
        });
    }

    void pop(Known& own)
    {
        own.frames.size -= sizeof(Logged);
        own.words.size = frames(own)[depth(own)].first_word;
        add(LEAVE, 0, *steps);
    }

    static bool is_innermost(const Known& own, const Frame* running)
    {
        return depth(own) && frames(own)[depth(own) - 1].serial == running->serial;
    }

    // The running function is at a place: at the start of a line, or somewhere in it.
    void reach(const Frame* running, RowKind kind)
    {
        idle_lines = *steps == last_steps ? idle_lines + 1 : 0;
        last_steps = *steps;
        if (is_muted || idle_lines > MAX_IDLE_LINES || rows.size > MAX_BYTES) return;
        Known& own = known();
        if (is_innermost(own, running)) {
            add_changes(own);
        } else {
            const Frame* chain[MAX_DEPTH];
            size_t count = 0, kept = 0;
            for (const Frame* each = running; each; each = each->caller) {
                if (count == MAX_DEPTH) return;
                if (each->place != NOWHERE) chain[count++] = each;
            }
            while (kept < count && kept < depth(own) && frames(own)[kept].serial == chain[count - 1 - kept]->serial) kept++;
            while (depth(own) > kept) pop(own);
            add_changes(own);
            for (count -= kept; count--;) {
                push(own, chain[count]);
                if (count) add(AT, chain[count]->place, *steps);
            }
        }
        add(kind, running->place, *steps);
    }

    void leave(const Frame* left)
    {
        if (left->place == NOWHERE || !is_innermost(known(), left)) return;
        add_changes(known());
        pop(known());
    }
};

// `steps` counts what the instruction has done so far. The frames that are running now, if any,
// are taken to be those that issue it.
void begin_lines(LineLog& log, const uint32_t* steps)
{
    if (!tracing) return;
    log = LineLog{log.thread, log.is_muted, frame != nullptr, steps, serial, frame ? frame->line : 0};
    if (frame) post(PAUSE, 0, 0, 0);  // It brings the debugger's copy of those frames up to date.
    open_lines = &log;
    if (frame) log.reach(frame, LineLog::AT);
}

// The next message must be the one that the lines belong to, unless they are dropped.
void end_lines(LineLog& log, bool are_dropped = false)
{
    if (open_lines != &log) return;
    if (log.shares_frames && frame && frame->line == log.first_line && log.rows.size) {
        // A scope's end counts as the line that opened it, which is no place to stop at again.
        auto& last = *reinterpret_cast<LineLog::Row*>(log.rows.data + log.rows.size - sizeof(LineLog::Row));
        if (last.kind == LineLog::LINE) last.kind = LineLog::AT;
    }
    if (frame && LineLog::is_innermost(log.known(), frame)) log.reach(frame, LineLog::AT);
    if (!are_dropped) memcpy(post(LINES, log.shares_frames, 0, log.rows.size), log.rows.data, log.rows.size);
    open_lines = nullptr;
    follows_lines = !are_dropped;
    for (size_t at = 0; at < log.threads.size; at += sizeof(LineLog::Known)) {
        const auto* each = reinterpret_cast<LineLog::Known*>(log.threads.data + at);
        free(each->frames.data);
        free(each->words.data);
    }
    free(log.threads.data);
    free(log.rows.data);
}

}  // namespace
