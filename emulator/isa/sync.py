"""Flags, mutexes, barriers and cross-core signals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from emulator.machine.core import FIRST_MUTEX_COUNTER, Core
from emulator.machine.instruction import Instruction, Kind, Operation
from emulator.machine.profiles import Pipe

FLAG_IDS = 8
AUTO_FLAG = 31
"""Ids from `FLAG_IDS` up are the emulator's own; this one stands for the compiler's flags."""
MUTEX_IDS = 32
FIRST_SIGNAL_COUNTER = 2 * FIRST_MUTEX_COUNTER


class Flag(NamedTuple):
    source: Pipe
    target: Pipe
    id: int

    @property
    def counter(self) -> int:
        return 1 + (self.source * 8 + self.target) * 32 + self.id

    @classmethod
    def of_counter(cls, counter: int) -> Flag:
        pair, number = divmod(counter - 1, 32)
        return cls(Pipe(pair // 8), Pipe(pair % 8), number)

    def __str__(self) -> str:
        return (
            f"{self.source.name}_{self.target.name} {'auto' if self.id == AUTO_FLAG else self.id}"
        )


class Synchronisation(Operation):
    """An operation that touches no memory."""

    def execute(self, core: Core, instruction: Instruction) -> None:
        """Most do their work by being ready, or not."""


class Wait(Synchronisation):
    """Blocks its pipe until the set that it pairs with, in issue order, has executed."""

    def admit(self, core: Core, instruction: Instruction) -> None:
        instruction.ticket = core.tickets[self.counter] = core.tickets[self.counter] + 1


@dataclass(eq=False, repr=False)
class FlagOperation(Synchronisation):
    source: Pipe
    target: Pipe
    id: int

    def __post_init__(self) -> None:
        self.flag = Flag(self.source, self.target, self.id)
        self.counter = self.flag.counter
        self.pipe = self.source if self.kind is Kind.SET_FLAG else self.target
        self.tags = ("flag", self.code)
        self.implied = self.id == AUTO_FLAG

    @property
    def title(self) -> str:
        return f"{self.code.removesuffix('_flag')} {self.flag}"


class SetFlag(FlagOperation, code="set_flag"):
    kind = Kind.SET_FLAG

    def admit(self, core: Core, instruction: Instruction) -> None:
        # A flag is one bit: setting it again before a wait is issued adds nothing.
        promised = core.promised[self.counter]
        if promised <= core.tickets[self.counter]:
            instruction.ordinal = core.promised[self.counter] = promised + 1

    def execute(self, core: Core, instruction: Instruction) -> None:
        if instruction.ordinal:
            core.completed[self.counter] = instruction.ordinal


class WaitFlag(Wait, FlagOperation, code="wait_flag"):
    kind = Kind.WAIT_FLAG


@dataclass(eq=False, repr=False)
class MutexOperation(Synchronisation):
    on: Pipe
    id: int
    blocking: bool = True

    def __post_init__(self) -> None:
        self.pipe = self.on
        self.counter = FIRST_MUTEX_COUNTER + self.id
        self.tags = (self.code, f"{self.code} {self.id}")

    @property
    def title(self) -> str:
        return f"{self.code} {self.id}{'' if self.blocking else ' (non-blocking)'}"


class Lock(MutexOperation, code="lock"):
    """Granted in issue order: it needs every unlock of its id that was issued before it."""

    kind = Kind.LOCK

    def admit(self, core: Core, instruction: Instruction) -> None:
        if self.blocking:
            instruction.ticket = core.promised[self.counter]

    def execute(self, core: Core, instruction: Instruction) -> None:
        if self.blocking:
            core.holders[self.id] = instruction


class Unlock(MutexOperation, code="unlock"):
    kind = Kind.UNLOCK

    def admit(self, core: Core, instruction: Instruction) -> None:
        instruction.ordinal = core.promised[self.counter] = core.promised[self.counter] + 1

    def execute(self, core: Core, instruction: Instruction) -> None:
        if self.blocking:
            core.holders.pop(self.id, None)
        counter, ordinal = self.counter, instruction.ordinal
        if core.completed[counter] + 1 < ordinal:
            # It takes effect after the earlier unlocks, yet must not stall its own pipe.
            core.early_unlocks.add((counter, ordinal))
            return
        while core.early_unlocks and (counter, ordinal + 1) in core.early_unlocks:
            ordinal += 1
            core.early_unlocks.remove((counter, ordinal))
        core.completed[counter] = ordinal


@dataclass(eq=False, repr=False)
class PipeBarrier(Synchronisation, code="pipe_barrier"):
    on: Pipe
    implied: bool = False
    kind = Kind.BARRIER

    def __post_init__(self) -> None:
        self.pipe = self.on

    @property
    def title(self) -> str:
        return f"barrier {self.on.name}"


@dataclass(eq=False, repr=False)
class BarrierAll(Synchronisation, code="barrier_all"):
    """Holds the scalar unit until every pipe is empty."""

    kind = Kind.BARRIER

    def ready(self, core: Core, instruction: Instruction) -> bool:
        return not any(core.queues[1:])

    @property
    def title(self) -> str:
        return "barrier ALL"


@dataclass(eq=False, repr=False)
class DataBarrier(Synchronisation, code="data_barrier"):
    """Holds the scalar unit until its own earlier accesses have landed."""

    scope: Literal["ALL", "DDR", "UB"]
    kind = Kind.BARRIER

    @property
    def title(self) -> str:
        return f"DSB {self.scope}"


class Parties(NamedTuple):
    """Once every sender has set, each receiver's counter advances."""

    senders: list[int]
    receivers: list[int]
    counter: int


@dataclass(eq=False, repr=False)
class CrossCoreOperation(Synchronisation):
    on: Pipe
    mode: Literal[0, 1, 2, 4]
    id: int

    def __post_init__(self) -> None:
        self.pipe = self.on
        self.tags = ("flag",)
        # Modes 0, 1 and 2 share one pool of ids; mode 4 has its own.
        self.signal = FIRST_SIGNAL_COUNTER + self.id + (32 if self.mode == 4 else 0)

    @property
    def title(self) -> str:
        return f"{self.code.replace('_', ' ')} {self.id} (mode {self.mode})"


class CrossCoreSet(CrossCoreOperation, code="cross_set"):
    kind = Kind.CROSS_SET

    def parties(self, core: Core) -> Parties:
        launch, product, task = core.machine.launch, core.machine.product, core.task
        assert launch is not None and task is not None
        if self.mode == 0:
            if launch.blocks > launch.slots(product):
                return Parties([core.index], [], self.signal)
            everyone = [c for b in range(launch.blocks) for c in launch.cores_of(b, product)]
            alike = [c for c in everyone if (c >= product.vector_cores) == core.is_cube]
            return Parties(alike, alike, self.signal)
        cores = launch.cores_of(task.block, product)
        vectors, cubes = cores[: launch.vectors], cores[launch.vectors :]
        if self.mode == 1:
            return Parties(vectors, vectors, self.signal)
        if self.mode == 2:
            senders, receivers = (cubes, vectors) if core.is_cube else (vectors, cubes)
            return Parties(senders, receivers, self.signal)
        if core.is_cube:
            which = self.id // 16
            return Parties(cubes, vectors[which : which + 1], self.signal - 16 * which)
        return Parties([core.index], cubes, self.signal + 16 * task.sub_block)

    def execute(self, core: Core, instruction: Instruction) -> None:
        key, cores = self.mode * 64 + self.id, core.machine.cores
        core.arrivals[key] += 1
        senders, receivers, counter = self.parties(core)
        if all(cores[sender].arrivals[key] for sender in senders):
            for sender in senders:
                cores[sender].arrivals[key] -= 1
            for receiver in receivers:
                cores[receiver].completed[counter] += 1


class CrossCoreWait(Wait, CrossCoreOperation, code="cross_wait"):
    kind = Kind.CROSS_WAIT

    def __post_init__(self) -> None:
        super().__post_init__()
        self.counter = self.signal
