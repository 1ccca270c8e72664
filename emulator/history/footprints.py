"""Which ranges of each memory a segment touches, and the contents of the pages that it wrote."""

from __future__ import annotations

from array import array
from collections import defaultdict

from emulator.history.chunks import MAX_SIZES, ChunkWriter, Kind
from emulator.history.schema import PAGE
from emulator.machine.dcache import LINE
from emulator.machine.instruction import Instruction
from emulator.machine.layout import merge_ranges
from emulator.machine.memory import Memory

SPARSE = 1 << 16
"""A strided access wider than this is listed by the pages that it touches."""
BLOB = MAX_SIZES[Kind.PAGES]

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


def _merged(memory: Memory, ranges: set[tuple[int, int]], grid: int = 1) -> list[list[int]]:
    merged: list[list[int]] = []
    for start, end in sorted(ranges):
        start, end = start // grid * grid, -(-end // grid) * grid
        if merged and start <= merged[-1][1]:
            if end > merged[-1][1]:
                merged[-1][1] = end
        else:
            merged.append([start, end])
    clipped = (memory.clip(start, end) for start, end in merged)
    return [[start, end] for start, end in clipped if start < end]


def rows_of(ranges: Ranges, segment: int) -> dict[int, bytes]:
    return {
        memory.id: array(
            "q", [n for row in _merged(memory, own) for n in (segment, *row)]
        ).tobytes()
        for memory, own in ranges.items()
    }


def write_pages(writer: ChunkWriter, ranges: Ranges, segment: int) -> dict[int, bytes]:
    """Store the pages that hold these ranges, packed into chunks small enough to read singly."""
    rows = defaultdict[int, list[int]](list)
    pieces: list[memoryview] = []
    size = 0
    for memory, own in ranges.items():
        for first, end in _merged(memory, own, PAGE):
            for start in range(first, end, BLOB):
                piece = memory.raw[start : min(start + BLOB, end)]
                if size + len(piece) > BLOB:
                    writer.add(Kind.PAGES, _joined(pieces))
                    pieces, size = [], 0
                rows[memory.id] += segment, start, start + len(piece), writer.offset, size
                pieces.append(piece)
                size += len(piece)
    if pieces:
        writer.add(Kind.PAGES, _joined(pieces))
    return {memory: array("q", numbers).tobytes() for memory, numbers in rows.items()}


def _joined(pieces: list[memoryview]) -> bytes | memoryview:
    return pieces[0] if len(pieces) == 1 else b"".join(pieces)
