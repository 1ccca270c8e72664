"""Words the ways in which a C++ program can die."""

from __future__ import annotations

import signal
import struct
from collections.abc import Sequence
from itertools import groupby

from emulator.frontends.cpp.addresses import GlobalAddresses, is_device
from emulator.frontends.cpp.child import Message
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.program import Exit
from emulator.machine.sites import Site, read_source, source_line

NULL_PAGES = 1 << 16
"""A lower address is taken for an offset from a null pointer."""
CAUSES: dict[int, str] = {
    signal.SIGFPE: "integer division by zero",
    signal.SIGABRT: "the program aborted",
    signal.SIGILL: "an illegal instruction, as when a function ends without returning a value",
    signal.SIGTRAP: "a trap, as when a function ends without returning a value",
}


class Crash(Exception):
    """The program cannot go on."""

    def __init__(
        self, message: str, stack: Sequence[Site], signal_number: int = signal.SIGABRT
    ) -> None:
        super().__init__(message)
        self.stack, self.status = stack, 128 + signal_number

    def as_exit(self) -> Exit:
        lines = [str(self)]
        for site in (next(same) for _, same in groupby(self.stack, key=lambda site: site.place)):
            text = source_line(read_source(site.file), site.line).strip()
            lines.append(f"  {site.place}, in {site.function}: {text}")
        file, line = (self.stack[0].file, self.stack[0].line) if self.stack else (None, None)
        return Exit(self.status, "\n".join(lines), file, line)


def crash_of(message: Message, sites: Sites, addresses: GlobalAddresses, core: int | None) -> Crash:
    """What a fault reported by the child means. `core` is None on the host."""
    number, address = message.number or signal.SIGSEGV, message.address
    if number in CAUSES:
        cause = CAUSES[number]
    elif address < NULL_PAGES:
        cause = f"a null pointer was dereferenced (address {address:#x})"
    elif not is_device(address):
        cause = f"invalid memory access at {address:#x}: a wild pointer, or a stack overflow"
    elif core is not None:
        cause = "a C library function was given a device pointer; only memcpy and memset take one"
    else:
        found = addresses.nearest(address)
        name = f" (byte {found[1]} of `{addresses.name_on_host(found[0])}`)" if found else ""
        cause = f"the host dereferenced a device pointer{name}; copy the data with aclrtMemcpy"
    places = [place for (place,) in struct.iter_unpack("<I", message.body)]
    where = "" if core is None else f"the kernel crashed on core {core}: "
    text = f"{where}{cause} [{signal.Signals(number).name}]"
    return Crash(text, [sites.call(place) for place in places], number)
