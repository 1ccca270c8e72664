"""A SIMT function: one V instruction, which executes as slices that log what its threads did."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal, NamedTuple, get_args

import numpy as np
from msgspec import Struct

from emulator.isa.thread_steps import ThreadSteps
from emulator.machine.core import Core
from emulator.machine.dtypes import DTYPES, Array, DType
from emulator.machine.instruction import Access, Instruction, Kind, Lineage, Operation
from emulator.machine.layout import Scattered
from emulator.machine.memory import Memory
from emulator.machine.profiles import Pipe
from emulator.machine.settings import Settings
from emulator.machine.steps import Steps, Touch, Written

WARP, MAX_THREADS = 32, 2048
MAX_ROWS = 1 << 18
"""In one slice."""
MOST_RANGES = 4
STALE_SPIN = "stale spin"
"""Begins the cause of the `deadlock` at a line that polls GM with a plain load."""
LACKS_LINES = "lacks lines"

Action = Literal[
    "load",
    "store",
    "fresh load",
    "fresh store",
    "publish",
    "atomic",
    "barrier",
    "group barrier",
    "exchange",
    "block fence",
    "device fence",
]
"""A fresh access is volatile, or polls with a dcci. A thread's first plain store after a fence
publishes. The last five are meetings: their offset is the first thread, and their value a
count << 32 or a mask of lanes."""

ACTIONS: tuple[Action, ...] = get_args(Action)
READS = frozenset({"load", "fresh load", "atomic"})
WRITES = frozenset({"store", "fresh store", "publish", "atomic"})

Dim3 = tuple[int, int, int]


class Stream(Struct, frozen=True, array_like=True):
    """What some rows of a log have in common."""

    site: int
    action: Action
    operand: int = 0
    size: Literal[0, 1, 2, 4, 8] = 0
    """Of each row. 0 for a meeting."""
    pieces: int = 1
    """How many consecutive rows make one access, as for a struct."""
    grid: int = 1
    is_float: bool = False
    function: str = ""
    """Of an atomic."""
    is_outside: bool = False
    """Of its buffer. Such a load gives poison, and such a store is dropped."""
    is_misaligned: bool = False
    use: Literal["", "waits", "data"] = ""
    """Of a fresh load: a loop waits for its value, or that goes into a store."""
    collides: bool = False
    """Of a fresh store: an earlier lane stores to the same place in the same instruction."""
    follows_dcci: bool = False
    """By any thread of this call."""

    @property
    def dtype(self) -> DType:
        return DTYPES[f"{'float' if self.is_float and self.size > 1 else 'uint'}{8 * self.size}"]


class Part(NamedTuple):
    """A stream's rows, in the order in which they ran."""

    stream: Stream
    rows: Array
    offsets: Array
    """In the operand's memory."""
    threads: Array


class Stall(NamedTuple):
    """Some threads that spin."""

    site: int
    threads: Array
    reads_memory: bool


@dataclass(eq=False, repr=False)
class ThreadCall(Operation, code="thread_call"):
    """The instruction until its last slice. Operands: what a call's arguments point at."""

    block: Dim3
    kind = Kind.THREADS
    pipe = Pipe.V
    depends_on_data = keeps_resolution = True
    reruns = False

    def __post_init__(self) -> None:
        self.run_slice: Callable[[Instruction], Instruction] | None = None
        """Only the front end can run threads."""
        self.stalls: list[Stall] = []

    def ready(self, core: Core, instruction: Instruction) -> bool:
        return not (self.run_slice and instruction.ticket)

    def settle(self, instruction: Instruction) -> Instruction:
        assert self.run_slice
        return self.run_slice(instruction)

    @property
    def title(self) -> str:
        return f"{prod(self.block):,} threads"


@dataclass(eq=False, repr=False)
class Threads(Operation, code="threads"):
    """A slice. Its log has a row for each access and each meeting, in the order in which they ran.
    Operands: the buffers, each at address 0."""

    block: Dim3
    grid: Dim3
    index: Dim3
    """`blockDim`, `gridDim` and `blockIdx`."""
    call_site: int
    streams: tuple[Stream, ...]
    stream_column: bytes
    thread_column: bytes
    offset_column: bytes
    value_column: bytes
    """What a store or an atomic left in memory."""
    is_first: bool = True
    unfinished: bool = False
    lacks_lines: bool = False
    """Whether some threads' lines were left out of the recording, to bound its size."""
    kind = Kind.THREADS
    pipe = Pipe.V
    reruns = False

    def __post_init__(self) -> None:
        self.stream_of = np.frombuffer(self.stream_column, "<u2")
        self.thread_of = np.frombuffer(self.thread_column, "<u2")
        self.offset_of = np.frombuffer(self.offset_column, "<i8")
        self.value_of = np.frombuffer(self.value_column, "<u8")
        lengths = {*map(len, (self.stream_of, self.thread_of, self.offset_of, self.value_of))}
        if len(lengths) > 1 or len(self.stream_of) > MAX_ROWS:
            raise ValueError("a log of threads has columns of the wrong length")
        if not 0 < prod(self.block) <= MAX_THREADS or min(self.block) < 1:
            raise ValueError(f"a block of {self.block} threads")
        self.sites = tuple(dict.fromkeys([self.call_site, *(each.site for each in self.streams)]))
        self.tags = ("atomic",) * any(each.action == "atomic" for each in self.streams)
        self.tags += (LACKS_LINES,) * self.lacks_lines

    @property
    def block_number(self) -> int:
        (x, y, z), (width, height, _) = self.index, self.grid
        return (z * height + y) * width + x

    @cached_property
    def parts(self) -> list[Part]:
        rows = np.argsort(self.stream_of, kind="stable")
        edges = np.searchsorted(self.stream_of[rows], np.arange(len(self.streams) + 1)).tolist()
        offsets, threads = self.offset_of[rows], self.thread_of[rows]
        return [
            Part(stream, rows[start:end], offsets[start:end], threads[start:end])
            for stream, start, end in zip(self.streams, edges, edges[1:], strict=False)
            if start < end
        ]

    @cached_property
    def effective(self) -> list[Part]:
        """The parts that reach memory."""
        return [part for part in self.parts if part.stream.size and not part.stream.is_outside]

    # Only a recording or a debugger needs these, and they are slow to make.
    @cached_property
    def accesses(self) -> tuple[Access, ...]:  # type: ignore[override]
        return tuple(map(access_of, self.effective))

    @cached_property
    def reads(self) -> tuple[Access, ...]:  # type: ignore[override]
        return tuple(each for each in self.accesses if each.atomic or not each.writes)

    @cached_property
    def writes(self) -> tuple[Access, ...]:  # type: ignore[override]
        return tuple(each for each in self.accesses if each.writes)

    @property
    def results(self) -> tuple[Access, ...]:  # type: ignore[override]
        return self.writes

    def execute(self, core: Core, instruction: Instruction) -> None:
        stores: dict[Memory, list[Part]] = {}
        for part in self.effective:
            if part.stream.action in WRITES:
                memory = instruction.operands[part.stream.operand][0].memory
                stores.setdefault(memory, []).append(part)
        for memory, parts in stores.items():
            self._store(memory, parts)

    def _store(self, memory: Memory, parts: list[Part]) -> None:
        """Where an index repeats, NumPy keeps the last value."""
        grain = grain_of(parts)
        cells = np.concatenate([cells_of(part, grain) for part in parts])
        values = np.concatenate([self.stored(part).view(f"<u{grain}") for part in parts])
        if len(parts) > 1:
            rows = np.concatenate([part.rows.repeat(part.stream.size // grain) for part in parts])
            order = np.argsort(rows, kind="stable")
            cells, values = cells[order], values[order]
        memory.data[: memory.size // grain * grain].view(values.dtype)[cells] = values

    def stored(self, part: Part) -> Array:
        return self.value_of[part.rows].astype(f"<u{part.stream.size}")

    def lineage(self, write: Access, elements: Array) -> Lineage:
        """Threads compute natively, so nothing says which loads a store came from."""
        return []

    def steps(self, instruction: Instruction, written: Written) -> Steps:
        sites = np.array([stream.site for stream in self.streams], np.int64)
        touches = [
            Touch(
                access, self.stored(part).view(part.stream.dtype.numpy) if access.writes else None
            )
            for part, access in zip(self.effective, self.accesses, strict=True)
        ]
        return ThreadSteps(sites[self.stream_of], touches, self.thread_of)

    @property
    def title(self) -> str:
        return f"{prod(self.block):,} threads"


def always_kept(settings: Settings) -> Array:
    """For each thread, whether its lines are recorded however long the launch is."""
    numbers = np.arange(MAX_THREADS)
    kept: Array = (numbers < WARP) | np.isin(numbers, settings.keep_threads)
    return kept


def access_of(part: Part) -> Access:
    stream = part.stream
    return Access(
        stream.operand,
        Scattered(stream.dtype, part.offsets),
        writes=stream.action in WRITES,
        atomic="scalar" if stream.action == "atomic" else "",
        site=stream.site,
        steps=part.rows + 1,
        threads=part.threads,
    )


def grain_of(parts: list[Part]) -> int:
    """The size of the largest cells that each access covers wholly."""
    bits = 8
    for part in parts:
        stream = part.stream
        is_aligned = stream.grid >= stream.size and not stream.is_misaligned
        bits |= stream.size | (0 if is_aligned else int(np.bitwise_or.reduce(part.offsets)))
    return bits & -bits


def cells_of(part: Part, grain: int) -> Array:
    """Flat: `size // grain` of them for each row."""
    cells: Array = part.offsets >> grain.bit_length() - 1
    if part.stream.size == grain:
        return cells
    return (cells[:, None] + np.arange(part.stream.size // grain)).reshape(-1)


def name_threads(numbers: Array, noun: str = "thread") -> str:
    """Such as `threads 0 to 31 and 64`."""
    numbers = np.unique(numbers)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    runs = [part for run in runs for part in (np.split(run, 2) if len(run) == 2 else [run])]
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    if len(names) > MOST_RANGES:
        names[MOST_RANGES - 1 :] = [f"{sum(map(len, runs[MOST_RANGES - 1 :])):,} more"]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"{noun}{'s' * (len(numbers) > 1)} {listed}"
