"""Where each box goes, for any size of terminal. A box is named by the digit that opens it."""

from __future__ import annotations

from collections.abc import Collection

from textual.geometry import Region, Size

SOURCE, PIPES, REGISTERS, MUTEXES, DCACHE, GM, UB, LOCALS, TIMELINE, CONSOLE = "1234567890"
WIDE = Size(140, 35)
"""From this size on, every box is shown."""
_SIDE_BY_SIDE = 116
_ROOM_FOR_CONSOLE = 28
_COLLAPSED = 3


def is_wide(size: Size) -> bool:
    return size.width >= WIDE.width and size.height >= WIDE.height


def arrange(
    size: Size, second: str, empty: Collection[str] = (), timeline_rows: int = 7
) -> dict[str, Region]:
    """A small terminal shows Source and `second`. In a large one, `empty` boxes shrink."""
    whole = size.region
    if not is_wide(size):
        return _compact(whole, second)
    left, right = whole.split_vertical(size.width * 15 // 32)
    upper = size.height * 3 // 5
    source, below_source = left.split_horizontal(upper - 3)
    timeline, console = below_source.split_horizontal(min(timeline_rows, below_source.height // 2))
    state, memories = right.split_horizontal(upper)
    middle, edge = state.split_vertical(state.width // 2)
    return {
        SOURCE: source,
        TIMELINE: timeline,
        CONSOLE: console,
        **_stack(middle, {PIPES: 2, MUTEXES: 1}, empty),
        **_stack(edge, {REGISTERS: 6, DCACHE: 3, LOCALS: 4}, empty),
        **_stack(memories, {GM: 1, UB: 1}, ()),
    }


def _stack(column: Region, weights: dict[str, int], empty: Collection[str]) -> dict[str, Region]:
    growing = {name: weight for name, weight in weights.items() if name not in empty}
    room = column.height - _COLLAPSED * (len(weights) - len(growing))
    placed, weight_left = {}, sum(growing.values())
    for name in weights:
        height = _COLLAPSED
        if name in growing:
            height = round(room * growing[name] / weight_left)
            room, weight_left = room - height, weight_left - growing[name]
        placed[name], column = column.split_horizontal(height)
    return placed


def _compact(whole: Region, second: str) -> dict[str, Region]:
    placed = {}
    if whole.height >= _ROOM_FOR_CONSOLE and second != CONSOLE:
        whole, placed[CONSOLE] = whole.split_horizontal(whole.height * 3 // 4)
    if whole.width >= _SIDE_BY_SIDE and second not in (TIMELINE, CONSOLE, GM, UB):
        placed[SOURCE], placed[second] = whole.split_vertical(whole.width * 3 // 5)
    else:
        placed[SOURCE], placed[second] = whole.split_horizontal(whole.height * 9 // 20)
    return placed
