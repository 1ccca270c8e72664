"""Where inside an instruction a watchpoint or `break nan` stops."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ascdbg.debugger.declared.inner_variables import size_of
from ascdbg.debugger.declared.program import Program
from emulator.history.inner_lines import InnerLines
from emulator.history.inside import Inside, Touched
from emulator.history.moments import Within, before_step
from emulator.history.timeline import Timeline
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access
from emulator.machine.layout import Layout
from emulator.machine.lines import Row
from emulator.machine.sites import Site
from emulator.machine.steps import Register, Sources

_LARGEST_VARIABLE = 2048


def touching(
    inside: Inside, places: dict[int, int], layout: Layout, *, reads: bool
) -> Iterator[tuple[Touched, Array]]:
    """Each touch of a layout that lies at `places`, by memory, and which of its elements."""
    starts, ends = layout.runs
    for (access, _), touched in zip(inside.steps.touches, inside.touched, strict=True):
        is_wanted = (access.atomic or not access.writes) if reads else access.writes
        if is_wanted and touched.memory.id in places:
            offsets = touched.addresses - places[touched.memory.id]
            run = np.minimum(np.searchsorted(ends, offsets, "right"), len(ends) - 1)
            yield touched, (offsets < ends[run]) & (offsets + touched.dtype.size > starts[run])


def rows_changing(
    lines: InnerLines,
    program: Program,
    sites: dict[int, Site],
    is_own: Callable[[str], bool],
    name: str,
) -> Array:
    """The rows that move a thread after the bytes of a variable have changed, or those that it
    points or refers to. `is_own` tells its functions by their names."""
    rows, kinds = lines.rows, lines.rows["kind"]
    enters = np.flatnonzero((kinds == Row.ENTER) | (kinds == Row.RESUME))
    is_word, watched = kinds == Row.WORD, np.zeros(0, np.uint64)
    for site in np.unique(rows["subject"][enters]).tolist():
        number = sites[site].declaration
        declared = program.functions.get(number) if number is not None else None
        if declared is None or not is_own(sites[site].function):
            continue
        for index, local in enumerate(declared.locals):
            if local.name == name:
                listed = np.flatnonzero((kinds == Row.VARIABLE) & (rows["subject"] == index))
                is_here = rows["subject"][enters[np.searchsorted(enters, listed) - 1]] == site
                type_ = program.types[local.type]
                words = _words(rows["value"][listed[is_here]], size_of(type_))
                watched = np.union1d(watched, words)
                if type_.bare is not type_ or type_.kind == "pointer":
                    held = rows["value"][is_word & np.isin(rows["subject"], words)]
                    target = type_.bare.target.bare if type_.bare.kind == "pointer" else type_.bare
                    watched = np.union1d(watched, _words(held, target.size))
    changes = np.flatnonzero(is_word & np.isin(rows["subject"], watched))
    marks = np.flatnonzero(np.isin(kinds, (Row.LINE, Row.AT, Row.LEAVE)))
    following = np.unique(np.searchsorted(marks, changes))
    found: Array = marks[following[following < len(marks)]]
    return found


def _words(addresses: Array, size: int) -> Array:
    """The low halves of the addresses of the words that some objects lie in."""
    starts = np.unique(addresses & 0xFFFFFFF8)[:_LARGEST_VARIABLE]
    skips = np.arange(0, min(size, _LARGEST_VARIABLE) + 4, 8, dtype=np.uint64)
    return np.unique(starts[:, None] + skips)


def first_not_finite(inside: Inside, step: int) -> tuple[int, Array] | None:
    """A value in which a step makes NaN or infinity from finite inputs, and those lanes."""
    for number in inside.steps.made_by(step):
        register = inside.register(number)
        lanes = np.flatnonzero(_not_finite(register)[:: register.dtype.size])
        size = register.dtype.size
        made = [
            lane
            for lane in lanes.tolist()
            if _is_finite(inside, inside.steps.made_from(number, np.arange(size) + lane * size))
        ]
        if made:
            return number, np.array(made)
    return None


def steps_not_finite(inside: Inside) -> list[int]:
    """Those whose result holds a NaN or an infinity."""
    return [
        step
        for step in range(1, inside.count + 1)
        if any(_not_finite(inside.register(n)).any() for n in inside.steps.made_by(step))
    ]


def _floats_stored(inside: Inside) -> Iterator[tuple[Access, Touched, Array]]:
    for (access, _), touched in zip(inside.steps.touches, inside.touched, strict=True):
        if touched.values is not None and touched.dtype.is_float():
            yield access, touched, touched.values.view(touched.dtype.numpy).reshape(-1)


def stores_not_finite(inside: Inside) -> list[int]:
    """The steps in which threads store a NaN or an infinity."""
    stores = _floats_stored(inside)
    return [n for _, own, values in stores for n in own.steps[~np.isfinite(values)].tolist()]


def made_by_thread(timeline: Timeline, inside: Inside, step: int) -> str:
    """Describes such a store, if the thread had loaded something, and only finite numbers."""
    for access, touched, values in _floats_stored(inside):
        part = touched.between(step - 1, step)
        if part.start == part.stop:
            continue
        loads = inside.steps.stored_from(access, np.arange(part.start, part.stop)).memory
        timeline.seek(Within(inside.index, before_step(step)))
        for load, elements in loads:
            memory, dtype = inside.instruction.operands[load.operand][0].memory, load.layout.dtype
            data = b"".join(
                memory.read(at, dtype.size) for at in load.layout.offsets()[elements].tolist()
            )
            if not np.isfinite(np.frombuffer(data, dtype.numpy)).all():
                return ""
        buffer = inside.instruction.operands[access.operand][0]
        index = (int(touched.addresses[part][0]) - buffer.start) // touched.dtype.size
        made = f"{buffer.name}[{index}] = {float(values[part][0])}; what it loaded is finite"
        return made if loads else ""
    return ""


def _not_finite(register: Register) -> Array:
    """For each byte."""
    dtype = register.dtype
    if register.is_mask or not dtype.is_float():
        return np.zeros(len(register.data), bool)
    bad: Array = np.repeat(~np.isfinite(register.data.view(dtype.numpy)), dtype.size)
    return bad & register.defined


def _is_finite(inside: Inside, sources: Sources) -> bool:
    """Whether there are inputs, all in registers and finite. A load only passes values on."""
    inputs = [(inside.register(number), part) for number, part in sources.registers.items()]
    numbers = [(register, part) for register, part in inputs if not register.is_mask]
    is_computed = bool(numbers) and not sources.memory
    return is_computed and not any(_not_finite(one)[part].any() for one, part in numbers)
