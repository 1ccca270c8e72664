"""A kernel as blocks of steps, with its helpers inlined. Each front end lowers its code to this."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

MAX_STEPS = 300_000
"""Past this, helpers are no longer inlined, and each is judged on its own."""

Path = tuple[Hashable, ...]
"""Calls in the user's code, outermost first."""


class Role(Enum):
    MOVE = auto()
    """Passes values on, so that repeating it changes nothing more: a cast, `or`, `max`."""
    ARITHMETIC = auto()
    COMPARE = auto()
    BRANCH = auto()
    CLOCK = auto()
    READ = auto()
    ATOMIC = auto()
    COPY = auto()
    """From one of the device's memories to another."""
    WRITE = auto()
    SIGNAL = auto()
    SYNCHRONISE = auto()
    INVALIDATE = auto()
    PRINT = auto()
    UNKNOWN = auto()


class Variable(NamedTuple):
    """Some bytes of an object."""

    owner: Hashable
    start: int = 0
    end: int = sys.maxsize

    def overlaps(self, other: Variable) -> bool:
        return self.start < other.end and other.start < self.end


DEVICE = "device"
"""The owner of the device's memory, in which each buffer counts as one byte."""


class Step(Struct, eq=False):
    role: Role
    block: Block
    number: int
    path: Path
    inputs: Sequence[Step]
    uses: Sequence[Variable] = ()
    defines: Variable | None = None
    replaces: bool = False
    """Whether nothing of the variable's old value is left."""
    name: Hashable = None
    """That of the value that it assigns, or of the address that it reads."""
    address: Sequence[Step] = ()
    """The inputs that decide which of the device's bytes it touches."""
    operator: Hashable = None
    """What it makes of its operands. conditions.py knows `if`, `=`, `not`, `truth`, `and`, `or`
    and the relations, spelt as in Python."""
    operands: Sequence[Value] = ()


class Block(Struct, eq=False):
    context: Path
    steps: list[Step] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)
    predecessors: list[Block] = field(default_factory=list)
    branch: Step | None = None


class Value(Struct, frozen=True):
    """What is known of an expression without running it."""

    step: Step | None = None
    name: Hashable = None
    """Equal for two expressions that are spelt alike."""
    buffer: int | None = None
    """Which buffer of the device a tensor or a pointer is in."""
    meaning: Any = None
    """Belongs to the front end."""


def steps_of(values: Iterable[Value]) -> list[Step]:
    return [value.step for value in values if value.step]


def name_of(values: Iterable[Value]) -> Hashable:
    """Zeros do not count, so that `p[0]` is `*p`."""
    names = tuple(value.name for value in values if value.name != 0)
    return names[0] if len(names) == 1 else hash(names)


class Graph:
    def __init__(self) -> None:
        self.context: Path = ()
        self.place: Hashable = None
        """Where the next step stands in its function."""
        self.entry = self.block = Block(())
        self.steps: list[Step] = []
        self.definitions = defaultdict[Hashable, dict[Block, list[Step]]](dict)
        self._buffers: dict[Hashable, int] = {}

    def new_block(self) -> Block:
        return Block(self.context)

    def jump(self, *targets: Block, on: Value | None = None, kind: str = "if") -> None:
        """Ends the current block. An `if` takes the first target when its value is true."""
        if on:
            self.block.branch = self.add(Role.BRANCH, [on], operator=kind, operands=[on])
        for target in dict.fromkeys(targets):
            self.block.successors.append(target)
            target.predecessors.append(self.block)
        self.block = self.new_block()

    def add(self, role: Role, inputs: Iterable[Value], **facts: Any) -> Step:
        path = (*self.context, self.place)
        step = Step(role, self.block, len(self.steps), path, steps_of(inputs), **facts)
        self.steps.append(step)
        self.block.steps.append(step)
        if step.defines:
            self.definitions[step.defines.owner].setdefault(self.block, []).append(step)
        return step

    def compute(self, role: Role, operation: Hashable, inputs: Sequence[Value]) -> Value:
        buffer = next((each.buffer for each in inputs if each.buffer is not None), None)
        step = self.add(role, inputs, operator=operation, operands=inputs)
        return Value(step, hash((operation, name_of(inputs))), buffer)

    def load(self, variable: Variable, known: Value, *through: Value) -> Value:
        return replace(known, step=self.add(Role.MOVE, through, uses=(variable,)))

    def assign(self, variable: Variable, value: Value, *through: Value, whole: bool = True) -> None:
        step = self.add(
            Role.MOVE, (value, *through), defines=variable, replaces=whole, name=value.name
        )
        step.operator, step.operands = "=" if whole else None, [value]

    def buffer(self, name: Hashable) -> int:
        return self._buffers.setdefault(name, len(self._buffers))

    def read(self, address: Sequence[Value], role: Role = Role.READ) -> Value:
        """A scalar read of the device's memory. `address` begins with a tensor or a pointer."""
        step = self.add(role, address, uses=[_memory(address[0])], name=name_of(address))
        step.address = step.inputs
        return Value(step, ("read", step.number))

    def write(self, address: Sequence[Value], values: Sequence[Value], role: Role) -> None:
        sources = values[:1] if role is Role.COPY else [v for v in values if v.buffer is not None]
        self.add(
            role,
            (*address, *values),
            uses=list(map(_memory, sources)),
            defines=_memory(address[0]),
            name=name_of(sources),
            address=steps_of((*address, *sources)),
        )

    def reaching(
        self, step: Step, within: Container[Block] | None = None, header: Block | None = None
    ) -> Iterator[tuple[Step, bool]]:
        """The steps that may have set what `step` uses, each with whether it lies past `header`."""
        for variable in step.uses:
            by_block = self.definitions.get(variable.owner, {})
            if within is not None and not any(block in within for block in by_block):
                continue
            if within is None and sum(map(len, islice(by_block.values(), 2))) < 2:
                # Most variables are assigned once, and a long function need not be walked.
                only = [other for steps in by_block.values() for other in steps]
                yield from ((o, False) for o in only if o.defines and o.defines.overlaps(variable))
                continue
            pending, seen = [(step.block, False, step.number)], set()
            while pending:
                block, is_past, limit = pending.pop()
                for other in reversed(by_block.get(block, ())):
                    if other.number < limit and other.defines and other.defines.overlaps(variable):
                        yield other, is_past
                        _, start, end = other.defines
                        if other.replaces and start <= variable.start and variable.end <= end:
                            break
                else:
                    is_past |= block is header
                    for earlier in block.predecessors:
                        if (within is None or earlier in within) and (earlier, is_past) not in seen:
                            seen.add((earlier, is_past))
                            pending.append((earlier, is_past, sys.maxsize))


def _memory(place: Value) -> Variable:
    if place.buffer is None:
        return Variable(DEVICE)
    return Variable(DEVICE, place.buffer, place.buffer + 1)
