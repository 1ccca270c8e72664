"""The whole device, and the events that observers can follow."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import count
from typing import TypeVar

import numpy as np

from emulator.machine.core import Core
from emulator.machine.dtypes import Array
from emulator.machine.events import Event, Report
from emulator.machine.findings import Findings
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.launch import Launch
from emulator.machine.memory import MAX_ALLOCATION, Buffer, Memory, MemoryInfo
from emulator.machine.products import DEFAULT_PRODUCT, product_named
from emulator.machine.profiles import DAV_3510, Pipe, Profile, Space
from emulator.machine.registers import CARELESS_STATES, Registers
from emulator.machine.settings import Settings
from emulator.machine.sites import Site
from emulator.machine.streams import Streams

Hook = Callable[[Instruction], None]

FIRST_ALLOCATION = 1 << 12
"""Allocations count up from this memory id. Recordings store ids, so none may ever change."""
FIRST_SPACES = 12
"""The local memories of so many spaces have the ids below `FIRST_ALLOCATION`."""
LATER_SPACES = 1 << 48
"""Those of any further space have ids from here."""


class Observer:
    """Follows a run without changing it. For instructions, see `Machine.on_execute`."""

    def allocated(self, memory: Memory) -> None: ...

    def host_wrote(self, memory: Memory, start: int, end: int, origin: Origin | None) -> None: ...

    def host_left_undefined(self, memory: Memory, start: int, undefined: Array) -> None:
        """Of the bytes that the host has just written, the flagged ones hold nothing."""

    def freed(self, memory: Memory) -> None: ...

    def launch_began(self, launch: Launch) -> None: ...

    def task_began(self, core: Core) -> None: ...

    def task_ended(self, core: Core) -> None: ...

    def paused(self) -> None:
        """Called often, between ticks: a chance to do slow work or to hold the run."""

    def launch_ended(self, completed: bool) -> None: ...

    def host_ended(self) -> None:
        """The program, or a test, is over."""


Watcher = TypeVar("Watcher", bound=Observer)

Origin = tuple[int, int]
"""The id of the memory that a host write's bytes were copied from, and their address there."""


@cache
def local_memory_info(profile: Profile, core: int, space: Space) -> MemoryInfo:
    # Ids differ between the two chip sizes, since a program may switch products.
    owner = 2 * core + (profile is DAV_3510)
    key = owner * FIRST_SPACES + space if space < FIRST_SPACES else LATER_SPACES * space + owner
    return MemoryInfo(key, space, profile.sizes[space], space.name, core)


class Machine:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.product = product_named(settings.arch) if settings.arch else DEFAULT_PRODUCT
        self.profile = self.product.profile
        self.tick = 0
        self.launches = 0
        self.launch: Launch | None = None
        self.cores: dict[int, Core] = {}
        self.memories: dict[int, Memory] = {}
        self.findings = Findings(lambda: self.tick, self._announce, settings.ignore)
        self.own_fault: Exception | None = None
        """An internal error that ended a launch. The program may have caught it."""
        self.log: list[Event] | None = None
        """Set while the run is debugged or recorded."""
        self.log_size = 0
        """Whoever gives an instruction a large log adds its bytes, so that segments stay small."""
        self.observers: list[Observer] = []
        self.on_issue: list[list[Hook]] = [[] for _ in Kind]
        self.on_execute: list[list[Hook]] = [[] for _ in Kind]
        """By kind of operation; called just before the instruction takes effect."""
        self._awaited: dict[Instruction, Hook] = {}
        self.after_tick: list[Callable[[], None]] = []
        """Called once, when the instruction now executing has taken effect."""
        self.before_launch: list[Callable[[Launch, Callable[[], None]], None]] = []
        """Each gets the launch and a function that runs it, to call in a forked process."""
        self.after_fork: list[Callable[[], None]] = []
        """Such a process calls these first, so that it shares nothing with its parent."""
        self.watch_overlap: Callable[[Site, int], None] = lambda site, rule: None
        """Tells the checks of a call whose instructions may break its page's `Overlap`."""
        self.watch_registers: Callable[[], None] = lambda: None
        """Tells the checks that a register function is about to be issued."""
        self.watch_mutexes: Callable[[], None] = lambda: None
        """Tells them that the program is about to lock by hand."""
        self.watch_threads: Callable[[], None] = lambda: None
        """Tells them that this launch is about to run its first SIMT threads."""
        self.streams = Streams()
        self.written: Callable[[Memory], Array | None] = lambda memory: None
        """The checks say whether each byte is defined; None if all are."""
        self.task_ids = count()
        self.next_allocation = FIRST_ALLOCATION

    def _announce(self, finding: int) -> None:
        if self.log is not None:
            self.log.append(Report(finding))

    def when_executed(self, instruction: Instruction, hook: Hook) -> None:
        """A hook for one queued instruction of `Kind.DATA`."""
        if self._call_awaited not in self.on_execute[Kind.DATA]:
            self.on_execute[Kind.DATA].append(self._call_awaited)
        self._awaited[instruction] = hook

    def _call_awaited(self, instruction: Instruction) -> None:
        if hook := self._awaited.pop(instruction, None):
            hook(instruction)

    def observer(self, kind: type[Watcher]) -> Watcher:
        return next(observer for observer in self.observers if isinstance(observer, kind))

    def select(self, name: str) -> None:
        """Follow the program's choice of product, as far as the user has left it open."""
        product, before = product_named(name), self.product
        if self.settings.arch and product_named(self.settings.arch).name != product.arch:
            return
        self.product, self.profile = product, product.profile
        if (product.arch, product.cores) != (before.arch, before.cores):
            self.reset_cores()

    def reset_cores(self) -> None:
        """As at power-on."""
        self.cores.clear()
        for memory in [m for m in self.memories.values() if m.space is not Space.GM]:
            self.free(memory)

    def core(self, index: int) -> Core:
        if index not in self.cores:
            self.cores[index] = Core(self, index, self.power_on_registers(index))
        return self.cores[index]

    def power_on_registers(self, core: int) -> Registers:
        registers = self.product.registers
        is_cube, is_3510 = core >= self.product.vector_cores, self.profile is DAV_3510
        if self.settings.dirty_state and (is_3510 or not is_cube):
            # Only state that the init call of this core clears: a correct kernel stays silent.
            for name, values in CARELESS_STATES.items():
                if ("loops" not in name or is_3510) and (not is_cube or "atomic" in name):
                    registers = registers.changed(values)
        return registers

    def keeps_order(self, instruction: Instruction) -> bool:
        """Whether an instruction finishes after the earlier ones of its pipe, with no barrier."""
        pipe = instruction.op.pipe
        if pipe is not Pipe.V:
            return pipe in (Pipe.S, Pipe.M)
        auto_sync = self.launch is not None and self.launch.auto_sync and not instruction.site.raw
        return auto_sync or "ordered_vector" in self.profile.features

    def local_memory(self, core: int, space: Space) -> Memory:
        info = local_memory_info(self.profile, core, space)
        return self.memories.get(info.id) or self._add(info)

    def allocate(self, size: int, name: str, base: int | None = None) -> Buffer:
        """A new allocation in GM, undefined until it is written."""
        if not 0 <= size <= MAX_ALLOCATION:
            raise MemoryError(f"cannot allocate {size:,} bytes; the limit is {MAX_ALLOCATION:,}")
        key = self.next_allocation
        self.next_allocation += 1
        if base is None:
            base = (key - FIRST_ALLOCATION + 1) * 2 * MAX_ALLOCATION
        return Buffer(self._add(MemoryInfo(key, Space.GM, size, name, None, base)), 0, size, name)

    def _add(self, info: MemoryInfo) -> Memory:
        memory = self.memories[info.id] = Memory(info, self.settings.garbage)
        for observer in self.observers:
            observer.allocated(memory)
        return memory

    def upload(
        self, memory: Memory, address: int, data: Array, origin: Origin | None = None
    ) -> None:
        """The host writes an array's elements, in C order, between launches."""
        end = address + data.nbytes
        np.copyto(memory.data[address:end].view(data.dtype).reshape(data.shape), data)
        for observer in self.observers:
            observer.host_wrote(memory, address, end, origin)

    def end_host(self) -> None:
        for observer in self.observers:
            observer.host_ended()

    def free(self, memory: Memory) -> None:
        del self.memories[memory.id]
        for observer in self.observers:
            observer.freed(memory)
        memory.release()
