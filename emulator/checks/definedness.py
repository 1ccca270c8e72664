"""`uninit-read`: follows never-written bytes until they reach GM or the scalar unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from mmap import mmap
from typing import NamedTuple

import numpy as np

from emulator.isa.vector.compare import CLEAN_BITS
from emulator.machine.core import Core
from emulator.machine.dtypes import Array
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Access, Instruction, Kind, Operation
from emulator.machine.layout import Layout, Strided, common_bytes
from emulator.machine.machine import Machine, Origin
from emulator.machine.memory import Buffer, Memory, untouched_zeros
from emulator.machine.profiles import BLOCK, Pipe, Space
from emulator.machine.scalar_runs import RunObserver, Series, in_order

MIXED = 1 << 30
"""Added to the mark of a result, such as a sum, that took in written and unwritten elements."""
LARGE = 1 << 22
"""The map of a larger memory takes room only where it has been written."""
MOST_WHOLE = 1 << 14
UNDEFINED, DEFINED = b"\0", b"\1"
WIDE = 1 << 12
"""From so many bytes between an access's ends, a search through all of them is the slower way."""
_ALL_DEFINED = {size: int.from_bytes(DEFINED * size, "little") for size in (1, 2, 4, 8)}

Map = bytearray | mmap


class Source(NamedTuple):
    """The read that first picked up some never-written bytes."""

    site: FindingSite
    name: str
    place: str
    spoiler: str = ""
    """Or else the call that used them as working space."""
    is_register: bool = False
    """Or else they are lanes of a register that nothing wrote."""
    store: FindingSite | None = None
    """The store in a register function that they last passed."""


class Maps(dict[Memory, Map | None]):
    """Per memory, 1 for each defined byte; None when all are. Made on first use."""

    def __init__(self) -> None:
        self.local = defaultdict[int, list[Memory]](list)
        """By core."""

    def __missing__(self, memory: Memory) -> Map | None:
        if memory.info.core is not None:
            self.local[memory.info.core].append(memory)
        make = untouched_zeros if memory.size > LARGE else bytearray
        defined = self[memory] = None if memory.space is Space.SPR else make(memory.size)
        return defined


class Definedness(RunObserver):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._defined = Maps()
        self._marks: dict[Memory, Array] = {}
        """For undefined bytes that were computed or copied, the number of their source."""
        self._whole: set[tuple[Memory, int, Layout]] = set()
        """Footprints in local memory that are known to be defined. A kernel has few."""
        self._numbers: dict[object, int] = {}
        self._sources: dict[int, Source] = {}
        self.follow_inside: Callable[[Instruction, dict[Access, Array]], bool] = lambda *_: False
        """Gets an instruction with inner steps, and the marks that it reads. True if it is done."""
        machine.written = self.written
        machine.on_execute[Kind.DATA].append(self._follow)
        machine.on_execute[Kind.SCALAR].append(self._follow)

    def written(self, memory: Memory) -> Array | None:
        """Whether each byte is defined; None when all are."""
        defined = self._defined[memory]
        return None if defined is None else np.frombuffer(defined, bool)

    def host_wrote(self, memory: Memory, start: int, end: int, origin: Origin | None) -> None:
        source = self._machine.memories.get(origin[0]) if origin else None
        copied = self.written(source) if source else None
        undefined = ~copied[origin[1] :][: end - start] if origin and copied is not None else None
        if end - start == memory.size:
            self._defined[memory] = None
        elif (defined := self._defined[memory]) is not None:
            np.frombuffer(defined, np.uint8)[start:end] = 1
        if undefined is not None and undefined.any():
            self.host_left_undefined(memory, start, undefined)

    def host_left_undefined(self, memory: Memory, start: int, undefined: Array) -> None:
        defined = self._defined[memory] or bytearray(b"\1") * memory.size
        np.frombuffer(defined, bool)[start : start + len(undefined)] = ~undefined
        self._defined[memory] = defined

    def freed(self, memory: Memory) -> None:
        self._defined.pop(memory, None)
        self._marks.pop(memory, None)
        self._whole.clear()

    def task_began(self, core: Core) -> None:
        for memory in self._defined.local.pop(core.index, ()):
            self.freed(memory)

    def vouches_for(self, run: Sequence[Series]) -> bool:
        defined = self._defined[run[0].buffer.memory]
        if defined is None or all(
            each.writes or defined.find(UNDEFINED, each.low, each.high) < 0 for each in run
        ):
            return True
        by_then = bytearray(defined)
        for _, address, value, _, series in in_order(run):
            if series.writes:
                by_then[address : address + len(value)] = DEFINED * len(value)
            elif by_then.find(UNDEFINED, address, address + len(value)) >= 0:
                return False
        return True

    def skipped(self, run: Sequence[Series]) -> None:
        defined = self._defined[run[0].buffer.memory]
        for each in run:
            if defined and each.writes and defined.find(UNDEFINED, each.low, each.high) >= 0:
                length = len(each.values[0])
                for address in each.addresses:
                    defined[address : address + length] = DEFINED * length

    def _follow(self, instruction: Instruction) -> None:
        """Most instructions read only defined bytes, and leave the maps as they are."""
        op, operands = instruction.op, instruction.operands
        for access in op.accesses:
            buffer, address = operands[access.operand]
            memory = buffer.memory
            if (memory, address, access.layout) in self._whole:
                continue
            if (defined := self._defined[memory]) is None:
                continue
            start, end = address + access.low, address + access.high
            if start < 0 or (
                defined.find(UNDEFINED, start, end) >= 0
                if end - start < WIDE
                else _may_have_gaps(defined, access, address)
            ):
                return self._change(instruction)
            self._know_whole(memory, address, access)
        if op.spoils or op.sites:
            self._change(instruction)

    def _know_whole(self, memory: Memory, address: int, access: Access) -> None:
        if memory.info.core is not None and len(self._whole) < MOST_WHOLE:
            self._whole.add((memory, address, access.layout))

    def _change(self, instruction: Instruction) -> None:
        op, operands, maps = instruction.op, instruction.operands, self._defined
        marks = {}
        for access in op.reads:
            buffer, address = operands[access.operand]
            if (buffer.memory, address, access.layout) in self._whole:
                continue
            if (found := self.marks_of(instruction, access)) is not None:
                marks[access] = found
        for access in op.spoils:
            self._spoil(instruction, access)
        if op.sites and self.follow_inside(instruction, marks):
            return
        if marks:
            self._carry(instruction, marks)
            return
        for access in op.results:
            buffer, address = operands[access.operand]
            if (buffer.memory, address, access.layout) in self._whole:
                continue
            defined, start = maps[buffer.memory], address + access.low
            if defined is not None and (start < 0 or _may_have_gaps(defined, access, address)):
                self.define(instruction, access)

    def number(self, cause: object, source: Source) -> int:
        number = self._numbers.setdefault(cause, len(self._numbers) + 1)
        self._sources.setdefault(number, source)
        return number

    def by_way_of(self, number: int, store: FindingSite) -> int:
        source = self._sources[number]
        first = source.site.file, source.site.line, source.name
        return self.number((first, store.file, store.line), source._replace(store=store))

    def _spoil(self, instruction: Instruction, access: Access) -> None:
        (buffer, _), start, end = instruction.placed(access)
        memory, site, name = buffer.memory, instruction.site, buffer.name
        where = at_instruction(instruction, f"may overwrite `{name}`")
        source = Source(where, name, memory.place(start, end), site.api)
        self.mark(
            memory, slice(*memory.clip(start, end)), self.number((site, name, "spoiled"), source)
        )

    def mark(self, memory: Memory, where: Array | slice, marks: Array | int) -> None:
        """These bytes are undefined, except those whose mark is 0."""
        defined = self._defined[memory] = self._defined[memory] or bytearray(DEFINED) * memory.size
        if memory not in self._marks:
            self._marks[memory] = np.zeros(memory.size, np.int32)
        self._whole.clear()
        self._marks[memory][where] = marks
        np.frombuffer(defined, np.uint8)[where] = marks == 0

    def define(self, instruction: Instruction, access: Access, marks: Array | None = None) -> None:
        """Record a write: its elements are defined, except those with a mark."""
        buffer, address = instruction.operands[access.operand]
        memory, defined = buffer.memory, self._defined[buffer.memory]
        if defined is None:
            return
        if marks is None and access.layout.dense:
            start, end = memory.clip(address + access.low, address + access.high)
            defined[start:end] = DEFINED * (end - start)
            return
        if marks is None and (grid := _on_grid(defined, access, address)) is not None:
            grid[...] = _ALL_DEFINED[grid.itemsize]
            self._know_whole(memory, address, access)
            return
        where = access.layout.byte_addresses(address)
        inside = (where >= 0) & (where < memory.size)
        if marks is None:
            np.frombuffer(defined, np.uint8)[where[inside]] = 1
            if inside.all():
                self._know_whole(memory, address, access)
            return
        self.mark(memory, where[inside], np.broadcast_to(marks[:, None], where.shape)[inside])

    def marks_of(self, instruction: Instruction, access: Access) -> Array | None:
        """For each element read, the number of the source of its undefined bytes, or 0."""
        buffer, address = instruction.operands[access.operand]
        memory, defined = buffer.memory, self._defined[buffer.memory]
        if defined is None or not _may_have_gaps(defined, access, address):
            return None
        where = access.layout.byte_addresses(address)
        # Bytes outside the buffer are already reported as out of bounds.
        undefined = (where >= max(buffer.start, 0)) & (where < min(buffer.end, memory.size))
        undefined[undefined] = np.frombuffer(defined, np.uint8)[where[undefined]] == 0
        if not undefined.any() or self._is_racing(instruction, access):
            return None
        addresses = where[undefined]
        carried = self._marks[memory][addresses] if memory in self._marks else 0 * addresses
        fresh = addresses[carried == 0]
        if len(fresh):
            cause = instruction.site_of(access), buffer.name
            if cause not in self._numbers:  # Finding the step can be slow.
                label = f"reads bytes of `{buffer.name}` that nothing wrote"
                here = at_instruction(instruction, label, access, int(fresh[0]))
                place = memory.place(int(fresh.min()), int(fresh.max()) + 1)
                self.number(cause, Source(here, buffer.name, place))
            carried[carried == 0] = self._numbers[cause]
        marks = np.zeros(where.shape, np.int32)
        marks[undefined] = carried
        per_element: Array = marks.max(axis=1)
        return per_element

    def _is_racing(self, read: Instruction, access: Access) -> bool:
        """Whether the read overtook the write that it is meant to see: that is a `race`."""
        buffer, address = read.operands[access.operand]
        for core in self._machine.cores.values():
            for queue in core.queues if core.task and core.task.block == read.task.block else ():
                for queued in queue:
                    if queued.issued > read.issued:
                        break
                    if queued.op.kind is Kind.THREADS and _may_write(queued, buffer):
                        return True
                    for write in queued.op.writes:
                        target, at = queued.operands[write.operand]
                        same = target.memory is buffer.memory
                        if same and common_bytes(write.layout, at, access.layout, address):
                            return True
        return False

    def _carry(self, instruction: Instruction, marks: dict[Access, Array]) -> None:
        op = instruction.op
        if op.kind is Kind.SCALAR:
            # A whole struct may be loaded with its padding.
            for load, read in marks.items():
                if read.all() or load.steps is not None:
                    self._report(instruction, load, read, "reach the scalar unit", False)
            marks = {}
        for access in op.results:
            buffer = instruction.operands[access.operand][0]
            spread = _spread(op, access, marks) if marks else None
            if spread is not None and buffer.memory.space is Space.GM:
                if access in marks and marks[access].any():
                    self._report_unset_total(instruction, access, buffer.name)
                elif spread.any():
                    verb = "are accumulated into" if access.atomic else "reach"
                    fills = self._fills_blocks(instruction, marks)
                    self._report(
                        instruction, access, spread, f"{verb} `{buffer.name}` in GM", fills
                    )
                # Reported once, here: later readers of these bytes are not to blame.
                spread = None
            self.define(instruction, access, spread)

    def _fills_blocks(self, instruction: Instruction, marks: dict[Access, Array]) -> bool:
        """Whether each undefined element shares its 32-byte block with written bytes."""
        for access, marked in marks.items():
            if marked.max() >= MIXED:
                return False
            buffer, address = instruction.operands[access.operand]
            flags = np.frombuffer(self._defined[buffer.memory] or b"", np.uint8)
            blocks = np.unique((access.layout.offsets()[marked > 0] + address) // BLOCK)
            where = np.clip(blocks[:, None] * BLOCK + np.arange(BLOCK), 0, len(flags) - 1)
            if not flags[where].any(axis=1).all():
                return False
        return True

    def _report_unset_total(self, instruction: Instruction, access: Access, name: str) -> None:
        self._machine.findings.report(
            "uninit-read",
            f"an atomic update starts from never-written bytes of `{name}`",
            [at_instruction(instruction, "combined with what GM holds here", access)],
            help=f"nothing clears GM for an atomic: give `{name}` its first value beforehand",
        )

    def _report(
        self, instruction: Instruction, access: Access, marks: Array, fate: str, fills_block: bool
    ) -> None:
        first = instruction.operands[access.operand][1] + access.layout.offsets()[marks > 0][0]
        here = at_instruction(instruction, f"they {fate} here", access, int(first))
        self.report_at(here, marks, fate, fills_block)

    def report_at(
        self, here: FindingSite, marks: Array, fate: str, fills_block: bool = False
    ) -> None:
        source = self._sources[
            int(marks.max() if marks.max() >= MIXED else marks[marks > 0][0]) % CLEAN_BITS
        ]
        sites = [here, source.site]
        what = f"never-written bytes of `{source.name}`"
        notes = [f"core {source.site.core} read {source.place} before anything wrote there"]
        advice = f"write all of `{source.name}` first, or shorten the length or mask that reads it"
        if source.spoiler:
            what = f"bytes that `{source.spoiler}` left undefined in `{source.name}`"
            notes = [f"on core {source.site.core} it used {source.place} as working space"]
            advice = (
                "keep live data out of a temporary buffer, and of a source that a call may reuse"
            )
        if source.store:
            sites.insert(fills_block, source.store)
            advice = f"mask those lanes off, or write all of `{source.name}` first"
        if source.is_register:
            what, notes = f"lanes of {source.name} that nothing wrote", []
            advice = (
                "give it a value first: a register lasts for one function, and starts undefined"
            )
        if fills_block:
            notes.append("they only fill out a partly written 32-byte block")
        elif here.core is not None and (skipped := self._machine.cores[here.core].skipped):
            notes.append(f"the faulty call at {skipped.place} was skipped: mend that one first")
        self._machine.findings.report(
            "uninit-read",
            f"{what} {fate}",
            _one_for_each_line(sites),
            cause=(here.file, here.line, source.site.file, source.site.line, fills_block),
            notes=notes,
            help="copy only the valid elements with a padded copy, or fill the buffer first"
            if fills_block
            else advice,
            severity="warning" if fills_block else "error",
        )


def _may_write(threads: Instruction, buffer: Buffer) -> bool:
    """Until they run, only their arguments tell."""
    return any(
        given.memory is buffer.memory and given.start < buffer.end and buffer.start < given.end
        for given, _ in threads.operands
    )


def _one_for_each_line(sites: list[FindingSite]) -> list[FindingSite]:
    first: dict[tuple[str, int], FindingSite] = {}
    for site in sites:
        first.setdefault((site.file, site.line), site)
    return list(first.values())


def _on_grid(defined: Map, access: Access, address: int) -> Array | None:
    """The flags of a strided access that lies in its memory, as a number for each element."""
    layout = access.layout
    is_inside = 0 <= address + access.low < address + access.high <= len(defined)
    if not isinstance(layout, Strided) or not is_inside:
        return None
    number = f"u{layout.dtype.size}"
    return np.ndarray(layout.shape, number, defined, address + layout.offset, layout.strides)


def _may_have_gaps(defined: Map, access: Access, address: int) -> bool:
    is_wide = access.high - access.low >= WIDE
    if is_wide and (grid := _on_grid(defined, access, address)) is not None:
        return bool(grid.min() < _ALL_DEFINED[grid.itemsize])
    return defined.find(UNDEFINED, address + access.low, address + access.high) >= 0


def _spread(op: Operation, write: Access, marks: dict[Access, Array]) -> Array:
    spread = op.spread(write, marks)
    reduced = [read for read in marks if read.layout.count > write.layout.count]
    if reduced and op.pipe is Pipe.V:
        written = op.spread(write, {read: (marks[read] == 0).astype(np.int32) for read in reduced})
        return np.where((spread > 0) & (written > 0), spread | MIXED, spread)
    return spread
