"""What is known of each lane of a vector register, besides its value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ascdbg.debugger.regions import Region
from ascdbg.text import ranges
from emulator.history.inside import register_of
from emulator.history.timeline import Timeline
from emulator.machine.dtypes import Array
from emulator.machine.steps import Register

MOST_LISTED = 24
"""Characters of a list of lanes."""


class LaneMarks(NamedTuple):
    """A flag for each element of a region, in C order."""

    lanes: Array
    """Its number in the register."""
    masked: Array
    """The call that made the value had it masked off."""
    undefined: Array

    def remarks(self) -> list[str]:
        marked = ((self.masked, "masked off"), (self.undefined, "undefined"))
        return [f"{lanes_named(self.lanes[flags])} {word}" for flags, word in marked if flags.any()]


def lanes_named(lanes: Array) -> str:
    listed = ranges(lanes.tolist())
    if len(listed) > MOST_LISTED:
        return f"{len(lanes)} lanes"
    return f"lane{'s' * (len(lanes) > 1)} {listed}"


def register_behind(timeline: Timeline, region: Region) -> Register:
    index, number = register_of(region.memory.id)
    return timeline.inside(index).register(number)


def register_bytes(register: Register, region: Region) -> Array:
    """For each element of a region, a row of its bytes' indexes. A mask shows one bit a lane."""
    addresses = region.addresses(np.arange(region.view.size))
    indexes: Array = addresses[:, None] + np.arange(region.dtype.size)
    return indexes * (register.dtype.size if register.is_mask else 1)


def marks_of(timeline: Timeline, region: Region) -> LaneMarks:
    """For a region that `is_register`."""
    register = register_behind(timeline, region)
    where = register_bytes(register, region)
    lanes = region.addresses(np.arange(region.view.size)) // region.dtype.size
    return LaneMarks(
        lanes, ~register.enabled[where].max(axis=1), ~register.defined[where].min(axis=1)
    )
