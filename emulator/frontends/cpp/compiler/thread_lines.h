// Part of threads.cpp: what a debugger needs to follow each thread. A slice's log of lines stands
// alone: it begins with the arguments, and with where each thread stands.
#pragma once

namespace {

class ThreadLines {
public:
    void begin_launch() { logged_ = 0, is_spent_ = false; }

    void begin_slice()
    {
        begin_lines(log_, &thread_log.rows);
        if (!open_lines) return;
        add_arguments();
        if (is_spent_) log_.add(LineLog::MUTED, 0, 0);
        for (uint32_t number = 0; number < block->count; number++) {
            const Thread& each = block->threads[number];
            if (!each.stack) continue;
            turn_to(each);
            suspended(each, each.frame, false);
        }
    }

    void end_slice()
    {
        if (open_lines) logged_ += log_.rows.size;
        end_lines(log_);
    }

    void turn_to(const Thread& thread)
    {
        const uint32_t number = log_.thread = number_of(&thread);
        if (!is_spent_ && (logged_ + log_.rows.size > MOST_IN_LAUNCH || log_.rows.size > MOST_IN_SLICE)) {
            is_spent_ = true;
            log_.add(LineLog::MUTED, 0, thread_log.rows);
        }
        log_.is_muted = is_spent_ && !(block->call.kept[number / 8] >> number % 8 & 1);
        log_.idle_lines = 0;
    }

    // Brings the running thread's variables up to date in the middle of a line.
    void catch_up(const Frame* innermost)
    {
        if (const Frame* own = users(innermost)) log_.reach(own, LineLog::AT);
    }

    // Variables may have changed since the line began, or in a computation too long to have lines.
    void before_access()
    {
        const size_t before = log_.rows.size;
        const bool is_current = log_.idle_lines <= MAX_IDLE_LINES && before < LineLog::MAX_BYTES;
        log_.idle_lines = 0;
        catch_up(frame);
        if (is_current && log_.rows.size == before + sizeof(LineLog::Row)) log_.rows.size = before;
    }

    void suspended(const Thread& thread, const Frame* innermost, bool has_crashed)
    {
        log_.idle_lines = 0;
        catch_up(innermost);
        add_state(thread, innermost, has_crashed ? LineLog::CRASHED : kind_of(thread.state));
    }

    void released(const Thread& thread) { add_state(thread, thread.frame, LineLog::READY); }

private:
    // Past either, only the threads of `Call::kept` have lines for the rest of the launch.
    static constexpr size_t MOST_IN_LAUNCH = 64 << 20, MOST_IN_SLICE = LineLog::MAX_BYTES * 3 / 4;
    static constexpr uint32_t ALL_THREADS = 0xffff, MOST_ARGUMENT_BYTES = 1 << 14;

    static const Frame* users(const Frame* each)
    {
        while (each && each->place == NOWHERE) each = each->caller;
        return each;
    }

    static LineLog::RowKind kind_of(State state)
    {
        switch (state) {
        case State::DONE: return LineLog::ENDED;
        case State::AT_BARRIER: return LineLog::AT_BARRIER;
        case State::AT_GROUP:
        case State::AT_EXCHANGE: return LineLog::AT_MEETING;
        case State::SPINNING: return LineLog::SPINNING;
        default: return LineLog::READY;
        }
    }

    void add_state(const Thread& thread, const Frame* innermost, LineLog::RowKind kind)
    {
        const Frame* own = users(innermost);
        log_.thread = number_of(&thread);
        log_.add(own ? kind : LineLog::ENDED, own ? own->place : 0, thread_log.rows);
    }

    // A parameter that is a reference leads there.
    void add_arguments()
    {
        const uint32_t size = block->call.closure_size < MOST_ARGUMENT_BYTES ? block->call.closure_size : MOST_ARGUMENT_BYTES;
        log_.thread = 0;
        log_.add(LineLog::ARGUMENTS, size, uintptr_t(block->closure));
        log_.thread = ALL_THREADS;
        for (char* at = block->closure; at < block->closure + size; at += 8) log_.add(LineLog::WORD, uintptr_t(at), *reinterpret_cast<uint64_t*>(at));
        log_.thread = 0;
    }

    LineLog log_;
    size_t logged_;
    bool is_spent_;
} thread_lines;

void note_turn(const Thread& thread) { thread_lines.turn_to(thread); }
void note_suspension(const Thread& thread) { thread_lines.suspended(thread, frame, ending == Ending::CRASHED); }
void note_release(const Thread& thread) { thread_lines.released(thread); }

}  // namespace
