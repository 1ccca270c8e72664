"""Where each box goes, for any size of terminal. A box is named by the digit that opens it."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct
from textual.geometry import Offset, Region, Size

SOURCE, PIPES, REGISTERS, MUTEXES, DCACHE, GM, UB, LOCALS, TIMELINE, CONSOLE = "1234567890"
WIDE = Size(140, 35)
"""From this size on, every box is shown."""
BORDER = 2
SOURCE_WIDTH = 136
"""120 columns of code, with the margin, the scrollbar and the border."""
_NARROWEST = Size(16, 3)
_NARROWEST_STRIP, _WIDEST_STRIP = 24, 48
_NARROWEST_STATE, _WIDEST_STATE = 80, 110
_REGISTERS_WIDTH = 40
_SIDE_BY_SIDE = 116
_ROOM_FOR_CONSOLE = 28

Heights = Mapping[str, int]
"""What each box would like, its border included."""
Shares = Mapping[str, float]
"""For each divider that the user has moved: the part of its region that lies before it."""


class Divider(Struct, frozen=True):
    """The line between two groups of boxes."""

    before: str
    after: str
    region: Region
    """Of both groups."""
    is_vertical: bool
    at: int
    """The cells before it."""

    @property
    def name(self) -> str:
        return f"{self.before}{'|' if self.is_vertical else '/'}{self.after}"

    @property
    def extent(self) -> int:
        return self.region.width if self.is_vertical else self.region.height

    def allowed(self, at: int) -> int:
        """The nearest place that leaves room for a box on each side."""
        least = min(_NARROWEST.width if self.is_vertical else _NARROWEST.height, self.extent // 2)
        return max(min(at, self.extent - least), least)

    def cells_to(self, point: Offset) -> int:
        return point.x - self.region.x if self.is_vertical else point.y - self.region.y

    def touches(self, point: Offset) -> bool:
        """On the border of either side."""
        return self.region.contains(*point) and self.cells_to(point) in (self.at - 1, self.at)


def is_wide(size: Size) -> bool:
    return size.width >= WIDE.width and size.height >= WIDE.height


class Arrangement:
    """A small terminal shows Source and `second`."""

    def __init__(
        self, size: Size, second: str, wanted: Heights, shares: Shares, source_width: int
    ) -> None:
        """`source_width` is what Source needs for its longest line."""
        self.boxes: dict[str, Region] = {}
        self.dividers: list[Divider] = []
        """The outermost first."""
        self._wanted, self._shares = wanted, shares
        if not is_wide(size):
            self._compact(size.region, second)
        elif size.width >= SOURCE_WIDTH + _NARROWEST_STATE:
            self._source_on_the_left(size.region)
        else:
            self._source_on_top(size.region, source_width)

    def _split(self, divider: Divider) -> tuple[Region, Region]:
        share, region = self._shares.get(divider.name), divider.region
        at = divider.allowed(divider.at if share is None else round(share * divider.extent))
        self.dividers.append(
            Divider(divider.before, divider.after, region, divider.is_vertical, at)
        )
        parts = region.split_vertical(at) if divider.is_vertical else region.split_horizontal(at)
        for boxes, part in zip((divider.before, divider.after), parts, strict=True):
            if len(boxes) == 1:
                self.boxes[boxes] = part
        return parts

    def _beside(self, region: Region, left: str, right: str, width: int) -> tuple[Region, Region]:
        return self._split(Divider(left, right, region, True, width))

    def _above(self, region: Region, upper: str, lower: str, height: int) -> tuple[Region, Region]:
        return self._split(Divider(upper, lower, region, False, height))

    def _stack(self, column: Region, boxes: str, elastic: str) -> None:
        """Boxes that want less than an even share get it all. Spare rows go to `elastic`."""
        heights, room = {}, column.height
        for served, box in enumerate(sorted(boxes, key=self._wanted.__getitem__)):
            heights[box] = min(self._wanted[box], room // (len(boxes) - served))
            room -= heights[box]
        heights[elastic] += room
        for number, box in enumerate(boxes[:-1], 1):
            _, column = self._above(column, box, boxes[number:], heights[box])

    def _source_on_top(self, whole: Region, source_width: int) -> None:
        strip, state = MUTEXES + DCACHE, LOCALS + PIPES + REGISTERS
        log, memories = TIMELINE + CONSOLE, GM + UB
        top, rest = self._above(
            whole, SOURCE + strip, state + log + memories, whole.height * 3 // 8
        )
        width = max(min(source_width, SOURCE_WIDTH), top.width - _WIDEST_STRIP)
        _, edge = self._beside(top, SOURCE, strip, min(width, top.width - _NARROWEST_STRIP))
        self._stack(edge, strip, MUTEXES)
        middle, bottom = self._above(rest, state, log + memories, rest.height * 2 // 5 + 1)
        _, others = self._beside(middle, LOCALS, PIPES + REGISTERS, middle.width * 2 // 5)
        self._beside(others, PIPES, REGISTERS, others.width - _REGISTERS_WIDTH)
        left, right = self._beside(bottom, log, memories, bottom.width * 39 // 80)
        self._log(left)
        self._stack(right, memories, UB)

    def _log(self, column: Region) -> None:
        """A long reply takes rows from Timeline."""
        spare = max(column.height - self._wanted[CONSOLE], _NARROWEST.height)
        self._above(column, TIMELINE, CONSOLE, min(self._wanted[TIMELINE], spare))

    def _source_on_the_left(self, whole: Region) -> None:
        wanted, log, memories = self._wanted, TIMELINE + CONSOLE, GM + UB
        inner, outer = PIPES + MUTEXES + DCACHE, LOCALS + REGISTERS
        width = max(SOURCE_WIDTH, whole.width - _WIDEST_STATE)
        left, right = self._beside(whole, SOURCE + log, inner + outer + memories, width)
        rows = max(whole.height - wanted[TIMELINE] - wanted[CONSOLE], whole.height * 2 // 5)
        self._log(self._above(left, SOURCE, log, rows)[1])
        rows = min(wanted[GM] + wanted[UB], whole.height * 2 // 5)
        state, below = self._above(right, inner + outer, memories, whole.height - rows)
        middle, edge = self._beside(state, inner, outer, state.width // 2)
        self._stack(middle, inner, PIPES)
        self._stack(edge, outer, LOCALS)
        self._stack(below, memories, UB)

    def _compact(self, whole: Region, second: str) -> None:
        if whole.height >= _ROOM_FOR_CONSOLE and second != CONSOLE:
            whole, _ = self._above(whole, SOURCE + second, CONSOLE, whole.height * 3 // 4)
        if whole.width >= _SIDE_BY_SIDE and second not in (TIMELINE, CONSOLE, GM, UB):
            self._beside(whole, SOURCE, second, whole.width * 3 // 5)
        else:
            rows = min(self._wanted[second], whole.height * 11 // 20)
            self._above(whole, SOURCE, second, whole.height - rows)

    def grown(self, box: str, is_vertical: bool, cells: int) -> tuple[Divider, int] | None:
        """The innermost divider that can move so as to give a box more cells, and its new place."""
        for divider in reversed(self.dividers):
            if divider.is_vertical == is_vertical and box in divider.before + divider.after:
                at = divider.allowed(divider.at + (cells if box in divider.before else -cells))
                if at != divider.at:
                    return divider, at
        return None
