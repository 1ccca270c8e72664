"""Serves the program's host side: the ACL runtime's memory calls, and launches."""

from __future__ import annotations

from bisect import bisect, insort
from collections.abc import Callable
from typing import Any, Literal, NoReturn

import numpy as np

from emulator.frontends.cpp.addresses import Allocation, is_device
from emulator.frontends.cpp.calls import layout, result_type
from emulator.frontends.cpp.child import HOST, Kind, Message, Strayed
from emulator.frontends.cpp.compiler.symbols import Table
from emulator.frontends.cpp.cores import CoreServer, Session
from emulator.frontends.cpp.failures import Crash, crash_of
from emulator.frontends.cpp.global_variables import declarations_of
from emulator.frontends.cpp.host_streams import HostStreams, Region
from emulator.frontends.cpp.memory_names import memory_names
from emulator.frontends.cpp.sites import qualified_name
from emulator.frontends.cpp.stack import Stack
from emulator.frontends.cpp.tensor_lists import listed_tensors
from emulator.frontends.cpp.variables import Describer
from emulator.frontends.outputs import names_workspace, report_unwritten
from emulator.library.advanced.sizes import asked_by_host
from emulator.library.forms.declaring import snake_case
from emulator.library.kernel import run_launch
from emulator.machine.findings import FindingSite, at_site
from emulator.machine.launch import MAX_BLOCKS, Launch, LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.memory import Memory
from emulator.machine.profiles import BLOCK, DAV_3510, Space
from emulator.machine.sites import Site

HOST_LOOPS_PER_TICK = 50
"""Times --max-ticks: how often the host may loop without calling the ACL runtime."""
SAME_STATE_REPORTS = 8
"""After this many reports in a row with equal variables, the host's loop is taken as endless."""

_CORES: dict[str, tuple[Literal[0, 1], Literal[0, 1, 2], bool]] = {
    "AIV_ONLY": (0, 1, False),
    "AIC_ONLY": (1, 0, False),
    "MIX_AIV_1_0": (0, 1, True),
    "MIX_AIC_1_0": (1, 0, True),
    "MIX_AIC_1_1": (1, 1, True),
    "MIX_AIC_1_2": (1, 2, True),
}
_APIS = {"Allocate": "aclrtMalloc", "AllocatedOnHost": "aclrtMallocHost"}


class Host:
    def __init__(self, machine: Machine, session: Session) -> None:
        self._machine, self._session, self._addresses = machine, session, session.addresses
        self._site = Site("", 0)
        self._host_memory: dict[int, tuple[int, Site]] = {}
        self._host_starts: list[int] = []
        """Its keys, sorted."""
        self._blocks, self._dynamic_bytes = 1, 0
        self._tiling_key: int | None = None
        """A launch with `<<<>>>` has none."""
        self._tables: dict[Table, bytes] = {}
        self._stream: int | None = None
        """Of the next launch. None if the host waits for it."""
        self._streams = HostStreams(machine, lambda: self._site, self._region)
        self._busy: list[int] = []
        """The state of each report since the host last called us."""

    def serve(self) -> NoReturn:
        """Ends by raising `Exited`, `Crash` or `LaunchEnded`."""
        try:
            self._serve()
        except Strayed as strayed:
            self._site = self._session.sites.call(strayed.place)
            self._refuse("using the device from a forked process")

    def _serve(self) -> NoReturn:
        child = self._session.child
        messages = child.receive()
        while True:
            answer, message = b"", messages[-1]
            if message.kind == Kind.CALL and len(messages) == 1:
                answer = self._call(message)
            elif message.kind == Kind.LAUNCH:
                with self._addresses.with_tables(self._tables, self._site):
                    self._launch(message)
            elif message.kind == Kind.BUSY:
                self._note_busy(message)
            elif message.kind in (Kind.THREAD_CALL, Kind.OUTSIDE_THREAD):
                site = self._session.sites.call(message.place)
                raise Crash("this works only in a kernel, and the host has called it", [site])
            elif message.kind == Kind.SIGNAL:
                raise crash_of(message, self._session.sites, self._addresses, None)
            else:
                raise Crash("`<<<>>>` needs a function that is declared `__global__`", [self._site])
            messages = child.resume(HOST, answer)

    def _call(self, message: Message) -> bytes:
        symbols, values = self._session.sites.symbols, self._session.values
        function = symbols.functions[message.number]
        self._site = self._session.sites.call(
            message.place, _APIS.get(function.name, ""), callers=message.callers
        )
        self._busy.clear()
        name = f"_on_{snake_case(function.name)}"
        method: Callable[..., Any] | None = getattr(self, name, getattr(self._streams, name, None))
        if method is None:
            api = self._session.forwarded(message, self._machine.profile.name).api.spelling
            raise Crash(
                f"`{api}` works only in a kernel that is launched with `<<<>>>`", [self._site]
            )
        variables, payload = layout(function, symbols)
        parameters = [(index, part) for variable, index, part in variables if variable.is_parameter]
        arguments = [values.number(index, message.body[part]) for index, part in parameters]
        result = method(
            *arguments,
            *([memoryview(message.body)[payload:]] if message.body[payload : payload + 1] else []),
        )
        if (index := result_type(function)) is not None:
            return int(result).to_bytes(symbols.types[index].size, "little")
        return result or b""

    def _at(self, site: Site, label: str = "") -> FindingSite:
        return at_site(site, label, self._machine.tick)

    def _report(self, code: str, message: str, *related: FindingSite, help: str = "") -> None:
        self._machine.findings.report(code, message, [self._at(self._site), *related], help=help)

    def _on_allocate(self, size: int) -> int:
        name = self._site.target or f"the allocation at {self._site.place}"
        try:
            address = self._addresses.allocate(size, name, self._site)
        except MemoryError:
            return 0
        if self._site.api == "aclrtMalloc":
            extra = 0 if self._machine.profile is DAV_3510 else BLOCK
            self._addresses.allocations[-1].buffer.memory.slack = -size % BLOCK + extra
        return address

    def _on_allocated_on_host(self, address: int, size: int) -> None:
        if address not in self._host_memory:
            insort(self._host_starts, address)
        self._host_memory[address] = size, self._site

    def _on_free(self, address: int, on_host: bool) -> bool:
        if (region := self._region(address)) and not region.offset:
            self._streams.free(region)
        if on_host:
            if self._host_memory.pop(address, None) is None:
                self._report(
                    "bad-free", "this pointer is not from `aclrtMallocHost`, or is already freed"
                )
                return False
            del self._host_starts[bisect(self._host_starts, address) - 1]
            return True
        found = self._addresses.nearest(address)
        if found is None:
            self._report("bad-free", "this pointer is not from `aclrtMalloc`")
            return False
        allocation, offset = found
        name = self._addresses.name_on_host(allocation)
        if offset:
            made = self._at(allocation.made_at, "allocated here")
            self._report(
                "bad-free", f"this pointer is {offset} bytes from the start of `{name}`", made
            )
        elif allocation.freed_at:
            first = self._at(allocation.freed_at, "first freed here")
            self._report("bad-free", f"`{name}` is freed twice", first)
        else:
            allocation.freed_at = self._site
            self._machine.free(allocation.buffer.memory)
            return True
        return False

    def _on_room(self, address: int, limit: int, count: int, writes: bool) -> int:
        """How many of a transfer's bytes can be moved at one of its ends."""
        if not address or not count:
            return 0
        if count > limit:
            self._report(
                "out-of-bounds", f"{count:,} bytes are more than the stated room, {limit:,}"
            )
            return 0
        if found := self._addresses.nearest(address):
            allocation, offset = found
            name = self._addresses.name_on_host(allocation)
            if allocation.freed_at:
                freed = self._at(allocation.freed_at, "freed here")
                self._report("out-of-bounds", f"`{name}` is used after it was freed", freed)
                return 0
            return self._clipped(
                offset, count, allocation.buffer.end, allocation.made_at, name, writes
            )
        if index := bisect(self._host_starts, address):
            start = self._host_starts[index - 1]
            size, site = self._host_memory[start]
            if address < start + size:
                return self._clipped(address - start, count, size, site, site.target, writes)
        return 0 if is_device(address) else count

    def _region(self, address: int) -> Region | None:
        if found := self._addresses.nearest(address):
            buffer, name = found[0].buffer, self._addresses.name_on_host(found[0])
            return None if found[0].freed_at else Region(buffer.memory, name, found[1], buffer.end)
        if index := bisect(self._host_starts, address):
            start = self._host_starts[index - 1]
            size, site = self._host_memory[start]
            if address < start + size:
                return Region(start, site.target or "pinned memory", address - start, size)
        return None

    def _clipped(
        self, offset: int, count: int, size: int, made_at: Site, name: str, writes: bool
    ) -> int:
        if offset >= 0 and offset + count <= size:
            return count
        verb = "writes" if writes else "reads"
        name = f"`{name}`" if made_at.target else "an allocation"
        self._report(
            "out-of-bounds",
            f"the host {verb} bytes {offset}..{offset + count} of {name}, which has {size:,}",
            self._at(made_at, "allocated here"),
        )
        return max(size - offset, 0) if offset >= 0 else 0

    def _locate(self, address: int) -> tuple[Memory, int]:
        found = self._addresses.nearest(address)
        assert found, "`_on_room` has let the address through"
        return found[0].buffer.memory, found[1]

    def _on_upload(self, dst: int, src: int, count: int, data: memoryview) -> None:
        self._machine.upload(*self._locate(dst), np.frombuffer(data, np.uint8))

    def _on_download(self, dst: int, src: int, count: int) -> bytes:
        memory, offset = self._locate(src)
        written, found = self._machine.written(memory), self._addresses.nearest(src)
        if written is not None and found and not (taken := written[offset : offset + count]).all():
            allocation = found[0]
            if not any(map(names_workspace, (allocation.host_name, allocation.kernel_name))):
                made = self._at(allocation.made_at, "allocated here")
                sites = self._at(self._site, "copied to the host here"), made
                name = self._addresses.name_on_host(allocation)
                report_unwritten(self._machine.findings, name, ~taken, offset, sites)
        return memory.read(offset, count)

    def _on_copy_on_device(self, dst: int, src: int, count: int) -> None:
        memory, offset = self._locate(src)
        data = memory.data[offset : offset + count].copy()
        self._machine.upload(*self._locate(dst), data, (memory.id, offset))

    def _on_fill(self, dst: int, value: int, count: int) -> None:
        self._machine.upload(*self._locate(dst), np.broadcast_to(np.uint8(value), count))

    def _on_declare_array(self, space: int, length: int, _: int, payload: memoryview) -> int:
        name = str(payload, "utf-8", "replace")
        if length and Space(space) in self._session.arrays.dynamic:
            self._refuse(f"`{name}` after an `extern` array, both outside any function")
        return self._session.arrays.declare(Space(space), length, name)

    def _on_declare_table(self, number: int, _start: int, _size: int, data: bytes = b"") -> None:
        self._tables[self._session.sites.symbols.tables[number]] = bytes(data)

    def _on_several_devices(self) -> None:
        self._refuse("several devices")

    def _refuse(self, feature: str) -> NoReturn:
        self._report("unsupported", f"ascdbg does not support {feature}")
        raise LaunchEnded

    def _on_core_count(self, cube: bool) -> int:
        return self._machine.product.cube_cores if cube else self._machine.product.vector_cores

    def _on_temporary_bytes(self, _address: int, question: memoryview) -> int:
        need = asked_by_host(self._machine.profile, bytes(question).decode())
        return need.most << 32 | need.least

    def _on_cache_bytes(self) -> int:
        return self._machine.product.l2_bytes

    def _on_matmul_tiling(self, *arguments: Any) -> bytes:
        from emulator.library.advanced import matmul_tiling  # Slow to import.

        numbers = matmul_tiling.replay(self._machine.product, str(arguments[-1], "ascii"))
        return np.array(numbers).astype("<i4").tobytes()

    def _on_part_name(self, name: int, room: int) -> bytes:
        return self._machine.product.part_name.encode().ljust(room, b"\0")

    def _on_configure_launch(self, blocks: int, dynamic_bytes: int, stream: int | None) -> None:
        self._blocks, self._dynamic_bytes, self._stream = blocks, dynamic_bytes, stream

    def _launch(self, message: Message) -> None:
        if not 0 < self._blocks <= MAX_BLOCKS:
            self._report(
                "bad-argument", f"a launch takes 1 to {MAX_BLOCKS} blocks, not {self._blocks}"
            )
            return
        session, sites = self._session, self._session.sites
        function = sites.symbols.functions[message.number]
        assert function.kernel_type
        describer = Describer(session.values, self._addresses, [])
        stack, is_debugged = Stack(message.stack, sites), self._machine.log is not None
        declarations = declarations_of(sites, stack, describer.describe) if is_debugged else None
        arguments = describer.arguments(stack, sites)
        arguments |= listed_tensors(arguments, self._machine, self._addresses)
        launch = Launch(
            qualified_name(function),
            Site(function.file, function.line, qualified_name(function), "launch"),
            self._blocks,
            *_CORES[function.kernel_type.for_key(self._tiling_key)],
            arguments=arguments,
            stops=sites.stop_lines if is_debugged else {},
            declarations=declarations,
            memory_names=memory_names(arguments),
        )
        self._addresses.use_names(launch.memory_names)
        with self._streams.launching(self._stream, launch.name, function.is_batch):
            run_launch(
                self._machine,
                launch,
                lambda kernel: CoreServer(session, kernel, self._dynamic_bytes).run(),
            )

    def _note_busy(self, message: Message) -> None:
        self._busy.append(message.address)
        loops, recent = len(self._busy) * message.number, self._busy[-SAME_STATE_REPORTS:]
        is_stuck = recent.count(message.address) == SAME_STATE_REPORTS
        for observer in self._machine.observers:
            observer.paused()
        if is_stuck or loops > HOST_LOOPS_PER_TICK * self._machine.settings.max_ticks:
            self._site = self._session.sites.call(message.place)
            effect = "changing a variable" if is_stuck else "calling the ACL runtime"
            self._report(
                "tick-limit",
                f"this loop on the host went round {loops:,} times without {effect}",
                help="check that its condition can change, or raise --max-ticks",
            )
            raise LaunchEnded

    def report_leaks(self) -> None:
        leaked: list[Allocation] = [
            each for each in self._addresses.allocations if not each.freed_at
        ]
        for allocation in leaked:
            self._site, name = allocation.made_at, self._addresses.name_on_host(allocation)
            self._report(
                "leak",
                f"`{name}` ({allocation.buffer.end:,} bytes) is never freed",
                help="pass it to aclrtFree",
            )
