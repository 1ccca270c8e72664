"""One call of a SIMT function: it is queued on V, and the child runs it a slice at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from math import prod
from random import Random
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from emulator.frontends.cpp.addresses import Addresses, BadAddress, is_device
from emulator.frontends.cpp.calls import Forwarded
from emulator.frontends.cpp.child import HOST, NOWHERE, Child, Kind, Message
from emulator.frontends.cpp.compiler.symbols import MARKS, PURPOSE_SHIFT
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.threads import messages
from emulator.frontends.cpp.threads.copies import Copies, Streams
from emulator.frontends.cpp.threads.faults import Faults
from emulator.frontends.cpp.threads.messages import Ending, Manner, Slice
from emulator.frontends.dataflow.purposes import Purpose
from emulator.isa.simt import ACTIONS, MAX_THREADS, Dim3, Stream, ThreadCall, Threads, always_kept
from emulator.library import system
from emulator.library.allocators import StaticArrays
from emulator.library.handles import Handles, declare_array
from emulator.library.kernel import Kernel
from emulator.library.refusals import Refusal, Unsupported
from emulator.machine.instruction import Instruction
from emulator.machine.lines import Lines
from emulator.machine.memory import Buffer, Operand
from emulator.machine.profiles import DAV_3510, Pipe, Space
from emulator.machine.settings import Settings
from emulator.machine.sites import MOST_CALLERS, Site

WORK_PER_TICK = 4
"""Times --max-ticks: how many accesses and rounds of loops one call's threads may make."""
WORK_PER_POLL = 1 << 14
"""What a slice counts in which threads only waited."""
DATA_CACHE = 32 << 10
"""The threads' cache of GM needs this much of UB."""

_ORIGIN_BYTES = 8
_ASLEEP = 1
"""A ticket that no counter reaches."""
_CONSTANT_CALLS = frozenset(
    "IsCube GetBlockIdx GetBlockNum GetSubBlockIdx GetSubBlockNum GetTaskRatio GetTaskRation "
    "get_block_idx get_block_num asc_get_block_idx asc_get_block_num".split()
)
"""Of the scalar unit's calls, those that a thread may make too."""
_APIS = {"fresh load": "load", "fresh store": "store", "publish": "store", "exchange": "warp"}
_APIS |= {"barrier": "asc_syncthreads", "group barrier": "sync"}
_APIS |= {"block fence": "asc_threadfence_block", "device fence": "asc_threadfence"}
_USES: dict[int, Any] = {Purpose.POLL: "waits", Purpose.STALE_POLL: "waits", Purpose.PRINT: "data"}


class Core(NamedTuple):
    """What the threads need of the core that calls them."""

    kernel: Kernel
    child: Child
    sites: Sites
    addresses: Addresses
    forwarded: Callable[[Message, str], Forwarded]
    carry_out: Callable[[Message], bytes | None]
    lines: Callable[[Message], Lines]


def queue_threads(core: Core, message: Message) -> None:
    kernel, sizes = core.kernel, messages.SIZES.unpack_from(message.body)
    block, grid = sizes[:3], sizes[3:]
    if message.place == NOWHERE:
        defined = kernel.launch.site
        kernel.at(core.sites.launch_of_threads(defined.file, defined.line, defined.function))
    else:
        kernel.at(core.sites.call(message.place, "asc_vf_call", True, "", message.callers))
    kernel.origins = ()
    if kernel.profile is not DAV_3510:
        kernel.stop(
            "not-on-arch", f"{kernel.profile.name} has no SIMT threads", help="use --arch dav-3510"
        )
    if not 0 < prod(block) <= MAX_THREADS:
        kernel.report("bad-argument", f"a block has 1 to {MAX_THREADS} threads, not {prod(block)}")
        return
    call = ThreadCall(block)
    call.run_slice = _Function(core, message, call, grid).run_slice
    closure = b"" if prod(grid) else message.body[messages.SIZES.size :]
    kernel.run(call, *_pointed_at(core.addresses, closure))


def _pointed_at(addresses: Addresses, closure: bytes) -> Iterator[Operand]:
    for word in memoryview(closure[: len(closure) // 8 * 8]).cast("Q"):
        if is_device(word):
            with contextlib.suppress(BadAddress):
                yield addresses.operand(word)


@lru_cache(maxsize=1)
def _kept_threads(settings: Settings) -> bytes:
    return np.packbits(always_kept(settings), bitorder="little").tobytes()


class _Function:
    def __init__(self, core: Core, message: Message, call: ThreadCall, grid: Dim3) -> None:
        kernel = self._kernel = core.kernel
        self._core, self._call, self._copies = core, call, Copies.of(kernel.machine)
        self._entry, self._closure = message.address, message.body[messages.SIZES.size :]
        self._is_pure, self._call_site = bool(prod(grid)), kernel.call.site
        self._grid = grid if self._is_pure else (kernel.launch.blocks * kernel.launch.vectors, 1, 1)
        rest, x = divmod(kernel.block_index, self._grid[0])
        self._index = x, rest % self._grid[1], rest // self._grid[1]
        own_place = b"" if message.place == NOWHERE else message.place.to_bytes(4, "little")
        self._callers = own_place + message.callers
        self._in_ub: dict[int, Buffer] = {}
        self._faults = Faults(kernel, core.sites, self._site)
        self._slices = self._work = self._clock = 0
        self._lines: Lines | None = None

    def run_slice(self, instruction: Instruction) -> Instruction:
        """Returns the instruction that executes now: a copy, unless the threads have ended."""
        kernel, machine = self._kernel, self._kernel.machine
        where = kernel.call, kernel.origins
        try:
            found = self._run(instruction)
        finally:
            kernel.call, kernel.origins = where
        is_last = found.ending in (Ending.FINISHED, Ending.CRASHED)
        part = instruction if is_last else structs.replace(instruction)
        streams, operands = self._streams(found)
        part.op = Threads(
            self._call.block,
            self._grid,
            self._index,
            self._call_site.id,
            streams,
            *found.columns,
            is_first=not self._slices,
            unfinished=not is_last,
            lacks_lines=bool(self._lines and self._lines.has_gaps()),
        )
        part.lines = self._lines
        part.operands = operands
        machine.log_size += sum(map(len, found.columns))
        self._faults.report_before(part, found)
        machine.after_tick.append(partial(self._after, instruction, part, found))
        self._slices += 1
        return part

    def _after(self, instruction: Instruction, part: Instruction, found: Slice) -> None:
        kernel, copies = self._kernel, self._copies
        if part is not instruction:
            instruction.executed = 0
            kernel.core.queues[Pipe.V].appendleft(instruction)
        self._faults.report_after(part, found)
        work = found.rows + found.rounds
        if found.ending == Ending.POLLING and found.changes == copies.changes:
            copies.idle_work += max(work, WORK_PER_POLL)
        else:
            self._work += work
            copies.idle_work *= found.changes == copies.changes and part is not instruction
        copies.changes, self._clock = found.changes, found.clock
        if part is not instruction:
            limit = WORK_PER_TICK * kernel.machine.settings.max_ticks
            if max(self._work, copies.idle_work) > limit:
                self._faults.stop_endless(part, found, limit)
            self._schedule(instruction, found)
        if kernel.machine.log is not None:
            kernel.pause()

    def _schedule(self, instruction: Instruction, found: Slice) -> None:
        """Threads that may be waiting for others sleep until the core's next turn, at least."""
        kernel = self._kernel
        if found.ending == Ending.WAITING:
            self._call.stalls = self._faults.stalls(found)
        else:  # A scalar loop that waits for them is not stuck.
            kernel.loops.values_read.append(kernel.machine.tick.to_bytes(8, "little"))
        if found.ending == Ending.FULL:
            return

        def wake() -> None:
            if found.ending == Ending.POLLING or self._copies.have_changed_since(found.changes):
                instruction.ticket, kernel.turn.on_resume = 0, None

        instruction.ticket, kernel.turn.on_resume = _ASLEEP, wake

    def _run(self, instruction: Instruction) -> Slice:
        copies, child, kernel = self._copies, self._core.child, self._kernel
        stale, begins = copies.take_stale(), not self._slices
        clock = max(self._clock, kernel.machine.tick << 20)
        head = messages.REQUEST.pack(kernel.core.index, copies.is_new, begins, len(stale), clock)
        copies.is_new = False
        request = [head, *stale, *(self._beginning(instruction) if begins else ())]
        handlers: dict[int, Callable[[Message], bytes]] = {
            Kind.THREAD_PAGE: lambda message: copies.fetch(message.number, message.address),
            Kind.THREAD_TARGET: self._target,
            Kind.THREAD_ARRAY: self._array,
            Kind.CALL: self._forward,
            Kind.PRINT: self._print,
            Kind.LINES: self._take_lines,
        }
        batch = child.resume(messages.THREADS, b"".join(request))
        while True:
            for message in batch:
                if message.kind == Kind.THREAD_SLICE:
                    return Slice(message.body)
                answer = handlers.get(message.kind, self._refuse_nesting)(message)
            batch = child.resume(HOST, answer)

    def _beginning(self, instruction: Instruction) -> tuple[bytes, bytes]:
        machine, seed = self._kernel.machine, 0
        if machine.settings.seed is not None:
            seed = Random(f"{machine.settings.seed}/{instruction.issued}").getrandbits(64) | 1
        sizes = *self._call.block, *self._grid, *self._index, len(self._closure)
        control = instruction.registers.ctrl
        kept = _kept_threads(machine.settings)
        return messages.CALL.pack(self._entry, *sizes, seed, control, kept), self._closure

    def _take_lines(self, message: Message) -> bytes:
        self._lines = self._core.lines(message)
        return b""

    def _site(self, places: bytes, api: str = "") -> Site:
        if not places:
            return self._call_site
        callers = (places[4:] + self._callers)[: 4 * MOST_CALLERS]
        place = int.from_bytes(places[:4], "little") & ~MARKS
        return self._core.sites.call(place, api, True, "", callers)

    def _site_of(self, message: Message, api: str) -> Site:
        own = b"" if message.place == NOWHERE else message.place.to_bytes(4, "little")
        return self._site(own + message.callers, api)

    def _streams(self, found: Slice) -> Streams:
        """Most slices have the same as the last one, unless they name a block's own UB."""
        key, last = (found.stream_table, self._call_site), self._copies.last_streams
        if key not in last:
            operands: dict[Buffer, int] = {}
            streams = tuple(self._stream(*each, operands) for each in found.streams())
            last.clear()
            last[key] = streams, tuple((buffer, 0) for buffer in operands)
        return last[key]

    def _stream(
        self, manner: Manner, target: int, places: bytes, operands: dict[Buffer, int]
    ) -> Stream:
        action = ACTIONS[manner.action]
        purpose = int.from_bytes(places[:4], "little") >> PURPOSE_SHIFT
        if action == "load" and purpose == Purpose.POLL:
            action = "fresh load"
        function = messages.ATOMICS[manner.function] if action == "atomic" else ""
        site = self._site(
            places, f"asc_atomic_{function}" if function else _APIS.get(action, action)
        )
        if not target:
            return Stream(site.id, action)
        buffer = self._in_ub.get(target) or self._copies.in_gm[target]
        size: Any = manner.size
        return Stream(
            site.id,
            action,
            operands.setdefault(buffer, len(operands)),
            size,
            manner.pieces,
            manner.grid,
            bool(manner.is_float),
            function,
            bool(manner.flags & messages.OUTSIDE),
            bool(manner.flags & messages.MISALIGNED),
            _USES.get(purpose, "") if action == "fresh load" else "",
            bool(manner.flags & messages.COLLIDES),
            bool(manner.flags & messages.FOLLOWS_DCCI),
        )

    def _target(self, message: Message) -> bytes:
        pointer, addresses, copies = message.address, self._core.addresses, self._copies
        reach = addresses.reach(pointer)
        try:
            buffer, offset = addresses.operand(pointer)
        except BadAddress as error:
            self._faults.note_bad_pointer(self._site_of(message, ""), message.number, error)
            return messages.TARGET.pack(*reach, 0, 0, 0, 0, 0, 0)
        memory, number = buffer.memory, next(copies.targets)
        (copies.in_gm if memory.space is Space.GM else self._in_ub)[number] = buffer
        start, end = memory.clip(buffer.start, buffer.end)
        return messages.TARGET.pack(
            *reach, pointer - offset, start, end, memory.size or 1, copies.number_of(memory), number
        )

    def _array(self, message: Message) -> bytes:
        """An array in UB is one for the whole block, and has exactly its size."""
        kernel, length, name = self._kernel, message.address, message.body.decode(errors="replace")
        kernel.at(self._site_of(message, "array"))
        dynamic_bytes = kernel.part(Handles).dynamic_bytes
        if self._is_pure and not (length or dynamic_bytes):
            buffer = kernel.buffer(Space.UB, 0, 0, name)
        else:
            buffer = declare_array(kernel, message.number, length, name).buffer
        if length or self._is_pure:
            buffer.end = min(buffer.end, buffer.start + (length or dynamic_bytes))
        taken = kernel.part(StaticArrays).arena(Space.UB).next
        if "extern" not in kernel.part(Handles).buffers:
            taken += dynamic_bytes
        if (room := kernel.usable(Space.UB) - DATA_CACHE) < taken <= room + DATA_CACHE:
            kernel.report(
                "out-of-bounds",
                f"`{name}` leaves too little of UB for the threads' data cache",
                notes=(f"static and dynamic UB come to {taken:,} bytes; the limit is {room:,}",),
                help="use smaller arrays, or ask for less dynamic UB",
            )
        return self._core.addresses.pointer_to(buffer, buffer.start).to_bytes(8, "little")

    def _forward(self, message: Message) -> bytes:
        kernel = self._kernel
        kernel.at(self._site_of(message, ""))
        try:
            forwarded = self._core.forwarded(message, kernel.profile.name)
            if forwarded.api.spelling not in _CONSTANT_CALLS:
                raise Unsupported(f"`{forwarded.api.spelling}` in a SIMT function")
        except Refusal as refusal:
            kernel.refuse(refusal)
            raise
        return (self._core.carry_out(message) or b"")[:-_ORIGIN_BYTES]

    def _print(self, message: Message) -> bytes:
        system.printf(self._kernel, "%s", message.body.decode(errors="replace"))
        return b""

    def _refuse_nesting(self, message: Message) -> bytes:
        self._kernel.at(self._site_of(message, ""))
        self._kernel.refuse(Unsupported("this call in a SIMT function"))
        return b""
