"""The Tensor pane: any tensor expression as a grid of numbers."""

from __future__ import annotations

import re
from functools import partial
from typing import ClassVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from rich.text import Text
from textual.binding import BindingType
from textual.geometry import Size

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.regions import Region
from ascdbg.debugger.values import number
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes import elements
from ascdbg.tui.panes.cells import CellsPane, Page, Sight, settled
from ascdbg.views.fractals import Matrix, format_of, matrices_of
from ascdbg.views.memory import MAX_WINDOW, window
from emulator.machine.dtypes import DTYPES, UINT8, Array
from emulator.machine.profiles import Space

ABOUT = """\
A tensor, a slice, or an expression such as `x.view(int16).reshape(8, 16)`, as a grid. It follows \
the selected instruction until you choose a tensor. A matrix that a nearby instruction treats as \
fractals (NZ, ZZ or ZN) is shown decoded, by row and column."""
MAX_MATRIX = 1 << 22
"""Elements of a matrix that is decoded from fractals."""


class Subject(Struct, frozen=True):
    expression: str
    fractals: Matrix | None = None
    """Its shape, if it is stored as fractals."""
    guesses: bool = True
    """Whether `fractals` is taken from the instructions that use it."""


def _matrix_at(debugger: Debugger, region: Region) -> Matrix | None:
    if region.memory.space is not Space.GM and region.view.flags.c_contiguous:
        for one in elements.instructions_near(debugger):
            for operand, matrix in matrices_of(one.op):
                buffer, address = one.operands[operand]
                if buffer.memory is region.memory and address == region.address:
                    fits = 0 < matrix.rows * matrix.columns <= min(region.view.size, MAX_MATRIX)
                    return matrix if fits else None
    return None


def _followed(debugger: Debugger) -> Sight:
    place = elements.place_of_interest(debugger, lambda space: True)
    if place and (holder := elements.tensor_at(debugger, *place[:2])):
        name, tensor = holder
        index = (place[1] - tensor.address) // DTYPES.get(tensor.dtype, UINT8).size
        return Sight(True, Subject(name), index, index)
    for name, _ in elements.tensors_in_scope(debugger):
        return Sight(True, Subject(name))
    raise CommandError("no tensor is in scope")


def _turn_tensor(direction: int, sight: Sight, debugger: Debugger) -> Sight:
    names = [name for name, _ in elements.tensors_in_scope(debugger)]
    shown = sight.subject.expression
    at = names.index(shown) + direction if shown in names else 0
    return Sight(subject=Subject(names[at % len(names)])) if names else sight


def _addresses(debugger: Debugger, region: Region, subject: Subject, indexes: Array) -> Array:
    if subject.fractals is None:
        return region.addresses(indexes)
    space, profile = region.memory.space, debugger.launch.profile
    offsets = subject.fractals.offsets(region.dtype.size, space, profile)
    addresses: Array = region.address + offsets.reshape(-1)[indexes]
    return addresses


def _cells(debugger: Debugger, region: Region, addresses: Array) -> list[tuple[bytes, int] | None]:
    """The bytes and marks of elements; None for one that lies past the memory."""
    size, found = region.dtype.size, {}
    left = np.unique(addresses[addresses + size <= region.memory.size])
    while len(left):
        near = left[left + size <= left[0] + MAX_WINDOW]
        seen = window(debugger, region.memory, int(near[0]), int(near[-1] - near[0]) + size)
        for address in near.tolist():
            at = address - seen.start
            found[address] = seen.data[at : at + size], max(seen.marks[at : at + size])
        left = left[len(near) :]
    return [found.get(address) for address in addresses.tolist()]


def _draw(debugger: Debugger, sight: Sight, size: Size) -> Page:
    subject: Subject = sight.subject
    region = Evaluator(debugger.viewpoint).region(subject.expression)
    if subject.guesses:
        subject = replace(subject, fractals=_matrix_at(debugger, region))
        sight = replace(sight, subject=subject)
    dtype, shape = region.dtype, subject.fractals or region.view.shape or (1,)
    count, is_flat = int(np.prod(shape)), len(shape) == 1
    if not count:
        raise CommandError(f"`{subject.expression}` has no elements")
    label = len(str(count - 1) if is_flat else ",".join(str(n - 1) for n in shape[:-1]))
    label += 1
    fitting = max((size.width - label) // (elements.value_width(dtype) + 1), 1)
    columns = min(1 << fitting.bit_length() - 1, count) if is_flat else shape[-1]
    across = min(columns, fitting)
    width = max(min((size.width - label) // across - 1, 3 * dtype.size + 2), 4)
    rows = max(size.height - 1, 1)
    sight = settled(sight, count, columns, rows)
    left = min(sight.cursor % columns // across * across, columns - across)
    firsts = range(sight.top, min(sight.top + rows * columns, count), columns)
    indexes = np.add.outer(np.array(firsts), np.arange(left, left + across)).reshape(-1)
    indexes = indexes[indexes < count]
    addresses = _addresses(debugger, region, subject, indexes)
    cells = dict(zip(indexes.tolist(), _cells(debugger, region, addresses), strict=True))
    page = Page(sight, count, columns, -(-count // columns) + 1)
    heads = (f"{'+' * is_flat}{column} ".rjust(width + 1) for column in range(left, left + across))
    page.lines.append(Text(" " * label + "".join(heads), "blue"))
    for first in firsts:
        name = str(first) if is_flat else ",".join(map(str, np.unravel_index(first, shape)[:-1]))
        line = Text.assemble((f"{name} ".rjust(label), "blue"))
        for index in range(first + left, min(first + left + across, count)):
            if cell := cells[index]:
                text = elements.value_text(np.frombuffer(cell[0], dtype.numpy)[0], width, cell[1])
                page.add_cell(line, text, index, elements.sign_of(cell[1]))
            else:
                page.add_cell(line, Text("-".rjust(width), "dim"), index, " ")
        page.lines.append(line)
    address = int(addresses[indexes == sight.cursor][0])
    page.element = elements.element_at(debugger, region.memory, address, dtype)
    cell, where = cells[sight.cursor], [int(n) for n in np.unravel_index(sight.cursor, shape)]
    facts = [f"{subject.expression}{where} = {number(dtype.unpack(cell[0])) if cell else '-'}"]
    facts += elements.meanings_of(cell[1]) if cell else []
    facts.append(f"{dtype}[{' × '.join(map(str, shape))}] in {region.memory.space.name}")
    if subject.fractals:
        facts[-1] += f" as {format_of(region.memory.space, debugger.launch.profile)}"
    page.caption = safe(" · ".join(facts + ["pinned"] * (not sight.follows)))
    return page


class TensorPane(CellsPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("g", "choose", "Show a tensor, a slice or an expression", "choose"),
        key("m", "turn_tensor(1)", "The next tensor in scope", "next tensor"),
        key("M", "turn_tensor(-1)", "The previous tensor"),
        key(
            "o", "fractals", "Show a matrix as it is stored, or decode fractals of any shape", "NZ"
        ),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Tensor", ABOUT)

    def page_of(self, sight: Sight, size: Size, debugger: Debugger) -> Page:
        return _draw(debugger, _followed(debugger) if sight.follows else sight, size)

    def open(self, expression: str) -> None:
        if expression:
            self.take(Sight(subject=Subject(expression)))

    def action_choose(self) -> None:
        self.inquire("tensor", "a name, a slice, or x.reshape(8, 16); Tab completes", self.open)

    def action_turn_tensor(self, direction: int) -> None:
        seen = self.seen
        if seen.subject:
            self.engine.ask(partial(_turn_tensor, direction, seen), self.take)

    def action_fractals(self) -> None:
        subject: Subject | None = self.seen.subject

        def decode(text: str) -> None:
            shape = re.fullmatch(r"([1-9][0-9]{0,6})\D+([1-9][0-9]{0,6})", text)
            if shape and int(shape[1]) * int(shape[2]) <= MAX_MATRIX and subject:
                matrix = Subject(subject.expression, Matrix(*map(int, shape.groups())), False)
                self.look(subject=matrix, cursor=0, top=0)
            elif text:
                self.complain(
                    f"Give rows and columns, as in 32 64: {MAX_MATRIX:,} elements at most"
                )

        if subject and subject.fractals:
            self.look(subject=Subject(subject.expression, guesses=False), cursor=0, top=0)
        elif subject:
            self.inquire("matrix", "its rows and columns, as in 32 64", decode)
