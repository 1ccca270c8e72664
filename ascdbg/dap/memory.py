"""`readMemory`. Local memories all start at 0, so a reference names its memory too."""

from __future__ import annotations

import base64
import re

from ascdbg.commands.inspecting import place_of
from ascdbg.dap.arguments import ReadMemory
from ascdbg.dap.wire import Body
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from ascdbg.debugger.specs import core_number
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

MAX_READ = 16 << 20
_REFERENCE = re.compile(rf"({'|'.join(Space.__members__)})\.([0-9]{{1,18}})\+(0x[0-9a-f]{{1,16}})")


def reference_to(region: Region) -> str:
    """Such as `UB.3+0x200` for core 3, or `GM.70000+0x0` for that allocation."""
    info = region.memory.info
    owner = info.id if info.space is Space.GM else info.core
    return f"{info.space.name}.{owner}+{region.address:#x}"


def _place(debugger: Debugger, reference: str) -> tuple[Memory, int]:
    """A reference that the user typed is an address as for `x`."""
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        return place_of(debugger, reference)
    space, timeline, address = Space[match[1]], debugger.settle(), int(match[3], 16)
    if space is Space.GM and int(match[2]) in debugger.recording.memories:
        return timeline.memory(int(match[2])), address
    if space is not Space.GM and space in debugger.launch.profile.sizes:
        return timeline.local_memory(core_number(debugger, match[2]), space), address
    raise CommandError(f"there is no memory at {reference}")


def read(debugger: Debugger, arguments: ReadMemory) -> Body:
    """The memory itself, never a cached copy."""
    memory, address = _place(debugger, arguments.memory_reference)
    start = address + arguments.offset
    if start < 0:
        skipped = min(-start, arguments.count)
        return {"address": hex(max(memory.info.base + start, 0)), "unreadableBytes": skipped}
    length = max(min(arguments.count, memory.size - start), 0)
    if length > MAX_READ:
        raise CommandError(f"one request reads at most {MAX_READ:,} bytes; `dump` writes a file")
    data = debugger.settle().read(memory, start, length) if length else b""
    body = {"address": hex(memory.info.base + start), "data": base64.b64encode(data).decode()}
    return body | (
        {"unreadableBytes": arguments.count - length} if length < arguments.count else {}
    )
