"""The state of a debugging session: the run, the position in it, and what the user has set."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ascdbg.debugger.bindings import bindings_of, bound
from ascdbg.debugger.declared.inner_variables import InnerStack
from ascdbg.debugger.declared.program import program_of
from ascdbg.debugger.errors import CommandError, Interrupted
from ascdbg.debugger.stops import Stop, after, cursor_at, stop_inside
from ascdbg.inputs import Inputs
from emulator.history import moments
from emulator.history.inner_threads import OPENING, InnerThreads, State, is_launch_of_threads
from emulator.history.inside import Inside
from emulator.history.recording import LaunchSpan, Recording, untrusted
from emulator.history.schema import Bookmark, Display, Frame, Trace
from emulator.history.timeline import Timeline
from emulator.machine.declarations import DeclaredFunction
from emulator.machine.events import Line, Value
from emulator.machine.findings import INCOMPLETE
from emulator.machine.instruction import Instruction
from emulator.machine.registers import Registers
from emulator.machine.sites import Site

if TYPE_CHECKING:
    from ascdbg.debugger.breakpoints import Breakpoint
    from emulator.running.live import LiveRun

MAX_MESSAGES = 10_000


@dataclass(frozen=True)
class StackFrame:
    function: str
    site: Site
    variables: Mapping[str, Value]
    declared: DeclaredFunction | None = None
    """What the program says of a C++ function."""


class Debugger:
    """One thread uses it. Any thread may call `interrupt` and read `progress`."""

    stop: Stop
    timeline: Timeline

    def __init__(
        self, recording: Recording, live: LiveRun | None = None, program: Path | None = None
    ) -> None:
        self.recording, self.live, self.program = recording, live, program
        self.is_started = False
        self.core = 0
        """The focused core."""
        self.frame = 0
        """The selected frame; 0 is the innermost."""
        self.thread: int | None = None
        """The focused SIMT thread, if not the one that is running: see `Viewpoint.thread`."""
        self.stepped_thread = 0
        """The one that steps followed last, and follow in the next function that they enter."""
        self.previous_position: int | None = None
        """Where the last move came from, for marking what has changed."""
        self.stepped_through: dict[int, tuple[int, int] | None] = {}
        """By tick of issue, instructions whose inner steps are behind the user, though their
        execution is still ahead. Nothing stops in them again, but where steps left one by way of a
        single thread, `continue` still looks beyond that `Stop.order`."""
        self.breakpoints: dict[int, Breakpoint] = {}
        self.breakpoints_made = 0
        self.displays: dict[int, Display] = {}
        self.displays_made = 0
        self._messages = deque[str](maxlen=MAX_MESSAGES)
        self._message_count = 0
        self.on_message: Callable[[str], None] = self._keep_message
        """Gets each line that a `dprintf` prints. By default it is kept for `take_messages`."""
        self.on_passing: Callable[[int], None] = lambda position: None
        """Told now and then how far a motion has come, and before each line of a `dprintf`."""
        self.catches = True
        self.catches_warnings = False
        self.bookmarks: dict[str, Bookmark] = {}
        self.commands: list[str] = []
        """What the user has typed, for `save`."""
        self.played: int | None = None
        self.trunk: tuple[Timeline, Stop] | None = None
        """While on a branch: the original run, and where it was left."""
        self.trunk_bookmarks: dict[str, Bookmark] = {}
        self.has_unsaved_run = live is not None
        self.inputs = Inputs()
        self.may_replace: Callable[[Path], bool] = lambda path: True
        """Asked before a command replaces a file."""
        self.progress = 0
        """The tick that a long command has reached."""
        self._interrupt = threading.Event()

    def _keep_message(self, text: str) -> None:
        self._messages.append(text)
        self._message_count += 1

    def take_messages(self) -> list[str]:
        """The newest lines that `dprintf` has printed since the last call."""
        lines, lost = list(self._messages), self._message_count - len(self._messages)
        self._messages.clear()
        self._message_count = 0
        return [f"… {lost:,} earlier lines of dprintf are left out", *lines] if lost else lines

    def interrupt(self) -> None:
        self._interrupt.set()

    def forget_interrupt(self) -> None:
        self._interrupt.clear()

    def poll(self) -> None:
        if self._interrupt.is_set():
            self._interrupt.clear()
            raise Interrupted

    @property
    def can_grow(self) -> bool:
        return self.live is not None and self.live.is_running and self.trunk is None

    @property
    def is_partial(self) -> bool:
        """Whether this is a recording that was cut short."""
        return self.live is None and self.recording.is_partial

    def grow(self) -> bool:
        """Let a live program run on a little. False once there is no more."""
        known = self.recording.events
        while self.live and self.can_grow and self.recording.events == known:
            self.live.advance(self.poll)
            self.progress = self.recording.ticks
        return self.recording.events > known

    def start(self) -> None:
        """Go to the first line of the first kernel. Raises CommandError if there is none."""
        if not self.recording.events and not self.grow():
            raise CommandError(self._why_nothing_ran())
        self.timeline = Timeline(self.recording)
        self.arrive(self.first_stop)
        self.is_started = True

    def _why_nothing_ran(self) -> str:
        end = self.recording.end
        for finding in self.recording.findings.values():
            if finding.code in INCOMPLETE:
                places = (f"{Path(site.file).name}:{site.line}: " for site in finding.sites)
                return f"{next(places, '')}{finding.code}: {finding.message}"
        if end is None:
            return "the recording is partial, and ends before its first launch"
        status = f" (it exited with status {end.status})" if end.status else ""
        return end.message or f"the program launched no kernel{status}"

    @cached_property
    def first_stop(self) -> Stop:
        span = self.recording.launches[0]
        for index, event, tick in self.timeline.events(0, span.end):
            if isinstance(event, Line):
                return Stop("start", after(index), event.core, "start")
            if isinstance(event, Instruction) and is_launch_of_threads(event, tick):
                return stop_inside("start", self.timeline.inside(index), OPENING, "start")
        return Stop("start", cursor_at(1), self.timeline.cores_of(span)[0], "start")

    def arrive(self, stop: Stop, *, goes_on: bool = False) -> Stop:
        """`goes_on` says that the stop follows in the source, even if it is earlier in time."""
        self.timeline.seek(stop.position)
        if self.stepped_through and not goes_on and stop.order < self.stop.order:
            self.stepped_through.clear()
        if stop.moment and stop.subject:
            self.stepped_through.pop(stop.subject.issued, None)
        self.previous_position = self.position if self.is_started else None
        self.stop, self.frame, self.thread = stop, 0, stop.thread
        cores = self.timeline.active_cores()
        self.core = stop.core if stop.core in cores else cores[0]
        return stop

    def focus(self, core: int, frame: int = 0, thread: int | None = None) -> None:
        """Without `thread`, the focus stays on the thread that has it."""
        if core not in self.timeline.cores_of(self.launch):
            raise CommandError(f"this launch does not use core {core}: see `info cores`")
        if thread is not None:
            threads = self._viewpoint(core).threads
            if threads is None or not 0 <= thread < threads.count:
                raise CommandError(f"core {core} has no thread {thread} here: see `info threads`")
            self.thread = thread
        self.core, self.frame = core, frame

    @contextmanager
    def looking_at(
        self, core: int, frame: int = 0, thread: int | None = None
    ) -> Iterator[Viewpoint]:
        """Focuses a core, a frame and a thread for a while."""
        usual = self.core, self.frame, self.thread
        self.focus(core, frame, thread)
        try:
            yield self.viewpoint
        finally:
            self.core, self.frame, self.thread = usual

    def settle(self) -> Timeline:
        """The timeline at the current position. Searches leave it elsewhere."""
        self.timeline.seek(self.position)
        return self.timeline

    @property
    def position(self) -> int:
        return self.stop.position

    @property
    def tick(self) -> int:
        return self.timeline.tick_at(self.position)

    @property
    def launch(self) -> LaunchSpan:
        return self.timeline.launch_at(self.position)

    @property
    def viewpoint(self) -> Viewpoint:
        """What expressions see now."""
        return self._viewpoint(self.core)

    def _viewpoint(self, core: int) -> Viewpoint:
        subject = self.stop.subject
        own = subject if subject and subject.task.core == core else None
        return Viewpoint(self.timeline, self.position, core, own, self.frame, self.thread)

    def bookmark(self, note: str = "") -> Bookmark:
        """This stop, as data."""
        at = self.viewpoint
        issued = at.subject.issued if at.subject else None
        return Bookmark(self.stop.cursor, self.core, note, issued, self.stop.moment, at.thread)

    def source(self, file: str) -> str:
        return self.recording.sources.get(file, "")

    def close(self) -> None:
        if self.trunk:
            self.recording.close()
            self.recording = self.trunk[0].recording
        if self.live:
            self.live.close()
        else:
            self.recording.close()


@dataclass(frozen=True)
class Viewpoint:
    """A core at a position, perhaps as one of its instructions saw it."""

    timeline: Timeline
    position: int
    core: int
    subject: Instruction | None = None
    frame: int = 0
    focus: int | None = None
    """A SIMT thread; by default the one that is running."""

    @cached_property
    def launch(self) -> LaunchSpan:
        return self.timeline.launch_at(self.position)

    @property
    def moment(self) -> int:
        """0 unless this core is inside an instruction."""
        return moments.moment_of(self.position) if self.subject else 0

    @property
    def inside(self) -> Inside | None:
        return self.timeline.inside(int(self.position)) if self.moment else None

    @property
    def threads(self) -> InnerThreads | None:
        return inside.threads if (inside := self.inside) else None

    @cached_property
    def thread(self) -> int | None:
        """None outside a SIMT function."""
        if (threads := self.threads) is None:
            return None
        return threads.runner(self.moment) if self.focus is None else self.focus

    def thread_state(self) -> State | None:
        threads = self.threads
        return State(int(threads.states(self.moment)[0][self.thread])) if threads else None

    def step_site(self) -> Site | None:
        """Of the inner step that it is just before or just after, unless it is another thread's."""
        inside, step = self.inside, moments.step_of(self.moment)
        if inside is None or not step or self.thread != inside.thread_at(self.moment):
            return None
        return self.timeline.recording.sites[inside.site_of(step)]

    def trace(self) -> Trace:
        timeline, subject = self.timeline, self.subject
        with untrusted():
            position = timeline.position_after(subject.issued) if subject else self.position
            return timeline.trace(self.core, position)

    def stack(self) -> list[StackFrame]:
        """Innermost first. Empty if the core has not begun its block."""
        subject = self.subject
        with untrusted():
            frames = [self._frame(frame) for frame in reversed(self.trace().frames)]
            inside = self.inside
            if frames or not self.threads:  # In a launch of threads, nothing calls them.
                frames = _standing_at(frames, subject.site if subject else None)
            if inside and inside.threads:
                return self._of_thread(inside, inside.threads, is_kernel=not frames) + frames
            if inside:
                frames = _standing_at(self._with_inner(inside, frames), self.step_site())
        return frames

    def _of_thread(
        self, inside: Inside, threads: InnerThreads, is_kernel: bool
    ) -> list[StackFrame]:
        assert self.thread is not None
        sites, step_site = self.timeline.recording.sites, self.step_site()
        if frames := self._with_inner(inside, []):
            lines = inside.lines.of_thread(self.thread)
            if not lines.resumed and self.moment < inside.at_rows(lines.marks[:1])[0]:
                return [replace(frames[-1], site=sites[lines.function_at_start()])]
            return _standing_at(frames, step_site)
        site = step_site or sites.get(int(threads.states(self.moment)[1][self.thread]))
        return self._without_lines(inside, site, self.arguments() if is_kernel else {})

    def _without_lines(
        self, inside: Inside, site: Site | None, arguments: Mapping[str, Value]
    ) -> list[StackFrame]:
        """A thread's frames, from the site at which it stands, if it stands anywhere."""
        entry, program = inside.lines.entry(), program_of(self.launch.declarations)
        start = inside.instruction.site if entry is None else self.timeline.recording.sites[entry]
        path = [site or start]
        for caller in path[0].stack:
            if path[-1].function != start.function:
                path.append(Site(caller.file, caller.line, caller.function))
        # Knowing its locals, a frame lets no caller's variable pass for one of them.
        return [
            StackFrame(
                each.function,
                each,
                arguments if each.function == start.function else {},
                next(iter(program.functions_at(each.file, each.line)), None),
            )
            for each in path
        ]

    def _with_inner(self, inside: Inside, outer: list[StackFrame]) -> list[StackFrame]:
        stack = InnerStack(self.timeline, inside, self.moment, self.thread)
        sites = self.timeline.recording.sites
        lines, frames = inside.instruction.lines, outer[::-1]
        shares_frames = lines is not None and lines.shares_frames
        for depth, frame in enumerate(stack.frames):
            function, site = sites[frame.function].function, sites[frame.line]
            is_shared = shares_frames and frame.is_resumed and depth < len(outer)
            earlier = frames[depth].variables if is_shared else {}
            made = StackFrame(
                function, site, stack.variables(frame, earlier), stack.declared(frame)
            )
            if is_shared:
                frames[depth] = made
            else:
                frames.append(made)
        return frames[::-1]

    def _frame(self, frame: Frame) -> StackFrame:
        sites, declarations = self.timeline.recording.sites, self.launch.declarations
        entry, variables, declared = sites[frame.function], dict(frame.variables), None
        if declarations and entry.declaration in declarations.functions:
            declared = declarations.functions[entry.declaration]
            bindings = bindings_of(self.timeline, self.launch)
            for local in declared.locals if bindings else ():
                if local.is_parameter and local.name in variables:
                    variables[local.name] = bound(variables[local.name], bindings)
        return StackFrame(entry.function, sites[frame.line], variables, declared)

    def arguments(self) -> dict[str, Value]:
        """Of the launch. A GM_ADDR has the type that the kernel binds it as."""
        with untrusted():
            bindings = bindings_of(self.timeline, self.launch)
        return {name: bound(one, bindings) for name, one in self.launch.launch.arguments.items()}

    def site(self) -> Site:
        stack = self.stack()
        if not stack:
            return self.launch.launch.site
        return stack[min(self.frame, len(stack) - 1)].site

    def variables(self) -> dict[str, Value]:
        """Every name in scope: the frame's own, then its callers', the launch's arguments and the
        module's constants."""
        names = self.launch.launch.constants | self.arguments()
        for frame in reversed(self.stack()[self.frame :]):
            names.update(frame.variables)
        return names

    def registers(self) -> Registers:
        if self.subject:
            return self.subject.registers
        self.timeline.seek(self.position)
        return self.timeline.core(self.core).registers


def _standing_at(frames: list[StackFrame], site: Site | None) -> list[StackFrame]:
    if site is None:
        return frames
    if frames and site.function in ("", frames[0].function):
        return [replace(frames[0], site=site), *frames[1:]]
    return [StackFrame(site.function, site, {}), *frames]
