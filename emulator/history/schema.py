"""What the chunks of a recording hold, as MessagePack. docs/recordings.md describes the format.

Released recordings must keep opening: add fields only with defaults, and only at the end.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Raw, Struct

from emulator.machine.events import Begin, Bind, Enter, Leave, Line, Note, Report, Value
from emulator.machine.findings import Finding
from emulator.machine.instruction import Payload, Task
from emulator.machine.launch import Launch
from emulator.machine.lines import Reach
from emulator.machine.memory import MemoryInfo
from emulator.machine.products import Product
from emulator.machine.registers import Registers
from emulator.machine.settings import Settings
from emulator.machine.sites import Site

PAGE = 4096
Count = Annotated[int, Meta(ge=0, le=1 << 40)]


class RecordedSite(Site, frozen=True):
    def __post_init__(self) -> None:
        """Its id belongs to another process."""


class RecordedLaunch(Launch, frozen=True):
    site: RecordedSite


class Header(Struct):
    release: str
    program: str
    settings: Settings


class HostWrite(Struct, array_like=True):
    memory: int
    start: int
    end: int
    origin: tuple[int, int] | None


class Summary(Struct, omit_defaults=True):
    """Closes a segment, and says enough about it to skip it in a search."""

    arch: str
    ticks: Count = 0
    events: Count = 0
    body: int = 0
    """The offset of its EVENTS chunk. A segment without events holds the host's writes."""
    launch: RecordedLaunch | None = None
    """Set in a launch's first segment."""
    completed: bool | None = None
    """Set in a launch's last segment."""
    sites: list[RecordedSite] = []
    sources: dict[str, str] = {}
    memories: list[MemoryInfo] = []
    findings: dict[int, Finding] = {}
    """These four hold what is new or has changed."""
    reports: dict[int, int] = {}
    """The index among this segment's events at which each new finding occurs."""
    host_writes: list[HostWrite] = []
    visited: frozenset[int] = frozenset()
    """The sites of its lines, calls, notes and instructions."""
    tags: frozenset[str] = frozenset()
    activity: dict[int, int] = {}
    """Events per core."""
    reads: dict[int, bytes] = {}
    writes: dict[int, bytes] = {}
    """Per memory, int64 rows (segment, start, end) that cover at least the bytes touched."""
    pages: dict[int, bytes] = {}
    """Per memory, int64 rows (segment, start, end, PAGES chunk, offset in it): the contents of
    the written pages when the segment ends."""
    product: Product | None = None

    def ran_on(self) -> Product:
        """Release 0.1.0 stored none: it had one part of each architecture, which saturated."""
        cube_cores = 32 if self.arch == "dav-3510" else 24
        return self.product or Product(self.arch, self.arch, cube_cores, keeps_inf_nan=False)


class Frame(Struct, array_like=True):
    function: int
    line: int
    """Both are sites."""
    variables: dict[str, Value]


class Trace(Struct, array_like=True):
    """Where one core's program is, and what its library holds."""

    frames: list[Frame] = []
    notes: dict[str, dict[str, Value]] = {}
    has_run: bool = False
    """Tells a block that has returned from one that has not begun: neither has frames."""


class CoreState(Struct, array_like=True):
    task: Task | None
    registers: Registers
    promised: dict[int, int]
    completed: dict[int, int]
    tickets: dict[int, int]
    arrivals: dict[int, int]
    early_unlocks: list[tuple[int, int]]
    dcache: list[tuple[int, int, bytes, bool]]
    touched_by_atomics: list[tuple[int, int]]


class StoredLines(Struct, array_like=True):
    rows: bytes | int
    """Or the offset of a LOG chunk."""
    sites: tuple[int, ...]
    buffers: dict[int, Reach]
    shares_frames: bool = False


class Logs(Struct, array_like=True):
    """What few instructions have."""

    value: int = 0
    """The offset of the LOG chunk with a long value."""
    lines: StoredLines | None = None
    slice_of: Count = 0
    """If set, the event executes a slice of the instruction issued that many ticks earlier."""


class Issue(Struct, array_like=True, gc=False, tag=1):
    """An instruction. Operation, task, registers and buffers are indexes into the body's tables."""

    op: int
    task: int
    site: int
    iteration: int
    registers: int
    operands: tuple[tuple[int, int], ...]
    ordinal: int
    ticket: int
    value: Payload = None
    origins: tuple[int, ...] = ()
    result: bytes | None = None
    written_back: tuple[tuple[int, int], ...] = ()
    missed: bool = False
    result_at: tuple[int, int] | None = None
    """Where a long result lies in the segment's RESULTS chunk."""
    logs: Logs | None = None


StoredEvent = int | Issue | Enter | Line | Bind | Leave | Note | Begin | Report
"""An int executes the instruction that was issued that many ticks earlier."""


class Body(Struct, array_like=True):
    """A checkpoint of the cores, and the events that follow it."""

    operations: list[tuple[str, Raw]]
    """Each code, with a map of the fields of the class that has it, or with the offset of a LOG
    chunk that holds the map."""
    tasks: list[Task]
    registers: list[Registers]
    buffers: list[tuple[int, int, int, str]]
    cores: dict[int, tuple[Raw, Raw]]
    """A `CoreState` and a `Trace`, decoded only for the cores that are looked at."""
    queued: dict[int, Issue]
    holding: dict[int, Issue]
    """By tick of issue: instructions in the queues, and executed locks that hold a mutex."""
    events: list[StoredEvent]
    results: int = 0
    """The offset of its RESULTS chunk, if it has one."""


class Output(Struct, array_like=True):
    position: Count
    text: str
    is_error: bool


class End(Struct):
    """The last chunk: the run is over. A recording without this is partial."""

    status: int = 0
    message: str = ""
    file: str | None = None
    line: int | None = None
    could_not_run: bool = False
    cut_short: bool = False
    """The program was interrupted, or killed by a signal."""


class Bookmark(Struct):
    cursor: int
    core: int
    note: str = ""
    subject: int | None = None
    moment: int = 0
    thread: int | None = None
    """These three as in `Session`."""


class Message(Struct, frozen=True):
    """A printf format, and an expression for each of its conversions."""

    format: str
    arguments: tuple[str, ...] = ()


class Display(Struct, frozen=True):
    number: int
    expression: str
    form: str = ""


class SavedBreakpoint(Struct):
    """A breakpoint or a watchpoint, as the user set it."""

    number: int
    command: str
    """`break`, `watch` or `rwatch`."""
    spec: str
    core: int | None = None
    condition: str = ""
    enabled: bool = True
    temporary: bool = False
    ignore: int = 0
    watched: tuple[int, int, int] | None = None
    """The memory, first address and end address that the expression stood for."""
    dtype: str = ""
    grid: tuple[tuple[int, int], ...] = ()
    """If the watched elements have gaps: the length of each axis, and its stride in bytes."""
    line: tuple[str, int] | None = None
    function: str = ""
    """The function whose variable is watched."""
    message: Message | None = None
    """What it prints instead of stopping."""
    thread: int | None = None
    """If set, it stops only in that SIMT thread."""


class Session(Struct):
    """What the author of a recording had set up, and where they stopped."""

    cursor: int
    core: int
    breakpoints: list[SavedBreakpoint] = []
    bookmarks: dict[str, Bookmark] = {}
    commands: list[str] = []
    catches: bool = True
    subject: int | None = None
    """The tick of issue of the instruction that the stop was on."""
    displays: list[Display] = []
    moment: int = 0
    """Where it was inside the instruction that executes next; 0 if it was not."""
    thread: int | None = None
    """The SIMT thread that had the focus there."""
