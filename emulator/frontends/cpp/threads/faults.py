"""Words what the child notices as it runs threads."""

from __future__ import annotations

import signal
from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import NoReturn

import numpy as np

from emulator.frontends.cpp.addresses import BadAddress
from emulator.frontends.cpp.failures import CAUSES, NULL_PAGES, Crash
from emulator.frontends.cpp.scalar_faults import ScalarFaults
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.threads.messages import Ending, Event, Notice, Slice
from emulator.frontends.overflows import Overflows
from emulator.isa.simt import STALE_SPIN, WARP, Stall, Threads, name_threads
from emulator.library.kernel import Kernel
from emulator.machine.findings import FindingSite, at_step
from emulator.machine.instruction import Instruction
from emulator.machine.launch import LaunchEnded
from emulator.machine.sites import Site

USUAL_LIMIT = 1024
"""Threads in a block, for a function that has no `__launch_bounds__`."""


class _ThreadScalars(ScalarFaults):
    now: tuple[Instruction, Notice]

    def __init__(self, kernel: Kernel, sites: Sites, site_at: Callable[[bytes], Site]) -> None:
        super().__init__(kernel, sites)
        self._site_at, self.overflows = site_at, Overflows(kernel, self.at)

    def site_at(self, places: bytes) -> Site:
        return self._site_at(places)

    def at(self, site: Site, label: str) -> FindingSite:
        part, notice = self.now
        label = f"{label}{label and ', '}in thread {notice.thread} of block {part.task.block}"
        return at_step(part, label, site.id, notice.row or None, notice.thread)


class Faults:
    def __init__(self, kernel: Kernel, sites: Sites, site_at: Callable[[bytes], Site]) -> None:
        self._sites = sites
        self._kernel, self._findings, self._site_at = kernel, kernel.machine.findings, site_at
        self._bad_pointers: list[tuple[Site, int, BadAddress]] = []
        self._first_divergence: object = None

    @cached_property
    def _scalars(self) -> _ThreadScalars:
        return _ThreadScalars(self._kernel, self._sites, self._site_at)

    def _at(
        self, part: Instruction, notice: Notice, label: str, thread: int | None = None
    ) -> FindingSite:
        site, thread = self._site_at(notice.places), notice.thread if thread is None else thread
        return at_step(part, label, site.id, notice.row or None, thread)

    def _who(self, thread: int) -> str:
        return f"thread {thread} of block {self._kernel.block_index}"

    def note_bad_pointer(self, site: Site, thread: int, error: BadAddress) -> None:
        self._bad_pointers.append((site, thread, error))

    def report_before(self, part: Instruction, found: Slice) -> None:
        """What the checks must know, so that they do not report its consequences."""
        assert isinstance(part.op, Threads)
        for notice in found.notices:
            if notice.event == Event.STALE_SPIN:
                site = self._at(part, notice, f"{self._who(notice.thread)} spins here")
                self._findings.report(
                    "deadlock",
                    "this loop may never end: it polls GM with a plain load, which can stay stale",
                    [site],
                    cause=(STALE_SPIN, site.file, site.line),
                    help="poll through a `volatile` pointer, with `asc_ldcg`, or with an atomic",
                )

    def report_after(self, part: Instruction, found: Slice) -> None:
        assert isinstance(part.op, Threads)
        if part.op.is_first and prod(part.op.block) > (found.limit or USUAL_LIMIT):
            self._too_many(part, prod(part.op.block), found.limit)
        for site, thread, error in self._bad_pointers:
            where = at_step(part, f"{self._who(thread)} uses it here", site.id, None, thread)
            self._findings.report(error.code, str(error), [where], help=error.help)
        self._bad_pointers.clear()
        for number, notice in enumerate(found.notices):
            if notice.event == Event.DIVERGED:
                self._diverged(part, found.notices[number + 1 :])
            elif notice.event == Event.INACTIVE_LANE:
                self._inactive_lane(part, notice)
            elif notice.event == Event.SCALAR:
                self._scalars.now = part, notice
                self._scalars.word(notice.detail, notice.extra, notice.places[:4])
            elif notice.event == Event.BAD_ARGUMENT:
                where = self._at(part, notice, f"in {self._who(notice.thread)}")
                self._findings.report("bad-argument", notice.text, [where])
        if found.ending == Ending.CRASHED:
            self._crashed(part, found.notices[-1])

    def _too_many(self, part: Instruction, threads: int, limit: int) -> None:
        why = "its `__launch_bounds__` allows" if limit else "without `__launch_bounds__` it takes"
        self._findings.report(
            "bad-argument",
            f"this function is given {threads} threads, but {why} at most {limit or USUAL_LIMIT}",
            [at_step(part, "", part.site.id, None)],
            help=f"declare it `__launch_bounds__({threads})`, or use fewer threads",
        )

    def _diverged(self, part: Instruction, following: list[Notice]) -> None:
        waiting, notes = [], []
        for notice in following:
            if notice.event == Event.AT_BARRIER:
                waiting.append(notice)
            elif notice.event == Event.RETURNED:
                verb = "has" if len(notice.members) == 1 else "have"
                notes.append(f"{name_threads(notice.members)} {verb} returned")
            else:
                break
        sites = [
            self._at(part, each, f"{name_threads(each.members)} wait{_s(each)} here")
            for each in waiting
        ]
        # Threads that left one barrier out are out of step at every later one.
        lines = [(site.file, site.line) for site in sites]
        known = (line for line in lines if self._findings.knows("divergent-barrier", line))
        cause = self._first_divergence = self._first_divergence or next(known, lines[0])
        self._findings.report(
            "divergent-barrier",
            f"the threads of block {self._kernel.block_index} "
            + ("wait at different barriers" if len(sites) > 1 else "do not all reach this barrier"),
            sites,
            cause=cause,
            notes=[*notes, "a device would hang; here the waiting threads go on"],
            help="every thread must reach the same barrier equally often: "
            "move it out of the branch or the loop, and return only after the last one",
        )

    def _inactive_lane(self, part: Instruction, notice: Notice) -> None:
        site = self._site_at(notice.places)
        if self._findings.recurs("uninit-read", cause := ("lane", site.file, site.line)):
            return
        source, active = divmod(notice.detail, 1 << 32)
        lanes = np.flatnonzero(active >> np.arange(WARP) & 1)
        self._findings.report(
            "uninit-read",
            f"this shuffle reads lane {source}, which is not active, so its result is undefined",
            [self._at(part, notice, f"{self._who(notice.thread)} shuffles here")],
            cause=cause,
            notes=[f"in warp {notice.thread // WARP}, only {name_threads(lanes, 'lane')} got here"],
            help="have the whole warp shuffle, outside the branch, and ignore the unwanted values",
        )

    def _crashed(self, part: Instruction, notice: Notice) -> NoReturn:
        code, cause, number, help = _cause_of(notice)
        who, site = self._who(notice.thread), self._site_at(notice.places)
        where = self._at(part, notice, f"{who} stops here")
        self._findings.report(code, f"{who} crashed: {cause}", [where], help=help)
        stack = [site, *(Site(each.file, each.line, each.function) for each in site.stack)]
        raise Crash(
            f"the kernel crashed on core {part.task.core}, in {who}: {cause}", stack, number
        )

    def stalls(self, found: Slice) -> list[Stall]:
        return [
            Stall(self._site_at(each.places).id, each.members, each.event == Event.SPINNING)
            for each in found.notices
            if each.event in (Event.SPINNING, Event.LOOPING)
        ]

    def stop_endless(self, part: Instruction, found: Slice, limit: int) -> NoReturn:
        assert isinstance(part.op, Threads)
        moving = (each for each in found.notices if each.event in (Event.RUNNING, Event.SPINNING))
        if notice := next(moving, None):
            site = self._at(part, notice, f"{self._who(notice.thread)} is here")
        else:
            thread, stream = int(part.op.thread_of[-1]), part.op.streams[part.op.stream_of[-1]]
            site = at_step(part, f"{self._who(thread)} is here", stream.site, found.rows, thread)
        self._findings.report(
            "tick-limit",
            f"these threads were still running after {limit:,} accesses and rounds of loops",
            [site],
            help="check that the loop's condition can change, or raise --max-ticks",
        )
        raise LaunchEnded


def _s(notice: Notice) -> str:
    return "s" * (len(notice.members) == 1)


def _cause_of(notice: Notice) -> tuple[str, str, int, str]:
    """A finding's code, the cause, the signal that stands for it, and some help."""
    match notice.event:
        case Event.WILD_POINTER if notice.text:
            help = "an atomic works only on GM or UB"
            return "out-of-bounds", "an atomic on one of its own variables", signal.SIGSEGV, help
        case Event.WILD_POINTER if 0 <= notice.detail < NULL_PAGES:
            cause = f"a null pointer was dereferenced (address {notice.detail:#x})"
            return "out-of-bounds", cause, signal.SIGSEGV, ""
        case Event.WILD_POINTER:
            help = "threads reach GM and UB, but neither the host's memory nor a kernel's variables"
            return "out-of-bounds", "it used a pointer into neither GM nor UB", signal.SIGSEGV, help
        case Event.STACK_OVERFLOW:
            help = "look for endless recursion, and keep large arrays in UB or GM"
            return "thread-crash", "its stack overflowed", signal.SIGSEGV, help
        case Event.ASSERTION:
            return "thread-crash", f"assertion failed: {notice.text}", signal.SIGABRT, ""
        case Event.TRAP:
            return "thread-crash", "it called `__trap`", signal.SIGABRT, ""
    return "thread-crash", CAUSES.get(notice.detail, "an invalid memory access"), notice.detail, ""
