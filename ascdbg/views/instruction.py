"""The selected instruction, explained."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

import numpy as np

from ascdbg.debugger import motions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.values import number
from ascdbg.views.registers import mask_meaning
from ascdbg.views.rows import (
    BUSY,
    CHANGED,
    GOOD,
    HEADING,
    PLACE,
    QUIET,
    Row,
    go_to_issue,
    nothing,
    origin,
    row,
)
from ascdbg.views.waits import is_blocked, need_of
from emulator.isa.copy import Transfer
from emulator.isa.vector.lanes import Lanes
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.layout import Layout, Strided, merge_ranges
from emulator.machine.profiles import Pipe, Space
from emulator.machine.sites import KERNEL_EXIT


def selected(debugger: Debugger) -> Instruction | None:
    """The instruction stopped on, or else the one that the focused core issued last."""
    stopped_on = debugger.stop.subject or debugger.stop.last
    if stopped_on and stopped_on.task.core == debugger.core:
        return stopped_on
    return motions.last_issued(debugger.timeline, debugger.core, debugger.position)


def instruction(debugger: Debugger, most: int = 8) -> list[Row]:
    """What it is, how far it has got, and the bytes of each burst or repeat."""
    one = selected(debugger)
    if one is None:
        return nothing(f"core {debugger.core} has issued nothing yet")
    op, site = one.op, one.site
    rows = [
        row((op.title, HEADING), f"  on {op.pipe.name}"),
        row(
            f"{site.api} at " * (site.api != KERNEL_EXIT),
            (origin(one), PLACE),
            command=go_to_issue(one),
            asides=[Path(site.file).name],
        ),
        *_progress(debugger, one),
    ]
    if settings := ", ".join(_settings(one)):
        rows.append(row((settings, QUIET)))
    if op.pipe is Pipe.V and op.kind is Kind.DATA and any("mask" in name for name in op.uses):
        rows.append(row(f"mask: {mask_meaning(one.registers)}"))
    for access in op.accesses:
        rows += _access_rows(one, access, most)
    if op.kind is Kind.SCALAR and op.accesses:
        dtype = op.accesses[0].layout.dtype
        has_run = 0 < one.executed <= debugger.tick
        for word, data in (("brings", one.value), ("read", one.result if has_run else None)):
            if isinstance(data, bytes) and len(data) >= dtype.size:
                rows.append(row(f"{word} {number(dtype.unpack(data[: dtype.size]))}"))
    return rows


def _progress(debugger: Debugger, one: Instruction) -> list[Row]:
    timeline = debugger.settle()
    core, issued = timeline.core(one.task.core), f"issued at tick {one.issued}, "
    ticks = [other.issued for other in core.queues[one.op.pipe]]
    if one.issued not in ticks:
        return [row(issued, (f"✓ executed{f' at {one.executed}' * bool(one.executed)}", GOOD))]
    ahead = ticks.index(one.issued)
    rows = [row(issued, (f"… queued behind {ahead}" if ahead else "▶ first in queue", BUSY))]
    if is_blocked(core, one):
        need = need_of(timeline, core, one)
        rows.append(row((f"■ waits for {need.what}: {need.why}", "red"), asides=[need.delay]))
    return rows


def _settings(one: Instruction) -> Iterator[str]:
    op = one.op
    if op.accesses and dataclasses.is_dataclass(op):
        for field in dataclasses.fields(op):
            value = getattr(op, field.name)
            shown = value.name if isinstance(value, Enum) else number(value)
            is_new = value != field.default and shown not in f"{op.title} {op.pipe.name}"
            if isinstance(value, str | int | float) and is_new:
                yield f"{field.name}={shown}"
    for name, value in getattr(op, "values", {}).items() if op.kind is Kind.REGISTERS else ():
        yield f"{name}={hex(value) if isinstance(value, int) and value > 255 else value}"


def _access_rows(one: Instruction, access: Access, most: int) -> Iterator[Row]:
    (buffer, address), start, end = one.placed(access)
    layout, memory = access.layout, buffer.memory
    verb = "updates" if access.atomic else "writes" if access.writes else "reads"
    where = f"{memory.space.name} {memory.info.base + start:#x}..{memory.info.base + end:#x}"
    yield row(
        (f"{verb} ", CHANGED if access.writes else BUSY),
        (buffer.name, PLACE),
        f"  {layout.count:,} × {layout.dtype}",
        asides=[where],
    )
    word, edges = _parts(one, layout)
    count = len(edges) - 1
    if count == 1 and layout.dense:
        return
    offsets, base = layout.offsets() + address, 0 if memory.space is Space.GM else buffer.start
    for part in range(min(count, most)):
        own = offsets[edges[part] : edges[part + 1]]
        label = f"   {word} {part}  " if count > 1 else "   "
        yield row((label, QUIET), _pieces(buffer.name, own, layout.dtype.size, base))
    yield from nothing(f"   … {count - most:,} more") * (count > most)


def _parts(one: Instruction, layout: Layout) -> tuple[str, Array]:
    """What an access divides into, and the elements at which the parts start and end."""
    lanes = getattr(one.op, "lanes", None)
    if isinstance(lanes, Lanes) and layout.count == len(positions := lanes.positions()):
        return "repeat", np.searchsorted(positions, np.arange(lanes.repeats + 1) * lanes.width)
    has_rows = isinstance(layout, Strided) and len(layout.shape) > 1 and layout.count
    if has_rows and isinstance(one.op, Transfer):
        return "burst", np.arange(0, layout.count + 1, layout.shape[-1])
    return "", np.array([0, layout.count])


def _pieces(name: str, addresses: Array, size: int, base: int) -> str:
    """Such as `x[0:8, 16:24]`, counted in elements from the start of the buffer."""
    starts, ends = ((edges - base) // size for edges in merge_ranges(addresses, addresses + size))
    slices = [f"{start}:{end}" for start, end in zip(starts[:3], ends[:3], strict=True)]
    return f"{name}[{', '.join(slices)}{f', … {len(starts)} runs' * (len(starts) > 3)}]"
