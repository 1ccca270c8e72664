"""Runs a launch: each core's greenlet serves the messages of that core's fiber."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import InitVar, dataclass
from functools import cache, cached_property
from typing import Any

from emulator.frontends.cpp.addresses import (
    BadAddress,
    FileScopeArrays,
    GlobalAddresses,
    bad_pointer,
    is_through_tensor,
)
from emulator.frontends.cpp.calls import Forwarded
from emulator.frontends.cpp.child import ON_CUBE, RESTART, Child, Kind, Message
from emulator.frontends.cpp.compiler.symbols import Element, Symbols
from emulator.frontends.cpp.declarations import NumberedForms
from emulator.frontends.cpp.failures import NULL_PAGES, Crash, crash_of
from emulator.frontends.cpp.line_logs import LineLogs
from emulator.frontends.cpp.scalar_faults import ScalarFaults
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.values import Scope, Values
from emulator.frontends.cpp.variables import Tracer
from emulator.frontends.cpp.windows import Windows
from emulator.library import scalar, system
from emulator.library.handles import Handles
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Refusal
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.layout import TooLargeError
from emulator.machine.lines import Lines
from emulator.machine.loops import Loop
from emulator.machine.memory import POISON
from emulator.machine.sites import Call, Role

QUIET_LOOPS_PER_TICK = 4
"""Times --max-ticks: how often a kernel may loop without calling the emulator."""

_ELEMENT_NAMES: dict[int, str] = {Element.INTEGER: "int", Element.FLOAT: "float"}


class Forwards:
    """An executable's calls, as far as they have been bound. They hold for all its processes."""

    def __init__(self, symbols: Symbols) -> None:
        self.values, self._forms = Values(symbols), cache(NumberedForms)
        self._known: dict[int, Forwarded] = {}

    def of(self, message: Message, arch: str) -> Forwarded:
        known = self._known.get(message.number)
        if known is None:
            function = self.values.symbols.functions[message.number]
            known = Forwarded(function, message.body, self.values, self._forms(arch))
            self._known[message.number] = known
        return known


@dataclass
class Session:
    """What all the launches of one process share."""

    child: Child
    sites: Sites
    addresses: GlobalAddresses
    forwards: InitVar[Forwards | None] = None

    def __post_init__(self, forwards: Forwards | None) -> None:
        forwards = forwards or Forwards(self.sites.symbols)
        self.values, self.forwarded, self.arrays = forwards.values, forwards.of, FileScopeArrays()

    @cached_property
    def register_calls(self) -> Any:
        from emulator.frontends.cpp.register_functions import CallSites

        return CallSites()


class CoreServer:
    def __init__(self, session: Session, kernel: Kernel, dynamic_bytes: int) -> None:
        self._session, self._kernel, self._sites = session, kernel, session.sites
        self._scope = Scope(kernel, session.addresses)
        kernel.part(Handles).dynamic_bytes = dynamic_bytes
        self._loops = defaultdict[tuple[int, int], Loop](Loop)
        self._reached: dict[tuple[int, int, bytes], tuple[Forwarded, Call]] = {}
        self._busy_since, self._busy_loops = 0, 0
        self._scalar_faults = ScalarFaults(kernel, self._sites)
        self._windows = Windows(kernel, self._scope.addresses)
        log = kernel.machine.log
        self._tracer = None
        if log is not None:
            self._tracer = Tracer(log, kernel.core.index, self._sites, session.values, self._scope)

    def run(self) -> None:
        kernel, tracer, fiber = self._kernel, self._tracer, self._kernel.core.index + 1
        handlers: dict[int, Callable[[Message], bytes | None]] = {
            Kind.CALL: self._call,
            Kind.LOAD: self._load,
            Kind.STORE: self._store,
            Kind.PRINT: self._print,
            Kind.PAUSE: lambda message: kernel.pause(),
            Kind.LINE: lambda message: None,
            Kind.ROUND: self._round,
            Kind.BUSY: self._busy,
            Kind.SIGNAL: self._fault,
            Kind.HOST_MEMORY: self._fault,
            Kind.REGISTER_CALL: lambda message: self._registers.describe(message),
            Kind.REGISTER_FUNCTION: lambda message: self._registers.issue(message),
            Kind.REGISTER_PEEK: lambda message: self._registers.peek(message),
            Kind.REGISTER_LIMIT: lambda message: self._registers.stop_at_limit(message),
            Kind.REGISTER_DUMP: lambda message: self._registers.dump(message),
            Kind.THREAD_CALL: self._queue_threads,
            Kind.OUTSIDE_THREAD: self._outside_thread,
            Kind.SCALAR: self._scalar_faults.report,
            Kind.ORIGINS: lambda message: tracer.note_origins(message) if tracer else None,
            Kind.LINES: self._take_lines,
            Kind.SCALAR_RUN: self._windows.close,
            Kind.WINDOWS: self._windows.open,
        }
        done = Kind.DONE.value
        self._session.arrays.allocate(kernel, self._scope.addresses)
        messages = self._session.child.resume(RESTART | (ON_CUBE if kernel.is_cube else 0) | fiber)
        while True:
            answer = b""
            for message in messages:
                if message.kind == done:
                    return
                if message.used_read:
                    kernel.use_read(message.used_read)
                if tracer and message.stack:
                    tracer.follow(message)
                if reply := handlers[message.kind](message):
                    answer += reply
            messages = self._session.child.resume(fiber, answer)

    @cached_property
    def _registers(self) -> Any:
        """Imported on first use, since most programs have no register function."""
        from emulator.frontends.cpp.register_functions import RegisterServer

        calls = self._session.register_calls
        return RegisterServer(self._kernel, self._sites, self._scope.addresses, calls)

    def lines(self, message: Message) -> Lines:
        """What a `Kind.LINES` message says of the inside of an instruction."""
        self._kernel.machine.log_size += len(message.body)
        return self._line_logs.read(message)

    def _take_lines(self, message: Message) -> None:
        self._kernel.lines = self.lines(message)

    @cached_property
    def _line_logs(self) -> LineLogs:
        return LineLogs(self._sites, self._scope.addresses)

    def _queue_threads(self, message: Message) -> None:
        from emulator.frontends.cpp.threads.functions import Core, queue_threads

        session, addresses = self._session, self._scope.addresses
        core = Core(
            self._kernel,
            session.child,
            self._sites,
            addresses,
            session.forwarded,
            self._call,
            self.lines,
        )
        queue_threads(core, message)

    def _outside_thread(self, message: Message) -> None:
        self._reach(message)
        self._kernel.stop(
            "bad-argument",
            "this works only in a SIMT thread, and here the scalar unit runs it",
            help="call the function with `asc_vf_call`, or launch the kernel with "
            "`<<<blocks, threads, bytes, stream>>>` or under --enable-simt",
        )

    def _reach(self, message: Message, api: str = "", raw: bool = False, role: Role = "") -> None:
        self._kernel.at(self._sites.call(message.place, api, raw, role, message.callers))
        self._kernel.origins = message.origins

    def _with_origin(self, answer: bytes, since: int) -> bytes:
        """An answer ends with the tick of the scalar read that it came from, or with 0."""
        read = self._kernel.last_read
        return answer + (read.issued if read and read.issued > since else 0).to_bytes(8, "little")

    def _call(self, message: Message) -> bytes | None:
        kernel, way = self._kernel, (message.number, message.place, message.callers)
        if known := self._reached.get(way):
            forwarded, call = known
            call.count += 1
            kernel.call, kernel.origins = call, message.origins
        else:
            try:
                forwarded = self._session.forwarded(message, kernel.profile.name)
            except Refusal as refusal:
                self._reach(message)
                kernel.refuse(refusal)
                return None
            self._reach(message, forwarded.api.spelling, forwarded.api.raw, forwarded.api.role)
            self._reached[way] = forwarded, kernel.call
        started = kernel.machine.tick
        result: Any = None
        try:
            if self._scalar_faults.unset_padding:
                self._scalar_faults.settle_padding(forwarded, self._scope, message.body)
            result = forwarded(self._scope, message.body)
        except (Refusal, TooLargeError) as error:
            kernel.refuse(error if isinstance(error, Refusal) else BadArgument(str(error)))
        except system.Trap as trap:
            raise Crash(str(trap), [kernel.call.site]) from None
        if forwarded.result is None:
            return None
        answer = self._session.values.encode(forwarded.result, result, self._scope)
        return self._with_origin(answer, started)

    def _place_of(self, message: Message, verb: str, size: int) -> Tensor | None:
        self._reach(message, verb, raw=not is_through_tensor(message.address))
        dtype = DTYPES.get(f"{_ELEMENT_NAMES.get(message.number)}{8 * size}", UINT8)
        try:
            return Tensor(*self._scope.addresses.operand(message.address), dtype)
        except BadAddress as error:
            self._kernel.refuse(error)
            return None

    def _load(self, message: Message) -> bytes:
        size, started = int.from_bytes(message.body, "little"), self._kernel.machine.tick
        place = self._place_of(message, "load", size)
        if place is None:
            return self._with_origin(bytes([POISON]) * size, started)
        data = scalar.load_bytes(self._kernel, place, size // place.dtype.size)
        return self._with_origin(data, started)

    def _store(self, message: Message) -> None:
        if place := self._place_of(message, "store", len(message.body)):
            scalar.store_bytes(self._kernel, place, message.body)

    def _print(self, message: Message) -> None:
        self._reach(message, "printf")
        system.printf(self._kernel, "%s", message.body.decode(errors="replace"))

    def _round(self, message: Message) -> None:
        self._reach(message)
        self._kernel.went_round(self._loops[message.number, message.place], message.address)

    def _busy(self, message: Message) -> None:
        kernel = self._kernel
        if self._busy_since != kernel.machine.tick:
            self._busy_since, self._busy_loops = kernel.machine.tick, 0
        self._busy_loops += message.number
        kernel.pause()
        if self._busy_loops > QUIET_LOOPS_PER_TICK * kernel.machine.settings.max_ticks:
            self._reach(message)
            kernel.stop(
                "tick-limit",
                f"this loop went round {self._busy_loops:,} times without issuing an instruction",
                help="check that its condition can change, or raise --max-ticks",
            )

    def _fault(self, message: Message) -> None:
        kernel = self._kernel
        self._reach(message)
        if message.kind == Kind.HOST_MEMORY and message.address >= NULL_PAGES:
            refusal = bad_pointer(message.address, "this pointer")
            kernel.stop(refusal.code, str(refusal), help=refusal.help)
        raise crash_of(message, self._sites, self._session.addresses, kernel.core.index)
