"""One block's kernel on one core: what every library call works on."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from random import Random
from typing import Any, TypeVar

from msgspec.structs import replace

from emulator.isa.scalar import CacheFlush
from emulator.isa.sync import BarrierAll
from emulator.library.auto_sync import AutoSync
from emulator.library.issuer import Context, Fact, Issuer
from emulator.library.refusals import Refusal, Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.core import Core
from emulator.machine.dtypes import UINT8
from emulator.machine.events import Note, Value
from emulator.machine.findings import FindingSite
from emulator.machine.instruction import Instruction, Kind, Operation, Payload, Task
from emulator.machine.launch import Launch, LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory, Operand
from emulator.machine.profiles import Space
from emulator.machine.registers import Registers
from emulator.machine.reserves import either
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.scheduler import Scheduler
from emulator.machine.sites import KERNEL_EXIT, Site

Part = TypeVar("Part")

BARRIER_ALL = BarrierAll()


@lru_cache(maxsize=32)
def _plans_in(context: Context) -> dict[Hashable, Any]:
    """The one cache of lowered calls; forms/calling.py fills it."""
    return {}


class Kernel(ScalarUnit, Issuer):
    def __init__(
        self, machine: Machine, core: Core, task: Task, launch: Launch, random: Random | None
    ) -> None:
        super().__init__(machine, core, task, launch, random)
        self.is_cube = core.is_cube
        self.auto_sync = AutoSync(self) if launch.auto_sync and not core.is_cube else None
        self.at_exit: list[Callable[[], None]] = []
        both = bool(launch.cubes and launch.vectors)
        self._enter(
            Context(
                self.machine.product,
                self.machine.settings,
                core.pipes,
                core.is_cube,
                both,
                launch.mixed,
                launch.freed_ub,
            )
        )
        self.atomic_setter: FindingSite | None = None
        """Where this kernel last set the DMA atomic type."""
        self.last_access: Instruction | None = None
        """The latest scalar load or store that was issued on its own."""
        self.has_cached_ub = False
        """Whether one has reached UB through the DCache."""
        self.issued_by_call: list[Instruction] | None = None
        """During a direct call on tensors, what it has run so far."""
        self._parts: dict[Any, Any] = {}

    def _enter(self, context: Context) -> None:
        self.context, self.plans = context, _plans_in(context)
        self.ignores_user_sync = self.knows("ignores_user_sync")
        """Under `insert_sync`, the author's flags and barriers give way to inserted ones."""

    def remember(self, fact: Fact) -> None:
        if not self.knows(fact):
            self._enter(self.context.knowing(fact))

    def with_kernel(self, step: Callable[..., object], *tensors: Tensor) -> None:
        step(self, *tensors)

    @property
    def registers(self) -> Registers:
        return self.core.registers

    @property
    def api(self) -> str:
        return self.call.site.api

    @property
    def block_index(self) -> int:
        return self.launch.block_index(self.task)

    def part(self, kind: Callable[[Kernel], Part]) -> Part:
        """This kernel's one instance of some library state, made on first use."""
        part: Part | None = self._parts.get(kind)
        if part is None:
            part = self._parts[kind] = kind(self)
        return part

    def memory(self, space: Space) -> Memory:
        cores = self.launch.cores_of(self.task.block, self.machine.product)
        owner = self.core.index if self.owns(space) else cores[0 if self.is_cube else -1]
        return self.machine.local_memory(owner, space)

    def buffer(self, space: Space, start: int, length: int, name: str = "") -> Buffer:
        """Names a range of local memory, after the variable being assigned unless told."""
        site = self.call.site
        name = name or site.target or f"the buffer from {site.place}"
        end = min(start + length, self.limit(space))
        buffer = Buffer(self.memory(space), max(start, 0), end, name)
        if self.machine.log is not None and self.owns(space):
            self.note("buffer", f"{name}@{start}", Tensor(buffer, buffer.start, UINT8).describe())
        return buffer

    def run(self, op: Operation, *operands: Operand, value: Payload = None) -> Instruction | None:
        """Issue an instruction that touches memory, with the flags that the compiler would add.
        In a mixed kernel, work for the other kind of core is skipped, as the library does."""
        if op.pipe not in self.core.pipes:
            self.skip(f"pipe {op.pipe.name}")
            return None
        auto_sync = self.auto_sync
        if auto_sync is None or self.call.site.raw:
            instruction = self.issue(op, operands, value)
        else:
            if auto_sync.is_watching:
                auto_sync.before(op, operands)
            instruction = self.issue(op, operands, value)
            auto_sync.recent.append(instruction)
        if self.issued_by_call is not None and op.kind is Kind.DATA:
            self.issued_by_call.append(instruction)
        return instruction

    def note_atomic_setter(self) -> None:
        self.atomic_setter = self.here("the type is set here")

    def refuse(self, refusal: Refusal) -> None:
        self.report(refusal.code, str(refusal), help=refusal.help)
        self.core.skipped = self.core.skipped or self.call.site
        if isinstance(refusal, Unsupported):
            raise LaunchEnded from None

    def note(self, topic: str, name: str, value: Value) -> None:
        """Tell the debugger about state that only the library knows."""
        if self.machine.log is not None:
            self.machine.log.append(Note(self.core.index, self.call.site.id, topic, name, value))

    def _exit(self, site: Site) -> None:
        self.at(site)
        self.origins = ()
        while self.at_exit:
            self.at_exit.pop()()
        self.issue(BARRIER_ALL)
        if self.core.dcache.lines:
            self.issue(CacheFlush("all", discards=self.machine.settings.no_dcache_flush))


@lru_cache(maxsize=256)
def _exit_of(kernel: Site) -> Site:
    return Site(kernel.file, kernel.line, kernel.function, KERNEL_EXIT)


def run_launch(machine: Machine, launch: Launch, body: Callable[[Kernel], None]) -> None:
    """Run `body` once per core and block. Raises `LaunchEnded` if a finding ends the launch."""
    if machine.settings.auto_sync is False:
        launch = replace(launch, auto_sync=False)
    if machine.settings.freed_ub:
        launch = replace(launch, freed_ub=either(launch.freed_ub, machine.settings.freed_ub))
    run = partial(_run_launch, machine, launch, body)
    for hook in machine.before_launch:
        hook(launch, run)
    run()


def _run_launch(machine: Machine, launch: Launch, body: Callable[[Kernel], None]) -> None:
    exit_site = _exit_of(launch.site)

    def body_and_exit(kernel: Kernel) -> None:
        body(kernel)
        kernel._exit(exit_site)

    first = machine.next_allocation
    try:
        Scheduler(machine, launch, Kernel, body_and_exit).run()
    finally:
        # GM that the library took for itself, as a Matmul does, lasts one launch.
        for key in range(first, machine.next_allocation):
            if memory := machine.memories.get(key):
                machine.free(memory)
