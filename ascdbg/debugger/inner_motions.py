"""Moving inside an instruction that has inner steps.

Such an instruction executes long after its call. Steps follow the source all the same: from the
call they go forward in time to the execution, and from its end back to the line after the call.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from msgspec.structs import replace

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.search import Search
from ascdbg.debugger.stops import Stop, cursor_at, stop_inside
from emulator.history import moments
from emulator.history.inner_threads import OPENING, InnerThreads, State
from emulator.history.inside import Inside
from emulator.machine.events import Event
from emulator.machine.instruction import Instruction
from emulator.machine.lines import Row


def may_have_steps(event: Event, tick: int) -> bool:
    """Whether an event issues such an instruction. Threads get their sites only when they run."""
    is_issue = type(event) is Instruction and event.issued == tick
    return is_issue and bool(event.op.sites or not event.op.reruns)  # type: ignore[union-attr]


def executions(debugger: Debugger, issued: int, start: int) -> Iterator[Inside]:
    """An instruction's slices, from a position on. A live program runs as far as is needed."""
    timeline, recording = debugger.timeline, debugger.recording
    span, core = timeline.launch_at(start), timeline.instruction_at(issued).task.core
    while start < span.end or (span.completed is None and debugger.grow()):
        end = min(recording.segment_at(start + 1).end, span.end)
        events = timeline.events(start, end, wanted=lambda entry: core in entry.summary.activity)
        for index, event, tick in events:
            if type(event) is Instruction and event.issued == issued != tick:
                if event.op.sites:
                    yield timeline.inside(index)
                if not event.op.unfinished:
                    return
        start = end
        debugger.poll()


def slices_beyond(debugger: Debugger, inside: Inside, *, backwards: bool) -> Iterator[Inside]:
    """The other slices of its instruction, in the direction of travel."""
    timeline, issued = debugger.timeline, inside.instruction.issued
    if backwards:
        since = timeline.position_after(issued)
        for index, event, _ in timeline.events(since, inside.index, backwards=True):
            if type(event) is Instruction and event.issued == issued and event.op.sites:
                yield timeline.inside(index)
    elif inside.instruction.op.unfinished:
        yield from executions(debugger, issued, inside.index + 1)


def followed(debugger: Debugger, inside: Inside) -> int | None:
    """The thread that steps follow in an execution."""
    thread = debugger.stepped_thread
    return None if inside.threads is None else thread if thread < inside.threads.count else 0


def walk(debugger: Debugger, inside: Inside, moment: int | None, *, backwards: bool) -> Stop | None:
    """The stop at a moment, unless a breakpoint of the followed thread comes first. With none, only
    a breakpoint's."""
    thread, is_ahead = followed(debugger, inside), debugger.stop.is_ahead_of_program
    search = Search(debugger, backwards=backwards, goal=lambda *event: None, thread=thread)
    stop = search.within(inside, moment) or (moment and stop_inside("step", inside, moment))
    if not stop:
        return None
    return replace(
        stop, is_ahead_of_program=is_ahead, thread=thread if stop.reason == "step" else None
    )


def back_to_call(
    debugger: Debugger, inside: Inside, *, backwards: bool, by_steps: bool = True
) -> int:
    """The cursor from which a search goes on, once it has left an instruction."""
    issued = inside.instruction.issued
    if not backwards:
        debugger.stepped_through[issued] = (
            debugger.stop.order if by_steps and inside.threads else None
        )
    return cursor_at(debugger.timeline.position_after(issued))


def still_queued(instruction: Instruction) -> str:
    return (
        f"back at the caller, `{instruction.op.title}` is only queued: "
        f"its stores land at tick {instruction.executed}"
    )


class InnerStep:
    """Looks for one thread's next line. Depths count from the frame that issued the instruction."""

    def __init__(
        self, debugger: Debugger, *, backwards: bool, floor: int | None, past_line: int
    ) -> None:
        self._debugger, self._backwards = debugger, backwards
        self.floor = floor
        """If set, lines in deeper frames are passed over."""
        self.past_line = past_line
        """And so are that line and earlier ones, until their frame is left."""

    def from_here(self, inside: Inside, *, stops_on_return: bool) -> Stop | None:
        """None if the thread has no such line left. So far, the floor counts from this frame."""
        debugger, backwards, moment = self._debugger, self._backwards, self._debugger.stop.moment
        if moments.has_returned(moment) and not backwards:
            return None
        viewpoint = debugger.viewpoint
        state, callers = viewpoint.thread_state(), len(viewpoint.trace().frames)
        if self.floor is not None:
            self.floor += len(viewpoint.stack()) - callers
        returns = stops_on_return and self.floor == 0
        is_outside = state in (State.NOT_BEGUN, State.ENDED)
        is_past = state is (State.NOT_BEGUN if backwards else State.ENDED)
        if is_outside and not is_past and self.floor:
            self.floor, self.past_line = None, 0  # Its nearest line is in its outermost frame.
        slices = chain([inside], slices_beyond(debugger, inside, backwards=backwards))
        for each in () if is_past else slices:
            start = moment if each is inside else None
            found = self._line_in(each, start)
            if found is None and each.threads:
                found = self._end_in(each, each.threads, start, stops=returns or not callers)
            elif found is None and returns and not each.instruction.op.unfinished:
                found = moments.returned(each.count)
            if stop := walk(debugger, each, found, backwards=backwards):
                return stop
        if self.floor is not None and self.floor > 0:
            self.floor, self.past_line = 0, 0
        return None

    def _end_in(
        self, inside: Inside, threads: InnerThreads, moment: int | None, *, stops: bool
    ) -> int | None:
        """Where the thread crashes; if it `stops` there, also where it ends or has yet to begin."""
        if self._backwards:
            return OPENING if stops and threads.op.is_first else None
        states = (State.CRASHED, State.ENDED) if stops else (State.CRASHED,)
        ends = threads.changes_of(followed(self._debugger, inside) or 0, *states)
        return next((end for end in ends if end > (moment or 0)), None)

    def into(self, instruction: Instruction) -> tuple[Inside, int] | None:
        """From its issue."""
        debugger, issued = self._debugger, instruction.issued
        if self.floor is not None and not _shares_frames(instruction):
            return None
        slices: Iterable[Inside] = executions(
            debugger, issued, debugger.timeline.position_after(issued)
        )
        if self._backwards:
            last = deque(slices, maxlen=1)
            slices = chain(last, *(slices_beyond(debugger, one, backwards=True) for one in last))
        return self.first_of(slices)

    def first_of(self, slices: Iterable[Inside]) -> tuple[Inside, int] | None:
        return next(((one, at) for one in slices if (at := self._line_in(one, None))), None)

    def _line_in(self, inside: Inside, moment: int | None) -> int | None:
        """Without a moment, it comes from outside."""
        thread, is_leaving = followed(self._debugger, inside) or 0, (self.floor or 0) <= 0
        is_leaving &= self.floor is not None
        found = [*filter(None, [self._logged_line_in(inside, thread, moment)])]
        if (threads := inside.threads) and not is_leaving:
            steps = threads.stand_ins(self._debugger.recording.sites, thread)
            places = moments.before_step(steps)
            if moment is not None:
                places = places[places < moment if self._backwards else places > moment]
            found += places.tolist()
        return (max if self._backwards else min)(found) if found else None

    def _logged_line_in(self, inside: Inside, thread: int, moment: int | None) -> int | None:
        lines = inside.lines.of_thread(thread)
        depths = lines.depths - (lines.resumed if _shares_frames(inside.instruction) else 0)
        order = np.arange(len(lines.marks))
        if moment is not None:
            places = moments.at_row(lines.marks, lines.steps)
            order = order[places < moment if self._backwards else places > moment]
        # Frames that a slice resumes were not left in between.
        order = order[order >= lines.first_mark][:: -1 if self._backwards else 1]
        is_stop = lines.kinds[order] == Row.LINE
        if self.floor is not None and len(order):
            floors = np.minimum(np.minimum.accumulate(depths[order]), self.floor)
            is_stop &= depths[order] <= floors
            if self.past_line:
                sites, own = self._debugger.recording.sites, inside.instruction.lines
                later = [s for s in (own.sites if own else ()) if sites[s].line > self.past_line]
                is_later = np.isin(inside.lines.rows["subject"][lines.marks[order]], later)
                is_stop &= is_later | (floors < self.floor)
            self.past_line *= bool(floors[-1] == self.floor)
            self.floor = int(floors[-1])
        return next(iter(inside.at_rows(lines.marks[order[is_stop][:1]])), None)


def _shares_frames(instruction: Instruction) -> bool:
    """Whether its lines begin in the frames that issued it. Those of threads never do."""
    return instruction.lines is not None and instruction.lines.shares_frames
