"""What the machine runs: an operation, applied to operands, at a place in the source."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any, ClassVar, TypeAlias

import numpy as np
from msgspec import Struct

from emulator.machine.dcache import LineKey
from emulator.machine.dtypes import Array
from emulator.machine.layout import Layout
from emulator.machine.lines import Lines
from emulator.machine.memory import Memory, Operand
from emulator.machine.profiles import Pipe
from emulator.machine.registers import Registers
from emulator.machine.sites import LIVE_SITES, Site

AnyCore: TypeAlias = Any
"""A `Core` queues instructions, so its module imports this one. Overrides name the real type."""

AnySteps: TypeAlias = Any
"""Likewise for `Steps`."""

MAX_ORIGINS = 64


class Kind(IntEnum):
    """The families of operations that observers subscribe to."""

    DATA = 0
    SCALAR = 1
    CACHE = 2
    REGISTERS = 3
    SET_FLAG = 4
    WAIT_FLAG = 5
    LOCK = 6
    UNLOCK = 7
    BARRIER = 8
    CROSS_SET = 9
    CROSS_WAIT = 10
    THREADS = 11


class Access:
    """The exact bytes of one operand that an operation reads or writes."""

    __slots__ = (
        "atomic", "grid", "high", "layout", "low", "operand", "site", "steps", "threads", "writes"
    )  # fmt: skip

    def __init__(
        self,
        operand: int,
        layout: Layout,
        *,
        writes: bool = False,
        grid: int = 1,
        atomic: str = "",
        site: int | None = None,
        steps: Array | int | None = None,
        threads: Array | int | None = None,
    ) -> None:
        self.operand = operand
        self.layout = layout
        self.writes = writes
        self.grid = grid
        """The operand's address must be a multiple of this."""
        self.atomic = atomic
        """Names an indivisible read and write. Two with the same name do not race."""
        self.low, self.high = layout.low, layout.high
        self.site = site
        """In an operation with inner steps, the id of the site that makes the access."""
        self.steps, self.threads = steps, threads
        """And which of them touch each element. Both broadcast to the layout's shape."""

    def for_each_element(self, given: Array | int) -> Array:
        """Flat, in logical order."""
        if np.size(given) == self.layout.count:
            return np.reshape(given, -1)
        return np.broadcast_to(given, self.layout.shape).reshape(-1)

    def maker(self, offset: int | None = None) -> tuple[int | None, int | None]:
        """The step and the thread that first touch the byte at an offset, or else any byte."""
        if not self.layout.count or (self.steps is None and self.threads is None):
            return None, None
        steps = self.for_each_element(0 if self.steps is None else self.steps)
        elements = np.arange(len(steps))
        if offset is not None:
            within = offset - self.layout.offsets()
            holders = elements[(within >= 0) & (within < self.layout.dtype.size)]
            elements = holders if len(holders) else elements
        first = elements[steps[elements].argmin()]
        thread = None if self.threads is None else int(self.for_each_element(self.threads)[first])
        return int(steps[first]) or None, thread

    def load(self, operands: tuple[Operand, ...]) -> Array:
        buffer, address = operands[self.operand]
        return self.layout.read(buffer.memory, address)

    def store(self, operands: tuple[Operand, ...], values: Array) -> None:
        buffer, address = operands[self.operand]
        self.layout.write(buffer.memory, address, values)


Lineage = list[tuple[Access, Array]]
"""For some written elements: each read access, with one row per written element that lists
the elements of that access it was computed from. -1 fills out a short row."""

OPERATIONS: dict[str, type[Operation]] = {}


class Operation:
    """An instruction without its addresses.

    Subclasses are dataclasses of plain data, since a recording stores their fields, and set
    `pipe` and call `declare` in `__post_init__`. They are immutable: callers cache and share them.
    """

    kind: Kind = Kind.DATA
    pipe: Pipe = Pipe.S
    accesses: tuple[Access, ...] = ()
    reads: tuple[Access, ...] = ()
    writes: tuple[Access, ...] = ()
    spoils: tuple[Access, ...] = ()
    """The writes that leave their bytes undefined."""
    results: tuple[Access, ...] = ()
    """The other writes."""
    uses: tuple[str, ...] = ()
    """The registers and CTRL fields that decided this operation's result."""
    portable: bool = True
    """False if hosts may differ in the last bit; a recording then stores the result."""
    counter: int = 0
    """For a synchronising operation, the core's counter that it advances or awaits."""
    depends_on_data: bool = False
    """Whether `resolve` must look at memory to know which bytes are touched."""
    keeps_resolution: bool = False
    """Its fields, which are all that a recording keeps, say which bytes it touched."""
    tags: tuple[str, ...] = ()
    """Breakpoint names that match this operation, besides the API that issued it."""
    implied: bool = False
    """Added on behalf of another instruction of the same call, as an automatic flag is."""
    sites: tuple[int, ...] = ()
    """If it has inner `steps`, the ids of all their sites."""
    unfinished: bool = False
    """It is a slice of an instruction that stays in its queue, to execute again."""
    reruns: bool = True
    """False if its fields follow from the bytes that it read, so that it fits no others."""
    code: ClassVar[str]

    def __init_subclass__(cls, code: str = "") -> None:
        """`code` names the class in recordings, so it never changes."""
        if code:
            cls.code = code
            OPERATIONS[code] = cls

    def __repr__(self) -> str:
        """Written once, since generating one for each class slows the start."""
        names = getattr(self, "__dataclass_fields__", ())
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"

    def declare(self, *accesses: Access) -> None:
        self.accesses = accesses
        self.reads = tuple(access for access in accesses if access.atomic or not access.writes)
        self.writes = self.results = tuple(access for access in accesses if access.writes)

    @property
    def title(self) -> str:
        """A few words for queue listings, such as `add 128 × float32`."""
        return self.code

    def admit(self, core: AnyCore, instruction: Instruction) -> None:
        """What happens when the instruction is issued, if `counter` is set."""

    def ready(self, core: AnyCore, instruction: Instruction) -> bool:
        return not instruction.ticket or core.completed[self.counter] >= instruction.ticket

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        """An equal operation whose accesses reflect what memory holds now, such as a gather's
        offsets. It must also work on an operation that was already resolved."""
        return self

    def resolve_for(self, instruction: Instruction) -> Operation:
        """Override this instead if its value or its registers have a say too."""
        return self.resolve(instruction.operands)

    def settle(self, instruction: Instruction) -> Instruction:
        """What executes now: the instruction, resolved, or a slice of it."""
        instruction.op = self.resolve_for(instruction)
        return instruction

    def execute(self, core: AnyCore, instruction: Instruction) -> None:
        operands = instruction.operands
        results = self.compute(*[access.load(operands) for access in self.reads])
        if isinstance(results, tuple):
            for access, values in zip(self.writes, [r.copy() for r in results], strict=True):
                access.store(operands, values)
        else:
            self.writes[0].store(operands, results)

    def compute(self, *inputs: Array) -> Array | tuple[Array, ...]:
        """One array per write from one per read. Inputs may be views: never change them."""
        raise NotImplementedError(f"{type(self).__name__} has no effect on memory")

    def steps(
        self, instruction: Instruction, written: Callable[[Memory], Array | None]
    ) -> AnySteps:
        """For a debugger, with memory as it was before the execution. It changes nothing."""
        raise NotImplementedError(f"{type(self).__name__} has no inner steps")

    def lineage(self, write: Access, elements: Array) -> Lineage:
        """Where elements of a write come from. Unless overridden: the same element of each
        read of equal length, and all of every other read."""
        lineage = []
        for read in self.reads:
            count = read.layout.count
            if count == write.layout.count:
                lineage.append((read, elements[:, None]))
            else:
                lineage.append((read, np.broadcast_to(np.arange(count), (len(elements), count))))
        return lineage

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        """Carry marks on read elements (flat, 0 for none) to a write's: each gets the largest
        in its lineage. Override this only where listing the lineage would be too slow."""
        spread = np.zeros(write.layout.count, np.int32)
        widest = max((read.layout.count for read in self.reads), default=1)
        step = len(spread) if widest == len(spread) else (1 << 24) // max(widest, 1)
        for first in range(0, len(spread), max(step, 1)):
            part = spread[first : first + max(step, 1)]
            for read, rows in self.lineage(write, np.arange(first, first + len(part))):
                if read in marks and rows.size:
                    np.maximum(part, np.append(marks[read], 0)[rows].max(axis=1), out=part)
        return spread


class Task(Struct, frozen=True, eq=False, gc=False, array_like=True):
    """One block's stay on one core."""

    id: int
    core: int
    block: int
    sub_block: int = 0
    is_cube: bool = False


Payload = bytes | int | float | None


class Instruction(Struct, eq=False, gc=False):
    op: Operation
    operands: tuple[Operand, ...]
    task: Task
    site: Site
    iteration: int
    """How often the block had reached the site before."""
    issued: int
    """The tick of its issue, which also identifies the instruction."""
    registers: Registers
    value: Payload = None
    """What a scalar store or atomic brings along."""
    origins: tuple[int, ...] = ()
    """The scalar reads, by tick of issue, that its scalar operands were computed from.
    Past `MAX_ORIGINS`, the latest are kept, and a 0 stands for the others."""
    executed: int = 0
    ordinal: int = 0
    """Which advance of its counter a set or an unlock is."""
    ticket: int = 0
    """The count that a wait or a lock needs."""
    result: bytes | None = None
    """What a scalar read saw, or what an operation that is not portable wrote."""
    written_back: tuple[LineKey, ...] = ()
    missed: bool = False
    """Whether it fetched a line into the DCache."""
    clock: Any = None
    """Belongs to the checks: what was known to have finished when this executed."""
    lines: Lines | None = None
    """For one with inner steps, when the run is debugged."""
    used_read: int = 0
    """For the checks: the latest scalar read whose value its core had used when this was issued."""

    def site_of(self, access: Access | None) -> Site:
        """Where an access is made. Only the process that runs the program knows."""
        return self.site if access is None or access.site is None else LIVE_SITES[access.site]

    def keep_result(self) -> None:
        """Remember what was just written, so that a replay need not compute it."""
        self.result = b"".join(access.load(self.operands).tobytes() for access in self.op.writes)

    def placed(self, access: Access) -> tuple[Operand, int, int]:
        """An access's operand, and the first and the end address of its bytes."""
        operand = self.operands[access.operand]
        return operand, operand[1] + access.low, operand[1] + access.high
