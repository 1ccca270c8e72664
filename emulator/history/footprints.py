"""Which ranges of each memory a segment touches."""

from __future__ import annotations

from array import array
from collections import defaultdict

from emulator.history.schema import PAGE
from emulator.machine.dcache import LINE
from emulator.machine.instruction import Instruction
from emulator.machine.layout import merge_ranges
from emulator.machine.memory import Memory

SPARSE = 1 << 16
"""A strided access wider than this is listed by the pages that it touches."""

Ranges = dict[Memory, set[tuple[int, int]]]


class Footprints:
    def __init__(self) -> None:
        self.reads: Ranges = defaultdict(set)
        self.writes: Ranges = defaultdict(set)

    def add(self, instruction: Instruction) -> None:
        operands = instruction.operands
        for access in instruction.op.accesses:
            buffer, address = operands[access.operand]
            ranges = (self.writes if access.writes else self.reads)[buffer.memory]
            if access.layout.dense or access.high - access.low < SPARSE:
                ranges.add((address + access.low, address + access.high))
            else:
                starts, ends = (edges + address for edges in access.layout.runs)
                starts, ends = merge_ranges(starts // PAGE * PAGE, -(-ends // PAGE) * PAGE)
                ranges.update(zip(starts.tolist(), ends.tolist(), strict=True))
        if instruction.missed:
            buffer, address = operands[0]
            self.reads[buffer.memory].add((address, address + 1))
        for memory, line in instruction.written_back:
            self.writes[memory].add((line, line + LINE))


def merged(memory: Memory, ranges: set[tuple[int, int]], grid: int = 1) -> list[list[int]]:
    joined: list[list[int]] = []
    for start, end in sorted(ranges):
        start, end = start // grid * grid, -(-end // grid) * grid
        if joined and start <= joined[-1][1]:
            if end > joined[-1][1]:
                joined[-1][1] = end
        else:
            joined.append([start, end])
    clipped = (memory.clip(start, end) for start, end in joined)
    return [[start, end] for start, end in clipped if start < end]


def rows_of(ranges: Ranges, segment: int) -> dict[int, bytes]:
    return {
        memory.id: array("q", [n for row in merged(memory, own) for n in (segment, *row)]).tobytes()
        for memory, own in ranges.items()
    }
