"""The vector and mask registers of a register function, by the names of their variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.lanes import marks_of, register_behind
from ascdbg.debugger.regions import Region
from ascdbg.debugger.variables import locals_of, tensors_in
from emulator.history.inside import halves, register_of
from emulator.history.moments import moment_of
from emulator.machine.dtypes import Array
from emulator.machine.events import TensorValue
from emulator.machine.sites import Site


@dataclass(frozen=True)
class VectorRegister:
    """Each array has an entry for each lane."""

    name: str
    values: Array
    masked: Array
    """The call that made the value had it masked off."""
    undefined: Array
    changed: Array
    """Since the previous stop, if that was in the same run of the function."""
    is_mask: bool
    step: int
    """The one that made the value; 0 if none has."""
    site: Site | None


def register_variables(at: Viewpoint) -> Iterator[tuple[str, TensorValue]]:
    """Of the selected frame."""
    for name, value in locals_of(at).items() if at.inside else ():
        yield from (pair for pair in tensors_in(name, value) if pair[1].memory < 0)


def vector_registers(debugger: Debugger) -> list[VectorRegister]:
    at, timeline = debugger.viewpoint, debugger.timeline
    inside, earlier, found = at.inside, _at_previous_stop(debugger), []
    for name, tensor in register_variables(at):
        assert inside is not None
        region = Region.of(timeline, tensor)
        register, marks = register_behind(timeline, region), marks_of(timeline, region)
        changed = np.zeros(tensor.count, bool)
        if earlier is not None and earlier.get(name) != tensor:
            changed = ~marks.undefined
            if (old := earlier.get(name)) and (old.dtype, old.count) == (
                tensor.dtype,
                tensor.count,
            ):
                before = Region.of(timeline, old)
                differs = (before.memory.data != region.memory.data).reshape(tensor.count, -1)
                changed &= differs.any(1) | marks_of(timeline, before).undefined
        site = inside.site_of(register.step) if register.step else None
        found.append(
            VectorRegister(
                name,
                region.view.copy(),
                marks.masked,
                marks.undefined,
                changed,
                register.is_mask,
                register.step,
                None if site is None else debugger.recording.sites[site],
            )
        )
    return found


def _at_previous_stop(debugger: Debugger) -> dict[str, TensorValue] | None:
    """The selected frame's registers, if it was running then."""
    at, previous = debugger.viewpoint, debugger.previous_position
    if previous != at.position or previous is None or not moment_of(previous) or not at.inside:
        return None
    then = replace(at, position=previous, frame=0)
    now, before = at.stack()[at.frame :], then.stack()
    deeper = len(before) - len(now)
    if deeper < 0 or before[deeper].function != now[0].function:
        return None
    return dict(register_variables(replace(then, frame=deeper)))


def name_of(at: Viewpoint, number: int) -> str:
    """The variable that holds a value of the execution that a viewpoint is in."""
    for name, tensor in register_variables(at):
        held = register_of(tensor.memory)[1]
        if number in halves(held):
            return name if number == held else f"{name}.reg[{halves(held).index(number)}]"
    assert at.inside is not None
    maker = at.timeline.recording.sites[at.inside.site_of(at.inside.register(number).step)]
    return maker.target or f"({maker.api})"
