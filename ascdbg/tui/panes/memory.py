"""The GM and UB panes: bytes in hex beside their typed values."""

from __future__ import annotations

from contextlib import suppress
from functools import partial, reduce
from itertools import groupby
from operator import or_
from typing import ClassVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from rich.text import Text
from textual.binding import BindingType
from textual.geometry import Size

from ascdbg.commands.inspecting import place_of
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from ascdbg.debugger.values import number
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes import elements
from ascdbg.tui.panes.cells import CellsPane, Page, Sight, settled
from ascdbg.views.memory import Mark, allocations, window
from emulator.machine.dtypes import DTYPES, UINT8, DType
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

_ABOUT = """\
{what}: each element's bits in hex, then its value. It shows memory itself, never a cached copy, \
and follows the selected instruction until you move the cursor."""
_TYPES = "float32 float16 bfloat16 int32 uint32 int16 uint16 int8 uint8".split()
_TYPES += [name for name in DTYPES if name not in _TYPES]
_CUBE_SPACES = (Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BIAS, Space.FIXBUF)
_WIDEST_ROW = 64
_WIDEST_VALUE = 13
_SEARCH_CHUNK = 1 << 20


class Subject(Struct, frozen=True):
    """Named so that it outlives a change of core or launch."""

    space: Space
    name: str
    key: int
    dtype: DType


def _memories(debugger: Debugger, is_global: bool) -> list[Memory]:
    if is_global:
        return allocations(debugger)
    timeline = debugger.settle()
    spaces = _CUBE_SPACES if timeline.core(debugger.core).is_cube else (Space.UB,)
    return [timeline.local_memory(debugger.core, space) for space in spaces]


def _memory_of(debugger: Debugger, subject: Subject) -> Memory:
    if subject.space is not Space.GM:
        return debugger.settle().local_memory(debugger.core, subject.space)
    named = [one for one in allocations(debugger) if one.info.name == subject.name]
    if named and all(one.id != subject.key for one in named):
        return named[0]
    if subject.key not in debugger.recording.memories:
        raise CommandError(f"`{subject.name}` is not in this run; `.` follows it again")
    return debugger.timeline.memory(subject.key)


def _sight_of(debugger: Debugger, memory: Memory, address: int, dtype: DType | None) -> Sight:
    """A variable's type says more than that of a copy, which moves plain bytes."""
    dtype = elements.type_at(debugger, memory, address) or dtype or DTYPES["uint32"]
    index = address // dtype.size
    return Sight(True, Subject(memory.space, memory.info.name, memory.id, dtype), index, index)


def _followed(debugger: Debugger, is_global: bool) -> Sight:
    place = elements.place_of_interest(debugger, lambda space: (space is Space.GM) == is_global)
    if place:
        return _sight_of(debugger, *place)
    for memory in _memories(debugger, is_global):
        return _sight_of(debugger, memory, 0, None)
    raise CommandError("this launch has no argument in GM")


def _go_to(text: str, sight: Sight, debugger: Debugger) -> Sight:
    """A number is an offset in the memory shown, if it fits there."""
    subject = sight.subject
    with suppress(ValueError):
        if 0 <= (address := int(text, 0)) < _memory_of(debugger, subject).size:
            index = address // subject.dtype.size
            return replace(sight, cursor=index, top=index)
    return _sight_of(debugger, *place_of(debugger, text), subject.dtype)


def _turn_memory(is_global: bool, direction: int, sight: Sight, debugger: Debugger) -> Sight:
    shown, choices = _memory_of(debugger, sight.subject), _memories(debugger, is_global)
    at = choices.index(shown) + direction if shown in choices else 0
    return _sight_of(debugger, choices[at % len(choices)], 0, None) if choices else sight


def _holder(sight: Sight, debugger: Debugger) -> str:
    """The variable under the cursor, or else the local memory from there on."""
    memory, dtype = _memory_of(debugger, sight.subject), sight.subject.dtype
    address = sight.cursor * dtype.size
    if holder := elements.tensor_at(debugger, memory, address):
        return holder[0]
    if memory.space is Space.GM:
        raise CommandError("no variable in scope points at these bytes")
    return f"${memory.space.name.lower()}[{address:#x}:].view({dtype})"


def _search(text: str, sight: Sight, debugger: Debugger) -> Sight:
    """Onwards from the cursor, then from the start."""
    memory, dtype = _memory_of(debugger, sight.subject), sight.subject.dtype
    is_bits = text.lower().startswith("0x")
    try:
        if is_bits:
            wanted = np.array(int(text, 16), f"<u{dtype.size}")
        else:
            wanted = (
                dtype.scalar(float(text)) if dtype.is_float() else np.array(int(text), dtype.numpy)
            )
    except (ValueError, OverflowError):
        raise CommandError(f"`{text}` is no {dtype}; bits are written as 0x7fc0") from None
    count = memory.size // dtype.size
    for start, end in ((sight.cursor + 1, count), (0, min(sight.cursor + 1, count))):
        for first in range(start, end, _SEARCH_CHUNK):
            debugger.poll()
            region = Region.over(memory, first * dtype.size, dtype, min(_SEARCH_CHUNK, end - first))
            data = region.read(debugger.timeline, debugger.position).view(wanted.dtype)
            with np.errstate(invalid="ignore"):
                hits = np.isnan(data) if np.isnan(wanted) else data == wanted
            if hits.any():
                return replace(sight, cursor=first + int(hits.argmax()))
    raise CommandError(f"`{memory.info.name}` holds no {text}")


def _hex_text(data: bytes, marks: bytes, all_marks: int) -> Text:
    """The most significant byte first. An instruction may touch only some bytes of an element."""
    word, plain = Text(), "" if any(data) else "dim"
    for mark, same in groupby(zip(data[::-1], marks[::-1], strict=True), lambda pair: pair[1]):
        style = elements.look_of(mark | all_marks & Mark.CHANGED)[1] or plain
        word.append(bytes(byte for byte, _ in same).hex(), style)
    return word


def _draw(debugger: Debugger, sight: Sight, size: Size) -> Page:
    memory, dtype = _memory_of(debugger, sight.subject), sight.subject.dtype
    step, digits = dtype.size, max(len(f"{memory.size - 1:x}"), 4)
    room, hex_cells = size.width - digits - 3, 2 * step + 2
    fitting = max(min(room // (hex_cells + elements.value_width(dtype)), _WIDEST_ROW // step), 1)
    columns, count = 1 << fitting.bit_length() - 1, memory.size // step
    width = max(min(room // columns - hex_cells, max(_WIDEST_VALUE, 3 * step)), 4)
    if not count:
        raise CommandError(f"`{memory.info.name}` is smaller than one {dtype}")
    sight = settled(sight, count, columns, size.height)
    page = Page(sight, count, columns, -(-count // columns))
    seen = window(debugger, memory, sight.top * step, columns * size.height * step)
    values = np.frombuffer(seen.data, dtype.numpy, len(seen.data) // step)
    marks = [reduce(or_, seen.marks[n * step : (n + 1) * step]) for n in range(len(values))]
    for first in range(0, len(values), columns):
        line = Text.assemble((f"{seen.start + first * step:0{digits}x}  ", "blue"))
        row = range(first, min(first + columns, len(values)))
        for n in row:
            own = slice(n * step, (n + 1) * step)
            word = _hex_text(seen.data[own], seen.marks[own], marks[n])
            page.add_cell(line, word, sight.top + n, " ")
        line.append(" " * (columns - len(row)) * (hex_cells - 1) + "│", "dim")
        for n in row:
            value = elements.value_text(values[n], width, marks[n])
            page.add_cell(line, value, sight.top + n, elements.sign_of(marks[n]))
        page.lines.append(line)
    at = sight.cursor - sight.top
    page.element = elements.element_at(debugger, memory, sight.cursor * step, dtype)
    name = f"{page.element} = " * (page.element[:1] not in "$")
    facts = [name + number(dtype.unpack(values[at].tobytes()))]
    facts += [*elements.meanings_of(marks[at]), dtype.name]
    facts.append(f"{memory.space.name} {memory.info.base + sight.cursor * step:#x}")
    page.caption = safe(" · ".join(facts + ["pinned"] * (not sight.follows)))
    return page


class MemoryPane(CellsPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("g", "go_to", "Go to an offset, an address or an element", "go to"),
        key(
            "slash", "search", "Find a value, `nan`, or bits as 0x7fc0; empty for the next", "find"
        ),
        key("t", "turn_type(1)", "The next element type", "type"),
        key("y", "turn_type(-1)", "The previous element type"),
        key("m", "turn_memory(1)", "The next array in GM, or memory of a cube core", "memory"),
        key("M", "turn_memory(-1)", "The previous one"),
        key("o", "open", "Open the tensor under the cursor as a grid, with fractals decoded"),
    ]

    def __init__(self, engine: Engine, is_global: bool) -> None:
        what = "An array in GM" if is_global else "The focused core's UB, or a cube core's memories"
        super().__init__(engine, "GM" if is_global else "UB", _ABOUT.format(what=what))
        self._is_global, self._sought = is_global, ""

    def page_of(self, sight: Sight, size: Size, debugger: Debugger) -> Page:
        return _draw(
            debugger, _followed(debugger, self._is_global) if sight.follows else sight, size
        )

    def action_go_to(self) -> None:
        def go(text: str) -> None:
            if text:
                self.seek(partial(_go_to, text))

        self.inquire("go to", "an offset such as 0x200, or a tensor or element such as x[64]", go)

    def action_search(self) -> None:
        def search(text: str) -> None:
            if sought := text or self._sought:
                self._sought = sought
                self.seek(partial(_search, sought))

        self.inquire("find", self._sought or "a value, nan, inf, or bits as 0x7fc0", search)

    def action_turn_type(self, direction: int) -> None:
        if subject := (seen := self.seen).subject:
            old = subject.dtype
            new = DTYPES.get(_TYPES[(_TYPES.index(old.name) + direction) % len(_TYPES)], UINT8)
            cursor, top = (index * old.size // new.size for index in (seen.cursor, seen.top))
            self.look(subject=replace(subject, dtype=new), cursor=cursor, top=top)

    def action_open(self) -> None:
        draw = self.question()
        self.engine.ask(
            lambda debugger: _holder(draw(debugger)[1].sight, debugger),
            lambda name: self.post_message(self.TensorChosen(name)),
        )

    def action_turn_memory(self, direction: int) -> None:
        self.seek(partial(_turn_memory, self._is_global, direction))
