"""Where each box goes, for any size of terminal. A box is named by the digit that opens it."""

from __future__ import annotations

from collections.abc import Mapping

from textual.geometry import Region, Size

SOURCE, PIPES, REGISTERS, MUTEXES, DCACHE, GM, UB, LOCALS, TIMELINE, CONSOLE = "1234567890"
WIDE = Size(140, 35)
"""From this size on, every box is shown."""
BORDER = 2
_WIDEST_STATE = 110
_SIDE_BY_SIDE = 116
_ROOM_FOR_CONSOLE = 28

Heights = Mapping[str, int]
"""What each box would like, its border included."""


def is_wide(size: Size) -> bool:
    return size.width >= WIDE.width and size.height >= WIDE.height


def arrange(size: Size, second: str, wanted: Heights) -> dict[str, Region]:
    """A small terminal shows Source and `second`."""
    if not is_wide(size):
        return _compact(size.region, second, wanted)
    left, right = size.region.split_vertical(-min(size.width * 41 // 80, _WIDEST_STATE))
    memory_rows = min(wanted[GM] + wanted[UB], size.height * 2 // 5)
    state, memories = right.split_horizontal(size.height - memory_rows)
    middle, edge = state.split_vertical(state.width // 2)
    source, below = left.split_horizontal(
        max(size.height - wanted[TIMELINE] - wanted[CONSOLE], size.height * 2 // 5)
    )
    return {
        SOURCE: source,
        **_stack(below, TIMELINE + CONSOLE, CONSOLE, wanted),
        **_stack(middle, PIPES + MUTEXES, PIPES, wanted),
        **_stack(edge, REGISTERS + DCACHE + LOCALS, REGISTERS, wanted),
        **_stack(memories, GM + UB, UB, wanted),
    }


def _stack(column: Region, boxes: str, elastic: str, wanted: Heights) -> dict[str, Region]:
    """Boxes that want less than an even share get it all. Spare rows go to `elastic`."""
    heights, room = {}, column.height
    for served, box in enumerate(sorted(boxes, key=wanted.__getitem__)):
        heights[box] = min(wanted[box], room // (len(boxes) - served))
        room -= heights[box]
    heights[elastic] += room
    placed = {}
    for box in boxes:
        placed[box], column = column.split_horizontal(heights[box])
    return placed


def _compact(whole: Region, second: str, wanted: Heights) -> dict[str, Region]:
    placed = {}
    if whole.height >= _ROOM_FOR_CONSOLE and second != CONSOLE:
        whole, placed[CONSOLE] = whole.split_horizontal(whole.height * 3 // 4)
    if whole.width >= _SIDE_BY_SIDE and second not in (TIMELINE, CONSOLE, GM, UB):
        placed[SOURCE], placed[second] = whole.split_vertical(whole.width * 3 // 5)
    else:
        rows = min(wanted[second], whole.height * 11 // 20)
        placed[SOURCE], placed[second] = whole.split_horizontal(whole.height - rows)
    return placed
