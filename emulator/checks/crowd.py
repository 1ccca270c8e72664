"""Finds an access's rivals by time, in a memory where too many footprints overlap to link them.

Of the accesses that one line of one task made, those that a later access is not known to follow
are always the newest. So a well-synchronised kernel has few to look at, however they overlap.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from emulator.checks.cells import Cell, Role
from emulator.machine.instruction import Instruction, Task
from emulator.machine.layout import Layout, common_bytes
from emulator.machine.memory import NEVER
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Site

ENOUGH = 8
"""Once an access has this many rivals from one line, more would only raise the finding's count."""
MOST_LINES = 64
"""Any further lines in one role count as one for each pipe."""


Line = tuple[Site | None, Pipe, bool]


class Rival(NamedTuple):
    instruction: Instruction
    cell: Cell
    role: Role


class Judge(Protocol):
    """Speaks for the later access."""

    task: Task
    address: int
    layout: Layout
    writes: bool

    def minds(self, role: Role) -> bool:
        """Whether any access in this role could be a rival."""

    def follows_all_up_to(self, earlier: Instruction, role: Role) -> bool:
        """Whether it follows this access, and all older ones of the same line and task."""

    def is_rival(self, other: Rival) -> bool: ...

    def adds_nothing(self, rival: Rival, previous: Rival) -> bool:
        """Whether a report of `previous`, from the same line, says all there is to say."""


class Trail:
    """The accesses of one line of one task, oldest first."""

    __slots__ = ("accesses", "high", "low")

    def __init__(self) -> None:
        self.accesses: dict[Cell, Instruction] = {}
        self.low, self.high = NEVER, -NEVER


class Crowd:
    def __init__(self) -> None:
        self._lines = defaultdict[Role, dict[Line, dict[Task, Trail]]](dict)

    def add(self, instruction: Instruction, cell: Cell, role: Role) -> None:
        op, task = instruction.op, instruction.task
        lines, unit = self._lines[role], (op.pipe, getattr(op, "cached", False))
        is_apart = len(lines) < MOST_LINES or (instruction.site, *unit) in lines
        trails = lines.setdefault((instruction.site if is_apart else None, *unit), {})
        trail = trails.get(task) or trails.setdefault(task, Trail())
        if not trail.accesses.pop(cell, None):
            trail.low = min(trail.low, cell.address + cell.layout.low)
            trail.high = max(trail.high, cell.address + cell.layout.high)
        trail.accesses[cell] = instruction

    def rivals(self, judge: Judge, steps: int) -> list[Rival] | None:
        """None if finding them would take more steps."""
        address, layout = judge.address, judge.layout
        low, high = address + layout.low, address + layout.high
        found: list[Rival] = []
        for role, trails in self._groups(judge):
            start, wanted = len(found), ENOUGH
            for trail in trails:
                if (steps := steps - 1) < 0:
                    return None
                if trail.high <= low or high <= trail.low:
                    continue
                for cell, earlier in reversed(trail.accesses.items()):
                    if not wanted or judge.follows_all_up_to(earlier, role):
                        break
                    if (steps := steps - 1) < 0:
                        return None
                    shares = common_bytes(layout, address, cell.layout, cell.address)
                    if shares and judge.is_rival(rival := Rival(earlier, cell, role)):
                        wanted -= len(found) == start or judge.adds_nothing(rival, found[-1])
                        found.append(rival)
                if not wanted:
                    break
        return found

    def _groups(self, judge: Judge) -> Iterator[tuple[Role, Iterator[Trail]]]:
        """For each line, the judge's own task and then the others: the two need different fixes."""
        for role, lines in self._lines.items():
            for trails in lines.values() if judge.minds(role) else ():
                if own := trails.get(judge.task):
                    yield role, iter((own,))
                if len(trails) > bool(own):
                    yield role, _others(trails, own)


def _others(trails: dict[Task, Trail], own: Trail | None) -> Iterator[Trail]:
    return (trail for trail in reversed(trails.values()) if trail is not own)
