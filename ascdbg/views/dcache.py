"""The focused core's DCache."""

from __future__ import annotations

from ascdbg.debugger.debugger import Debugger
from ascdbg.views.rows import BAD, CHANGED, GOOD, PLACE, QUIET, Row, nothing, row
from emulator.machine.dcache import LINE
from emulator.machine.profiles import Space

_STYLES = {"● dirty": CHANGED, "✗ stale": BAD, "○ clean": GOOD}


def dcache(debugger: Debugger) -> list[Row]:
    """Dirty lines hold stores that memory lacks; stale ones are older than memory."""
    timeline = debugger.settle()
    cache = timeline.core(debugger.core).dcache
    if not cache.lines:
        return nothing("no line is cached")
    by_state: dict[str, list[Row]] = {state: [] for state in _STYLES}
    for memory, start in sorted(cache.lines, key=lambda key: (key[0].id, key[1])):
        line, stored = cache.lines[memory, start], timeline.read(memory, start, LINE)
        differing = [at for at in range(LINE) if line.data[at] != stored[at]]
        state = "● dirty" if line.dirty else "✗ stale" if differing else "○ clean"
        address = f"{memory.info.base + start:#x}"
        command = f"x/16xw {'' if memory.space is Space.GM else 'ub:'}{address}"
        name = f"{memory.info.name}+{start:#x}"
        by_state[state].append(
            row((state, _STYLES[state]), " ", (name, PLACE), command=command, asides=[address])
        )
        if differing:
            word = slice(differing[0] // 4 * 4, differing[0] // 4 * 4 + 4)
            cached, real = (int.from_bytes(data[word], "little") for data in (line.data, stored))
            detail = f"   +{word.start}: cached {cached:#x}, memory {real:#x}"
            by_state[state].append(row((detail, QUIET), command=command))
    heading = row((f"{len(cache.lines)} of {cache.capacity} lines of {LINE} bytes", QUIET))
    return [heading, *(one for rows in by_state.values() for one in rows)]
