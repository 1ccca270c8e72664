"""One block's kernel on one core: what every library call works on."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from random import Random
from typing import Any, TypeVar

from emulator.isa.scalar import CacheFlush
from emulator.isa.state import WriteRegisters
from emulator.isa.sync import BarrierAll
from emulator.library.auto_sync import AutoSync
from emulator.library.refusals import Refusal, Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.core import Core
from emulator.machine.dtypes import UINT8
from emulator.machine.events import Note, Value
from emulator.machine.findings import FindingSite
from emulator.machine.instruction import Instruction, Operation, Payload, Task
from emulator.machine.launch import Launch, LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory, Operand
from emulator.machine.profiles import Space
from emulator.machine.registers import Number
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.scheduler import Scheduler
from emulator.machine.sites import KERNEL_EXIT, Site

Part = TypeVar("Part")

BARRIER_ALL = BarrierAll()


class Kernel(ScalarUnit):
    def __init__(
        self, machine: Machine, core: Core, task: Task, launch: Launch, random: Random | None
    ) -> None:
        super().__init__(machine, core, task, launch, random)
        self.is_cube = core.is_cube
        self.auto_sync = AutoSync(self) if launch.auto_sync and not core.is_cube else None
        self.at_exit: list[Callable[[], None]] = []
        self.ignores_user_sync = False
        """Under `insert_sync`, the author's flags and barriers give way to inserted ones."""
        self.keeps_dirty_lines = True
        """False models `--cce-no-dcache-flush`."""
        self.atomic_setter: FindingSite | None = None
        """Where this kernel last set the DMA atomic type."""
        self._parts: dict[Any, Any] = {}

    @property
    def block_index(self) -> int:
        """GetBlockIdx: the two vector cores of a mixed block count separately."""
        ratio = 1 if self.is_cube else self.launch.vectors
        return self.task.block * ratio + self.task.sub_block

    def part(self, kind: Callable[[Kernel], Part]) -> Part:
        """This kernel's one instance of some library state, made on first use."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part: Part = self._parts[kind]
        return part

    def owns(self, space: Space) -> bool:
        """Whether this kind of core has the memory."""
        return space in (Space.GM, Space.SPR) or (space is not Space.UB) == self.is_cube

    def memory(self, space: Space) -> Memory:
        """A local memory: this core's, or that of the block's other kind of core."""
        cores = self.launch.cores_of(self.task.block, self.machine.product)
        owner = self.core.index if self.owns(space) else cores[0 if self.is_cube else -1]
        return self.machine.local_memory(owner, space)

    def buffer(self, space: Space, start: int, length: int, name: str = "") -> Buffer:
        """Names a range of local memory, after the variable being assigned unless told."""
        site = self.call.site
        name = name or site.target or f"the buffer from {site.place}"
        end = min(start + length, self.profile.limit(space))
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
            return self.issue(op, operands, value)
        if auto_sync.is_watching:
            auto_sync.before(op, operands)
        instruction = self.issue(op, operands, value)
        auto_sync.recent.append(instruction)
        return instruction

    def skip(self, needed: str) -> None:
        """The current call is for the other kind of core."""
        if not (self.launch.cubes and self.launch.vectors):
            kind = "cube" if self.is_cube else "vector"
            self.report(
                "not-on-arch",
                f"`{self.call.site.api}` needs {needed}, which a {kind} core lacks",
                help="launch the kernel with a kernel type that has both kinds of core",
            )

    def set_registers(self, **values: Number) -> None:
        self.issue(WriteRegisters(values))
        if "atomic_type" in values or "ctrl" in values:
            self.atomic_setter = self.here("the type is set here")

    def require(self, feature: str) -> None:
        """Report a call that this product lacks. It is carried out anyway, so that the one cause
        gives one finding."""
        if feature not in self.profile.features:
            self.lacks(f"`{self.call.site.api}`")

    def lacks(self, what: str) -> None:
        self.report(
            "not-on-arch",
            f"{what} does not exist on {self.profile.name}",
            help="choose the product with --arch; `ascdbg apis` lists what each one has",
        )

    def assume(self, message: str) -> None:
        self.report("assumption", message, notes=("the vendor's documents leave this open",))

    def refuse(self, refusal: Refusal) -> None:
        self.report(refusal.code, str(refusal), help=refusal.help)
        if isinstance(refusal, Unsupported):
            raise LaunchEnded from None

    def note(self, topic: str, name: str, value: Value) -> None:
        """Tell the debugger about state that only the library knows."""
        if self.machine.log is not None:
            self.machine.log.append(Note(self.core.index, self.call.site.id, topic, name, value))

    def _exit(self, site: Site) -> None:
        self.at(site)
        while self.at_exit:
            self.at_exit.pop()()
        self.issue(BARRIER_ALL)
        if self.core.dcache.lines:
            self.issue(CacheFlush("all", discards=not self.keeps_dirty_lines))


@lru_cache(maxsize=256)
def _exit_of(kernel: Site) -> Site:
    return Site(kernel.file, kernel.line, kernel.function, KERNEL_EXIT)


def run_launch(machine: Machine, launch: Launch, body: Callable[[Kernel], None]) -> None:
    """Run `body` once per core and block. Raises `LaunchEnded` if a finding ends the launch."""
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
